"""The choice between the revised form and a tableau, by counted work so that runs repeat."""

import math

from ..log import LogStore
from .tableau import Tableau, tableau_work
from .window import Window, window_work

FIRST_REVIEW, REVIEW_PIVOTS = 512, 256
"""Pivots before the first look at whether a tableau would be quicker, and between two."""

LONGEST_STRETCH = 800
"""Pivots on a tableau between two audits."""

_TABLEAU_MEMORY = 0.8  # of what the stored path leaves of max_memory
# Set on 12,000 to 20,000 rows of California housing, protein and elevators.
_SCREENING_COST = 3  # choosing working sets costs about twice as much as pivoting on them
_HYSTERESIS = 1.2  # a tableau is left once it costs this many times as much as revised-form pivots
_REMEMBERED_STRETCHES = 4
_PYTHON_WORK = 1e6  # of leaving the loop for an inversion, timed on a basis of 50


class Planner:
    """Its answers are a kind of tableau, or None for revised-form pivots."""

    def __init__(self, shape: tuple[int, int], is_screened: bool, memory: float, store: LogStore):
        self._shape, self._is_screened = shape, is_screened
        self._memory, self._store = memory, store
        self._usual_lengths, self._usual_stretch = 0.0, float(LONGEST_STRETCH)
        self._overrun = 1.0  # how much costlier than expected windows have turned out
        self._failures, self._usual_inversions = 0, 0.0

    def note_revised(self, pivots: int, lengths: int) -> None:
        """Note that `pivots` pivots have passed over working sets of these lengths."""
        share = min(pivots / LONGEST_STRETCH, 1)
        self._usual_lengths += share * (lengths - self._usual_lengths)
        self._usual_inversions *= 1 - share

    def note_inversion(self) -> None:
        """A basis near singularity needs its inverse afresh after most pivots."""
        self._usual_inversions += 1 / LONGEST_STRETCH

    def after_revised(self, size: int) -> type[Tableau] | None:
        kind, work = self._best_tableau(size)
        self._usual_stretch = LONGEST_STRETCH
        return kind if work < self._revised_work(size) else None

    def after_stretch(self, tableau: Tableau, size: int, pivots: int) -> type[Tableau] | None:
        self._usual_stretch += (pivots - self._usual_stretch) / _REMEMBERED_STRETCHES
        work, expected = tableau.work(size, self._usual_stretch), self._best_tableau(size)[1]
        if work > _HYSTERESIS * self._revised_work(size):
            self._overrun *= max(work / expected, 1) if work < math.inf else 1
            return None
        if not self._fits:
            return Window if expected < math.inf else None
        is_quicker = work <= _HYSTERESIS * tableau_work(*self._shape)
        return Window if isinstance(tableau, Window) and is_quicker else Tableau

    def wait(self, served: int = 0) -> int:
        """The revised-form pivots to take after giving up a tableau: twice as many each time.

        One that lost its accuracy after it had `served` for many pivots is only worn by its folds,
        so a fresh one may follow at once.
        """
        if served >= REVIEW_PIVOTS:
            return 0
        self._failures += 1
        return REVIEW_PIVOTS * 2 ** (self._failures - 1)

    @property
    def _fits(self) -> bool:
        """Whether there is room for a whole tableau, and for its matrix."""
        return 16 * math.prod(self._shape) <= _TABLEAU_MEMORY * (self._memory - self._store.nbytes)

    def _revised_work(self, size: int) -> float:
        """The entries that a revised-form pivot reads."""
        lengths = float(sum(self._shape))
        if self._is_screened:
            lengths = min(_SCREENING_COST * self._usual_lengths, lengths)
        return size * (lengths + 3 * size) + self._usual_inversions * (size**3 / 2 + _PYTHON_WORK)

    def _best_tableau(self, size: int) -> tuple[type[Tableau], float]:
        whole = tableau_work(*self._shape) if self._fits else math.inf
        part = self._overrun * window_work(self._shape, size) if self._is_screened else math.inf
        return (Window, part) if part < whole else (Tableau, whole)
