"""The fit, stage by stage. Each stage is fitted to what the last gave rows that it had not seen.

Constants in this package were set on simulations and on the tuning sets of docs/accuracy.md.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ..._types import Floats, Ints
from ...frames import Encoding, Schema
from ...threads import one_blas_thread
from ...workers import Workers
from ..sample import CodedData
from .data.inputs import choose_inputs
from .data.observations import Observations
from .distribution.monotone import monotone_grids
from .distribution.residuals import kish_design_effect, spread_evenly
from .distribution.scale import fit_scale
from .distribution.shape import fit_shape
from .location.blend import plain_location, with_experts
from .location.held_out import each_alone, on_splits, tested_observations
from .location.pilot import Pilot, fit_pilot
from .location.tuning import Tuning
from .mixed.weighted_fit import Estimate, WeightedFit
from .model.formula import ModelMatrix
from .model.held_out import HeldOut, HeldOutPairs, as_float32
from .model.inputs import GROUP, LINEAR, MISSING
from .model.intervals import Intervals
from .model.location import Prediction
from .model.scale import Scale
from .model.whole import LearnedModel
from .response.wild import find_wild

_TUNING_ROWS = 25_000  # bounds the time of the tuning
# Held-out rows still helped to learn the variances, warps and scales. In simulations of 60 and 200
# rows, new errors were larger than held-out ones by the share _OPTIMISM * n_variances / n_rows.
_OPTIMISM = 2.8
# The residual degrees of freedom at which small errors get half their weight. Set on simulations
# of 3 to 20 rows.
_SPARE_ROWS = 3.0


@one_blas_thread()
def fit_learned(
    schema: Schema,
    encoding: Encoding | None,
    X: Floats,
    sample: CodedData,
    quantiles: Floats,
    linear: list[int],
    directions: Ints,
    are_groups_new: bool,
    pool: Workers,
) -> LearnedModel:
    """Learn the model. Without `sample.splits`, each observation is held out alone.

    Parameters
    ----------
    encoding : of the `linear` features
    X : what `with_linear_columns` gives for the sample
    directions : for each feature and then each encoded column, 1 or -1 for rising or falling
    are_groups_new : whether rows to predict come from other groups than the sample's
    """
    exact_range = _exact_range(sample)

    def begin(sample: CodedData) -> tuple[Observations, Ints, Pilot]:
        inputs = choose_inputs(X, schema, sample, linear, directions != 0, are_groups_new)
        data, place = Observations.of(inputs, X, sample)
        return data, place, fit_pilot(inputs, data.sample(_TUNING_ROWS), data)

    data, place, pilot = begin(sample)
    wild = find_wild(data, pilot.smoother.data, pilot.center, pilot.spread, pilot.predicted)
    if not (is_usual := wild.are_usual(sample.y)).all():
        del data, place, pilot
        data, place, pilot = begin(sample := sample.only(is_usual))
    inputs = pilot.additive.inputs
    directions = directions[inputs.source] * ((inputs.role < MISSING) | (inputs.role == LINEAR))
    tuning = Tuning.of(pilot, data, directions)
    del pilot
    outcomes = tuning.transforms.outcomes
    intervals = outcomes.latent_intervals(tuning.response, data)

    smoother = _on_all_rows(tuning, data, intervals)
    location, prediction = plain_location(smoother, tuning.coordinates)
    if tuning.detail is not None:
        location, prediction = with_experts(
            location, prediction, smoother, intervals, tuning.detail, pool, learn_again=True
        )
    if sample.splits is None:
        tests, prediction = each_alone(data, inputs, prediction)
    else:
        shares = _pair_shares(sample, place)
        tests, prediction = on_splits(smoother, intervals, location, inputs, shares, pool)

    tested = tested_observations(tests, data, inputs)
    scale, held_out = _scale_and_errors(tuning, smoother, intervals, tests, tested, prediction)
    growth = tuning.response.growth(scale.typical)
    return LearnedModel(
        quantiles=quantiles,
        encoding=encoding,
        inputs=inputs,
        wild=wild,
        response=outcomes.with_atoms(tuning.response, scale.typical),
        location=replace(location, regression=location.regression.condensed()),
        scale=scale,
        shape=fit_shape(tested, held_out, location.coordinates(tested.X), scale, growth, pool),
        directions=directions,
        monotone=monotone_grids(tuning.additive, directions * (inputs.role != LINEAR)),
        bandwidths=tuning.bandwidths,
        exact_range=exact_range,
        held_out=held_out,
    )


def _on_all_rows(tuning: Tuning, data: Observations, intervals: Intervals) -> WeightedFit:
    if len(data.y) <= _TUNING_ROWS:
        return tuning.smoother
    regression, noise = tuning.smoother.regression, tuning.smoother.held_out.noise
    tuning.smoother.equations.matrix.release()
    mean = regression.mean(ModelMatrix(regression.formula, data.X, keep=False))
    start = Estimate(mean[data.point], none := np.zeros(len(data.y)), noise, none)
    # What so many rows cannot show would gain next to nothing, and costs as much as any other term.
    formula = replace(regression.formula, terms=tuning.smoother.busy_terms)
    matrix = ModelMatrix(formula.on(data.X), data.X)
    return WeightedFit.of_intervals(matrix, data, intervals, start, regression.variances)


def _pair_shares(sample: CodedData, place: Ints) -> Floats:
    """Splits by 2 by pairs: how much of each pair's weight is trained on, and tested."""
    totals = np.bincount(place + 1, sample.weights)[1:]
    parts = (rows for split in sample.splits or () for rows in split)
    sums = [np.bincount(place[rows] + 1, sample.weights[rows], len(totals) + 1) for rows in parts]
    return np.reshape(sums, (-1, 2, len(totals) + 1))[..., 1:] / totals


def _scale_and_errors(
    tuning: Tuning,
    smoother: WeightedFit,
    intervals: Intervals,
    tests: HeldOutPairs,
    tested: Observations,
    prediction: Prediction,
) -> tuple[Scale, HeldOut]:
    data, mean, clusters = smoother.data, prediction.center + prediction.linear, tests.folds
    for index in tuning.additive.inputs.having(GROUP):
        clusters = data.X[data.point[tests.pairs], index].astype(np.int64)
    errors = Intervals(*(end - mean for end in intervals.take(tests.pairs)))
    design_effect = kish_design_effect(np.clip(0, *errors), tested, clusters)
    # A held-out center falls as its own y rises. Blurred by its own uncertainty, it cannot leak y.
    blur = np.sqrt(smoother.held_out.noise * smoother.fit_variance)
    blur = blur[tests.pairs] * ndtri(spread_evenly(len(tested.X)))[tested.point]
    prediction = prediction._replace(center=prediction.center + blur)
    # A term that is idle in the location may still move the spread.
    formula = replace(smoother.regression.formula, terms=tuning.smoother.regression.formula.terms)
    scale, deviation = fit_scale(formula, tested, errors, prediction, design_effect, tuning.span)
    wider = _widening(smoother, scale.typical)
    scale = replace(scale, factor=wider * scale.factor, factor_ahead=wider * scale.factor_ahead)
    return scale, HeldOut(
        weights=as_float32(smoother.weights),
        errors=as_float32(smoother.unshrunk_residuals),
        tests=tests,
        center=as_float32(tested.means(prediction.center)[tested.point]),
        deviation=as_float32(deviation),
        z=Intervals(*(as_float32(scale.divide(end, deviation)) for end in errors)),
        design_effect=design_effect,
    )


def _widening(smoother: WeightedFit, typical: float) -> float:
    """How much larger the errors of new rows are than the held-out ones, of a `typical` size."""
    size = smoother.data.size
    optimism = 1 + _OPTIMISM * smoother.n_variances / size
    # A few rows can line up by chance. So unless the fit left enough of them spare, the log
    # deviation is drawn towards that of a constant's errors. The latent response has variance 1.
    spare = max(smoother.data.counts.sum() - 1 - smoother.edf.sum() - smoother.n_variances, 0)
    of_constant = (size + 1) / max(size - 1, 1)  # with its mean and variance uncertain
    return max(optimism, (of_constant / typical) ** (1 / (1 + (spare / _SPARE_ROWS) ** 2)))


def _exact_range(sample: CodedData) -> Floats:
    """The least and the greatest exact y, where only censored values lie beyond; else infinite."""
    if sample.censored is None:
        return np.array([-np.inf, np.inf])
    y, censored = (values[sample.weights > 0] for values in (sample.y, sample.censored))
    exact, ends = y[censored == 0], []
    for side in (-1, 1):
        last = (side * exact).max()
        is_hidden = (side * y[censored == side] >= last).any()
        ends.append(side * (last if is_hidden else np.inf))
    return np.array(ends)
