"""The jitted loop: a bounded batch of steps, each of which is taken whole or not at all."""

import numpy as np

from ...compiled.evaluate import Source, fill_column, fill_row
from ...compiled.jit import entry, step
from ...compiled.vectors import FIRST
from .dual_step import dual_step
from .leash import Leash
from .primal_step import primal_step
from .state import Basis, Candidates, Outcome, Side, State
from .trace import Log, has_room, write_point

# Shares of the promised gap. The rest is left for the rounding of whoever checks it.
_MEASURED_GAP = 0.5
_GAP_FROM_DRIFT = 0.05
# One step raises s by at most loss / lam. Errors that are found while lam is still this many
# times larger have time to shrink with it.
_LOOKAHEAD = 30
# Divided by max_stall, the relative change in s or lam that counts as progress. Pivots on noise
# can go round for ever while lam creeps down.
_PROGRESS = 5.0


@entry
def advance(
    states: np.ndarray,
    basis: Basis,
    candidates: Candidates,
    log: Log,
    rows: Side,
    row_source: Source,
    row_leash: Leash,
    columns: Side,
    column_source: Source,
    column_leash: Leash,
    steps: int,
) -> int:
    """Take up to `steps` steps, and return an Outcome."""
    state = states[0]
    state.is_sparse = False  # Python may have changed the working sets
    for _ in range(steps):
        if not has_room(state, log):
            return Outcome.LOG_FULL.value
        is_dual, slot, old_s = state.vacant < 0, state.unloaded, state.s
        if slot >= 0:
            if state.python_lines:
                return Outcome.NEEDS_LINE.value
            if is_dual:
                line = columns.cache[slot, : len(columns.ids)]
                fill_row(column_source, rows.member[slot], FIRST, line)
            else:
                line = rows.cache[slot, : len(rows.ids)]
                fill_column(row_source, columns.member[slot], FIRST, line)
            state.unloaded = -1

        if _has_drifted(state):
            return Outcome.DRIFTED.value
        if not is_dual:
            outcome = primal_step(state, basis, rows, columns, candidates, row_leash)
        elif state.size == len(basis.coef):
            return Outcome.BASIS_FULL.value
        else:
            outcome = dual_step(state, basis, rows, columns, candidates, column_leash, log)
        if outcome == Outcome.ROWS_EXPIRED or outcome == Outcome.COLUMNS_EXPIRED:
            return outcome.value
        gap = _gap(state, basis, columns)
        if not gap <= _MEASURED_GAP * state.promised_gap:
            return Outcome.PRECISION.value

        if outcome == Outcome.RUNNING and not is_dual:
            outcome = _after_pivot(state)
        # The next dual step will log this point, but a long stretch is kept in case it fails.
        if is_dual or outcome != Outcome.RUNNING or state.s > 2 * old_s:
            write_point(state, basis, rows, columns, log, not is_dual and state.vacant >= 0)
            state.point_gap, state.point_slope = gap, state.slope + state.drift
        if outcome != Outcome.RUNNING:
            return outcome.value
        if is_dual and log.points[state.n_points].df >= state.max_df:
            return Outcome.MAX_DF.value
        if is_dual and state.lam <= state.min_lam:
            return Outcome.MIN_LAM.value
    return Outcome.RUNNING.value


@step
def _gap(state: State, basis: Basis, columns: Side) -> float:
    """The duality gap, from the residuals and correlations that the steps keep."""
    gap = state.row_gap + state.s * (state.slope + state.drift)
    for slot in range(state.size):
        gap -= basis.coef[slot] * columns.value[columns.position[slot]]
    return gap


@step
def _has_drifted(state: State) -> bool:
    """Whether rounding in the correlations could matter soon."""
    next_s = min(
        state.s + _LOOKAHEAD * abs(state.dual_loss) / state.lam, state.precision_s, state.max_s
    )
    return next_s * state.drift > _GAP_FROM_DRIFT * state.promised_gap


@step
def _after_pivot(state: State) -> Outcome:
    state.pivots += 1
    state.stall += 1
    if state.s > state.stall_s or state.lam < state.stall_lam:
        state.stall = 0
        share = _PROGRESS / state.max_stall
        state.stall_s, state.stall_lam = state.s * (1 + share), state.lam * (1 - share)
    if state.stall > state.max_stall:
        return Outcome.PRECISION
    if state.dual_loss + state.row_gap <= state.small_loss:
        return Outcome.SMALL_LOSS
    return Outcome.RUNNING
