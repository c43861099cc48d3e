"""A row on a floor or a cap says only that its latent response lies beyond it.

Taken at face value, such rows would hold the location back at the bound, and bend y as if it
were skewed. Here they count by their chance of lying beyond it, as in Tobin's model.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erfcx, log_ndtr, ndtr

from ..._types import Floats
from ...weighted import weighted_sample
from .frame import Frame, Latent
from .kernel import Covariance
from .location import Draft
from .prior import LOG_LIMIT, RESPONSE_BEND_SPREAD
from .response import ResponseMap, is_censored
from .rows import Rows, rounded
from .smooth import ROUGH_CENTERS, Estimate, place_centers

# Fits of the smooth. With 85% of simulated rows on a floor, three still left its chance too low.
_ROUNDS = 5
# The bend is one number, so a sample tells it to within this tolerance.
_BEND_ROWS, _BEND_TOLERANCE = 2000, 0.3
# A latent interval that is narrower than this is a point.
_POINT = 1e-3


class Censored(NamedTuple):
    """Training rows, with the least and the greatest u that each could have."""

    data: Latent
    low: Floats
    high: Floats

    @classmethod
    def of(cls, frame: Frame, rows: Rows, data: Latent) -> Self:
        return cls(data, *frame.response.limits(rows.y.clip(*frame.tame_range)))

    @property
    def side(self) -> Floats:
        """1 on a cap, -1 on a floor, and otherwise 0."""
        return 1.0 * np.isinf(self.high) - np.isinf(self.low)

    def settle(
        self, covariance: Covariance, centers: Floats
    ) -> tuple[Covariance, Estimate, Floats]:
        """The covariance resized to the latent response, the held-out estimates, and the mean u.

        By expectation propagation: each censored row becomes the value and the weight that would
        move its held-out estimate as much as the bound does.
        """
        data, side = self.data, self.side
        edge = np.select([side > 0, side < 0], [self.low, self.high], data.u)
        for _ in range(_ROUNDS):
            mean, variance = Draft.fit(covariance, centers, data).held_out
            factor = _best_factor((edge - mean) / np.sqrt(variance), side, self.data.weights)
            covariance, variance = covariance.times(factor**2), variance * factor**2
            beyond = side * (mean - edge) / np.sqrt(variance)
            hazard = np.sqrt(2 / np.pi) / erfcx(-beyond / np.sqrt(2))
            pull = np.maximum(beyond + hazard, 1e-9)
            told = np.minimum(hazard * pull, 1.0)  # the share of the variance that is removed
            noise = covariance.noise / self.data.weights
            trust = told * noise / (noise + (1 - told) * (variance - covariance.noise))
            data = data._replace(
                u=np.where(side, mean + side * np.sqrt(variance) / pull, edge),
                weights=self.data.weights * np.where(side, np.maximum(trust, 1e-9), 1.0),
            )
        expected = np.where(side, mean + side * np.sqrt(variance) * hazard, edge)
        return covariance, Estimate(mean, variance), rounded(expected)

    def surprise(self, response: ResponseMap, held_out: Estimate) -> float:
        """The negative log likelihood of y, but for a constant."""
        deviation = np.sqrt(held_out.variance)
        low, high = (self.low - held_out.mean) / deviation, (self.high - held_out.mean) / deviation
        chance = ndtr(np.minimum(high, -low)) - ndtr(np.minimum(low, -high))
        stretch = deviation * response.width(self.data.u, _POINT)
        tiny, is_point = np.finfo(float).tiny, self.high - self.low < _POINT
        surprises = np.where(is_point, high**2 / 2 + np.log(stretch + tiny), -np.log(chance + tiny))
        return float(self.data.weights @ surprises)


def with_censored_bend(frame: Frame, covariance: Covariance, rows: Rows) -> Frame:
    """The frame with the bend of y under which held-out rows are likeliest, if any are censored."""
    if not _applies(frame, rows):
        return frame
    some = weighted_sample(rows.weights, _BEND_ROWS)
    sample = Rows(rows.X[some], rows.y[some], rows.weights[some], None)
    data = frame.latent(sample)
    centers = place_centers(data.Z * covariance.rates, data.weights, ROUGH_CENTERS)

    def surprise(curvature: float) -> float:
        bent = frame.with_bend(rows, curvature)
        censored = Censored.of(bent, sample, bent.latent(sample))
        value = censored.surprise(bent.response, censored.settle(covariance, centers)[1])
        return value + (curvature / RESPONSE_BEND_SPREAD) ** 2 / 2

    options = {"xatol": _BEND_TOLERANCE}
    found = minimize_scalar(surprise, bounds=(-LOG_LIMIT, LOG_LIMIT), options=options)
    return frame.with_bend(rows, round(found.x, 2))  # without the last bits of y's units


def completed_draft(
    frame: Frame, covariance: Covariance, centers: Floats, rows: Rows, data: Latent
) -> Draft:
    """The broad smooth, with each censored row at its expected value beyond the bound."""
    if not _applies(frame, rows):
        return Draft.fit(covariance, centers, data)
    censored = Censored.of(frame, rows, data)
    covariance, _, u = censored.settle(covariance, centers)
    return Draft.fit(covariance, centers, data._replace(u=u))


def _applies(frame: Frame, rows: Rows) -> bool:
    tame = frame.is_tame(rows.y)
    return not len(frame.linear) and is_censored(rows.y[tame], rows.weights[tame])


def _best_factor(errors: Floats, side: Floats, weights: Floats) -> float:
    """The likeliest standard deviation of errors, of which those with a side are only limits."""
    seen, limits = side == 0, -(side * errors)[side != 0]
    count, squares, weights = weights[seen].sum(), weights[seen] @ errors[seen] ** 2, weights[~seen]

    def surprise(log: float) -> float:
        return (
            count * log + squares / np.exp(2 * log) / 2 - weights @ log_ndtr(limits / np.exp(log))
        )

    # One round changes it at most twentyfold, and the next can go on.
    return float(np.exp(minimize_scalar(surprise, bounds=(-3, 3), options={"xatol": 0.01}).x))
