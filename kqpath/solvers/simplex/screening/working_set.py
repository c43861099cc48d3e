"""The rows and the columns as the jitted loop sees them, kept in step with the whole program."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ...._types import Floats, Ints
from ....columns.design import Design
from ....compiled.vectors import EPSILON, aligned
from ..program import EvaluatedVertex, Program
from ..state import BARRED, Record, Side
from ..tolerances import ROUNDED_RESIDUAL
from .levels import Level, Screen
from .metrics import Metric
from .safe_region import SafeRegion, idle_region, new_region

# Tied rows are settled in far fewer pivots together than in samples, up to a limit on the cost.
_ROOM_PER_TIE, _MOST_TIES = 1.1, 50_000
_NONE = np.empty(0)


class WorkingSet(ABC):
    """One side of the program. Without a metric, the working set is the whole side.

    Attributes
    ----------
    side
        What the jitted loop changes.
    design : Design
        The matrix of this working set and the whole other side.
    """

    def __init__(
        self,
        design: Design,
        whole: Side,
        members: Ints,
        others: Ints,
        metric: Metric | None,
        capacity: int,
    ):
        self._all, self._whole, self._metric = Level(whole.ids, design, whole.value), whole, metric
        self._screen = Screen(self._all, self.take) if metric else None
        self._chosen_at, self.design = 0, design
        member, position = np.full((2, capacity), -1)
        member[: len(members)] = position[: len(members)] = members
        self.side = whole._replace(member=member, position=position)
        if not metric:
            lines = aligned(capacity + 1, len(whole.ids))
            self.side = self.side._replace(move=lines[-1], cache=lines[:-1])
            if len(others):
                self.load(slice(len(others)), others)

    @staticmethod
    @abstractmethod
    def take(design: Design, positions: Ints) -> Design:
        """Narrow a design on this side."""

    @abstractmethod
    def load(self, slots: slice, members: Ints) -> None:
        """Fill cache slots with the lines of those members of the other side."""

    @cached_property
    def region(self) -> SafeRegion:
        """Idle, until a working set is chosen."""
        return idle_region(self.design.source)

    @property
    def is_screened(self) -> bool:
        return self._screen is not None

    @property
    def distance(self) -> float:
        return float(self.region.sums[0]["distance"])

    def expire(self, pivots: int) -> None:
        """Note that the working set has run out after this many pivots of the whole path."""
        assert self._screen is not None
        self._screen.adapt(pivots - self._chosen_at)

    def use(self, metric: Metric) -> None:
        """Take a sharper metric. The working set must then be chosen again."""
        assert self._screen is not None
        self._metric = metric
        del self._screen.levels[1:]

    def grow_cache(self, size: int) -> None:
        """Make room for every slot. A screened side must be chosen again instead."""
        if not self.is_screened:
            cache = aligned(len(self.side.member), len(self.side.ids))
            cache[:size] = self.side.cache[:size]
            self.side = self.side._replace(cache=cache)

    def _choose(self, slack: Floats, kept: Ints, pivots: int, others: Ints, rate: float) -> None:
        """Move to a new working set. `others` is the other side's basis.

        The bounds close in at this `rate`, in the metric, as the parameter falls.
        """
        assert self._screen is not None
        assert self._metric is not None
        if self._metric.dual_norms is not None:
            slack /= self._metric.dual_norms.take(self._screen.levels[-1].ids)
        level, side, whole = self._screen.narrow(slack, kept), self.side, self._whole
        ids, capacity, size = level.ids, len(side.member), len(others)
        side.position[:size] = ids.searchsorted(side.member[:size])
        lines = aligned(capacity + 1, len(ids))
        sign, perturbation, base_move = (
            a[ids] if len(a) else a for a in (whole.sign, whole.perturbation, whole.base_move)
        )
        by_id = ids, self._prices(ids), level.value, lines[-1], sign, perturbation, _NONE, base_move
        self.side = Side(*by_id, lines[:-1], side.member, side.position)
        self.design, self._chosen_at = level.design, pivots
        self.region = new_region(self._metric, capacity, level.room, rate)
        if size and len(level.columns):
            lines[:size, : len(ids)] = level.lines[:size]
        else:
            self.load(slice(size), others)

    @abstractmethod
    def _prices(self, ids: Ints) -> Floats: ...


def _whole_side(
    value: Floats, price: Floats, sign: Floats, perturbation: Floats, base_move: Floats
) -> Side:
    ids = np.arange(len(value))
    return Side(
        ids, price, value.copy(), _NONE, sign, perturbation, _NONE, base_move, price[:0], ids, ids
    )


class WorkingRows(WorkingSet):
    """`sign` and `perturbation` hold every row's, as of the last `sync`."""

    def __init__(
        self, program: Program, start: EvaluatedVertex, metric: Metric | None, capacity: int
    ):
        vertex, self._y, self._weights = start.vertex, program.y, program.weights
        self.sign, self.perturbation = vertex.side.copy(), vertex.perturbation.copy()
        self.sign[vertex.rows] = 0.0
        self._leverage = metric if metric and not metric.is_kernel else None
        self._last_coef: Floats | None = None
        price = self._prices(np.arange(0 if metric else len(self.sign)))
        whole = _whole_side(start.residual, price, self.sign, self.perturbation, _NONE)
        super().__init__(program.design, whole, vertex.rows, vertex.columns, metric, capacity)

    @staticmethod
    def take(design: Design, positions: Ints) -> Design:
        return design.take(positions)

    def load(self, slots: slice, members: Ints) -> None:
        self.design.write_columns(members, self.side.cache[slots])

    def sync(self) -> None:
        self.sign[self.side.ids], self.perturbation[self.side.ids] = (
            self.side.sign,
            self.side.perturbation,
        )

    def choose(self, columns: Ints, coef: Floats, pivots: int) -> None:
        """Screen the rows at the fit with these coefficients."""
        assert self._screen is not None
        assert self._metric is not None
        self.sync()
        level = self._screen.nearest_safe(self.distance, len(columns))
        before = level.value
        level.value = self._y.take(level.ids) - level.fit(columns, coef)
        if level is self._all and self._leverage:
            self._stretch_metric(columns, coef, before)
        slack = level.value * self.sign.take(level.ids)  # negative after an overshoot
        is_tied = slack <= ROUNDED_RESIDUAL * np.abs(coef).sum()
        slack[is_tied] = 0.0
        self._screen.make_room(min(_ROOM_PER_TIE * np.count_nonzero(is_tied), _MOST_TIES))
        members = self.side.member[: len(columns)]
        self._choose(slack, members[members >= 0], pivots, columns, 0.0)

    def _stretch_metric(self, columns: Ints, coef: Floats, before: Floats) -> None:
        """Every row is about to be screened afresh, so the metric may change."""
        assert self._leverage is not None
        now = np.zeros(self.design.shape[1])
        now[columns] = coef
        if self._last_coef is not None:
            sizes = np.abs(now).sum() + np.abs(self._last_coef).sum() + np.abs(before)
            effects = np.abs(self._all.value - before) + ROUNDED_RESIDUAL * sizes
            self._metric = self._leverage.stretched(now - self._last_coef, effects)
        self._last_coef = now

    def _prices(self, ids: Ints) -> Floats:
        return self._weights.take(ids)[None].repeat(2, axis=0)


class WorkingColumns(WorkingSet):
    def __init__(
        self,
        program: Program,
        start: EvaluatedVertex,
        metric: Metric | None,
        capacity: int,
        settings: Record,
        state: Record,
    ):
        design, vertex = program.design, start.vertex
        base_move = program.column_means if settings["quantile_rate"] else _NONE
        whole = _whole_side(start.correlation, program.prices, _NONE, _NONE, base_move)
        super().__init__(design, whole, vertex.columns, vertex.rows, metric, capacity)
        self._quantile, self._lam_rate = float(state["quantile"]), float(settings["lam_rate"])
        if metric:
            self.use(metric)

    def use(self, metric: Metric) -> None:
        super().use(metric)
        prices = self._whole.price[:, : metric.n_screened]
        norms = 1.0 if metric.dual_norms is None else metric.dual_norms[: metric.n_screened]
        self._bound_rate = self._lam_rate * (prices / norms)[prices < BARRED].max(initial=0.0)

    @staticmethod
    def take(design: Design, positions: Ints) -> Design:
        return design.take(columns=positions)

    def load(self, slots: slice, members: Ints) -> None:
        # A vacant slot gets row 0, which nothing reads.
        self.design.write_rows(np.maximum(members, 0), self.side.cache[slots])

    def reset(self, correlation: Floats, state: Record) -> None:
        """Take fresh correlations. A screened side must then be chosen again."""
        self._all.value[:], self._quantile = correlation, float(state["quantile"])
        if self._screen is not None:
            self._all.missed.clear()
            del self._screen.levels[1:]
            self.region.moved[:] = 0.0

    def catch_up(self, rows: Ints, state: Record) -> Floats:
        """Every correlation, for far less than a pass over the matrix."""
        assert self._screen is not None
        del self._screen.levels[1:]
        self.choose(rows, state)
        return self._all.value.copy()

    def choose(self, rows: Ints, state: Record) -> None:
        """Screen the columns at the present duals."""
        assert self._screen is not None
        assert self._metric is not None
        entries, whole = self.region.sums[0]["n_entries"], self._whole
        level = self._screen.nearest_safe(self.distance, len(rows))
        for outer in self._screen.levels:
            outer.missed.append((self.region.metric.row_ids[:entries], self.region.moved[:entries]))
            if len(whole.base_move):
                outer.value += (state["quantile"] - self._quantile) * whole.base_move[outer.ids]
        self._quantile = float(state["quantile"])
        ids, moves = map(np.concatenate, zip(*level.missed, strict=True))
        moved_rows, group = np.unique(ids, return_inverse=True)
        level.value += level.design.take(rows=moved_rows).tdot(np.bincount(group, moves))
        level.missed.clear()
        # The metric does not bound the last columns' correlations, so they always stay.
        kept = np.append(self.side.member[: len(rows)], whole.ids[self._metric.n_screened :])
        up, down = state["lam"] * self._prices(level.ids)
        slack = np.minimum(up - level.value, down + level.value)
        slack[slack <= EPSILON] = 0.0
        self._choose(slack, kept, int(state["pivots"]), rows, self._bound_rate)

    def _prices(self, ids: Ints) -> Floats:
        return self._whole.price.take(ids, axis=1)
