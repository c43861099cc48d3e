"""The lasso beside R's hdqr, hqreg and conquer, on one thread. Prints Markdown tables.

    python -m benchmarks.lasso DATA_FOLDER [--only PART ...] [--limit SECONDS]

"tuned" is the cross-validated fit on the real sets in DATA_FOLDER/wide, "paths" is the path on
simulated columns, and "folds" is the cost of cross-validating a kernel path.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import kqpath
from kqpath.weighted import check_loss, check_losses

from .measure import describe_machine, duration, fit_in_r, print_table, threads, timed
from .problems import LASSO_QUANTILE, LASSO_SHAPES, lasso_sample
from .real_data import first_rows

SCRIPT = Path(__file__).with_suffix(".R")
WIDE_SETS = "ames_numbers", "hitters", "meats", "nci60", "permeability"
REPEAT_SECONDS = 0.5


def peer_fits(peer: str, X: np.ndarray, y: np.ndarray, settings: tuple, limit: float) -> tuple:
    """Its seconds and its fits by (intercept, coefficients), or NaN and why there are none."""
    try:
        seconds, values = fit_in_r(SCRIPT, X, y, peer, *settings, limit=limit)
    except subprocess.TimeoutExpired:
        return np.nan, f"over {limit:g} s"
    except subprocess.CalledProcessError:
        return np.nan, "failed"
    return seconds, values.reshape(-1, X.shape[1] + 1)


def tuned(folder: Path, limit: float) -> None:
    peers = "cv.hdqr", "cv.hqreg"
    ratios: dict[str, list] = {peer: [] for peer in peers}

    def row(name: str, third: int) -> list[object]:
        table = pd.read_csv(folder / "wide" / f"{name}.csv.gz").to_numpy(float)
        is_test, quantile = np.arange(len(table)) % 3 == third, (third + 1) / 4
        (X, y), (new_X, new_y) = ((t[:, :-1], t[:, -1]) for t in (table[~is_test], table[is_test]))
        seconds, fit = timed(lambda: kqpath.lasso_path(X, y, quantile).select(), REPEAT_SECONDS)
        loss = check_loss(new_y - fit.predict(new_X), quantile)
        cells = [name, f"{len(y):,} by {X.shape[1]:,}", quantile, duration(seconds)]
        varies = np.ptp(X, axis=0) > 0  # hqreg divides by each column's spread
        for peer in peers:
            theirs, fits = peer_fits(peer, X[:, varies], y, (quantile, 1, 1), limit)
            if np.isnan(theirs):
                cells += [fits, ""]
                continue
            their_loss = check_loss(new_y - fits[0, 0] - new_X[:, varies] @ fits[0, 1:], quantile)
            ratios[peer].append((theirs / seconds, loss / their_loss))
            cells += [f"{theirs / seconds:.1f}", f"{loss / their_loss:.3f}"]
        return cells

    header = [f"{peer}: {figure}" for peer in peers for figure in ("its time", "our loss")]
    rows = (row(name, third) for name in WIDE_SETS for third in range(3))
    print_table(("set", "shape", "quantile", "kqpath", *header), rows)
    for peer, found in ratios.items():
        (speed, loss), least = gmean(found), min(found)[0]
        print(
            f"\n{peer}, {len(found)} fits: {speed:.1f} times the time (least {least:.1f}); ", end=""
        )
        print(f"our loss is {loss:.3f} of its own.")


def paths(folder: Path, limit: float) -> None:
    peers = "hqreg", "hdqr", "conquer"

    def row(shape: tuple[int, int]) -> list[object]:
        X, y, ends = lasso_sample(*shape)
        seconds, path = timed(
            lambda: kqpath.lasso_path(X, y, LASSO_QUANTILE, min_lam=ends[1], progress=False),
            REPEAT_SECONDS,
        )
        lams = np.geomspace(*ends, 100)
        exact = np.array([fit.loss + fit.lam * fit.s for fit in (path.at(lam=v) for v in lams)])
        gap = max(path.at(lam=lam).gap for lam in lams[::11]) / path.loss[0]
        cells = [f"{shape[0]:,} by {shape[1]:,}", path.df[-1], duration(seconds), f"{gap:.0e}"]
        for peer in peers:
            theirs, fits = peer_fits(peer, X, y, (LASSO_QUANTILE, *ends), limit)
            if np.isnan(theirs):
                cells.append(fits)
                continue
            losses = check_losses(y - fits[:, :1] - fits[:, 1:] @ X.T, LASSO_QUANTILE).mean(axis=1)
            objective = losses + lams[: len(fits)] * np.abs(fits[:, 1:]).sum(axis=1)
            excess = (objective / exact[: len(fits)]).max() - 1
            cells.append(f"{theirs / seconds:.1f}x, {excess:.2%}")
        return cells

    header = "rows by columns", "last df", "kqpath", "worst gap"
    print_table((*header, *(f"{peer}: time, excess" for peer in peers)), map(row, LASSO_SHAPES))


def folds(folder: Path, limit: float) -> None:
    def row(function: str, name: str, n: int) -> list[object]:
        X, y = first_rows(folder, name, n)
        seconds, path = timed(lambda: getattr(kqpath, function)(X, y), REPEAT_SECONDS)
        of_folds, _ = timed(path.cross_validate, REPEAT_SECONDS)
        times = duration(seconds), duration(of_folds), f"{of_folds / seconds:.2f}"
        return [function, name, f"{len(y):,}", *times]

    cases = (
        (function, name, n)
        for function in ("solution_path", "squared_norm_path")
        for name in ("california", "kin8nm", "power_plant", "protein")
        for n in (200, 1000, 5000)
    )
    header = "default call", "data", "rows", "path", "five folds", "ratio"
    print_table(header, (row(*case) for case in cases))


def main() -> None:
    parts = {"tuned": tuned, "paths": paths, "folds": folds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--limit", type=float, default=60, help="seconds for each run of a peer")
    options = parser.parse_args()
    print(f"{describe_machine()}. One thread.")
    with threads(1):
        for shape in (300, 300), (20_000, 5):  # compile or load the code
            kqpath.lasso_path(*lasso_sample(*shape)[:2]).select()
        for name in options.only:
            parts[name](options.folder, options.limit)


if __name__ == "__main__":
    main()
