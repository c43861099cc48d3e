"""Text and categories, as 0/1 columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._types import Floats, Ints
from .text import FEW_LEVELS

# Bounds the memory and the time of a factor. Rarer levels are pooled as "other".
_MOST_LEVELS = 48
# Unpenalised levels cannot be pooled, and each is a row of the simplex's basis.
_MOST_CONTRASTS = 200


@dataclass(frozen=True, eq=False)
class Factor:
    """From the codes of a factor's levels to its columns.

    Attributes
    ----------
    kept : list of int
        The codes of the levels that are not pooled, in order.
    rows : ndarray of shape (len(kept) + 2, n_columns)
        The columns' values for each of those, for any other level, and for a missing value.
    suffixes : list of str
        What each column adds to the feature's name.
    """

    kept: list[int]
    rows: Floats
    suffixes: list[str]

    @classmethod
    def of(
        cls, levels: tuple[str, ...], codes: Floats, weights: Floats, name: str, linear: bool
    ) -> Self:
        """Learn from the rows of positive weight.

        A linear factor keeps every level, and its first is the reference.
        """
        places = np.nan_to_num(codes, nan=len(levels)).astype(np.int64)
        shares: np.ndarray = np.bincount(places, weights / weights.sum(), len(levels) + 1)
        kept = seen = np.flatnonzero(shares[:-1])
        if linear and len(seen) > _MOST_CONTRASTS:
            raise ValueError(
                f"linear names {name!r}, which has {len(seen):,} levels; the most is "
                f"{_MOST_CONTRASTS}. Merge its levels, or leave it to the kernel"
            )
        if not linear:
            kept = _common_levels(seen, shares[seen], max(len(weights), weights.sum()))
        labels = [*(levels[code] for code in kept), "other", "missing"]
        other = shares[np.setdiff1d(seen, kept)].sum()
        shares = np.array([*shares[kept], other, shares[-1]])
        own, rows = indicator_table(shares, linear)
        return cls(kept.tolist(), rows, [f"={labels[index]}" for index in own])

    @classmethod
    def of_every_level(cls, levels: tuple[str, ...], is_contrast: bool) -> Self:
        """A new level is as far from each level as they are from one another."""
        count, first = len(levels), int(is_contrast)
        rows = np.eye(count + 2, count - first, -first)
        rows[count] = (1 - np.sqrt(1 + count)) / count
        return cls(list(range(count)), rows, [f"={level}" for level in levels[first:]])

    def decode(self, columns: Floats) -> Floats:
        """The codes of rows whose levels are kept."""
        return (columns == 1) @ (self.kept @ self.rows[:-2])

    def encode(self, codes: Floats) -> Floats:
        other = len(self.kept)
        places = np.where(np.isin(codes, self.kept), np.searchsorted(self.kept, codes), other)
        return self.rows[np.where(np.isnan(codes), other + 1, places)]


def indicator_table(shares: Floats, is_contrast: bool = False) -> tuple[Ints, Floats]:
    """The levels that get a 0/1 column, and the columns' values at every level.

    A contrast drops the first level, and two levels need only one column. A level with no share
    of the rows gets the average row.
    """
    own = np.flatnonzero(shares)
    own = own[1:] if is_contrast or len(own) <= 2 else own
    rows = (np.arange(len(shares))[:, None] == own) * 1.0
    rows[shares == 0] = shares[own]
    return own, rows


def _common_levels(seen: np.ndarray, shares: Floats, n_rows: float) -> np.ndarray:
    """Where most levels name single rows, as in an ID, only the large ones say much of new rows."""
    if len(seen) > max(n_rows / 2, FEW_LEVELS):
        large = shares > n_rows**-0.5
        seen, shares = seen[large], shares[large]
    # Rounding must not order levels of equal weight.
    return np.sort(seen[np.argsort(-shares.round(12), kind="stable")[:_MOST_LEVELS]])
