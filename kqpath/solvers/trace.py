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
        below, done = self.start_side < 0, 0
        sides = np.empty((len(indices), len(below)), bool)
        for line, count in zip(sides, self.n_released[indices].tolist(), strict=True):
            below[self.released_row[done:count]] = self.released_side[done:count] < 0  # last wins
            line[:], done = below, count
        upper = np.reshape(quantile, (-1, 1))
        theta = self.lines.write(indices, upper - sides)
        return np.clip(theta, upper - 1, upper, out=theta)


class Trace(NamedTuple):
    s: Floats
    lam: Floats
    quantile: Floats
    loss: Floats
    df: Ints
    intercept: Floats
    coefs: Lines
    duals: Duals
