"""The training data of a fit, checked."""

from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .. import validation
from .._types import Floats, Ints
from ..frames import Schema
from ..frames.order import row_keys
from ..paths.splits import weighted_splits
from .settings import Splits

# Values of y are equal if they differ by this share, both of their size and of the range of y.
_ROUNDING = 1e-12


class CodedData(NamedTuple):
    """X as `Schema.codes`, with the groups numbered from 0. `censored` is None if no row is."""

    codes: Floats
    y: Floats
    weights: Floats
    groups: Ints | None = None
    splits: Splits = None
    censored: Floats | None = None

    def only(self, mask: np.ndarray) -> "CodedData":
        """With no weight on the other rows, and without the splits that this leaves empty."""
        weights = self.weights * mask
        splits = weighted_splits(self.splits or [], weights)
        return self._replace(weights=weights, splits=splits or None)

    def content_keys(self, schema: Schema) -> Floats:
        """By which levels are put in order. Any groups must have their own order already."""
        columns = list(zip(self.codes.T, (kind == "factor" for kind in schema.kinds), strict=True))
        columns += [(each, False) for each in (self.censored, self.groups) if each is not None]
        return row_keys(columns, self.y, self.weights)

    def take(self, rows: np.ndarray) -> "CodedData":
        """Without the splits."""
        groups, censored = (None if v is None else v[rows] for v in (self.groups, self.censored))
        return CodedData(self.codes[rows], self.y[rows], self.weights[rows], groups, None, censored)


def checked_response(y: ArrayLike | None, length: int) -> Floats:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if not np.ma.is_masked(y):  # scikit-learn would drop the mask
        y = _in_seconds(column_or_1d(y, warn=True))
    return validation.as_vector(y, "y", length)


def without_rounding_errors(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """So that ties stay ties: y such as 0.1 + 0.2 becomes 0.3, and weights keep 24 bits."""
    values, used = np.unique(y[weights > 0]), weights > 0
    sizes = np.minimum(np.abs(values[1:]), np.ptp(values / 2))
    firsts = values[np.append(True, np.diff(values / 2) > _ROUNDING * sizes)]
    fractions, exponents = np.frexp(weights)
    merged = np.where(used, firsts[firsts.searchsorted(y, side="right") - 1], y)
    return merged, np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents)


def checked_censoring(censored: Any, weights: Floats) -> Floats | None:
    if censored is None:
        return None
    codes = validation.as_vector(censored, "censored", len(weights))
    if len(bad := np.flatnonzero(~np.isin(codes, (-1, 0, 1)))):
        raise ValueError(
            "censored must be 1 or True where the true value is at least y, -1 where it is at "
            f"most y, and 0 where y is exact, but row {bad[0]} has {codes[bad[0]]:g}"
        )
    if codes[weights > 0].all():
        raise ValueError(
            "censored marks every row, so no value of y is exact; 1 means censored, not an event"
        )
    return codes if codes[weights > 0].any() else None


def _in_seconds(y: np.ndarray) -> np.ndarray:
    """If it holds durations."""
    if y.dtype.kind == "m" or (y.dtype == object and any(isinstance(v, timedelta) for v in y)):
        return y.astype("m8[us]" if y.dtype == object else y.dtype) / np.timedelta64(1, "s")
    return y
