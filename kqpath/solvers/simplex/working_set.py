"""The rows and the columns as the jitted loop sees them, kept in step with the whole problem."""

from abc import ABC, abstractmethod

import numpy as np

from ..._types import Floats, Ints
from ...columns.design import Design
from ...compiled.vectors import aligned
from .leash import new_leash
from .metrics import Metric
from .screening import Level, Screen
from .state import Side, enlarged

# Tied rows are settled in far fewer pivots together than in samples, up to a size that is too dear.
_ROOM_PER_TIE, _MOST_TIES = 1.1, 50_000


class WorkingSet(ABC):
    """One side of the problem. Without a metric, the working set is the whole side.

    Attributes
    ----------
    side, leash
        What the jitted loop changes.
    design : Design
        The matrix of this working set and the whole other side.
    """

    def __init__(
        self, design: Design, value: Floats, scale: Floats, metric: Metric | None, capacity: int
    ):
        self._all = Level(np.arange(len(value)), design, value)
        self._scale, self._metric = scale, metric
        self._screen = Screen(self._all, self.take) if metric else None
        self._chosen_at = 0
        self.design = design
        self.sign, self.shadow = np.zeros((2, len(value)))
        member, position = np.full((2, capacity), -1)
        cache = aligned(0 if metric else capacity, len(value))
        move = aligned(1, len(value))[0]
        self.side = Side(
            self._all.ids, value, scale, self.sign, self.shadow, move, cache, member, position
        )
        self.leash = new_leash(design.source, 0, -1.0, -1)

    @staticmethod
    @abstractmethod
    def take(design: Design, positions: Ints) -> Design:
        """Narrow a design on this side."""

    @abstractmethod
    def load(self, slots: slice, members: Ints) -> None:
        """Fill cache slots with the lines of those members of the other side."""

    @property
    def is_screened(self) -> bool:
        return self._screen is not None

    @property
    def distance(self) -> float:
        return float(self.leash.progress[0]["distance"])

    def expire(self, pivots: int) -> None:
        """Note that the working set has run out after this many pivots of the whole path."""
        assert self._screen is not None
        self._screen.adapt(pivots - self._chosen_at)

    def grow(self, capacity: int, size: int) -> None:
        """Make room for a larger basis. A screened side must then be chosen again."""
        side = self.side
        cache = side.cache
        if not self.is_screened:
            cache = aligned(capacity, len(side.ids))
            cache[:size] = side.cache[:size]
        member, position = enlarged(side.member, capacity), enlarged(side.position, capacity)
        self.side = side._replace(cache=cache, member=member, position=position)

    def _choose(self, slack: Floats, kept: Ints, tie: float, pivots: int, others: Ints) -> None:
        """Move to a new working set. `others` is the other side's basis."""
        assert self._screen is not None
        assert self._metric is not None
        level, side = self._screen.narrow(slack, kept, tie), self.side
        ids, capacity, size = level.ids, len(side.member), len(others)
        side.position[:size] = ids.searchsorted(side.member[:size])
        cache = aligned(capacity + 1, len(ids))
        self.side = side._replace(
            ids=ids,
            value=level.value,
            scale=self._scale[ids],
            sign=self.sign[ids],
            shadow=self.shadow[ids],
            move=cache[-1],
            cache=cache[:-1],
        )
        self.design, self._chosen_at = level.design, pivots
        self.leash = new_leash(self._metric.source, capacity, level.room, self._metric.exempt)
        self.load(slice(size), others)


class Rows(WorkingSet):
    """`sign` and `shadow` hold every row's, as of the last `sync`."""

    def __init__(
        self, design: Design, y: Floats, weights: Floats, metric: Metric | None, capacity: int
    ):
        super().__init__(design, y.copy(), weights, metric, capacity)
        self._y = y

    @staticmethod
    def take(design: Design, positions: Ints) -> Design:
        return design.take(rows=positions)

    def load(self, slots: slice, members: Ints) -> None:
        self.design.write_columns(members, self.side.cache[slots])

    def sync(self) -> None:
        self.sign[self.side.ids], self.shadow[self.side.ids] = self.side.sign, self.side.shadow

    def residual(self, columns: Ints, coef: Floats, level: Level | None = None) -> Floats:
        level, order = level or self._all, columns.argsort()
        return self._y.take(level.ids) - level.design.take(columns=columns[order]).dot(coef[order])

    def choose(self, columns: Ints, coef: Floats, tie: float, pivots: int) -> None:
        """Screen the rows at the fit with these coefficients."""
        assert self._screen is not None
        assert self._metric is not None
        self.sync()
        level = self._screen.nearest_safe(self.distance, len(columns))
        level.value = self.residual(columns, coef, level)
        slack = np.abs(level.value)
        is_tied = slack <= tie
        slack[is_tied] = 0.0
        self._screen.make_room(min(_ROOM_PER_TIE * np.count_nonzero(is_tied), _MOST_TIES))
        if self._metric.reach is not None:
            slack /= self._metric.reach[level.ids]
        members = self.side.member[: len(columns)]
        self._choose(slack, members[members >= 0], 0.0, pivots, columns)


class Columns(WorkingSet):
    @staticmethod
    def take(design: Design, positions: Ints) -> Design:
        return design.take(columns=positions)

    def load(self, slots: slice, members: Ints) -> None:
        # A vacant slot gets row 0, which nothing reads.
        self.design.write_rows(np.maximum(members, 0), self.side.cache[slots])

    def recompute(self, dual: Floats) -> None:
        """Compute every correlation afresh. A screened side must then be chosen again."""
        self._all.value[:] = self._all.design.tdot(dual)
        if self._screen is not None:
            self._all.missed.clear()
            del self._screen.levels[1:]
            self.leash.moved[:] = 0.0

    def choose(self, rows: Ints, lam: float, tie: float, pivots: int) -> None:
        """Screen the columns at the present duals."""
        assert self._screen is not None
        entries = self.leash.progress[0]["n_entries"]
        level = self._screen.nearest_safe(self.distance, len(rows))
        for outer in self._screen.levels:
            outer.missed.append((self.leash.metric.row_ids[:entries], self.leash.moved[:entries]))
        ids, moves = map(np.concatenate, zip(*level.missed, strict=True))
        moved_rows, group = np.unique(ids, return_inverse=True)
        level.value += level.design.take(rows=moved_rows).tdot(np.bincount(group, moves))
        level.missed.clear()
        # The metric does not bound the intercept's correlation, so that column always stays.
        kept = np.append(self.side.member[: len(rows)], self._all.ids[-1])
        self._choose(lam - np.abs(level.value), kept, tie, pivots, rows)
