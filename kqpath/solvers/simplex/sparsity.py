"""Shortcuts for a large basis whose inverse is sparse.

That is the case for narrow kernels, and for the Laplacian kernel in one dimension, whose inverse
is nearly tridiagonal. Dense pivots there would spend their time fetching multiples of noise.
Whatever is dropped here, the directions are still checked against the basis itself.
"""

import numpy as np

from ..._types import Floats, Ints
from ...compiled.jit import inlined, step
from ...compiled.vectors import add_scaled, combine, dot, norm
from .state import Basis

_SMALLEST_BASIS = 64
# Shares of a vector's norm. Each correction of a solution leaves less noise than the one before.
_NOISE_IN_INVERSE, _NOISE_IN_SOLUTION = 1e-11, (1e-4, 1e-8, 1e-10, 1e-10)
# The mean residual to accept at each of those attempts. Dropping noise costs more as the inverse
# grows, and past the second correction another seldom helps.
_POLISHED_RESIDUAL = (2e-15, 1e-14, 1e-13, 1e-12)


@step
def _find_support(vector: Floats, size: int, noise: float, support: Ints) -> int:
    """List the entries above the noise, and return their number; 0 if there are too many."""
    threshold, count = noise * norm(vector, size), 0
    for slot in range(size):
        if abs(vector[slot]) > threshold:
            if count == len(support):
                return 0
            support[count] = slot
            count += 1
    return count


@step
def _keep_only(vector: Floats, size: int, support: Ints, count: int) -> None:
    kept = 0
    for slot in range(size):
        if kept < count and support[kept] == slot:
            kept += 1
        else:
            vector[slot] = 0.0


@step
def polish_if_sparse(basis: Basis, size: int, solution: Floats, is_row: bool | np.bool_) -> bool:
    """Make a solution exactly sparse, if one with few entries solves its system as well.

    The system is solution B = basis.line for a row, and B solution = basis.line otherwise.
    """
    if size < _SMALLEST_BASIS:
        return False
    support, trial, error, correction = (
        basis.pattern[-1],
        basis.trial,
        basis.error,
        basis.correction,
    )
    for slot in range(size):
        trial[slot] = solution[slot]
    for attempt in range(len(_NOISE_IN_SOLUTION)):
        count = _find_support(trial, size, _NOISE_IN_SOLUTION[attempt], support)
        if count == 0:
            return False
        _keep_only(trial, size, support, count)
        for slot in range(size):
            error[slot] = basis.line[slot]
            for entry in support[:count]:
                value = basis.matrix[slot, entry] if is_row else basis.matrix[entry, slot]
                error[slot] -= trial[entry] * value
        if norm(error, size) <= _POLISHED_RESIDUAL[attempt] * norm(trial, size) * size:
            for slot in range(size):
                solution[slot] = trial[slot]
            return True
        if is_row:
            solve_row(basis, size, error, correction)
        else:
            solve_column(basis, size, error, correction)
        add_scaled(trial, 1.0, correction, size)
    return False


@inlined
def polish_inverse_line(basis: Basis, size: int, slot: int) -> bool:
    """Polish one line of the inverse, which then counts as dense until `find_patterns`."""
    for other in range(size):
        basis.line[other] = other == slot
    basis.pattern_size[slot] = 0
    return polish_if_sparse(basis, size, basis.inverse[slot], np.bool_(False))


@step
def find_patterns(basis: Basis, size: int) -> None:
    """Clear the noise from each line of the inverse that is sparse without it."""
    for slot in range(size):
        if basis.pattern_size[slot] == 0:
            line, support = basis.inverse[slot], basis.pattern[slot]
            count = basis.pattern_size[slot] = _find_support(line, size, _NOISE_IN_INVERSE, support)
            if count:
                _keep_only(line, size, support, count)


@step
def solve_row(basis: Basis, size: int, row: Floats, out: Floats) -> None:
    """Set out to row B^-1."""
    for slot in range(size):
        line, count = basis.inverse[slot], basis.pattern_size[slot]
        total = 0.0 if count else dot(line, row, size)
        for column in basis.pattern[slot, :count]:
            total += line[column] * row[column]
        out[slot] = total


@step
def solve_column(basis: Basis, size: int, column: Floats, out: Floats) -> None:
    """Set out to B^-1 column."""
    dense = basis.dense_factors
    for slot in range(size):
        dense[slot] = column[slot] * (basis.pattern_size[slot] == 0)
    combine(basis.inverse, dense, size, out, size)
    for slot in range(size):
        for entry in basis.pattern[slot, : basis.pattern_size[slot]]:
            out[entry] += column[slot] * basis.inverse[slot, entry]
