"""Checks on the estimator's data, with errors that name the column and the remedy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .. import validation
from .._types import Floats


def checked_rows(estimator: BaseEstimator, X: Any, *, reset: bool) -> Floats:
    """X as finite floats. `reset` records its columns; otherwise they must match the record."""
    _refuse_text(X)
    rows = check_array(X, dtype=np.float64, ensure_all_finite=False, estimator=estimator)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        value = "a missing value (NaN)" if np.isnan(rows[row, column]) else rows[row, column]
        raise ValueError(
            f"column {_labels(X, rows.shape[1])[column]!r} of X has {value} at row {row}; drop "
            "such rows, or fill them with sklearn.impute.SimpleImputer in a Pipeline"
        )
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return rows


def checked_response(y: ArrayLike | None, length: int) -> Floats:
    if y is None:
        raise ValueError(
            "KernelQuantileRegressor requires y to be passed, but the target y is None"
        )
    return validation.as_vector(column_or_1d(y, warn=True), "y", length)


def _refuse_text(X: Any) -> None:
    """scikit-learn would name no column, and would read dates and "12" as numbers."""
    if hasattr(X, "columns"):
        table = getattr(X, "iloc", X)
        columns = [np.asarray(table[:, index]) for index in range(len(X.columns))]
    elif isinstance(X, np.ndarray | list | tuple):
        array = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
        columns = list(array.T) if array.ndim == 2 else []
    else:
        return
    for label, column in zip(_labels(X, len(columns)), columns, strict=True):
        text = next(filter(_is_text_or_date, column if column.dtype.kind in "OSUMm" else ()), None)
        if text is not None:
            raise ValueError(
                f"column {label!r} of X holds text or dates, such as {str(text)!r}; turn it into "
                "numbers, for example with sklearn.preprocessing.OneHotEncoder in a "
                "ColumnTransformer"
            )


def _is_text_or_date(value: Any) -> bool:
    is_date = isinstance(value, np.datetime64 | np.timedelta64) or hasattr(value, "isoformat")
    return is_date or isinstance(value, str | bytes)


def _labels(X: Any, n_columns: int) -> list[Any]:
    return list(getattr(X, "columns", range(n_columns)))
