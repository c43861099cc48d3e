"""The choice of the inputs that stand for each of the user's columns."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from ....columns.bandwidth import is_constant
from ....columns.covariance import chunks
from ....frames import Schema
from ....weighted import median_and_spread, moments
from ...sample import CodedData
from ..model.inputs import (
    CALENDAR,
    DAY,
    DAY_OF_YEAR,
    FACTOR,
    GROUP,
    LINEAR,
    MISSING,
    NUMBER,
    TREND,
    WEEKDAY,
    YEAR,
    Inputs,
)


class Input(NamedTuple):
    source: int
    role: int
    center: float = 0.0
    spread: float = 1.0
    labels: Sequence[str] = ()


def choose_inputs(
    X: Floats,
    schema: Schema,
    sample: CodedData,
    linear: Sequence[int],
    is_monotone: np.ndarray,
    with_groups: bool,
) -> Inputs:
    """X has the sample's codes, and then the columns that stand for the `linear` features."""
    used = slice(None) if sample.weights.all() else sample.weights > 0
    X, y, weights = X[used], sample.y[used], sample.weights[used]
    found: list[Input] = []
    for index, kind in enumerate(schema.kinds):
        column = np.ascontiguousarray(X[:, index])
        if kind == "date" and not is_monotone[index]:
            found += _seasons(index, column)
        if index in linear:
            continue
        if kind == "factor":
            found += _factor(index, column, schema.levels[index], weights)
        else:
            found += _number(index, column, kind, weights)
    for index in range(len(schema.kinds), X.shape[1]):
        mean, spread = moments(X[:, index], weights)
        found.append(Input(index, LINEAR, float(mean), float(spread)))
    if with_groups and sample.groups is not None:
        found.append(Input(0, GROUP, labels=[""] * (sample.groups.max() + 1)))
    inputs = _listed(found)
    order = _order_by_content(inputs.read(X), inputs.role, y, weights)
    return _listed([found[place] for place in order])


def _listed(inputs: list[Input]) -> Inputs:
    source, role, center, spread = np.reshape([each[:4] for each in inputs], (-1, 4)).T
    hashes = [
        np.array([zlib.crc32(label.encode()) for label in (*each.labels, "")], np.uint32)
        for each in inputs
        if each.role >= FACTOR
    ]
    return Inputs(source.astype(np.int64), role.astype(np.int64), center, spread, hashes)


def periods(days: Floats) -> list[tuple[float, int]]:
    """The seasons that these dates can show, each with the harmonics that their step resolves."""
    distinct = np.unique(days)
    step, span = np.diff(distinct).min(initial=np.inf), np.ptp(distinct)
    # Over less than one and a half periods, a season cannot be told from the trend.
    shown = [period for period in (YEAR, 7.0, 1.0) if 2 * step <= period <= span / 1.5]
    return [(period, int(period / (2 * step) + 1e-3)) for period in shown]


def _number(index: int, column: Floats, kind: str, weights: Floats) -> list[Input]:
    present = ~np.isnan(column)
    inputs = [] if present.all() or not present.any() else [Input(index, MISSING)]
    if present.any() and not is_constant(column[present]):
        role = TREND if kind == "date" else NUMBER
        inputs.append(Input(index, role, *median_and_spread(column[present], weights[present])))
    return inputs


def _factor(index: int, column: Floats, labels: Sequence[str], weights: Floats) -> list[Input]:
    """Nothing if no level occurs twice, as in an ID, or if there is only one."""
    count = len(np.unique(column))
    is_id = count == len(column) and weights.sum() < 2 * count
    return [] if count == 1 or is_id else [Input(index, FACTOR, labels=labels)]


def _seasons(index: int, seconds: Floats) -> list[Input]:
    """Weekdays and holidays change at midnight, so they are factors rather than waves."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds) or not (shown := dict(periods(seconds / DAY))):
        return []
    inputs = [Input(index, CALENDAR, float(np.median(np.unique(seconds))), DAY)]
    if 7.0 in shown:
        inputs.append(Input(index, WEEKDAY, labels=[str(day) for day in range(7)]))
        if YEAR in shown:
            inputs.append(Input(index, DAY_OF_YEAR, labels=[str(day) for day in range(12 * 31)]))
    return inputs


def _order_by_content(values: Floats, roles: Ints, y: Floats, weights: Floats) -> Ints:
    """An order of the inputs that depends on neither the user's order nor the units."""
    ranks = np.unique(y, return_inverse=True)[1]
    powers = (ranks / max(ranks.max(), 1)) ** np.arange(3)[:, None] * weights / weights.sum()
    keys = np.empty((3, len(roles)))
    for part in chunks(*values.shape[::-1]):
        keys[:, part] = powers @ np.arcsinh(values[:, part] - 1)
    return np.lexsort([*keys.round(9), roles])
