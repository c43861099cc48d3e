"""The primal step: s rises until a row joins the basis or a column leaves it."""

import math

from .._types import Floats
from ..compiled.jit import reduction, step
from ..compiled.vectors import add_scaled, combine, dot
from .basis import ROUNDING, norm, replace_vacant_row, shrink, solve_coef_move, weighted_norm
from .leash import Leash, try_move
from .ratio_test import first_blocking, step_length
from .state import Basis, Candidates, Outcome, Side, State

# Residuals this close to 0, against the sum of the fit's absolute terms, are ties. It tightens
# to ROUNDING as that sum grows, so that one step spends at most _GAP_PER_STEP of the promise.
_ACCURACY = 1e-13
_GAP_PER_STEP = 1e-3
# The share of the promise that errors in the correlations may take, times s.
_GAP_FROM_CORRELATIONS = 0.3


@step
def primal_step(
    state: State, basis: Basis, rows: Side, columns: Side, candidates: Candidates, leash: Leash
) -> Outcome:
    size, count = state.size, len(rows.ids)
    magnitude = weighted_norm(basis.coef, basis.coef_size, size)
    # No step takes s further than this, since the loss falls at the rate lam.
    reach = magnitude + state.largest_entry * abs(state.dual_loss) / state.lam
    accuracy = min(max(_GAP_PER_STEP * state.promised_gap / reach, ROUNDING), _ACCURACY)
    noise = solve_coef_move(state, basis, accuracy)
    if not noise < math.inf:
        return Outcome.PRECISION
    combine(rows.cache, basis.coef_move, size, rows.move, count)
    _price(state, basis, rows, candidates)

    tolerance = accuracy * magnitude
    while True:
        index = first_blocking(state, candidates, count + size, tolerance, noise)
        if index < 0:
            break
        _solve_blocking_row(basis, rows, size, index)
        # A row that the other basis rows determine would make the basis singular.
        gain = 1 + norm(basis.solved, size) - abs(basis.solved[state.vacant])
        if candidates.rate[index] > 2 * noise * gain:
            break
        candidates.rate[index] = 0.0
    length = math.inf if index < 0 else step_length(candidates, index, tolerance)

    excess = state.slope - state.lam + state.drift
    certified = min(state.precision_s, _GAP_FROM_CORRELATIONS * state.promised_gap / excess)
    last_s, spending = min(state.max_s, certified), dot(basis.coef_sign, basis.coef_move, size)
    cut = spending > 0 and state.s + length * spending > last_s
    if cut:
        length = max(last_s - state.s, 0.0) / spending
    if not try_move(leash, columns.member, size, basis.coef_move, length, 0.0):
        return Outcome.ROWS_EXPIRED
    if not length < math.inf:
        return Outcome.PRECISION
    _raise_s(state, basis, rows, columns, length)
    if cut:
        state.s = last_s if length > 0 else state.s
        return Outcome.MAX_S if state.max_s <= certified else Outcome.PRECISION

    replace_vacant_row(state, basis)
    if index < count:
        _add_row(state, basis, rows, index)
    else:
        _drop_column(state, basis, rows, columns, index - count)
    state.vacant = -1
    return Outcome.RUNNING


@step
def _price(state: State, basis: Basis, rows: Side, candidates: Candidates) -> None:
    """Each residual's and each coefficient's way to 0."""
    count, slack, rate = len(rows.ids), candidates.slack, candidates.rate
    value, move, sign = rows.value, rows.move, rows.sign
    for i in range(count):
        slack[i], rate[i] = sign[i] * value[i], sign[i] * move[i]
    for slot in range(state.size):
        factor = basis.coef_sign[slot] * basis.coef_size[slot]
        slack[count + slot] = factor * basis.coef[slot]
        rate[count + slot] = -factor * basis.coef_move[slot]


@step
def _solve_blocking_row(basis: Basis, rows: Side, size: int, index: int) -> None:
    """Set basis.line and basis.solved. A coefficient at 0 is a row that pins it."""
    column = index - len(rows.ids)
    if column < 0:
        for slot in range(size):
            basis.line[slot] = rows.cache[slot, index]
        for slot in range(size):
            basis.solved[slot] = dot(basis.inverse[slot], basis.line, size)
    else:
        for slot in range(size):
            basis.line[slot] = basis.coef_size[column] * (slot == column)
            basis.solved[slot] = basis.coef_size[column] * basis.inverse[slot, column]


@step
def _raise_s(state: State, basis: Basis, rows: Side, columns: Side, length: float) -> None:
    if length == 0:
        return
    state.row_gap = _move_residuals(rows.value, rows.move, rows.sign, rows.scale, length)
    spent = 0.0
    for slot in range(state.size):
        change = length * basis.coef_move[slot]
        basis.coef[slot] += change
        spent += abs(basis.coef[slot] * basis.coef_sign[slot])
        state.dual_loss -= change * columns.value[columns.position[slot]]
        if slot != state.vacant:
            residual = rows.value[rows.position[slot]]
            bound = (state.quantile - (residual < 0)) * basis.dual_weight[slot]
            state.row_gap += (bound - basis.dual[slot]) * residual
    state.s = max(state.s, spent)


@reduction
def _move_residuals(value: Floats, move: Floats, sign: Floats, weight: Floats, by: float) -> float:
    """Returns the weighted size of the residuals that end on the wrong side of the curve."""
    wrong = 0.0
    for i in range(len(value)):
        value[i] -= by * move[i]
        wrong += weight[i] * max(-sign[i] * value[i], 0.0)
    return wrong


@step
def _add_row(state: State, basis: Basis, rows: Side, index: int) -> None:
    slot = state.unloaded = state.vacant
    basis.dual_weight[slot] = rows.scale[index]
    basis.dual[slot] = (state.quantile - (rows.sign[index] < 0)) * rows.scale[index]
    rows.sign[index] = 0.0
    rows.member[slot], rows.position[slot] = rows.ids[index], index


@step
def _drop_column(state: State, basis: Basis, rows: Side, columns: Side, slot: int) -> None:
    # After a tie, the coefficient is within the tolerance of 0, not at it.
    add_scaled(rows.value, basis.coef[slot], rows.cache[slot], len(rows.ids))
    state.dual_loss += basis.coef[slot] * columns.value[columns.position[slot]]
    shrink(state, basis, slot)
    _fill_slot(columns, rows, slot, state.size)
    _fill_slot(rows, columns, state.vacant, state.size)


@step
def _fill_slot(side: Side, other: Side, slot: int, last: int) -> None:
    if slot != last:
        side.member[slot], side.position[slot] = side.member[last], side.position[last]
        target, source = other.cache[slot], other.cache[last]
        for i in range(len(other.ids)):
            target[i] = source[i]
