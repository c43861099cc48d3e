"""The default bandwidths: a rule of thumb from X, which y then corrects.

A weight of 2 equals a repeated row, and neither the units nor the rows' order matter.
"""

import numpy as np
from scipy.spatial.distance import pdist

from .._types import Floats, Ints
from ..weighted import (
    distinct_rows,
    independent_count,
    median_and_deviation,
    reweighted_sample,
    sample_size,
    weighted_quantile,
)
from .length_scales import SAMPLE_ROWS, learn_length_scales

_DISTANCE_SAMPLE = 400
# In median deviations (8 sd of a normal feature). What lies further off is a wild value.
_WILD_DISTANCE = 12.0
# In the same unit. A bandwidth that spanned a wider gap would be flat over the other rows.
_WIDEST_GAP = 50.0
# A constant's bandwidth over its size: no value that it takes in new rows then has any effect.
_CONSTANT_WIDTH = 1e9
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
    *,
    has_trend: bool = False,
) -> Floats:
    """One bandwidth for each column of X, in that column's units.

    Columns with the same number in `groups`, such as a factor's, share one. `linear` holds further
    columns, whose linear effects the kernel need not fit. `has_trend` says that the model also
    has a linear term in each column of X.
    """
    used = weights > 0
    X, y, weights = X[used], y[used], weights[used]
    linear = X[:, :0] if linear is None else linear[used]
    varies, linear = ~is_constant(X), linear[:, ~is_constant(linear)]
    bandwidth = _CONSTANT_WIDTH * np.abs(X).max(axis=0).clip(1, 1e308 / _CONSTANT_WIDTH)
    if not varies.any():
        return bandwidth
    groups = np.arange(len(varies)) if groups is None else groups
    X, groups = X[:, varies], np.unique(groups[varies], return_inverse=True)[1]
    rows, weights = _observations(np.column_stack([X, linear]), y, weights)
    X, y, linear = X[rows], y[rows], linear[rows]
    medians, own_spreads, own_gaps = np.transpose([_extent(x, weights) for x in X.T])
    spreads, gaps = np.zeros((2, groups.max() + 1))
    np.hypot.at(spreads, groups, own_spreads)
    np.maximum.at(gaps, groups, own_gaps)
    X = X - medians
    usual = spreads * _rule_of_thumb(X / spreads[groups], weights, len(spreads))
    data = X / usual[groups], y, weights, linear
    scales = learn_length_scales(*data, kernel, groups, gaps / usual, has_trend)
    bandwidth[varies] = (usual * scales)[groups]
    return bandwidth


def _observations(X: Floats, y: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """The distinct rows in a fixed order, repeated where they stand for several observations."""
    rows, totals, _ = distinct_rows(np.column_stack([X, y]), weights)
    count = min(independent_count(X[rows], y[rows], sample_size(weights)), SAMPLE_ROWS)
    if count <= len(rows):
        return rows, totals
    copies = np.ceil(totals / totals.sum() * count * (1 - 1e-9)).astype(np.int64)
    return rows.repeat(copies), (totals / copies).repeat(copies)


def _rule_of_thumb(Z: Floats, weights: Floats, n_features: int) -> float:
    """Half the median distance between rows, widened for many features and for few rows."""
    scarcity = _ROWS_PER_FEATURE * n_features / len(Z)
    return n_features**_WIDENING_POWER * (1 + scarcity) * median_distance(Z, weights) / 2


def median_distance(X: Floats, weights: Floats) -> float:
    """The weighted median distance between unequal rows, or 1 if all rows are equal."""
    rows, totals, _ = distinct_rows(X, weights)
    if len(rows) == 1:
        return 1.0
    sample, totals = reweighted_sample(totals, _DISTANCE_SAMPLE)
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
    """A feature's median, its spread and its widest gap. Wild values widen none of them much.

    A gap is what a step between values has over the least step, so even levels leave none.
    """
    median, deviation = median_and_deviation(values, weights)
    distances = np.minimum(np.abs(values - median) / deviation, _WILD_DISTANCE)
    spread = deviation * np.sqrt(np.average(distances**2, weights=weights))
    steps = np.diff(np.unique(values))
    return median, spread, np.ptp(steps[steps <= _WIDEST_GAP * deviation])
