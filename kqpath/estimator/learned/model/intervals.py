"""Ranges within which latent values are known to lie."""

from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints

# In standard deviations: a narrower interval is a point.
_POINT = 1e-2


class Intervals(NamedTuple):
    low: Floats
    high: Floats

    @property
    def is_wide(self) -> np.ndarray:
        """Of standardised intervals: whether they are more than a point."""
        return self.high - self.low > _POINT

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest finite end."""
        ends = np.concatenate([end[np.isfinite(end)] for end in self])
        return float(ends.min()), float(ends.max())

    def take(self, rows: Ints) -> "Intervals":
        return Intervals(self.low[rows], self.high[rows])
