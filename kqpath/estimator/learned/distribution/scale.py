"""Learning the scale, by Fisher scoring on the location's held-out errors."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ...._types import Floats
from ....weighted import moments
from ..data.errors import Errors, scale_factor
from ..data.observations import Observations
from ..mixed.weighted_fit import WIDEST, WeightedFit
from ..model.formula import Formula, ModelMatrix
from ..model.intervals import Intervals
from ..model.location import Prediction
from ..model.scale import LOG_LIMIT, Scale, local_deviation
from ..terms.curves import Curve, Warp
from ..terms.protocol import ModelTerm

# The waves of each curve, or of all together if that is more.
_WAVES, _ALL_WAVES = 8, 24
# Without the limit, a nearly constant held-out center could be magnified until it leaked y.
_FIRST_VARIANCE, _MOST_VARIANCE = 0.01, 30.0
# Fisher scoring: its most rounds, the variance updates in each, and the step at which it ends.
_ROUNDS, _UPDATES, _SETTLED = 8, 4, 0.05
# How far the fence lies past the whole range of y, in deviations.
_FENCE = 8.0
# The latent response is rounded to about 1e-6, so a narrower band would miss the rows themselves.
_NARROWEST = 4e-6
# The held-out errors vouch for a process's variance as far as this share of them went.
_TESTED_SHARE = 0.9
# Past that, deviations are so much wider, since the dynamics were learned from the same series.
# Set on the series of docs/accuracy.md that served for tuning.
_WIDER_AHEAD = 1.1


def fit_scale(
    location: Formula,
    data: Observations,
    errors: Intervals,
    held_out: Prediction,
    design_effect: float,
    span: float,
) -> tuple[Scale, Floats]:
    """The scale, and each pair's deviation had it been left out.

    Each `design_effect` observations are worth one independent one. `span` is the latent range.
    """
    deviation = np.sqrt(held_out.variance + held_out.drift)
    factor = scale_factor(errors, 0.0, deviation, data.weights)
    X = np.column_stack([data.X, data.means(held_out.center)])
    curve = _center_curve(X, data, factor * deviation)
    terms = *_coarser(location), curve
    matrix = ModelMatrix(replace(location, terms=terms, processes=(), least={}), X)
    smoother = _fisher_scoring(matrix, data, errors, factor * deviation, design_effect)
    logs = smoother.held_out.mean - smoother.regression.linear_part(X)[data.point]
    deviation = local_deviation(factor, logs, held_out, widest := WIDEST * max(span, 1.0))
    typical = float(data.weights @ deviation / data.weights.sum())
    fence = span + _FENCE * typical
    limits = _NARROWEST, widest, fence, float(np.quantile(held_out.of_time, _TESTED_SHARE))
    scale = Scale(smoother.regression, curve.warp, factor, typical, *limits, _wider_ahead(location))
    return scale, deviation


def _wider_ahead(location: Formula) -> float:
    """With few steps to learn from, it is as much wider as Student's 80% interval."""
    n_steps = min((np.isfinite(each.steps).sum() for each in location.processes), default=1)
    return _WIDER_AHEAD * float(stdtrit(max(n_steps, 1), 0.9) / ndtri(0.9))


def _fisher_scoring(
    matrix: ModelMatrix, data: Observations, errors: Intervals, usual: Floats, design_effect: float
) -> WeightedFit:
    logs, variances = np.zeros(len(usual)), dict.fromkeys(matrix.formula.keys, _FIRST_VARIANCE)
    for _ in range(_ROUNDS):
        score, information = Errors.of(errors, 0.0, usual * np.exp(logs)).scale_score
        step = np.clip(score / information, -LOG_LIMIT, LOG_LIMIT)
        weights = data.weights * information
        # The noise is Pearson's estimate, whatever share of the rows says nothing of the scale.
        noise = design_effect * max(data.weights @ score**2 / weights.sum(), 0.5)
        smoother = WeightedFit.fit(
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
        fitted = smoother.fitted[data.point].clip(-LOG_LIMIT, LOG_LIMIT)
        if weights @ (fitted - logs) ** 2 < _SETTLED**2 * weights.sum():
            break
        logs, variances = fitted, smoother.regression.variances
    return smoother


def _center_curve(X: Floats, data: Observations, deviation: Floats) -> Curve:
    """On the latent response's own scale. Magnified, a nearly constant center would leak y."""
    center = X[:, -1]
    mean, spread = moments(center, data.sums(data.weights))
    unit = np.hypot(spread * (np.ptp(center) > 1e-9), np.median(deviation))
    knots = np.linspace(center.min(), center.max() + 1e-9, 65)
    return Curve(Warp(X.shape[1] - 1, knots, ndtr((knots - mean) / (1.3 * unit))), _WAVES + 2)


def _coarser(location: Formula) -> list[ModelTerm]:
    """A date's process becomes a curve, so that the spread may change with time."""
    dates = {process.input: process.extent for process in location.processes}
    n_curves = sum(key.kind == "rough" for key in location.keys) + len(dates)
    waves = max(_WAVES, _ALL_WAVES // max(n_curves, 1))
    curves = [Curve(Warp.even(index, ends), waves) for index, ends in dates.items()]
    return [term.coarser(waves) for term in location.terms] + curves
