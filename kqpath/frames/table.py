"""Frames, arrays and sparse matrices, read into columns of numbers or of labels."""

import datetime
from collections.abc import Iterable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._types import Floats
from .zones import zone_name

_MOST_DENSE_BYTES = 4 * 2**30
_SECOND = np.timedelta64(1, "s")


class Column(NamedTuple):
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
    """

    kind: str
    values: Floats
    labels: tuple[str, ...] = ()
    zone: str | None = None


class Table(NamedTuple):
    """The columns of X, with their values side by side. Only a frame declares their types."""

    values: Floats
    kinds: list[str]
    labels: list[tuple[str, ...]]
    zones: list[str | None]
    names: list[str]
    is_frame: bool = False

    def column(self, index: int) -> Column:
        return Column(
            self.kinds[index], self.values[:, index], self.labels[index], self.zones[index]
        )


def read_table(X: Any) -> Table:
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first")
    if isinstance(frame, nw.DataFrame):
        if 0 in frame.shape:
            raise ValueError(f"X must have rows and columns, but has shape {frame.shape}")
        names = [name if isinstance(name, str) else f"x{i}" for i, name in enumerate(frame.columns)]
        table = _side_by_side(map(_read_series, frame.iter_columns()), names, len(frame))
        table = table._replace(is_frame=True)
    else:
        table = _read_array(X)
    if np.isinf(table.values).any():
        row, index = np.argwhere(np.isinf(table.values))[0]
        raise ValueError(
            f"column {table.names[index]!r} of X has {table.values[row, index]} at row {row}; "
            "use NaN for a missing value"
        )
    return table


def as_factor(values: np.ndarray, missing: np.ndarray, declared: Any = ()) -> Column:
    """Any values as labels. 3 and 3.0 are one level, since a missing value makes floats of ints."""
    present = values[~missing].tolist()
    label_of = {value: _label(value) for value in set(present)}
    labels = tuple(dict.fromkeys([*map(_label, declared), *sorted(label_of.values())]))
    position = {label: index for index, label in enumerate(labels)}
    codes = np.full(len(values), np.nan)
    code_of = {value: position[label] for value, label in label_of.items()}
    codes[~missing] = np.fromiter(map(code_of.__getitem__, present), np.float64, len(present))
    return Column("factor", codes, labels)


def _label(value: Any) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _side_by_side(columns: Iterable[Column], names: list[str], n_rows: int) -> Table:
    table = Table(np.empty((n_rows, len(names)), order="F"), [], [], [], names)
    for index, column in enumerate(columns):
        table.values[:, index] = column.values
        table.kinds.append(column.kind)
        table.labels.append(column.labels)
        table.zones.append(column.zone)
    return table


def _read_array(X: Any) -> Table:
    if sparse.issparse(X):
        if 8 * np.prod(X.shape, dtype=float) > _MOST_DENSE_BYTES:
            raise ValueError(
                f"the sparse X of shape {X.shape} is too large to make dense; pass categories as "
                "they are, without one-hot encoding, or reduce X with TruncatedSVD"
            )
        X = X.toarray()
    mask = np.ma.getmaskarray(X) if np.ma.isMaskedArray(X) else None
    array = np.asarray(X)
    if array.dtype.kind in "SU":  # in a list, numpy has made text of the numbers too
        array = np.array(X, dtype=object)
    _require_matrix(array)
    names = [f"x{index}" for index in range(array.shape[1])]
    if array.dtype.kind in "iuf" and mask is None:
        count = len(names)
        return Table(
            array.astype(np.float64), ["number"] * count, [()] * count, [None] * count, names
        )
    masks = np.zeros(array.shape, dtype=bool) if mask is None else mask
    return _side_by_side(map(_read_values, array.T, masks.T, names), names, len(array))


def _require_matrix(array: np.ndarray) -> None:
    """With the phrases that scikit-learn's estimator checks look for."""
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported, but X holds complex numbers")
    if array.ndim != 2:
        raise ValueError(
            f"X must be a 2D array of rows by features, not of shape {array.shape}. Reshape your "
            "data, as in X.reshape(-1, 1) for one feature"
        )
    if not array.size:
        what = "feature(s)" if len(array) else "sample(s)"
        raise ValueError(f"X has 0 {what} (shape={array.shape}) while a minimum of 1 is required.")


def _read_series(series: Any) -> Column:
    dtype = series.dtype
    if dtype.is_numeric():
        values = series.to_numpy()
        if values.dtype.kind in "iuf":
            return Column("number", values.astype(np.float64))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        zone = (
            zone_name(getattr(series.to_native().dtype, "tz", None) or dtype.time_zone)
            if series.implementation.is_pandas_like()
            else dtype.time_zone
        )
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _read_series(in_utc)._replace(zone=zone)
    values, missing = series.to_numpy(), series.is_null().to_numpy().astype(bool)
    if isinstance(dtype, nw.Enum):
        return as_factor(values, missing, dtype.categories)
    if isinstance(dtype, nw.Categorical):
        # Only pandas declares an order here; elsewhere it is that of first appearance.
        is_declared = series.implementation.is_pandas_like()
        return as_factor(values, missing, series.cat.get_categories() if is_declared else ())
    return _read_values(values, missing, str(series.name))


def _read_values(values: np.ndarray, missing: np.ndarray, name: str) -> Column:
    if values.dtype.kind in "SUT":
        return as_factor(values, missing)
    if values.dtype.kind == "O":
        missing = missing | np.array([_is_missing(value) for value in values], dtype=bool)
        types = set(map(type, values[~missing]))
        if any(issubclass(kind, str | bytes) for kind in types):
            return as_factor(values, missing)
        present = _of_one_type(values[~missing], types, name)
    elif values.dtype.kind in "biufmM":
        present = values[~missing]
    else:
        raise TypeError(f"column {name!r} of X holds {values.dtype}, which is not supported")
    kind = {"b": "boolean", "M": "date", "m": "duration"}.get(present.dtype.kind, "number")
    if kind == "date":
        present = present - np.datetime64(0, "s")
    out = np.full(len(values), np.nan)
    out[~missing] = present / _SECOND if present.dtype.kind == "m" else present
    is_object_date = kind == "date" and values.dtype.kind == "O"
    return Column(kind, out, zone=_shared_zone(values[~missing]) if is_object_date else None)


def _shared_zone(moments: np.ndarray) -> str | None:
    """UTC serves for times in several zones."""
    zones = {id(zone): zone for zone in (getattr(each, "tzinfo", None) for each in moments)}
    names = {zone and zone_name(zone) for zone in zones.values()}
    return names.pop() if len(names) == 1 else "UTC"


def _is_missing(value: Any) -> bool:
    """None, NaN, NaT, or pandas' NA, whose comparisons have no truth value."""
    try:
        return value is None or (not isinstance(value, np.ndarray) and bool(value != value))
    except TypeError:
        return True


def _of_one_type(values: np.ndarray, types: set[type], name: str) -> np.ndarray:
    """Python objects as an array of booleans, dates, durations or numbers."""

    def are(kind: Any) -> bool:
        return bool(types) and all(issubclass(each, kind) for each in types)

    if are(bool | np.bool_):
        return values.astype(bool)
    if are(datetime.date | np.datetime64):
        return np.array([_without_zone(value) for value in values], dtype="datetime64[us]")
    if types and all(hasattr(each, "to_timestamp") for each in types):  # pandas' periods
        return np.array([value.to_timestamp() for value in values], dtype="datetime64[us]")
    if are(datetime.timedelta | np.timedelta64):
        return values.astype("timedelta64[us]")
    if are(datetime.time):
        return np.array([3600 * t.hour + 60 * t.minute + t.second for t in values], "m8[s]")
    try:
        return np.array([float(value) for value in values])
    except TypeError as error:
        raise TypeError(f"column {name!r} of X must hold numbers, text or dates: {error}") from None


def _without_zone(moment: Any) -> Any:
    if getattr(moment, "tzinfo", None) is None:
        return moment
    return moment.astimezone(datetime.UTC).replace(tzinfo=None)
