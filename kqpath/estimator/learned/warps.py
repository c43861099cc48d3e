"""Rising maps. One family, from straight to logarithmic, serves features and response alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from .rows import moments

# That of an even split. By its own spread, a rare level would lie far from every other row.
_INDICATOR_SPREAD = 0.5

NO_FOCUS = np.empty(0)


def bend(share: Floats, curvature: Floats | float) -> Floats:
    """A map of [0, 1] onto itself, whose slope is exp(curvature) times as large at 0 as at 1."""
    curvature = _nonzero(curvature)
    return np.log1p(np.expm1(curvature) * share) / curvature


def unbend(bent: Floats, curvature: Floats | float) -> Floats:
    curvature = _nonzero(curvature)
    return np.expm1(curvature * bent) / np.expm1(curvature)


def _nonzero(curvature: Floats | float) -> Floats:
    return np.where(np.abs(curvature) < 1e-9, 1e-9, curvature)


def magnify(share: Floats, focus: Floats) -> Floats:
    """A map of [0, 1] onto itself that is steepest around focus = (place, width), if any."""
    if not len(focus):
        return share
    low, high = np.arcsinh((np.array([0, 1]) - focus[0]) / focus[1])
    return ((np.arcsinh((share - focus[0]) / focus[1]) - low) / (high - low)).clip(0, 1)


def shares_of_range(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column on [0, 1], with its least value and its span, which is 1 for a constant."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    span = np.where(span > 0, span, 1.0)
    return (values - low) / span, low, span


def polyline(x: Floats, knots: Floats, values: Floats, slopes: Floats) -> Floats:
    """Linear interpolation, which goes on at the two slopes beyond the knots."""
    below, above = np.minimum(x - knots[0], 0), np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + slopes[0] * below + slopes[1] * above


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Each column magnified and bent within its training range, and standardised.

    Beyond the range it goes on at its mean slope: a bend says nothing of what lies there.
    """

    low: Floats
    span: Floats
    focus: Floats
    curvature: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def of(
        cls,
        X: Floats,
        weights: Floats,
        curvature: Floats,
        categorical: np.ndarray,
        focus: Floats = NO_FOCUS,
    ) -> Self:
        shares, low, span = shares_of_range(X)
        mean, spread = moments(bend(magnify(shares, focus), curvature), weights)
        return cls(
            low, span, focus, curvature, mean, np.where(categorical, _INDICATOR_SPREAD, spread)
        )

    def __call__(self, X: Floats) -> Floats:
        shares = (X - self.low) / self.span
        inside = shares[:, self._bent].clip(0, 1)
        shares[:, self._bent] += (
            bend(magnify(inside, self.focus), self.curvature[self._bent]) - inside
        )
        return (shares - self.mean) / self.spread

    @cached_property
    def _bent(self) -> Ints:
        return np.flatnonzero(self.curvature)
