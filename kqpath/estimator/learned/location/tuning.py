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
from ..response.transform import Rescaling, Transforms
from ..response.values import Outcomes, standardised
from ..terms.coordinates import Coordinates
from ..terms.protocol import Variances
from .additive import AdditiveSearch
from .coordinates import choose_coordinates
from .detail import Remainder, learn_detail
from .joint import learn_joint, with_joint
from .pilot import Pilot
from .series import own_processes

# With more inputs than this, a screening picks those that may interact.
_MOST_INTERACTING = 64
# As a share of the variance. With more noise, a second first fit gained nothing on 643 frames of
# Rdatasets.
_LITTLE_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class Tuning:
    """`smoother` is the location's fit to the sample, and `detail` the experts' covariance."""

    additive: AdditiveSearch
    transforms: Transforms
    response: Response
    smoother: WeightedFit
    coordinates: Coordinates
    detail: Covariance | None

    @classmethod
    def of(cls, pilot: Pilot, whole: Observations, directions: Ints) -> Self:
        """The `whole` gives the values that y takes. `directions` mark the monotone inputs."""
        additive, _, center, spread, _ = pilot
        outcomes = Outcomes.of(whole, standardised(whole.y, center, spread))
        is_straight = len(additive.inputs.having(LINEAR)) > 0
        transforms = Transforms.of(outcomes, center, spread, whole, is_straight)
        smoother, rescaling = _first_scale(pilot, transforms)
        smoother = _refit(transforms, smoother, rescaling, smoother.regression.formula)
        rescaling = transforms.fit(smoother, rescaling.response)
        smoother = _refit(transforms, smoother, rescaling, *additive.refine(smoother))

        errors = np.tanh(
            (smoother.target - smoother.held_out.mean) / smoother.held_out.deviation / 2
        )
        scores = additive.screen.scores(smoother.target, errors**2)
        usable = _interacting(additive.interacting(smoother.regression.formula), scores, directions)
        coordinates = choose_coordinates(additive, smoother.regression, usable)
        inverse_scales = np.ones(len(coordinates.owner))
        if len(np.unique(coordinates.owner)) > 1:
            joint = learn_joint(coordinates, smoother, scores)
            inverse_scales = joint.inverse_scales
            formula, start = with_joint(smoother, coordinates, joint)
            rescaling = transforms.fit(smoother, rescaling.response)
            smoother = _refit(transforms, smoother, rescaling, formula, start)
        # Series may have been hidden by their own seasons, which the kernel now holds.
        if found := own_processes(additive.inputs, smoother):
            formula = smoother.regression.formula
            formula = replace(formula, processes=[*formula.processes, *found])
            rescaling = transforms.fit(smoother, rescaling.response)
            smoother = _refit(transforms, smoother, rescaling, formula)

        response = rescaling.response
        intervals = transforms.outcomes.latent_intervals(response, smoother.data)
        remainder = Remainder.of(smoother, intervals, coordinates)[0]
        importance = remainder.weights * _band_widths(smoother, response) ** 0.5
        detail = learn_detail(remainder, importance, inverse_scales, coordinates.groups)
        return cls(additive, transforms, response, smoother, coordinates, detail)

    @property
    def span(self) -> float:
        """The latent range of the data."""
        return float(np.ptp(self.response.to_latent(self.transforms.outcomes.values[[0, -1]])))

    @property
    def bandwidths(self) -> Floats:
        """For each input, in its units: the shortest of its terms'."""
        inputs, smoother, regression = self.additive.inputs, self.smoother, self.smoother.regression
        lengths = np.full(len(inputs), np.inf)
        for term, edf in zip(regression.formula.terms, smoother.edf, strict=True):
            np.minimum.at(lengths, *term.bandwidths(edf))
        for process, totals in zip(
            regression.formula.processes, regression.node_weights, strict=True
        ):
            lengths[process.input] = min(lengths[process.input], process.bandwidth(totals))
        return lengths * inputs.spread


def _first_scale(pilot: Pilot, transforms: Transforms) -> tuple[WeightedFit, Rescaling]:
    """The likeliest scale of y, and the first fit under which it is so.

    Where there is little noise, the pilot's curves undo its bend, and would keep a bent scale in
    place. So the straight scale is tried too, with a fit of its own.
    """
    rescaling = transforms.fit(pilot.smoother, None)
    tried = [(pilot.smoother, rescaling)]
    if rescaling.estimate.noise < _LITTLE_NOISE:
        straight = pilot.on_straight_scale()
        tried.append((straight, transforms.only_line.fit(straight, None)))
    return max(tried, key=lambda each: each[1].merit)


def _refit(
    transforms: Transforms,
    smoother: WeightedFit,
    rescaling: Rescaling,
    formula: Formula,
    variances: Variances | None = None,
) -> WeightedFit:
    """The fit of a formula on a new scale, starting from the last fit."""
    data, matrix = smoother.data, smoother.equations.matrix
    matrix = matrix if formula is matrix.formula else ModelMatrix(formula, data.X)
    intervals = transforms.outcomes.latent_intervals(rescaling.response, data)
    variances = variances or smoother.regression.variances
    rounds = 2 if formula.processes else 1  # their dynamics are those of the last scale and terms
    return WeightedFit.of_intervals(matrix, data, intervals, rescaling.estimate, variances, rounds)


def _interacting(usable: Ints, scores: Floats, directions: Ints) -> Ints:
    """Monotone effects add up, so of those inputs only the strongest may interact."""
    monotone = usable[directions[usable] != 0]
    usable = np.setdiff1d(usable, monotone[np.argsort(-scores[monotone], kind="stable")[1:]])
    return usable[strongest(scores[usable], _MOST_INTERACTING)]


def _band_widths(smoother: WeightedFit, response: Response) -> Floats:
    """For each point, relative to the others. A row's loss grows with its band's width in y."""
    mean, deviation = smoother.held_out.mean, smoother.held_out.deviation
    high, low = (response.to_y(mean + k * deviation) for k in (1, -1))
    widths = smoother.data.means((high - low) / response.spread)
    return (widths / (widths.mean() or 1) + 0.1).round(4)
