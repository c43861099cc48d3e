"""Cells of neighbouring rows, of about equal size, and their soft borders."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints

# A cell's axis need only be roughly the widest, so it takes so many rows and power steps.
_AXIS_ROWS, _AXIS_STEPS = 256, 8
# A cell's weight ends this far into its halo, where its fit still has rows on both sides.
_BLEND = 0.35


@dataclass(frozen=True, eq=False)
class Partition:
    """A binary tree of planes. Node 0 is the root, and a cell is a node without children.

    A point's distance from a node is the length of its steps to the wrong side of planes above.

    Attributes
    ----------
    axes, cuts : for each node, its plane
    children : ndarray of shape (n_nodes, 2), with -1 for none
    reach : for each node, the distance out to which it has weight
    """

    axes: Floats
    cuts: Floats
    children: Ints
    reach: Floats

    @classmethod
    def of(cls, A: Floats, size: int, halo: float) -> tuple[Self, dict[int, tuple[Ints, Floats]]]:
        """The tree, and for each cell its rows and their weights, which rise from 0.

        A cell has at most `size` rows of its own, and `halo` times as many around them.
        """
        pending = deque([_Node(np.arange(len(A)), np.zeros(len(A)), len(A), np.inf)])
        planes: list[tuple[Floats, float, tuple[int, int], float]] = []
        members = {}
        while pending:
            node = pending.popleft()
            if node.own <= size:
                members[len(planes)] = node.rows[::-1], _weight(node.squared, node.reach)[::-1]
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
        return cls(*map(np.array, zip(*planes, strict=True))), members

    def cells_near(self, A: Floats) -> Iterator[tuple[int, Ints, Floats]]:
        """Each cell that has weight at some rows of A, with those rows and weights."""
        pending = [(0, np.arange(len(A)), np.zeros(len(A)))]
        while pending:
            node, rows, squared = pending.pop()
            if self.children[node, 0] < 0:
                yield node, rows, _weight(squared, self.reach[node])
                continue
            above = A[rows] @ self.axes[node] - self.cuts[node]
            for child, step in zip(self.children[node].tolist(), (above, -above), strict=True):
                further = squared + np.maximum(step, 0) ** 2
                near = (further < self.reach[child] ** 2).nonzero()[0]
                if len(near):
                    pending.append((child, rows[near], further[near]))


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


def cells(A: Floats, size: int) -> list[Ints]:
    """The rows in cells of at most `size`, without halos."""
    pending, found = [np.arange(len(A))], []
    while pending:
        rows = pending.pop()
        if len(rows) <= size:
            found.append(rows)
        else:
            below, above = _cut(A, rows, len(rows), size)[2:]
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


def _weight(squared: Floats, reach: float) -> Floats:
    return np.maximum(1 - squared / reach**2, 0) ** 2
