"""Estimating the distribution of the residuals, some of which are known only as intervals."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr, ndtri

from ...._types import Floats, Ints
from ....weighted import design_effect, mid_ranks, weighted_quantile
from ..data.observations import Observations
from ..model.intervals import Intervals
from ..model.residuals import SCORES, Residuals

# Quantiles are averaged over this many normal scores, divided by the cube root of the rows.
_SMOOTHING = 1.0
# Keeps the quantiles strictly rising, so that they can be inverted.
_LEAST_STEP = 2e-8
# Each tail follows Tukey's h law, fitted to the residuals past this normal score.
_TAIL_START = 1.0
# The greatest h, which is as heavy as Student's law with 3 degrees of freedom. With more, a few far
# residuals made huge quantiles on real frames.
_HEAVIEST = 1 / 3
_EM_STEPS = 8  # with 60% of the rows on a floor, 40 changed nothing


def fit_residuals(
    z: Intervals,
    draws: Floats,
    weights: Floats,
    size: float,
    growth: float,
    start: Residuals | None = None,
) -> tuple[Residuals, Floats]:
    """Turnbull's (1976) estimate, by stochastic EM, and a value for each row.

    A row's value is the quantile of its `draw` within its interval. EM needs fewer steps from a
    `start` nearby than from the normal. `growth` is that of `Response.growth`.
    """
    wide, steps = np.flatnonzero(z.is_wide), _EM_STEPS // (3 if start else 1)
    residuals, values, (low, high) = start or Residuals(SCORES), z.high.copy(), z.take(wide)
    for left in range(steps if len(wide) else 1, 0, -1):
        below, above = (ndtr(residuals.score(end).clip(-6, 6)) for end in (low, high))
        drawn = residuals.at(ndtri(below + draws[wide] * (above - below)))
        values[wide] = drawn.clip(low, high)
        # Tails are added in the last step, or the next would fit them to values imputed from them.
        # A censored end gets none, for the same reason.
        ends = z.low[values.argmin()], z.high[values.argmax()]
        sides = [side for side, end in zip((-1, 1), ends, strict=True) if np.isfinite(end)]
        residuals = _tabled(values, weights, size, sides if left == 1 else [], growth)
    return residuals, values


def _tabled(z: Floats, weights: Floats, size: float, sides: list[int], growth: float) -> Residuals:
    """From values that are worth `size` independent ones. Only `sides` get heavy tails."""
    order = np.argsort(z)
    z, shares = z[order], weights[order] / weights.sum()
    # A new row falls below the i-th of n with probability i / (n + 1).
    scores = ndtri((mid_ranks(shares) * size + 0.5) / (size + 1))
    table, median = np.interp(SCORES, scores, z), np.interp(0, scores, z)
    table += SCORES - SCORES.clip(scores[0], scores[-1])
    tails = {side: (side * (z - median)[::side], shares[::side]) for side in sides}
    elongations = {side: h for side in sides if (h := _elongation(*tails[side])) is not None}
    for side, own in elongations.items():
        # A long tail often looks short by chance, but seldom on both sides.
        h = min(max(own, sum(elongations.values()) / len(elongations), 0.0), _HEAVIEST)
        steps = np.maximum(side * (SCORES - scores[::side][-1]), 0)
        excess = _excess_tail(*tails[side], h, steps)
        # The excess is y's own. Through an exponential, it would leave y with no mean.
        table += side * (np.log1p(rate * excess) / rate if (rate := side * growth) > 0 else excess)
    # On a logarithmic scale, far residuals do not spill into the quantiles beside them.
    width = _SMOOTHING / np.cbrt(size) / (SCORES[1] - SCORES[0])
    table = 2 * np.sinh(gaussian_filter1d(np.arcsinh(table / 2), width, mode="nearest"))
    steps = np.maximum(np.diff(table), _LEAST_STEP * (1 + 1e-4 * np.abs(table[1:])))
    middle = len(SCORES) // 2
    below, above = -np.cumsum(steps[:middle][::-1])[::-1], np.cumsum(steps[middle:])
    return Residuals(table[middle] + np.concatenate([below, [0.0], above]))


def _elongation(z: Floats, shares: Floats) -> float | None:
    """The h of Tukey's law z = score * exp(h * score^2 / 2), if enough upper rows show it.

    z rises, and has the median 0. The law is normal for h = 0, and else falls as the power 1 / h.
    """
    scores = _normal_scores(shares)
    if (outer := (scores > _TAIL_START) & (z > 0)).sum() < 2:
        return None
    x, logs, weights = scores[outer] ** 2 / 2, np.log(z[outer] / scores[outer]), shares[outer]
    x -= weights @ x / weights.sum()
    return float((weights * x) @ logs / (weights @ x**2 + 1e-300))


def _excess_tail(z: Floats, shares: Floats, h: float, steps: Floats) -> Floats:
    """How far that law lies beyond a normal tail, some normal scores past the last z."""
    last = _normal_scores(shares)[-1]
    ratios = (1 + steps / last) * np.exp(h * steps * (last + steps / 2))
    return np.maximum(z[-1] * (ratios - 1) - steps, 0)


def _normal_scores(shares: Floats) -> Floats:
    return ndtri(mid_ranks(shares).clip(1e-9, 1 - 1e-9))


def spread_evenly(count: int) -> Floats:
    """Numbers in (0, 1) of which neighbours lie far apart. They add less noise than random ones."""
    return (0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1


def kish_design_effect(errors: Floats, tested: Observations, clusters: Ints) -> float:
    """That of the errors' signs, so that a few far ones cannot decide."""
    signs = np.sign(errors - weighted_quantile(errors, 0.5, tested.weights))
    return design_effect(signs, tested.weights, clusters, tested.counts)
