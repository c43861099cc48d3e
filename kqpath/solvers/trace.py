"""What a solver has found so far. It speaks of merged rows and of candidate columns."""

from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from .lines import Lines


class Duals(NamedTuple):
    """Theta at each breakpoint, in place of a breakpoints-by-rows matrix.

    `lines` holds it for the interpolated rows. Every other theta is at a bound: that of the side
    of the curve (1 above, -1 below) on which its row started, or to which it was last released.
    n_released[t] releases come before the segment after breakpoint t.
    """

    lines: Lines
    start_side: np.ndarray
    released_row: np.ndarray
    released_side: np.ndarray
    n_released: Ints

    def at(self, indices: Ints, quantile: float | Floats) -> Floats:
        """Rising breakpoints by rows, at one quantile or one for each breakpoint."""
        out = np.empty((len(indices), len(self.start_side)))
        below, done = self.start_side < 0, 0
        for theta, index, level in zip(
            out, indices, np.broadcast_to(quantile, len(out)), strict=True
        ):
            releases = slice(done, done := self.n_released[index])
            below[self.released_row[releases]] = self.released_side[releases] < 0  # the last wins
            np.subtract(level, below, out=theta)
            rows, values = self.lines.line(index)
            theta[rows] = np.minimum(np.maximum(values, level - 1), level)
        return out


class Trace(NamedTuple):
    s: Floats
    lam: Floats
    quantile: Floats
    loss: Floats
    df: Ints
    intercept: Floats
    coefs: Lines
    duals: Duals
