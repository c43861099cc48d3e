"""The three covariances of a model: of the broad smooth, of its detail, and of the scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Ints
from ...weighted import weighted_sample
from .experts import Remainder
from .kernel import Covariance
from .likelihood import Evidence
from .partition import cells
from .prior import Parameters, Prior
from .rows import moments
from .smooth import ROUGH_CENTERS, Smooth, place_centers
from .warps import NO_FOCUS, FeatureMap, bend, magnify, shares_of_range


class Effort(NamedTuple):
    """Learning costs steps times blocks times the cube of a block's rows."""

    rows: int
    blocks: int
    steps: int


_BROAD, _DETAIL, _SCALE = Effort(300, 6, 30), Effort(250, 8, 20), Effort(200, 10, 12)

# The usual log variances of signal, linear part and noise, for a response of variance 1.
_BROAD_VARIANCES, _DETAIL_VARIANCES, _SCALE_VARIANCES = (
    (-1, -1, -1),
    (-0.7, -12, -0.7),
    (-2, -4, 0),
)
# How far log rates usually lie from the guess. Detail often lives in few features, such as a map's.
_RATE_SPREAD, _DETAIL_RATE_SPREAD = 0.5, 1.0
# The detail's first guess: the mean squared distance of a block's rows from their middle.
_DETAIL_WIDTH = 8.0
# The log likelihood that a focus must gain, or the detail before its experts are worth trying.
_LEAST_GAIN = 3.0


class Shape(NamedTuple):
    """The broad covariance, the maps that go with it, and how unlikely it all is."""

    covariance: Covariance
    features: FeatureMap
    y_bend: float
    surprise: float


def learn_broad(
    X: Floats,
    free: Floats,
    y: Floats,
    weights: Floats,
    groups: Ints,
    categorical: np.ndarray,
    rates: Floats,
    focus: Floats = NO_FOCUS,
) -> Shape:
    """Random blocks of rows see the broad shape."""
    rows, blocks = _random_blocks(weights, _BROAD)
    curvature, shares = np.zeros(X.shape[1]), magnify(shares_of_range(X)[0][rows], focus)
    bends = ((shares > 0) & (shares < 1)).any(axis=0) & ~categorical
    Z = np.where(bends, shares, FeatureMap.of(X, weights, curvature, categorical)(X[rows]))
    if free.shape[1]:  # slopes are in the units of y, which must therefore stay straight
        mean, spread = moments(y, weights)
        y, bent = (y - mean) / spread, np.zeros(0)
    else:
        y, bent = shares_of_range(y)[0], np.zeros(1)
    evidence = Evidence(
        Z, y[rows], weights[rows], blocks, groups, free[rows], np.flatnonzero(bends)
    )
    usual = Parameters.of(rates, _BROAD_VARIANCES)
    usual = usual._replace(feature_bends=curvature[bends], response_bend=bent)
    found = evidence.learn(prior := Prior(usual, _RATE_SPREAD), _BROAD.steps)
    surprise = evidence.surprise(found)[0] + prior.surprise(found)[0]
    curvature[bends] = found.feature_bends
    features = FeatureMap.of(X, weights, curvature, categorical, focus)
    y_bend = float(found.response_bend.sum())
    return Shape(found.covariance(groups), features, y_bend, surprise)


def refocus(
    shape: Shape,
    learn: Callable[[Floats], Shape],
    x: Floats,
    free: Floats,
    y: Floats,
    weights: Floats,
) -> Shape:
    """A lone feature, magnified where the curve does most of its moving, if that is likelier.

    With one bandwidth throughout, a sharp peak makes the flat parts beside it wiggle.
    """
    covariance, places = shape.covariance, np.linspace(0, 1, ROUGH_CENTERS)
    A = shape.features(x) * covariance.rates
    u = bend(shares_of_range(y)[0], shape.y_bend)
    mean, spread = moments(u, weights)
    centers = place_centers(A, weights, ROUGH_CENTERS)
    smooth = Smooth.fit(covariance, centers, A, free, (u - mean) / spread, weights)
    curve = smooth.mean(shape.features(x.min() + np.ptp(x) * places[:, None]) * covariance.rates)
    place, width = moments((places[1:] + places[:-1]) / 2, np.diff(curve) ** 2 + 1e-12)
    # The map is still steep at twice its width, so half the spread of the moving suits it.
    rival = learn(np.array([place, max(float(width) / 2, places[1])]))
    return rival if rival.surprise < shape.surprise - _LEAST_GAIN else shape


def learn_detail(
    remainder: Remainder, stakes: Floats, broad: Covariance, groups: Ints
) -> Covariance | None:
    """Blocks of neighbours see the detail. None if they are hardly likelier with it.

    The blocks are taken evenly through the space, and more often where the `stakes` are high.
    """
    A = remainder.Z * broad.rates
    near = cells(A, _DETAIL.rows)
    if len(near) > _DETAIL.blocks:
        through = np.cumsum([stakes[rows].sum() for rows in near])
        marks = (np.arange(_DETAIL.blocks) + 0.5) / _DETAIL.blocks * through[-1]
        near = [near[index] for index in np.unique(through.searchsorted(marks))]
    rows = np.concatenate(near)
    blocks = np.split(np.arange(len(rows)), np.cumsum([len(part) for part in near[:-1]]))
    residual, weights = remainder.residual[rows], remainder.weights[rows]
    size = np.sqrt(weights @ residual**2 / len(rows)) + 1e-9
    # With a mean of its own, each block would hide the very bumps that the experts are for.
    evidence = Evidence(remainder.Z[rows], residual / size, weights, blocks, groups, level=0.0)

    width = np.mean([A[part].var(axis=0).sum() for part in near]) + 1e-12
    rates = _log_rates(broad, groups) + np.log(_DETAIL_WIDTH / width) / 2
    usual = Parameters.of(rates, _DETAIL_VARIANCES)
    if A.shape[1] > 1:  # a curve of one feature is for looking at, and stays smooth
        usual = usual._replace(smoothness=np.zeros(1))
    found = evidence.learn(Prior(usual, _DETAIL_RATE_SPREAD), _DETAIL.steps)
    as_noise = (len(rows) - np.log(weights).sum()) / 2
    if as_noise - evidence.surprise(found)[0] < _LEAST_GAIN:
        return None
    return found._replace(variances=found.variances + 2 * np.log(size)).covariance(groups)


def learn_scale(
    F: Floats, free: Floats, roots: Floats, weights: Floats, broad: Covariance, groups: Ints
) -> Covariance:
    """F is Z and then the location, which at first counts as much as all of Z."""
    rows, blocks = _random_blocks(weights, _SCALE)
    rates = _log_rates(broad, groups) / 2  # what moves the location may move the scale, or not
    rates = np.append(rates - np.log(np.exp(2 * rates).sum()) / 2, 0.0) - np.log(2) / 2
    groups = np.append(groups, groups.max() + 1)
    evidence = Evidence(F[rows], roots[rows], weights[rows], blocks, groups, free[rows])
    prior = Prior(Parameters.of(rates, _SCALE_VARIANCES), _RATE_SPREAD)
    return evidence.learn(prior, _SCALE.steps).covariance(groups)


def _log_rates(covariance: Covariance, groups: Ints) -> Floats:
    return np.log(covariance.rates[np.unique(groups, return_index=True)[1]])


def _random_blocks(weights: Floats, effort: Effort) -> tuple[Ints, list[Ints]]:
    """A sample of the rows, and blocks of positions in it."""
    rows = weighted_sample(weights, effort.rows * effort.blocks)
    count = max(round(len(rows) / effort.rows), 1)
    return np.random.default_rng(0).permutation(rows), np.array_split(np.arange(len(rows)), count)
