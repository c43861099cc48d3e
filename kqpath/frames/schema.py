"""What the user's columns held in fitting, so that new rows are read in the same way."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._types import Floats
from .column import TableColumn, as_factor
from .table import Table
from .text import kind_of_text, meaning, parsed
from .zones import AS_WRITTEN, wall_clock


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
        kinds = [column.kind for column in table.columns]
        zones = [column.zone for column in table.columns]
        levels: list[tuple[str, ...]] = [()] * len(kinds)
        for index, column in enumerate(table.columns):
            if column.kind == "factor":
                kinds[index], levels[index], zones[index] = _describe_labels(
                    column, table.names[index], weights
                )
        blank = np.isnan(table.values).all(axis=0, where=weights[:, None] > 0)
        return cls(table.names, kinds, levels, zones, np.ravel(blank).tolist())

    def codes(self, table: Table) -> Floats:
        """Rows by the user's columns, with NaN for a missing value. It may be `table.values`.

        Numbers stay as they are. Durations are in seconds, and dates in seconds since 1970 on
        the clock of the column's zone. A level is its index, and an unseen one is len(levels).
        """
        codes = table.values
        for index, column in enumerate(table.columns):
            if (values := self._column_codes(index, column, table.is_frame)) is not column.values:
                codes = codes.copy(order="K") if codes is table.values else codes
                codes[:, index] = values
        return codes

    def _column_codes(self, index: int, column: TableColumn, is_typed: bool) -> Floats:
        kind = self.kinds[index]
        if kind == "factor":
            return self._level_codes(index, column)
        if column.kind == "factor" and kind in ("number", "date") and not self.blank[index]:
            column = parsed(column, kind, self.names[index])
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

    def _on_fitted_clock(self, index: int, column: TableColumn) -> Floats:
        name, zone = self.names[index], self.zones[index] or str(column.zone)
        zone = str(column.zone) if zone == AS_WRITTEN else zone
        offsets = column.offsets if zone == AS_WRITTEN else None
        try:
            seconds = (
                wall_clock(column.values, zone) if offsets is None else column.values + offsets
            )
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

    def _level_codes(self, index: int, column: TableColumn) -> Floats:
        """A label that fit did not see may be another spelling of one that it did."""
        column, levels = _with_labels(column), self.levels[index]
        codes = np.array([self._code_of[index].get(label, len(levels)) for label in column.labels])
        meanings = {at: meaning(column.labels[at]) for at in np.flatnonzero(codes == len(levels))}
        if any(each is not None for each in meanings.values()):
            known: dict[Hashable, int] = {None: len(levels)}
            for code, each in enumerate(map(meaning, levels)):
                known[each] = len(levels) if each in known else code  # "1" and "01" are ambiguous
            codes[list(meanings)] = [known.get(each, len(levels)) for each in meanings.values()]
        return column.recoded(codes)

    @cached_property
    def _code_of(self) -> list[dict[str, int]]:
        return [{level: code for code, level in enumerate(levels)} for levels in self.levels]


def _describe_labels(
    column: TableColumn, name: str, weights: Floats
) -> tuple[str, tuple[str, ...], str | None]:
    """The kind, the levels and the zone of a column of categories or text."""
    present = (weights > 0) & ~np.isnan(column.values)
    seen = np.flatnonzero(np.bincount(column.values[present].astype(np.int64)))
    levels = tuple(column.labels[code] for code in seen.tolist())
    n_rows = max(float(present.sum()), float(weights @ present))
    kind = kind_of_text(levels, n_rows, name) if column.is_text else "factor"
    if kind == "factor":
        return kind, levels, None
    zone = parsed(column, kind, name).zone if kind == "date" else None
    return kind, (), zone if zone in (None, "UTC") else AS_WRITTEN  # an offset may change later


def _with_labels(column: TableColumn) -> TableColumn:
    """A column of any kind as a factor."""
    if column.kind == "factor":
        return column
    missing, values = np.isnan(column.values), np.nan_to_num(column.values)
    if column.kind in ("date", "duration"):
        values = (1e6 * values).round().astype("M8[us]" if column.kind == "date" else "m8[us]")
    return as_factor(values.astype(bool) if column.kind == "boolean" else values, missing)
