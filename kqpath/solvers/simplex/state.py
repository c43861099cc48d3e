"""The arrays that the jitted steps change in place, and what the steps report."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Ints
from ...compiled.vectors import aligned

_LARGEST_PATTERN = 16

State = Any
"""One record of STATE."""

STATE = np.dtype(
    [
        # The problem
        ("quantile", "f8"),
        ("y_offset", "f8"),  # taken off y, and so off a free intercept
        ("intercept", "i8"),  # its column
        ("largest_entry", "f8"),  # of the penalised columns
        ("promised_gap", "f8"),  # in the units of the loss
        ("tie", "f8"),  # residuals this small are 0, however small the fit
        ("precision_s", "f8"),  # past this budget, rounding alone could break the promise
        ("python_lines", "i8"),  # whether Python must evaluate each new row and column
        # Where to stop
        ("max_df", "f8"),
        ("max_s", "f8"),
        ("min_lam", "f8"),
        ("small_loss", "f8"),  # below this, Python checks for a perfect fit
        ("max_stall", "i8"),
        # The point
        ("size", "i8"),  # of the basis
        ("s", "f8"),
        ("lam", "f8"),
        ("dual_loss", "f8"),  # u'(y - A beta) over all rows
        ("row_gap", "f8"),  # the loss less dual_loss: residuals that disagree with their duals
        ("slope", "f8"),  # the largest correlation, which is lam but for rounding
        ("drift", "f8"),  # estimated rounding in the correlations since they were recomputed
        # The pivot
        ("vacant", "i8"),  # the row slot that the dual step freed; -1 before that step
        ("heading", "f8"),  # the sign with which the fit moves at that slot
        ("stride", "f8"),  # how far recent primal steps moved the coefficients
        ("is_sparse", "?"),  # the pivot under way, or the last one of this batch
        ("unloaded", "i8"),  # the slot whose line is not yet in a cache, or -1
        ("seed", "i8"),  # if not 0, every tie is broken at random
        ("pivots", "i8"),
        ("updates", "i8"),  # of the inverse, since it was computed
        ("stall", "i8"),  # pivots since s last rose or lam last fell
        ("stall_s", "f8"),
        ("stall_lam", "f8"),
        # The log
        ("n_points", "i8"),
        ("n_released", "i8"),
        ("point_gap", "f8"),  # of the last point
        ("point_slope", "f8"),  # and how fast that gap would grow with s, the fit held
        ("point_s", "f8"),  # where the last point was first written; inf if it is no breakpoint
    ]
)


class Outcome(IntEnum):
    """Why the jitted loop came back to Python."""

    RUNNING = 0
    COMPLETE = 1
    MAX_DF = 2
    MAX_S = 3
    MIN_LAM = 4
    PRECISION = 5
    SMALL_LOSS = 6
    NEEDS_LINE = 7
    BASIS_FULL = 8
    LOG_FULL = 9
    ROWS_EXPIRED = 10
    COLUMNS_EXPIRED = 11
    DRIFTED = 12


class Side(NamedTuple):
    """The working set of the rows, or of the columns."""

    ids: Ints  # rising
    value: Floats  # residuals, or correlations
    scale: Floats  # weights, or 1 / (the column's largest entry)
    sign: Floats  # rows: 1 above the curve, -1 below, 0 in the basis
    shadow: Floats  # rows: the infinitesimal part of the distance to the curve
    move: Floats  # how `value` falls along the current direction
    cache: Floats  # for each slot of the other side's basis, its line on this working set
    member: Ints  # for each slot of this side's basis, its id (-1 while vacant)
    position: Ints  # and its place in `ids`


class Basis(NamedTuple):
    """The square system at a breakpoint. Only the first `state.size` slots are in use."""

    matrix: Floats  # column slots by row slots
    inverse: Floats  # row slots by column slots
    pattern: Ints  # for each line of the inverse, its non-zero entries; the last line is scratch
    pattern_size: Ints  # their number, or 0 for a dense line
    coef: Floats
    coef_sign: Floats  # 0 for a free intercept
    coef_size: Floats  # the column's largest entry
    coef_shadow: Floats  # the infinitesimal part of its size
    coef_move: Floats  # the primal direction
    dual: Floats
    dual_weight: Floats
    dual_move: Floats  # d dual / d lam
    dual_applied: Floats  # the dual_move that columns.move was computed from
    line: Floats  # a row or column that may join the basis
    solved: Floats  # that line, in terms of the basis
    error: Floats  # this and the rest are scratch
    trial: Floats
    correction: Floats
    dense_factors: Floats


class Candidates(NamedTuple):
    """A ratio test's input: a working set, then the basis slots of the other side."""

    slack: Floats
    rate: Floats  # at which the slack shrinks


def enlarged(array: np.ndarray, length: int) -> np.ndarray:
    """A longer copy. Its tail takes no memory until it is written."""
    out = np.empty(length, array.dtype)
    out[: len(array)] = array
    return out


def new_basis(capacity: int, old: Basis | None = None) -> Basis:
    matrices = aligned(2 * capacity, capacity).reshape(2, capacity, -1)
    pattern = np.empty((capacity + 1, _LARGEST_PATTERN), np.int64)
    vectors = np.zeros((len(Basis._fields) - 4, capacity))
    basis = Basis._make([*matrices, pattern, np.zeros(capacity, np.int64), *vectors])
    for array, previous in zip(basis, old or (), strict=False):
        array[tuple(map(slice, previous.shape))] = previous
    return basis
