"""The jitted loop: a bounded batch of steps, each of which is taken whole or not at all."""

import numpy as np

from ..._types import Floats
from ...compiled.evaluate import Source, fill_column, fill_row
from ...compiled.jit import entry, step
from ...compiled.reference import by_reference
from ...compiled.vectors import FIRST, dot, norm
from ..log import Log, has_room
from ..status import Outcome
from .dual_step import dual_step
from .primal_step import primal_step
from .record import write_point
from .screening.safe_region import SafeRegion
from .state import Basis, Candidates, Record, Side
from .tolerances import (
    GAP_FROM_DRIFT,
    LOOKAHEAD,
    MEASURED_GAP,
    MOST_EXCESS,
    PROGRESS,
    SUM_ROUNDING,
)


@entry
def advance(
    one_settings: np.ndarray,
    one_state: np.ndarray,
    units: Floats,
    log: Log,
    basis: Basis,
    candidates: Candidates,
    rows: Side,
    row_source: Source,
    row_region: SafeRegion | None,
    columns: Side,
    column_source: Source,
    column_region: SafeRegion | None,
    steps: int,
) -> int:
    """Take up to `steps` steps, and return an Outcome."""
    settings, state = one_settings[0], one_state[0]
    log, basis, candidates = by_reference(log), by_reference(basis), by_reference(candidates)
    rows, columns, swapped = by_reference(rows), by_reference(columns), settings.n_swapped
    row_region, column_region = by_reference(row_region), by_reference(column_region)
    row_source, column_source = by_reference(row_source), by_reference(column_source)
    for _ in range(steps):
        is_dual, slot, old_s, old_lam = state.vacant < 0, state.unloaded, state.s, state.lam
        if slot >= 0:
            if settings.python_lines:
                return Outcome.NEEDS_LINE.value
            if is_dual:
                line = columns.cache[slot, : len(columns.ids)]
                row = rows.position[slot] if swapped else rows.member[slot]
                fill_row(column_source, row, FIRST, line)
                basis.dual_size[slot] = 1 + norm(line, swapped)
            else:
                line = rows.cache[slot, : len(rows.ids)]
                column = columns.position[slot] if swapped else columns.member[slot]
                fill_column(row_source, column, FIRST, line)
                basis.coef_size[slot] = 1 + norm(line, swapped)
            state.unloaded = -1

        if _has_drifted(settings, state):
            return Outcome.DRIFTED.value
        if not is_dual:
            outcome = primal_step(settings, state, basis, rows, columns, candidates, row_region)
        elif (
            state.n_slots == len(basis.coef)
            or state.pivots >= settings.next_review
            or not has_room(log, swapped + state.n_slots + 1)
        ):
            return Outcome.NEEDS_ROOM.value
        else:
            outcome = dual_step(
                settings, state, basis, rows, columns, candidates, column_region, log
            )
        if outcome >= Outcome.STALE_INVERSE.value:
            return outcome
        gap = _gap(settings, state, basis, rows, columns)
        error = state.excess + state.drift
        is_infeasible = error * settings.lam_rate > MOST_EXCESS * old_lam + SUM_ROUNDING
        is_too_large = is_dual and min(state.s, state.magnitude) > settings.max_magnitude
        if is_infeasible or is_too_large or not gap <= MEASURED_GAP * settings.promised_gap:
            return Outcome.PRECISION.value

        is_running = outcome == Outcome.RUNNING.value
        if is_running and not is_dual:
            outcome = _after_pivot(settings, state)
        # The next dual step will log this point, but a long segment is logged now in case it fails.
        is_long = state.s * settings.lam_rate > 2 * old_s
        if is_dual or outcome != Outcome.RUNNING.value or is_long:
            inside = not is_dual and state.vacant >= 0
            df = write_point(settings, state, basis, rows, columns, units, log, inside)
            state.point_gap, state.point_slope = gap, state.lam + error
            if is_dual and is_running:
                is_stuck = state.pivots - state.point_pivots > settings.max_plateau
                if df >= settings.max_df or state.n_active > settings.max_basis or is_stuck:
                    return Outcome.MAX_DF.value
                if state.lam <= settings.min_lam:
                    return Outcome.MIN_LAM.value
        if outcome != Outcome.RUNNING.value:
            return outcome
    return Outcome.RUNNING.value


@step
def _gap(settings: Record, state: Record, basis: Basis, rows: Side, columns: Side) -> float:
    """The duality gap, from the residuals and correlations that the steps keep."""
    gap = state.row_gap + state.s * (state.lam + state.excess + state.drift)
    gap -= state.lam * dot(rows.cost, rows.value, settings.n_swapped)
    for slot in range(state.n_slots):
        if columns.position[slot] >= settings.n_swapped:
            gap -= basis.coef[slot] * columns.value[columns.position[slot]]
    return gap


@step
def _has_drifted(settings: Record, state: Record) -> bool:
    """Whether rounding in the correlations could matter soon."""
    next_s = state.s + LOOKAHEAD * abs(state.dual_loss) / state.parameter
    reach = max(min(next_s, settings.precision_s, settings.max_s), state.magnitude)
    return reach * state.drift > GAP_FROM_DRIFT * settings.promised_gap


@step
def _after_pivot(settings: Record, state: Record) -> int:
    state.pivots += 1
    state.stall += 1
    if state.s > state.stall_s or state.parameter < state.stall_parameter:
        state.stall = 0
        share = PROGRESS / settings.max_stall
        state.stall_s, state.stall_parameter = state.s * (1 + share), state.parameter * (1 - share)
    if state.stall > settings.max_stall:
        return Outcome.STALLED.value
    if state.dual_loss + state.row_gap <= settings.small_loss:
        return Outcome.SMALL_LOSS.value
    return Outcome.RUNNING.value
