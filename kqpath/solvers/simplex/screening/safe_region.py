"""Safe screening: how far the solution has moved since a working set was chosen.

Whatever lies outside a working set is at least `radius` from its next event, in a metric that
bounds its change. The distance is convex along a step, so a step that ends within the radius
has missed no event.
"""

import math
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from ....compiled.evaluate import Source, fill_column
from ....compiled.jit import step
from ....compiled.reference import by_reference
from ....compiled.vectors import EPSILON, FIRST, add_scaled, combine, dot, norm, record
from .metrics import Metric

DISTANCE = np.dtype(
    [
        ("radius", "f8"),  # negative where nothing is screened
        ("distance", "f8"),
        ("squared", "f8"),  # moved' metric moved
        ("rounding", "f8"),  # a bound on the error in `squared`
        ("travelled", "f8"),  # the steps' summed lengths: for columns, the parameter's change
        ("bound_rate", "f8"),  # how fast the bounds close in as the parameter falls
        ("cross", "f8"),  # means @ moved
        ("mean_squared", "f8"),  # weights @ means
        ("share", "f8"),  # as on the metric
        ("first_uncovered", "i8"),  # the metric leaves out the ids from this one on
        ("n_entries", "i8"),
    ]
)

_SPARE_ENTRIES = 400


class SafeRegion(NamedTuple):
    """An entry is a row or column of the basis, from when it took its present slot."""

    sums: np.ndarray  # one record of DISTANCE
    metric: Source  # entries by all ids; its row_ids are the entries' ids
    moved: Floats  # by entry: the change in its coefficient or dual
    line: Floats  # scratch
    entry: Ints  # by slot: its entry, or -1 if it has none yet
    gram: Floats  # the metric between slots
    gradient: Floats  # by slot: metric @ moved
    change: Floats  # scratch
    uncovered: Floats  # the changes of the ids that only `features` cover
    means: Floats  # as on the metric; empty unless the quantile moves every dual
    features: Floats  # as on the metric


def new_region(metric: Metric, capacity: int, radius: float, bound_rate: float) -> SafeRegion:
    """A region for a basis of up to `capacity` slots."""
    sums, source = record(DISTANCE), metric.source
    sums["radius"], sums["bound_rate"] = radius, bound_rate
    sums["mean_squared"], sums["share"] = metric.mean_squared, metric.share
    sums["first_uncovered"] = len(source.column_ids) - metric.n_unscreened
    entries = 2 * capacity + _SPARE_ENTRIES if capacity else 0
    source = source._replace(
        row_points=np.empty((len(source.column_points), entries)),
        row_ids=np.empty(entries, dtype=np.int64),
    )
    moved, line = np.zeros((2, entries))
    gradient, change = np.empty((2, capacity))
    gram, uncovered = np.empty((capacity, capacity)), np.zeros(metric.n_unscreened)
    by_slot = np.full(capacity, -1), gram, gradient, change
    return SafeRegion(sums, source, moved, line, *by_slot, uncovered, metric.means, metric.features)


def idle_region(source: Source) -> SafeRegion:
    """For a side that is not screened."""
    return new_region(Metric(source, 0), 0, -1.0, 0.0)


@step
def try_move(
    region: SafeRegion | None, member: Ints, size: int, direction: Floats, length: float
) -> bool:
    """Account for a step of length * direction on the basis, unless it leaves the radius."""
    if region is None:
        return True
    sums = region.sums[0]
    if sums.radius < 0 or length == 0:
        return True
    change, uncovered, cross = region.change, region.uncovered, sums.cross
    travelled = sums.travelled + length
    outside = norm(uncovered, len(uncovered))
    for slot in range(size):
        if region.entry[slot] < 0 or region.metric.row_ids[region.entry[slot]] != member[slot]:
            region.entry[slot] = -1
    for slot in range(size):
        if region.entry[slot] < 0:
            if sums.n_entries == len(region.moved):
                return False
            _admit(region, slot, member[slot], size)
        change[slot] = length * direction[slot]
        extra = member[slot] - sums.first_uncovered
        if extra >= 0:
            outside += abs(uncovered[extra] + change[slot]) - abs(uncovered[extra])
        if len(region.means):
            cross += change[slot] * region.means[member[slot]]
    product = region.line
    combine(region.gram, change, size, product, size)
    squared = sums.squared + 2 * dot(region.gradient, change, size) + dot(product, change, size)
    total = norm(region.moved, sums.n_entries) + norm(change, size)
    rounding = sums.rounding + 4 * EPSILON * total * norm(change, size)
    # The quantile moves every dual by its weight, which the basis's own move mostly cancels.
    shift = travelled if len(region.means) else 0.0
    whole = squared + shift * (2 * cross + shift * sums.mean_squared)
    error = rounding + 8 * EPSILON * abs(shift) * (total + abs(shift))
    distance = math.sqrt(max(whole, 0.0) + error) + math.sqrt(sums.share) * outside
    distance += abs(travelled) * sums.bound_rate
    # An unbounded step gives NaN, which must not expire a working set that holds everything.
    if not distance <= sums.radius and sums.radius < math.inf:
        return False
    sums.squared, sums.rounding = squared, rounding
    sums.travelled, sums.cross, sums.distance = travelled, cross, distance
    add_scaled(region.gradient, 1.0, product, size)
    for slot in range(size):
        region.moved[region.entry[slot]] += change[slot]
        extra = member[slot] - sums.first_uncovered
        if extra >= 0:
            uncovered[extra] += length * direction[slot]
    for slot in range(size, len(region.entry)):  # an unused slot's gradient goes out of date
        region.entry[slot] = -1
    return True


@step
def _admit(region: SafeRegion, slot: int, member: int, size: int) -> None:
    sums, metric = region.sums[0], region.metric
    entry = region.entry[slot] = sums.n_entries
    sums.n_entries += 1
    metric.row_ids[entry] = member
    for feature in range(len(metric.row_points)):
        metric.row_points[feature, entry] = metric.column_points[feature, member]
    line = region.line[: entry + 1]
    fill_column(by_reference(metric), member, FIRST, line)
    features, last_covered = region.features, sums.first_uncovered - 1
    for other in range(entry + 1):
        own = metric.row_ids[other]
        line[other] = sums.share * line[other] if max(own, member) <= last_covered else 0.0
        if len(features):
            line[other] += dot(features[own], features[member], features.shape[1])
    region.gradient[slot] = dot(line, region.moved, entry)
    for other in range(size):
        if region.entry[other] >= 0:
            region.gram[slot, other] = region.gram[other, slot] = line[region.entry[other]]
