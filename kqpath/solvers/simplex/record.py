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

    counts, swapped, df = log.counts[0], settings.n_swapped, 0
    point = log.points[counts.n_points - 1]
    smallest = min(max(NEGLIGIBLE * state.magnitude, settings.tie), negligible_gap)
    point.intercept = settings.y_offset

    ids, values = log.ids[COEF, point.coef_start :], log.values[COEF, point.coef_start :]
    end = swapped
    for place in range(swapped + state.n_slots):
        slot = place - swapped
        if slot < 0:
            member, coef, sign = rows.ids[place], rows.value[place], rows.sign[place]
            up, down = rows.price[0, place], rows.price[1, place]
        elif columns.position[slot] >= swapped:
            member, coef, sign = columns.member[slot], basis.coef[slot], basis.coef_sign[slot]
            up, down = (
                columns.price[0, columns.position[slot]],
                columns.price[1, columns.position[slot]],
            )
            place, end = end, end + 1
        else:
            continue
        is_allowed = (up if coef > 0 else down) < BARRED
        is_active = (abs(coef * sign) > smallest) & is_allowed | (up + down == 0)
        df += is_active
        values[place] = coef * units[member]
        ids[place] = member if is_active & (member != settings.intercept) else EMPTY
        if is_active & (member == settings.intercept):
            point.intercept += values[place]
    point.coef_end = point.coef_start + end

    ids, values = log.ids[THETA, point.dual_start :], log.values[THETA, point.dual_start :]
    members, duals, weights, end = columns.ids, columns.value, columns.price[0], swapped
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

    point.s, point.lam, point.quantile = state.s, state.lam, state.quantile
    point.loss = max(state.dual_loss + state.row_gap, 0.0)
    point.df, point.n_released = max(df - inside_segment, 0), counts.n_released
    return point.df
