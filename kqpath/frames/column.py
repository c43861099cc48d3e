"""One column of any library and type, read as numbers or as labels."""

import datetime
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from .._types import Floats
from .zones import AS_WRITTEN, zone_name

_SECOND = np.timedelta64(1, "s")
_PLAIN_TYPES = (nw.Boolean, nw.Datetime, nw.Date, nw.Duration)
_WIDE_NUMBERS = (nw.Int128, nw.UInt128, nw.Decimal)  # NumPy has no such types


class TableColumn(NamedTuple):
    """One column of X.

    Attributes
    ----------
    kind : "number", "boolean", "date", "duration" or "factor"
    values : ndarray
        NaN where missing. Dates and durations are in seconds; a factor has positions in `labels`.
    labels : tuple of str
        A factor's levels, in their declared order or else sorted.
    zone : str or None
        The time zone of a date that has one. Its values are then in UTC.
    is_text : bool
        Whether a factor came as text, which may spell numbers or dates, and not as categories.
    offsets : ndarray or None
        If its zone is AS_WRITTEN, the seconds by which each time's clock is ahead of UTC.
    """

    kind: str
    values: Floats
    labels: tuple[str, ...] = ()
    zone: str | None = None
    is_text: bool = False
    offsets: Floats | None = None

    def recoded(self, values: Any) -> Floats:
        """A factor's rows, with the given value for each of its labels."""
        return np.append(values, np.nan)[np.nan_to_num(self.values, nan=-1).astype(np.int64)]


def is_plain_number(dtype: Any) -> bool:
    return dtype.is_numeric() and not isinstance(dtype, _WIDE_NUMBERS)


def read_series(series: Any, name: str) -> TableColumn:
    dtype, native = series.dtype, series.to_native()
    is_pandas = series.implementation.is_pandas_like()
    if is_pandas and native.dtype.name == "category":
        codes = native.array.codes
        return _factor(native.array.categories, np.where(codes < 0, np.nan, codes), declared=True)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        zone = (is_pandas and getattr(native.dtype, "tz", None)) or dtype.time_zone
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return read_series(in_utc, name)._replace(zone=zone_name(zone))
    if isinstance(dtype, _PLAIN_TYPES):
        return read_values(series.to_numpy(), series.is_null().to_numpy().astype(bool), name)
    if is_plain_number(dtype) and (numbers := series.to_numpy()).dtype.kind in "iuf":
        return TableColumn("number", numbers.astype(np.float64, copy=False))
    # Every library can give any type as Python objects, though not always as an array.
    values = np.fromiter(series.to_list(), object, len(series))
    if isinstance(dtype, nw.Enum | nw.Categorical):
        return as_factor(values, _missing(values), _declared_levels(series))
    return read_values(values, np.zeros(len(values), dtype=bool), name)


def _declared_levels(series: Any) -> Any:
    """Narwhals hides the order of an Arrow dictionary."""
    native = series.to_native()
    if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        native = native.array.__arrow_array__()
    if getattr(getattr(native, "type", None), "ordered", False):
        return [level for chunk in native.chunks for level in chunk.dictionary.to_pylist()]
    return getattr(series.dtype, "categories", ())


def read_values(values: np.ndarray, missing: np.ndarray, name: str) -> TableColumn:
    if values.dtype.kind in "SUT":
        return as_factor(values, missing)._replace(is_text=True)
    if values.dtype.kind == "O":
        missing = missing | _missing(values)
        types = set(map(type, values[~missing]))
        if any(issubclass(kind, str | bytes) for kind in types):
            try:
                return as_factor(values, missing)._replace(is_text=True)
            except TypeError as error:
                raise _unsupported(name, error) from None
        present = _of_one_type(values[~missing], types, name)
    elif values.dtype.kind in "biufmM":
        present = values[~missing]
    else:
        raise _unsupported(name, f"it holds {values.dtype}")
    kind = {"b": "boolean", "M": "date", "m": "duration"}.get(present.dtype.kind, "number")
    if kind == "date":
        present = present - np.datetime64(0, "s")
    out = np.full(len(values), np.nan)
    out[~missing] = present / _SECOND if present.dtype.kind == "m" else present
    if kind != "date" or values.dtype.kind != "O":
        return TableColumn(kind, out)
    zone, offsets = _shared_zone(values[~missing]), np.zeros(len(values))
    if zone != AS_WRITTEN:
        return TableColumn(kind, out, zone=zone)
    offsets[~missing] = [_offset(moment).total_seconds() for moment in values[~missing]]
    return TableColumn(kind, out, zone=zone, offsets=offsets)


def as_factor(values: np.ndarray, missing: np.ndarray, declared: Any = ()) -> TableColumn:
    """Any values as labels."""
    present = values[~missing].tolist()
    code_of = {value: code for code, value in enumerate(dict.fromkeys([*declared, *present]))}
    codes = np.full(len(values), np.nan)
    codes[~missing] = np.fromiter(map(code_of.__getitem__, present), np.float64, len(present))
    return _factor(code_of, codes, len(declared) > 0)


def _factor(levels: Any, codes: Floats, declared: bool) -> TableColumn:
    """Levels with the same label are merged."""
    given = list(map(_label, levels))
    labels = tuple(dict.fromkeys(given if declared else sorted(given)))
    position = {label: index for index, label in enumerate(labels)}
    return TableColumn(
        "factor", TableColumn("factor", codes).recoded([position[g] for g in given]), labels
    )


def _label(value: Any) -> str:
    """3 and 3.0 are one level, since a missing value makes floats of ints."""
    if type(value) is str:
        return value
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    elif isinstance(value, datetime.timedelta):  # pandas has its own spelling
        value = datetime.timedelta(seconds=value.total_seconds())
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _missing(values: np.ndarray) -> np.ndarray:
    return np.array([type(each) is not str and _is_missing(each) for each in values], dtype=bool)


def _is_missing(value: Any) -> bool:
    """None, NaN, NaT, or pandas' NA, whose comparisons have no truth value."""
    try:
        return value is None or (not hasattr(value, "__len__") and bool(value != value))
    except TypeError:
        return True


def _of_one_type(values: np.ndarray, types: set[type], name: str) -> np.ndarray:
    """Python objects as an array of booleans, dates, durations or numbers."""

    def are(kind: Any) -> bool:
        return bool(types) and all(issubclass(each, kind) for each in types)

    if are(bool | np.bool_):
        return values.astype(bool)
    if are(datetime.date | np.datetime64):
        return _in_utc(values)
    if types and all(hasattr(each, "to_timestamp") for each in types):  # pandas' periods
        return np.array([value.to_timestamp() for value in values], dtype="datetime64[us]")
    if are(datetime.timedelta | np.timedelta64):
        return values.astype("timedelta64[us]")
    if are(datetime.time):
        return np.array([3600 * t.hour + 60 * t.minute + t.second for t in values], "m8[s]")
    try:
        return np.array([float(value) for value in values])
    except (TypeError, OverflowError) as error:
        raise _unsupported(name, error) from None


def _unsupported(name: str, cause: Any) -> TypeError:
    return TypeError(f"column {name!r} of X must hold numbers, text or dates: {cause}")


def _offset(moment: Any) -> datetime.timedelta:
    return moment.utcoffset() if getattr(moment, "tzinfo", None) else datetime.timedelta()


def _in_utc(moments: np.ndarray) -> np.ndarray:
    """NumPy subtracts the offsets, since its dates go on past the year 9999."""
    clocks = [
        each.replace(tzinfo=None) if getattr(each, "tzinfo", None) else each for each in moments
    ]
    return np.array(clocks, "M8[us]") - np.array(list(map(_offset, moments)), "m8[us]")


def _shared_zone(moments: np.ndarray) -> str | None:
    zones = {id(zone): zone for zone in (getattr(each, "tzinfo", None) for each in moments)}
    names = {zone and zone_name(zone) for zone in zones.values()}
    return names.pop() if len(names) == 1 else AS_WRITTEN
