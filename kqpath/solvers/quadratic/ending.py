"""Whether the current segment is the last of the path."""

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...compiled.vectors import EPSILON
from .state import CholeskyBasis, DualProblem, Iterate

# At mu = 0, the share of u that may lie outside its bounds, and that may stay on one x.
_OVERSHOOT = 1e-10
_REMAINDER = 1e-6
# The share of u that rounding leaves where u should be 0.
_LEFTOVER = 1e-13


def vanishes_at_zero(
    design: Design, data: DualProblem, point: Iterate, basis: CholeskyBasis, now: np.void
) -> bool:
    """Whether u stays within its bounds down to mu = 0, and has norm 0 there.

    The fit is then the same all along the segment, and has the least possible loss.
    """
    rows, quantile = basis.rows[: now["n_basis"]], now["quantile"]
    theta = point.theta.copy()
    theta[rows] -= now["mu"] * basis.slope[: len(rows)] / data.weights[rows]
    dual, spread = data.weights * theta.clip(quantile - 1, quantile), quantile * (1 - quantile)
    if np.abs(data.weights * theta - dual).sum() > _OVERSHOOT * spread:
        return False
    # These kernels are strictly definite, even where their matrix is singular in float64.
    definite = design.is_one_kernel
    if definite and np.abs(_sum_by_x(design, dual)).sum() > _REMAINDER * spread:
        return False
    squared_norm, roots = design.tdot(dual) @ dual, data.roots
    if now["free_intercept"]:
        roots = np.sqrt(np.maximum(roots**2 - now["offset"], 0.0))
    else:
        squared_norm += dual.sum() ** 2
    rounding = EPSILON * (roots @ np.abs(dual)) ** 2 + (_LEFTOVER * now["dual_norm"]) ** 2
    return bool(abs(squared_norm) <= rounding)


def _sum_by_x(design: Design, values: Floats) -> Floats:
    points = design.source.row_points
    starts = np.append(True, (points[:, 1:] != points[:, :-1]).any(axis=0))
    return np.add.reduceat(values, np.flatnonzero(starts))
