"""The jitted loop: move to the next event, change the basis, record the breakpoint."""

import math

import numpy as np

from ...compiled.evaluate import EXTERNAL, Source, fill_row
from ...compiled.jit import entry, step
from ...compiled.reference import by_reference
from ...compiled.vectors import EPSILON, FIRST, bits, from_bits
from ..log import Log, add_release, has_room
from ..status import Outcome
from .basis import append, find_direction, remove, rounding
from .events import lowest_mu, next_arrival, next_release, weighted_dual_norm
from .record import record
from .state import (
    DRIFT_TOLERANCE,
    NEGLIGIBLE_STEP,
    SIDE_TOLERANCE,
    CholeskyBasis,
    DualProblem,
    Iterate,
)

# Pivots at one point, for each row, after which rounding is taken to have caused a cycle.
_STALLS_PER_ROW = 50
# Longer segments are taken in several steps, or mu - fall would cancel, and rounding that was
# harmless at the top would not be refreshed in time.
_LARGEST_MU_RATIO = 256.0
# The floor on mu is an estimate. A gap that fails within this factor of it is the normal end.
_NEAR_THE_FLOOR = 100.0


@entry
def advance(
    source: Source,
    data: DualProblem,
    point: Iterate,
    basis: CholeskyBasis,
    log: Log,
    scalars: np.ndarray,
    max_pivots: int,
) -> int:
    """Follow the path until Python is needed, and return the Outcome that says why."""
    now, source, log = scalars[0], by_reference(source), by_reference(log)
    data, point, basis = by_reference(data), by_reference(point), by_reference(basis)
    for _ in range(max_pivots):
        if now.entering >= 0:
            if not append(data, basis, now, now.entering):
                return Outcome.INDEFINITE.value
            point.side[now.entering], now.entering = 0.0, -1
            now.df = max(now.df, now.n_basis)
        if not now.resolving_ties:
            outcome = _record_and_check_limits(data, point, basis, log, now)
            if outcome != Outcome.RUNNING.value:
                return outcome
        elif now.n_basis > now.max_basis:
            return Outcome.MAX_DF.value
        if now.ending != Outcome.RUNNING.value:
            return now.ending
        if not has_room(log, now.n_basis + 1) or now.n_basis == len(basis.rows) < len(data.y):
            return Outcome.NEEDS_ROOM.value
        now.dual_norm = weighted_dual_norm(data, point)
        if now.drift > max(DRIFT_TOLERANCE * now.scale * now.mu, rounding(now)):
            return Outcome.DRIFTED.value
        if not _take_step(data, point, basis, log, now):
            return Outcome.NEEDS_END_CHECK.value
        if now.entering >= 0:
            if source.terms[0, 0] == EXTERNAL:
                return Outcome.NEEDS_LINE.value
            line = basis.lines[basis.slots[now.n_basis]]
            fill_row(source, now.entering, FIRST, line)
    return Outcome.RUNNING.value


@step
def _record_and_check_limits(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, log: Log, now: np.record
) -> int:
    if now.unrecorded and not record(data, point, basis, log, now):
        is_normal = now.mu < _NEAR_THE_FLOOR * lowest_mu(data, point, basis, now, 0.0)
        now.ending = Outcome.PRECISION.value if is_normal else Outcome.BREAKDOWN.value
        now.unrecorded = False
    latest = log.points[log.counts[0].n_points - 1]
    if latest.lam == 0:
        return Outcome.COMPLETE.value
    if latest.lam <= now.min_lam:
        return Outcome.MIN_LAM.value
    if latest.s >= now.max_s:
        return Outcome.MAX_S.value
    return Outcome.MAX_DF.value if latest.df >= now.max_df else Outcome.RUNNING.value


@step
def _take_step(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, log: Log, now: np.record
) -> bool:
    """Move towards the next event. False if Python must first say whether the path ends here."""
    find_direction(data, point, basis, now)
    release, position = next_release(data, point, basis, now)
    fall, row = next_arrival(data, point, now, min(release, now.mu))
    ending, floor = Outcome.PRECISION.value, lowest_mu(data, point, basis, now, fall)
    if now.resolving_ties:
        ending, floor = Outcome.FLOOR.value, rounding(now) / 4
    elif now.mu - fall <= floor and now.is_last < 0:
        return False

    if now.is_last > 0:
        _move(data, point, basis, now, now.mu)
    elif now.stalls > _STALLS_PER_ROW * len(data.y):
        now.ending = Outcome.STALLED.value
    elif not fall >= 0:
        now.ending = Outcome.BREAKDOWN.value
    elif not now.mu > floor:
        now.ending = ending
    elif max(now.mu - fall, floor) * _LARGEST_MU_RATIO < now.mu:
        _move(data, point, basis, now, now.mu - 2 * now.mu / _LARGEST_MU_RATIO)
        now.unrecorded = False
    elif now.mu - fall <= floor:
        _move(data, point, basis, now, now.mu - floor)
        now.ending = ending
    else:
        _move(data, point, basis, now, fall)
        now.entering, now.is_last = row, -1
        if row < 0:
            _release(point, basis, log, now, position)
    return True


@step
def _move(
    data: DualProblem, point: Iterate, basis: CholeskyBasis, now: np.record, fall: float
) -> None:
    """Lower mu by `fall`."""
    fit, fit_slope, largest, squares = point.fit, point.fit_slope, 0, 0.0
    for i in range(len(fit)):
        fit[i] -= fall * fit_slope[i]
        largest = max(largest, bits(abs(fit[i])))
    for p in range(now.n_basis):
        row = basis.rows[p]
        theta = point.theta[row] - fall * basis.slope[p] / data.weights[row]
        point.theta[row] = min(max(theta, now.quantile - 1), now.quantile)
        squares += (data.roots[row] * data.weights[row] * theta) ** 2
    now.level -= fall * now.level_slope
    change = fall * now.slope_norm
    # The errors of successive steps are independent, so their squares add up.
    error = from_bits(largest) + now.largest_root * (change + math.sqrt(squares))
    now.drift = math.hypot(now.drift, EPSILON / 2 * error)

    unseen = SIDE_TOLERANCE * now.scale * now.mu + rounding(now)
    if (
        fall > NEGLIGIBLE_STEP * now.mu
        or change > NEGLIGIBLE_STEP * now.dual_norm
        or change * now.largest_root > unseen
    ):
        now.moved, now.stalls, now.df = True, 0, now.n_basis
        # A swap between dependent rows can be shorter than the spacing of floats.
        now.mu = min(now.mu - fall, from_bits(bits(now.mu) - 1))
    else:
        now.mu -= fall
        now.stalls += 1
    now.unrecorded = True


@step
def _release(point: Iterate, basis: CholeskyBasis, log: Log, now: np.record, position: int) -> None:
    row, side = basis.rows[position], -1.0 if basis.slope[position] > 0 else 1.0
    point.side[row], point.theta[row] = side, now.quantile - (side < 0)
    remove(basis, now, position)
    if not now.resolving_ties:
        add_release(log, row, side)
