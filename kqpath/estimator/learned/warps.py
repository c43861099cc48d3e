"""One family of rising maps, from straight to logarithmic, for features and response alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats
from .rows import moments


def bend(share: Floats, curvature: Floats | float) -> Floats:
    """A map of [0, 1] onto itself, whose slope is exp(curvature) times as large at 0 as at 1."""
    curvature = _nonzero(curvature)
    return np.log1p(np.expm1(curvature) * share) / curvature


def bend_slope(share: Floats, curvature: Floats | float) -> Floats:
    curvature = _nonzero(curvature)
    growth = np.expm1(curvature)
    return growth / (curvature * (1 + growth * share))


def unbend(bent: Floats, curvature: Floats | float) -> Floats:
    curvature = _nonzero(curvature)
    return np.expm1(curvature * bent) / np.expm1(curvature)


def _nonzero(curvature: Floats | float) -> Floats:
    return np.where(np.abs(curvature) < 1e-9, 1e-9, curvature)


def shares_of_range(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column on [0, 1], with its least value and its span."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    span = np.where(span > 0, span, 1.0)
    return (values - low) / span, low, span


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Each column bent within its training range, straight beyond it, and standardised."""

    low: Floats
    span: Floats
    curvature: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, X: Floats, weights: Floats, curvature: Floats, categorical: np.ndarray) -> Self:
        shares, low, span = shares_of_range(X)
        mean, spread = moments(bend(shares, curvature), weights)
        return cls(low, span, curvature, mean, np.where(categorical, INDICATOR_SPREAD, spread))

    def __call__(self, X: Floats) -> Floats:
        shares = (X - self.low) / self.span
        bent = np.flatnonzero(self.curvature)
        given, curvature = shares[:, bent], self.curvature[bent]
        inside = np.clip(given, 0, 1)
        shares[:, bent] = bend(inside, curvature) + (given - inside) * bend_slope(inside, curvature)
        return (shares - self.mean) / self.spread


INDICATOR_SPREAD = 0.5
"""That of an even split. By its own spread, a rare level would lie far from every other row."""
