"""The problem as the solver takes it, its solution at s = 0, and the scales of its tolerances."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...columns.geometry import typical_residual, weighted_quantile
from ...compiled.vectors import EPSILON
from ..status import PROMISED_GAP

_GOLDEN_RATIO = (5**0.5 - 1) / 2
# Evaluating a fit rounds by about EPSILON * s. A path ends where that is the first of these
# shares of the promise, or up to the second if it must to reach _PROMISED_REACH: a mean loss
# rounds by several times less than its worst row.
_USUAL_ROUNDING, _MOST_ROUNDING = 1 / 8, 1.5
_PROMISED_REACH = 1.001e6  # standard deviations of y


class Scales(NamedTuple):
    loss: float  # the best constant's
    residual: float  # a typical one
    promised_s: float  # no path should end for precision before this budget
    precision_s: float  # and every path ends here


class Start(NamedTuple):
    design: Design  # with the intercept as its last column
    column_sizes: Floats
    largest_entry: float  # of the penalised columns
    y: Floats  # less the offset
    offset: float  # the best constant if the intercept is free, so that y's level costs no digits
    weights: Floats
    quantile: float
    scales: Scales
    side: np.ndarray  # of the curve: 1 above, -1 below
    row: int  # the row that a free intercept interpolates, or -1
    dual: Floats
    correlation: Floats


def find_start(
    design: Design, y: Floats, weights: Floats, quantile: float, free_intercept: bool
) -> Start:
    design = design.with_intercept()
    sizes, largest = _column_sizes(design, free_intercept)
    best = weighted_quantile(y, quantile, weights)
    offset = best if free_intercept else 0.0
    scales = _scales(y, weights, quantile, best, best - offset, largest)
    y = y - offset
    side, row, dual = _first_duals(y, weights, quantile, free_intercept)
    problem = design, sizes, largest, y, offset, weights, quantile, scales
    return Start(*problem, side, row, dual, design.tdot(dual))


def _column_sizes(design: Design, free_intercept: bool) -> tuple[Floats, float]:
    """A bound on each column's entries, and the largest among the penalised columns."""
    sizes = design.column_sizes()
    penalized = sizes[: len(sizes) - free_intercept]
    largest = float(penalized.max()) or 1.0
    if not 1e-100 < largest < 1e100:
        raise ValueError(
            f"the kernel's largest entry is {largest:.3g}, outside 1e-100 to 1e100; rescale it"
        )
    # Such a column never joins the basis, and the inverse of its size could overflow.
    penalized[penalized < EPSILON * largest] = largest
    return sizes, largest


def _first_duals(
    y: Floats, weights: Floats, quantile: float, free_intercept: bool
) -> tuple[np.ndarray, int, Floats]:
    side, row = np.where(y < 0, -1, 1).astype(np.int8), -1
    # Rows on the curve may start on either side. Spreading the sides evenly saves many pivots.
    tied = np.flatnonzero(y == 0)
    tied = tied[np.argsort(np.arange(len(tied)) * _GOLDEN_RATIO % 1)]
    below = int(quantile * len(tied))
    if free_intercept:
        wanted = quantile - weights[y < 0].sum()
        below = min(int(np.cumsum(weights[tied]).searchsorted(wanted)), len(tied) - 1)
        row = int(tied[below])
    side[tied[:below]] = -1
    dual = (quantile - (side < 0)) * weights
    if free_intercept:
        dual[row] = 0.0
        dual[row] = min(max(-dual.sum(), (quantile - 1) * weights[row]), quantile * weights[row])
    return side, row, dual


def _scales(
    y: Floats, weights: Floats, quantile: float, best: float, level: float, largest_entry: float
) -> Scales:
    """`level` is the part of the best constant that the budget must buy."""
    centered = y - best
    loss = float((weights * centered * (quantile - (centered < 0))).sum()) or abs(best) or 1.0
    relative = centered / loss
    spread = loss * float((weights * (relative - (weights * relative).sum()) ** 2).sum()) ** 0.5

    unit = PROMISED_GAP * loss / (EPSILON * largest_entry)
    promised_s = min(_PROMISED_REACH * spread + 2 * abs(level), _MOST_ROUNDING * unit)
    if promised_s < abs(level):
        raise ValueError(
            f"float64 cannot follow a penalized intercept out to the level of y, {level:.6g}, "
            f"beside a spread of {spread:.3g} and columns as large as {largest_entry:.3g}; "
            'pass intercept="free", or centre y and scale X'
        )
    precision_s = max(promised_s, _USUAL_ROUNDING * unit)
    return Scales(loss, typical_residual(centered, loss), promised_s, precision_s)
