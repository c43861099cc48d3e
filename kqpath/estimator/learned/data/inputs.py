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
from ..model.calendar import DAY, YEAR, start_of_period
from ..model.inputs import (
    CALENDAR,
    DAY_OF_MONTH,
    DAY_OF_YEAR,
    FACTOR,
    GROUP,
    LINEAR,
    MISSING,
    NUMBER,
    TREND,
    WEEKDAY,
    Inputs,
)
from .dates import FEWEST_PERIODS, WEEK, periods, stamped_period, usual_dates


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
    stamps: list[tuple[int, int, int]] = []
    keys = sample.content_keys(schema)[:, used] if "factor" in schema.kinds else np.empty(0)
    for index, kind in enumerate(schema.kinds):
        column = np.ascontiguousarray(X[:, index])
        if kind == "date" and (period := stamped_period(column)):
            column, stamps = start_of_period(column, *period), [*stamps, (index, *period)]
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
    inputs = _listed(found, stamps)
    order = np.lexsort([*column_keys(inputs.read(X), y, weights), inputs.role])
    return _listed([found[place] for place in order], stamps)


def _listed(inputs: list[Input], stamps: list[tuple[int, int, int]]) -> Inputs:
    source, role, center, spread = np.reshape([each[:4] for each in inputs], (-1, 4)).T
    levels = [each.levels for each in inputs if each.levels is not None]
    table = np.array(stamps, np.int64).reshape(-1, 3)
    return Inputs(source.astype(np.int64), role.astype(np.int64), center, spread, levels, table)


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
    """Weekdays, pay days and holidays change at midnight, so they are factors rather than waves."""
    if not (shown := periods(seconds / DAY)):
        return []
    dates = usual_dates(seconds)
    inputs = [Input(index, CALENDAR, float(np.median(dates)), DAY)]
    if WEEK in shown:
        inputs.append(Input(index, WEEKDAY, levels=_in_order(7)))
        if np.ptp(dates) >= FEWEST_PERIODS * YEAR / 12 * DAY:
            inputs.append(Input(index, DAY_OF_MONTH, levels=_in_order(31)))
        if YEAR in shown:
            inputs.append(Input(index, DAY_OF_YEAR, levels=_in_order(12 * 31)))
    return inputs
