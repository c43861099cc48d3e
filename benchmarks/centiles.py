"""Seven centiles of three reference data sets, beside qgam. Needs R with that package.

    python -m benchmarks.centiles DATA_FOLDER

Small sets are scored by five-fold cross-validation, and dbbmi on one fifth of its rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .measure import clocked, describe_machine, duration, fit_in_r, print_table, threads
from .real_data import read_table
from .tables import fit_kqpath, loss

CENTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
SETS = {"large/dbbmi": 1, "mcycle": 5, "GAGurine": 5}  # with the number of folds that are run
KNOTS = 20


def compare(folder: Path) -> Iterator[tuple[object, ...]]:
    for name, n_folds in SETS.items():
        X, y = read_table(folder / f"{name}.csv")
        fold, totals = np.random.default_rng(0).permutation(len(y)) % 5, np.zeros(4)
        for test in (fold == k for k in range(n_folds)):

            def ours(X=X, y=y, test=test) -> np.ndarray:
                return fit_kqpath(X[~test], y[~test], CENTILES).predict(X[test])

            seconds, values = clocked(ours, repeats=2)
            order, settings = np.argsort(test, kind="stable"), ((~test).sum(), KNOTS, *CENTILES)
            theirs = fit_in_r(Path(__file__).with_suffix(".R"), X[order], y[order], *settings)
            peer = theirs[1].reshape(len(CENTILES), -1).T
            totals += [
                *(loss(y[test], each, CENTILES) for each in (values, peer)),
                seconds,
                theirs[0],
            ]
        own, peer, seconds, peer_seconds = totals / n_folds
        times = duration(seconds), duration(peer_seconds), f"{peer_seconds / seconds:.0f}"
        yield Path(name).name, f"{own / peer:.3f}", *times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(describe_machine("scikit-learn"))
    with threads(1):
        print_table(("data", "loss / qgam's", "kqpath", "qgam", "times as fast"), compare(folder))


if __name__ == "__main__":
    main()
