"""A first look at the data: which features matter, and which responses are wild."""

import numpy as np
from scipy.stats import rankdata

from ..._types import Floats, Ints
from ...gaps import LOG_GAP, is_apart
from ...weighted import weighted_quantile, weighted_sample
from .kernel import Covariance
from .smooth import ROUGH_CENTERS, Smooth, place_centers

# A feature is scored on so many rows, in enough bins to show a wave of a period or two.
_SCREENED_ROWS, _BINS = 4000, 8
# Standard errors of a feature's score that chance may reach among hundreds of features.
_CHANCE = 3.0
# The sum of the squared rates to start from. Typical rows then have a correlation near 0.4.
_FIRST_REACH = 1.8

# A rough fit, for a response of variance near 1: signal, linear part, noise and smoothness.
_ROUGH_SHAPE = 1.0, 0.2, 0.5, 1.0
# On a logarithmic scale, a wild value misses the rough fit by LOG_GAP. Unless it also lies
# apart from the rest, it must miss by so many upper quartiles of the misses: 7 normal deviations.
_USUAL_MISSES = 6.0
# Far rows are real if the rough fit goes this share of the way to foretelling so many of them.
_FORETOLD, _FEWEST_WITNESSES = 0.3, 4
_WILD_WEIGHT = 1e-9  # not 0, since the noise is divided by it


def first_rates(Z: Floats, y: Floats, weights: Floats, groups: Ints) -> Floats:
    """Log rates to start from: half spread evenly, and half on what moves y or its spread.

    From equal rates, the likelihood cannot find two features among hundreds.
    """
    some = weighted_sample(weights, _SCREENED_ROWS)
    Z, y, weights = Z[some], y[some], weights[some]
    centred = rankdata(y) / (len(y) + 1) - 0.5
    bins = (_BINS * (rankdata(Z, axis=0) - 0.5) / len(y)).astype(np.int64)
    scores = np.zeros(groups.max() + 1)
    for target in (centred, centred**2):
        np.maximum.at(scores, groups, [_dependence(column, target, weights) for column in bins.T])
    evident = np.clip(scores / _CHANCE - 1, 0, 1)
    shares = evident / max(evident.sum(), 1) + 1 / len(scores)
    return np.log(_FIRST_REACH * shares / shares.sum()) / 2


def _dependence(bins: Ints, target: Floats, weights: Floats) -> float:
    """The chi-squared statistic of equal means in the bins, in standard errors above chance."""
    deviations = weights * (target - weights @ target / weights.sum())
    chance = np.bincount(bins, weights**2) * (deviations @ deviations) / (weights @ weights)
    used = chance > 0
    statistic = (np.bincount(bins, deviations)[used] ** 2 / chance[used]).sum()
    freedom = max(used.sum() - 1, 1)
    return float((statistic - freedom) / np.sqrt(2 * freedom))


def tame_range(A: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """The range of the y that a rough fit explains, with y about its median and in its unit."""
    logs, none = np.arcsinh(y), A[:, :0]
    covariance = Covariance(np.ones(A.shape[1]), *_ROUGH_SHAPE)
    centers = place_centers(A, weights, ROUGH_CENTERS)

    def rough(target: Floats, trust: Floats) -> Floats:
        smooth = Smooth.fit(covariance, centers, A, none, target, trust)
        return smooth.held_out(A, none, target, trust)[1].mean

    apart = is_apart(y)
    misses = np.abs(logs - rough(logs, np.where(apart, _WILD_WEIGHT, 1.0) * weights))
    usual = max(_USUAL_MISSES * weighted_quantile(misses, 0.75, weights), LOG_GAP)
    explained = misses <= np.where(apart, LOG_GAP, usual)
    # Values of another order of size are real if the features tell which rows have them.
    for side in (~explained & (y > 0), ~explained & (y < 0)):
        if side.sum() >= _FEWEST_WITNESSES:
            share = np.average(side, weights=weights)
            foretold = side & (rough(side.astype(float), weights) > share + _FORETOLD * (1 - share))
            explained |= foretold & (foretold.sum() >= _FEWEST_WITNESSES)
    return y[explained].min(initial=0.0), y[explained].max(initial=0.0)


def weights_within(limits: Floats, y: Floats, weights: Floats) -> Floats:
    """Wild rows shape no curve, though they still count in the quantiles of the residuals."""
    return np.where((y < limits[0]) | (y > limits[1]), _WILD_WEIGHT * weights, weights)
