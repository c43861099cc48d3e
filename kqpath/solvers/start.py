"""The constant fit at s = 0, where both penalties start, and feasible duals for it."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..weighted import best_constant

_GOLDEN_RATIO = (5**0.5 - 1) / 2


class ConstantFit(NamedTuple):
    best: float  # the best constant
    scale: float  # its loss, which the duality gap is relative to
    intercept: float  # `best` if the intercept is free, or else 0
    side: Floats  # of the curve: 1 above, -1 below
    row: int  # the row that a free intercept interpolates, or -1
    theta: Floats
    tied: np.ndarray  # the rows on the curve, in the order that gave them their sides


def best_and_scale(y: Floats, quantile: float, weights: Floats) -> tuple[float, float]:
    """The best constant, and the scale of the duality gap: its loss, unless that is 0."""
    best, loss = best_constant(y, quantile, weights)
    return best, loss or abs(best) or 1.0


def constant_fit(y: Floats, weights: Floats, quantile: float, free_intercept: bool) -> ConstantFit:
    """For weights that sum to 1."""
    best, scale = best_and_scale(y, quantile, weights)
    intercept = best if free_intercept else 0.0
    side, row = np.where(y < intercept, -1.0, 1.0), -1
    # Rows on the curve may start on either side. Spreading the sides evenly saves many pivots.
    tied = np.flatnonzero(y == intercept)
    tied = tied[np.argsort(np.arange(len(tied)) * _GOLDEN_RATIO % 1)]
    below = int(quantile * len(tied))
    if free_intercept:
        wanted = quantile - weights[y < intercept].sum()
        below = min(int(np.cumsum(weights[tied]).searchsorted(wanted)), len(tied) - 1)
        row = int(tied[below])
    side[tied[:below]] = -1.0
    theta = np.where(side < 0, quantile - 1, quantile)
    if free_intercept:
        theta[row] = 0.0
        theta[row] = min(max(-(theta * weights).sum() / weights[row], quantile - 1), quantile)
    return ConstantFit(best, scale, intercept, side, row, theta, tied)
