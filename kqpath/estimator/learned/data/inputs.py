"""The choice of the inputs that stand for each of the user's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from ....columns.bandwidth import is_constant
from ....frames import Schema
from ....frames.order import column_keys, level_numbers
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
    levels: Ints | None = None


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
    keys = sample.content_keys(schema)[:, used] if "factor" in schema.kinds else np.empty(0)
    for index, kind in enumerate(schema.kinds):
        column = np.ascontiguousarray(X[:, index])
        if kind == "date" and not is_monotone[index]:
            found += _seasons(index, column)
        if index in linear:
            continue
        if kind == "factor":
            found += _factor(index, column, len(schema.levels[index]), keys, weights)
        else:
            found += _number(index, column, kind, weights)
    for index in range(len(schema.kinds), X.shape[1]):
        mean, spread = moments(X[:, index], weights)
        found.append(Input(index, LINEAR, float(mean), float(spread)))
    if with_groups and sample.groups is not None:
        found.append(Input(0, GROUP, levels=_in_order(sample.groups.max() + 1)))
    inputs = _listed(found)
    order = np.lexsort([*column_keys(inputs.read(X), y, weights), inputs.role])
    return _listed([found[place] for place in order])


def _listed(inputs: list[Input]) -> Inputs:
    source, role, center, spread = np.reshape([each[:4] for each in inputs], (-1, 4)).T
    levels = [each.levels for each in inputs if each.levels is not None]
    return Inputs(source.astype(np.int64), role.astype(np.int64), center, spread, levels)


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


def _factor(index: int, column: Floats, count: int, keys: Floats, weights: Floats) -> list[Input]:
    """Nothing if no level occurs twice, as in an ID, or if there is only one."""
    numbers = level_numbers(np.nan_to_num(column, nan=count + 1).astype(np.int64), count + 2, keys)
    n_seen = numbers[count]
    is_id = n_seen == len(column) and weights.sum() < 2 * n_seen
    return [] if n_seen == 1 or is_id else [Input(index, FACTOR, levels=numbers)]


def _in_order(count: int) -> Ints:
    """Levels that keep their codes as their numbers."""
    return np.append(np.arange(count), [count + 1, count])


def _seasons(index: int, seconds: Floats) -> list[Input]:
    """Weekdays and holidays change at midnight, so they are factors rather than waves."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds) or not (shown := dict(periods(seconds / DAY))):
        return []
    inputs = [Input(index, CALENDAR, float(np.median(np.unique(seconds))), DAY)]
    if 7.0 in shown:
        inputs.append(Input(index, WEEKDAY, levels=_in_order(7)))
        if YEAR in shown:
            inputs.append(Input(index, DAY_OF_YEAR, levels=_in_order(12 * 31)))
    return inputs
