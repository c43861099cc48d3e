"""What is chosen on a sample: the scale of y, the terms, and the kernels' length scales."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from ....columns.covariance import Covariance
from ..data.observations import Observations
from ..data.screening import strongest
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import Formula, ModelMatrix
from ..model.inputs import LINEAR
from ..model.response import Response
from ..response.cells import Cells, standardised
from ..response.transform import Transforms
from ..terms.coordinates import Coordinates
from ..terms.protocol import Key, Variances
from .additive import AdditiveSearch
from .coordinates import choose_coordinates
from .detail import Remainder, learn_detail
from .joint import joint_surface, learn_joint
from .pilot import Pilot

# Past so many inputs, only those that pass a screening may interact.
_MOST_INTERACTING = 64


@dataclass(frozen=True, eq=False)
class Tuning:
    """`smooth` is the location's regression on the sample, and `detail` the experts' covariance."""

    additive: AdditiveSearch
    transforms: Transforms
    response: Response
    smooth: WeightedFit
    coordinates: Coordinates
    detail: Covariance | None

    @classmethod
    def of(cls, pilot: Pilot, whole: Observations, directions: Ints) -> Self:
        """The `whole` gives the values that y takes. `directions` mark the monotone inputs."""
        additive, smooth, center, spread, _ = pilot
        cells = Cells.of(whole, standardised(whole.y, center, spread))
        is_straight = len(additive.inputs.having(LINEAR)) > 0
        transforms = Transforms.of(cells, center, spread, whole, is_straight)
        smooth, response = _refit(transforms, smooth, None, smooth.regression.formula)
        smooth, response = _refit(transforms, smooth, response, *additive.refine(smooth))

        errors = np.tanh((smooth.target - smooth.held_out.mean) / smooth.held_out.deviation / 2)
        scores = additive.screen.scores(smooth.target, errors**2)
        coordinates = choose_coordinates(additive, _interacting(additive, scores, directions))
        inverse_scales = np.ones(len(coordinates.owner))
        if len(np.unique(coordinates.owner)) > 1:
            joint = learn_joint(coordinates, smooth, scores)
            formula, inverse_scales = smooth.regression.formula, joint.inverse_scales
            terms = *formula.terms, joint_surface(coordinates, joint, smooth.data)
            formula = replace(formula, terms=terms)
            # From a small variance it would fade, since the additive terms have taken its part.
            start = smooth.regression.variances | {Key("joint"): joint.signal / joint.noise}
            smooth, response = _refit(transforms, smooth, response, formula, start)

        intervals = transforms.cells.latent_intervals(response, smooth.data)
        remainder = Remainder.of(smooth, intervals, coordinates)[0]
        importance = remainder.weights * _band_widths(smooth, response) ** 0.5
        detail = learn_detail(remainder, importance, inverse_scales, coordinates.groups)
        return cls(additive, transforms, response, smooth, coordinates, detail)

    @property
    def span(self) -> float:
        """The latent range of the data."""
        return float(np.ptp(self.response.to_latent(self.transforms.cells.values[[0, -1]])))

    @property
    def bandwidths(self) -> Floats:
        """For each input, in its units: the shortest of its terms'."""
        inputs, smooth = self.additive.inputs, self.smooth
        lengths = np.full(len(inputs), np.inf)
        for term, edf in zip(smooth.regression.formula.terms, smooth.edf, strict=True):
            np.minimum.at(lengths, *term.bandwidths(edf))
        return lengths * inputs.spread


def _refit(
    transforms: Transforms,
    smooth: WeightedFit,
    last: Response | None,
    formula: Formula,
    variances: Variances | None = None,
) -> tuple[WeightedFit, Response]:
    """The best scale of y under the last fit, and the fit of a formula on that scale."""
    response, estimate = transforms.fit(smooth, last)
    data, matrix = smooth.data, smooth.equations.matrix
    matrix = matrix if formula is matrix.formula else ModelMatrix(formula, data.X)
    intervals = transforms.cells.latent_intervals(response, data)
    variances = variances or smooth.regression.variances
    return WeightedFit.of_intervals(matrix, data, intervals, estimate, variances), response


def _interacting(additive: AdditiveSearch, scores: Floats, directions: Ints) -> Ints:
    """Monotone effects add up, so of those inputs only the strongest may interact."""
    usable = additive.interacting
    monotone = usable[directions[usable] != 0]
    usable = np.setdiff1d(usable, monotone[np.argsort(-scores[monotone], kind="stable")[1:]])
    return usable[strongest(scores[usable], _MOST_INTERACTING)]


def _band_widths(smooth: WeightedFit, response: Response) -> Floats:
    """For each point, relative to the others. A row's loss grows with its band's width in y."""
    mean, deviation = smooth.held_out.mean, smooth.held_out.deviation
    high, low = (response.to_y(mean + k * deviation) for k in (1, -1))
    widths = smooth.data.means((high - low) / response.spread)
    return (widths / (widths.mean() or 1) + 0.1).round(4)
