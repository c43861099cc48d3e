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

    def at(self, indices: Ints, quantile: float | Floats, places: Ints | None = None) -> Floats:
        """Rising breakpoints by rows, at one quantile or one for each breakpoint.

        `places` is for the ids in `lines`, as in `Lines.write`.
        """
        below, done = self.start_side < 0, 0
        sides = np.empty((len(indices), len(below)), bool)
        for line, count in zip(sides, self.n_released[indices].tolist(), strict=True):
            below[self.released_row[done:count]] = self.released_side[done:count] < 0  # last wins
            line[:], done = below, count
        upper = np.reshape(quantile, (-1, 1))
        theta = self.lines.write(indices, upper - sides, places)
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

    @property
    def n_released(self) -> int:
        return len(self.duals.released_row)

    def head(self, count: int, n_released: int) -> "Trace":
        """The first points, and the first releases."""
        lines, start_side, rows, sides, before = self.duals
        releases = rows[:n_released], sides[:n_released], before[:count]
        duals = Duals(lines.head(count), start_side, *releases)
        return Trace._make([*(each[:count] for each in self[:-2]), self.coefs.head(count), duals])

    def joined(self, tail: "Trace") -> "Trace":
        """Followed by a trace that starts after this one's last release."""
        early, late = self.duals, tail.duals
        duals = Duals(
            Lines(early.lines.pages + late.lines.pages),
            early.start_side,
            np.append(early.released_row, late.released_row),
            np.append(early.released_side, late.released_side),
            np.append(early.n_released, late.n_released + self.n_released),
        )
        figures = map(np.append, self[:-2], tail[:-2])
        trace = Trace._make([*figures, Lines(self.coefs.pages + tail.coefs.pages), duals])
        # The tail's first lam is recomputed from its duals, and rounding may have raised it.
        return trace._replace(lam=np.minimum.accumulate(trace.lam))
