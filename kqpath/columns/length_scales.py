"""The length scales of a Gaussian process with a path's kernel, learned from a sample of the rows.

The constants were set on 417 samples of 40 to 300 rows: 279 from real tables that are not among the
paper's, and 138 simulations that are not its examples.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.spatial import KDTree

from .._types import Floats, Ints
from ..threads import one_blas_thread
from ..weighted import moments, reweighted_sample, rounded, rounded_weights, weighted_quantile
from .covariance import distances
from .likelihood import MarginalLikelihood, Prior
from .spread import spread_log_inverse_scales

SAMPLE_ROWS = 1000
"""With the size of a block and the optimiser's steps, this bounds the time."""
_BLOCK_ROWS, _STEPS = 150, 15
# In blocks, the standard deviation by which a row moves before the blocks are cut.
_BLUR = 0.25

# Each kernel as a `Covariance`: its smoothness, and its bandwidth in that class's length scales.
# A Gaussian process is a sum of bumps 0.7 times as wide as its length scale; 0.8 did as well.
_KERNELS = {"gaussian": (np.inf, 0.8), "laplacian": (0.0, 1.0), "matern": (1.0, 3**0.5)}
# The prior's usual scale, and its spread between features, in logs.
_USUAL_SCALE, _SPREAD = 2.5, 0.5
# Its log variances. A model with no linear terms needs a trend to show as a long scale.
_SIGNAL, _NOISE, _TREND, _NO_TREND = 1.5, -1.5, -2.0, -12.0
# At the starting points, signal and noise share the variance of y.
_START_SIGNAL, _START_NOISE = -0.7, -1.0
# Their scales reach down to this share of the rows' spacing, where each level stands alone.
_FINEST = 0.2
# Fits sag or overshoot in a gap that their bandwidth does not span, and no row shows it. So each
# factor of e by which a scale is under `_GAPS_PER_SCALE` gaps costs `_GAP_COST` in log likelihood.
_GAPS_PER_SCALE, _GAP_COST = 2.0, 12.0
# Student's noise: its degrees of freedom, of which 2 to 4 did equally well, and the EM rounds.
_NOISE_FREEDOM, _REWEIGHTINGS = 4.0, 2
# The first fit clips y at this many times its scale, which then withstands 11% of wild values.
_CLIP = 3.0
# Standardised values are held within this, or their squares would swamp the others' digits.
_FARTHEST = 100.0
# Log scales are rounded to this step, so that no trace of the units or of rounding is left.
_LOG_STEP = 1 / 16


@one_blas_thread()
def learn_length_scales(
    Z: Floats,
    y: Floats,
    weights: Floats,
    linear: Floats,
    kernel: str,
    groups: Ints,
    gaps: Floats,
    has_trend: bool,
) -> Floats:
    """The most probable scale of each group of columns, whose usual scale is about 1.

    `gaps` has each group's widest gap between values. Blocks of neighbouring rows are taken as
    independent. A first fit to clipped y gives each row a leave-one-out residual, and so Student's
    weight in further fits to y itself. A far y then counts only if its x explains it.
    """
    rows, weights = reweighted_sample(weights, SAMPLE_ROWS)
    order = np.random.default_rng(0).permutation(len(rows))  # equal rows of Z were sorted by y
    rows, weights = rows[order], rounded_weights(weights[order])
    Z, fixed = rounded(Z[rows].clip(-_FARTHEST, _FARTHEST)), _fixed_columns(linear[rows], weights)
    y, clipped = _standardised(y[rows], weights)
    if linear.size:  # the linear part must not set the unit of y
        roots = np.sqrt(weights)
        slopes = np.linalg.lstsq(fixed * roots[:, None], clipped * roots)[0]
        y, clipped = _standardised(rounded(y - fixed @ slopes), weights)
    if np.ptp(clipped) == 0:
        return np.full(len(gaps), _USUAL_SCALE)

    smoothness, width = _KERNELS[kernel]
    likelihood = MarginalLikelihood(Z * width, clipped, weights, _blocks(Z), groups, fixed)
    usual, trend = np.full(len(gaps), -np.log(_USUAL_SCALE)), _TREND if has_trend else _NO_TREND
    with np.errstate(divide="ignore"):
        ceilings = -np.log(rounded(_GAPS_PER_SCALE * gaps))
    prior = Prior(usual, _SPREAD, (_SIGNAL, trend, _NOISE), smoothness, ceilings, _GAP_COST)
    variances = _START_SIGNAL, trend, _START_NOISE
    starts = (np.append(logs, variances) for logs in _starts(Z, clipped, groups))
    start = min(starts, key=lambda parameters: likelihood.objective(prior, parameters)[0])
    found = likelihood.maximise(prior, _STEPS, start)
    for _ in range(_REWEIGHTINGS):
        mean, variance = likelihood.leave_one_out(found.covariance)
        squares = (y - mean) ** 2 / (variance + found.covariance.noise / weights)
        student = (_NOISE_FREEDOM + 1) / (_NOISE_FREEDOM + squares)
        likelihood = replace(likelihood, y=y, weights=weights * student)
        found = likelihood.maximise(prior, _STEPS // _REWEIGHTINGS + 1, found.parameters)
    # Outer quantiles also follow the spread of y, so far as the gaps allow.
    needed = np.full(len(gaps), -np.inf)
    np.maximum.at(needed, groups, spread_log_inverse_scales(Z, y - mean))
    logs = np.maximum(found.parameters[: len(gaps)], np.minimum(needed, ceilings))
    return np.exp(-_LOG_STEP * np.round(logs / _LOG_STEP))


def _blocks(Z: Floats) -> list[Ints]:
    """Runs of neighbours. Their borders are blurred, since a sharp one could cut a peak in two."""
    places = np.random.default_rng(0).normal(np.arange(len(Z)), _BLUR * _BLOCK_ROWS)
    return np.array_split(KDTree(Z).indices[places.argsort()], -(-len(Z) // _BLOCK_ROWS))


def _starts(Z: Floats, y: Floats, groups: Ints) -> Iterator[Floats]:
    """Log inverse scales to start from. To a wide kernel, a wave is noise: a local optimum.

    The scales shrink in steps of e: those of all the features, or only those of the features
    along which y is smoothest, by von Neumann's ratio of successive differences.
    """
    steps = np.diff(y[Z.argsort(axis=0, kind="stable")], axis=0)
    explained = np.zeros(groups.max() + 1)
    np.maximum.at(explained, groups, 1 - (steps**2).mean(axis=0) / (2 * y.var()))
    is_smoothest = explained >= explained.max() / 2
    for narrowed in np.unique([is_smoothest, np.ones_like(is_smoothest)], axis=0):
        points = Z[:, narrowed[groups]]
        apart = distances(points[:_BLOCK_ROWS], points)
        spacing = np.median(apart.min(axis=1, where=apart > 0, initial=1.0))
        for log_inverse_scale in np.arange(-np.log(_FINEST * spacing)):
            yield np.where(narrowed, log_inverse_scale, -np.log(_USUAL_SCALE))


def _standardised(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """y, and y clipped, about the median and in units of Huber's scale (his "proposal 2").

    Ties at the median are left out of the scale, so that a mostly zero y keeps its other values.
    """
    y = y - weighted_quantile(y, 0.5, weights)
    if not y.any():
        return y, y
    sizes, shares = np.log(np.abs(y[y != 0])), weights[y != 0] / weights[y != 0].sum()

    def excess(log_limit: float) -> float:
        return shares @ np.exp(2 * np.minimum(sizes - log_limit, 0)) - _CLIP**-2

    limit = np.exp(brentq(excess, sizes.min(), sizes.max() + _CLIP))
    y = rounded(y.clip(-_FARTHEST * limit, _FARTHEST * limit) / limit * _CLIP)
    return y, y.clip(-_CLIP, _CLIP)


def _fixed_columns(linear: Floats, weights: Floats) -> Floats:
    """A constant, and the linear columns with a total variance of 1."""
    linear = linear - linear[0]
    linear /= np.where(linear.any(axis=0), np.abs(linear).max(axis=0), 1.0)
    mean, sd = moments(linear, weights)
    return np.column_stack([np.ones(len(linear)), rounded((linear - mean) / sd / len(sd) ** 0.5)])
