"""The centre of the latent response: a regression, with local experts where they gain."""

from dataclasses import dataclass
from typing import NamedTuple

from ...._types import Floats
from ..terms.coordinates import Coordinates
from .experts import Experts
from .regression import Regression


class Prediction(NamedTuple):
    """The latent mean of each row, and the variance of a new observation about it.

    Attributes
    ----------
    center, variance : what they would be if the linear inputs were at their means
    linear : what the linear inputs add to the center
    drift : the further variance of a row that lies beyond the training range
    of_time : the part of the variance that comes from the processes
    """

    center: Floats
    linear: Floats
    variance: Floats
    drift: Floats
    of_time: Floats


@dataclass(frozen=True, eq=False)
class Location:
    """It blends the plain regression with a `share` of the one that has experts beside it.

    In files of version 3, the blend of their variances `is_geometric`.
    """

    regression: Regression
    noise: float
    coordinates: Coordinates
    experts: Experts | None = None
    share: float = 0.0
    is_geometric: bool = False

    def predict(self, X: Floats) -> Prediction:
        center, fit_variance = self.regression.predict_centred(X)
        fit_variance += self.regression.variance_of_levels(X) + self.regression.missed_variance(X)
        of_time = self.noise * self.regression.variance_of_time(X)
        variance = self.noise * (1 + fit_variance)
        if self.experts is not None:
            detail, neighbours = self.experts.predict(self.coordinates(X, go_on=True))
            center += self.share * detail
            variance *= self.variance_left(self.experts.variance_share(neighbours))
        drift = self.regression.drift(X, self.noise)
        return Prediction(
            center, self.regression.linear_part(X), variance + of_time, drift, of_time
        )

    def variance_left(self, by_experts: Floats) -> Floats:
        """The share of the variance that the blend leaves, given that which the experts would."""
        if self.is_geometric:
            return by_experts**self.share
        return by_experts + (1 - self.share) ** 2 * (1 - by_experts)
