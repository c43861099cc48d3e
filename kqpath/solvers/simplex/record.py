"""Writing the present point to the log."""

import math

from ..._types import Floats
from ...compiled.jit import step
from ...compiled.vectors import EPSILON
from ..log import COEF, THETA, Log, add_point
from ..packing import EMPTY
from .state import BARRED, Basis, Record, Side
from .tolerances import NEGLIGIBLE, NEGLIGIBLE_GAP


@step
def write_point(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    units: Floats,
    log: Log,
    inside_segment: bool,
) -> int:
    """Log the point, in place of the last one unless the fit has moved since a breakpoint.

    `units` turns the program's coefficients into the caller's. Returns df.
    """
    negligible_gap, distance = NEGLIGIBLE_GAP * settings.promised_gap, state.distance
    shortest = max(
        min(NEGLIGIBLE * distance, negligible_gap / state.parameter), 4 * EPSILON * distance
    )
    if distance > state.point_distance + shortest * settings.lam_rate:
        add_point(log)
        state.point_distance, state.point_pivots = math.inf, state.pivots
    elif state.point_distance < math.inf:
        inside_segment = False
    if state.point_distance == math.inf and not inside_segment:
        state.point_distance = distance

    counts = log.counts[0]
    point = log.points[counts.n_points - 1]
    df = _write_coefs(settings, state, basis, rows, columns, units, log, point)
    _write_thetas(settings, state, basis, rows, columns, log, point)
    point.s, point.lam, point.quantile = state.s, state.lam, state.quantile
    point.loss = max(state.dual_loss + state.row_gap, 0.0)
    point.df, point.n_released = max(df - inside_segment, 0), counts.n_released
    return point.df


@step
def _is_active(coef: float, sign: float, up: float, down: float, smallest: float) -> bool:
    is_allowed = (up if coef > 0 else down) < BARRED
    return (abs(coef * sign) > smallest) & is_allowed | (up + down == 0)


@step
def _write_coefs(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    units: Floats,
    log: Log,
    point: Record,
) -> int:
    """The swapped coefficients keep their places, which packs well. Returns how many are not 0."""
    smallest = max(NEGLIGIBLE * state.magnitude, settings.tie)
    smallest = min(smallest, NEGLIGIBLE_GAP * settings.promised_gap)
    ids, values = log.ids[COEF, point.coef_start :], log.values[COEF, point.coef_start :]
    members, coefs, signs, up, down = rows.ids, rows.value, rows.sign, rows.price[0], rows.price[1]
    swapped, end = settings.n_swapped, settings.n_swapped
    for i in range(swapped):
        member = members[i]
        ids[i] = member if _is_active(coefs[i], signs[i], up[i], down[i], smallest) else EMPTY
    for i in range(swapped):  # apart, since a gather would keep the loop above scalar
        values[i] = coefs[i] * units[members[i]]
    for slot in range(state.n_slots):
        j, coef, member = columns.position[slot], basis.coef[slot], columns.member[slot]
        if j >= swapped:
            prices = columns.price[0, j], columns.price[1, j]
            is_active = _is_active(coef, basis.coef_sign[slot], *prices, smallest)
            ids[end], values[end] = member if is_active else EMPTY, coef * units[member]
            end += 1
    point.coef_end, point.intercept = point.coef_start + end, settings.y_offset
    count, place, intercept = 0, 0, settings.intercept
    for i in range(end):
        count, place = count + (ids[i] != EMPTY), place + (i + 1) * (ids[i] == intercept)
    if place:
        point.intercept += values[place - 1]
        ids[place - 1] = EMPTY
    return count


@step
def _write_thetas(
    settings: Record,
    state: Record,
    basis: Basis,
    rows: Side,
    columns: Side,
    log: Log,
    point: Record,
) -> None:
    ids, values = log.ids[THETA, point.dual_start :], log.values[THETA, point.dual_start :]
    members, duals, weights = columns.ids, columns.value, columns.price[0]
    swapped, end = settings.n_swapped, settings.n_swapped
    for place in range(swapped):
        ids[place], values[place] = members[place], duals[place] / weights[place]
    for slot in range(state.n_slots):
        if columns.position[slot] < swapped:
            ids[columns.position[slot]] = EMPTY
        if rows.member[slot] >= 0 and rows.position[slot] >= swapped:
            ids[end] = rows.member[slot]
            values[end] = basis.dual[slot] / rows.price[0, rows.position[slot]]
            end += 1
    point.dual_end = point.dual_start + end
