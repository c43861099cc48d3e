"""A first look at the data: which features matter, and which responses are wild."""

import numpy as np
from scipy.stats import rankdata

from ..._types import Floats, Ints
from ...columns.geometry import weighted_quantile
from .kernel import Covariance
from .smooth import Smooth, place_centers

_BINS = 8
# Standard errors of a feature's score that chance may reach among hundreds of features.
_CHANCE = 3.0
_CENTERS = 60
# On a logarithmic scale, a wild value misses the rough fit by this many upper quartiles of the
# misses, and at least by a factor of exp(_LEAST_MISS).
_USUAL_MISSES, _LEAST_MISS = 6.0, 2.0
_WILD_WEIGHT = 1e-9


def first_rates(Z: Floats, y: Floats, weights: Floats, groups: Ints) -> Floats:
    """Log rates at which rows are about 1 apart, mostly in features that move y or its spread.

    From equal rates, the likelihood cannot find two features among hundreds.
    """
    centred = rankdata(y) / (len(y) + 1) - 0.5
    bins = (_BINS * (rankdata(Z, axis=0) - 0.5) / len(y)).astype(np.int64)
    scores = np.zeros(groups.max() + 1)
    for target in (centred, centred**2):
        target = weights * (target - np.average(target, weights=weights))
        for column, group in zip(bins.T, groups, strict=True):
            chance = np.bincount(column, weights**2) * (target @ target) / (weights @ weights)
            used = chance > 0
            freedom = max(used.sum() - 1, 1)
            statistic = (np.bincount(column, target)[used] ** 2 / chance[used]).sum()
            scores[group] = max(scores[group], (statistic - freedom) / np.sqrt(2 * freedom))
    evident = np.clip(scores / _CHANCE - 1, 0, 1)
    shares = evident / max(evident.sum(), 1) + 1.0 / len(scores)
    return np.log(1.8 * shares / shares.sum()) / 2


def response_unit(y: Floats, weights: Floats) -> tuple[float, float]:
    """The median, and a spread that neither wild values nor ties can set."""
    median = weighted_quantile(y, 0.5, weights)
    apart = y != median
    if not apart.any():
        return median, 1.0
    return median, 1.48 * weighted_quantile(np.abs(y[apart] - median), 0.5, weights[apart])


def tame_weights(A: Floats, y: Floats, weights: Floats) -> Floats:
    """The weights, all but 0 where y lies outside the range of what a rough fit explains.

    y is in its robust unit. Wild rows still count in the quantiles of the residuals.
    """
    logs = np.arcsinh(y)
    if np.abs(logs).max() < _LEAST_MISS:
        return weights
    covariance, none = Covariance(np.ones(A.shape[1]), 1.0, 0.2, 0.5, 1.0), A[:, :0]
    centers, trusted = place_centers(A, weights, _CENTERS), weights
    for _ in range(2):  # the second fit is no longer drawn towards the wild rows
        smooth = Smooth.fit(covariance, centers, A, none, logs, trusted)
        misses = np.abs(logs - smooth.held_out(smooth.predict(A, none), logs, trusted).mean)
        reach = max(_USUAL_MISSES * weighted_quantile(misses, 0.75, weights), _LEAST_MISS)
        explained = y[misses <= reach]
        if len(explained) == len(y):
            return weights
        trusted = weights * np.minimum(1, reach / 2 / np.maximum(misses, 1e-9)) ** 4
    wild = (y < min(explained.min(), 0)) | (y > max(explained.max(), 0))
    return np.where(wild, _WILD_WEIGHT * weights, weights)
