"""Cells of neighbouring rows, of about equal size, and their soft borders."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats, Ints

# A cell's axis is found from about this many of its rows.
_AXIS_ROWS = 256
_AXIS_STEPS = 8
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
        pending = [(np.arange(len(A)), np.zeros(len(A)), len(A), np.inf)]
        axes, cuts, children, reaches, members = [], [], [], [], {}
        for node, (rows, squared, own, reach) in enumerate(pending):
            pending[node] = None  # type: ignore[call-overload]
            reaches.append(reach)
            if own <= size:
                members[node] = rows[::-1], _weight(squared, reach)[::-1]
                axes.append(np.zeros(A.shape[1])), cuts.append(0.0), children.append((-1, -1))
                continue
            axis, heights, count = _cut(A, rows, own, size)
            cut = np.partition(heights[:own], [count - 1, count])[count - 1 : count + 1].mean()
            axes.append(axis), cuts.append(cut), children.append((len(pending), len(pending) + 1))
            order = np.argsort(heights[:own], kind="stable")
            for sign, inside in ((1, order[:count]), (-1, order[count:])):
                further = squared + np.maximum(sign * (heights - cut), 0) ** 2
                further[inside] = -1.0
                kept = np.argsort(further, kind="stable")[: int((1 + halo) * len(inside))]
                further = np.maximum(further[kept], 0)
                limit = min(reach, _BLEND * np.sqrt(further[-1]) + 1e-9)
                pending.append((rows[kept], further, len(inside), limit))
        return cls(np.array(axes), np.array(cuts), np.array(children), np.array(reaches)), members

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


def cells(A: Floats, size: int) -> list[Ints]:
    """The rows in cells of at most `size`, without halos."""
    pending, found = [np.arange(len(A))], []
    while pending:
        rows = pending.pop()
        if len(rows) <= size:
            found.append(rows)
        else:
            _, heights, count = _cut(A, rows, len(rows), size)
            rows = rows[np.argsort(heights, kind="stable")]
            pending += [rows[count:], rows[:count]]
    return found


def _cut(A: Floats, rows: Ints, own: int, size: int) -> tuple[Floats, Floats, int]:
    """The widest direction of the first `own` rows, all heights on it, and how many go below."""
    sample = A[rows[: own : own // _AXIS_ROWS + 1]]
    sample -= sample.mean(axis=0)
    # Power steps from a generic start: rows of a grid then do not tie on the plane.
    axis = np.cos(np.arange(A.shape[1]))
    for _ in range(_AXIS_STEPS):
        axis = (sample @ axis) @ sample + 1e-12 * axis
        axis /= np.sqrt(axis @ axis)
    parts = -(-own // size)
    return axis, A[rows] @ axis, own * (parts // 2) // parts


def _weight(squared: Floats, reach: float) -> Floats:
    return np.maximum(1 - squared / reach**2, 0) ** 2
