"""The dual step: the parameter falls until a column joins the basis or a row is released."""

import math

from ...compiled.jit import step
from ...compiled.vectors import (
    EPSILON,
    add_scaled,
    bits,
    combine,
    from_bits,
    norm,
    weighted_norm,
)
from ..log import Log, add_release
from ..status import Outcome
from .basis import border
from .directions import STALE, find_dual_move
from .ratio_test import first_blocking, step_length
from .screening.safe_region import SafeRegion, try_move
from .state import BARRED, Basis, Candidates, Record, Side
from .tolerances import (
    CORRELATION_ROUNDING,
    GAP_AT_ZERO,
    GAP_FROM_DIRECTION,
    SMALLEST_LAM,
    SMALLEST_QUANTILE,
    STALL_BEFORE_NOISE_TEST,
)


@step
def bound(is_coef: bool, is_positive: bool, lam: float, quantile: float) -> float:
    """The dual of a variable of that kind and sign, for a price of 1."""
    if_coef = lam if is_positive else -lam
    if_residual = quantile if is_positive else quantile - 1
    return if_coef if is_coef else if_residual


@step
def bound_slope(is_coef: bool, is_positive: bool, lam_rate: float) -> float:
    """The rate of that bound in the parameter."""
    if_coef = lam_rate if is_positive else -lam_rate
    return if_coef if is_coef else 1 - lam_rate


@step
def dual_step(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    candidates: Candidates,
    region: SafeRegion | None,
    log: Log,
) -> int:
    size, count, now = state.n_slots, len(columns.ids), state.parameter
    budget = max(state.s, state.magnitude) * now + abs(state.dual_loss)
    most_error = GAP_FROM_DIRECTION * settings.promised_gap / budget
    while True:
        _set_dual_target(settings, state, basis, columns)
        error = find_dual_move(state, basis, most_error)
        if error == STALE:
            return Outcome.STALE_INVERSE.value
        noise = error + settings.rounding * weighted_norm(basis.dual_move, basis.dual_size, size)
        if not noise < math.inf:
            return Outcome.BREAKDOWN.value
        combine(columns.cache, basis.dual_move, size, columns.move, count)
        add_scaled(columns.move, 1.0, columns.base_move, len(columns.base_move))
        _price(settings, state, basis, rows, columns, candidates)
        index, length = _choose_pivot(settings, state, basis, columns, candidates, noise)
        # A step that takes most of lam needs an error that is small beside the lam that remains.
        left = now - length
        if length <= left or length * error <= left * most_error or not most_error > 0:
            break
        most_error = 0.0

    is_cut = now - length < settings.floor
    length = now - settings.floor if is_cut else length
    if not try_move(region, rows.member, size, basis.dual_move, -length):
        return Outcome.COLUMNS_EXPIRED.value
    if length > 0:
        _lower_parameter(settings, state, basis, rows, columns, length)
    if state.parameter <= (SMALLEST_LAM if settings.lam_rate > 0 else SMALLEST_QUANTILE):
        _set_parameter(settings, state, 0.0)
        return Outcome.COMPLETE.value
    if is_cut:
        return Outcome.FLOOR.value
    if index < count:
        _add_column(settings, state, basis, rows, columns, log, index)
    else:
        _release_row(settings, state, basis, rows, columns, log, index - count)
    return Outcome.RUNNING.value


@step
def _set_dual_target(settings: Record, state: Record, basis: Basis, columns: Side) -> None:
    """Set basis.line to the rates that the basic columns' duals need, less `base_move`.

    The rates lead from the present values to the bounds at a parameter of 0, so that past errors
    shrink in proportion to the parameter.
    """
    lam, quantile = state.lam * settings.quantile_rate, state.quantile * settings.lam_rate
    for slot in range(state.n_slots):
        j, is_positive = columns.position[slot], basis.coef_sign[slot] > 0
        end = bound(j >= settings.n_swapped, is_positive, lam, quantile)
        end *= columns.price[1 - is_positive, j]
        basis.line[slot] = (columns.value[j] - end) / state.parameter
        if len(columns.base_move):
            basis.line[slot] -= columns.base_move[j]


@step
def _price(
    settings: Record, state: Record, basis: Basis, rows: Side, columns: Side, candidates: Candidates
) -> None:
    """Set the slack and rate of each column's dual, and of each basis row's."""
    count, slack, rate = len(columns.ids), candidates.slack, candidates.rate
    value, move, up, down = columns.value, columns.move, columns.price[0], columns.price[1]
    lam, quantile, lam_rate, swapped = (
        state.lam,
        state.quantile,
        settings.lam_rate,
        settings.n_swapped,
    )
    for j in range(count):
        slack[j], rate[j] = _approach(
            value[j], move[j], up[j], down[j], j >= swapped, lam, quantile, lam_rate
        )
    up, down = rows.price[0], rows.price[1]
    for slot in range(state.n_slots):
        i, speed = rows.position[slot], basis.dual_move[slot] + basis.dual_slope[slot]
        slack[count + slot], rate[count + slot] = _approach(
            basis.dual[slot], speed, up[i], down[i], i < swapped, lam, quantile, lam_rate
        )
        rate[columns.position[slot]] = 0.0


@step
def _ends_high(
    dual: float, move: float, price: float, is_coef: bool, lam: float, quantile: float, rate: float
) -> bool:
    """Whether a dual heads for its upper bound, judged by its value at a parameter of 0."""
    middle = 0.0 if is_coef else price * (quantile * rate - 0.5)
    return dual - (lam * rate + quantile * (1 - rate)) * move > middle


@step
def _approach(
    dual: float,
    move: float,
    up: float,
    down: float,
    is_coef: bool,
    lam: float,
    quantile: float,
    lam_rate: float,
) -> tuple[float, float]:
    """A dual's slack, and the rate at which it shrinks."""
    is_high = _ends_high(dual, move, up, is_coef, lam, quantile, lam_rate)
    price, sign = up if is_high else down, 1.0 if is_high else -1.0
    slack = sign * (price * bound(is_coef, is_high, lam, quantile) - dual)
    rate = sign * (price * bound_slope(is_coef, is_high, lam_rate) - move)
    return slack, rate if price < BARRED else 0.0


@step
def _choose_pivot(
    settings: Record,
    state: Record,
    basis: Basis,
    columns: Side,
    candidates: Candidates,
    noise: float,
) -> tuple[int, float]:
    """The blocking candidate, with a column's line loaded and solved, and the step's length."""
    size, count = state.n_slots, len(columns.ids)
    tolerance = 8 * EPSILON * state.lam + CORRELATION_ROUNDING
    while True:
        index, longest = first_blocking(settings, state, candidates, count + size, tolerance, noise)
        if _reaches_zero(settings, state, basis, candidates, count, longest, noise):
            return index, state.parameter
        length = step_length(candidates, index, tolerance)
        if index < count:
            for slot in range(size):
                basis.line[slot] = columns.cache[slot, index]
            combine(basis.inverse, basis.line, size, basis.solved, size)
        if state.stall < STALL_BEFORE_NOISE_TEST or length > 0:
            return index, length
        # A pivot whose rate is only magnified rounding can cycle with the next one.
        line = basis.solved if index < count else basis.inverse[index - count]
        if candidates.rate[index] > 2 * noise * ((index < count) + norm(line, size)):
            return index, length
        candidates.rate[index] = 0.0


@step
def _reaches_zero(
    settings: Record,
    state: Record,
    basis: Basis,
    candidates: Candidates,
    count: int,
    length: float,
    noise: float,
) -> bool:
    """Whether the parameter can fall to 0 with nothing but rounding in the way.

    Once the basis spans the columns, all correlations reach 0 together with lam. All duals can
    reach 0 together with the quantile, but for the correlations' errors, which the basis magnifies.
    """
    now, size = state.parameter, state.n_slots
    rounding = state.drift + now * noise + CORRELATION_ROUNDING
    affordable = GAP_AT_ZERO * settings.promised_gap / state.s
    allowed = min(8 * rounding, affordable)
    if length >= now:
        return True
    if length < now / 2 and now > allowed:
        return False
    for i in range(count + size):
        overshoot = now * candidates.rate[i] - candidates.slack[i]
        if candidates.rate[i] > 0 and overshoot > allowed:
            if i < count or settings.lam_rate > 0:
                return False
            if overshoot > min(8 * rounding * norm(basis.inverse[i - count], size), affordable):
                return False
    return True


@step
def _set_parameter(settings: Record, state: Record, value: float) -> None:
    state.parameter = value
    if settings.lam_rate > 0:
        state.lam = value
    else:
        state.quantile = value


@step
def _lower_parameter(
    settings: Record, state: Record, basis: Basis, rows: Side, columns: Side, length: float
) -> None:
    summed = state.lam + settings.quantile_weight * state.quantile
    summed += length * norm(basis.dual_move, state.n_slots)
    _set_parameter(settings, state, state.parameter - length)
    lam, quantile, swapped = state.lam, state.quantile, settings.n_swapped
    value, move, up, down = columns.value, columns.move, columns.price[0], columns.price[1]
    add_scaled(value, -length, move, len(value))
    excess = 0
    for j in range(swapped):
        excess = max(excess, bits(abs(value[j] - (quantile - 0.5) * up[j]) - up[j] / 2))
    value, up, down = value[swapped:], up[swapped:], down[swapped:]
    for j in range(len(value)):
        positive, negative = up[j], down[j]
        price = positive if value[j] > 0 else negative
        # Unpenalised and barred signs have no part in the slope.
        is_priced = (price > 0) & (price < BARRED)
        excess = max(excess, bits((abs(value[j]) - lam * price) / price) if is_priced else 0)
    state.excess, clipped = from_bits(excess), 0.0
    for slot in range(state.n_slots):
        i, old = rows.position[slot], basis.dual[slot]
        new = old - length * (basis.dual_move[slot] + basis.dual_slope[slot])
        limit = rows.price[1 - (new > 0), i] * bound(i < swapped, new > 0, lam, quantile)
        basis.dual[slot] = new if abs(new) < abs(limit) else limit
        clipped += abs(basis.dual[slot] - new)
        if i >= swapped:
            shift = (basis.dual[slot] - old) * rows.value[i] * settings.lam_rate
            state.dual_loss, state.row_gap = state.dual_loss + shift, state.row_gap - shift
    rounding = EPSILON / 2 * summed + clipped
    state.drift = math.sqrt(state.drift * state.drift + rounding * rounding)


@step
def _add_column(
    settings: Record, state: Record, basis: Basis, rows: Side, columns: Side, log: Log, j: int
) -> None:
    slot, is_coef, lam_rate = state.n_slots, j >= settings.n_swapped, settings.lam_rate
    dual, move, up, down = (
        columns.value[j],
        columns.move[j],
        columns.price[0, j],
        columns.price[1, j],
    )
    is_positive = _ends_high(dual, move, up, is_coef, state.lam, state.quantile, lam_rate)
    price, sign = up if is_positive else down, 1.0 if is_positive else -1.0
    border(state, basis)
    basis.coef[slot] = basis.coef_perturbation[slot] = 0.0
    basis.coef_sign[slot] = sign if up + down > 0 else 0.0
    basis.coef_cost[slot] = sign * price if is_coef else 0.0
    end = price * bound(is_coef, is_positive, state.lam * (1 - lam_rate), state.quantile * lam_rate)
    basis.dual_move[slot] = (dual - end) / state.parameter - move
    basis.coef_size[slot] = basis.dual_size[slot] = 1.0
    columns.member[slot], columns.position[slot] = columns.ids[j], j
    rows.member[slot] = -1
    state.vacant, state.vacant_sign, state.unloaded = slot, sign, slot
    if is_coef:
        state.n_active += 1
    else:
        add_release(log, columns.ids[j], sign)


@step
def _release_row(
    settings: Record, state: Record, basis: Basis, rows: Side, columns: Side, log: Log, slot: int
) -> None:
    i, lam, quantile, lam_rate = rows.position[slot], state.lam, state.quantile, settings.lam_rate
    is_coef, dual = i < settings.n_swapped, basis.dual[slot]
    speed = basis.dual_move[slot] + basis.dual_slope[slot]
    is_positive = _ends_high(dual, speed, rows.price[0, i], is_coef, lam, quantile, lam_rate)
    price, sign = rows.price[1 - is_positive, i], 1.0 if is_positive else -1.0
    jump = dual - price * bound(is_coef, is_positive, lam, quantile)
    state.drift = math.sqrt(state.drift * state.drift + jump * jump)
    if is_coef:
        # From here its dual follows the bound of its new sign.
        change = price * bound_slope(is_coef, is_positive, lam_rate) - basis.dual_slope[slot]
        add_scaled(columns.base_move, change, columns.cache[slot], len(columns.base_move))
        basis.dual_move[slot] -= change
        rows.cost[i], rows.value[i] = sign * price, 0.0
        state.n_active += 1
    else:
        add_release(log, rows.ids[i], sign)
    rows.sign[i], rows.member[slot] = sign, -1
    state.vacant, state.vacant_sign = slot, -sign
