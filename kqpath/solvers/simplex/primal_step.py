"""The primal step: the fit moves until a row joins the basis or a column leaves it."""

import math

from ..._types import Floats
from ...compiled.jit import reduction, step
from ...compiled.vectors import add_scaled, combine, dot, norm, weighted_norm
from ..status import Outcome
from .basis import replace_vacant_row, shrink, solve_row
from .directions import STALE, find_coef_move
from .dual_step import bound, bound_slope
from .ratio_test import first_blocking, step_length
from .screening.safe_region import SafeRegion, try_move
from .state import Basis, Candidates, Record, Side
from .ties import first_among_ties, move_perturbations
from .tolerances import (
    ACCURACY,
    CUT_ROUNDING,
    GAP_FROM_CORRELATIONS,
    GAP_PER_STEP,
    MOST_CORRECTIONS,
    ROUNDING,
    SAFE_RATE,
    SMALL_AMPLIFICATION,
    STALL_BEFORE_RANDOM,
    STEP_MARGIN,
    TIED_RATE,
)


@step
def primal_step(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    candidates: Candidates,
    region: SafeRegion | None,
) -> int:
    size, count, magnitude = state.n_slots, len(rows.ids), state.magnitude
    allowance = GAP_PER_STEP * settings.promised_gap
    tolerance = max(min(ACCURACY * magnitude, allowance), ROUNDING * magnitude, settings.tie)
    certified = GAP_FROM_CORRELATIONS * settings.promised_gap / (state.excess + state.drift)
    certified = min(settings.precision_s, certified)
    last_s = min(settings.max_s, certified)

    # How accurate the direction must be depends on the step, which is guessed from the last one.
    accuracy = min(allowance / (STEP_MARGIN * state.recent_step), ACCURACY)
    while True:
        error = find_coef_move(state, basis, accuracy)
        if error == STALE:
            return Outcome.STALE_INVERSE.value
        speed = weighted_norm(basis.coef_move, basis.coef_size, size)
        if not error + speed < math.inf:
            return Outcome.BREAKDOWN.value
        noise = error + settings.rounding * speed
        index = _choose_pivot(settings, state, basis, rows, candidates, tolerance, noise)
        length = math.inf if index < 0 else step_length(candidates, index, tolerance)
        spending = dot(basis.coef_cost, basis.coef_move, size)
        spending -= dot(rows.cost, rows.move, len(rows.cost))
        is_cut = spending > 0 and state.s + length * spending > last_s
        if is_cut:
            length = max(last_s - state.s, 0.0) / spending
        if length * error <= allowance or accuracy <= ROUNDING:
            break
        accuracy = ROUNDING

    pivot = state.vacant_sign * _blocking_rate(basis, rows, max(index, 0))
    if not try_move(region, columns.member, size, basis.coef_move, length):
        return Outcome.ROWS_EXPIRED.value
    if not length < math.inf:
        return Outcome.BREAKDOWN.value
    if length != 0:
        _move(settings, state, basis, rows, columns, length, speed)
    if is_cut:
        if abs(state.s - last_s) <= CUT_ROUNDING * last_s:
            state.s = last_s
        return Outcome.MAX_S.value if settings.max_s <= certified else Outcome.PRECISION.value

    if candidates.slack[index] <= tolerance:
        move_perturbations(rows.perturbation, basis.coef_perturbation, candidates, size, index)
    state.recent_step = max(length * speed, state.recent_step / 2)
    replace_vacant_row(state, basis, pivot)
    if index < count:
        _add_row(settings, state, basis, rows, index)
    else:
        _drop_column(settings, state, basis, rows, columns, index - count)
    state.vacant = -1
    return Outcome.RUNNING.value


@step
def _price(state: Record, basis: Basis, rows: Side, candidates: Candidates) -> None:
    """Set the slack and rate of each row and basic column. One that has overshot has no slack."""
    count, slack, rate = len(rows.ids), candidates.slack, candidates.rate
    value, move, sign = rows.value, rows.move, rows.sign
    combine(rows.cache, basis.coef_move, state.n_slots, move, count)
    for i in range(count):
        slack[i], rate[i] = max(sign[i] * value[i], 0.0), sign[i] * move[i]
    slack, rate, sign = slack[count:], rate[count:], basis.coef_sign
    for slot in range(state.n_slots):
        slack[slot] = max(sign[slot] * basis.coef[slot], 0.0)
        rate[slot] = -sign[slot] * basis.coef_move[slot]


@step
def _choose_pivot(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    candidates: Candidates,
    tolerance: float,
    noise: float,
) -> int:
    """The blocking candidate, with its line loaded, or -1.

    A small pivot would make the basis singular, and is avoided in two ways. The ratio test is run
    again with a wide tolerance, so that slow candidates overshoot. And where a row's rate is only
    noise that the basis has magnified, the direction is corrected, within that noise, to miss it.
    """
    size, count = state.n_slots, len(rows.ids)
    speed = weighted_norm(basis.coef_move, basis.coef_size, size)
    overshoot = max(tolerance, (settings.infeasibility - state.row_gap) / 2)
    corrections, is_priced = 0, False
    while True:
        if not is_priced:
            _price(state, basis, rows, candidates)
        index, _ = first_blocking(settings, state, candidates, count + size, tolerance, noise)
        if index < 0:
            return index
        if candidates.rate[index] <= SAFE_RATE * speed:
            index, _ = first_blocking(settings, state, candidates, count + size, overshoot, noise)
        if candidates.slack[index] <= tolerance and state.stall <= STALL_BEFORE_RANDOM:
            # The perturbation may pick a tiny pivot only in a long run of steps of length 0.
            slowest = min(TIED_RATE * speed, candidates.rate[index] / 2)
            slowest = max(slowest * (state.recent_step > tolerance), 2 * noise)
            index = first_among_ties(
                rows.perturbation, basis.coef_perturbation, candidates, size, tolerance, slowest
            )
        # A coefficient that reaches 0 joins the basis as the constraint row e_j.
        for slot in range(size):
            basis.line[slot] = rows.cache[slot, index] if index < count else slot == index - count
        if candidates.rate[index] > SAFE_RATE * speed:
            return index
        amplification = _amplification(state, basis)
        if (
            candidates.rate[index] > 2 * noise * (1 + amplification)
            or corrections == MOST_CORRECTIONS
        ):
            return index
        is_priced = amplification < SMALL_AMPLIFICATION
        if is_priced:
            candidates.rate[index] = 0.0
        else:
            corrections += 1
            _correct_direction(state, basis, _blocking_rate(basis, rows, index))


@step
def _amplification(state: Record, basis: Basis) -> float:
    """How much the other basis rows' errors move the row basis.line. Sets basis.solved."""
    solve_row(basis.inverse, state.n_slots, basis.line, basis.solved)
    basis.solved[state.vacant] = 0.0
    return norm(basis.solved, state.n_slots)


@step
def _correct_direction(state: Record, basis: Basis, excess: float) -> None:
    """Take `excess` off the rate of the row in basis.solved, moving the basis rows least."""
    size = state.n_slots
    combine(basis.inverse, basis.solved, size, basis.error, size)
    factor = -excess / dot(basis.solved, basis.solved, size)
    add_scaled(basis.coef_move, factor, basis.error, size)
    add_scaled(basis.inverse[state.vacant], state.vacant_sign * factor, basis.error, size)


@step
def _blocking_rate(basis: Basis, rows: Side, index: int) -> float:
    """basis.line @ basis.coef_move, exactly as the ratio test saw it."""
    column = index - len(rows.ids)
    return rows.move[index] if column < 0 else basis.coef_move[column]


@step
def _move(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    length: float,
    speed: float,
) -> None:
    swapped = settings.n_swapped
    fall = -state.lam * length * dot(rows.cost, rows.move, swapped)
    for slot in range(state.n_slots):
        change = length * basis.coef_move[slot]
        basis.coef[slot] += change
        if columns.position[slot] >= swapped:
            fall += change * columns.value[columns.position[slot]]
    _move_rows(settings, state, basis, rows, rows.move, length)
    state.dual_loss -= fall * settings.lam_rate
    state.distance += abs(length) * speed * settings.quantile_rate
    _sum_budget(settings, state, basis, rows, columns)


@step
def _sum_budget(settings: Record, state: Record, basis: Basis, rows: Side, columns: Side) -> None:
    """Set s and the magnitude from the coefficients."""
    swapped = settings.n_swapped
    spent, magnitude = weighted_norm(rows.value, rows.cost, swapped), norm(rows.value, swapped)
    for slot in range(state.n_slots):
        if columns.position[slot] >= swapped:
            spent += abs(basis.coef[slot] * basis.coef_cost[slot])
            magnitude += abs(basis.coef[slot])
    state.magnitude = magnitude
    if settings.lam_rate > 0:
        state.s = state.distance = max(state.s, spent)
    else:
        state.s = spent


@step
def _move_rows(
    settings: Record, state: Record, basis: Basis, rows: Side, move: Floats, by: float
) -> None:
    swapped, weight = settings.n_swapped, rows.price[0]
    add_scaled(rows.value, -by, move, len(rows.ids))
    state.row_gap = _wrong_side(rows.value[swapped:], rows.sign[swapped:], weight[swapped:])
    for slot in range(state.n_slots):
        i = rows.position[slot]
        if slot != state.vacant and i >= swapped:
            limit = (state.quantile - (rows.value[i] < 0)) * weight[i]
            state.row_gap += (limit - basis.dual[slot]) * rows.value[i]


@reduction
def _wrong_side(residual: Floats, sign: Floats, weight: Floats) -> float:
    """The weighted size of the residuals on the wrong side of the curve."""
    total = 0.0
    for i in range(len(residual)):
        total += weight[i] * max(-sign[i] * residual[i], 0.0)
    return total


@step
def _add_row(settings: Record, state: Record, basis: Basis, rows: Side, i: int) -> None:
    slot = state.unloaded = state.vacant
    is_coef, is_positive = i < settings.n_swapped, rows.sign[i] > 0
    price = rows.price[1 - is_positive, i]
    basis.dual[slot] = price * bound(is_coef, is_positive, state.lam, state.quantile)
    basis.dual_slope[slot] = price * bound_slope(is_coef, is_positive, settings.lam_rate)
    rows.sign[i] = 0.0
    rows.member[slot], rows.position[slot] = rows.ids[i], i
    if is_coef:
        rows.cost[i] = 0.0
        state.n_active -= 1


@step
def _drop_column(
    settings: Record, state: Record, basis: Basis, rows: Side, columns: Side, slot: int
) -> None:
    # After a tie or an overshoot, the value is near 0, not at it. A coefficient is set to 0. A
    # residual stays as it is, since the basis would magnify that move into the coefficients.
    if columns.position[slot] >= settings.n_swapped:
        _move_rows(settings, state, basis, rows, rows.cache[slot], -basis.coef[slot])
        rise = basis.coef[slot] * columns.value[columns.position[slot]]
        state.dual_loss += rise * settings.lam_rate
        state.n_active -= 1
    shrink(state, basis, slot)
    _fill_slot(columns, rows, slot, state.n_slots)
    _fill_slot(rows, columns, state.vacant, state.n_slots)
    if settings.n_swapped:  # on a tableau, that move changed coefficients too
        _sum_budget(settings, state, basis, rows, columns)


@step
def _fill_slot(side: Side, other: Side, slot: int, last: int) -> None:
    side.member[slot], side.position[slot] = side.member[last], side.position[last]
    target, source = other.cache[slot], other.cache[last]
    for i in range(len(other.ids) * (slot != last)):
        target[i] = source[i]
