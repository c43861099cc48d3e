"""The basis and its explicit inverse: solves and updates."""

from ..._types import Floats
from ...compiled.jit import step
from ...compiled.vectors import add_scaled, dot
from .state import Basis, Record


@step
def solve_row(inverse: Floats, size: int, row: Floats, out: Floats) -> None:
    """Set out to row B^-1."""
    for slot in range(size):
        out[slot] = dot(inverse[slot], row, size)


@step
def border(state: Record, basis: Basis) -> None:
    """Add the column basis.line, with a vacant row that holds its coefficient at 0.

    basis.solved must hold B^-1 line. After this, a new column is like a released row.
    """
    last, matrix, inverse = state.n_slots, basis.matrix, basis.inverse
    for slot in range(last):
        matrix[last, slot], matrix[slot, last] = basis.line[slot], 0.0
        inverse[last, slot], inverse[slot, last] = -basis.solved[slot], 0.0
    matrix[last, last] = inverse[last, last] = 1.0
    state.n_slots += 1


@step
def replace_vacant_row(state: Record, basis: Basis, pivot: float) -> None:
    """Put the row basis.line in the vacant slot. `pivot` is line @ inverse[vacant]."""
    size, vacant, dual_move = state.n_slots, state.vacant, basis.dual_move
    line, factor = basis.inverse[vacant], 1 / pivot
    for slot in range(size):
        line[slot] *= factor
        basis.matrix[slot, vacant] = basis.line[slot]
    dual_move[vacant] *= factor
    for slot in range(size):
        other = basis.inverse[slot]
        solved = dot(other, basis.line, size)
        if slot != vacant and solved != 0:
            add_scaled(other, -solved, line, size)
            dual_move[slot] -= solved * dual_move[vacant]
    state.updates += 1


@step
def shrink(state: Record, basis: Basis, column: int) -> None:
    """Remove a column slot and the vacant row that holds it at 0. The last slots move in."""
    row, last = state.vacant, state.n_slots - 1
    matrix, inverse = basis.matrix, basis.inverse
    for slot in range(last + 1):
        matrix[column, slot], inverse[row, slot] = matrix[last, slot], inverse[last, slot]
    for slot in range(last):
        matrix[slot, row], inverse[slot, column] = matrix[slot, last], inverse[slot, last]
    for vector in (
        basis.coef,
        basis.coef_sign,
        basis.coef_cost,
        basis.coef_size,
        basis.coef_perturbation,
    ):
        vector[column] = vector[last]
    for vector in basis.dual, basis.dual_size, basis.dual_slope, basis.dual_move:
        vector[row] = vector[last]
    state.n_slots = last
