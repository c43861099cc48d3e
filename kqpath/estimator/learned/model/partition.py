"""Cells of neighbouring rows, of about equal size, and their soft borders."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...._types import Floats, Ints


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

    def cells_near(self, A: Floats) -> Iterator[tuple[int, Ints, Floats]]:
        """Each cell that has weight at some rows of A, with those rows and weights."""
        pending = [(0, np.arange(len(A)), np.zeros(len(A)))]
        while pending:
            node, rows, squared = pending.pop()
            if self.children[node, 0] < 0:
                yield node, rows, blend_weight(squared, self.reach[node])
                continue
            above = A[rows] @ self.axes[node] - self.cuts[node]
            for child, step in zip(self.children[node].tolist(), (above, -above), strict=True):
                further = squared + np.maximum(step, 0) ** 2
                near = (further < self.reach[child] ** 2).nonzero()[0]
                if len(near):
                    pending.append((child, rows[near], further[near]))


def blend_weight(squared: Floats, reach: float) -> Floats:
    return np.maximum(1 - squared / reach**2, 0) ** 2
