"""The centre of the response: a broad smooth, with local experts where they gain."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats
from ...weighted import weighted_quantile
from ..workers import Workers
from .experts import Experts, Remainder
from .frame import Latent
from .kernel import Covariance
from .smooth import Estimate, Smooth

# Standard deviations of a feature by which the smooth follows its slope past the data.
_MARGIN = 0.15
# Huber's usual limit of 1.35 standard deviations, in median absolute errors.
_HUBER_LIMIT = 2.0


class Draft(NamedTuple):
    """A broad smooth by least squares, from which either kind of location starts."""

    smooth: Smooth
    data: Latent
    fitted: Floats
    held_out: Estimate

    @classmethod
    def fit(cls, covariance: Covariance, centers: Floats, data: Latent) -> Self:
        A = data.Z * covariance.rates
        smooth = Smooth.fit(covariance, centers, A, data.free, data.u, data.weights)
        return cls(smooth, data, *smooth.held_out(A, data.free, data.u, data.weights))

    @property
    def remainder(self) -> Remainder:
        Z, free, u, weights = self.data
        return Remainder(Z, free, weights, u - self.fitted, u - self.held_out.mean)

    def robust(self) -> Self:
        """Fitted again with Huber's weights. A row's own weight never enters its held-out value."""
        data, (mean, variance) = self.data, self.held_out
        errors = np.abs(data.u - mean) / np.sqrt(variance)
        limit = _HUBER_LIMIT * weighted_quantile(errors, 0.5, data.weights) + 1e-12
        weights = data.weights / np.maximum(errors / limit, 1)
        return self.fit(self.smooth.covariance, self.smooth.centers, data._replace(weights=weights))


@dataclass(frozen=True, eq=False)
class Location:
    """`low` and `high` are the corners of the training rows' box.

    Outside it the mean levels off and the detail fades. The variance grows by as much as the
    process is expected to move over that distance.
    """

    low: Floats
    high: Floats
    broad: Smooth
    experts: Experts | None

    @classmethod
    def fit(cls, draft: Draft, detail: Covariance | None, pool: Workers) -> tuple[Self, Estimate]:
        """The location, and its estimate of each row had that row been left out.

        The draft's large errors are either detail, for the experts, or noise, to be discounted.
        """
        box = draft.data.Z.min(axis=0), draft.data.Z.max(axis=0)
        if detail is None:
            draft = draft.robust()
            return cls(*box, draft.smooth, None), draft.held_out
        experts, (mean, variance) = Experts.fit(detail, draft.smooth, draft.remainder, pool)
        return cls(*box, draft.smooth.mean_only(), experts), Estimate(draft.fitted + mean, variance)

    @property
    def detail(self) -> Covariance | None:
        return None if self.experts is None else self.experts.covariance

    def inside(self, Z: Floats) -> Floats:
        return Z.clip(self.low, self.high)

    def predict(self, Z: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance at the box, and the variance that the way beyond it adds.

        They are for free columns of 0, so that each quantile is exactly linear in those.
        """
        inside, broad = self.inside(Z), self.broad.covariance
        beyond = Z - inside
        A = (inside + _MARGIN * np.tanh(beyond / _MARGIN)) * broad.rates
        if self.experts is None:
            (mean, variance), faded = self.broad.predict(A), np.zeros(len(Z))
        else:
            detail, covariance = self.experts.predict(inside), self.experts.covariance
            left = covariance.at(np.sqrt(beyond**2 @ covariance.rates**2))
            mean, variance = self.broad.mean(A) + left * detail.mean, detail.variance
            faded = (1 - left**2) * (covariance.signal + covariance.noise - variance)
        squared = beyond**2 @ broad.rates**2
        drift = broad.linear * squared + 2 * broad.signal * (1 - broad.at(np.sqrt(squared)))
        # However far away, a row is no less known than the response, whose variance is 1.
        return mean, variance, faded + drift / (1 + drift)
