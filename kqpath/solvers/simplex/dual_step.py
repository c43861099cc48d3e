"""The dual step: lam falls until a column joins the basis or a row is released from it."""

import math

from ...compiled.jit import inlined, step
from ...compiled.vectors import EPSILON, bits, from_bits, norm, weighted_norm
from .basis import border
from .directions import find_dual_move
from .leash import Leash, try_move
from .ratio_test import first_blocking, step_length
from .sparsity import solve_column
from .state import Basis, Candidates, Outcome, Side, State
from .trace import Log

# An error in d correlation / d lam costs s * lam times as much of the gap, now or later, and may
# take this share of the promise.
_GAP_FROM_DIRECTION = 1e-2
# The duals' absolute values sum to at most 1, so a correlation is known to about this much of
# its column's largest entry.
_CORRELATION_ROUNDING = EPSILON / 4
# Below this lam is rounding, and the loss cannot fall by the promised gap before precision ends.
_SMALLEST_LAM = 2 * EPSILON
_STALL_BEFORE_DOUBT = 100


@inlined
def dual_step(
    state: State,
    basis: Basis,
    rows: Side,
    columns: Side,
    candidates: Candidates,
    leash: Leash,
    log: Log,
) -> Outcome:
    size, count = state.size, len(columns.ids)
    budget = (state.s * state.lam + abs(state.dual_loss)) * state.largest_entry
    most_error = _GAP_FROM_DIRECTION * state.promised_gap / budget
    while True:
        # Aiming at correlation / lam, not at its sign, makes past errors shrink along with lam.
        for slot in range(size):
            basis.line[slot] = columns.value[columns.position[slot]] / state.lam
        error = find_dual_move(state, basis, columns, most_error)
        noise = error + EPSILON * norm(basis.dual_move, size)
        if not noise < math.inf:
            return Outcome.PRECISION
        index, length = _choose_pivot(state, basis, columns, candidates, noise)
        # A step that takes most of lam leaves its whole error beside the little that remains.
        left = state.lam - length
        if length <= left or length * error <= left * most_error or not most_error > 0:
            break
        most_error = 0.0

    if not try_move(leash, rows.member, size, basis.dual_move, -length, length):
        return Outcome.COLUMNS_EXPIRED
    _lower_lam(state, basis, rows, columns, length)
    if state.lam <= _SMALLEST_LAM * state.largest_entry:
        state.lam = 0.0
        return Outcome.COMPLETE
    if index < count:
        _add_column(state, basis, rows, columns, index)
    else:
        _release_row(state, basis, rows, log, index - count)
    return Outcome.RUNNING


@inlined
def _choose_pivot(
    state: State, basis: Basis, columns: Side, candidates: Candidates, noise: float
) -> tuple[int, float]:
    """The blocking candidate, with a column's line loaded and solved, and the step's length."""
    size, count = state.size, len(columns.ids)
    _price(state, basis, columns, candidates)
    tolerance = 8 * EPSILON * state.lam / state.largest_entry + _CORRELATION_ROUNDING
    while True:
        index, longest = first_blocking(state, candidates, count + size, tolerance, noise)
        if _reaches_zero(state, candidates, count + size, longest, noise):
            return index, state.lam
        length = step_length(candidates, index, tolerance)
        if index < count:
            for slot in range(size):
                basis.line[slot] = columns.cache[slot, index]
            solve_column(basis, size, basis.line, basis.solved)
        if state.stall < _STALL_BEFORE_DOUBT or length > 0:
            return index, length
        # A pivot on magnified noise can be undone by the next one, without end.
        if index < count:
            gain = 1 + weighted_norm(basis.solved, basis.coef_size, size) * columns.scale[index]
        else:
            gain = weighted_norm(basis.inverse[index - count], basis.coef_size, size)
        if candidates.rate[index] > 2 * noise * gain:
            return index, length
        candidates.rate[index] = 0.0


@step
def _price(state: State, basis: Basis, columns: Side, candidates: Candidates) -> None:
    """Each correlation's way to lam, and each basis dual's way to a bound."""
    count, lam, slack, rate = len(columns.ids), state.lam, candidates.slack, candidates.rate
    value, move, scale = columns.value, columns.move, columns.scale
    for j in range(count):
        # Only the sign that the correlation would have at lam = 0 can stop the step.
        sign = math.copysign(1.0, value[j] - lam * move[j])
        slack[j] = (lam - sign * value[j]) * scale[j]
        rate[j] = (1 - sign * move[j]) * scale[j]
    for slot in range(state.size):
        rate[columns.position[slot]] = 0.0
        above_lower = basis.dual[slot] - (state.quantile - 1) * basis.dual_weight[slot]
        below_upper = state.quantile * basis.dual_weight[slot] - basis.dual[slot]
        slack[count + slot] = above_lower if basis.dual_move[slot] > 0 else below_upper
        rate[count + slot] = abs(basis.dual_move[slot])


@step
def _reaches_zero(
    state: State, candidates: Candidates, count: int, length: float, noise: float
) -> bool:
    """Whether lam can fall to 0 with nothing but rounding in the way.

    Once the basis spans the columns, all correlations reach 0 together with lam.
    """
    rounding = state.drift / state.largest_entry + state.lam * noise + _CORRELATION_ROUNDING
    allowed = min(8 * rounding, 0.1 * state.promised_gap / (state.s * state.largest_entry))
    if length >= state.lam:
        return True
    if length < state.lam / 2 and state.lam > allowed * state.largest_entry:
        return False
    for i in range(count):
        if (
            candidates.rate[i] > 0
            and state.lam * candidates.rate[i] - candidates.slack[i] > allowed
        ):
            return False
    return True


@step
def _lower_lam(state: State, basis: Basis, rows: Side, columns: Side, length: float) -> None:
    if length == 0:
        return
    value, move, largest = columns.value, columns.move, 0
    # A free intercept, in the first slot and the last column, has no part in the slope.
    penalized = len(value) - (state.size > 0 and basis.coef_sign[0] == 0)
    for j in range(len(value)):
        value[j] -= length * move[j]
        largest = max(largest, bits(abs(value[j])) if j < penalized else 0)
    clipped = 0.0
    for slot in range(state.size):
        old, weight = basis.dual[slot], basis.dual_weight[slot]
        new = old - length * basis.dual_move[slot]
        basis.dual[slot] = min(max(new, (state.quantile - 1) * weight), state.quantile * weight)
        clipped += abs(basis.dual[slot] - new)
        shift = (basis.dual[slot] - old) * rows.value[rows.position[slot]]
        state.dual_loss, state.row_gap = state.dual_loss + shift, state.row_gap - shift
    summed = state.lam + state.largest_entry * length * norm(basis.dual_move, state.size)
    state.drift = math.hypot(state.drift, EPSILON / 2 * summed + state.largest_entry * clipped)
    state.lam -= length
    state.slope = max(from_bits(largest), state.lam)


@step
def _add_column(state: State, basis: Basis, rows: Side, columns: Side, index: int) -> None:
    slot, sign = state.size, math.copysign(1.0, columns.value[index])
    border(state, basis, 1 / columns.scale[index])
    basis.coef_sign[slot] = sign
    aim = columns.value[index] / state.lam
    basis.dual_move[slot] = (aim - columns.move[index]) * columns.scale[index]
    columns.member[slot], columns.position[slot] = columns.ids[index], index
    rows.member[slot] = -1
    state.vacant, state.heading, state.unloaded = slot, sign, slot


@step
def _release_row(state: State, basis: Basis, rows: Side, log: Log, slot: int) -> None:
    side = -1.0 if basis.dual_move[slot] > 0 else 1.0
    bound = (state.quantile - (side < 0)) * basis.dual_weight[slot]
    state.drift = math.hypot(state.drift, state.largest_entry * (basis.dual[slot] - bound))
    log.released_row[state.n_released] = rows.member[slot]
    log.released_side[state.n_released] = side
    state.n_released += 1
    rows.sign[rows.position[slot]], rows.member[slot] = side, -1
    state.vacant, state.heading = slot, -side
