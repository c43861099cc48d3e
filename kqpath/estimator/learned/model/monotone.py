"""Monotone quantiles, between the two monotone envelopes of the model's own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...._types import Floats, Ints
from ....columns.covariance import chunks
from ....weighted import distinct_rows
from ..terms.polylines import segments

# A prediction is straight between the grid's points, and costs one evaluation at each of them.
GRID_POINTS = 40
_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Monotone:
    """Each constrained input has a direction, 1 or -1, and a grid of its values.

    Each quantile is made monotone along each grid, with the other constrained inputs at their
    medians, which are 0. The changes add up over the inputs, and stay level past a grid's ends. A
    date's grid has `n_outer` points beyond the data at each end, which cannot move the rest. In
    files of version 3, each curve `is_sorted` instead.
    """

    inputs: Ints
    directions: Ints
    grids: list[Floats]
    n_outer: Ints
    is_sorted: bool = False

    def __call__(self, quantiles: Callable[[Floats], Floats], levels: Floats, X: Floats) -> Floats:
        """`quantiles` gives rows by `levels`."""
        others = X.copy()
        others[:, self.inputs] = 0
        first, _, same = distinct_rows(others, np.ones(len(X)))
        order = np.argsort(same, kind="stable")
        ends, parts = same[order].searchsorted(np.arange(len(first) + 1)), []
        for part in chunks(len(first), GRID_POINTS, _ROWS_AT_ONCE):
            rows = order[ends[part.start] : ends[min(part.stop, len(first))]]
            table, own = others[first[part]], same[rows] - part.start
            parts.append(self._constrained(quantiles, levels, table, own, X[rows]))
        return np.concatenate(parts)[np.argsort(order)]

    def _constrained(
        self,
        quantiles: Callable[[Floats], Floats],
        levels: Floats,
        others: Floats,
        same: Ints,
        X: Floats,
    ) -> Floats:
        values, medians = [], []
        for index, direction, grid, outer in zip(
            self.inputs, self.directions, self.grids, self.n_outer, strict=True
        ):
            table = others.repeat(len(grid), axis=0)
            table[:, index] = np.tile(grid, len(others))
            free = quantiles(table).reshape(len(others), len(grid), -1)
            curves, shares = direction * free, 0.5 + direction * (levels - 0.5)
            inner = curves[:, outer : len(grid) - outer]
            inner[:] = np.sort(inner, axis=1) if self.is_sorted else _rising(inner, shares)
            curves[:, outer:] = np.maximum.accumulate(curves[:, outer:], axis=1)
            curves[:, outer::-1] = np.minimum.accumulate(curves[:, outer::-1], axis=1)
            curves *= direction
            medians.append(_along(curves if self.is_sorted else free, grid, same, np.zeros(len(X))))
            values.append(_along(curves, grid, same, X[:, index]) - medians[-1])
        return np.sum(values, axis=0) + np.mean(medians, axis=0)


def _rising(curves: Floats, levels: Floats) -> Floats:
    """At each level, that share of the way from the rising envelope below to the one above.

    Where a curve falls, the band so widens to hold it. A falling line gets its own quantiles.
    """
    below = np.minimum.accumulate(curves[:, ::-1], axis=1)[:, ::-1]
    return (1 - levels) * below + levels * np.maximum.accumulate(curves, axis=1)


def _along(curves: Floats, grid: Floats, curve: Ints, x: Floats) -> Floats:
    left, share = segments(x, grid)
    low, high = curves[curve, left], curves[curve, left + 1]
    return low + share[:, None] * (high - low)
