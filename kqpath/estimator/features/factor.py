"""Text and categories, as a bounded number of 0/1 columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._types import Floats
from .table import Column, as_factor

# Bounds the memory and the time of a factor. Rarer levels share one place.
_MOST_LEVELS = 48
# Unpenalised levels cannot share a place, and each is a row of the simplex's basis.
_MOST_CONTRASTS = 200
# So few levels are no ID, however few the rows.
_FEW_LEVELS = 10


@dataclass(frozen=True, eq=False)
class Factor:
    """Levels are coded 0, 1, ..., then one code for any other level; a missing value is NaN.

    Attributes
    ----------
    levels : tuple of str
    rows : ndarray of shape (n_levels + 2, n_columns)
        The columns' values for each level, for any other level, and for a missing value.
    suffixes : list of str
        What each column adds to the feature's name.
    """

    levels: tuple[str, ...]
    rows: Floats
    suffixes: list[str]
    kind = "factor"

    @classmethod
    def of(cls, column: Column, weights: Floats, name: str, linear: bool) -> Self:
        """Learn from the rows of positive weight.

        A linear factor keeps every level, and its first is the reference.
        """
        codes = np.nan_to_num(column.values, nan=len(column.labels)).astype(np.int64)
        shares: np.ndarray = np.bincount(codes, weights / weights.sum(), len(column.labels) + 1)
        kept = seen = np.flatnonzero(shares[:-1])
        if linear and len(seen) > _MOST_CONTRASTS:
            raise ValueError(
                f"linear names {name!r}, which has {len(seen):,} levels; the most is "
                f"{_MOST_CONTRASTS}. Merge its levels, or leave it to the kernel"
            )
        if not linear:
            kept = _common_levels(seen, shares[seen], max(len(weights), weights.sum()))
        levels = tuple(column.labels[index] for index in kept)
        other = shares[np.setdiff1d(seen, kept)].sum()
        shares = np.array([*shares[kept], other, shares[-1]])
        own = np.flatnonzero(shares)
        # Two places need only one column.
        own = own[1:] if linear or len(own) <= 2 else own
        rows = np.eye(len(shares))[:, own]
        rows[shares == 0] = shares[own]  # what was never seen is the average row
        return cls(levels, rows, [f"={(*levels, 'other', 'missing')[index]}" for index in own])

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def codes(self, column: Column) -> Floats:
        """A column in this factor's codes, whatever its own labels or type."""
        missing = np.isnan(column.values)
        if column.kind != "factor":
            values = column.values.astype(bool) if column.kind == "boolean" else column.values
            column = as_factor(values, missing)
        lookup = [self._code_of.get(label, len(self.levels)) for label in column.labels]
        return np.array([*lookup, np.nan])[np.where(missing, -1, column.values).astype(np.int64)]

    def encode(self, codes: Floats) -> Floats:
        return self.rows[np.where(np.isnan(codes), -1, codes).astype(np.int64)]


def _common_levels(seen: np.ndarray, shares: Floats, n_rows: float) -> np.ndarray:
    """Where most levels name single rows, as in an ID, only the large ones say much of new rows."""
    if len(seen) > max(n_rows / 2, _FEW_LEVELS):
        large = shares > n_rows**-0.5
        seen, shares = seen[large], shares[large]
    # Rounding must not order levels of equal weight.
    return np.sort(seen[np.argsort(-shares.round(12), kind="stable")[:_MOST_LEVELS]])
