"""Means and draws, from a model's quantiles alone, so that they agree with `predict` and `cdf`."""

import numbers
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .. import validation
from .._types import Floats
from ..columns.covariance import chunks
from .sample import CodedData
from .training import Trained

# The midpoint rule merges two grids of levels, each of this size. One is even in the level, and
# locates a pile's edge to 0.1%. The other is even in the normal score, and follows a long tail.
_SUBINTERVALS = 400
_LAST_SCORE = 7.0
_PLOT_SEED = 0x6B71_7061_7468


def mean_between(trained: Trained, codes: Floats, between: Any) -> Floats:
    """The integral of the quantile function, by the midpoint rule."""
    _require_distribution(trained, "predict_mean")
    low, high = _checked_levels(between)
    first, last = np.clip(ndtri([low, high]), -_LAST_SCORE, _LAST_SCORE)
    scores = np.linspace(first, last, _SUBINTERVALS)
    edges = np.union1d(np.linspace(low, high, _SUBINTERVALS), ndtr(scores).clip(low, high))
    levels = np.clip((edges[1:] + edges[:-1]) / 2, 1e-300, 1 - 1e-16)
    shares, out = np.diff(edges) / (high - low), np.empty(len(codes))
    for part in chunks(len(codes), len(levels), 2**23):
        values = trained.predict(codes[part], levels)
        middle = values[:, len(levels) // 2]  # so that a pile's mean is exactly its value
        out[part] = middle + (values - middle[:, None]) @ shares
    return out


def draws(trained: Trained, codes: Floats, count: Any, seed: Any) -> Floats:
    _require_distribution(trained, "sample")
    if not isinstance(count, numbers.Integral) or count < 1:
        raise ValueError(f"n must be a whole number of draws, at least 1, not {count!r}")
    levels = validation.as_generator(seed).random((len(codes), int(count)))
    return trained.predict(codes, np.maximum(levels, 1e-300))


def uncensored(trained: Trained, sample: CodedData) -> CodedData:
    """With each censored y replaced by a draw from the model, given that it lies past its limit."""
    if sample.censored is None:
        return sample
    _require_distribution(trained, "censored")
    rows, y = np.flatnonzero(sample.censored), sample.y.copy()
    codes, is_above = sample.codes[rows], sample.censored[rows] > 0
    # As in the fit, a limit that ties with exact values lies just past them.
    is_tied = np.isin(y[rows], y[sample.censored == 0])
    limits = np.where(is_above == is_tied, y[rows], np.nextafter(y[rows], -np.inf))
    below, shares = trained.model.cdf(codes, limits), fixed_draws(len(rows))
    levels = np.where(is_above, below + shares * (1 - below), shares * below)
    y[rows] = trained.predict(codes, levels.clip(1e-300, 1 - 1e-16)[:, None])[:, 0]
    return sample._replace(y=y, censored=None)


def fixed_draws(count: int) -> Floats:
    """Uniform numbers for a plot. With the seed 0, they would often be the user's own x."""
    return np.random.default_rng(_PLOT_SEED).random(count)


def _checked_levels(between: Any) -> tuple[float, float]:
    is_pair = np.shape(between) == (2,) and all(isinstance(v, numbers.Real) for v in between)
    if not is_pair or not 0 <= between[0] < between[1] <= 1:
        raise ValueError(
            f"between must be two levels (low, high) with 0 <= low < high <= 1, not {between!r}"
        )
    return float(between[0]), float(between[1])


def _require_distribution(trained: Trained, method: str) -> None:
    if not trained.model.has_distribution:
        raise ValueError(
            f"{method} needs the whole distribution, which only the default model gives; the "
            "sparse model has only the levels that it was fitted at"
        )
