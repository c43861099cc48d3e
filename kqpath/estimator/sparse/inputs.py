"""The rows and the response on which the sparse model's paths run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..._types import Floats, Ints
from ...columns.terms import Dictionary
from ...paths.problem import Problem
from ...weighted import distinct_rows, median_and_spread, mid_ranks

# Few enough that the ranks are a smooth function of the feature, even for small samples.
_RANK_KNOTS = 11


@dataclass(frozen=True, eq=False)
class SparseInputs:
    """What the terms read: the features held within the data's range, then their ranks.

    Wide kernels have huge coefficients, which cancel only within the range of the data.

    Attributes
    ----------
    low, high : ndarray of shape (n_features,)
        Infinite for a feature that extrapolates.
    knots : tuple of ndarray of shape (2, n_knots)
        For each feature, some values and their ranks in [0, 1]. Empty without ranks.
    y_center, y_scale : float
        The paths fit (y - y_center) / y_scale.
    """

    low: Floats
    high: Floats
    knots: tuple[Floats, ...]
    y_center: float
    y_scale: float

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats, unbounded: Ints, ranks: bool) -> Self:
        used = weights > 0
        X, y, weights = X[used], y[used], weights[used]
        low, high = X.min(axis=0), X.max(axis=0)
        low[unbounded], high[unbounded] = -np.inf, np.inf
        knots = tuple(_rank_knots(column, weights) for column in X.T) if ranks else ()
        return cls(low, high, knots, *median_and_spread(y, weights))

    def transform(self, X: Floats) -> Floats:
        X = np.clip(X, self.low, self.high)
        return np.column_stack([X, *(self._rank(j, X[:, j]) for j in range(len(self.knots)))])

    def problem(self, X: Floats, y: Floats, weights: Floats) -> tuple[Problem, Ints]:
        """The distinct rows, with no columns yet, and the position among them of each row."""
        y = (y - self.y_center) / self.y_scale
        given = Problem(X, y, weights, 0.5, True, Dictionary(()), np.arange(0))
        rows, totals, group = distinct_rows(np.column_stack([X, y]), weights)
        counts = totals * (given.n_samples / totals.sum())
        return replace(given, X=self.transform(X[rows]), y=y[rows], sample_weight=counts), group

    def value_at_rank(self, feature: int, rank: float) -> float:
        values, ranks = self.knots[feature]
        grid = np.interp(np.linspace(0, 1, 401), ranks, values)
        return float(np.interp(rank, self._rank(feature, grid), grid))

    def _rank(self, feature: int, column: Floats) -> Floats:
        values, curve = self.knots[feature][0], self._rank_curves[feature]
        return 0 * column if curve is None else curve(np.clip(column, values[0], values[-1]))

    @cached_property
    def _rank_curves(self) -> list[PchipInterpolator | None]:
        return [PchipInterpolator(*knots) if knots.shape[1] > 1 else None for knots in self.knots]


def _rank_knots(column: Floats, weights: Floats) -> Floats:
    values, position = np.unique(column, return_inverse=True)
    if len(values) == 1:
        return np.zeros((2, 1))
    shares = np.bincount(position, weights)
    ranks = mid_ranks(shares)
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    # The margin keeps rounding from choosing between two values.
    kept = np.unique(ranks.searchsorted(np.linspace(0, 1, _RANK_KNOTS) - 1e-12))
    return np.array([values[kept], ranks[kept]])
