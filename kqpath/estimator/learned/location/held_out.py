"""Rows that the location had not seen, from which the scale and the shape are learned."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ....threads import one_blas_thread
from ....weighted import reweighted_sample
from ....workers import Shared, Workers, serial
from ..data.observations import Observations
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import ModelMatrix
from ..model.held_out import HeldOutPairs, as_float32
from ..model.inputs import Inputs
from ..model.intervals import Intervals
from ..model.location import Location, Prediction
from .blend import plain_location, with_experts

_MOST_TESTS = 100_000  # bounds the time of the later stages


def tested_observations(tests: HeldOutPairs, data: Observations, inputs: Inputs) -> Observations:
    """They belong to no group that the location knows."""
    keys = tests.folds.astype(np.int64) * len(data.X) + data.point[tests.pairs]
    points, point = np.unique(keys, return_inverse=True)
    X = inputs.in_new_groups(data.X.T[:, points % len(data.X)].T)
    y, censored, counts, weights = (values[tests.pairs] for values in data[2:])
    own = tests.weights.astype(np.float64)
    counts = np.maximum(counts * np.minimum(own / weights, 1), 1).round(4)
    return Observations(X, point, y, censored, counts, own * counts.sum() / own.sum())


def each_alone(data: Observations, held_out: Prediction) -> tuple[HeldOutPairs, Prediction]:
    return _sampled(np.arange(len(data.y)), np.zeros(len(data.y)), data.weights, np.array(held_out))


def on_splits(
    smooth: WeightedFit,
    intervals: Intervals,
    location: Location,
    inputs: Inputs,
    shares: Floats,
    pool: Workers,
) -> tuple[HeldOutPairs, Prediction]:
    """Refit the location on each split, with its tuning held.

    `shares` is splits by 2 by pairs: how much of each pair's weight is trained on, and tested.
    """
    data, held = smooth.data, Shared((smooth.data, intervals, location, inputs))
    tasks = ((held, smooth.target, smooth.weights, *split) for split in shares)
    predictions = np.concatenate(pool.run(_predict_split, tasks), axis=1)
    folds, pairs = np.nonzero(shares[:, 1])
    return _sampled(pairs, folds, shares[folds, 1, pairs] * data.weights[pairs], predictions)


def _sampled(
    pairs: Ints, folds: np.ndarray, weights: Floats, predictions: Floats
) -> tuple[HeldOutPairs, Prediction]:
    some, weights = reweighted_sample(weights, _MOST_TESTS)
    tests = HeldOutPairs(
        pairs[some].astype(np.int32), folds[some].astype(np.uint16), as_float32(weights)
    )
    return tests, Prediction(*predictions[:, some])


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
    smooth = WeightedFit.fit(
        matrix, some, target, weights[pairs] * shares, regression.variances, updates=0
    )
    location, held_out = plain_location(smooth, coordinates)
    if whole.experts is not None:
        rest = Intervals(*((end - linear)[pairs] for end in intervals)), whole.experts.covariance
        location = with_experts(location, held_out, smooth, *rest, serial(), learn_again=False)[0]
    X = inputs.in_new_groups(data.X[data.point[tested > 0]])
    # How far curves move is part of the tuning: this fit knows nothing of them past its own rows.
    drift = replace(regression, formula=formula).drift(X, whole.noise)
    return np.array(location.predict(X)._replace(linear=linear[tested > 0], drift=drift))
