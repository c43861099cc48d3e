"""Splitting the points into cells of neighbours, of about equal size."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from ..model.partition import Partition, blend_weight

# A cell is cut across its first principal component. A rough one will do, from a few steps of the
# power method on a sample of the rows.
_AXIS_ROWS, _AXIS_STEPS = 256, 8
# A cell's halo is the rows around it that its fit also sees. Its weight in the blend falls to 0 at
# this share of the halo's width, where the fit still has rows on both sides.
_BLEND = 0.35


def split_with_halos(
    A: Floats, size: int, halo: float
) -> tuple[Partition, dict[int, tuple[Ints, Floats]]]:
    """The tree, and for each cell its rows and their weights, which rise from 0.

    A cell has at most `size` rows of its own, and `halo` times as many around them.
    """
    pending = deque([_Node(np.arange(len(A)), np.zeros(len(A)), len(A), np.inf)])
    planes: list[tuple[Floats, float, tuple[int, int], float]] = []
    members = {}
    while pending:
        node = pending.popleft()
        if node.own <= size:
            members[len(planes)] = node.rows[::-1], blend_weight(node.squared, node.reach)[::-1]
            planes.append((np.zeros(A.shape[1]), 0.0, (-1, -1), node.reach))
            continue
        axis, heights, below, above = _cut(A, node.rows, node.own, size)
        cut, first = (
            (heights[below[-1]] + heights[above[0]]) / 2,
            len(planes) + len(pending) + 1,
        )
        planes.append((axis, cut, (first, first + 1), node.reach))
        pending += (
            node.child(below, heights - cut, halo),
            node.child(above, cut - heights, halo),
        )
    return Partition(*map(np.array, zip(*planes, strict=True))), members


class _Node(NamedTuple):
    """A node's `own` rows and then its halo, in order of their squared distance from it."""

    rows: Ints
    squared: Floats
    own: int
    reach: float

    def child(self, inside: Ints, steps: Floats, halo: float) -> "_Node":
        """`steps` are how far each row lies on the wrong side of the plane."""
        squared = self.squared + np.maximum(steps, 0) ** 2
        squared[inside] = -1.0  # ahead of any row that ties with them
        kept = np.argsort(squared, kind="stable")[: int((1 + halo) * len(inside))]
        squared = np.maximum(squared[kept], 0)
        reach = min(self.reach, _BLEND * np.sqrt(squared[-1]) + 1e-9)
        return _Node(self.rows[kept], squared, len(inside), reach)


def split_into_cells(A: Floats, size: int) -> list[Ints]:
    """The rows in cells of at most `size`, without halos."""
    pending, found = [np.arange(len(A))], []
    while pending:
        rows = pending.pop()
        if len(rows) <= size:
            found.append(rows)
        else:
            _, _, below, above = _cut(A, rows, len(rows), size)
            pending += rows[above], rows[below]
    return found


def _cut(A: Floats, rows: Ints, own: int, size: int) -> tuple[Floats, Floats, Ints, Ints]:
    """The widest direction of the first `own` rows, all heights on it, and their two parts."""
    sample = A[rows[: own : own // _AXIS_ROWS + 1]]
    sample -= sample.mean(axis=0)
    # Power steps from a generic start: rows of a grid then do not tie on the plane.
    axis = np.cos(np.arange(A.shape[1]))
    for _ in range(_AXIS_STEPS):
        axis = (sample @ axis) @ sample + 1e-12 * axis
        axis /= np.sqrt(axis @ axis)
    heights, parts = A[rows] @ axis, -(-own // size)
    order, count = np.argsort(heights[:own], kind="stable"), own * (parts // 2) // parts
    return axis, heights, order[:count], order[count:]
