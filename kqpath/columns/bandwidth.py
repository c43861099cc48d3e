"""The default bandwidth. A weight of 2 equals a repeated row, and the rows' order is ignored."""

import numpy as np
from scipy.spatial.distance import pdist

from .._types import Floats, Ints
from ..weighted import (
    distinct_rows,
    median_and_deviation,
    reweighted_sample,
    sample_size,
    weighted_quantile,
)

_BANDWIDTH_SAMPLE = 400
# In simulated gaps, a rising median sagged by up to 1.7 sd(y) over 3 bandwidths, and 0.2 over 1.5.
_BANDWIDTHS_PER_GAP = 1.5
# In median deviations (8 sd of a normal feature). What lies further off is a wild value.
_WILD_DISTANCE = 12.0
# A sample resolves less detail in more dimensions. Set on 15 real tables, none of them the
# paper's, cut to 35 to 2,000 rows: 0 lost 5% of test loss, and 1/2 lost on the largest samples.
_WIDENING_POWER = 1 / 3
# And less again with fewer rows for each feature than this. On 16 such tables, cut to 40 to 700
# rows, that took up to 4% off the test loss, and anything from 5 to 15 did about as well.
_ROWS_PER_FEATURE = 10
# Values within this many units in the last place are one value, reached by different sums.
_ROUNDING_STEPS = 16
# Multiples of this, such as the halves of Julian dates, are taken as exact in float32.
_EXACT_FRACTION = 2.0**-10


def default_bandwidth(
    X: Floats,
    y: Floats,
    weights: Floats,
    kernel: str,
    groups: Ints | None = None,
    linear: Floats | None = None,
) -> Floats:
    """One bandwidth for each feature, in that feature's units.

    It is half the median distance between robustly standardised rows, widened for many features,
    for few rows, and to bridge the feature's gaps.
    """
    X, weights = X[weights > 0], weights[weights > 0]
    varies = ~is_constant(X)
    bandwidth = np.abs(X).max(axis=0, initial=1.0)  # so wide that a constant's rounding is lost
    if varies.any():
        X = X[:, varies]
        medians, scales, gaps = np.transpose([_extent(x, weights) for x in X.T])
        distance = median_distance((X - medians) / scales, weights)
        scarcity = _ROWS_PER_FEATURE * X.shape[1] / sample_size(weights)
        usual = X.shape[1] ** _WIDENING_POWER * (1 + scarcity) * distance / 2 * scales
        bandwidth[varies] = np.maximum(usual, gaps / _BANDWIDTHS_PER_GAP)
    return bandwidth


def median_distance(X: Floats, weights: Floats) -> float:
    """The weighted median distance between unequal rows, or 1 if all rows are equal."""
    rows, totals, _ = distinct_rows(X, weights)
    if len(rows) == 1:
        return 1.0
    sample, totals = reweighted_sample(totals, _BANDWIDTH_SAMPLE)
    first, second = np.triu_indices(len(sample), 1)
    shares = totals / totals.max()
    return weighted_quantile(pdist(X[rows[sample]]), 0.5, shares[first] * shares[second]) or 1.0


def is_constant(values: Floats) -> np.ndarray:
    """For each column, but for rounding. Long fractions that fit in float32 have that type's."""
    size = np.abs(values).max(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        is_single = (values == values.astype(np.float32)).all(axis=0)
        is_single &= (values % _EXACT_FRACTION != 0).any(axis=0)
        unit = np.where(is_single, np.spacing(size.astype(np.float32)), np.spacing(size))
    return np.ptp(values, axis=0) <= _ROUNDING_STEPS * unit


def _extent(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """A feature's median, its spread and its widest gap. Wild values widen none of them much."""
    median, deviation = median_and_deviation(values, weights)
    distances = np.minimum(np.abs(values - median) / deviation, _WILD_DISTANCE)
    spread = deviation * np.sqrt(np.average(distances**2, weights=weights))
    gaps = np.diff(np.sort(values))
    return median, spread, gaps[gaps <= _WILD_DISTANCE * deviation].max(initial=0.0)
