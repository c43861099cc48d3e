"""Wild values of y, and a path's loss without them.

A quantile fit does not depend on how far off a wild value lies, but its loss does. That constant
would hide the fall of the loss from every criterion, so such values count only up to a fence. They
hide it whether or not they lie past a gap, so this rule is wider than that of `estimator.wild`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from .._types import Floats
from ..columns.design import Design
from ..columns.terms import euclidean
from ..weighted import check_losses, median_and_deviation, moments, weighted_quantile

if TYPE_CHECKING:
    from .path import Path
    from .problem import Problem

# Tukey's "far out", in interquartile ranges past a quartile: 4.7 sd from a normal law's mean.
_FAR_OUT = 3.0
# A neighbourhood has this many rows beyond its outer quantile, so that as many can be wild.
_TAIL_ROWS = 3
# The fits are evaluated at breakpoints whose numbers grow by this factor.
_CHECK_GROWTH = 1.05


def row_points(problem: Problem) -> Floats:
    """The merged rows, in the units in which they are neighbours. Precomputed ones have none."""
    rows = problem.merged.rows
    source = Design.of(problem.dictionary, problem.X).take(rows).source
    # A term's factors come after its numbers, and their differences count as those of indicators.
    is_factor = np.concatenate([np.arange(width) >= n for _, _, width, n in source.terms])
    points, owner = euclidean(source.row_points.T, is_factor if is_factor.any() else None)
    linear = problem.X[:, problem.linear][rows]
    linear = linear / moments(linear, problem.merged.weights)[1]
    scales = source.factors / np.where(is_factor, 2**0.5, 1.0)
    return np.column_stack([points * scales[owner], linear])


def wild_excess(problem: Problem) -> Floats:
    """For each merged row, how far its y lies past the fences of all y and of its neighbours' y.

    So a peak or a long tail that x explains has none.
    """
    y, weights, quantile = problem.y[problem.merged.rows], problem.merged.weights, problem.quantile
    least_spread = median_and_deviation(y, weights)[1]
    low, high = _fences(y, weights, quantile, least_spread)
    far, excess = np.flatnonzero((y < low) | (y > high)), np.zeros(len(y))
    if not len(far) or not (points := row_points(problem)).shape[1]:
        return excess
    count = min(round(_TAIL_ROWS / min(quantile, 1 - quantile, 0.25)) + 1, len(y))
    order = np.random.default_rng(0).permutation(len(y))  # rows of equal x were sorted by y
    tree = KDTree(points[order], balanced_tree=False)
    for row in far:
        near = order[tree.query(points[row], count)[1]]
        near_low, near_high = _fences(y[near], weights[near], quantile, least_spread)
        excess[row] = y[row] - np.clip(y[row], min(low, near_low), max(high, near_high))
    return excess


def _fences(y: Floats, weights: Floats, quantile: float, least_spread: float) -> Floats:
    """Tukey's, about a box that is stretched to hold the quantile."""
    low = weighted_quantile(y, min(quantile, 0.25), weights)
    high = -weighted_quantile(-y, min(1 - quantile, 0.25), weights)
    reach = _FAR_OUT * max(high - low, least_spread)
    return np.array([low - reach, high + reach])


def winsorized_loss(path: Path) -> Floats:
    """The loss at each breakpoint, less what the wild values' excess adds to it.

    That part is constant until a fit passes a fence, and then shrinks. So it is enough to find it
    at some breakpoints, and to give each of the others that of the next.
    """
    problem, excess = path.problem, path.problem.wild_excess
    wild = np.flatnonzero(excess)
    if not len(wild):
        return path.loss
    powers = np.arange(np.log(len(path)) / np.log(_CHECK_GROWTH) + 1)
    checked = np.unique(np.minimum(_CHECK_GROWTH**powers, len(path)).astype(np.int64)) - 1
    rows = problem.merged.rows[wild]
    fits = path.predict_coded(problem.X[rows], path.intercept[checked], path.all_coef_at(checked))
    losses = check_losses(problem.y[rows, None] - fits, path.quantile)
    added = np.minimum(losses, check_losses(excess[wild, None], path.quantile))
    following = checked.searchsorted(np.arange(len(path)))
    return np.maximum(path.loss - (problem.merged.weights[wild] @ added)[following], 0)
