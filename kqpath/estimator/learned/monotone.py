"""Monotone quantiles, by rearrangement (Chernozhukov, Fernandez-Val and Galichon 2009)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from ...columns.covariance import chunks
from ...weighted import distinct_rows
from .additive import Additive

# A prediction takes so many times as long for each input, and is straight between the points.
_GRID_POINTS = 40
_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Monotone:
    """Each constrained input has a direction, 1 or -1, and a grid of its values.

    Along each grid the quantiles are sorted, with the other constrained inputs at their medians,
    which are 0. The changes add up over the inputs, and stay level past a grid's ends.
    """

    inputs: Ints
    directions: Ints
    grids: list[Floats]

    @classmethod
    def of(cls, additive: Additive, directions: Ints) -> Self | None:
        """`directions` has one entry for each input."""
        inputs, grids = np.flatnonzero(directions), []
        for index in inputs.tolist():
            grid, warp = np.unique(additive.data.X[:, index]), additive.warp(index)
            if len(grid) > _GRID_POINTS:
                grid = np.interp(np.linspace(0, 1, _GRID_POINTS), warp.positions, warp.knots)
            grids.append(grid)
        return cls(inputs, directions[inputs], grids) if grids else None

    def __call__(self, quantiles: Callable[[Floats], Floats], X: Floats) -> Floats:
        """`quantiles` gives rows by levels."""
        others = X.copy()
        others[:, self.inputs] = 0
        first, _, same = distinct_rows(others, np.ones(len(X)))
        order = np.argsort(same, kind="stable")
        ends, parts = same[order].searchsorted(np.arange(len(first) + 1)), []
        for part in chunks(len(first), _GRID_POINTS, _ROWS_AT_ONCE):
            rows = order[ends[part.start] : ends[min(part.stop, len(first))]]
            parts.append(
                self._sorted(quantiles, others[first[part]], same[rows] - part.start, X[rows])
            )
        return np.concatenate(parts)[np.argsort(order)]

    def _sorted(
        self, quantiles: Callable[[Floats], Floats], others: Floats, same: Ints, X: Floats
    ) -> Floats:
        values, medians = [], []
        for index, direction, grid in zip(self.inputs, self.directions, self.grids, strict=True):
            table = others.repeat(len(grid), axis=0)
            table[:, index] = np.tile(grid, len(others))
            curves = quantiles(table).reshape(len(others), len(grid), -1)
            curves = direction * np.sort(direction * curves, axis=1)
            medians.append(_along(curves, grid, same, np.zeros(len(X))))
            values.append(_along(curves, grid, same, X[:, index]) - medians[-1])
        return np.sum(values, axis=0) + np.mean(medians, axis=0)


def _along(curves: Floats, grid: Floats, curve: Ints, x: Floats) -> Floats:
    place = np.interp(x, grid, np.arange(len(grid)))
    left = np.minimum(place.astype(np.int64), len(grid) - 2)
    low, high = curves[curve, left], curves[curve, left + 1]
    return low + (place - left)[:, None] * (high - low)
