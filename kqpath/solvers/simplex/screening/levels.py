"""Nested sets of the rows, or the columns, that are nearest to their next event.

The innermost set is the working set, on which the jitted loop pivots. When the solution has
moved as far as that set's radius, it is chosen again from the next set out, and so on. A set
that is several times larger lasts several times longer, so each costs about the same.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ...._types import Floats, Ints
from ....columns.design import Design

SMALLEST_WORKING_SET = 800
_NESTING = 6
# The working set grows if it lasts for fewer pivots than the first, since choosing it would be
# most of the work, and shrinks if it lasts for more than the second.
_SHORT_LIFE, _LONG_LIFE = 16, 64


@dataclass
class Level:
    """A set of ids, their part of the design, and their residuals or correlations."""

    ids: Ints
    design: Design
    value: Floats
    room: float = math.inf  # how much further the solution may move while this set is safe
    child_room: float = 0.0  # the room with which its last subset started
    missed: list[tuple[Ints, Floats]] = field(default_factory=list)  # moves not yet in `value`
    # For a linear model's rows: the columns in the basis's slots at the last fit, and their lines.
    columns: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    lines: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def fit(self, columns: Ints, coef: Floats) -> Floats:
        """On these rows. A stored column is slow to gather and long stays active, so it is kept."""
        size = len(columns)
        if not self.design.is_linear_model or not size:
            return self.design.combination(columns, coef)
        held = np.append(self.columns, np.full(size, -1))[:size]
        if size > len(self.lines):
            old, self.lines = self.lines, np.empty((2 * size, len(self.ids)))
            if len(self.columns):
                self.lines[: len(self.columns)] = old[: len(self.columns)]
        for slot in np.flatnonzero(held != columns):
            self.design.write_columns(columns[slot : slot + 1], self.lines[slot : slot + 1])
        self.columns = columns.copy()
        return np.einsum("i,ij->j", coef, self.lines[:size])

    def part(self, positions: Ints, design: Design, room: float) -> "Level":
        ids, value = self.ids.take(positions), self.value.take(positions)
        part = Level(ids, design, value, min(room, self.room), columns=self.columns)
        if len(self.columns):
            part.lines = self.lines[: len(self.columns)].take(positions, axis=1)
        return part


class Screen:
    """The nested sets of one side. `take(design, positions)` narrows a design to a subset."""

    def __init__(self, everything: Level, take: Callable[[Design, Ints], Design]):
        self.levels = [everything]
        self._take = take
        self._size: float = SMALLEST_WORKING_SET
        self._random = np.random.default_rng(0)

    def adapt(self, pivots: int) -> None:
        """Set the next working set's size from how long the last one served."""
        if pivots < _SHORT_LIFE:
            self._size = min(self._size * (4 if pivots == 0 else 5 / 4), len(self.levels[0].ids))
        elif pivots > _LONG_LIFE:
            self._size = max(self._size * max(_LONG_LIFE / pivots, 1 / 4), SMALLEST_WORKING_SET)

    def make_room(self, count: float) -> None:
        """Make the next working set at least this large."""
        self._size = max(self._size, count)

    def nearest_safe(self, moved: float, n_kept: int) -> Level:
        """After a move, the smallest set from which a useful working set can still be drawn."""
        self.make_room(2 * n_kept)
        for level in self.levels:
            level.room -= moved
        while len(self.levels) > 1:
            level = self.levels[-1]
            if level.room > level.child_room / 2 and len(level.ids) > 2 * self._size:
                break
            self.levels.pop()
        return self.levels[-1]

    def narrow(self, slack: Floats, kept: Ints) -> Level:
        """The working set, from each slack in the set that `nearest_safe` gave.

        The ids in `kept` are always chosen. Ties must have a slack of 0.
        """
        level = self.levels[-1]
        if len(level.ids) <= 3 * self._size / 2:
            return replace(level, value=level.value.copy())
        slack[level.ids.searchsorted(kept)] = -math.inf
        while True:
            ratio = len(level.ids) / self._size
            depth = max(round(math.log(ratio, _NESTING)), 1)
            chosen, room = self._smallest(slack, int(len(slack) / ratio ** (1 / depth)))
            level.child_room = room
            level = level.part(chosen, self._take(level.design, chosen), room)
            slack = slack.take(chosen)
            # Equal slacks are all left out together, so far fewer may be chosen than were wanted.
            if depth == 1 or len(level.ids) <= 3 * self._size / 2:
                return level
            self.levels.append(level)

    def _smallest(self, slack: Floats, count: int) -> tuple[Ints, float]:
        """About `count` positions, and a lower bound on the slack of the rest."""
        threshold = float(np.partition(slack, count)[count])
        if threshold > 0:
            return np.flatnonzero(slack < threshold), threshold
        # Too many ties to hold. Any is a valid pivot, so a sample does for steps of length 0.
        tied = np.flatnonzero(slack <= 0)
        draw = self._random.random(len(tied)) * len(tied) < count
        return tied[draw | (slack[tied] == -math.inf)], 0.0
