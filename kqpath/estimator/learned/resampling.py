"""The Bayesian bootstrap of a fitted model, with its tuning held.

The location and the scale take one Newton step towards their refits, as in the score bootstrap
of Kline and Santos (2012). The residuals' quantiles and the paths are fitted again in full.
"""

from dataclasses import replace

import numpy as np

from ..._types import Floats, Ints
from ...threads import one_blas_thread
from ..sample import CodedData
from .data.errors import TAILS, Errors
from .data.observations import Observations
from .distribution.corrections import refit_corrections
from .distribution.residuals import fit_residuals
from .distribution.shape import imputations, path_sample
from .location.experts import perturb_experts
from .location.held_out import tested_observations
from .mixed.equations import NormalEquations
from .model.corrections import ANCHORS
from .model.formula import ModelMatrix
from .model.held_out import as_float32
from .model.inputs import GROUP, with_linear_columns
from .model.intervals import Intervals
from .model.location import Location
from .model.whole import LearnedModel
from .model.wild import WildValues

# Student's log likelihood curves less than its IRLS weights say, by about this factor on average.
# That holds for any noise from normal to Student's own.
_CURVATURE = (TAILS + 1) / (TAILS + 3)


@one_blas_thread()
def replicates(
    model: LearnedModel, sample: CodedData, quantiles: Floats, count: int, seed: int
) -> list[LearnedModel]:
    """Compact models, which are fit to predict only the given levels."""
    held_out, path_rows, rng = model.held_out, model.shape.path_rows, np.random.default_rng(seed)
    assert held_out is not None
    assert path_rows is not None
    sample = sample.only(model.wild.are_usual(sample.y))
    data, place = Observations.of(
        model.inputs, with_linear_columns(sample.codes, model.encoding), sample
    )
    tested = tested_observations(held_out.tests, data, model.inputs)
    groups = None if sample.groups is None else _groups_of_pairs(sample.groups, place)
    if groups is None:
        factors = rng.gamma(data.counts[:, None], size=(len(data.y), count)) / data.counts[:, None]
    else:
        # Exponential weights on G groups give G / (G + 1) of the variance, where Student's law
        # would ask for G / (G - 3).
        variance = (groups.max() + 2) / max(groups.max() - 2, 1)
        factors = rng.gamma(1 / variance, variance, (groups.max() + 1, count))[groups] + 1e-12
    locations, shifts = _locations(model, data, tested, factors, groups, rng)

    z, factors = held_out.z, factors[held_out.tests.pairs]
    score, information = Errors.of(z, np.zeros(len(factors)), 1.0).scale_score
    levels = np.column_stack([tested.X, tested.means(held_out.center)])
    scale, formula = model.scale, model.scale.regression.formula
    equations = NormalEquations.of(
        ModelMatrix(formula, levels), tested.sums(tested.weights * information)
    )
    sums = tested.sums((tested.weights * score)[:, None] * (factors - 1))
    scales = equations.perturb(scale.regression, sums, held_out.design_effect, rng)
    stretches = scale.regression.changes(scales, ModelMatrix(formula, formula.centred(levels)))

    tests, z, draws, weights = imputations(held_out, tested)
    rows, path_weights = path_sample(weights, len(formula.free))
    size, points, models = tested.size / held_out.design_effect, tested.point[tests], []
    growth = model.response.growth(scale.typical)
    for j, location in enumerate(locations):
        shift, stretch = (
            shifts[points, j] / held_out.deviation[tests],
            np.exp(stretches[points, j].clip(-3, 3)),
        )
        moved, drawn = Intervals(*((end - shift) / stretch for end in z)), factors[tests, j]
        residuals, values = fit_residuals(
            moved, draws, weights * drawn, size, growth, model.shape.residuals
        )
        own = replace(
            path_rows,
            z=as_float32(values[rows]),
            weights=as_float32(path_weights * drawn[rows]),
            residuals=residuals,
            scale_slopes=scales[j].slopes,
        )
        wild = _redrawn(model.wild, rng)
        anchors = _anchors_beside(wild.usual_levels(quantiles))
        corrections = refit_corrections(model.shape.corrections, own, anchors)
        shape = replace(model.shape, residuals=residuals, corrections=corrections, path_rows=None)
        spread = replace(scale, regression=scales[j])
        models.append(
            replace(model, wild=wild, location=location, scale=spread, shape=shape, held_out=None)
        )
    return models


def _locations(
    model: LearnedModel,
    data: Observations,
    tested: Observations,
    factors: Floats,
    groups: Ints | None,
    rng: np.random.Generator,
) -> tuple[list[Location], Floats]:
    """One for each column of the pairs' weight factors, and the changes at the tested points."""
    location, held_out = model.location, model.held_out
    assert held_out is not None
    regression, weights = location.regression, held_out.weights.astype(np.float64)
    matrix, totals = ModelMatrix(regression.formula, data.X), data.sums(weights)
    equations, scores = NormalEquations.of(matrix, totals), weights * held_out.errors / _CURVATURE
    sums = data.sums(scores[:, None] * (factors - 1))
    regressions = equations.perturb(regression, sums, location.noise, rng)
    shifts = regression.changes(regressions, ModelMatrix(regression.formula, tested.X))
    if groups is not None and not len(model.inputs.having(GROUP)):
        # X names the groups, and no weight on a whole group could move that group's own effect.
        spread = np.sqrt(np.bincount(groups, scores**2 / data.counts)) / np.bincount(
            groups, weights
        )
        moves = spread[:, None] * rng.standard_normal((len(spread), len(regressions)))
        others = equations.perturb(
            regression, data.sums(weights[:, None] * moves[groups]), 0.0, rng
        )
        regressions = [
            replace(a, coef=a.coef + b.coef - regression.coef)
            for a, b in zip(regressions, others, strict=True)
        ]
    locations = [replace(location, regression=each) for each in regressions]
    if location.experts is not None:
        left = sums / totals[:, None] - regression.changes(regressions, matrix)
        experts = perturb_experts(location.experts, totals, left)
        locations = [
            replace(each, experts=own) for each, own in zip(locations, experts, strict=True)
        ]
    return locations, shifts


def _redrawn(wild: WildValues, rng: np.random.Generator) -> WildValues:
    """With the shares that exponential weights on the observations would give."""
    if not len(wild.shares):
        return wild
    totals = rng.gamma(wild.size * np.append(wild.shares, 1 - wild.shares.sum()))
    return replace(wild, shares=totals[:-1] / totals.sum())


def _groups_of_pairs(groups: Ints, place: Ints) -> Ints:
    own = np.empty(place.max() + 1, np.int64)
    own[place[place >= 0]] = groups[place >= 0]
    return np.unique(own, return_inverse=True)[1]


def _anchors_beside(quantiles: Floats) -> Ints:
    places = np.interp(quantiles, ANCHORS, np.arange(len(ANCHORS))).round(9)
    return np.union1d(np.floor(places), np.ceil(places)).astype(np.int64)
