"""Metrics in which a small move of the solution is a small move of every row or column."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...._types import Floats, Ints
from ....columns.design import CACHED_ENTRIES, Design
from ....columns.terms import Dictionary, Term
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
_FAR_APART = 100.0  # bandwidths


class Metric(NamedTuple):
    """A matrix M with abs(line_i @ change) <= dual_norms[i] * sqrt(change' M change) for each i.

    The entries of M are at most 1. It covers the first `n_screened` columns of the design. The
    change of any later coefficient is added to the norm as it is. With `features`, M is
    features @ features.T, plus `share` times all that. Where a path is in the quantile, a change
    of the duals also holds some multiple of `weights`.
    """

    source: Source
    n_screened: int
    dual_norms: Floats | None = None  # None for 1
    n_unscreened: int = 0  # of the metric's own ids
    weights: Floats = np.empty(0)
    kernel_means: Floats = np.empty(0)  # matrix @ weights
    means: Floats = np.empty(0)  # M @ weights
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
        covered, within, own = ids[:count], changes[:, :count], changes[:, : len(ids)]
        features = self.features[ids] if self.features.size else np.empty((len(ids), 0))
        matrix = features @ features.T
        matrix[:count, :count] += self.share * self.matrix.take(covered, covered).matrix()
        squared = np.einsum("ij,ij->i", own @ matrix, own)
        rounding = 4 * EPSILON * len(ids) * np.einsum("ij,ij->i", own, own)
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
        plain = self._replace(weights=weights, kernel_means=self.matrix.tdot(weights))
        return plain.with_features(self.features, self.share)

    def with_features(self, features: Floats, share: float) -> "Metric":
        means = share * self.kernel_means
        if features.size and len(means):
            means += features @ (self.weights @ features)
        mean_squared = float((self.weights * means).sum())
        return self._replace(features=features, share=share, means=means, mean_squared=mean_squared)

    @property
    def matrix(self) -> Design:
        """M, apart from `features` and `share`."""
        source = self.source
        square = source._replace(row_points=source.column_points, row_ids=source.column_ids)
        return Design(square, {})


Metrics = tuple[Metric | None, Metric | None]
"""Those that screen the rows and the columns; None if there is none, or no need."""


def find_metrics(design: Design) -> Metrics:
    """Those that even a short path repays."""
    (rows, columns), source = design.shape, design.source
    kernels = int(source.bounds[1]) if source.terms[0, 0] in RADIAL else 0
    of_rows = of_columns = None
    if rows >= SMALLEST_SCREENED:
        if kernels and (kernels == columns - 1 or columns > _MOST_GENERAL_COLUMNS):
            among_centres = _kernel_among(source, source.column_points, source.row_points)
            of_rows = Metric(among_centres, kernels, None, columns - kernels)
        elif rows > _MOST_UNSCREENED_ROWS:
            of_rows = _leverage_metric(design)
    if kernels >= SMALLEST_SCREENED:
        centres = source.column_points[:, :kernels].copy()
        of_columns = Metric(_kernel_among(source, source.row_points, centres), kernels)
    return of_rows, of_columns


def later_metrics(metrics: Metrics, design: Design, weights: Floats | None = None) -> Metrics:
    """Once a path has taken many pivots, a side without a metric may repay a general one.

    `weights` are for a path in the quantile, as in `Metric.with_means`.
    """
    (rows, columns), (of_rows, of_columns) = design.shape, metrics
    if not of_rows and rows >= SMALLEST_SCREENED:
        of_rows = _leverage_metric(design)
    is_wide = columns > max(SMALLEST_SCREENED, rows / _MOST_ROWS_PER_COLUMN + 1)
    if not of_columns and is_wide and design.is_linear_model:
        euclidean = _euclidean_metric(design)
        of_columns = euclidean if weights is None else euclidean.with_means(weights)
    return of_rows, of_columns


def _kernel_among(source: Source, points: Floats, bounded: Floats) -> Source:
    """The first term's RKHS norm, which bounds a function everywhere since K(x, x) = 1.

    Its rows are the points at which a bound is wanted.
    """
    count = points.shape[1]
    return source._replace(
        terms=source.terms[:1],
        bounds=np.array([0, count]),
        row_points=bounded,
        row_ids=np.arange(bounded.shape[1]),
        column_points=points[: source.terms[0, 2]],
        column_ids=np.arange(count),
        column_origins=np.zeros(count),
        column_factors=np.ones(count),
    )


def _euclidean_metric(design: Design) -> Metric:
    """The length of the duals' change, with each column's length for its dual norm."""
    rows, columns = design.shape
    squares = sum(np.einsum("ij,ij->j", part, part) for _, part in design.blocks(CACHED_ENTRIES))
    lengths = np.sqrt(MARGIN * np.where(squares > 0, squares, rows))
    # A kernel is the identity on points that are far apart.
    points = np.arange(rows, dtype=np.float64)[:, None] * _FAR_APART
    identity = Design.of(Dictionary((Term.of_kernel("gaussian", points),)), points)
    return Metric(identity.source, columns - 1, lengths)


@one_blas_thread()
def _leverage_metric(design: Design) -> Metric | None:
    """The mean square over a sample of the rows, with each row's leverage for its dual norm.

    By Cauchy-Schwarz, the bound holds for any positive definite M; this one makes it tight.
    """
    rows, columns = design.shape
    if columns > _MOST_GENERAL_COLUMNS:
        return None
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
