"""From the codes of the user's columns to the finite inputs that the terms read."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...columns.bandwidth import is_constant
from ...columns.covariance import chunks
from ...frames import Schema
from ...weighted import median_and_spread, moments, rounded
from ..sample import CodedData

NUMBER, TREND, MISSING, LINEAR, CALENDAR, FACTOR, WEEKDAY, DAY_OF_YEAR, GROUP = range(9)
"""The roles of inputs. A date gives a TREND, which extrapolates, and a CALENDAR in days.

Those from FACTOR on hold the numbers of levels. The GROUP of a new row is always unseen.
"""

DAY, YEAR = 86_400.0, 365.2425
# In robust standard deviations. It only keeps the squares of wild values finite.
_FARTHEST = 1e9


class Input(NamedTuple):
    source: int
    role: int
    center: float = 0.0
    spread: float = 1.0
    labels: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Inputs:
    """Each input is read from one `source` column. A factor's last level is any unseen one.

    Attributes
    ----------
    center, spread : a number's median, which also fills its gaps, and its unit
    hashes : for each factor, a hash of each level's label, and of a missing value
    """

    source: Ints
    role: Ints
    center: Floats
    spread: Floats
    hashes: list[np.ndarray]

    @classmethod
    def of(
        cls,
        X: Floats,
        schema: Schema,
        sample: CodedData,
        linear: Sequence[int],
        is_monotone: np.ndarray,
        with_groups: bool,
    ) -> Self:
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
        inputs = cls._listed(found)
        order = _order_by_content(inputs.read(X), inputs.role, y, weights)
        return cls._listed([found[place] for place in order])

    @classmethod
    def _listed(cls, inputs: list[Input]) -> Self:
        source, role, center, spread = np.reshape([each[:4] for each in inputs], (-1, 4)).T
        hashes = [
            np.array([zlib.crc32(label.encode()) for label in (*each.labels, "")], np.uint32)
            for each in inputs
            if each.role >= FACTOR
        ]
        return cls(source.astype(np.int64), role.astype(np.int64), center, spread, hashes)

    def __len__(self) -> int:
        return len(self.role)

    def having(self, *roles: int) -> Ints:
        return np.flatnonzero(np.isin(self.role, roles))

    @property
    def features(self) -> Ints:
        """The user's columns that are read as they are, once for each of their inputs."""
        return self.source[self.are_features]

    @property
    def are_features(self) -> np.ndarray:
        return ~np.isin(self.role, (LINEAR, GROUP))

    @cached_property
    def factors(self) -> dict[int, np.ndarray]:
        """The hashes of each factor's levels, by its place among the inputs."""
        return dict(zip(np.flatnonzero(self.role >= FACTOR).tolist(), self.hashes, strict=True))

    def read(self, codes: Floats) -> Floats:
        X = codes.T[self.source]
        missing = np.isnan(X)
        for place, hashes in self.factors.items():
            if self.role[place] == FACTOR:  # missing goes before unseen
                X[place] += X[place] == len(hashes) - 1
            elif self.role[place] == GROUP:
                X[place], missing[place] = len(hashes), False
            else:
                X[place] = _calendar_level(np.nan_to_num(X[place]), self.role[place])
            X[place, missing[place]] = len(hashes) - 1
        X -= self.center[:, None]
        X /= self.spread[:, None]
        X[missing & (self.role < FACTOR)[:, None]] = 0.0
        X[self.role == MISSING] = missing[self.role == MISSING]
        return X.clip(-_FARTHEST, _FARTHEST, out=X).T

    def read_training(self, codes: Floats, groups: Ints | None) -> Floats:
        X = self.read(codes)
        for part in chunks(*X.shape[::-1]):  # so that the units cannot change the fit
            X[:, part] = rounded(X[:, part])
        X[:, self.having(GROUP)] = 0 if groups is None else groups[:, None]
        return X

    def in_new_groups(self, X: Floats) -> Floats:
        """X is overwritten."""
        for place in self.having(GROUP).tolist():
            X[:, place] = len(self.factors[place])
        return X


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


def _calendar_level(seconds: Floats, role: int) -> Ints:
    days = np.floor(seconds / DAY).astype(np.int64)
    if role == WEEKDAY:
        return days % 7
    months = days.astype("M8[D]").astype("M8[M]")
    return 31 * (months.astype(np.int64) % 12) + days - months.astype("M8[D]").astype(np.int64)


def _order_by_content(values: Floats, roles: Ints, y: Floats, weights: Floats) -> Ints:
    """An order of the inputs that depends on neither the user's order nor the units."""
    ranks = np.unique(y, return_inverse=True)[1]
    powers = (ranks / max(ranks.max(), 1)) ** np.arange(3)[:, None] * weights / weights.sum()
    keys = np.empty((3, len(roles)))
    for part in chunks(*values.shape[::-1]):
        keys[:, part] = powers @ np.arcsinh(values[:, part] - 1)
    return np.lexsort([*keys.round(9), roles])
