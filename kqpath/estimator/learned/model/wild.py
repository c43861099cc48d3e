"""The wild responses' part of the distribution, which is the same at every x."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from ...._types import Floats


@dataclass(frozen=True, eq=False)
class WildValues:
    """A mixture gives each of the rising `values` its share, and the rest to the usual model.

    Attributes
    ----------
    usual_range : the least and the greatest y that is not wild
    size : how many observations a share of 1 stands for
    """

    values: Floats
    shares: Floats
    usual_range: Floats
    size: float

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0), np.empty(0), np.array([-np.inf, np.inf]), 1.0)

    def are_usual(self, y: Floats) -> np.ndarray:
        return y == y.clip(*self.usual_range)

    def usual_levels(self, levels: Floats) -> Floats:
        """The usual model's levels, where it lies between the wild values. Theirs pass 0 or 1."""
        return (levels - self.shares[self.values < self.usual_range[0]].sum()) / self._usual_share

    def quantiles(self, levels: Floats, usual: Callable[[Floats], Floats], n_rows: int) -> Floats:
        """Rows by levels, given the same of the usual model as a function of the levels.

        A level is reached at the least y that passes the first k wild values and the usual quantile
        of what they leave. The first rises with k and the second falls, so k is found by bisection.
        """
        if not len(self.values):
            return usual(levels)
        values, best = np.append(-np.inf, self.values), np.full((n_rows, levels.shape[1]), np.inf)
        low, high = np.zeros(best.shape, np.int64), np.full(best.shape, len(self.values))
        for _ in range(len(values).bit_length()):
            count = np.maximum((low + high) // 2, 0)
            left = (levels - self._cumulative[count]) / self._usual_share
            own = usual(left.clip(1e-300, 1 - 1e-16))
            own = np.where(left <= 0, -np.inf, np.where(left > 1 + 1e-12, np.inf, own))
            np.minimum(best, np.maximum(own, values[count]), out=best)
            is_past = values[count] >= own
            low, high = np.where(is_past, low, count + 1), np.where(is_past, count - 1, high)
        return best

    def scores(self, y: Floats, usual: Floats, side: Literal["left", "right"]) -> Floats:
        """The normal score of the chance to lie below y, or at or below it, given the usual one."""
        if not len(self.values):
            return usual
        below = self._cumulative[self.values.searchsorted(y, side)]
        with np.errstate(divide="ignore"):
            wild = np.log([below, self._cumulative[-1] - below])
        lower, upper = np.logaddexp(wild, np.log(self._usual_share) + log_ndtr([usual, -usual]))
        return np.where(lower < upper, 1, -1) * ndtri_exp(np.minimum(lower, upper))

    @cached_property
    def _cumulative(self) -> Floats:
        return np.append(0.0, self.shares.cumsum())

    @property
    def _usual_share(self) -> float:
        return float(1 - self._cumulative[-1])
