"""The units in which the estimator works, so that those of X and y do not matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from .._types import Floats
from ..columns.geometry import weighted_quantile

# Few enough that the ranks are a smooth function of the feature, even for small samples.
_RANK_KNOTS = 11
_WILD_ROWS = 2
_WILD_GAP = 5.0
_SD_PER_MEDIAN_DEVIATION = 1.4826


@dataclass(frozen=True, eq=False)
class Features:
    """The map from X to what the terms read: standardised features, then their ranks.

    Attributes
    ----------
    mean, scale : ndarray of shape (n_features,)
        A constant feature has an infinite scale, so that it never has an effect.
    knots : tuple of ndarray of shape (2, n_knots)
        For each feature, standardised values and their ranks in [0, 1]. Empty without ranks.
    """

    mean: Floats
    scale: Floats
    knots: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, X: Floats, weights: Floats, ranks: bool) -> Self:
        mean, span = _column_means(X, weights), np.ptp(X, axis=0)
        span[span == 0] = np.inf
        scale = span * np.sqrt(_column_means(((X - mean) / span) ** 2, weights) + np.isinf(span))
        columns = ((X - mean) / scale).T if ranks else ()
        return cls(mean, scale, tuple(_rank_knots(column, weights) for column in columns))

    @classmethod
    def unchanged(cls, n_features: int) -> Self:
        return cls(np.zeros(n_features), np.ones(n_features))

    def transform(self, X: Floats) -> Floats:
        standard = (X - self.mean) / self.scale
        ranks = (_ranks(standard[:, index], knots) for index, knots in enumerate(self.knots))
        return np.column_stack([standard, *ranks])

    def restore(self, standard: Floats) -> Floats:
        """Standardised features in the units of X."""
        return self.mean + standard * np.nan_to_num(self.scale, posinf=0.0)

    def value_at_rank(self, feature: int, rank: float) -> float:
        """The value of one feature, in the units of X, that has this rank."""
        values, ranks = self.knots[feature]
        grid = np.interp(np.linspace(0, 1, 401), ranks, values)
        standard = np.interp(rank, _ranks(grid, self.knots[feature]), grid)
        return float(self.mean[feature] + standard * self.scale[feature])


def _column_means(X: Floats, weights: Floats) -> Floats:
    """One by one, since a matrix product's rounding would depend on the other columns."""
    return np.array([(weights * column).sum() for column in X.T])


def response_units(y: Floats, weights: Floats) -> tuple[float, float]:
    """The median of y, and a standard deviation that outliers do not move."""
    median = weighted_quantile(y, 0.5, weights)
    away = y != median
    if not away.any():
        return median, 1.0
    deviation = weighted_quantile(np.abs(y[away] - median), 0.5, weights[away])
    return median, _SD_PER_MEDIAN_DEVIATION * deviation


def tame_wild_responses(X: Floats, y: Floats, counts: Floats) -> Floats:
    """y, with a lone value far beyond all others moved to the nearest of them.

    A quantile curve depends only on the side on which such a row lies, but its loss would drown
    the criteria, and a narrow kernel could chase it. A row whose x is as far out stays as it is,
    since the two may well agree.
    """
    wild = _is_wild(y, counts)
    if not wild.any():
        return y
    explained = np.any([_is_wild(column, counts) for column in X.T], axis=0)
    return np.where(explained, y, np.clip(y, y[~wild].min(), y[~wild].max()))


def _is_wild(values: Floats, counts: Floats) -> np.ndarray:
    share = (_WILD_ROWS + 0.5) / counts.sum()
    if share > 0.25:
        return np.zeros(len(values), dtype=bool)
    low, high = (weighted_quantile(values, level, counts) for level in (share, 1 - share))
    reach = _WILD_GAP * (high - low) or np.inf
    return (values < low - reach) | (values > high + reach)


def _rank_knots(column: Floats, weights: Floats) -> Floats:
    values, position = np.unique(column, return_inverse=True)
    if len(values) == 1:
        return np.zeros((2, 1))
    shares = np.bincount(position, weights)
    ranks = np.cumsum(shares) - shares / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    # The margin keeps rounding from choosing between two values.
    kept = np.unique(ranks.searchsorted(np.linspace(0, 1, _RANK_KNOTS) - 1e-12))
    return np.array([values[kept], ranks[kept]])


def _ranks(column: Floats, knots: Floats) -> Floats:
    values, ranks = knots
    if len(values) == 1:
        return np.zeros(len(column))
    return PchipInterpolator(values, ranks)(np.clip(column, values[0], values[-1]))
