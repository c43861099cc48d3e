"""The constant fit at lam = infinity, and what the solver needs to know of the kernel."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...columns.geometry import weighted_quantile
from ...compiled import evaluate

NOT_SEMIDEFINITE = (
    "kernel is not positive semidefinite on these rows, so the squared norm is not defined. "
    "Compute the kernel in float64; solution_path takes any kernel"
)

_OUT_OF_REACH = 1e100
_DIAGONAL_BLOCK = 256


class ConstantFit(NamedTuple):
    """The fit at s = 0, with feasible duals."""

    intercept: float
    loss: float
    scale: float  # what the duality gap is relative to
    theta: Floats
    side: Floats
    pivot_row: int  # the row that fixes a free intercept, or -1
    tie_breaker: Floats | None  # a response that orders the rows on the constant, if needed


def constant_fit(y: Floats, weights: Floats, quantile: float, free: bool) -> ConstantFit:
    best = weighted_quantile(y, quantile, weights)
    intercept = best if free else 0.0
    scale = _loss(y - best, weights, quantile) or abs(best) or 1.0
    side, tied = np.sign(y - intercept), np.flatnonzero(y == intercept)
    if len(tied) == len(y):  # nothing to fit: theta = 0 is optimal for every lam
        return ConstantFit(intercept, 0.0, scale, np.zeros(len(y)), side, -1, None)

    response, pivot_row = side * _OUT_OF_REACH, -1
    if len(tied):
        # Multiples of the golden ratio scatter the ranks evenly over neighbouring rows.
        ranks = np.arange(1, len(tied) + 1, dtype=np.float64) * 0.6180339887498949 % 1
        share = (quantile - weights[side < 0].sum()) / weights[tied].sum() if free else quantile
        middle = weighted_quantile(ranks, min(share, 1.0), weights[tied])
        response[tied] = ranks - middle if free else ranks - quantile
        pivot_row = int(tied[ranks == middle][0]) if free else -1
    side = np.where(response > 0, 1.0, -1.0)
    theta = np.where(side < 0, quantile - 1, quantile)
    if free:
        side[pivot_row] = theta[pivot_row] = 0.0
        balance = -(weights * theta).sum() / weights[pivot_row]
        theta[pivot_row] = min(max(balance, quantile - 1), quantile)
    loss, tie_breaker = _loss(y - intercept, weights, quantile), response
    return ConstantFit(
        intercept, loss, scale, theta, side, pivot_row, tie_breaker if len(tied) > free else None
    )


def _loss(residual: Floats, weights: Floats, quantile: float) -> float:
    return float(weights @ (residual * (quantile - (residual < 0))))


def first_arrival(y: Floats, fit: Floats) -> float:
    """The largest mu at which mu * y meets `fit` on a row with y other than 0."""
    off = y != 0
    return float((fit[off] / y[off]).max(initial=0.0))


def diagonal(design: Design) -> Floats:
    source, rows = design.source, np.arange(design.shape[0])
    if design.functions:
        blocks = np.array_split(rows, len(rows) // _DIAGONAL_BLOCK + 1)
        values = np.concatenate([design.take(part, part).matrix().diagonal() for part in blocks])
    elif source.terms[0, 0] == evaluate.STORED:
        values = source.values[source.row_ids, source.column_ids]
    else:
        values = np.ones(len(rows))
    if values.min() < 0:
        raise ValueError(NOT_SEMIDEFINITE)
    return values
