"""The directions of the two steps.

An updated inverse loses accuracy, so no direction is taken on trust. Each is refined until its
residual is small, and that residual tells the ratio test what is noise.
"""

from ...compiled.jit import step
from ...compiled.vectors import add_scaled, combine, dot, largest, weighted_norm
from .basis import solve_row
from .state import Basis, Record
from .tolerances import (
    ACCURACY,
    REFINEMENTS,
    REFINEMENTS_BEFORE_INVERTING,
    ROUNDING,
    SUM_ROUNDING,
)

STALE = -1.0
"""In place of an error: the inverse must be computed afresh."""


@step
def _is_refined(error: float, allowed: float, length: float, attempt: int) -> bool:
    floor = ROUNDING if attempt < 2 else SUM_ROUNDING
    return (error <= max(allowed, floor * length)) | (attempt == REFINEMENTS)


@step
def find_dual_move(state: Record, basis: Basis, most_error: float) -> float:
    """Make B' dual_move equal basis.line. Returns the largest error."""
    size, move, error = state.n_slots, basis.dual_move, basis.error
    for attempt in range(REFINEMENTS + 1):
        for slot in range(size):
            error[slot] = basis.line[slot] - dot(basis.matrix[slot], move, size)
        worst, length = largest(error, size), weighted_norm(move, basis.dual_size, size)
        if _is_refined(worst, min(ACCURACY * length, most_error), length, attempt):
            break
        if attempt == REFINEMENTS_BEFORE_INVERTING and state.updates > 0:
            return STALE
        solve_row(basis.inverse, size, error, basis.solved)
        add_scaled(move, 1.0, basis.solved, size)
    return worst


@step
def find_coef_move(state: Record, basis: Basis, accuracy: float) -> float:
    """Make coef_move move the fit at the vacant slot alone. Returns the largest error."""
    size, move, error = state.n_slots, basis.coef_move, basis.error
    line = basis.inverse[state.vacant]
    for attempt in range(REFINEMENTS + 1):
        for slot in range(size):
            move[slot] = state.vacant_sign * line[slot]
        combine(basis.matrix, move, size, error, size)
        error[state.vacant] -= state.vacant_sign
        worst, length = largest(error, size), weighted_norm(move, basis.coef_size, size)
        if _is_refined(worst, accuracy * length, length, attempt):
            break
        if attempt == REFINEMENTS_BEFORE_INVERTING and state.updates > 0:
            return STALE
        combine(basis.inverse, error, size, basis.solved, size)
        add_scaled(line, -state.vacant_sign, basis.solved, size)
    return worst
