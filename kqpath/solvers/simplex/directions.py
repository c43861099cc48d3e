"""The directions of the two steps, and their products with the working sets.

An updated inverse loses accuracy, so no direction is taken on trust. Each is refined until its
residual is small, and that residual tells the ratio test what is noise.
"""

from ..._types import Floats
from ...compiled.jit import inlined, step
from ...compiled.vectors import EPSILON, add_scaled, combine, dot, norm, weighted_norm
from .basis import invert
from .sparsity import polish_inverse_line, solve_column, solve_row
from .state import Basis, Side, State

ROUNDING = 2 * EPSILON
"""The relative residual that refinement can always reach."""

ACCURACY = 1e-13
"""The relative residual that a direction must reach, unless the gap asks for less."""

# Long sums can leave a few times ROUNDING, which no further refinement removes.
_STUBBORN_ROUNDING = 8 * ROUNDING
_REFINEMENTS_BEFORE_INVERTING = 3
_REFINEMENTS = 6


@step
def _is_refined(error: float, allowed: float, length: float, attempt: int) -> bool:
    floor = ROUNDING if attempt < 2 else _STUBBORN_ROUNDING
    return error <= max(allowed, floor * length) or attempt == _REFINEMENTS


@step
def _checks_on_product(state: State, side: Side) -> bool:
    """Whether the basis is so large a part of the working set that a separate check is dear.

    The product with the whole working set then comes first, since it holds the residual too.
    """
    return 4 * state.size > len(side.ids)


@inlined
def find_dual_move(state: State, basis: Basis, columns: Side, most_error: float) -> float:
    """Make B' dual_move equal basis.line, and set columns.move. Returns the largest error."""
    size, move, error = state.size, basis.dual_move, basis.error
    on_product = _checks_on_product(state, columns)
    if state.is_sparse:  # the last pivot changed few entries of the direction
        on_product = True
        for slot in range(size):
            change = move[slot] - basis.dual_applied[slot]
            if change != 0:
                add_scaled(columns.move, change, columns.cache[slot], len(columns.ids))
    elif on_product:
        combine(columns.cache, move, size, columns.move, len(columns.ids))
    for attempt in range(_REFINEMENTS + 1):
        worst, length = 0.0, norm(move, size)
        for slot in range(size):
            if on_product:
                error[slot] = basis.line[slot] - columns.move[columns.position[slot]]
            else:
                error[slot] = basis.line[slot] - dot(basis.matrix[slot], move, size)
            worst = max(abs(error[slot]) / basis.coef_size[slot], worst)
        if _is_refined(worst, min(ACCURACY * length, most_error), length, attempt):
            break
        on_product = False
        if attempt == _REFINEMENTS_BEFORE_INVERTING and state.updates > 0:
            invert(state, basis)
            for slot in range(size):
                move[slot], error[slot] = 0.0, basis.line[slot]
        solve_row(basis, size, error, basis.solved)
        add_scaled(move, 1.0, basis.solved, size)
    if not on_product:
        combine(columns.cache, move, size, columns.move, len(columns.ids))
    for slot in range(size):
        basis.dual_applied[slot] = move[slot]
    return worst


@inlined
def find_coef_move(state: State, basis: Basis, rows: Side, accuracy: float) -> float:
    """Find the direction that moves the fit at the vacant slot and at no other basis row.

    Sets basis.coef_move and rows.move, and returns the largest error.
    """
    size, move, error = state.size, basis.coef_move, basis.error
    line, on_product = basis.inverse[state.vacant], _checks_on_product(state, rows)
    state.is_sparse = polish_inverse_line(basis, size, state.vacant)
    for attempt in range(_REFINEMENTS + 1):
        for slot in range(size):
            move[slot] = state.heading * line[slot]
        if on_product:
            combine(rows.cache, move, size, rows.move, len(rows.ids))
            for slot in range(size):
                if slot == state.vacant:
                    error[slot] = _column_dot(basis.matrix, slot, move, size)
                else:
                    error[slot] = rows.move[rows.position[slot]]
        else:
            combine(basis.matrix, move, size, error, size)
        error[state.vacant] -= state.heading
        worst, length = 0.0, weighted_norm(move, basis.coef_size, size)
        for slot in range(size):
            worst = max(abs(error[slot]), worst)
        if _is_refined(worst, accuracy * length, length, attempt):
            break
        on_product = False
        if attempt == _REFINEMENTS_BEFORE_INVERTING and state.updates > 0:
            invert(state, basis)
        else:
            solve_column(basis, size, error, basis.solved)
            add_scaled(line, -state.heading, basis.solved, size)
    if not on_product:
        combine(rows.cache, move, size, rows.move, len(rows.ids))
    return worst


@step
def _column_dot(matrix: Floats, column: int, vector: Floats, size: int) -> float:
    total = 0.0
    for slot in range(size):
        total += matrix[slot, column] * vector[slot]
    return total


@inlined
def steer(state: State, basis: Basis, excess: float) -> None:
    """Take `excess` off the rate of the row in basis.solved, at least cost to the basis rows."""
    size = state.size
    solve_column(basis, size, basis.solved, basis.error)
    factor = -excess / dot(basis.solved, basis.solved, size)
    add_scaled(basis.coef_move, factor, basis.error, size)
    add_scaled(basis.inverse[state.vacant], state.heading * factor, basis.error, size)
