"""The basis and its explicit inverse: solves, updates and recomputation.

An updated inverse loses accuracy, so no direction is taken on trust. Each is refined until its
residual is small, and that residual tells the ratio test what is noise.
"""

import math

from .._types import Floats
from ..compiled.jit import reduction, step
from ..compiled.vectors import EPSILON, add_scaled, combine, dot
from .state import Basis, Side, State

ROUNDING = 2 * EPSILON
"""The relative residual that refinement can always reach."""

ACCURACY = 1e-13
"""The relative residual that a direction must reach, unless the gap asks for less."""

# Long sums can leave a few times ROUNDING, which no further refinement removes.
_STUBBORN_ROUNDING = 8 * ROUNDING
_REFINEMENTS = 6
_REFINEMENTS_BEFORE_INVERTING = 3


@reduction
def weighted_norm(vector: Floats, scale: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += abs(vector[i]) * scale[i]
    return total


@reduction
def norm(vector: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += abs(vector[i])
    return total


@step
def invert(state: State, basis: Basis) -> None:
    """Recompute the inverse by Gauss-Jordan elimination with column pivoting.

    LAPACK's result could depend on the number of threads; this cannot.
    """
    size, inverse, swaps = state.size, basis.inverse, basis.solved
    for i in range(size):
        for j in range(size):
            inverse[i, j] = basis.matrix[i, j]
    for i in range(size):
        line, best = inverse[i], i
        for j in range(i + 1, size):
            if abs(line[j]) > abs(line[best]):
                best = j
        swaps[i] = best
        for j in range(size):
            inverse[j, i], inverse[j, best] = inverse[j, best], inverse[j, i]
        # A pivot lost to rounding gives the inverse of a matrix that is as good as this one.
        pivot = math.copysign(max(abs(line[i]), EPSILON * basis.coef_size[i] / 8), line[i])
        factor, line[i] = 1 / pivot, 1.0
        for j in range(size):
            line[j] *= factor
        for j in range(size):
            if j != i:
                factor, inverse[j, i] = inverse[j, i], 0.0
                add_scaled(inverse[j], -factor, line, size)
    for i in range(size - 1, -1, -1):
        line, other = inverse[i], inverse[int(swaps[i])]
        for j in range(size):
            line[j], other[j] = other[j], line[j]
    state.updates = 0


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


@step
def find_dual_move(state: State, basis: Basis, columns: Side, most_error: float) -> float:
    """Make B' dual_move equal basis.line, and set columns.move. Returns the largest error."""
    size, move, error = state.size, basis.dual_move, basis.error
    on_product = _checks_on_product(state, columns)
    if on_product:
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
        for slot in range(size):
            move[slot] += dot(basis.inverse[slot], error, size)
    if not on_product:
        combine(columns.cache, move, size, columns.move, len(columns.ids))
    return worst


@step
def find_coef_move(state: State, basis: Basis, rows: Side, accuracy: float) -> float:
    """Find the direction that moves the fit at the vacant slot and at no other basis row.

    Sets basis.coef_move and rows.move, and returns the largest error.
    """
    size, move, error = state.size, basis.coef_move, basis.error
    line, on_product = basis.inverse[state.vacant], _checks_on_product(state, rows)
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
            combine(basis.inverse, error, size, basis.solved, size)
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


@step
def steer(state: State, basis: Basis, excess: float) -> None:
    """Take `excess` off the rate of the row in basis.solved, at least cost to the basis rows."""
    size = state.size
    combine(basis.inverse, basis.solved, size, basis.error, size)
    factor = -excess / dot(basis.solved, basis.solved, size)
    add_scaled(basis.coef_move, factor, basis.error, size)
    add_scaled(basis.inverse[state.vacant], state.heading * factor, basis.error, size)


@step
def border(state: State, basis: Basis, column_size: float) -> None:
    """Add the column basis.line, with a vacant row that pins its coefficient.

    basis.solved must hold B^-1 line. After this, a new column is like a released row.
    """
    last = state.size
    for slot in range(last):
        basis.matrix[last, slot], basis.matrix[slot, last] = basis.line[slot], 0.0
        basis.inverse[last, slot] = -basis.solved[slot] / column_size
        basis.inverse[slot, last] = 0.0
    basis.matrix[last, last], basis.inverse[last, last] = column_size, 1 / column_size
    basis.coef[last], basis.coef_size[last] = 0.0, column_size
    state.size += 1


@step
def replace_vacant_row(state: State, basis: Basis, pivot: float, is_solved: bool) -> None:
    """Put the row basis.line in the vacant slot. `pivot` is line @ inverse[vacant].

    Unless basis.solved already holds line B^-1, that is found in the same pass over the inverse.
    """
    size, vacant = state.size, state.vacant
    line, factor = basis.inverse[vacant], 1 / pivot
    for slot in range(size):
        line[slot] *= factor
        basis.matrix[slot, vacant] = basis.line[slot]
    basis.dual_move[vacant] *= factor
    for slot in range(size):
        if slot != vacant:
            other = basis.inverse[slot]
            solved = basis.solved[slot] if is_solved else dot(other, basis.line, size)
            add_scaled(other, -solved, line, size)
            basis.dual_move[slot] -= solved * basis.dual_move[vacant]
    state.updates += 1


@step
def shrink(state: State, basis: Basis, column: int) -> None:
    """Remove a column slot and the vacant row, which pins it. The last slots fill the holes."""
    row, last = state.vacant, state.size - 1
    matrix, inverse = basis.matrix, basis.inverse
    for slot in range(state.size):
        matrix[column, slot], inverse[row, slot] = matrix[last, slot], inverse[last, slot]
    for slot in range(last):
        matrix[slot, row], inverse[slot, column] = matrix[slot, last], inverse[slot, last]
    for vector in (basis.coef, basis.coef_sign, basis.coef_size):
        vector[column] = vector[last]
    for vector in (basis.dual, basis.dual_weight, basis.dual_move):
        vector[row] = vector[last]
    state.size = last
