"""Checks on what users pass, with errors that name the cause."""

import difflib
import numbers
import reprlib
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._types import Floats, Ints


def as_matrix(values: ArrayLike, name: str = "X") -> Floats:
    """A finite float64 copy with rows and columns; a vector is one feature."""
    array = _as_floats(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} has no {'columns' if len(array) else 'rows'}")
    _require_finite(array, name, column_names(values))
    return array.reshape(len(array), -1)


def as_vector(values: ArrayLike, name: str, length: int) -> Floats:
    """A finite float64 copy with one value for each of `length` rows."""
    array = _as_floats(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, not shape {array.shape}")
    if len(array) != length:
        raise ValueError(f"{name} has {len(array)} values, but X has {length} rows")
    _require_finite(array, name, None)
    return array


def as_weights(sample_weight: ArrayLike | None, length: int) -> Floats:
    if sample_weight is None:
        return np.ones(length)
    weights = as_vector(sample_weight, "sample_weight", length)
    if weights.min() < 0:
        row = np.argmax(weights < 0)
        raise ValueError(f"sample_weight must not be negative, but is {weights[row]} at row {row}")
    if weights.max() == 0:
        raise ValueError("sample_weight is zero for every row; at least one must be positive")
    return weights


def as_scales(bandwidth: Any, n_features: int) -> Floats:
    """One bandwidth for each feature, from as many numbers or from one."""
    values = list(bandwidth) if np.ndim(bandwidth) else [bandwidth] * n_features
    if len(values) != n_features:
        raise ValueError(f"bandwidth has {len(values)} values, but X has {n_features} features")
    for value in values:
        # Squared distances of the bandwidth's size must be ordinary floats.
        if not 1e-150 < check_positive(value, "bandwidth") < 1e150:
            raise ValueError(f"bandwidth is {value}, outside 1e-150 to 1e150; rescale X")
    return np.array(values, dtype=np.float64)


def as_indices(values: ArrayLike, name: str, length: int) -> Ints:
    indices = np.asarray(values)
    if indices.ndim != 1 or len(indices) == 0 or indices.dtype.kind not in "iu":
        raise ValueError(f"{name} must be a count or a non-empty list of integer indices")
    outside = (indices < 0) | (indices >= length)
    if outside.any():
        raise ValueError(f"{name} holds the index {indices[outside][0]}, outside 0 to {length - 1}")
    return indices.astype(np.int64)


def as_features(values: ArrayLike, name: str, names: Sequence[Any] | None, count: int) -> Ints:
    """The indices of distinct features, each given by its name or its index."""
    features: list[int] = []
    for given in np.ravel(np.asarray(values, dtype=object)):
        if not isinstance(given, str):
            features.extend(as_indices([given], name, count))
        elif names and given in names:
            features.append(names.index(given))
        else:
            known = f"the columns {reprlib.repr(list(names))}" if names else "no column names"
            if nearest := difflib.get_close_matches(given, names or [], 1):
                known += f"; did you mean {nearest[0]!r}?"
            raise ValueError(f"{name} holds {given!r}, but X has {known}")
    if len(set(features)) < len(features):
        raise ValueError(f"{name} holds a feature twice: {values!r}")
    return np.array(features, dtype=np.int64)


def by_name(values: Any, has_names: bool = True) -> dict[Any, Any] | None:
    """A mapping as a dict; and so a pandas Series with text labels, if X has names to match."""
    if not hasattr(values, "items"):
        return None
    named = dict(values.items())
    if isinstance(values, Mapping) or (has_names and all(isinstance(name, str) for name in named)):
        return named
    return None


def as_groups(groups: Any, length: int) -> Ints | None:
    """The rows' groups, numbered from 0."""
    if groups is None:
        return None
    labels = np.ravel(groups)
    if len(labels) != length:
        raise ValueError(f"groups has {len(labels)} values, but X has {length} rows")
    if labels.dtype == object:  # mixed types cannot be sorted
        labels = labels.astype(str)
    return np.unique(labels, return_inverse=True)[1]


def as_generator(seed: Any) -> np.random.Generator:
    """NumPy itself takes a RandomState only from version 2.2, and then in this way."""
    is_legacy = isinstance(seed, np.random.RandomState)
    return np.random.default_rng(seed._bit_generator if is_legacy else seed)


def check_number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def check_fraction(value: Any, name: str) -> float:
    if not 0 < check_number(value, name) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return float(value)


def check_positive(value: Any, name: str) -> float:
    if not 0 < check_number(value, name) < np.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return float(value)


def check_nonnegative(value: Any, name: str) -> float:
    if not check_number(value, name) >= 0:
        raise ValueError(f"{name} must be 0 or more, not {value}")
    return float(value)


def as_nonnegatives(values: Any, name: str) -> Floats:
    """One number or several, as a vector. They may be infinite."""
    array = np.asarray(values)
    if array.ndim == 1 and array.dtype.kind in "iuf" and (array >= 0).all():
        return array.astype(np.float64)
    values = values if array.ndim else [values]
    return np.array([check_nonnegative(value, name) for value in values])


def check_limit(value: Any, name: str) -> float:
    """An upper limit, where None means none."""
    return np.inf if value is None else check_nonnegative(value, name)


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def column_names(values: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if they are all text."""
    frame = as_frame(values)
    names = () if frame is None else tuple(frame.columns)
    return names if names and all(isinstance(name, str) for name in names) else None


def response_name(y: Any) -> str:
    """That of a series, or of a frame's only column; otherwise "y"."""
    name = (column_names(y) or [getattr(y, "name", None)])[0]
    return name if isinstance(name, str) and name else "y"


def check_column_names(values: Any) -> None:
    """scikit-learn takes names that are all text, or none of which is."""
    frame = as_frame(values)
    names = [] if frame is None else frame.columns
    if 0 < len(others := [name for name in names if not isinstance(name, str)]) < len(names):
        raise TypeError(
            f"the name of column {others[0]!r} of X is not text, unlike other names; make them "
            "all text, as in X.columns = X.columns.astype(str)"
        )


def as_frame(values: Any, or_series: bool = False) -> nw.DataFrame | None:
    """A data frame of any library, or None for anything else."""
    if isinstance(values, np.ndarray):  # quicker than asking narwhals
        return None
    if (arrow := sys.modules.get("pyarrow")) and isinstance(values, arrow.RecordBatch):
        values = arrow.Table.from_batches([values])
    frame = nw.from_native(values, pass_through=True, allow_series=True)
    if or_series and isinstance(frame, nw.Series):
        return frame.to_frame()
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("a lazy frame has no rows yet; collect it first")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_array(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have the same number of values in every row") from error


def _as_floats(values: Any, name: str) -> Floats:
    if sparse.issparse(values):
        raise TypeError(f"{name} is sparse; pass a dense array, such as {name}.toarray()")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; drop or impute them first")
    # A frame is read by column, since as a whole it could turn dates into numbers.
    if (frame := as_frame(values)) is not None:
        columns = [
            _as_floats(column.to_numpy(), f"column {column.name!r} of {name}")
            for column in frame.iter_columns()
        ]
        return np.column_stack(columns or [np.empty((len(frame), 0))])
    array = as_array(values, name)
    if array.dtype.kind not in "biuf":
        _require_numbers(array, name)
    return np.array(array, dtype=np.float64, order="C")


def _require_numbers(array: np.ndarray, name: str) -> None:
    for position, value in np.ndenumerate(array):
        if array.dtype.kind != "O" or isinstance(value, str) or not hasattr(value, "__float__"):
            raise TypeError(
                f"{name} must hold real numbers, but has {value!r} at {_place(position, None)}; "
                "encode text and dates as numbers, and drop or impute missing values"
            )


def _require_finite(array: Floats, name: str, columns: tuple[str, ...] | None) -> None:
    if not np.isfinite(array).all():
        position = tuple(np.argwhere(~np.isfinite(array))[0])
        value = "NaN" if np.isnan(array[position]) else array[position]
        raise ValueError(f"{name} must be finite, but has {value} at {_place(position, columns)}")


def _place(position: tuple[int, ...], columns: tuple[str, ...] | None) -> str:
    if len(position) < 2:
        return f"row {position[0] if position else 0}"
    return f"row {position[0]}, column {repr(columns[position[1]]) if columns else position[1]}"
