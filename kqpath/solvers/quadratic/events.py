"""How far mu can fall before the basis changes, or the path ends."""

import numpy as np

from ...compiled.jit import reduction, step
from ...compiled.vectors import EPSILON, bits, from_bits
from .basis import rounding
from .state import SIDE_TOLERANCE, CholeskyBasis, DualProblem, Iterate

# After this many pivots without a move, the lowest row wins each tie (Murty's least-index rule).
_STALLS_BEFORE_LEAST_INDEX = 20


@step
def next_release(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, now: np.record
) -> tuple[float, int]:
    """The fall in mu at which a theta reaches a bound, and its position in the basis."""
    shortest, position = np.inf, -1
    for p in range(now.n_basis):
        row, slope = basis.rows[p], basis.slope[p]
        if slope == 0:
            continue
        bound = now.quantile - 1 if slope > 0 else now.quantile
        fall = max((point.theta[row] - bound) * data.weights[row] / slope, 0.0)
        if fall < shortest or (fall == shortest and position >= 0 and row < basis.rows[position]):
            shortest, position = fall, p
    return shortest, position


@step
def next_arrival(
    data: DualProblem, point: Iterate, now: np.record, limit: float
) -> tuple[float, int]:
    """The fall in mu, below `limit`, at which a row reaches the curve, and that row or -1.

    The first pass finds how far mu can fall with every row within tolerance of its side. The
    second takes the fastest row that arrives by then.
    """
    y, side, fit, fit_slope, mu = data.y, point.side, point.fit, point.fit_slope, now.mu
    tolerance, band, per_mu = SIDE_TOLERANCE * now.scale, rounding(now) / 4, 1 / mu
    margin, noise = tolerance * mu + band, EPSILON * now.largest_root * now.slope_norm
    fastest_rate = 0
    for i in range(len(y)):
        distance, speed = side[i] * (mu * y[i] - fit[i]), side[i] * (y[i] - fit_slope[i]) - noise
        # A row that is past the curve counts as on it, as it will in the direction.
        approach = speed - min(distance + band, 0.0) * per_mu
        rate = max(speed + tolerance, approach) / max(distance + margin, margin / 16)
        fastest_rate = max(fastest_rate, bits(rate if approach > 0 else 0.0))
    if not from_bits(fastest_rate) * limit > 1:
        return limit, -1
    reach = (1 + 4 * EPSILON) / from_bits(fastest_rate)
    fall, row, fastest = limit, -1, noise
    for i in range(len(y)):
        distance = side[i] * (mu * y[i] - fit[i])
        approach = side[i] * (y[i] - fit_slope[i]) - min(distance + band, 0.0) * per_mu
        if distance <= reach * approach and approach > fastest:
            fall, row, fastest = max(distance / approach, 0.0), i, approach
            if now.stalls > _STALLS_BEFORE_LEAST_INDEX:
                break
    return (fall, row) if fall < limit else (limit, -1)


@step
def lowest_mu(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, now: np.record, fall: float
) -> float:
    """The mu at which the rounding of K u on this step would use up its share of the gap."""
    growth, interpolated = 0.0, 0.0
    for p in range(now.n_basis):
        row = basis.rows[p]
        dual = data.weights[row] * point.theta[row]
        growth += data.roots[row] * (abs(dual - fall * basis.slope[p]) - abs(dual))
        interpolated += data.roots[row] * data.weights[row]
    dual_norm = now.dual_norm + max(growth, 0.0)
    # An error in a residual counts by its dual, but in full on an interpolated row.
    return EPSILON * dual_norm * (dual_norm + interpolated) / now.allowed_gap


@reduction
def weighted_dual_norm(data: DualProblem, point: Iterate) -> float:
    roots, weights, theta, dual_norm = data.roots, data.weights, point.theta, 0.0
    for i in range(len(theta)):
        dual_norm += roots[i] * weights[i] * abs(theta[i])
    return dual_norm
