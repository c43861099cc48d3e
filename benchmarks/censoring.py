"""Fits to censored y, beside survreg and grf's survival forest. Needs R with survival and grf.

    python -m benchmarks.censoring DATA_FOLDER [--rows 4000] [--no-peers]

Each training y is censored at 1.25 times a randomly drawn other one. The test loss is summed over
the levels 0.1, 0.25, 0.5 and 0.75, and divided by that of the fit to the uncensored y.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from kqpath import KernelQuantileRegressor

from .measure import describe_machine, fit_in_r, print_table, threads
from .tables import OTHER_TABLES, TUNING_TABLES, load, loss

LEVELS = (0.1, 0.25, 0.5, 0.75)


def compare(folder: Path, n_rows: int, with_peers: bool) -> Iterator[tuple[object, ...]]:
    ratios = []
    for name in sorted(TUNING_TABLES + OTHER_TABLES):
        X, y, X_test, y_test = load(folder, name)
        if min(y.min(), y_test.min()) <= 0:
            continue
        X, y = X[:n_rows], y[:n_rows]
        limits = 1.25 * np.random.default_rng(0).choice(y, len(y))
        seen, censored = np.minimum(y, limits), y > limits
        model = KernelQuantileRegressor(LEVELS, progress=False)
        fits = ((y, None), (seen, censored), (seen, None))
        values = [
            model.fit(X, response, censored=codes).predict(X_test) for response, codes in fits
        ]
        if with_peers:
            values += [in_r(X, X_test, seen, censored, is_forest) for is_forest in (0, 1)]
        whole, *others = (loss(y_test, each, LEVELS) for each in values)
        ratios.append(np.array(others) / whole)
        yield name, f"{censored.mean():.0%}", *(f"{ratio:.3f}" for ratio in ratios[-1])
    yield "geometric mean", "", *(f"{ratio:.3f}" for ratio in stats.gmean(ratios))


def in_r(X, X_test, y, censored, is_forest: int) -> np.ndarray:
    """The peers get indicators for categories, and medians for missing values."""
    table = pd.get_dummies(pd.concat([X, X_test]), dtype=float)
    codes, y = (np.pad(values, (0, len(X_test))) for values in (censored, y))
    matrix, script = np.c_[table.fillna(table.median()), codes], Path(__file__).with_suffix(".R")
    return fit_in_r(script, matrix, y, len(X), is_forest, *LEVELS)[1].reshape(len(LEVELS), -1).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=4000, help="the most training rows")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    header = "table", "censored", "kqpath", "ignoring it", "survreg", "survival forest"
    print(describe_machine("scikit-learn"))
    with threads(1):
        rows = compare(options.folder, options.rows, not options.no_peers)
        print_table(header[: 4 if options.no_peers else 6], rows)


if __name__ == "__main__":
    main()
