"""A second smooth, which corrects the location's own standard deviation locally."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from ...weighted import effective_size
from .kernel import Covariance
from .residuals import independent_size
from .rows import moments
from .smooth import Smooth, place_centers

# Fewer than the location's, since errors say less of a scale than values do of a mean.
_CENTERS = 100
# Each fold costs a fit, so further ones are left out together with these.
_MOST_FOLDS = 10
# The smooth is of the root of the absolute error. It may fall to this share of its mean, and a
# root counts up to this multiple of the mean, which is 11 normal standard deviations.
_LEAST_ROOT, _MOST_ROOT = 0.3, 4.0
# Held-out rows still helped to choose the covariances, so new rows err more: by this many times
# the root of the features, over the rows. Set for 80% bands to cover 80% on 35 and on 80 rows.
_OPTIMISM = 1.5
# A 90% band from the mean and spread of n normal values needs about 1 + 4 / n times their variance.
# The residuals' table allows for that, but as if every row were independent.
_STUDENT = 4.0
_NORMAL_ROOT = 0.8222  # the mean root of the absolute value of a standard normal


def error_roots(errors: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """Standardised roots of absolute errors, which are nearly normal; their mean and spread."""
    roots = np.sqrt(np.abs(errors)) + 1e-3
    roots = np.minimum(roots, _MOST_ROOT * (weights @ roots) / weights.sum())
    mean, spread = moments(roots, weights)
    return (roots - mean) / spread, float(mean), float(spread)


@dataclass(frozen=True, eq=False)
class Scale:
    """Its features F are Z and then the location's level.

    The free columns are in its fit but not in its value: their part is left to the paths' slopes.
    """

    smooth: Smooth
    mean: float
    spread: float
    from_splits: bool

    @classmethod
    def fit(
        cls,
        covariance: Covariance,
        F: Floats,
        free: Floats,
        errors: Floats,
        weights: Floats,
        folds: Ints | None,
    ) -> tuple[Self, Floats]:
        """The scale, and each row's factor had its fold, or else the row, been left out."""
        roots, mean, spread = error_roots(errors, weights)
        A = F * covariance.rates
        centers = place_centers(A, weights, _CENTERS)
        smooth = Smooth.fit(covariance, centers, A, free, roots, weights)
        held_out = smooth.held_out(A, free, roots, weights)[1].mean - free @ smooth.slopes
        if folds is not None and folds.any():
            for fold in range(min(folds.max() + 1, _MOST_FOLDS)):
                out = folds % _MOST_FOLDS == fold
                rest = (values[~out] for values in (A, free, roots, weights))
                held_out[out] = Smooth.fit(covariance, centers, *rest).mean(A[out])
            # Errors within a fold are alike. Trust that pattern as far as it holds in the others.
            weighted = weights * held_out
            spread *= float(np.clip(weighted @ roots / (weighted @ held_out + 1e-12), 0, 1))
        scale = cls(smooth.mean_only(), mean, spread, folds is not None)
        factors = scale._factor(held_out)
        size = effective_size(weights)
        unsteady = _STUDENT * (1 / independent_size(errors, weights, folds) - 1 / size)
        wider = np.sqrt(1 + _OPTIMISM * np.sqrt(F.shape[1]) / size + unsteady)
        return replace(scale, mean=wider * mean, spread=wider * spread), factors

    def deviation(self, F: Floats, variance: Floats, added: Floats) -> Floats:
        """From the location's variances. Rows left out alone say nothing of the way beyond them."""
        squared = self._factor(self.smooth.mean(F * self.smooth.covariance.rates)) ** 2
        return np.sqrt(squared * variance + (squared if self.from_splits else 1.0) * added)

    def _factor(self, standard: Floats) -> Floats:
        """Near 1 where the location's own deviation is right. Its floor is soft, with no kink."""
        root, least = self.mean + self.spread * standard, _LEAST_ROOT * self.mean
        soft = least * (1 + np.logaddexp(0, 4 * (root / least - 1)) / 4)
        return (soft / _NORMAL_ROOT) ** 2
