"""Text that spells numbers or dates."""

import datetime
import math
import re
from collections.abc import Hashable
from decimal import Decimal

import numpy as np

from .column import TableColumn, read_values

FEW_LEVELS = 10
"""So few labels are categories, whatever they spell."""

# What files write for a missing value, in lower case.
_MARKERS = {"", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}

_NUMERAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_NUMBER = re.compile(_NUMERAL)
_INTERVAL = re.compile(rf"([(\[])({_NUMERAL}), ({_NUMERAL})([)\]])")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")
_PADDED = re.compile(r"0\d+")  # a postcode or an account, never an amount

# Spellings that a person would read, but whose meaning depends on the country.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_RESEMBLES = {
    "number": re.compile(rf"[$€£] ?-?[\d,.]+|-?\d+([,. ]\d{{3}})*([.,]\d+)? ?[%€]?|{_NUMERAL}"),
    "date": re.compile(
        rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
        rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([T ].+)?",
        re.IGNORECASE,
    ),
}
_RESEMBLING_SHARE = 0.8  # of the labels, which leaves room for a few notes among the values


def kind_of_text(labels: tuple[str, ...], n_rows: float, name: str) -> str:
    """Whether text with these distinct labels is a "number", a "date" or a "factor".

    As a factor, measurements would lose their order, and most new ones would be unseen levels.
    Whole numbers that repeat stay codes, unless a marker such as "?" explains why they are text.
    """
    values = [label.strip() for label in labels if label.strip().lower() not in _MARKERS]
    is_mostly_unique = len(values) > n_rows / 2
    if len(values) <= FEW_LEVELS and not is_mostly_unique:
        return "factor"
    if all(map(_date, values)):
        return "date"
    if all(_parse(value, "number") is not None for value in values):
        is_amount = is_mostly_unique or len(values) < len(labels) or not "".join(values).isdigit()
        return "number" if is_amount and not any(map(_PADDED.fullmatch, values)) else "factor"
    sample = values[:: len(values) // 200 + 1]
    for kind in ("date", "number") if is_mostly_unique else ("date",):
        if np.mean([bool(_RESEMBLES[kind].fullmatch(v)) for v in sample]) >= _RESEMBLING_SHARE:
            odd = next(value for value in values if _parse(value, kind) is None)
            raise ValueError(
                f"column {name!r} of X is text that looks like {kind}s, but {odd!r} cannot be read "
                f"as one; convert the column to {kind}s, or to categories if that is what it holds"
            )
    return "factor"


def parsed(column: TableColumn, kind: str, name: str) -> TableColumn:
    """A factor as the numbers or the dates that its labels spell."""
    values = np.array([_parse(label, kind) for label in column.labels], dtype=object)
    for label, value in zip(column.labels, values, strict=True):
        if value is None and label.strip().lower() not in _MARKERS:
            raise ValueError(
                f"column {name!r} of X held {kind}s in fit, but now holds text such as {label!r}"
            )
    distinct = read_values(values, np.zeros(len(values), dtype=bool), name)
    offsets = None if distinct.offsets is None else column.recoded(distinct.offsets)
    return TableColumn(kind, column.recoded(distinct.values), zone=distinct.zone, offsets=offsets)


def meaning(label: str) -> Hashable:
    """What two spellings of one level share, as do "1" and "1.0". None for ordinary text."""
    if _NUMBER.fullmatch(label := label.strip()):
        return Decimal(label)
    if interval := _INTERVAL.fullmatch(label):
        return interval[1], Decimal(interval[2]), Decimal(interval[3]), interval[4]
    if moment := _date(label):  # in nanoseconds, which is how version 2 files can spell a date
        return 1000 * round(1e6 * moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp())
    return {"true": 1, "false": 0}.get(label.lower())


def _parse(label: str, kind: str) -> float | datetime.datetime | None:
    if kind == "date":
        return _date(label.strip())
    is_number = _NUMBER.fullmatch(label.strip()) and math.isfinite(float(label))
    return float(label) if is_number else None


def _date(label: str) -> datetime.datetime | None:
    if not (match := _ISO_DATE.fullmatch(label)):
        return None
    try:
        return datetime.datetime.fromisoformat(label if match[1] else f"{label}-01")
    except ValueError:
        return None
