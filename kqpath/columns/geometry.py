"""Distinct rows, the default bandwidth and well-spread centres.

All work on distinct rows in sorted order, so a weight of 2 equals a repeated row, and the
order of the rows does not matter.
"""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from .._types import Floats, Ints

_BANDWIDTH_SAMPLE = 400
_CANDIDATES_PER_CENTER = 10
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
_SD_PER_DEVIATION = 1.4826  # of a normal law


def distinct_rows(table: Floats, weights: Floats) -> tuple[Ints, Floats, Ints]:
    """Merge the equal rows of positive weight, sorted by their values.

    Returns the first index of each distinct row, its total weight, and for each row of `table`
    the position of its distinct row (-1 where the weight is 0).
    """
    kept = np.flatnonzero(weights)
    order = kept[np.argsort(table[kept, 0])]
    starts = np.ones(len(order), dtype=bool)
    leading = table[order, 0]
    # Sorting on every column is several times slower, and needed only if the first has ties.
    if (leading[1:] == leading[:-1]).any():
        order = kept[np.lexsort(table[kept].T[::-1])]
        starts[1:] = (table[order[1:]] != table[order[:-1]]).any(axis=1)
    group = np.full(len(table), -1)
    group[order] = np.cumsum(starts) - 1
    return order[starts], np.add.reduceat(weights[order], np.flatnonzero(starts)), group


def weighted_quantile(values: Floats, quantile: float, weights: Floats) -> float:
    """The smallest value with at least that share of the weight at or below it."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    # Rounding must not decide the side when the share is met exactly.
    return float(values[order[reached.searchsorted(quantile * reached[-1] * (1 - 1e-13))]])


def check_losses(residual: Floats, quantile: float) -> Floats:
    """Of each residual. The weighted quantile is the constant with the least sum of them."""
    return np.maximum(quantile * residual, (quantile - 1) * residual)


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equal weights that would be as informative."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares**2).sum())


def sample_size(weights: Floats) -> float:
    """The sum of the weights, or their effective size if that is larger."""
    return max(float(weights.sum()), effective_size(weights))


def is_constant(values: Floats) -> np.ndarray:
    """For each column, but for rounding. Fractions that fit in float32 have that type's."""
    size = np.abs(values).max(axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        is_single = (values == values.astype(np.float32)).all(axis=0)
        is_single &= (values != values.round()).any(axis=0)
        unit = np.where(is_single, np.spacing(size.astype(np.float32)), np.spacing(size))
    return np.ptp(values, axis=0) <= _ROUNDING_STEPS * unit


def typical_residual(residual: Floats, loss: float) -> float:
    """The scale on which solvers tell a tie. Unlike the loss, it ignores a wild y."""
    sizes = np.abs(residual[residual != 0])
    middle = len(sizes) // 2
    return min(float(np.partition(sizes, middle)[middle]), loss) if len(sizes) else loss


def median_distance(X: Floats, weights: Floats) -> float:
    """The weighted median distance between unequal rows, or 1 if all rows are equal."""
    rows, totals, _ = distinct_rows(X, weights)
    if len(rows) == 1:
        return 1.0
    sample, totals = reweighted_sample(totals, _BANDWIDTH_SAMPLE)
    first, second = np.triu_indices(len(sample), 1)
    shares = totals / totals.max()
    return weighted_quantile(pdist(X[rows[sample]]), 0.5, shares[first] * shares[second]) or 1.0


def default_bandwidth(X: Floats, weights: Floats) -> Floats:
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


def _extent(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """A feature's median, its spread and its widest gap. Wild values widen none of them much."""
    median, deviation = _median_and_deviation(values, weights)
    distances = np.minimum(np.abs(values - median) / deviation, _WILD_DISTANCE)
    spread = deviation * np.sqrt(np.average(distances**2, weights=weights))
    gaps = np.diff(np.sort(values))
    return median, spread, gaps[gaps <= _WILD_DISTANCE * deviation].max(initial=0.0)


def _median_and_deviation(values: Floats, weights: Floats) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ, or else 1."""
    median = weighted_quantile(values, 0.5, weights)
    away = values != median
    if not away.any():
        return median, 1.0
    return median, weighted_quantile(np.abs(values[away] - median), 0.5, weights[away])


def median_and_spread(values: Floats, weights: Floats) -> tuple[float, float]:
    """A centre and a unit that wild values hardly move: of a normal law, its mean and sd."""
    median, deviation = _median_and_deviation(values, weights)
    return median, _SD_PER_DEVIATION * deviation


def spread_centers(X: Floats, weights: Floats, count: int) -> Ints:
    """Rising indices of `count` distinct rows that cover the data, or of all if fewer.

    Each is the farthest from those before it, within a weighted sample. The sample keeps the
    cost independent of the number of rows, and keeps outliers from taking all the centres.
    """
    rows, totals, _ = distinct_rows(X, weights)
    if count < len(rows):
        rows = rows[weighted_sample(totals, _CANDIDATES_PER_CENTER * count)]
        rows = rows[farthest_first(X[rows], count)]
    return np.sort(rows)


def farthest_first(points: Floats, count: int, radius: float = np.inf) -> Ints:
    """Positions of points, each the farthest from those before it.

    There are `count` of them, or more if that leaves some point beyond `radius` from them all.
    """
    chosen, distance = [len(points) // 2], np.full(len(points), np.inf)
    while len(chosen) < len(points):
        distance = np.minimum(distance, cdist(points[chosen[-1:]], points, "sqeuclidean")[0])
        distance[chosen[-1]] = -1.0
        if len(chosen) >= count and distance.max() <= radius**2:
            break
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


def weighted_sample(weights: Floats, size: int) -> Ints:
    """Rising positions of a fixed draw without replacement, with chances by weight."""
    if len(weights) <= size:
        return np.arange(len(weights))
    waits = np.random.default_rng(0).standard_exponential(len(weights)) / weights
    return np.sort(np.argpartition(waits, size)[:size])


def reweighted_sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """A weighted sample, and the weights by which it stands for all the rows."""
    rows = weighted_sample(weights, size)
    if len(rows) < len(weights):  # the draw has already favoured the heavy rows
        weights = np.maximum(weights, weights.sum() / size)
    return rows, weights[rows]
