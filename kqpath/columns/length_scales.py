"""The length scales of a Gaussian process with a path's kernel, learned from a sample of the rows.

The constants were set on 417 samples of 40 to 300 rows: 279 from real tables that are not among the
paper's, and 138 simulations that are not its examples.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from .._types import Floats, Ints
from ..threads import one_blas_thread
from ..weighted import median_and_spread, moments, reweighted_sample, rounded, rounded_weights
from .covariance import distances
from .likelihood import MarginalLikelihood, Prior

SAMPLE_ROWS = 1000
"""With the size of a block and the optimiser's steps, this bounds the time."""
_BLOCK_ROWS, _STEPS = 200, 15

# Each kernel as a `Covariance`: its smoothness, and its bandwidth in that class's length scales.
_KERNELS = {"gaussian": (np.inf, 1.0), "laplacian": (0.0, 1.0), "matern": (1.0, 3**0.5)}
# The prior's usual scale, its spread between features, and its log variances. The paths have no
# linear part, so neither has the process: a trend must show as a long scale.
_USUAL_SCALE, _SPREAD, _LOG_VARIANCES = 1.5, 0.5, (0.5, -12.0, -1.5)
# Signal and noise share the variance of y at the starting points.
_START_VARIANCES = -0.7, -12.0, -1.0
# Fits sag or overshoot in a gap that their bandwidth does not span, and no row shows it. So each
# factor of e by which a scale falls short of so many gaps costs this much log likelihood.
_GAPS_PER_SCALE, _GAP_COST = 1.5, 20.0
# The degrees of freedom of Student's noise. From 2 to 4 did equally well.
_NOISE_FREEDOM = 4.0
# The first fit clips y at this many standard deviations of what remains, found by iteration.
_CLIP, _CLIP_ROUNDS = 4.0, 10
# Standardised values are held within this, or their squares would swamp the others' digits.
_FARTHEST = 100.0
# Log scales are rounded to this step, so that no trace of the units or of rounding is left.
_LOG_STEP = 1 / 16


@one_blas_thread()
def learn_length_scales(
    Z: Floats, y: Floats, weights: Floats, kernel: str, groups: Ints, linear: Floats, gaps: Floats
) -> Floats:
    """The most probable scale of each group of columns, whose usual scale is about 1.

    `gaps` has each group's widest gap between values. Blocks of neighbouring rows are taken as
    independent. A first fit to clipped y gives each row a leave-one-out residual, and so Student's
    weight in a second fit to y itself. A far y then counts only if its x explains it.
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
    blocks = np.array_split(KDTree(Z).indices, -(-len(y) // _BLOCK_ROWS))
    likelihood = MarginalLikelihood(Z * width, clipped, weights, blocks, groups, fixed)
    usual, ceilings = np.full(len(gaps), -np.log(_USUAL_SCALE)), -np.log(_GAPS_PER_SCALE * gaps)
    prior = Prior(usual, _SPREAD, _LOG_VARIANCES, smoothness, rounded(ceilings), _GAP_COST)
    start = min(_starts(Z, clipped, groups), key=lambda at: likelihood.objective(prior, at)[0])
    first = likelihood.maximise(prior, _STEPS, start)

    mean, variance = likelihood.leave_one_out(first.covariance)
    weights = weights * (_NOISE_FREEDOM + 1) / (_NOISE_FREEDOM + (y - mean) ** 2 / variance)
    second = replace(likelihood, y=y, weights=weights).maximise(prior, _STEPS, first.parameters)
    return np.exp(-_LOG_STEP * np.round(second.parameters[: len(gaps)] / _LOG_STEP))


def _starts(Z: Floats, y: Floats, groups: Ints) -> Iterator[Floats]:
    """A wave is noise to a wide kernel, so the likelihood has several peaks.

    Scales shrink to the rows' spacing: those of all the features, and then those of the features
    along which y is smoothest, by von Neumann's ratio of successive differences.
    """
    steps = np.diff(y[Z.argsort(axis=0, kind="stable")], axis=0)
    smoothness = np.zeros(groups.max() + 1)
    np.maximum.at(smoothness, groups, 1 - (steps**2).mean(axis=0) / (2 * y.var()))
    is_smoothest = smoothness >= smoothness.max() / 2
    for narrowed in np.unique([is_smoothest, np.ones_like(is_smoothest)], axis=0):
        points = Z[:, narrowed[groups]]
        apart = distances(points[:_BLOCK_ROWS], points)
        spacing = np.median(apart.min(axis=1, where=apart > 0, initial=1.0))
        for log_inverse_scale in np.arange(max(-np.log(2 * spacing), 1)):
            yield np.append(np.where(narrowed, log_inverse_scale, -1.0), _START_VARIANCES)


def _standardised(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """y, and y clipped, in units that give the second a mean of 0 and a variance of 1."""
    median, spread = median_and_spread(y, weights)
    y = clipped = (y - median) / spread
    for _ in range(_CLIP_ROUNDS):
        mean, sd = moments(clipped, weights)
        clipped = y.clip(mean - _CLIP * sd, mean + _CLIP * sd)
    y = rounded(((y - mean) / sd).clip(-_FARTHEST, _FARTHEST))
    return y, y.clip(-_CLIP, _CLIP)


def _fixed_columns(linear: Floats, weights: Floats) -> Floats:
    """A constant, and the linear columns with a total variance of 1."""
    linear = linear - linear[0]
    linear /= np.where(linear.any(axis=0), np.abs(linear).max(axis=0), 1.0)
    mean, sd = moments(linear, weights)
    return np.column_stack([np.ones(len(linear)), rounded((linear - mean) / sd / len(sd) ** 0.5)])
