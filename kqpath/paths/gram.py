"""The square kernel matrix of the squared-norm problem, and the checks that it must pass."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from .. import validation
from ..columns.design import BLOCK_ENTRIES, Design
from ..solvers.quadratic.start import NOT_SEMIDEFINITE
from .problem import MAX_ENTRIES, Problem

# Rounding in a kernel's entries, relative to the largest, that is still accepted.
_ENTRY_ROUNDING = 1e-12


def gram_design(problem: Problem) -> Design:
    """The matrix on the merged rows: its row j is the kernel at centre j."""
    rows = problem.merged.rows
    design = Design.of(problem.dictionary, problem.X).take(rows, rows)
    if problem.dictionary.terms[0].is_radial or (design.functions and _is_large(len(rows))):
        return design
    # A user's kernel is symmetric only up to rounding, so the solver must read it as predict does.
    return Design.of_matrix(design.matrix().T)


def check_size(y: ArrayLike, sample_weight: ArrayLike | None) -> None:
    """Refuse too many rows, before any work is done on them."""
    n_rows = len(validation.as_matrix(y, "y"))
    if n_rows**2 > MAX_ENTRIES and sample_weight is not None:
        n_rows = int(np.count_nonzero(validation.as_weights(sample_weight, n_rows)))
    if n_rows**2 > MAX_ENTRIES:
        raise ValueError(
            f"{n_rows:,} rows is more than the limit of {math.isqrt(MAX_ENTRIES):,} for the "
            "squared norm, which has a centre on every row; use solution_path with fewer "
            "centres, such as centers=500, or fit a sample of the rows"
        )


def check_gram(problem: Problem) -> None:
    """Refuse a kernel that is not symmetric and positive semidefinite on the weighted rows.

    A function is checked on at most 2,048 rows; the solver checks each row that it interpolates.
    """
    if problem.dictionary.terms[0].is_radial:
        return
    if len(problem.dictionary) != len(problem.y):
        raise ValueError(
            f'X must be a square kernel matrix with kernel="precomputed", not {problem.X.shape}; '
            "for a linear model pass X @ X.T"
        )
    design = Design.of(problem.dictionary, problem.X)
    rows = np.flatnonzero(problem.sample_weight)
    if design.functions and _is_large(len(rows)):
        rows = rows[np.linspace(0, len(rows) - 1, math.isqrt(BLOCK_ENTRIES)).astype(np.int64)]
    matrix = design.take(rows, rows).matrix()
    rounding = _ENTRY_ROUNDING * max(matrix.max(), -matrix.min())
    for i, line in enumerate(matrix):
        j = np.abs(line - matrix[:, i]).argmax()
        if abs(line[j] - matrix[j, i]) > rounding:
            raise ValueError(
                f"kernel must be symmetric and positive semidefinite, but gives {line[j]} for "
                f"the rows ({rows[i]}, {rows[j]}) and {matrix[j, i]} for ({rows[j]}, {rows[i]})"
            )
    matrix[np.diag_indices(len(rows))] += len(rows) * rounding
    if rounding > 0 and lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)[1] != 0:
        raise ValueError(NOT_SEMIDEFINITE)


def _is_large(n_rows: int) -> bool:
    return n_rows**2 > BLOCK_ENTRIES
