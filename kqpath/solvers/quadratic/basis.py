"""The Cholesky factor of the interpolated rows, and the direction that it gives.

Every operation here is backward stable. A step along the computed direction therefore disturbs
the fit by rounding times the change in u, however ill-conditioned the basis is.
"""

import math

import numpy as np

from ..._types import Floats
from ...compiled.jit import step
from ...compiled.vectors import EPSILON, add_scaled, combine, dot
from .state import CholeskyBasis, DualProblem, Iterate

# A pivot this far below zero, against the terms that cancel in it, is not rounding.
_INDEFINITE = 1e-9


@step
def rounding(now: np.record) -> float:
    """The error of one evaluation of K u."""
    return EPSILON * now.largest_root * now.dual_norm


@step
def _solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    for p in range(size):
        vector[p] /= factor[p, p]
        add_scaled(vector[p + 1 :], -vector[p], factor[p, p + 1 :], size - p - 1)


@step
def _solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    for p in range(size - 1, -1, -1):
        known = dot(factor[p, p + 1 :], vector[p + 1 :], size - p - 1)
        vector[p] = (vector[p] - known) / factor[p, p]


@step
def append(data: DualProblem, basis: CholeskyBasis, now: np.record, row: int) -> bool:
    """Add a row whose line is in the next slot. False if that shows K to be indefinite."""
    size, column = now.n_basis, basis.work[0]
    line = basis.lines[basis.slots[size]]
    for p in range(size):
        column[p] = line[basis.rows[p]] + now.offset
    _solve_lower(basis.factor, column, size)
    for p in range(size):
        basis.factor[p, size] = column[p]
    pivot = line[row] + now.offset - dot(column, column, size)
    if pivot < 0:
        _solve_upper(basis.factor, column, size)
        cancelled = now.largest_root
        for p in range(size):
            cancelled += abs(column[p]) * now.largest_root
        if pivot < -_INDEFINITE * cancelled**2:
            return False
    # A pivot lost in rounding gives a steep direction along which the fit stands still, so
    # the next event swaps this row for one that it depends on.
    basis.factor[size, size] = math.sqrt(max(abs(pivot), EPSILON * data.roots[row] ** 2))
    basis.rows[size] = row
    now.n_slots = max(now.n_slots, basis.slots[size] + 1)
    now.n_basis += 1
    return True


@step
def remove(basis: CholeskyBasis, now: np.record, position: int) -> None:
    """Drop one column of the factor, and rotate it back into a triangle."""
    factor, last, freed = basis.factor, now.n_basis - 1, basis.slots[position]
    for p in range(last + 1):
        line = factor[p, max(position, p - 1) : last + 1]
        for j in range(len(line) - 1):
            line[j] = line[j + 1]
    for p in range(position, last):
        upper, lower = factor[p, p:last], factor[p + 1, p:last]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            a, b = upper[j], lower[j]
            upper[j], lower[j] = cosine * a + sine * b, cosine * b - sine * a
        basis.rows[p], basis.slots[p] = basis.rows[p + 1], basis.slots[p + 1]
    basis.slots[last] = freed
    now.n_basis = last


@step
def find_direction(data: DualProblem, point: Iterate, basis: CholeskyBasis, now: np.record) -> None:
    """Set the slopes in mu that keep the basis rows on the curve."""
    size, slope, by_slot = now.n_basis, basis.slope, basis.work[1]
    band = rounding(now) / 4
    for p in range(size):
        # An error left in mu * residual would grow as 1 / mu. This shrinks it along with mu.
        row = basis.rows[p]
        error = now.mu * data.y[row] - point.fit[row]
        slope[p] = data.y[row] - (error - min(max(error, -band), band)) / now.mu
    now.level_slope = _solve(basis, now, slope)
    now.slope_norm = 0.0
    for slot in range(now.n_slots):
        by_slot[slot] = 0.0
    for p in range(size):
        by_slot[basis.slots[p]] = slope[p]
        now.slope_norm += abs(slope[p]) * data.roots[basis.rows[p]]
    fit_slope, level_slope = point.fit_slope, now.level_slope
    combine(basis.lines, by_slot, now.n_slots, fit_slope, len(fit_slope))
    for i in range(len(fit_slope)):
        fit_slope[i] += level_slope


@step
def _solve(basis: CholeskyBasis, now: np.record, vector: Floats) -> float:
    """Replace `vector` by the du with K du + dlevel = vector on the basis, and return dlevel."""
    size, ones, level = now.n_basis, basis.work[0], 0.0
    if now.free_intercept and size <= 1:
        level, vector[0] = vector[0], 0.0
        return level
    _solve_lower(basis.factor, vector, size)
    if now.free_intercept:  # sum(du) = 0, so the factor's offset has no effect
        for p in range(size):
            ones[p] = 1.0
        _solve_lower(basis.factor, ones, size)
        level = dot(ones, vector, size) / dot(ones, ones, size)
        add_scaled(vector, -level, ones, size)
    _solve_upper(basis.factor, vector, size)
    if not now.free_intercept:
        for p in range(size):
            level += vector[p]
    return level
