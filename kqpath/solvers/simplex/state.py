"""What the jitted steps read, and what they change in place."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Ints
from ...compiled.vectors import aligned

BARRED = 1e200
"""The price of a sign that a coefficient may not take. Infinity would give NaN at lam = 0."""

Record = Any

SETTINGS = np.dtype(
    [
        # The program
        ("lam_rate", "f8"),  # 1 if lam is the parameter that falls to 0, or else 0
        ("quantile_rate", "f8"),  # the same for the quantile
        ("quantile_weight", "f8"),  # how far a unit of the quantile can move a correlation
        ("y_offset", "f8"),  # taken off y, and so off a free intercept
        ("intercept", "i8"),  # its column
        ("tie", "f8"),  # residuals this small are 0, however small the fit
        ("infeasibility", "f8"),  # the row_gap that overshoots may add up to
        ("seed", "i8"),  # if not 0, every tie is broken at random
        # The revised form or tableau
        ("n_swapped", "i8"),  # leading rows that are coefficients, and columns that are residuals
        ("rounding", "f8"),  # of the form's entries
        ("python_lines", "i8"),  # whether Python must evaluate each new row and column
        # Where to stop
        ("max_df", "f8"),
        ("max_basis", "f8"),
        ("max_plateau", "f8"),  # pivots at one breakpoint
        ("max_s", "f8"),
        ("min_lam", "f8"),  # after the step that passes it
        ("floor", "f8"),  # exactly at this value of the parameter
        ("precision_s", "f8"),  # past this budget, rounding alone could exceed the promised gap
        ("max_magnitude", "f8"),  # the same limit on `magnitude`, for a path in the quantile
        ("small_loss", "f8"),  # below this, Python checks for a perfect fit
        ("next_review", "f8"),  # pivots
        ("max_stall", "i8"),
        ("promised_gap", "f8"),  # in the units of the loss
    ]
)

STATE = np.dtype(
    [
        # The point
        ("s", "f8"),
        ("magnitude", "f8"),  # the sum of the absolute coefficients, whatever their prices
        ("lam", "f8"),
        ("quantile", "f8"),
        ("parameter", "f8"),  # the one of those two that falls
        ("dual_loss", "f8"),  # u'(y - A beta) over all rows; kept only while lam falls
        ("row_gap", "f8"),  # the loss less dual_loss: residuals that disagree with their duals
        ("excess", "f8"),  # of the largest correlation over lam, which is rounding
        ("drift", "f8"),  # estimated rounding in the correlations since they were recomputed
        # The pivot
        ("n_slots", "i8"),  # of the form's basis
        ("n_active", "i8"),  # coefficients in the program's basis
        ("vacant", "i8"),  # the row slot that the dual step freed; -1 before that step
        ("vacant_sign", "f8"),  # the sign with which the fit moves at that slot
        ("recent_step", "f8"),  # how far recent primal steps moved the coefficients
        ("unloaded", "i8"),  # the slot whose line is not yet in a cache, or -1
        ("pivots", "i8"),
        ("updates", "i8"),  # of the inverse, since it was computed
        ("stall", "i8"),  # pivots since s last rose or the parameter last fell
        ("stall_s", "f8"),
        ("stall_parameter", "f8"),
        # The last logged point
        ("distance", "f8"),  # how far the fit has come: s, while lam falls
        ("point_distance", "f8"),  # when the point was first logged; inf inside a segment
        ("point_pivots", "i8"),  # before the fit reached it
        ("point_gap", "f8"),
        ("point_slope", "f8"),  # how fast that gap would grow with s, the fit held
    ]
)


class Side(NamedTuple):
    """The rows that the loop pivots on, or the columns."""

    ids: Ints  # in the program
    price: Floats  # for a positive and for a negative value; a residual's is its weight
    value: Floats  # rows: the primal values; columns: the duals
    move: Floats  # how `value` falls along the current direction
    sign: Floats  # rows: that of the value; 0 in the basis, or if it may take either for free
    perturbation: Floats  # rows: the infinitesimal part of the value
    cost: Floats  # swapped rows: sign times price
    base_move: Floats  # columns: the part of `move` that is due to the moving dual bounds
    cache: Floats  # for each slot of the other side's basis, its line on this side
    member: Ints  # for each slot of this side's basis, its id (-1 while vacant)
    position: Ints  # and its place in `ids`


class Basis(NamedTuple):
    """The square system at a breakpoint. Only the first `state.n_slots` slots are in use."""

    matrix: Floats  # column slots by row slots
    inverse: Floats  # row slots by column slots
    # By column slot
    coef: Floats
    coef_sign: Floats  # 0 if it may take either for free
    coef_cost: Floats  # its rate of spending the budget
    coef_size: Floats  # how far a unit of it moves the program's coefficients
    coef_perturbation: Floats  # the infinitesimal part of its size
    coef_move: Floats  # the primal direction
    # By row slot
    dual: Floats
    dual_size: Floats  # how far a unit of it moves the program's duals
    dual_slope: Floats  # the rate of its bound before it joined, which `base_move` includes
    dual_move: Floats  # its rate beyond that
    # Scratch
    line: Floats  # a row or column that may join the basis
    solved: Floats  # that line, in terms of the basis
    error: Floats


class Candidates(NamedTuple):
    """A ratio test's input: all rows or columns, then the basis slots of the other kind."""

    slack: Floats
    rate: Floats  # at which the slack shrinks


def new_basis(capacity: int, old: Basis | None = None) -> Basis:
    matrices = aligned(2 * capacity, capacity).reshape(2, capacity, -1)
    basis = Basis._make([*matrices, *np.zeros((len(Basis._fields) - 2, capacity))])
    for array, previous in zip(basis, old or (), strict=False):
        array[tuple(map(slice, previous.shape))] = previous
    return basis
