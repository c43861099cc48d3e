"""The local spread: a regression for the log deviation of the location's held-out errors."""

from dataclasses import dataclass

import numpy as np

from ...._types import Floats
from ..terms.curves import Warp
from .formula import ModelMatrix
from .location import Prediction
from .regression import Regression

# A log deviation goes no further from the usual one, in one step or in all.
LOG_LIMIT = 6.0


@dataclass(frozen=True, eq=False)
class Scale:
    """Its regression reads the inputs, and then the location's center.

    Attributes
    ----------
    center_warp : how it reads the center
    factor : the usual ratio of the errors to the deviations that the location gives
    typical, narrowest, widest : the mean deviation, the least, and the greatest within the data
    fence : the size past which a residual owes nothing to the local deviation
    reach : the variance of the processes up to which held-out errors have tested the scale
    factor_ahead : the counterpart of `factor`, for any variance past that
    """

    regression: Regression
    center_warp: Warp
    factor: float
    typical: float
    narrowest: float
    widest: float
    fence: float
    reach: float
    factor_ahead: float

    def deviations(self, X: Floats, prediction: Prediction) -> tuple[Floats, Floats]:
        """That of the residual, where the linear inputs are at their means; and one beside it.

        The second is of a forecast's further steps. Being a sum of many, they are nearly normal,
        and the spread at one place says only half as much of them.
        """
        formula = self.regression.formula
        X = formula.centred(np.column_stack([X, prediction.center]))
        logs = self.regression.mean(ModelMatrix(formula, X, keep=False))
        ahead = np.maximum(prediction.of_time - self.reach, 0)
        near = prediction._replace(variance=prediction.variance - ahead)
        deviation = local_deviation(self.factor, logs, near, self.widest).clip(self.narrowest)
        return deviation, self.factor_ahead * np.sqrt(
            ahead * np.exp(logs.clip(-LOG_LIMIT, LOG_LIMIT))
        )

    def standard_center(self, center: Floats) -> Floats:
        """Bounded, and of variance near 1 where the location explains most of y."""
        return 4 * np.interp(center, self.center_warp.knots, self.center_warp.positions) - 2

    def divide(self, residual: Floats, deviation: Floats) -> Floats:
        inside = residual.clip(-self.fence, self.fence)
        return inside / deviation + (residual - inside) / self.typical

    def multiply(self, z: Floats, deviation: Floats) -> Floats:
        inside = z.clip(-self.fence / deviation, self.fence / deviation)
        return inside * deviation + (z - inside) * self.typical


def local_deviation(factor: float, logs: Floats, prediction: Prediction, widest: float) -> Floats:
    """Errors within the data, however small or large, say nothing of the drift beyond them."""
    squared = (factor * np.exp(logs.clip(-LOG_LIMIT, LOG_LIMIT))) ** 2
    return np.sqrt(np.minimum(squared * prediction.variance, widest**2) + prediction.drift)
