"""The Kalman filter and smoother of a level, its damped slope, and short-lived swings.

The state is (level, slope, swing), and a date shows level + swing. The slope and the swing are
Ornstein-Uhlenbeck processes, so steps of any length compose exactly. The smoother is that of de
Jong (1989), as in chapter 4 of Durbin and Koopman (2012), whose r and N it keeps.

Variances are multiples of the noise of a row of weight 1. A node is one date of one series.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from ....compiled.jit import entry, step

Moves = tuple[float, float, float, float, float, float, float, float]
Gains = tuple[float, float, float, float]
Symmetric = tuple[float, float, float, float, float, float]  # the upper triangle, by rows


class Dynamics(NamedTuple):
    """How a series moves. For a search, each field holds an array of candidates.

    Attributes
    ----------
    walk : the variance that the level gains in a unit of time
    slope, swing : their variances, and each `_memory` is the time in which one fades to 1 / e
    shock : the variance of what the rows of one node share with no other node
    start : the variance of a series' first level
    """

    walk: float
    slope: float
    slope_memory: float
    swing: float
    swing_memory: float
    shock: float
    start: float

    def moves(self, steps: Floats, shifts: Floats | float = 0.0) -> Floats:
        """For each step, four entries of its transition matrix and four of its noise's covariance.

        An infinite step starts a new series. `shifts` add to the variance of the level's steps.
        """
        goes_on = np.isfinite(steps)
        time = np.where(goes_on, steps, 0.0)
        u = time / self.slope_memory
        lost, swing_kept = -np.expm1(-u), np.exp(-steps / self.swing_memory)
        gain, slope_kept = self.slope_memory * lost, goes_on * (1 - lost)
        # For a short step the closed form cancels, and its series is exact to rounding.
        area = np.where(u < 1e-3, u**3 * (2 / 3 - u / 2 + 7 / 30 * u**2), 2 * (u - lost) - lost**2)
        level = self.walk * time + self.slope * self.slope_memory**2 * area + ~goes_on * self.start
        transition = goes_on + 0 * gain, gain, slope_kept, swing_kept
        noise = level + shifts, self.slope * gain * lost, self.slope * (1 - slope_kept**2)
        return np.stack([*transition, *noise, self.swing * (1 - swing_kept**2)], axis=1)


class Smoother:
    """The posterior of the nodes, given the total weight of the rows at each."""

    def __init__(self, moves: Floats, shock: float, totals: Floats):
        self._moves, self._shock = moves, shock
        self._seen = 1 / (1 + shock * totals)  # the shock hides the rest from the state
        self._totals, self._gains = totals * self._seen, np.empty((len(totals), 4))
        _filter_variances(self._moves, self._totals, self._gains)

    def means(self, sums: Floats) -> Floats:
        """From the weighted sums of a response at each node, or of several in columns."""
        return self._smoothed(sums)[0]

    @property
    def variances(self) -> Floats:
        return self._seen * (self._seen * np.maximum(self._backward[:, 0], 1e-12) + self._shock)

    def jump_scores(self, sums: Floats) -> tuple[Floats, Floats]:
        """For jumps in the level and in the swing, at each node (de Jong and Penzer 1998).

        Returns their two scores, and the upper triangle of their information.
        """
        return self._smoothed(sums)[1].T, self._backward[:, 1:].T

    def _smoothed(self, sums: Floats) -> tuple[Floats, Floats]:
        columns: Floats = np.ascontiguousarray(sums.reshape(len(sums), -1))
        means, scores = np.empty(columns.shape), np.empty((len(sums), 2))
        nodes, state = (self._moves, self._gains, self._totals), np.zeros((3, len(means.T)))
        _smooth_means(*nodes, self._seen, self._shock, columns, state, means, scores)
        return means.reshape(sums.shape), scores

    @cached_property
    def _backward(self) -> Floats:
        out = np.empty((len(self._totals), 4))
        _smooth_variances(self._moves, self._gains, self._totals, out)
        return out


def misfits(
    candidates: Dynamics, steps: Floats, step_of: Ints, nodes: Floats
) -> tuple[Floats, Floats]:
    """For each candidate, the sums of the squared standard innovations and of their log variances.

    `nodes` has a value, its noise and its shift in each row, and `step_of` its place in `steps`.
    The first node of a series is taken as given.
    """
    moves = candidates.moves(steps[:, None])
    work = np.zeros((12, moves.shape[2]))
    _filter_candidates(moves, step_of, nodes, np.asarray(candidates.shock), work)
    return work[9], work[10]


def simulate(moves: Floats, shock: float, count: int, rng: np.random.Generator) -> Floats:
    """Nodes by draws from the prior."""
    normal, out = rng.standard_normal((count, len(moves), 3)), np.empty((count, len(moves)))
    _simulate(moves, normal, out)
    return out.T + np.sqrt(shock) * rng.standard_normal(out.shape[::-1])


@step
def _moves_at(moves: Floats, i: int) -> Moves:
    a, g, f, e = moves[i, 0], moves[i, 1], moves[i, 2], moves[i, 3]
    return a, g, f, e, moves[i, 4], moves[i, 5], moves[i, 6], moves[i, 7]


@step
def _advanced(p: Symmetric, moves: Moves, total: float) -> tuple[Symmetric, Gains]:
    """The covariance after a step and a node; and the node's gains, and the weight of its news."""
    (p00, p01, p02, p11, p12, p22), (a, g, f, e, q00, q01, q11, q22) = p, moves
    p00 = a * (p00 + 2 * g * p01) + g * g * p11 + q00
    p01, p02 = f * (a * p01 + g * p11) + q01, e * (a * p02 + g * p12)
    p11, p12, p22 = f * f * p11 + q11, f * e * p12, e * e * p22 + q22
    c0, c1, c2 = p00 + p02, p01 + p12, p02 + p22
    kept = 1 / (1 + total * (c0 + c2))
    w = total * kept
    # As p00 - w * c0 * c0 and its like, the level's entries would cancel after a long gap.
    minor = total * (p00 * p22 - p02 * p02)
    upper = (p00 + minor) * kept, p01 - w * c0 * c1, (p02 - minor) * kept
    lower = p11 - w * c1 * c1, p12 - w * c1 * c2, (p22 + minor) * kept
    return upper + lower, (c0 * kept, c1 * kept, c2 * kept, w)


@step
def _times(n: Symmetric, x: float, y: float, z: float) -> tuple[float, float, float]:
    n00, n01, n02, n11, n12, n22 = n
    return n00 * x + n01 * y + n02 * z, n01 * x + n11 * y + n12 * z, n02 * x + n12 * y + n22 * z


@entry
def _filter_variances(moves: Floats, totals: Floats, gains: Floats) -> None:
    """The gains are the filtered covariances of the state with what a date shows, and 1 / F."""
    p = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(totals)):
        p, k = _advanced(p, _moves_at(moves, i), totals[i])
        gains[i, 0], gains[i, 1], gains[i, 2], gains[i, 3] = k


@entry
def _smooth_means(
    moves: Floats,
    gains: Floats,
    totals: Floats,
    seen: Floats,
    shock: float,
    sums: Floats,
    state: Floats,
    means: Floats,
    scores: Floats,
) -> None:
    """`state` holds the filtered state on the way forward, and r on the way back."""
    n, width = sums.shape
    for i in range(n):
        a, g, f, e = _moves_at(moves, i)[:4]
        k0, k1, k2, total, share = gains[i, 0], gains[i, 1], gains[i, 2], totals[i], seen[i]
        for j in range(width):
            level, swing = a * state[0, j] + g * state[1, j], e * state[2, j]
            news = share * sums[i, j] - total * (level + swing)
            level, swing = level + k0 * news, swing + k2 * news
            state[0, j], state[1, j], state[2, j] = level, f * state[1, j] + k1 * news, swing
            means[i, j] = level + swing
    for j in range(width):
        state[0, j] = state[1, j] = state[2, j] = 0.0
    for i in range(n - 1, -1, -1):
        a, g, f, e = _moves_at(moves, i)[:4]
        k0, k1, k2, total, share = gains[i, 0], gains[i, 1], gains[i, 2], totals[i], seen[i]
        r0 = r2 = 0.0
        for j in range(width):
            mean = means[i, j] + k0 * state[0, j] + k1 * state[1, j] + k2 * state[2, j]
            left = share * sums[i, j] - total * mean
            r0, r2 = state[0, j] + left, state[2, j] + left
            state[0, j], state[1, j], state[2, j] = a * r0, g * r0 + f * state[1, j], e * r2
            means[i, j] = mean + shock * left
        scores[i, 0], scores[i, 1] = r0, r2


@entry
def _smooth_variances(moves: Floats, gains: Floats, totals: Floats, out: Floats) -> None:
    """Each node's variance, and the entries of its N for the level and the swing."""
    n00 = n01 = n02 = n11 = n12 = n22 = 0.0
    for i in range(len(totals) - 1, -1, -1):
        k0, k1, k2, w, total = gains[i, 0], gains[i, 1], gains[i, 2], gains[i, 3], totals[i]
        n = n00, n01, n02, n11, n12, n22
        m0, m1, m2 = _times(n, k0, k1, k2)
        variance = k0 + k2 - (k0 * m0 + k1 * m1 + k2 * m2)
        # L' N L as a product. Multiplied out, it would cancel after a long gap.
        k0, k1, k2 = -total * k0, -total * k1, -total * k2
        (a0, n01, a2), (b0, n12, b2) = _times(n, 1 + k0, k1, k2), _times(n, k0, k1, 1 + k2)
        n00, n02 = w + (1 + k0) * a0 + k1 * n01 + k2 * a2, w + (1 + k0) * b0 + k1 * n12 + k2 * b2
        n22 = w + k0 * b0 + k1 * n12 + (1 + k2) * b2
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = variance, n00, n02, n22
        a, g, f, e = _moves_at(moves, i)[:4]
        n11, n12 = g * (g * n00 + 2 * f * n01) + f * f * n11, e * (g * n02 + f * n12)
        n00, n01, n02, n22 = a * n00, a * (g * n00 + f * n01), a * e * n02, e * e * n22


@entry
def _filter_candidates(
    moves: Floats, step_of: Ints, nodes: Floats, shocks: Floats, work: Floats
) -> None:
    """The rows of `work`: six covariances, the state, the two sums, and a product of weights."""
    count = len(shocks)
    for j in range(count):
        work[11, j] = 1.0
    for i in range(len(step_of)):
        s, value, noise, shift = step_of[i], nodes[i, 0], nodes[i, 1], nodes[i, 2]
        for j in range(count):
            a, g, f, e = moves[s, 0, j], moves[s, 1, j], moves[s, 2, j], moves[s, 3, j]
            own = a, g, f, e, moves[s, 4, j] + shift, moves[s, 5, j], moves[s, 6, j], moves[s, 7, j]
            p = work[0, j], work[1, j], work[2, j], work[3, j], work[4, j], work[5, j]
            total = 1 / (noise + shocks[j])
            p, k = _advanced(p, own, total)
            work[0, j], work[1, j], work[2, j], work[3, j], work[4, j], work[5, j] = p
            level, swing = a * work[6, j] + g * work[7, j], e * work[8, j]
            error = value - level - swing
            news = total * error
            work[6, j], work[7, j] = level + k[0] * news, f * work[7, j] + k[1] * news
            work[8, j] = swing + k[2] * news
            work[9, j] += a * k[3] * error * error
            work[11, j] *= a * k[3] + (1 - a)
        if i % 8 == 7 or i == len(step_of) - 1:  # a logarithm costs as much as the rest of a step
            for j in range(count):
                work[10, j] -= math.log(work[11, j])
                work[11, j] = 1.0


@entry
def _simulate(moves: Floats, normal: Floats, out: Floats) -> None:
    for j in range(len(out)):
        level = slope = swing = 0.0
        for i in range(len(moves)):
            a, g, f, e, q00, q01, q11, q22 = _moves_at(moves, i)
            shared = q01 / math.sqrt(q11 + 1e-300)
            rest = math.sqrt(max(q00 - shared * shared, 0.0))
            level = a * level + g * slope + shared * normal[j, i, 1] + rest * normal[j, i, 0]
            slope = f * slope + math.sqrt(q11) * normal[j, i, 1]
            swing = e * swing + math.sqrt(q22) * normal[j, i, 2]
            out[j, i] = level + swing
