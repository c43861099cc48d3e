"""The three covariances of a model: of the broad smooth, of its detail, and of the scale."""

import numpy as np

from ..._types import Floats, Ints
from ...columns.geometry import weighted_sample
from .experts import Remainder
from .kernel import Covariance
from .likelihood import Evidence, Parameters
from .partition import cells
from .rows import moments
from .warps import INDICATOR_SPREAD, shares_of_range

# An evaluation of the likelihood costs the number of blocks times the cube of their rows.
_BLOCK_ROWS = 300
_BROAD_BLOCKS, _DETAIL_BLOCKS, _SCALE_BLOCKS = 6, 8, 10
_BROAD_STEPS, _DETAIL_STEPS, _SCALE_STEPS = 30, 20, 12
_DETAIL_ROWS, _SCALE_ROWS = 250, 200
# Log variances of the signal, the linear part and the noise, for a response of variance 1.
_USUAL_VARIANCES = np.array([0.0, -2.0, -1.5])
_NONE = np.empty(0)
_NO_COLUMNS = np.empty(0, dtype=np.int64)


def learn_broad(
    X: Floats,
    free: Floats,
    y: Floats,
    weights: Floats,
    groups: Ints,
    categorical: np.ndarray,
    rates: Floats,
) -> tuple[Covariance, Floats, float]:
    """The covariance, and the curvatures of the features and of y. Random blocks see the shape."""
    rows, blocks = _random_blocks(weights, _BLOCK_ROWS, _BROAD_BLOCKS)
    Z = shares_of_range(X)[0][rows]
    bending = np.flatnonzero(((Z > 0) & (Z < 1)).any(axis=0) & ~categorical)
    straight = np.setdiff1d(np.arange(Z.shape[1]), bending)
    mean, spread = moments(Z[:, straight], weights[rows])
    Z[:, straight] = (Z[:, straight] - mean) / np.where(
        categorical[straight], INDICATOR_SPREAD, spread
    )
    if free.shape[1]:  # slopes are in the units of y, which must therefore stay straight
        mean, spread = moments(y, weights)
        response, response_bend = (y - mean) / spread, _NONE
    else:
        response, response_bend = shares_of_range(y)[0], np.zeros(1)
    evidence = Evidence(Z, response[rows], weights[rows], free[rows], blocks, groups, bending)
    usual = Parameters(rates, _USUAL_VARIANCES, _NONE, np.zeros(len(bending)), response_bend)
    found = evidence.learn(usual, usual, _BROAD_STEPS)
    curvature = np.zeros(X.shape[1])
    curvature[bending] = found.feature_bends
    return found.covariance(groups), curvature, float(found.response_bend.sum())


def learn_detail(remainder: Remainder, broad: Covariance, groups: Ints) -> Covariance | None:
    """Blocks of neighbours see the detail. None if they are no likelier with it than without."""
    Z, weights = remainder.Z, remainder.weights
    near = cells(Z * broad.rates, _DETAIL_ROWS)
    totals = np.array([weights[rows].sum() for rows in near])
    near = [near[index] for index in weighted_sample(totals, _DETAIL_BLOCKS)]
    rows = np.concatenate(near)
    blocks = np.split(np.arange(len(rows)), np.cumsum([len(part) for part in near[:-1]]))
    residual, weights = remainder.residual[rows], weights[rows]
    size = np.sqrt(weights @ residual**2 / len(rows)) + 1e-9
    evidence = Evidence(
        Z[rows], residual / size, weights, Z[rows, :0], blocks, groups, _NO_COLUMNS, 0.0
    )
    rates = _group_rates(broad, groups)
    usual = Parameters(rates, np.array([-0.7, -12, -0.7]), np.zeros(1), _NONE, _NONE)
    # The detail is about as fine as a block is wide.
    width = np.mean([(Z[part] * broad.rates).var(axis=0).sum() for part in near]) + 1e-12
    usual = usual._replace(rates=rates + np.log(4.0 / width) / 2)
    found = evidence.learn(usual, usual, _DETAIL_STEPS)
    without = (len(rows) - np.log(weights).sum()) / 2
    if without - evidence.surprise(found)[0] < 0.005 * len(rows):
        return None
    variances = found.variances + 2 * np.log(size)
    return found._replace(variances=variances).covariance(groups)


def learn_scale(
    F: Floats, roots: Floats, weights: Floats, groups: Ints, rates: Floats
) -> Covariance:
    rows, blocks = _random_blocks(weights, _SCALE_ROWS, _SCALE_BLOCKS)
    evidence = Evidence(
        F[rows], roots[rows], weights[rows], F[rows, :0], blocks, groups, _NO_COLUMNS
    )
    usual = Parameters(rates, np.array([-2.0, -4.0, 0.0]), _NONE, _NONE, _NONE)
    return evidence.learn(usual, usual, _SCALE_STEPS).covariance(groups)


def _group_rates(covariance: Covariance, groups: Ints) -> Floats:
    return np.log(covariance.rates[np.unique(groups, return_index=True)[1]])


def _random_blocks(weights: Floats, size: int, count: int) -> tuple[Ints, list[Ints]]:
    rows = np.random.default_rng(0).permutation(weighted_sample(weights, size * count))
    return rows, np.array_split(np.arange(len(rows)), max(round(len(rows) / size), 1))
