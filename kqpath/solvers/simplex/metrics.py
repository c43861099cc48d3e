"""Metrics in which a small move of the solution is a small move of every row or column."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._types import Floats
from ...columns.design import Design
from ...compiled.evaluate import Source

SMALLEST_SCREENED = 2500
"""Below this many rows or columns, a step over all of them is quicker than screening."""

# The metric of a general matrix costs columns^2 for each row, and must repay that.
_MOST_GENERAL_COLUMNS = 1500
_SAMPLED_ROWS_PER_COLUMN = 4
# Keeps the metric definite. Its diagonal is at most 1.
_RIDGE = 1e-11


class Metric(NamedTuple):
    """A matrix M with abs(line_i @ change) <= reach[i] * sqrt(change' M change) for each i.

    The entries of M are at most 1.
    """

    source: Source
    reach: Floats | None = None  # None for 1
    exempt: int = -1  # an id whose change is added to the norm as it is


def row_metric(design: Design) -> Metric | None:
    """The metric on coefficients, intercept last, that screens the rows; None if not worth it."""
    rows, columns = design.shape
    if rows < SMALLEST_SCREENED:
        return None
    if design.is_one_kernel:
        return Metric(
            _kernel_among(design, design.with_intercept().source.column_points), None, columns
        )
    return _leverage_metric(design.with_intercept()) if columns <= _MOST_GENERAL_COLUMNS else None


def column_metric(design: Design) -> Metric | None:
    """The metric on duals that screens the columns; None if there is none, or no need."""
    if design.shape[1] < SMALLEST_SCREENED or not design.is_one_kernel:
        return None
    return Metric(_kernel_among(design, design.source.row_points))


def _kernel_among(design: Design, points: Floats) -> Source:
    """The RKHS norm, which bounds a function everywhere since K(x, x) = 1."""
    count = points.shape[1]
    return design.source._replace(
        bounds=np.array([0, count]),
        column_points=points,
        column_ids=np.arange(count),
    )


def _leverage_metric(design: Design) -> Metric:
    """The mean square over a sample of the rows, with each row's leverage as its reach.

    By Cauchy-Schwarz, the bound holds for any positive definite M; this one makes it tight.
    """
    rows, columns = design.shape
    stride = max(rows // (_SAMPLED_ROWS_PER_COLUMN * columns), 1)
    sample = design.take(np.arange(0, rows, stride)).matrix()
    gram = sample.T @ sample
    diagonal = gram.diagonal()
    scale = diagonal.max()
    gram = (gram + np.diag(_RIDGE * np.maximum(diagonal, _RIDGE * scale))) / (2 * scale)
    factor = linalg.cholesky(gram, lower=True)
    reach = np.empty(rows)
    for block, part in design.blocks():
        whitened = linalg.solve_triangular(factor, part.T, lower=True, check_finite=False)
        reach[block] = np.einsum("ij,ij->j", whitened, whitened)
    # Rounding up covers the factor's error, and hides any that depends on BLAS's threads.
    reach = np.exp2(np.ceil(4 * np.log2(1.05 * reach)) / 8)
    return Metric(Design.of_matrix(gram).source, reach)
