"""The residuals of many neighbouring fits, without the whole matrix of fits by rows.

Within a run of such fits, most rows are too far from the curve to cross it. They are set aside,
and the run is split into shorter ones, in each of which that holds for more of the other rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..columns.design import CACHED_ENTRIES, Design

SHORTEST_RUN = 128
"""Fits. A bound on fewer would cost about as much as their residuals."""

_PARTS = 8


class Block(NamedTuple):
    """Some fits on some rows. Their residuals are y - coef @ matrix.T."""

    fits: slice
    rows: Ints
    y: Floats
    coef: Floats
    matrix: Floats

    def residuals(self) -> Floats:
        out = self.coef @ self.matrix.T
        return np.subtract(self.y, out, out=out)

    def on(self, rows: np.ndarray | slice) -> "Block":
        return self._replace(rows=self.rows[rows], y=self.y[rows], matrix=self.matrix[rows])


def blocks(
    design: Design, y: Floats, coef: Floats, margin: float = 0.0
) -> Iterator[tuple[Block, bool]]:
    """Blocks that cover each fit and row once, and whether each is far from the curve.

    In such a block, every residual is larger than `margin`, and a row's all have the same sign.
    """
    for rows, matrix in design.blocks():
        yield from _split(Block(slice(0, len(coef)), rows, y[rows], coef, matrix), margin)


def _split(block: Block, margin: float) -> Iterator[tuple[Block, bool]]:
    coef, first = block.coef, block.fits.start
    if len(coef) <= SHORTEST_RUN or len(coef) * len(block.rows) <= CACHED_ENTRIES:
        size = max(CACHED_ENTRIES // len(coef), SHORTEST_RUN)
        for start in range(0, len(block.rows), size):
            yield block.on(slice(start, start + size)), False
        return
    low, high = coef.min(axis=0), coef.max(axis=0)
    reach = np.abs(block.matrix) @ (high - low) / 2 + margin
    is_far = np.abs(block.y - block.matrix @ (high + low) / 2) > reach
    if is_far.any():
        yield block.on(is_far), True
        block = block.on(~is_far)
    size = max(-(-len(coef) // _PARTS), SHORTEST_RUN)
    for start in range(0, len(coef) * bool(len(block.rows)), size):
        part = coef[start : start + size]
        used, fits = part.any(axis=0), slice(first + start, first + start + len(part))
        narrowed = block._replace(fits=fits, coef=part[:, used], matrix=block.matrix[:, used])
        yield from _split(narrowed, margin)
