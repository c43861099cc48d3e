"""Frames, arrays and sparse matrices, read into columns of numbers or of labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .. import validation
from .._types import Floats
from .column import TableColumn, is_plain_number, read_series, read_values

MOST_DENSE_BYTES = 4 * 2**30


class Table(NamedTuple):
    """The columns of X, and their values side by side. Only a frame declares their types."""

    values: Floats
    columns: list[TableColumn]
    names: list[str]
    is_frame: bool = False


def read_table(X: Any) -> Table:
    if (frame := validation.as_frame(X)) is not None:
        if 0 in frame.shape:
            raise ValueError(f"X must have rows and columns, but has shape {frame.shape}")
        names = [name if isinstance(name, str) else f"x{i}" for i, name in enumerate(frame.columns)]
        table = _read_frame(frame, names)._replace(is_frame=True)
    else:
        table = _read_array(X)
    if np.isinf(table.values).any():
        row, index = np.argwhere(np.isinf(table.values))[0]
        raise ValueError(
            f"column {table.names[index]!r} of X has {table.values[row, index]} at row {row}; "
            "use NaN for a missing value"
        )
    return table


def _read_frame(frame: Any, names: list[str]) -> Table:
    # Thousands of columns take longer to read one by one than a lasso takes to fit them.
    is_numeric = all(map(is_plain_number, frame.schema.dtypes()))
    if is_numeric and (array := frame.to_numpy()).dtype.kind in "iuf":
        return _of_numbers(array, names)
    return _side_by_side(map(read_series, frame.iter_columns(), names), names, len(frame))


def _of_numbers(array: np.ndarray, names: list[str]) -> Table:
    values = array.astype(np.float64)
    return Table(values, [TableColumn("number", column) for column in values.T], names)


def _side_by_side(columns: Iterable[TableColumn], names: list[str], n_rows: int) -> Table:
    table = Table(np.empty((n_rows, len(names)), order="F"), [], names)
    for place, column in zip(table.values.T, columns, strict=True):
        place[:] = column.values
        table.columns.append(column._replace(values=place))
    return table


def _read_array(X: Any) -> Table:
    if sparse.issparse(X):
        if 8 * np.prod(X.shape, dtype=float) > MOST_DENSE_BYTES:
            raise ValueError(
                f"the sparse X of shape {X.shape} is too large to make dense; pass categories as "
                "they are, without one-hot encoding, or reduce X with TruncatedSVD"
            )
        X = X.toarray()
    mask = np.ma.getmaskarray(X) if np.ma.isMaskedArray(X) else None
    array = validation.as_array(X, "X")
    if array.dtype.kind in "SU":  # in a list, numpy has made text of the numbers too
        array = np.array(X, dtype=object)
    _require_matrix(array)
    names = [f"x{index}" for index in range(array.shape[1])]
    if array.dtype.kind in "iuf" and mask is None:
        return _of_numbers(array, names)
    masks = np.zeros(array.shape, dtype=bool) if mask is None else mask
    return _side_by_side(map(read_values, array.T, masks.T, names), names, len(array))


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
