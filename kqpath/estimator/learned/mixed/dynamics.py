"""Learning how a process moves, from what the other terms leave at its nodes.

A short series cannot tell a slope from a walk, and the likeliest dynamics would set one of them to
0. So each part's size is its posterior mean, which adaptive importance sampling finds.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import qmc

from ...._types import Floats, Ints
from ....columns.covariance import cholesky
from ..terms.kalman import Dynamics, misfits
from ..terms.process import Process
from .equations import LEAST_NOISE
from .shifts import Jumps

# The search's draws in each round, and the limit on its rounds.
_DRAWS, _MOST_ROUNDS = 128, 16
_SEARCH_NODES = 30_000  # of many series, it takes only enough for these, which bounds its time
# A round moves only so far that this share of the draws still counts, as one of these powers does.
_EFFECTIVE, _POWERS = 0.2, np.geomspace(1, 1e-6, 22)
# In prior deviations. Further out, float64 could not tell the noise from the other parts.
_FARTHEST = 6
_FREE_START = 1e6  # so that the first level of a series says nothing of the dynamics
_VARIANCES, _FADING, _MEMORIES = [0, 1, 2, 4, 6], [2, 4], [3, 5]  # places among the sizes


class Nodes(NamedTuple):
    """Each node's mean and weight; the sum of squares within all, and their observations."""

    means: Floats
    totals: Floats
    within: float
    n_rows: float


class Normal(NamedTuple):
    """A law of draws in rows. `root` is a Cholesky factor of its covariance."""

    mean: Floats
    root: Floats

    def moved(self, draws: Floats, shares: Floats) -> Self:
        """Spread about the last mean, so that it cannot shrink while it is still on its way."""
        moves = draws - self.mean
        covariance = (moves.T * shares) @ moves + _EFFECTIVE * self.root @ self.root.T
        return type(self)(shares @ draws, cholesky(covariance))


def _prior(n: float, count: float) -> tuple[Floats, Floats]:
    """The means and deviations of the log sizes, for n steps with `count` rows at each.

    Each size lies in its range nine times in ten. The lower ends are those at which a part shows in
    the whole series. The rest were set on the series of docs/accuracy.md that served for tuning.
    """
    ranges = {
        "noise": (0.05, 1),
        "walk": (0.01 / n / count, 1),
        "slope": (2 / n**2 / count, 0.1),
        "slope_memory": (n / 5, 2000 * n),
        "swing": (0.01 / count, 3),
        "swing_memory": (1, max(n / 8, 2)),
        "shock": (0.01 / count, 1),
    }
    low, high = np.log(list(ranges.values())).T
    return (low + high) / 2, (high - low) / 3.5


def first_dynamics(process: Process) -> Dynamics:
    """The prior's centre. It is quiet, since a lively process would keep a smooth season."""
    sizes = np.exp(_prior(process.n_steps, 1.0)[0])
    return _dynamics(sizes, 10.0, process.step)._replace(shock=0.0)


def learn_dynamics(
    process: Process, node: Ints, values: Floats, weights: Floats, counts: Floats, noise: float
) -> Process:
    """From `values` of the process plus noise, each at a `node` and worth `counts` observations.

    `noise` is as the process's present dynamics leave it.
    """
    totals: np.ndarray = np.bincount(node, weights)
    means = np.bincount(node, weights * values) / totals
    within = float(weights @ (values - means[node]) ** 2)
    nodes = Nodes(means, totals, within, float(counts.sum()))
    tried = Jumps.of(process, totals, means, noise).tried
    process, noise = _searched(process, nodes, tried)
    process = replace(process, shifts=Jumps.of(process, totals, means, noise).shifts)
    if tried[process.shifts == 0].any():  # a jump that is no shift must count as a step
        process = _searched(process, nodes, process.shifts)[0]
    return process


def _searched(process: Process, nodes: Nodes, shifts: Floats) -> tuple[Process, float]:
    """The process with the dynamics that these shifts leave, and the noise."""
    series = process.series_numbers
    kept = process.are_latest & (series % -(-process.are_latest.sum() // _SEARCH_NODES) == 0)
    is_first = np.diff(series[kept], prepend=-1) > 0
    steps, step_of = process.step_table
    step_of = np.where(is_first, len(steps) - 1, step_of[kept])  # the longest step is infinite
    within, n_within = kept.mean() * np.array([nodes.within, nodes.n_rows - len(shifts)])
    size = max(np.count_nonzero(~is_first) + n_within, 1)
    usual, spread = _prior(process.n_steps, nodes.n_rows / len(shifts))
    table = np.column_stack([nodes.means, 1 / nodes.totals, shifts])[kept]
    proposal = Normal(*process.belief or (_pooled(usual), np.diag(spread)))
    for _ in range(_MOST_ROUNDS):
        draws = proposal.mean + _normal_draws() @ proposal.root.T
        scores = (_apart(draws) - usual) / spread
        sizes = np.exp(usual + spread * scores.clip(-_FARTHEST, _FARTHEST)).T
        sizes[6] *= n_within / (n_within + 1)  # with one row to a node, a shock is only more noise
        candidates = _dynamics(sizes, _FREE_START, process.step)
        squares, logs = misfits(candidates, steps, step_of, table)
        noises = (squares + within) / size + LEAST_NOISE
        logs += size * np.log(noises) + (scores**2 - _normal_draws() ** 2).sum(axis=1)
        shares, is_settled = _tempered(-logs / 2)
        proposal = proposal.moved(draws, shares)
        if is_settled:
            break

    sizes[_VARIANCES] *= noises / sizes[0]
    posterior = _typical(sizes, shares)
    start = 1 + np.mean(nodes.means**2) / posterior[0]
    dynamics = Dynamics(*map(float, _dynamics(posterior, start, process.step)))
    return replace(process, dynamics=dynamics, belief=proposal), posterior[0]


def _typical(sizes: Floats, shares: Floats) -> Floats:
    """The sizes at which what each part adds in a step has its mean deviation.

    A memory counts by the deviation of its part, since an idle part could have any.
    """
    sizes[_FADING] /= sizes[_MEMORIES]
    deviations = np.sqrt(sizes) * shares
    typical, own = deviations.sum(axis=1) ** 2, deviations[_FADING]
    typical[_MEMORIES] = np.exp(np.vecdot(own, np.log(sizes[_MEMORIES])) / own.sum(axis=1))
    typical[_FADING] *= typical[_MEMORIES]
    return typical


def _dynamics(sizes: Floats, start: float, step: float) -> Dynamics:
    """From sizes whose unit of time is the step, and the first of which is the noise."""
    noise, walk, slope, slope_memory, swing, swing_memory, shock = sizes
    level = walk / noise / step, slope / noise / step**2, slope_memory * step
    return Dynamics(*level, swing / noise, swing_memory * step, shock / noise, start)


def _pooled(logs: Floats) -> Floats:
    """With the walk's and the swings' variances of one step as their sum and their ratio.

    Data fix the sum far better than either part, so the posterior is nearly normal in these.
    """
    out, of_swings = logs.copy(), logs[4] - logs[5]
    out[1], out[4] = np.logaddexp(logs[1], of_swings + np.log(2)), of_swings - logs[1]
    return out


def _apart(draws: Floats) -> Floats:
    """The inverse of `_pooled`, for draws in rows. It keeps volumes."""
    out = draws.copy()
    out[:, 1] -= np.logaddexp(0, draws[:, 4] + np.log(2))
    out[:, 4] += out[:, 1] + draws[:, 5]
    return out


def _tempered(logs: Floats) -> tuple[Floats, bool]:
    """The shares of the draws, flattened until enough of them count; and whether they all did."""
    logs = np.nan_to_num(logs - np.nanmax(logs), nan=-1e300)
    weights = np.exp(np.outer(_POWERS, logs))
    effective = weights.sum(axis=1) ** 2 / np.vecdot(weights, weights) / len(logs)
    power = np.interp(_EFFECTIVE, effective, _POWERS)
    shares = np.exp(power * logs)
    return shares / shares.sum(), power == 1


@cache
def _normal_draws() -> Floats:
    return qmc.MultivariateNormalQMC(np.zeros(7), seed=0).random(_DRAWS)
