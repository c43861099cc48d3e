"""What the user's columns held in fitting, so that new rows are read in the same way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._types import Floats
from .table import Column, Table, as_factor
from .zones import wall_clock


@dataclass(frozen=True, eq=False)
class Schema:
    """Each field has one entry for each of the user's columns.

    Attributes
    ----------
    names : list of str
    kinds : list of "number", "boolean", "date", "duration" or "factor"
    levels : list of tuple of str
        Every label of a factor, in the declared order or else sorted. Empty for other kinds.
    zones : list of str or None
        The time zone of a date, if it had one.
    blank : list of bool
        Whether the column had no values at all. It may then come back as any kind.
    """

    names: list[str]
    kinds: list[str]
    levels: list[tuple[str, ...]]
    zones: list[str | None]
    blank: list[bool]

    @classmethod
    def of(cls, table: Table, weights: Floats) -> Self:
        """Learn from the rows of positive weight."""
        used = weights > 0
        levels = [
            _seen_labels(table.column(index), used) if kind == "factor" else ()
            for index, kind in enumerate(table.kinds)
        ]
        blank = np.isnan(table.values).all(axis=0, where=used[:, None])
        return cls(table.names, table.kinds, levels, table.zones, np.ravel(blank).tolist())

    def codes(self, table: Table) -> Floats:
        """Rows by the user's columns, with NaN for a missing value. It may be `table.values`.

        Numbers stay as they are. Durations are in seconds, and dates in seconds since 1970 on
        the clock of the column's zone. A level is its index, and an unseen one is len(levels).
        """
        codes = table.values
        for index in range(len(self.names)):
            column = table.column(index)
            if (values := self._column_codes(index, column, table.is_frame)) is not column.values:
                codes = codes.copy(order="K") if codes is table.values else codes
                codes[:, index] = values
        return codes

    def _column_codes(self, index: int, column: Column, is_typed: bool) -> Floats:
        kind = self.kinds[index]
        if kind == "factor":
            return self._level_codes(index, column)
        if column.kind == kind or {column.kind, kind} == {"number", "boolean"}:
            return self._on_fitted_clock(index, column) if column.zone else column.values
        if column.kind == "number" and not is_typed:
            return column.values  # they may stand for anything: MAPIE probes with a row of zeros
        if self.blank[index] or np.isnan(column.values).all():
            return np.full(len(column.values), np.nan)
        raise ValueError(
            f"column {self.names[index]!r} of X held {kind}s in fit, but now holds "
            f"{'text or categories' if column.kind == 'factor' else column.kind + 's'}"
        )

    def _on_fitted_clock(self, index: int, column: Column) -> Floats:
        name, zone = self.names[index], self.zones[index] or str(column.zone)
        try:
            seconds = wall_clock(column.values, zone)
        except (LookupError, ValueError, OverflowError) as error:
            raise ValueError(
                f"column {name!r} of X has times that cannot be read in the zone {zone!r} "
                f"({error}); convert them to a zone such as 'Europe/Oslo' or 'UTC'"
            ) from None
        is_shifted = not np.array_equal(seconds, column.values, equal_nan=True)
        if is_shifted and not (self.zones[index] or self.blank[index]):
            raise ValueError(
                f"column {name!r} of X had no time zone in fit, but now has {zone!r}; convert it "
                "to the clock that fit saw, and remove the zone"
            )
        return seconds

    def _level_codes(self, index: int, column: Column) -> Floats:
        missing = np.isnan(column.values)
        if column.kind != "factor":
            values = column.values.astype(bool) if column.kind == "boolean" else column.values
            column = as_factor(values, missing)
        code_of, unseen = self._code_of[index], len(self.levels[index])
        lookup = np.array([*(code_of.get(label, unseen) for label in column.labels), np.nan])
        return lookup[np.where(missing, -1, column.values).astype(np.int64)]

    @cached_property
    def _code_of(self) -> list[dict[str, int]]:
        return [{level: code for code, level in enumerate(levels)} for levels in self.levels]


def _seen_labels(column: Column, used: np.ndarray) -> tuple[str, ...]:
    present = column.values[used & ~np.isnan(column.values)].astype(np.int64)
    return tuple(column.labels[code] for code in np.flatnonzero(np.bincount(present)))
