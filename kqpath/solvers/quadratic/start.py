"""The ties at lam = infinity, and what the solver needs to know of the kernel."""

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...compiled import evaluate
from ..start import ConstantFit

NOT_SEMIDEFINITE = (
    "kernel is not positive semidefinite on these rows, so the squared norm is not defined. "
    "Compute the kernel in float64; solution_path takes any kernel"
)

_FAR_FROM_CURVE = 1e100
_DIAGONAL_BLOCK = 256


def tie_breaker(constant: ConstantFit) -> Floats:
    """A response that orders the rows on the constant by their sides, and keeps all others away."""
    response, tied = constant.side * _FAR_FROM_CURVE, constant.tied
    middle = np.count_nonzero(constant.side[tied] < 0) - (0.5 if constant.row < 0 else 0.0)
    response[tied] = (np.arange(len(tied)) - middle) / len(tied)
    return response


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
