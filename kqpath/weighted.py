"""Statistics and samples of weighted rows."""

import numpy as np

from ._types import Floats, Ints

_SD_PER_DEVIATION = 1.4826  # of a normal law
_ROUNDING_STEP = 2.0**-20

FEW_VALUES = 10
"""A column takes few values if it has at most this many, or one for every other row."""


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


def mid_ranks(weights: np.ndarray) -> Floats:
    """For sorted rows, the weight that lies before each, and half its own."""
    return weights.cumsum() - weights / 2


def check_losses(residual: Floats, quantile: float) -> Floats:
    """Of each residual. The weighted quantile is the constant with the least sum of them."""
    return np.maximum(quantile * residual, (quantile - 1) * residual)


def check_loss(residual: Floats, quantile: float, weights: Floats | None = None) -> float:
    """The weighted mean check (pinball) loss."""
    losses = check_losses(residual, quantile)
    return float(losses.mean() if weights is None else (losses * weights).sum() / weights.sum())


def best_constant(y: Floats, quantile: float, weights: Floats) -> tuple[float, float]:
    """The constant with the least check loss, and that loss."""
    best = weighted_quantile(y, quantile, weights)
    return best, check_loss(y - best, quantile, weights)


def typical_residual(residual: Floats, loss: float) -> float:
    """The scale on which solvers tell a tie. Unlike the loss, it ignores a wild y."""
    sizes = np.abs(residual[residual != 0])
    middle = len(sizes) // 2
    return min(float(np.partition(sizes, middle)[middle]), loss) if len(sizes) else loss


def effective_size(weights: Floats) -> float:
    """Kish's: the number of equal weights that would be as informative."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares**2).sum())


def design_effect(
    scores: Floats, weights: Floats, clusters: Ints, counts: Floats | float = 1.0
) -> float:
    """Kish's: how many observations are worth one independent one, if clusters err together.

    The scores have mean 0 and variance 1. Each row merges `counts` observations.
    """
    if (count := np.count_nonzero(np.bincount(clusters))) < 2:
        return 1.0
    sums = np.bincount(clusters, weights * scores)
    return max(float(sums @ sums / (weights**2 / counts).sum()) * count / (count - 1), 1.0)


def sample_size(weights: Floats) -> float:
    """The sum of the weights, or their effective size if that is larger."""
    return max(float(weights.sum()), effective_size(weights))


def independent_count(X: Floats, y: Floats, total: float) -> float:
    """How many independent observations some sorted, distinct rows of this sample size amount to.

    Equal rows are separate observations where x and y take few values, so that rows coincide by
    chance. Anywhere else they are copies, or survey weights, and show nothing new about the noise.
    """
    few = max(FEW_VALUES, len(y) / 2)
    distinct_x = 1 + np.diff(X, axis=0).any(axis=1).sum()
    return total if distinct_x <= few and len(np.unique(y)) <= few else float(len(y))


def median_and_deviation(values: Floats, weights: Floats) -> tuple[float, float]:
    """The median, and the median distance from it of the values that differ, or else 1."""
    median = weighted_quantile(values, 0.5, weights)
    away = values != median
    if not away.any():
        return median, 1.0
    return median, weighted_quantile(np.abs(values[away] - median), 0.5, weights[away])


def median_and_spread(values: Floats, weights: Floats) -> tuple[float, float]:
    """A centre and a unit that wild values hardly move: of a normal law, its mean and sd."""
    median, deviation = median_and_deviation(values, weights)
    return median, _SD_PER_DEVIATION * deviation


def weighted_sample(weights: Floats, size: int) -> Ints:
    """Rising positions of a fixed draw without replacement, with chances by weight."""
    return reweighted_sample(weights, size)[0]


def reweighted_sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """A weighted sample, and the weights by which it stands for all the rows.

    They are Horvitz and Thompson's: each row's own, over its chance of being drawn.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights.copy()
    waits = np.random.default_rng(0).standard_exponential(len(weights)) / weights
    order = np.argpartition(waits, size)
    rows = np.sort(order[:size])
    raised = weights[rows] / -np.expm1(-weights[rows] * waits[order[size]])
    return rows, raised * (weights.sum() / raised.sum())


def moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and standard deviation of each column, which is 1 for a constant."""
    shares = weights / weights.sum()
    mean = shares @ values
    spread = np.sqrt(shares @ (values - mean) ** 2)
    return mean, np.where(spread > 1e-12, spread, 1.0)


def rounded(values: Floats) -> Floats:
    """Standardised values without their last bits, which an optimiser would magnify.

    Those bits are all that a change of units leaves behind.
    """
    return np.round(values / _ROUNDING_STEP) * _ROUNDING_STEP


def rounded_weights(weights: Floats) -> Floats:
    """With mean 1, in single precision, and none so small that its inverse overflows."""
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), 1e-7).astype(np.float32).astype(np.float64)
