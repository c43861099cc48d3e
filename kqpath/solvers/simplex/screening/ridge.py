"""A kernel's metric, sharpened by ridge leverage scores (Alaoui and Mahoney, 2015).

A fit of wide kernels changes by far less than its RKHS norm does, since its coefficients cancel.
So the metric is the mean square over the rows of the part that some landmarks span, plus a small
share of the squared RKHS norm, which covers the rest. A row's dual norm is its ridge leverage.
The correlations are such a fit too, with the duals for coefficients and the centres for rows.
"""

import numpy as np
from scipy.linalg import block_diag, lapack

from ...._types import Floats, Ints
from ....columns.design import CACHED_ENTRIES, Design
from ....threads import one_blas_thread
from .metrics import MARGIN, SAMPLED_ROWS_PER_COLUMN, Metric, Metrics

# Landmarks for each active column, and the growth in their number that repays a new metric. The
# share is this many times the variance that they leave, for each landmark. On 10,000 to 20,000 rows
# of California housing, diamonds and protein, half or twice these did about as well.
_LANDMARKS_PER_COLUMN, _GROWTH, _RIDGE = 1.5, 2, 4.0
_FEWEST_LANDMARKS, _MOST_FEATURES, _MOST_ENTRIES = 8, 256, 2**23
# The columns' bound on diamonds was 1.3 times tighter at df 12, twice at 34 and ten times at 170.
_FEWEST_COLUMN_LANDMARKS = 80
# A landmark that the others explain to this share of its variance would add only rounding.
_LEAST_VARIANCE = 1e-8
_ROUNDING = 1e-10  # of the variance that they leave at a row


def sharper_metrics(metrics: Metrics, design: Design, n_active: int) -> Metrics:
    """With a new one in place of each kernel's metric that the basis has outgrown."""
    (of_rows, of_columns), rank = metrics, int(_LANDMARKS_PER_COLUMN * n_active) + _FEWEST_LANDMARKS
    if of_rows and _is_outgrown(of_rows, rank):
        of_rows = _ridge_metric(of_rows, design, rank, design.shape[0])
    is_due = rank >= _FEWEST_COLUMN_LANDMARKS and not design.is_linear_model
    if of_columns and is_due and _is_outgrown(of_columns, rank):
        of_columns = _ridge_metric(of_columns, Design(of_columns.source, {}), rank, design.shape[1])
    return of_rows, of_columns


def _is_outgrown(metric: Metric, rank: int) -> bool:
    most = min(_MOST_FEATURES, _MOST_ENTRIES / len(metric.source.column_ids)) - metric.n_unscreened
    return metric.is_kernel and _GROWTH * metric.rank <= rank <= most


@one_blas_thread()
def _ridge_metric(metric: Metric, design: Design, rank: int, n_lines: int) -> Metric:
    """The metric's ids are the design's columns. Lines past its rows are never screened."""
    n_rows, n_columns = design.shape
    n_kernels = n_columns - metric.n_unscreened
    landmarks, whitening = _landmarks(metric.matrix, n_kernels, rank)
    # The other columns, such as the intercept, are coordinates as they are.
    count, to_coordinates = len(landmarks), block_diag(whitening, np.eye(metric.n_unscreened))
    spanning = design.take(columns=np.append(landmarks, np.arange(n_kernels, n_columns)))

    sample = spanning.take(_spaced(n_rows, 2 * rank)).matrix() @ to_coordinates
    left = 1 - np.square(sample[:, :count]).sum(axis=1).mean()
    share = _RIDGE * max(left, _LEAST_VARIANCE) / count
    spectrum, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    spectrum, to_axes, leverage = spectrum.clip(0), to_coordinates @ axes, np.ones(n_lines)
    for rows, lines in spanning.blocks(CACHED_ENTRIES):
        squares = np.square(lines @ to_axes)
        left = 1 + np.square(lines[:, count:]).sum(axis=1) - squares.sum(axis=1)
        leverage[rows] = squares @ (1 / (spectrum + share)) + (left.clip(0) + _ROUNDING) / share

    of_kernels, of_others = np.split(to_axes * np.sqrt(spectrum), [count])
    kernels = metric.matrix.take(np.arange(n_kernels), landmarks)
    features = np.empty((n_columns, len(spectrum)))
    features[n_kernels:] = of_others
    for centres, lines in kernels.blocks(CACHED_ENTRIES):
        features[centres] = lines @ of_kernels
    largest = np.einsum("ij,ij->i", features, features).max() + share
    features /= largest**0.5
    dual_norms = np.sqrt(MARGIN * largest * leverage)
    return metric._replace(dual_norms=dual_norms, rank=rank).with_features(
        features, share / largest
    )


def _landmarks(kernel: Design, n_kernels: int, rank: int) -> tuple[Ints, Floats]:
    """Rising centres that span the others well, by a pivoted Cholesky factor of a sample.

    Also the matrix that takes a function's values there to orthonormal coordinates.
    """
    sample = _spaced(n_kernels, rank)
    gram = kernel.take(sample, sample).matrix()
    factor, pivots, found, _ = lapack.dpstrf(gram, _LEAST_VARIANCE, lower=True)
    count = min(rank, found)
    inverse = np.tril(lapack.dtrtri(factor[:count, :count], lower=True)[0])
    order = pivots[:count].argsort()
    return sample[pivots[order] - 1], inverse.T[order]


def _spaced(length: int, rank: int) -> Ints:
    return np.arange(0, length, max(length // (SAMPLED_ROWS_PER_COLUMN * rank), 1))
