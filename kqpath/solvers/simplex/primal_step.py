"""The primal step: s rises until a row joins the basis or a column leaves it."""

import math

from ..._types import Floats
from ...compiled.jit import inlined, reduction, step
from ...compiled.vectors import EPSILON, add_scaled, combine, dot, norm, weighted_norm
from .basis import replace_vacant_row, shrink
from .directions import ACCURACY, ROUNDING, find_coef_move, steer
from .leash import Leash, try_move
from .ratio_test import STALL_BEFORE_JITTER, first_blocking, step_length
from .sparsity import solve_column, solve_row
from .state import Basis, Candidates, Outcome, Side, State
from .ties import first_among_ties, move_shadows

# The share of the promise that one step may spend on ties, and on error in its direction.
_GAP_PER_STEP = 1e-3
_STRIDE_MARGIN = 2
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


@inlined
def primal_step(
    state: State, basis: Basis, rows: Side, columns: Side, candidates: Candidates, leash: Leash
) -> Outcome:
    size, count = state.size, len(rows.ids)
    magnitude = weighted_norm(basis.coef, basis.coef_size, size)
    allowance = _GAP_PER_STEP * state.promised_gap
    tolerance = max(min(ACCURACY * magnitude, allowance), ROUNDING * magnitude, state.tie)
    excess = state.slope - state.lam + state.drift
    certified = min(state.precision_s, _GAP_FROM_CORRELATIONS * state.promised_gap / excess)
    last_s = min(state.max_s, certified)

    # How accurate the direction must be depends on the step, which is guessed from the last one.
    accuracy = min(allowance / (_STRIDE_MARGIN * state.stride), ACCURACY)
    while True:
        error = find_coef_move(state, basis, rows, accuracy)
        speed = weighted_norm(basis.coef_move, basis.coef_size, size)
        if not error + speed < math.inf:
            return Outcome.PRECISION
        index = _choose_pivot(state, basis, rows, candidates, tolerance, error + EPSILON * speed)
        length = math.inf if index < 0 else step_length(candidates, index, tolerance)
        spending = dot(basis.coef_sign, basis.coef_move, size)
        cut = spending > 0 and state.s + length * spending > last_s
        if cut:
            length = max(last_s - state.s, 0.0) / spending
        if length * error <= allowance or accuracy <= ROUNDING:
            break
        accuracy = ROUNDING

    pivot = state.heading * _blocking_rate(basis, rows, index) if index >= 0 else 0.0
    if not cut and index >= count and candidates.slack[index] < -2 * tolerance:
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

    if candidates.slack[index] <= tolerance:
        move_shadows(basis, rows, candidates, size, index)
    state.stride = max(length * speed, state.stride / 2)
    replace_vacant_row(state, basis, pivot, index >= count)
    applied, basis.dual_applied[state.vacant] = basis.dual_applied[state.vacant], 0.0
    if state.is_sparse and applied != 0:  # before its line is lost, the released row's part
        add_scaled(columns.move, -applied, columns.cache[state.vacant], len(columns.ids))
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


@inlined
def _choose_pivot(
    state: State, basis: Basis, rows: Side, candidates: Candidates, tolerance: float, noise: float
) -> int:
    """The blocking candidate, with its line loaded, or -1.

    A row that the other basis rows determine has a rate that is magnified noise, and as a pivot
    it would make the basis singular. The direction is steered, within its noise, to miss it.
    """
    size, count = state.size, len(rows.ids)
    safe_rate = _SAFE_RATE * weighted_norm(basis.coef_move, basis.coef_size, size)
    corrections = 0
    _price(state, basis, rows, candidates)
    while True:
        index, _ = first_blocking(state, candidates, count + size, tolerance, noise)
        if index < 0:
            return index
        if candidates.slack[index] <= tolerance and state.stall <= STALL_BEFORE_JITTER:
            index = first_among_ties(basis, rows, candidates, size, tolerance, index)
        _load_blocking_row(basis, rows, size, index)
        if candidates.rate[index] > safe_rate:
            return index
        if index < count:
            solve_row(basis, size, basis.line, basis.solved)
        own, basis.solved[state.vacant] = basis.solved[state.vacant], 0.0
        gain = norm(basis.solved, size)
        if candidates.rate[index] > 2 * noise * (1 + gain):
            basis.solved[state.vacant] = own
            return index
        if corrections == _MOST_CORRECTIONS or gain < _SMALL_GAIN:
            candidates.rate[index] = 0.0
        else:
            corrections += 1
            steer(state, basis, _blocking_rate(basis, rows, index))
            combine(rows.cache, basis.coef_move, size, rows.move, count)
            _price(state, basis, rows, candidates)


@inlined
def _aim_back(state: State, basis: Basis, rows: Side, slot: int) -> float:
    """Aim at undoing a coefficient's overshoot, at least cost to the basis rows.

    Magnified noise carried it past 0, and dropping it there would move every residual. Returns
    the step's length.
    """
    size = state.size
    solve_column(basis, size, basis.solved, basis.coef_move)
    moved = abs(basis.coef_move[slot]) * basis.coef_size[slot]
    if not weighted_norm(basis.coef_move, basis.coef_size, size) < _LARGEST_REPAIR * moved:
        return 0.0
    combine(rows.cache, basis.coef_move, size, rows.move, len(rows.ids))
    return -basis.coef[slot] / basis.coef_move[slot]


@step
def _load_blocking_row(basis: Basis, rows: Side, size: int, index: int) -> None:
    """Set basis.line. A coefficient at 0 is a row that pins it, and that is solved at once."""
    column = index - len(rows.ids)
    for slot in range(size):
        if column < 0:
            basis.line[slot] = rows.cache[slot, index]
        else:
            basis.line[slot] = basis.coef_size[column] * (slot == column)
            basis.solved[slot] = basis.coef_size[column] * basis.inverse[slot, column]


@step
def _blocking_rate(basis: Basis, rows: Side, index: int) -> float:
    """basis.line @ basis.coef_move, exactly as the ratio test saw it."""
    column = index - len(rows.ids)
    return rows.move[index] if column < 0 else basis.coef_size[column] * basis.coef_move[column]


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
