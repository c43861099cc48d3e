"""The first additive fit, from which the scale of y is learned and wild values are told."""

from typing import NamedTuple

import numpy as np

from ...._types import Floats
from ....weighted import median_and_spread, moments
from ..data.observations import Observations
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import ModelMatrix
from ..model.inputs import LINEAR, Inputs
from ..response.values import standardised
from .additive import AdditiveSearch


class Pilot(NamedTuple):
    """Least squares on the scale of asinh, where far values show but cannot swamp the rest.

    Attributes
    ----------
    center, spread : by which y is standardised
    predicted : for each pair, the asinh of its standardised y, as the other pairs foretell it
    """

    additive: AdditiveSearch
    smoother: WeightedFit
    center: float
    spread: float
    predicted: Floats

    def on_straight_scale(self) -> WeightedFit:
        """The same terms, fitted to y itself."""
        data, matrix = self.smoother.data, self.smoother.equations.matrix
        standard = standardised(data.y, self.center, self.spread)
        mean, unit = moments(standard, data.weights)
        return WeightedFit.fit(matrix, data, (standard - mean) / unit, data.weights, {})


def fit_pilot(inputs: Inputs, sample: Observations, whole: Observations) -> Pilot:
    """On a sample, in the units of the whole."""
    center, spread = median_and_spread(whole.y, whole.weights)
    logs = np.arcsinh(standardised(sample.y, center, spread))
    mean, unit = moments(logs, sample.weights)
    additive = AdditiveSearch(inputs, sample, target := (logs - mean) / unit)
    matrix = ModelMatrix(additive.first, sample.X)
    smoother = WeightedFit.fit(matrix, sample, target, sample.weights, {})
    # A linear input, such as a flag on one row, has its slope even where no other row confirms it.
    predicted = (
        smoother.fitted[sample.point] if len(inputs.having(LINEAR)) else smoother.held_out.mean
    )
    return Pilot(additive, smoother, center, spread, mean + unit * predicted)
