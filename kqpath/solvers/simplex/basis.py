"""The basis and its explicit inverse: updates and recomputation."""

import math

from ...compiled.jit import inlined, step
from ...compiled.vectors import EPSILON, add_scaled, dot
from .sparsity import find_patterns, polish_if_sparse, polish_inverse_line, solve_row
from .state import Basis, State


@step
def invert(state: State, basis: Basis) -> None:
    """Recompute the inverse by Gauss-Jordan elimination with column pivoting.

    LAPACK's result could depend on the number of threads; this cannot.
    """
    size, inverse, swaps = state.size, basis.inverse, basis.solved
    for i in range(size):
        basis.pattern_size[i] = 0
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
    basis.coef[last], basis.coef_shadow[last], basis.coef_size[last] = 0.0, 0.0, column_size
    basis.dual_applied[last] = basis.pattern_size[last] = 0
    state.size += 1


@inlined
def replace_vacant_row(state: State, basis: Basis, pivot: float, is_solved: bool) -> None:
    """Put the row basis.line in the vacant slot. `pivot` is line @ inverse[vacant].

    Unless basis.solved already holds line B^-1, that is found in the same pass over the inverse.
    """
    size, vacant = state.size, state.vacant
    if state.is_sparse:
        if not is_solved:
            solve_row(basis, size, basis.line, basis.solved)
        is_solved = True
        state.is_sparse = polish_if_sparse(basis, size, basis.solved, state.is_sparse)
    line, factor = basis.inverse[vacant], 1 / pivot
    for slot in range(size):
        line[slot] *= factor
        basis.matrix[slot, vacant] = basis.line[slot]
    basis.dual_move[vacant] *= factor
    for slot in range(size):
        other = basis.inverse[slot]
        solved = basis.solved[slot] if is_solved else dot(other, basis.line, size)
        if slot != vacant and solved != 0:
            add_scaled(other, -solved, line, size)
            basis.dual_move[slot] -= solved * basis.dual_move[vacant]
            basis.pattern_size[slot] = 0
    if state.is_sparse:
        # Dropping noise is not self-correcting, as a dense update is, so errors would pile up.
        for slot in range(size):
            if slot != vacant and basis.solved[slot] != 0:
                polish_inverse_line(basis, size, slot)
        find_patterns(basis, size)
    state.updates += 1


@step
def shrink(state: State, basis: Basis, column: int) -> None:
    """Remove a column slot and the vacant row, which pins it. The last slots fill the holes."""
    row, last = state.vacant, state.size - 1
    matrix, inverse = basis.matrix, basis.inverse
    for slot in range(state.size):
        if slot == row or inverse[slot, column] != 0 or inverse[slot, last] != 0:
            basis.pattern_size[slot] = 0
    for slot in range(state.size):
        matrix[column, slot], inverse[row, slot] = matrix[last, slot], inverse[last, slot]
    for slot in range(last):
        matrix[slot, row], inverse[slot, column] = matrix[slot, last], inverse[slot, last]
    for vector in (basis.coef, basis.coef_sign, basis.coef_size, basis.coef_shadow):
        vector[column] = vector[last]
    for vector in (basis.dual, basis.dual_weight, basis.dual_move, basis.dual_applied):
        vector[row] = vector[last]
    state.size = last
