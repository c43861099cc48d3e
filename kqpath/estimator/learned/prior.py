"""What the likelihood learns, and the prior that keeps it steady on few rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from .kernel import Covariance

# Standard deviations: of log variances, and of the curvatures of a feature and of y.
_VARIANCE_SPREAD, _FEATURE_BEND_SPREAD, RESPONSE_BEND_SPREAD = 1.5, 1.2, 3.0
# The rates' prior is Student's, so that a few features can stand far out from many.
_RATE_FREEDOM = 4.0
# No parameter goes further from 0, where matrices would lose their digits.
LOG_LIMIT = 12.0


class Parameters(NamedTuple):
    """All on logarithmic scales. What is not learned is empty."""

    rates: Floats  # one for each group of columns
    variances: Floats  # signal, linear and noise
    smoothness: Floats  # its logit; without it, 1
    feature_bends: Floats
    response_bend: Floats

    @classmethod
    def of(cls, rates: Floats, variances: Sequence[float]) -> Self:
        return cls(rates, np.array(variances, dtype=np.float64), *np.empty((3, 0)))

    def like(self, values: Floats) -> "Parameters":
        """Parameters of the same sizes, from one vector."""
        return Parameters(*np.split(values, np.cumsum([len(part) for part in self[:-1]])))

    def covariance(self, groups: Ints) -> Covariance:
        signal, linear, noise = np.exp(self.variances).tolist()
        smoothness = float(1 / (1 + np.exp(-self.smoothness).sum()))
        return Covariance(np.exp(self.rates)[groups], signal, linear, noise, smoothness)


class Prior(NamedTuple):
    """Centred on `usual`. The rates may move freely together, but only by `rate_spread` apart."""

    usual: Parameters
    rate_spread: float

    def surprise(self, parameters: Parameters) -> tuple[float, Floats]:
        """The negative log density, and its gradient."""
        rates, *others = map(np.subtract, parameters, self.usual)
        apart, width = rates - rates.mean(), _RATE_FREEDOM * self.rate_spread**2
        value = (_RATE_FREEDOM + 1) / 2 * np.log1p(apart**2 / width).sum()
        pull = (_RATE_FREEDOM + 1) * apart / (width + apart**2)
        common = 2 * rates.mean() / _VARIANCE_SPREAD  # a squared rate is a variance too
        value += common**2 / 2
        gradients = [pull - pull.mean() + 2 * common / _VARIANCE_SPREAD / len(rates)]
        spreads = _VARIANCE_SPREAD, _VARIANCE_SPREAD, _FEATURE_BEND_SPREAD, RESPONSE_BEND_SPREAD
        for away, spread in zip(others, spreads, strict=True):
            value += away @ away / (2 * spread**2)
            gradients.append(away / spread**2)
        return value, np.concatenate(gradients)
