"""Level shifts: jumps that last. Each gets a variance of its own, so it widens no later band."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...._types import Floats
from ..terms.process import Process

_NEIGHBOURS = 5  # nodes, among which a jump lies only at the likeliest
# The `_TRIED` largest jumps past `_LEAST_SCORE` standard errors are tried as shifts. With all of
# them, the weather of hourly series no longer seemed to return.
_TRIED, _LEAST_SCORE = 3, 5.0


class Jumps(NamedTuple):
    """The likeliest jump into each node, as if that had no shift yet (Tipping and Faul 2003).

    Attributes
    ----------
    evidence : twice the log likelihood that it gains in the level; 0 if a neighbour gains more
    lasting : how much more that is than it would gain in the swing
    squares : its squared size, as a multiple of the noise
    """

    evidence: Floats
    lasting: Floats
    squares: Floats

    @classmethod
    def of(cls, process: Process, totals: Floats, means: Floats, noise: float) -> Self:
        scores, (of_level, between, of_swing) = process.smoother(totals).jump_scores(totals * means)
        left = np.maximum(1 - process.shifts * of_level, 1e-9)
        level, of_level = scores[0] / left, np.maximum(of_level / left, 1e-100)
        swing = scores[1] + process.shifts * between * level
        of_swing = np.maximum(of_swing + process.shifts * between**2 / left, 1e-100)
        evidence = np.isfinite(process.steps) * level**2 / of_level / noise
        evidence *= evidence == maximum_filter1d(evidence, _NEIGHBOURS)
        return cls(evidence, evidence - swing**2 / of_swing / noise, evidence / of_level)

    @property
    def shifts(self) -> Floats:
        """The variances of those that last, by more than chance reaches among all the nodes."""
        chance = 2 * np.log(len(self.lasting) + 1)
        return self.squares * (1 - chance / np.maximum(self.lasting, chance))

    @property
    def tried(self) -> Floats:
        """With the clearest others too. Dynamics that had to explain a shift would excuse it."""
        shifts, clearest = self.shifts, np.argsort(-self.evidence, kind="stable")[:_TRIED]
        shares = 1 - _LEAST_SCORE**2 / np.maximum(self.evidence[clearest], _LEAST_SCORE**2)
        shifts[clearest] = np.maximum(shifts[clearest], shares * self.squares[clearest])
        return shifts
