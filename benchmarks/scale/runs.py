"""One path in a process of its own, so that its peak memory is its own."""

import cProfile
import pstats
from typing import Any, NamedTuple

import numpy as np

import kqpath
from kqpath.weighted import check_loss

from ..measure import peak_bytes, threads, timed
from ..problems import EXAMPLE_2, QUANTILE, Example

CERTIFIED_POINTS = 8
# The functions whose time makes up each part of a run.
PARTS = {
    "sorting and checks": ("make_problem", "merged"),
    "first pass": ("unpenalised_fit",),
    "pivots": ("_advance",),
    "screening rows": ("choose_rows",),
    "screening columns": ("choose_columns", "recompute_correlations"),
}


class Run(NamedTuple):
    n: int
    breakpoints: int
    seconds: float
    peak_bytes: int  # of the whole process, Python and the libraries included
    gap: float  # the worst of the sampled points, relative to the best constant's loss


def load_compiled_code() -> None:
    for n in 100, 3000:  # without screening, and with it
        EXAMPLE_2.follow(EXAMPLE_2.draw(n), max_df=5)


def measure(example: Example, sample: Any, thread_count: int = 1, **options: Any) -> Run:
    """Time the path on `sample`, which has X and y, and certify it."""

    def count_breakpoints() -> int:  # holding no path between repeats keeps the peak true
        return len(example.follow(sample, **options))

    with threads(thread_count):
        load_compiled_code()
        seconds, path = timed(lambda: example.follow(sample, **options))
        peak = peak_bytes()
        if seconds < 1:
            seconds, _ = timed(count_breakpoints, seconds=2.0)
    gap = worst_gap(path, example, sample.X, sample.y)
    if not gap <= 1e-7:
        raise AssertionError(f"the duality gap is {gap:.1e} at n = {len(sample.y)}")
    return Run(len(sample.y), len(path), seconds, peak, gap)


def worst_gap(path: kqpath.SolutionPath, example: Example, X: np.ndarray, y: np.ndarray) -> float:
    """Weak duality at budgets spread over the path, by SciPy and NumPy alone."""
    fits = [path.at(s) for s in np.linspace(0, path.s[-1], CERTIFIED_POINTS + 1)[1:]]
    duals = np.array([np.clip(fit.dual, QUANTILE - 1, QUANTILE) for fit in fits]) / len(y)
    centers = X[path.centers]
    correlations = np.zeros((len(fits), len(centers)))
    for rows in np.array_split(np.arange(len(y)), -(-len(y) * len(centers) // 10**6)):
        correlations += duals[:, rows] @ example.gram(X[rows], centers)
    gaps = []
    for fit, dual, correlation in zip(fits, duals, correlations, strict=True):
        assert np.abs(fit.coef).sum() + abs(fit.intercept) <= fit.s * (1 + 1e-9)
        fitted = fit.intercept + example.gram(X, centers[fit.support]) @ fit.coef[fit.support]
        slope = max(np.abs(correlation).max(), abs(dual.sum()))
        gaps.append(check_loss(y - fitted, QUANTILE) - (dual @ y - fit.s * slope))
    return max(gaps) / path.problem.constant_loss


def time_shares(n: int, centers: int | None) -> list[float]:
    """The share of a run's time in each of PARTS, and in the rest."""
    sample, profile = EXAMPLE_2.draw(n), cProfile.Profile(builtins=False)
    with threads(1):
        load_compiled_code()
        profile.runcall(EXAMPLE_2.follow, sample, centers=centers)
    entries = pstats.Stats(profile).stats.items()
    seconds = {name: total for (_, _, name), (_, _, _, total, _) in entries}
    shares = [
        sum(seconds.get(name, 0) for name in part) / seconds["solution_path"]
        for part in PARTS.values()
    ]
    return [*shares, 1 - sum(shares)]
