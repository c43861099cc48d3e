"""Metrics in which a small move of the solution is a small move of every row or column."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...._types import Floats, Ints
from ....columns.design import CACHED_ENTRIES, Design
from ....compiled.evaluate import RADIAL, Source
from ....compiled.vectors import EPSILON
from ....threads import one_blas_thread

SMALLEST_SCREENED = 2500
"""Below this many rows or columns, a step over all of them is quicker than screening."""

# The metric of a general matrix costs columns^2 for each row, and must repay that.
_MOST_GENERAL_COLUMNS = 1500
# With 100 columns that is some 600 unscreened pivots, so a path on up to this many rows starts
# without it.
_MOST_UNSCREENED_ROWS = 12_000
SAMPLED_ROWS_PER_COLUMN = 4
# A metric's means cost rows^2. With more rows than this, the columns are little of a pivot's work.
_MOST_ROWS_PER_COLUMN = 4
# Keeps the metric definite. Its diagonal is at most 1.
_RIDGE = 1e-11
MARGIN = 1.05  # covers the error of its factor
# How many times shorter the way of the last move is made. On simulated lassos of 20,000 and 200,000
# rows, working sets then lasted three times as long, and anything from 5 to 8 did as well.
_STRETCH = 6.0


class Metric(NamedTuple):
    """A matrix M with abs(line_i @ change) <= dual_norms[i] * sqrt(change' M change) for each i.

    The entries of M are at most 1. It covers the first `n_screened` columns of the design. The
    change of any later coefficient is added to the norm as it is. With `features`, M is
    features @ features.T, plus `share` times all that.
    """

    source: Source
    n_screened: int
    dual_norms: Floats | None = None  # None for 1
    n_unscreened: int = 0  # of the metric's own ids
    means: Floats = np.empty(0)  # M @ weights, while the quantile moves the duals
    mean_squared: float = 0.0  # weights @ means
    features: Floats = np.empty((0, 0))  # ids by features
    share: float = 1.0
    rank: int = 0  # the landmarks that were sought for those features

    @property
    def is_kernel(self) -> bool:
        return self.source.terms[0, 0] in RADIAL

    def norms(self, ids: Ints, changes: Floats) -> Floats:
        """Upper bounds on the norms of some changes, which are rows over these rising ids.

        With `means`, each ends with the change of the quantile.
        """
        count = ids.searchsorted(len(self.source.column_ids) - self.n_unscreened)
        covered, within = ids[:count], changes[:, :count]
        matrix = self.matrix.take(covered, covered).matrix()
        squared = self.share * np.einsum("ij,ij->i", within @ matrix, within)
        rounding = 4 * EPSILON * count * np.einsum("ij,ij->i", within, within)
        if self.features.size:
            squared += np.square(changes @ self.features[ids]).sum(axis=1)
        if len(self.means):
            shift = changes[:, -1]
            squared += shift * (2 * within @ self.means[covered] + shift * self.mean_squared)
            rounding += 4 * EPSILON * (count + 1) * shift**2
        uncovered = np.abs(changes[:, count : len(ids)]).sum(axis=1)
        return np.sqrt(squared.clip(0) + rounding) + self.share**0.5 * uncovered

    def stretched(self, move: Floats, effects: Floats) -> "Metric":
        """A leverage metric in which the way of the last move is shorter, since the next is alike.

        `effects` bounds that move of the coefficients at each row. A row's dual norm then counts
        mostly its own speed along that way, and not the worst direction for it.
        """
        assert self.dual_norms is not None
        matrix = self.source.values
        image = np.einsum("ij,j->i", matrix, move)
        if not (squared := (move * image).sum()) > 0:
            return self
        matrix = matrix - np.outer(image, image * ((1 - _STRETCH**-2) / squared))
        along = np.minimum(effects * (MARGIN / squared) ** 0.5, self.dual_norms)
        dual_norms = np.sqrt(self.dual_norms**2 + (_STRETCH**2 - 1) * along**2)
        return self._replace(source=self.source._replace(values=matrix), dual_norms=dual_norms)

    def with_means(self, weights: Floats) -> "Metric | None":
        """The columns' metric for a path in the quantile, unless that would cost too much."""
        if len(weights) > _MOST_ROWS_PER_COLUMN * self.n_screened:
            return None
        means = self.matrix.tdot(weights)
        return self._replace(means=means, mean_squared=float((weights * means).sum()))

    @property
    def matrix(self) -> Design:
        """M, apart from `features` and `share`."""
        source = self.source
        square = source._replace(row_points=source.column_points, row_ids=source.column_ids)
        return Design(square, {})


def find_metrics(design: Design, is_long: bool = False) -> tuple[Metric | None, Metric | None]:
    """The metrics that screen the rows and the columns; None if there is none, or no need.

    `is_long` says that the path has already taken many pivots.
    """
    (rows, columns), source = design.shape, design.source
    kernels = int(source.bounds[1]) if source.terms[0, 0] in RADIAL else 0
    of_rows = of_columns = None
    if rows >= SMALLEST_SCREENED:
        if kernels and (kernels == columns - 1 or columns > _MOST_GENERAL_COLUMNS):
            of_rows = Metric(
                _kernel_among(source, source.column_points), kernels, None, columns - kernels
            )
        elif columns <= _MOST_GENERAL_COLUMNS and (is_long or rows > _MOST_UNSCREENED_ROWS):
            with one_blas_thread():
                of_rows = _leverage_metric(design)
    if kernels >= SMALLEST_SCREENED:
        of_columns = Metric(_kernel_among(source, source.row_points), kernels)
    return of_rows, of_columns


def _kernel_among(source: Source, points: Floats) -> Source:
    """The first term's RKHS norm, which bounds a function everywhere since K(x, x) = 1."""
    count = points.shape[1]
    return source._replace(
        terms=source.terms[:1],
        bounds=np.array([0, count]),
        column_points=points[: source.terms[0, 2]],
        column_ids=np.arange(count),
        column_origins=np.zeros(count),
        column_factors=np.ones(count),
    )


def _leverage_metric(design: Design) -> Metric:
    """The mean square over a sample of the rows, with each row's leverage for its dual norm.

    By Cauchy-Schwarz, the bound holds for any positive definite M; this one makes it tight.
    """
    rows, columns = design.shape
    stride = max(rows // (SAMPLED_ROWS_PER_COLUMN * columns), 1)
    sample = design.take(np.arange(0, rows, stride)).matrix()
    gram = sample.T @ sample
    diagonal = gram.diagonal()
    scale = diagonal.max()
    gram = (gram + np.diag(_RIDGE * np.maximum(diagonal, _RIDGE * scale))) / (2 * scale)
    factor = linalg.cholesky(gram, lower=True)
    inverse, leverage = linalg.lapack.dtrtri(factor, lower=True)[0], np.empty(rows)
    for block, part in design.blocks(max(CACHED_ENTRIES, columns**2)):
        whitened = linalg.blas.dtrmm(1.0, inverse, part.T, lower=True, overwrite_b=True)
        leverage[block] = np.einsum("ij,ij->j", whitened, whitened)
    return Metric(Design.of_matrix(gram).source, columns, np.sqrt(MARGIN * leverage))
