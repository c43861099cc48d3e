"""Numbers, booleans and dates: standardised, with outliers softly clipped and gaps filled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._types import Floats
from ..columns.bandwidth import is_constant
from ..gaps import usual_range
from ..weighted import weighted_quantile


@dataclass(frozen=True, eq=False)
class Numeric:
    """The map (clipped x - mean) / scale, and a second column that marks missing values.

    Attributes
    ----------
    mean, scale : float
        A constant has an infinite scale, so that it never has an effect.
    fill : float
        What stands for a missing value: the median.
    low, high : float
        The fences, between which x is left as it is.
    marks_missing : bool
        Whether the training rows had missing values.
    """

    mean: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    marks_missing: bool = False

    @classmethod
    def of(cls, values: Floats, weights: Floats, clip: bool) -> Self:
        """Learn from the rows of positive weight."""
        present = ~np.isnan(values)
        if not present.any():
            return cls(scale=np.inf)
        values, shares = values[present], weights[present] / weights[present].sum()
        median, marks = weighted_quantile(values, 0.5, shares), not present.all()
        if is_constant(values):
            return cls(median, np.inf, median, marks_missing=marks)
        low, high = fences(values, shares) if clip else (-np.inf, np.inf)
        clipped = softly_clipped(values, low, high)
        # Not a matrix product, whose rounding would depend on the layout of X.
        mean, span = (shares * clipped).sum(), np.ptp(clipped)
        scale = span * np.sqrt((shares * ((clipped - mean) / span) ** 2).sum())
        return cls(float(mean), float(scale), median, low, high, marks)

    @property
    def suffixes(self) -> list[str]:
        """What each column that it could give adds to the feature's name."""
        return ["", "=missing"][: 1 + self.marks_missing]

    def restore(self, standard: Floats) -> Floats:
        """Standardised values in the units of X."""
        clipped = self.mean + standard * (self.scale if self.scale < np.inf else 0.0)
        inside = np.clip(clipped, self.low, self.high)
        with np.errstate(divide="ignore"):
            room = np.maximum(1 - np.abs(clipped - inside) / (self.high - self.low), 0)
            return inside + (clipped - inside) / room


def softly_clipped(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Past a fence, values keep their order, but stay within the distance between the fences."""
    inside = np.clip(values, low, high)
    excess = values - inside
    return inside + excess / (1 + np.abs(excess) / (high - low))


def fences(values: Floats, shares: Floats) -> tuple[float, float]:
    """The range of the values that are not outliers."""
    low, high = usual_range(values, shares)
    if is_constant(np.array([low, high])):
        return float(values.min()), float(values.max())
    return low, high
