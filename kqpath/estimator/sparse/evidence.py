"""The search's one principle: fits differ only as far as their paired held-out losses show it."""

from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats
from ...paths.problem import Problem
from ...selection import independent_rows
from .folds import Fold

# Standard errors by which a fit must trail the best to be out of the running.
_CLEARLY = 2.0
# In units of y's spread. It makes perfect fits tie, whatever their rounding.
_ROUNDING = 1e-9


class Comparison(NamedTuple):
    """Each fit's held-out loss above the best one's, and the standard error of that difference."""

    excess: Floats
    error: Floats

    @property
    def clearly_worse(self) -> np.ndarray:
        return self.excess > _CLEARLY * self.error

    def weights(self) -> Floats:
        """How plausibly each fit is the best; they sum to 1.

        All share the typical error of those still in the running. With its own, a fit that is
        wild on one row would never be more than one standard error behind.
        """
        z = self.excess / np.median(self.error[~self.clearly_worse])
        weights = np.where(z < _CLEARLY, np.exp(-z * z / 2), 0.0)
        return weights / weights.sum()


class HeldOut(NamedTuple):
    """The test rows of all the folds, and the number of observations that they amount to."""

    y: Floats
    weights: Floats
    quantile: float
    size: float

    @classmethod
    def of(cls, data: Problem, folds: list[Fold]) -> Self:
        rows, weights = (
            np.concatenate(part) for part in zip(*(f.test for f in folds), strict=True)
        )
        size = independent_rows(data) * len(np.unique(rows)) / len(data.y)
        return cls(data.y[rows], weights / weights.sum(), data.quantile, size)

    def scores(self, values: Floats) -> Floats:
        return self._losses(values) @ self.weights

    def compare(self, values: Floats) -> Comparison:
        """`values` are fits by rows."""
        losses = self._losses(values)
        differences = losses - losses[(losses @ self.weights).argmin()]
        excess = differences @ self.weights
        variance = (differences - excess[:, None]) ** 2 @ self.weights
        return Comparison(excess, np.sqrt(variance / self.size) + _ROUNDING)

    def most_typical(self, values: Floats, weights: Floats) -> int:
        """The fit nearest to the blend. The one with the least loss is often just lucky."""
        distances = np.where(weights > 0, (values - weights @ values) ** 2 @ self.weights, np.inf)
        return int(np.isclose(distances, distances.min(), rtol=1e-6, atol=_ROUNDING**2).argmax())

    def _losses(self, values: Floats) -> Floats:
        residuals = self.y - values
        return np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)
