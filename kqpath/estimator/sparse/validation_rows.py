"""Fits compared by a Bayesian bootstrap of their held-out losses.

A fit wins a draw if it has the least loss under that draw's random row weights. All fits meet the
same weights, so only their paired differences matter. A fit that leads by a few standard errors
always wins, and one that is far off on a single row seldom does.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from ...paths.folds import Fold
from ...paths.problem import Problem
from ...selection import independent_rows
from ...weighted import check_losses

# The variance of a row's weight. 1 is the Bayesian bootstrap, but a fit also varies with its
# training rows. Set on simulations, and on small samples of ten large tables.
_VARIANCE = 3.0
# Squared distances within this factor of the least count as ties. Set on the same data.
_AS_NEAR = 1.2
# Rows share a weight in this many blocks, and are reweighted this many times.
_BLOCKS = _DRAWS = 250
# In units of y's spread. It lets the first of some equal fits win, whatever their rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class ValidationRows:
    """The test rows of all the folds. Each method takes some fits' values, as fits by rows."""

    y: Floats
    weights: Floats
    quantile: float
    blocks: Ints
    observations_per_row: float

    @classmethod
    def of(cls, data: Problem, folds: list[Fold]) -> Self:
        parts = zip(*(fold.test for fold in folds), strict=True)
        rows, weights = (np.concatenate(part) for part in parts)
        blocks = np.unique(rows, return_inverse=True)[1] % _BLOCKS
        observations = independent_rows(data) / np.count_nonzero(data.sample_weight)
        return cls(
            data.y[rows], weights / weights.sum(), data.quantile, blocks, float(observations)
        )

    def scores(self, values: Floats) -> Floats:
        return self._losses(values).sum(axis=1)

    def wins(self, values: Floats) -> Floats:
        """The share of the reweightings in which each fit has the least loss."""
        losses = self._losses(values)
        blocks = np.array([np.bincount(self.blocks, line) for line in losses - losses[0]])
        totals = blocks @ self._draws
        winners = (totals <= totals.min(axis=0) + _ROUNDING).argmax(axis=0)
        return np.bincount(winners, minlength=len(values)) / _DRAWS

    def most_typical(self, values: Floats, wins: Floats, df: Floats) -> int:
        """The simplest of the winners nearest to their average. The best fit is often lucky."""
        distances = np.where(wins > 0, (values - wins @ values) ** 2 @ self.weights, np.inf)
        is_near = distances <= _AS_NEAR * distances.min() + _ROUNDING**2
        return int(np.where(is_near, df, np.inf).argmin())

    def _losses(self, values: Floats) -> Floats:
        return self.weights * check_losses(self.y - values, self.quantile)

    @cached_property
    def _draws(self) -> Floats:
        shape = round(self.observations_per_row, 6) / _VARIANCE
        return np.random.default_rng(0).gamma(shape, 1 / shape, (self.blocks.max() + 1, _DRAWS))
