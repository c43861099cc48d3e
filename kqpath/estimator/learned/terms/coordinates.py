"""The space in which kernels measure distance: warped numbers, seasons' circles, and levels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from .curves import Warp
from .seasons import Season


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Standardised columns, in groups that share a length scale.

    Attributes
    ----------
    factors, tables : for each group of a factor, its input, and its columns for each level
    owner, groups : for each column, its input and its group
    """

    warps: list[Warp]
    seasons: list[Season]
    factors: Ints
    tables: list[Floats]
    owner: Ints
    groups: Ints
    mean: Floats
    spread: Floats

    def __call__(self, X: Floats, go_on: bool = False) -> Floats:
        """With `go_on`, a number's coordinate continues past its training range."""
        parts = [np.empty((len(X), 0))]
        parts += [warp(X) + (warp.beyond(X).clip(-9, 9) if go_on else 0) for warp in self.warps]
        parts += [season.columns(X) for season in self.seasons]
        parts += [
            t[X[:, j].astype(np.int64)] for j, t in zip(self.factors, self.tables, strict=True)
        ]
        return (np.column_stack(parts) - self.mean) / self.spread

    def within(self, X: Floats) -> Self:
        """The same, had the training range been that of these rows."""
        return replace(self, warps=[warp.within(X) for warp in self.warps])

    @property
    def with_effects(self) -> list[int]:
        """The factors that have their fitted effects as a second group."""
        return self.factors[1:][np.diff(self.factors) == 0].tolist()

    @property
    def group_owner(self) -> Ints:
        return self.owner[np.unique(self.groups, return_index=True)[1]]
