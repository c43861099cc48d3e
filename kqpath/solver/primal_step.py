"""The primal step: s rises until a row joins the basis or a column leaves it."""

import math

from .._types import Floats
from ..compiled.jit import reduction, step
from ..compiled.vectors import combine, dot
from .basis import ROUNDING, norm, replace_vacant_row, shrink, solve_coef_move, steer, weighted_norm
from .leash import Leash, try_move
from .ratio_test import first_blocking, step_length
from .state import Basis, Candidates, Outcome, Side, State

# Residuals this close to 0, against the sum of the fit's absolute terms, are ties. It tightens
# to ROUNDING as that sum grows, so that one step spends at most _GAP_PER_STEP of the promise.
_ACCURACY = 1e-13
_GAP_PER_STEP = 1e-3
# The share of the promise that errors in the correlations may take, times s.
_GAP_FROM_CORRELATIONS = 0.4
# A step that is cut short lands this near its limit, relative to it.
_CUT_ROUNDING = 1e-10
# A rate above this share of the direction's size is a pivot, however poor the basis.
_SAFE_RATE = 1e-7
# Noise that the basis magnifies by less than this is too small to steer against.
_SMALL_GAIN = 4
_MOST_CORRECTIONS = 30
# Undoing an overshoot may move the coefficients by up to this many times its size.
_LARGEST_REPAIR = 1e3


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
    tolerance = max(accuracy * magnitude, state.tie)
    index = _choose_pivot(state, basis, rows, candidates, tolerance, noise)
    length = math.inf if index < 0 else step_length(candidates, index, tolerance)

    excess = state.slope - state.lam + state.drift
    certified = min(state.precision_s, _GAP_FROM_CORRELATIONS * state.promised_gap / excess)
    last_s, spending = min(state.max_s, certified), dot(basis.coef_sign, basis.coef_move, size)
    cut = spending > 0 and state.s + length * spending > last_s
    if cut:
        length = max(last_s - state.s, 0.0) / spending
    elif index >= count and candidates.slack[index] < -2 * tolerance:
        length = _aim_back(state, basis, rows, index - count)
    if not try_move(leash, columns.member, size, basis.coef_move, length, 0.0):
        return Outcome.ROWS_EXPIRED
    if not length < math.inf:
        return Outcome.PRECISION
    _raise_s(state, basis, rows, columns, length)
    if cut:
        if abs(state.s - last_s) <= _CUT_ROUNDING * last_s:
            state.s = last_s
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
def _choose_pivot(
    state: State, basis: Basis, rows: Side, candidates: Candidates, tolerance: float, noise: float
) -> int:
    """The blocking candidate, with its line solved, or -1.

    A row that the other basis rows determine has a rate that is magnified noise, and as a pivot
    it would make the basis singular. The direction is steered, within its noise, to miss it.
    """
    size, count = state.size, len(rows.ids)
    safe_rate = _SAFE_RATE * weighted_norm(basis.coef_move, basis.coef_size, size)
    corrections, is_priced = 0, False
    while True:
        if not is_priced:
            combine(rows.cache, basis.coef_move, size, rows.move, count)
            _price(state, basis, rows, candidates)
        index, _ = first_blocking(state, candidates, count + size, tolerance, noise)
        if index < 0:
            return index
        pivot = _solve_blocking_row(basis, rows, size, index)
        basis.solved[state.vacant] = 0.0
        gain = norm(basis.solved, size)
        if candidates.rate[index] > min(2 * noise * (1 + gain), safe_rate):
            basis.solved[state.vacant] = state.heading * pivot
            return index
        is_priced = corrections == _MOST_CORRECTIONS or gain < _SMALL_GAIN
        if is_priced:
            candidates.rate[index] = 0.0
        else:
            steer(state, basis, pivot)
            corrections += 1


@step
def _aim_back(state: State, basis: Basis, rows: Side, slot: int) -> float:
    """Aim at undoing a coefficient's overshoot, at least cost to the basis rows.

    Magnified noise carried it past 0, and dropping it there would move every residual. Returns
    the step's length.
    """
    size = state.size
    combine(basis.inverse, basis.solved, size, basis.coef_move, size)
    moved = abs(basis.coef_move[slot]) * basis.coef_size[slot]
    if not weighted_norm(basis.coef_move, basis.coef_size, size) < _LARGEST_REPAIR * moved:
        return 0.0
    combine(rows.cache, basis.coef_move, size, rows.move, len(rows.ids))
    return -basis.coef[slot] / basis.coef_move[slot]


@step
def _solve_blocking_row(basis: Basis, rows: Side, size: int, index: int) -> float:
    """Set basis.line and basis.solved, and return line @ direction.

    A coefficient at 0 is a row that pins it.
    """
    column = index - len(rows.ids)
    if column < 0:
        for slot in range(size):
            basis.line[slot] = rows.cache[slot, index]
        for slot in range(size):
            basis.solved[slot] = dot(basis.inverse[slot], basis.line, size)
        return rows.move[index]
    for slot in range(size):
        basis.line[slot] = basis.coef_size[column] * (slot == column)
        basis.solved[slot] = basis.coef_size[column] * basis.inverse[slot, column]
    return basis.coef_size[column] * basis.coef_move[column]


@step
def _raise_s(state: State, basis: Basis, rows: Side, columns: Side, length: float) -> None:
    if length == 0:
        return
    spent = 0.0
    for slot in range(state.size):
        change = length * basis.coef_move[slot]
        basis.coef[slot] += change
        spent += abs(basis.coef[slot] * basis.coef_sign[slot])
        state.dual_loss -= change * columns.value[columns.position[slot]]
    state.s = max(state.s, spent)
    _move_fit(state, basis, rows, rows.move, length)


@step
def _move_fit(state: State, basis: Basis, rows: Side, move: Floats, by: float) -> None:
    state.row_gap = _move_residuals(rows.value, move, rows.sign, rows.scale, by)
    for slot in range(state.size):
        if slot != state.vacant:
            residual = rows.value[rows.position[slot]]
            bound = (state.quantile - (residual < 0)) * basis.dual_weight[slot]
            state.row_gap += (bound - basis.dual[slot]) * residual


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
    _move_fit(state, basis, rows, rows.cache[slot], -basis.coef[slot])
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
