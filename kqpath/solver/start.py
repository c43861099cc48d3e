"""The solution at s = 0, and the scales to which the solver's tolerances are relative."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..compiled.vectors import EPSILON
from ..geometry import weighted_quantile
from ..status import PROMISED_GAP

_GOLDEN_RATIO = (5**0.5 - 1) / 2
# Evaluating a fit rounds by about EPSILON * s. A path ends where that is this share of the
# promise, or up to twice the promise if it must to reach _PROMISED_REACH: the rounding of a
# mean loss is several times smaller than that of its worst row.
_USUAL_ROUNDING, _MOST_ROUNDING = 1 / 8, 2.0
_PROMISED_REACH = 1.001e6  # standard deviations of y


class Start(NamedTuple):
    y: Floats  # less the offset
    offset: float  # the best constant if the intercept is free, so that y's level costs no digits
    side: np.ndarray  # of the curve: 1 above, -1 below
    dual: Floats
    row: int  # the row that a free intercept interpolates, or -1
    loss_scale: float  # the best constant's loss
    precision_s: float


def find_start(
    y: Floats, weights: Floats, quantile: float, free_intercept: bool, largest_entry: float
) -> Start:
    best = weighted_quantile(y, quantile, weights)
    centered = y - best
    scale = float((weights * centered * (quantile - (centered < 0))).sum()) or abs(best) or 1.0
    precision_s = _precision_s(
        centered, weights, scale, 0 if free_intercept else best, largest_entry
    )

    shifted = centered if free_intercept else y
    side, row = np.where(shifted < 0, -1, 1).astype(np.int8), -1
    # Rows on the curve may start on either side. Spreading the sides evenly saves many pivots.
    tied = np.flatnonzero(shifted == 0)
    tied = tied[np.argsort(np.arange(len(tied)) * _GOLDEN_RATIO % 1)]
    if free_intercept:
        wanted = quantile - weights[shifted < 0].sum()
        below = min(np.cumsum(weights[tied]).searchsorted(wanted), len(tied) - 1)
        row = int(tied[below])
    else:
        below = int(quantile * len(tied))
    side[tied[:below]] = -1
    dual = (quantile - (side < 0)) * weights
    if free_intercept:
        dual[row] = 0.0
        dual[row] = np.clip(-dual.sum(), (quantile - 1) * weights[row], quantile * weights[row])
    return Start(shifted, best if free_intercept else 0.0, side, dual, row, scale, precision_s)


def _precision_s(
    centered: Floats, weights: Floats, scale: float, level: float, largest_entry: float
) -> float:
    """The budget at which the path ends. `level` is what a penalised intercept must buy."""
    relative = centered / scale
    spread = scale * np.sqrt((weights * (relative - (weights * relative).sum()) ** 2).sum())
    unit = PROMISED_GAP * scale / (EPSILON * largest_entry)
    wanted = _PROMISED_REACH * spread + 2 * abs(level)
    limit = float(np.clip(wanted, _USUAL_ROUNDING * unit, _MOST_ROUNDING * unit))
    if limit < abs(level):
        raise ValueError(
            f"float64 cannot follow a penalized intercept out to the level of y, {level:.6g}, "
            f"beside a spread of {spread:.3g} and columns as large as {largest_entry:.3g}; "
            'pass intercept="free", or centre y and scale X'
        )
    return limit
