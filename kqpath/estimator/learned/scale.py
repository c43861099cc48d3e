"""The local spread: a regression for the log deviation of the location's held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from ..._types import Floats
from ...weighted import moments
from .formula import Formula, ModelMatrix, ModelTerm
from .intervals import Errors, Intervals, scale_factor
from .joint import Surface
from .location import Prediction
from .observations import Observations
from .regression import Regression
from .smoothing import WIDEST, WeightedFit
from .terms import Curve, Season, StraightLines, Warp

# Errors say less of a spread than responses do of a mean, so it gets fewer columns: waves for
# each curve, or for all together if that is more, and eigenfunctions of the joint kernel.
_WAVES, _ALL_WAVES, _EIGENFUNCTIONS = 8, 24, 120
# Without the limit, a nearly constant held-out center could be magnified until it leaked y.
_FIRST_VARIANCE, _MOST_VARIANCE = 0.01, 30.0
# Fisher scoring takes so many rounds of so many variance updates, or ends at a step this small.
_ROUNDS, _UPDATES, _SETTLED = 8, 4, 0.05
# A log deviation goes no further from the usual one, in one step or in all.
_LIMIT = 6.0
# A residual is wild past the whole usual range of y, and so many deviations more.
_FENCE = 8.0


@dataclass(frozen=True, eq=False)
class Scale:
    """Its regression reads the inputs, and then the location's center.

    Attributes
    ----------
    factor : the usual ratio of the errors to the deviations that the location gives
    typical, widest : the mean deviation, and the greatest within the data
    fence : the size past which a residual is wild, and owes nothing to the local deviation
    """

    regression: Regression
    factor: float
    typical: float
    widest: float
    fence: float

    @classmethod
    def fit(
        cls,
        location: Formula,
        data: Observations,
        errors: Intervals,
        held_out: Prediction,
        design_effect: float,
        span: float,
    ) -> tuple[Self, Floats]:
        """The scale, and each pair's deviation had it been left out.

        Each `design_effect` observations are worth one independent one. `span` is the latent range.
        """
        deviation = np.sqrt(held_out.variance + held_out.drift)
        factor = scale_factor(errors, 0.0, deviation, data.weights)
        X = np.column_stack([data.X, data.means(held_out.center)])
        terms = *_coarser(location.terms), _center_curve(X, data, factor * deviation)
        matrix = ModelMatrix(replace(location, terms=terms, least={}), X)
        smooth = _fisher_scoring(matrix, data, errors, factor * deviation, design_effect)
        logs = smooth.held_out.mean - smooth.regression.linear_part(X)[data.point]
        deviation = _deviation(factor, logs, held_out, widest := WIDEST * max(span, 1.0))
        typical = float(data.weights @ deviation / data.weights.sum())
        return cls(smooth.regression, factor, typical, widest, span + _FENCE * typical), deviation

    def deviation(self, X: Floats, prediction: Prediction) -> Floats:
        """Where the linear inputs are at their means."""
        formula = self.regression.formula
        X = formula.centred(np.column_stack([X, prediction.center]))
        logs = self.regression.mean(ModelMatrix(formula, X, keep=False))
        return _deviation(self.factor, logs, prediction, self.widest)

    def standard_center(self, center: Floats) -> Floats:
        """Bounded, and of variance near 1 where the location explains most of y."""
        curve = self.regression.formula.terms[-1]
        assert isinstance(curve, Curve)
        return 4 * np.interp(center, curve.warp.knots, curve.warp.positions) - 2

    def divide(self, residual: Floats, deviation: Floats) -> Floats:
        inside = residual.clip(-self.fence, self.fence)
        return inside / deviation + (residual - inside) / self.typical

    def multiply(self, z: Floats, deviation: Floats) -> Floats:
        inside = z.clip(-self.fence / deviation, self.fence / deviation)
        return inside * deviation + (z - inside) * self.typical


def _deviation(factor: float, logs: Floats, prediction: Prediction, widest: float) -> Floats:
    """Errors within the data, however small or large, say nothing of the drift beyond them."""
    squared = (factor * np.exp(logs.clip(-_LIMIT, _LIMIT))) ** 2
    return np.sqrt(np.minimum(squared * prediction.variance, widest**2) + prediction.drift)


def _fisher_scoring(
    matrix: ModelMatrix, data: Observations, errors: Intervals, usual: Floats, design_effect: float
) -> WeightedFit:
    logs, variances = np.zeros(len(usual)), dict.fromkeys(matrix.formula.keys, _FIRST_VARIANCE)
    for _ in range(_ROUNDS):
        score, information = Errors.of(errors, 0.0, usual * np.exp(logs)).scale_score
        step, weights = np.clip(score / information, -_LIMIT, _LIMIT), data.weights * information
        # The noise is Pearson's estimate, whatever share of the rows says nothing of the scale.
        noise = design_effect * max(data.weights @ score**2 / weights.sum(), 0.5)
        smooth = WeightedFit.fit(
            matrix,
            data,
            logs + step,
            weights,
            variances,
            noise_gain=0.0,
            known_noise=noise,
            updates=_UPDATES,
            most=_MOST_VARIANCE,
        )
        fitted = smooth.fitted[data.point].clip(-_LIMIT, _LIMIT)
        if weights @ (fitted - logs) ** 2 < _SETTLED**2 * weights.sum():
            break
        logs, variances = fitted, smooth.regression.variances
    return smooth


def _coarser(terms: Sequence[ModelTerm]) -> list[ModelTerm]:
    """The location's terms with fewer columns. No line goes on past the data."""
    waves = max(_WAVES, _ALL_WAVES // max(sum(isinstance(term, Curve) for term in terms), 1))
    coarser: list[ModelTerm] = []
    for term in terms:
        if isinstance(term, StraightLines):
            coarser.append(replace(term, margin=np.full(len(term.margin), 1e-9)))
        elif isinstance(term, Curve | Season):
            coarser.append(replace(term, size=min(term.size, waves)))
        elif isinstance(term, Surface):
            coarser.append(replace(term, rotation=term.rotation[:, -_EIGENFUNCTIONS:]))
    return coarser


def _center_curve(X: Floats, data: Observations, deviation: Floats) -> Curve:
    """On the latent response's own scale. Magnified, a nearly constant center would leak y."""
    center = X[:, -1]
    mean, spread = moments(center, data.sums(data.weights))
    unit = np.hypot(spread * (np.ptp(center) > 1e-9), np.median(deviation))
    knots = np.linspace(center.min(), center.max() + 1e-9, 65)
    return Curve(Warp(X.shape[1] - 1, knots, ndtr((knots - mean) / (1.3 * unit))), _WAVES + 2)
