"""The training rows, in a form that row order, repetition and rounding cannot change."""

from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...weighted import distinct_rows
from ..settings import Splits

# Bounds the rows that counts can add, since a weight may be in the millions.
_MOST_COPIES = 10_000
# Standardised values are kept to this step, so that the optimiser never sees the last bits
# that a change of units leaves behind.
_STEP = 2.0**-20


class Rows(NamedTuple):
    """Observations in an order set by their values. The weights have mean 1."""

    X: Floats
    y: Floats
    weights: Floats
    splits: Splits

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats, splits: Splits) -> Self:
        X = rounded(X)
        first, totals, group = distinct_rows(np.column_stack([y, X]), weights)
        copies = _copies(X[first], y[first], totals)
        source = np.repeat(np.arange(len(first)), copies)
        totals = (totals / copies)[source]
        if splits is not None:
            splits = [(_among(source, group[a]), _among(source, group[b])) for a, b in splits]
        return cls(X[first[source]], y[first[source]], rounded_weights(totals), splits)


def rounded(values: Floats) -> Floats:
    return np.round(values / _STEP) * _STEP


def rounded_weights(weights: Floats) -> Floats:
    """With mean 1, in single precision, and none so small that its inverse overflows."""
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), 1e-12).astype(np.float32).astype(np.float64)


def moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and standard deviation of each column, which is 1 for a constant."""
    shares = weights / weights.sum()
    mean = shares @ values
    spread = np.sqrt(shares @ (values - mean) ** 2)
    return mean, np.where(spread > 1e-12, spread, 1.0)


def _copies(X: Floats, y: Floats, totals: Floats) -> Ints:
    """How many separate observations each distinct row stands for.

    A row that is held out must not be predicted by its own copy, so equal rows count as one. But
    where x and y are both discrete, rows are equal by chance. The more other responses share a
    row's x, and the more rows share its y, the more of its weight is taken as a count.
    """
    counts = np.floor(totals / max(totals.min(), min(1.0, np.median(totals))) + 0.25)
    if counts.max() < 2:
        return np.ones(len(y), dtype=np.int64)
    _, same_x, x_group = distinct_rows(X, np.ones(len(y)))
    _, y_group, same_y = np.unique(y, return_inverse=True, return_counts=True)
    extra = np.clip(counts - 1, 0, (same_x[x_group] - 1) * same_y[y_group])
    return 1 + (extra * min(1.0, _MOST_COPIES / max(extra.sum(), 1))).astype(np.int64)


def _among(source: Ints, chosen: Ints) -> Ints:
    return np.flatnonzero(np.isin(source, chosen))
