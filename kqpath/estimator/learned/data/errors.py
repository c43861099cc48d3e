"""One likelihood for every observation: its latent response lies in an interval.

An exact value is an interval of no width, a rounded one spans its step, and one on a floor or a
cap, or a censored one, has an open end. The noise is Student's, so far values pull little.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from ...._types import Floats
from ..model.intervals import Intervals

# Degrees of freedom: 97% efficient for normal noise, and 93% for Student's with 3.
TAILS = 8.0
_SCALE_INFORMATION = 2 * TAILS / (TAILS + 3)
# Where all rows lie deep inside their intervals, something must still hold the fit in place.
_LEAST_INFORMATION = 0.02
# In standard deviations: a farther interval is known by its end.
_FAR = 30.0


class Errors(NamedTuple):
    """Standardised errors, given that each lies in its interval.

    Attributes
    ----------
    mean : the expected error
    variance : what the interval leaves of the error's variance
    """

    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, intervals: Intervals, mean: Floats | float, deviation: Floats | float) -> Self:
        low, high = ((end - mean) / deviation for end in intervals)
        nearest, variance = np.clip(0.0, low, high), np.zeros(len(low))
        is_wide = Intervals(low, high).is_wide
        expected = np.where(is_wide, nearest, low / 2 + np.where(is_wide, 0.0, high / 2))
        if len(wide := np.flatnonzero(is_wide & (np.abs(nearest) < _FAR))):
            expected[wide], variance[wide] = _truncated_normal(low[wide], high[wide])
        return cls(expected, variance)

    @property
    def information(self) -> Floats:
        """As a share of an exact value's."""
        return np.maximum(1 - self.variance, _LEAST_INFORMATION)

    @property
    def squares(self) -> Floats:
        return np.minimum(np.abs(self.mean), 1e100) ** 2 + self.variance

    def robustness(self, of_time: Floats | float = 0.0) -> Floats:
        """Student's weights. The share `of_time` of an error is a process's step, and no noise."""
        return (TAILS + 1) / (TAILS + of_time + np.maximum(1 - of_time, 0) * self.squares)

    @property
    def working(self) -> Floats:
        """The exact errors that would move a fit as much, as in expectation propagation."""
        return self.mean / self.information

    @property
    def scale_score(self) -> tuple[Floats, Floats]:
        """The slope of the log likelihood in the log of the deviation, and its information."""
        return self.robustness() * self.squares - 1, _SCALE_INFORMATION * self.information


def scale_factor(
    intervals: Intervals, mean: Floats | float, deviation: Floats, weights: Floats
) -> float:
    """The likeliest multiple of the deviations, by Fisher scoring."""
    factor = 1.0
    for _ in range(12):
        score, information = Errors.of(intervals, mean, factor * deviation).scale_score
        step = np.clip(weights @ score / (weights @ information), -2, 2)
        factor *= float(np.exp(step))
        if abs(step) < 0.02:
            break
    return factor


def _truncated_normal(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The mean, and the variance. Mirrored into the lower tail, which keeps its digits."""
    sign = np.where(low > -high, -1.0, 1.0)
    low, high = np.sort([sign * low, sign * high], axis=0).clip(-2 * _FAR, _FAR)
    below = log_ndtr(high)
    log_mass = below + np.log(-np.expm1(log_ndtr(low) - below))
    at_low, at_high = (np.exp(-(end**2 + np.log(2 * np.pi)) / 2 - log_mass) for end in (low, high))
    mean = at_low - at_high
    return sign * mean, np.clip(1 - mean**2 - high * at_high + low * at_low, 0, 1)
