"""Checking a breakpoint, and writing it to the log."""

import math

import numpy as np

from ...compiled.jit import reduction, step
from ..log import THETA, Log, add_point
from .state import CholeskyBasis, DualProblem, Iterate


@reduction
def _measure(data: DualProblem, point: Iterate, now: np.record) -> tuple[float, float, float]:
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
def record(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, log: Log, now: np.record
) -> bool:
    """Log the current point, over the last one if it has not moved. False if its gap is large."""
    index = log.counts[0].n_points - 1 + now.moved
    previous = log.points[index - 1]
    s, loss, intercept = previous.s, previous.loss, previous.intercept
    if now.mu > 0:
        new_loss, gap, new_s = _measure(data, point, now)
        if not gap <= now.allowed_gap:
            return False
        # Rounding must not undo the order of the breakpoints.
        s, loss, intercept = max(new_s, s), min(new_loss, loss), now.level / now.mu
    if now.moved:
        add_point(log)
    latest = log.points[index]
    latest.s, latest.loss, latest.intercept = s, loss, intercept
    latest.lam, latest.df, latest.n_released = now.mu / 2, now.df, log.counts[0].n_released
    for p in range(now.n_basis):
        log.ids[THETA, latest.dual_start + p] = basis.rows[p]
        log.values[THETA, latest.dual_start + p] = point.theta[basis.rows[p]]
    latest.dual_end = latest.dual_start + now.n_basis
    now.moved, now.unrecorded = False, False
    return True
