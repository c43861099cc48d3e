"""Rows that the location had not seen, from which the scale and the shape are learned."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Ints
from ...threads import one_blas_thread
from ...weighted import reweighted_sample
from ...workers import Shared, Workers, serial
from .coordinates import Coordinates
from .formula import Formula, ModelMatrix
from .inputs import Inputs
from .intervals import Intervals
from .joint import Surface
from .location import Location, Prediction
from .observations import Observations
from .smoothing import WeightedFit
from .terms import Curve, StraightLines

_MOST_TESTS = 100_000  # bounds the time of the later stages


class HeldOutPairs(NamedTuple):
    """Each pair that was held out as a test row, its split or else 0, and its weight there."""

    pairs: np.ndarray
    folds: np.ndarray
    weights: np.ndarray

    def observations(self, data: Observations, inputs: Inputs) -> Observations:
        """They belong to no group that the location knows."""
        keys = self.folds.astype(np.int64) * len(data.X) + data.point[self.pairs]
        points, point = np.unique(keys, return_inverse=True)
        X = inputs.in_new_groups(data.X.T[:, points % len(data.X)].T)
        y, censored, counts, weights = (values[self.pairs] for values in data[2:])
        own = self.weights.astype(np.float64)
        counts = np.maximum(counts * np.minimum(own / weights, 1), 1).round(4)
        return Observations(X, point, y, censored, counts, own * counts.sum() / own.sum())


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What `bootstrap` needs of the fit, in single precision.

    Attributes
    ----------
    weights, errors : for each training pair, in the location's regression
    center, deviation, z : for each test; z holds its standardised residual
    design_effect : how many tests are worth one independent observation
    """

    weights: np.ndarray
    errors: np.ndarray
    tests: HeldOutPairs
    center: np.ndarray
    deviation: np.ndarray
    z: Intervals
    design_effect: float


def as_float32(values: Floats) -> np.ndarray:
    """In single precision. Only what was infinite becomes so."""
    return np.where(np.isinf(values), values, values.clip(-1e30, 1e30)).astype(np.float32)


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
    formula, coordinates = _within(regression.formula, whole.coordinates, some.X)
    matrix, target = ModelMatrix(formula, some.X), (target - linear)[pairs]
    smooth = WeightedFit.fit(
        matrix, some, target, weights[pairs] * shares, regression.variances, updates=0
    )
    location, held_out = Location.of(smooth, coordinates)
    if whole.experts is not None:
        rest = Intervals(*((end - linear)[pairs] for end in intervals)), whole.experts.covariance
        location = location.with_experts(held_out, smooth, *rest, serial(), learn_again=False)[0]
    X = inputs.in_new_groups(data.X[data.point[tested > 0]])
    # How far curves move is part of the tuning: this fit knows nothing of them past its own rows.
    drift = replace(whole, regression=replace(regression, formula=formula)).drift(X)
    return np.array(location.predict(X)._replace(linear=linear[tested > 0], drift=drift))


def _within(formula: Formula, coordinates: Coordinates, X: Floats) -> tuple[Formula, Coordinates]:
    """With the range of these rows, so that later ones are forecast as new rows would be."""
    coordinates = replace(coordinates, warps=[warp.within(X) for warp in coordinates.warps])
    terms = list(formula.terms)
    for place, term in enumerate(terms):
        if isinstance(term, Curve):
            terms[place] = replace(term, warp=term.warp.within(X))
        elif isinstance(term, Surface):
            terms[place] = replace(term, coordinates=coordinates)
        elif isinstance(term, StraightLines):
            values = X[:, term.inputs].clip(term.low, term.high)
            terms[place] = replace(term, low=values.min(axis=0), high=values.max(axis=0))
    return replace(formula, terms=terms), coordinates
