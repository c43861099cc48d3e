"""Rows that the location had not seen, from which the scale and the shape are learned."""

from dataclasses import replace

import numpy as np

from ...._types import Floats
from ....threads import one_blas_thread
from ....weighted import reweighted_sample
from ....workers import Shared, Workers, serial
from ..data.observations import Observations
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import ModelMatrix
from ..model.held_out import HeldOutPairs, as_float32
from ..model.inputs import GROUP, Inputs
from ..model.intervals import Intervals
from ..model.location import Location, Prediction
from .blend import plain_location, with_experts

_MOST_TESTS = 100_000  # bounds the time of the later stages
# A level or a flag is rare if a sample would hold fewer of its rows than this, which is the number
# that estimates a standard deviation to 7%.
_ENOUGH_TESTS = 100


def tested_observations(tests: HeldOutPairs, data: Observations, inputs: Inputs) -> Observations:
    """They belong to no group that the location knows."""
    keys = tests.folds.astype(np.int64) * len(data.X) + data.point[tests.pairs]
    points, point = np.unique(keys, return_inverse=True)
    X = inputs.in_new_groups(data.X.T[:, points % len(data.X)].T)
    y, censored = data.y[tests.pairs], data.censored[tests.pairs]
    counts, weights = data.counts[tests.pairs], data.weights[tests.pairs]
    own = tests.weights.astype(np.float64)
    counts = np.maximum(counts * np.minimum(own / weights, 1), 1).round(4)
    return Observations(X, point, y, censored, counts, own * counts.sum() / own.sum())


def each_alone(
    data: Observations, inputs: Inputs, held_out: Prediction
) -> tuple[HeldOutPairs, Prediction]:
    tests = HeldOutPairs(np.arange(len(data.y)), np.zeros(len(data.y)), data.weights)
    return _sampled(tests, np.array(held_out), data, inputs)


def on_splits(
    smoother: WeightedFit,
    intervals: Intervals,
    location: Location,
    inputs: Inputs,
    shares: Floats,
    pool: Workers,
) -> tuple[HeldOutPairs, Prediction]:
    """Refit the location on each split, with its tuning held.

    `shares` is splits by 2 by pairs: how much of each pair's weight is trained on, and tested.
    """
    data, held = smoother.data, Shared((smoother.data, intervals, location, inputs))
    tasks = (
        (held, smoother.target, smoother.weights, trained, tested) for trained, tested in shares
    )
    predictions = np.concatenate(pool.run(_predict_split, tasks), axis=1)
    folds, pairs = np.nonzero(shares[:, 1])
    tests = HeldOutPairs(pairs, folds, shares[folds, 1, pairs] * data.weights[pairs])
    return _sampled(tests, predictions, data, inputs)


def _sampled(
    tests: HeldOutPairs, predictions: Floats, data: Observations, inputs: Inputs
) -> tuple[HeldOutPairs, Prediction]:
    """A sample of the tests, and up to a quarter as many more that have rare inputs.

    The later stages are conditional on the inputs, so those need no smaller weights.
    """
    some, weights = reweighted_sample(tests.weights, _MOST_TESTS)
    if len(some) < len(tests.pairs):
        factors = set(inputs.factors) - set(inputs.having(GROUP).tolist())
        rarity = data.rarity(factors)[data.point[tests.pairs]].round(3)
        rare = np.argsort(-rarity, kind="stable")[: _MOST_TESTS // 4]
        rare = rare[rarity[rare] > _MOST_TESTS / _ENOUGH_TESTS]
        raised = np.zeros(len(rarity))
        raised[some] = weights
        raised[rare] = tests.weights[rare] * len(rarity) / _MOST_TESTS
        some, weights = np.flatnonzero(raised), raised[raised > 0]
    pairs, folds = tests.pairs[some].astype(np.int32), tests.folds[some].astype(np.uint16)
    return HeldOutPairs(pairs, folds, as_float32(weights)), Prediction(*predictions[:, some])


@one_blas_thread()
def _predict_split(
    held: tuple[Observations, Intervals, Location, Inputs],
    target: Floats,
    weights: Floats,
    trained: Floats,
    tested: Floats,
) -> Floats:
    (data, intervals, whole, inputs), pairs = held, np.flatnonzero(trained)
    some, shares = data.take(pairs), trained[pairs]
    some = some._replace(counts=np.maximum(some.counts * shares, 1), weights=some.weights * shares)
    # The slopes are held too, since the paths add to those of all rows.
    regression, linear = whole.regression, whole.regression.linear_part(data.X)[data.point]
    some = some._replace(X=regression.formula.centred(some.X))
    formula, coordinates = regression.formula.within(some.X), whole.coordinates.within(some.X)
    matrix, target = ModelMatrix(formula, some.X), (target - linear)[pairs]
    smoother = WeightedFit.fit(
        matrix, some, target, weights[pairs] * shares, regression.variances, updates=0
    )
    location, held_out = plain_location(smoother, coordinates)
    if whole.experts is not None:
        own = Intervals(*((end - linear)[pairs] for end in intervals))
        detail = whole.experts.covariance
        location, _ = with_experts(
            location, held_out, smoother, own, detail, serial(), learn_again=False
        )
    X = inputs.in_new_groups(data.X[data.point[tested > 0]])
    # How far curves move is part of the tuning: this fit knows nothing of them past its own rows.
    drift = replace(regression, formula=formula).drift(X, whole.noise)
    return np.array(location.predict(X)._replace(linear=linear[tested > 0], drift=drift))
