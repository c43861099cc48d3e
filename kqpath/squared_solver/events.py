"""How far mu can fall before the basis changes, or the path ends."""

import numpy as np

from ..compiled.jit import reduction, step
from ..compiled.vectors import EPSILON, bits, from_bits
from .basis import rounding
from .state import SIDE_TOLERANCE, Basis, Data, Iterate

# After this many pivots without a move, the lowest row wins each tie (Murty's rule).
_PATIENCE = 20
# At mu = 0, the share of u that may lie outside its bounds, and that may stay on one x.
_END_OVERSHOOT = 1e-10
_END_REMAINDER = 1e-6


@step
def next_release(data: Data, point: Iterate, basis: Basis, now: np.record) -> tuple[float, int]:
    """The fall in mu at which a theta reaches a bound, and its position in the basis."""
    shortest, position = np.inf, -1
    for p in range(now.size):
        row, slope = basis.rows[p], basis.slope[p]
        if slope == 0:
            continue
        bound = now.quantile - 1 if slope > 0 else now.quantile
        fall = max((point.theta[row] - bound) * data.weights[row] / slope, 0.0)
        if fall < shortest or (fall == shortest and position >= 0 and row < basis.rows[position]):
            shortest, position = fall, p
    return shortest, position


@step
def next_arrival(data: Data, point: Iterate, now: np.record, limit: float) -> tuple[float, int]:
    """The fall in mu, below `limit`, at which a row reaches the curve, and that row or -1.

    The first pass finds how far mu can fall with every row within tolerance of its side. The
    second takes the fastest row that arrives by then.
    """
    y, side, fit, fit_slope, mu = data.y, point.side, point.fit, point.fit_slope, now.mu
    tolerance = SIDE_TOLERANCE * now.scale
    margin = tolerance * mu + rounding(now) / 4
    noise = EPSILON * now.largest_root * now.slope_mass
    urgency = 0
    for i in range(len(y)):
        distance = max(side[i] * (mu * y[i] - fit[i]) + margin, margin / 16)
        speed = side[i] * (y[i] - fit_slope[i]) - noise
        urgency = max(urgency, bits(speed / distance))
    if not from_bits(urgency) * limit > 1:
        return limit, -1
    reach = 1 / from_bits(urgency)
    fall, row, fastest = limit, -1, noise
    for i in range(len(y)):
        distance, speed = side[i] * (mu * y[i] - fit[i]), side[i] * (y[i] - fit_slope[i])
        if distance <= reach * speed * (1 + 4 * EPSILON) and speed > fastest:
            fall, row, fastest = max(distance / speed, 0.0), i, speed
            if now.stalls > _PATIENCE:
                break
    return min(fall, limit), row


@step
def mass_after(data: Data, point: Iterate, basis: Basis, now: np.record, fall: float) -> float:
    mass = now.mass
    for p in range(now.size):
        row = basis.rows[p]
        dual = data.weights[row] * point.theta[row]
        mass += data.roots[row] * (abs(dual - fall * basis.slope[p]) - abs(dual))
    return max(mass, 0.0)


@reduction
def current_mass(data: Data, point: Iterate) -> float:
    roots, weights, theta, mass = data.roots, data.weights, point.theta, 0.0
    for i in range(len(theta)):
        mass += roots[i] * weights[i] * abs(theta[i])
    return mass


@step
def is_last_segment(data: Data, point: Iterate, basis: Basis, now: np.record) -> bool:
    """Whether u stays within bounds down to mu = 0, and has norm 0 there.

    The fit is then the same all along the segment, and has the least possible loss.
    """
    mu, overshoot, squared_norm, remainder, on_site = now.mu, 0.0, 0.0, 0.0, 0.0
    for i in range(len(data.y)):
        theta = point.theta[i]
        if point.side[i] == 0:
            for p in range(now.size):
                if basis.rows[p] == i:
                    theta -= mu * basis.slope[p] / data.weights[i]
        outside = max(theta - now.quantile, now.quantile - 1 - theta, 0.0)
        overshoot += data.weights[i] * outside
        squared_norm += data.weights[i] * theta * (point.fit[i] - mu * point.fit_slope[i])
        on_site += data.weights[i] * theta
        if data.closes_site[i]:
            remainder, on_site = remainder + abs(on_site), 0.0
    spread = now.quantile * (1 - now.quantile)
    return (
        overshoot <= _END_OVERSHOOT * spread
        and remainder <= _END_REMAINDER * spread
        and abs(squared_norm) <= 4 * now.mass * (rounding(now) + now.drift)
    )
