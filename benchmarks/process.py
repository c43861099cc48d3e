"""The path in the quantile, against 99 paths in s and against R's quantreg, on one thread.

    python -m benchmarks.process [--only kernel linear] [--linear-rows 5000]

The linear part needs Rscript with quantreg.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import mean_pinball_loss

import kqpath

from .measure import describe_machine, duration, fit_in_r, print_table, threads, timed
from .problems import EXAMPLE_2

LEVELS = np.arange(1, 100) / 100
LAM, KERNEL_ROWS, LINEAR_FEATURES = 3e-4, 1000, 10
AGREEMENT = 1e-6


def row(work: str, count: int, ours: float, theirs: float, ratios: np.ndarray) -> list[str]:
    error = np.abs(ratios - 1).max()
    if not error <= AGREEMENT:
        raise AssertionError(f"{work}: the losses differ by {error:.1e}")
    times = duration(ours), duration(theirs), f"{theirs / ours:.1f}x"
    return [work, f"{count:,}", *times, f"{error:.0e}"]


def against_paths_in_s() -> list[str]:
    sample = EXAMPLE_2.draw(KERNEL_ROWS)
    X, y, options = sample.X, sample.y, {"bandwidth": EXAMPLE_2.bandwidth, "progress": False}
    kqpath.quantile_path(X, y, LAM, **options)  # compiles or loads the code
    ours, process = timed(lambda: kqpath.quantile_path(X, y, LAM, **options), seconds=2.0)
    fits = [process.at(level) for level in LEVELS]

    def last_losses() -> list[float]:  # each path ends at the budget that this lam buys
        paths = (kqpath.solution_path(X, y, f.quantile, max_s=f.s, **options) for f in fits)
        return [path.loss[-1] for path in paths]

    theirs, losses = timed(last_losses, seconds=2.0)
    work = f"Example 2, n = {KERNEL_ROWS:,}, lam = {LAM:g}, against 99 paths in s"
    return row(work, len(process), ours, theirs, np.divide(losses, [fit.loss for fit in fits]))


def against_quantreg(n: int) -> list[str]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, LINEAR_FEATURES))
    y = X.sum(axis=1) + np.exp(X[:, 0] / 2) * rng.standard_normal(n)
    options = {"kernel": "precomputed", "intercept": "free", "progress": False}
    kqpath.quantile_path(X, y, 0.0, **options)
    ours, process = timed(lambda: kqpath.quantile_path(X, y, 0.0, **options), seconds=2.0)
    theirs, values = fit_in_r(Path(__file__).with_suffix(".R"), X, y, *LEVELS)
    ratios = [
        mean_pinball_loss(y, beta[0] + X @ beta[1:], alpha=level) / process.at(level).loss
        for level, beta in zip(LEVELS, values.reshape(len(LEVELS), -1), strict=True)
    ]
    work = f"linear, n = {n:,}, {LINEAR_FEATURES} features, against `rq(tau = -1)`"
    return row(work, len(process), ours, theirs, np.array(ratios))


def main() -> None:
    parts = {"kernel": against_paths_in_s, "linear": lambda: against_quantreg(options.linear_rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--linear-rows", type=int, default=5000)
    options = parser.parse_args()
    print(f"{describe_machine()}. One thread.")
    header = "work", "breakpoints", "`quantile_path`", "beside it", "ratio", "losses differ by"
    with threads(1):
        print_table(header, (parts[part]() for part in options.only))


if __name__ == "__main__":
    main()
