"""Numbers, booleans and dates: standardised, with wild values tamed and gaps filled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats
from ...columns.geometry import weighted_quantile

# The bulk leaves out at most this share at each end. It is the share of wild cells that can be
# told from a real tail; a normal feature is then untouched out to 4.9 standard deviations.
_TAIL = 0.05
# Values within this many units in the last place are one value, reached by different sums.
_ROUNDING = 16


@dataclass(frozen=True, eq=False)
class Numeric:
    """The map (tamed(x) - mean) / scale, and a second column that marks missing values.

    Attributes
    ----------
    kind : "number", "boolean", "date" or "duration"
    mean, scale : float
        A constant has an infinite scale, so that it never has an effect.
    fill : float
        What stands for a missing value: the median.
    low, high : float
        The fences, between which x is left as it is.
    marks_missing : bool
        Whether the training rows had missing values.
    """

    kind: str
    mean: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    marks_missing: bool = False

    @classmethod
    def of(cls, kind: str, values: Floats, weights: Floats, tame: bool) -> Self:
        """Learn from the rows of positive weight."""
        present = ~np.isnan(values)
        if not present.any():
            return cls(kind, scale=np.inf)
        values, shares = values[present], weights[present] / weights[present].sum()
        median, marks = weighted_quantile(values, 0.5, shares), not present.all()
        if _is_constant(values):
            return cls(kind, median, np.inf, median, marks_missing=marks)
        low, high = _fences(values, shares) if tame else (-np.inf, np.inf)
        tamed = tamed_values(values, low, high)
        # Not a matrix product, whose rounding would depend on the layout of X.
        mean, span = (shares * tamed).sum(), np.ptp(tamed)
        scale = span * np.sqrt((shares * ((tamed - mean) / span) ** 2).sum())
        return cls(kind, float(mean), float(scale), median, low, high, marks)

    @property
    def suffixes(self) -> list[str]:
        """What each column that it could give adds to the feature's name."""
        return ["", "=missing"][: 1 + self.marks_missing]

    def restore(self, standard: Floats) -> Floats:
        """Standardised values in the units of X."""
        tamed = self.mean + standard * (self.scale if self.scale < np.inf else 0.0)
        inside = np.clip(tamed, self.low, self.high)
        with np.errstate(divide="ignore"):
            room = np.maximum(1 - np.abs(tamed - inside) / _reach(self.low, self.high), 0)
            return inside + (tamed - inside) / room


def tamed_values(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Past a fence, values keep their order and, at first, their slope, but stay within reach."""
    inside = np.clip(values, low, high)
    excess = values - inside
    return inside + excess / (1 + np.abs(excess) / _reach(low, high))


def _reach(low: Floats | float, high: Floats | float) -> Floats | float:
    """The width of the bulk, which lies midway between the fences."""
    return (high - low) / 3


def _fences(values: Floats, shares: Floats) -> tuple[float, float]:
    """One width of the bulk beyond each of its ends.

    The bulk is judged by distinct values, so that neither a pile of zeros nor a code such as 9999
    can set it. Where these are too few to trim, it is judged by weight.
    """
    distinct = np.unique(values)
    trimmed = int(_TAIL * len(distinct))
    inner = distinct[max(trimmed, 1) : len(distinct) - max(trimmed, 1)]
    ends = [weighted_quantile(values, level, shares) for level in (2 * _TAIL, 1 - 2 * _TAIL)]
    bulk = np.array([*inner[:1], *inner[-1:], *ends])
    if _is_constant(bulk):
        bulk = distinct
    return float(bulk.min() - np.ptp(bulk)), float(bulk.max() + np.ptp(bulk))


def _is_constant(values: Floats) -> bool:
    """Fractions that all fit in float32 have that type's rounding."""
    size = np.abs(values).max()
    with np.errstate(over="ignore"):
        is_single = (values == values.astype(np.float32)).all() and (values % 1).any()
    unit = np.spacing(np.float32(size) if is_single else size)
    return bool(np.ptp(values) <= _ROUNDING * float(unit))
