"""The distribution of the held-out, standardised residuals, taken all together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr, ndtri

from ..._types import Floats, Ints
from ...weighted import effective_size, weighted_quantile
from .warps import polyline

_SCORES = np.linspace(-5, 5, 501)  # the normal scores at which quantiles are tabled
# Quantiles are averaged over this many normal scores, divided by the cube root of the rows.
_SMOOTHING = 1.0
# Keeps the quantiles strictly rising, so that they can be inverted.
_LEAST_SLOPE = 1e-6
_UNIT_SLOPES = np.ones(2)


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Residuals in local deviations, up to the `fence`, and in `typical` ones beyond it.

    A residual larger than the whole tame range of y is wild, and owes nothing to the local scale.
    """

    fence: float
    typical: float

    def divide(self, residual: Floats, deviation: Floats) -> Floats:
        inside = residual.clip(-self.fence, self.fence)
        return inside / deviation + (residual - inside) / self.typical

    def multiply(self, z: Floats, deviation: Floats) -> Floats:
        inside = z.clip(-self.fence / deviation, self.fence / deviation)
        return inside * deviation + (z - inside) * self.typical


@dataclass(frozen=True, eq=False)
class Residuals:
    """The quantiles at _SCORES. Past the most extreme rows, the tails are normal."""

    table: Floats

    @classmethod
    def of(cls, z: Floats, weights: Floats) -> Self:
        order, size = np.argsort(z, kind="stable"), effective_size(weights)
        z, shares = z[order], weights[order] / weights.sum()
        # A new row falls below the i-th of n with probability i / (n + 1).
        levels = ((np.cumsum(shares) - shares / 2) * size + 0.5) / (size + 1)
        table = polyline(_SCORES, ndtri(levels), z, _UNIT_SLOPES)
        # On a logarithmic scale, wild residuals do not spill into the quantiles beside them.
        width = _SMOOTHING / np.cbrt(size) / (_SCORES[1] - _SCORES[0])
        table = 2 * np.sinh(gaussian_filter1d(np.arcsinh(table / 2), width, mode="nearest"))
        steps = np.maximum(np.diff(table), _LEAST_SLOPE * (_SCORES[1] - _SCORES[0]))
        middle = len(_SCORES) // 2
        below, above = -np.cumsum(steps[:middle][::-1])[::-1], np.cumsum(steps[middle:])
        return cls(table[middle] + np.concatenate([below, [0.0], above]))

    def at(self, scores: Floats) -> Floats:
        return polyline(scores, _SCORES, self.table, _UNIT_SLOPES)

    def score(self, z: Floats) -> Floats:
        return polyline(z, self.table, _SCORES, _UNIT_SLOPES)


def independent_size(errors: Floats, weights: Floats, folds: Ints | None) -> float:
    """How many independent rows these are worth. Those of a fold that err together count less."""
    size = effective_size(weights)
    if folds is None or (count := len(np.unique(folds))) == 1:
        return size
    sums = np.bincount(folds, weights * np.sign(errors - weighted_quantile(errors, 0.5, weights)))
    return size / max(float(sums @ sums / (weights @ weights)) * count / (count - 1), 1.0)


def spread_within(low: Floats, high: Floats, order: Floats) -> Floats:
    """For each row, a value between its limits, so that together they are spread like a normal.

    The residual of a row at an atom is known only to lie in an interval. Rows that are next to
    each other in `order` get values far apart, which adds less noise than a random draw.
    """
    z, wide = high.copy(), np.flatnonzero(high > low + 1e-9)
    wide = wide[np.argsort(order[wide], kind="stable")]
    draws = (0.5 + np.arange(len(wide)) * (np.sqrt(5) - 1) / 2) % 1
    low, high = low[wide], high[wide]
    below, above = ndtr(np.clip(low, -6, 5)), ndtr(np.clip(high, -5, 6))
    z[wide] = np.clip(ndtri(below + draws * (above - below)), low, high)
    return z
