"""The centre of the response: a broad smooth, with local experts where they gain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats
from ..workers import Workers
from .experts import Experts, Remainder
from .kernel import Covariance
from .smooth import Estimate, Smooth

# Standard deviations of a feature by which the smooth follows its slope past the data.
_MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class Location:
    """`low` and `high` are the corners of the training rows' box.

    Outside it the mean levels off and the detail fades. The variance grows by as much as the
    process is expected to move over that distance.
    """

    low: Floats
    high: Floats
    broad: Smooth
    experts: Experts | None = None

    @classmethod
    def fit(
        cls,
        covariance: Covariance,
        centers: Floats,
        Z: Floats,
        free: Floats,
        u: Floats,
        weights: Floats,
    ) -> tuple[Self, Remainder, Estimate]:
        """The broad smooth alone, what it leaves, and its held-out estimates."""
        A = Z * covariance.rates
        broad = Smooth.fit(covariance, centers, A, free, u, weights)
        fitted = broad.predict(A, free)
        held_out = broad.held_out(fitted, u, weights)
        remainder = Remainder(Z, free, weights, u - fitted.mean, u - held_out.mean)
        return cls(Z.min(axis=0), Z.max(axis=0), broad), remainder, held_out

    def with_detail(
        self, covariance: Covariance, remainder: Remainder, u: Floats, pool: Workers
    ) -> tuple[Self, Estimate]:
        experts, detail = Experts.fit(covariance, self.broad, remainder, pool)
        held_out = Estimate(u - remainder.residual + detail.mean, detail.variance)
        return type(self)(self.low, self.high, self.broad, experts), held_out

    def inside(self, Z: Floats) -> Floats:
        return np.clip(Z, self.low, self.high)

    @property
    def slopes(self) -> Floats:
        """Of the free columns."""
        return self.broad.coef[len(self.broad.centers) + len(self.low) + 1 :]

    def predict(self, Z: Floats) -> Estimate:
        """Where the free columns are 0, so that each quantile is exactly linear in them."""
        free = np.zeros((len(Z), len(self.slopes)))
        inside, broad = self.inside(Z), self.broad.covariance
        beyond = Z - inside
        A = (inside + _MARGIN * np.tanh(beyond / _MARGIN)) * broad.rates
        if self.experts is None:
            mean, variance = self.broad.predict(A, free)
        else:
            detail, covariance = self.experts.predict(inside), self.experts.covariance
            left = covariance.at(np.sqrt(beyond**2 @ covariance.rates**2))
            most = covariance.signal + covariance.noise
            mean = self.broad.mean(A, free) + left * detail.mean
            variance = most - left**2 * (most - detail.variance)
        squared = beyond**2 @ broad.rates**2
        drift = broad.linear * squared + 2 * broad.signal * (1 - broad.at(np.sqrt(squared)))
        # However far away, a row is no less known than the response, whose variance is 1.
        return Estimate(mean, variance + drift / (1 + drift))
