"""Writing breakpoints to the log, and reading their duals back."""

import math

import numpy as np

from ..._types import Floats, Ints
from ...compiled.jit import entry, reduction, step
from .state import Basis, Data, Iterate, Log


@step
def has_room(log: Log, now: np.record) -> bool:
    """Whether one more pivot can be recorded."""
    return (
        now.n_points < len(log.points)
        and now.n_released < len(log.releases)
        and log.points[max(now.n_points - 1, 0)].n_entries + now.n_basis < len(log.rows)
    )


@reduction
def _measure(data: Data, point: Iterate, now: np.record) -> tuple[float, float, float]:
    """The loss, the duality gap and the norm of the current fit."""
    y, weights, theta, fit = data.y, data.weights, point.theta, point.fit
    mu, quantile, loss, gap, squared_norm = now.mu, now.quantile, 0.0, 0.0, 0.0
    for i in range(len(y)):
        residual = mu * y[i] - fit[i]
        subgradient = quantile if residual > 0 else quantile - 1
        loss += weights[i] * subgradient * residual
        gap += weights[i] * (subgradient - theta[i]) * residual
        squared_norm += weights[i] * theta[i] * fit[i]
    return loss / mu, gap / mu, math.sqrt(max(squared_norm, 0.0)) / mu


@step
def record(data: Data, point: Iterate, basis: Basis, log: Log, now: np.record) -> bool:
    """Log the current point, over the last one if it has not moved. False if its gap is large."""
    index = now.n_points if now.moved else now.n_points - 1
    previous, latest = log.points[index - 1], log.points[index]
    if now.mu == 0:
        latest.s, latest.loss, latest.intercept = previous.s, previous.loss, previous.intercept
    else:
        loss, gap, s = _measure(data, point, now)
        if not gap <= now.allowed_gap:
            return False
        # Rounding must not undo the order of the breakpoints.
        latest.s, latest.loss = max(s, previous.s), min(loss, previous.loss)
        latest.intercept = now.level / now.mu
    latest.lam, latest.df, latest.n_released = now.mu / 2, now.df, now.n_released
    start = previous.n_entries
    for p in range(now.n_basis):
        log.rows[start + p] = basis.rows[p]
        log.theta[start + p] = point.theta[basis.rows[p]]
    latest.n_entries = start + now.n_basis
    now.n_points, now.moved, now.unrecorded = index + 1, False, False
    return True


@entry
def replay(
    bounds: Floats,
    released_row: Ints,
    released_bound: Floats,
    n_released: Ints,
    basis_dual: tuple[Floats, np.ndarray, np.ndarray],
    indices: Ints,
    out: Floats,
) -> None:
    """Write theta at rising breakpoints into the rows of `out`.

    `bounds` comes in as each row's bound at the start, and is overwritten.
    """
    theta, rows, starts = basis_dual
    done = 0
    for position in range(len(indices)):
        index, line = indices[position], out[position]
        for release in range(done, n_released[index]):
            bounds[released_row[release]] = released_bound[release]
        done = n_released[index]
        for i in range(len(line)):
            line[i] = bounds[i]
        for stored in range(starts[index], starts[index + 1]):
            line[rows[stored]] = theta[stored]
