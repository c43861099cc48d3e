"""A second smooth, which corrects the location's own standard deviation locally."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from .kernel import Covariance
from .rows import moments
from .smooth import Smooth, place_centers

_CENTERS = 100
# The smooth is of the root of the absolute error, and may fall to this share of its mean.
_LEAST_SHARE = 0.3
# Errors count up to this many times their mean root, which is 12 normal standard deviations.
_MOST_ROOT = 4.0


def error_roots(errors: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """Standardised roots of the absolute errors, which are nearly normal; their mean and spread."""
    roots = np.sqrt(np.abs(errors)) + 1e-6
    roots = np.minimum(roots, _MOST_ROOT * np.average(roots, weights=weights))
    mean, spread = moments(roots, weights)
    return (roots - mean) / spread, float(mean), float(spread) if np.ptp(roots) > 1e-9 else 0.0


@dataclass(frozen=True, eq=False)
class Scale:
    smooth: Smooth
    mean: float
    spread: float

    @classmethod
    def fit(
        cls, covariance: Covariance, F: Floats, errors: Floats, weights: Floats, folds: Ints | None
    ) -> tuple[Self, Floats]:
        """The scale, and each row's factor had its fold, or else the row, been left out."""
        roots, mean, spread = error_roots(errors, weights)
        A, none = F * covariance.rates, F[:, :0]
        centers = place_centers(A, weights, _CENTERS)
        smooth = Smooth.fit(covariance, centers, A, none, roots, weights)
        held_out = smooth.held_out(smooth.predict(A, none), roots, weights).mean
        if folds is not None and folds.any():
            for fold in np.unique(folds):
                out, rest = folds == fold, folds != fold
                part = Smooth.fit(
                    covariance, centers, A[rest], none[rest], roots[rest], weights[rest]
                )
                held_out[out] = part.mean(A[out], none[out])
            # Within a fold errors are alike, which the covariance took for a pattern.
            trust = np.clip(
                (weights * held_out) @ roots / ((weights * held_out) @ held_out + 1e-12), 0, 1
            )
            spread *= trust
        scale = cls(smooth, mean, spread)
        return scale, scale._factor(held_out)

    def predict(self, F: Floats) -> Floats:
        return self._factor(self.smooth.mean(F * self.smooth.covariance.rates, F[:, :0]))

    def _factor(self, standard: Floats) -> Floats:
        """Near 1 where the location's own deviation is right."""
        root, least = self.mean + self.spread * standard, _LEAST_SHARE * self.mean
        soft = least * (1 + np.logaddexp(0, 4 * (root / least - 1)) / 4)
        return (soft / _NORMAL_ROOT) ** 2


_NORMAL_ROOT = 0.8222  # the mean root of the absolute value of a standard normal
