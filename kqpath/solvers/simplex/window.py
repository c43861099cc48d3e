"""A tableau on part of a large program: the rows and columns that look nearest to an event.

Few of them take part in a thousand pivots, but no bound can say beforehand which. So the window is
a guess, and each stretch is checked against the whole program before it is kept.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..._types import Floats, Ints
from ...compiled.vectors import EPSILON
from ...threads import one_blas_thread
from ..trace import Duals, Trace
from .program import EvaluatedVertex, Program, Vertex
from .screening.metrics import Metric, Metrics
from .screening.outside import OutsideCheck, check_outside
from .state import BARRED, Record
from .tableau import Tableau, read_points
from .tolerances import GAP_PER_STEP, ROUNDING

# Rows and columns beside the basis, and the factors on each number after a stretch in which that
# side had an event outside, or none. Set on California housing, protein, diamonds and a wide lasso.
_FIRST_SPARE, _WIDER, _NARROWER = (1500.0, 800.0), 1.2, 0.99
# The slots in use, on average over a stretch on those data, and their limit. Empty ones are free.
_USUAL_SLOTS, _SLOTS = 56, 224
# Moving a window costs about as much as building it on a basis of this many times the slots in use.
_MOVE_COST = 2
_PRODUCT_COST = 0.5  # of a multiplication in a small matrix product, in entries that a pivot reads
_DECAY = 0.8  # for each stretch, of the records of the check's work and of how far each line ranged
# Slacks are divided by this power of the speed, since the fastest rows are also the most erratic.
# It halved the window needed on California housing, and changed little on protein and kin8nm.
_TAIL = 1.5
_LEAST_KEPT = 1 / 4  # of a stretch; less does not repay its audit, so a new window starts over


def window_work(
    shape: tuple[int, int],
    size: int,
    spare: Sequence[float] = _FIRST_SPARE,
    pivots: float = 1000,
    most_exchanged: float = math.inf,
) -> float:
    """As `tableau_work`, for stretches of a given length. Fitted to those data and txhousing."""
    if size < _USUAL_SLOTS:  # a pivot would read more lines than in the revised form
        return math.inf
    rows, columns = (min(size + more, whole) for more, whole in zip(spare, shape, strict=True))
    exchanged = min(size, most_exchanged)
    building = rows * columns * (40 + exchanged / 4) + exchanged**2 * (rows + columns) / 2
    checking = 25 * size * sum(shape) + 1e8
    return _USUAL_SLOTS * (rows + columns) + (building + checking) / pivots


class Window(Tableau):
    """A side without a metric is whole."""

    # A miss wastes a stretch, and longer ones miss more. On protein, diamonds and a wide lasso this
    # took 7 to 16% less time than 800.
    most_pivots = 550

    _checked: Floats  # the s, lam and quantile of the points that have passed the outside check
    _repeated_horizon: float  # that of a stretch that missed an event, or 0

    def __init__(self, program: Program, metrics: Metrics, start: EvaluatedVertex):
        self._whole, self._metrics, self._spare = program, metrics, list(_FIRST_SPARE)
        self._ranges = [np.zeros(len(start.residual)), np.zeros(len(start.correlation))]
        self._check_work, self._move_size, self._room = 0.0, math.inf, np.empty(0)
        self._build(self._nearest(start), start.vertex)

    def work(self, size: int, pivots: float) -> float:
        size = max(size, _USUAL_SLOTS)  # a dip below it is no reason to leave
        usual = window_work(self._whole.design.shape, size, self._spare, pivots, self._move_size)
        return usual + self._check_work / pivots

    def use_metrics(self, metrics: Metrics, state: Record) -> None:
        self._metrics = metrics

    def fold(self, state: Record, now: EvaluatedVertex) -> None:
        """Move the window. It keeps the lines that stay, if that is quicker and accurate enough."""
        inside, size = self._nearest(now), len(now.vertex.rows)
        move_size = _MOVE_COST * int(state["n_slots"])
        if size > move_size and self._can_extend(state):  # or the fold would be wasted
            super().fold(state, now)
            if self._can_extend(state):
                self._move_size = move_size
                return self._move(inside)
        self._move_size = math.inf
        return self._build(inside, now.vertex)

    def begin(
        self, start: EvaluatedVertex, horizon: float, settings: Record, state: Record
    ) -> EvaluatedVertex:
        self._start, self._start_state = start, state.copy()
        self._allowance = GAP_PER_STEP * settings["promised_gap"]
        if self._repeated_horizon:  # the same pivots again will need no second check
            horizon, self._repeated_horizon = self._repeated_horizon, 0.0
        self._horizon, (rows, columns) = horizon, self._inside
        part = EvaluatedVertex(
            self._narrow(start.vertex), start.residual[rows], start.correlation[columns]
        )
        with one_blas_thread():
            if settings["quantile_rate"]:
                inside = self._program.weights @ self._matrix
                self._outside_means = self._whole.column_means[columns] - inside
            self._outside = part.correlation - part.vertex.dual @ self._matrix
            self._outside -= state["quantile"] * self._outside_means
        refined, residual = super().begin(part, horizon, settings, state), start.residual.copy()
        residual[rows] = refined.residual
        vertex = start.vertex._replace(coef=refined.vertex.coef)
        return EvaluatedVertex(vertex, residual, start.correlation)

    @one_blas_thread()
    def audit(self, trace: Trace, first: int, settings: Record, state: Record) -> float:
        # Unless this stretch has written over it, the first point is the last stretch's.
        start = self._start_state
        is_level = trace.lam[first] == start["lam"] and trace.quantile[first] == start["quantile"]
        first += bool(is_level and trace.s[first] * settings["lam_rate"] <= start["s"])
        share = super().audit(trace, first, settings, state)
        if share < 1:
            return share
        figures = np.column_stack([trace.s, trace.lam, trace.quantile])[first:]
        checked = self._checked
        known = np.cumprod((figures[: len(checked)] == checked[: len(figures)]).all(axis=1)).sum()
        points = np.arange(first + known, len(trace.s))
        # Between two pivots, the fit has moved on from the last logged point.
        ends = [self._widen(self._end.vertex, state["quantile"])] if state["vacant"] < 0 else []
        lam, quantile = (
            np.concatenate([[start[name]], getattr(trace, name)[points], [state[name]] * len(ends)])
            for name in ("lam", "quantile")
        )
        rows, columns = self._changed(trace, first, [self._start.vertex, *ends])
        coef, dual = self._moves(trace, points, ends, rows, columns)
        if settings["quantile_rate"]:  # it moves all duals, and so acts as one more row: the means
            shift = (quantile - quantile[0])[:, None]
            dual = np.hstack([dual - shift * self._whole.weights[rows], shift])

        checks = {}
        if self._metrics[0]:
            checks[0] = self._check_rows(self._metrics[0], columns, coef)
        if self._metrics[1]:
            budget = _next_budget(state, self._allowance)
            checks[1] = self._check_columns(self._metrics[1], rows, dual, lam, budget)
        for side, found in checks.items():
            self._spare[side] *= _WIDER if found.first_event < len(lam) else _NARROWER
            self._ranges[side] = _DECAY * self._ranges[side] + found.spread
        work = _PRODUCT_COST * sum(found.work for found in checks.values())
        self._check_work += (1 - _DECAY) * (work - self._check_work)
        event = min(found.first_event for found in checks.values())
        for end in ends:
            residual = checks[0].end if 0 in checks else self._end.residual
            correlation = checks[1].end if 1 in checks else self._end.correlation
            self._end = EvaluatedVertex(end, residual, correlation)
        self._checked = figures[: known + max(event - 1, 0)]
        if event == len(lam):
            return 1.0
        self._repeated_horizon = self._horizon
        share = (known + event - 3) / (known + len(lam))
        return share if share > _LEAST_KEPT else 0.0

    def _moves(
        self, trace: Trace, points: Ints, ends: list[Vertex], rows: Ints, columns: Ints
    ) -> tuple[Floats, Floats]:
        """The coefficients and the duals' changes at the start, the points and any end."""
        start, (coef, dual) = self._start.vertex, self._read_on(trace, points, rows, columns)
        coef = np.vstack(
            [_coef_on(columns, start), coef, *(_coef_on(columns, end) for end in ends)]
        )
        dual = np.vstack([start.dual[rows], dual, *(end.dual[rows] for end in ends)])
        dual -= start.dual[rows]
        return coef, dual

    def _changed(self, trace: Trace, first: int, vertices: list[Vertex]) -> tuple[Ints, Ints]:
        """The rows and the columns that were in a basis during the stretch, and the intercept."""
        points, (n_rows, n_columns) = np.arange(first, len(trace.s)), self._whole.design.shape
        rows = [
            trace.duals.released_row[self.released_before :],
            *(vertex.rows for vertex in vertices),
        ]
        columns = [np.array([n_columns - 1]), *(vertex.columns for vertex in vertices)]
        rows.append(trace.duals.lines.ids_in(points, n_rows))
        columns.append(trace.coefs.ids_in(points, n_columns))
        return np.unique(np.concatenate(rows)), np.unique(np.concatenate(columns))

    def _check_rows(self, metric: Metric, columns: Ints, coef: Floats) -> OutsideCheck:
        design, side = self._whole.design.take(columns=columns), self._start.vertex.side
        room = np.where([side > 0, side < 0], BARRED, 0.0)
        room[:, self._inside[0]] = BARRED

        def lines(block: Ints) -> Floats:
            return design.take(block).matrix().T

        bounds = room, np.ones(len(coef)), self._allowance
        return check_outside(lines, self._whole.y, -coef, *bounds, metric, columns)

    def _check_columns(
        self, metric: Metric, rows: Ints, dual: Floats, lam: Floats, budget: float
    ) -> OutsideCheck:
        design, prices = self._whole.design.take(rows), self._whole.prices.copy()
        prices[:, self._inside[1]] = BARRED

        def lines(block: Ints) -> Floats:
            out = np.empty((dual.shape[1], len(block)))
            design.take(columns=block).write_rows(np.arange(len(rows)), out[: len(rows)])
            if len(out) > len(rows):  # the quantile's line
                out[-1] = self._whole.column_means[block]
            return out

        # A barred price must bar at lam = 0 too.
        bounds = prices, np.maximum(lam, BARRED**-0.5), self._allowance / budget
        return check_outside(lines, self._start.correlation, dual, *bounds, metric, rows)

    def _nearest(self, start: EvaluatedVertex) -> list[Ints]:
        """The rising rows and columns of a window at this vertex."""
        program, (vertex, residual, correlation) = self._whole, start
        up, down = program.slope(correlation) * program.prices
        slacks = np.abs(residual), np.minimum(up - correlation, down + correlation)
        inside = []
        for side, kept in enumerate((vertex.rows, vertex.columns)):
            # What has moved far is likely to again, and so is what has few neighbours.
            metric, speed = self._metrics[side], _relative(self._ranges[side]) / 2
            speed += (
                1.0 if not metric or metric.dual_norms is None else _relative(metric.dual_norms)
            )
            nearness = slacks[side] / speed**_TAIL
            nearness[kept] = -np.inf
            if metric and side:
                nearness[metric.n_screened :] = -np.inf
            count = (
                int(np.isneginf(nearness).sum() + self._spare[side]) if metric else len(nearness)
            )
            inside.append(np.sort(np.argpartition(nearness, min(count, len(nearness)) - 1)[:count]))
        return inside

    def _cover(self, inside: list[Ints]) -> None:
        # Fresh memory for each window would cost about as much as its entries do.
        if len(self._room) < (entries := 2 * math.prod(map(len, inside))):
            self._room = np.empty(2 * entries)
        self._lay_out(self._whole.part(*inside), _SLOTS, self._room)
        self._inside, self._ids = inside, np.concatenate(inside)
        self._checked, self._repeated_horizon = np.empty((0, 3)), 0.0

    def _build(self, inside: list[Ints], vertex: Vertex) -> None:
        self._cover(inside)
        self._start_at(self._narrow(vertex))

    def _can_extend(self, state: Record) -> bool:
        """New lines come from the basis's inverse, in the table's corner, with its rounding."""
        swapped = np.count_nonzero(self._row_variables >= len(self._table))
        rounding = EPSILON * np.abs(self._table[:swapped, :swapped]).max(initial=0.0)
        return bool(rounding * _next_budget(state, self._allowance) <= self._allowance)

    def _move(self, inside: list[Ints]) -> None:
        n_rows, n_columns = self._whole.design.shape
        old, new = (np.append(rows, n_rows + columns) for rows, columns in (self._inside, inside))
        places = np.full(n_rows + n_columns, -1)
        places[new] = np.arange(len(new))
        rows, columns = places[old[self._row_variables]], places[old[self._column_variables]]
        known = self._table[rows >= 0].compress(columns >= 0, axis=1)
        self._cover(inside)
        self._extend(known, rows[rows >= 0], columns[columns >= 0])

    def _narrow(self, vertex: Vertex) -> Vertex:
        rows, columns = self._inside
        return vertex._replace(
            columns=columns.searchsorted(vertex.columns),
            rows=rows.searchsorted(vertex.rows),
            **{name: getattr(vertex, name)[rows] for name in ("side", "perturbation", "dual")},
        )

    def _widen(self, vertex: Vertex, quantile: float) -> Vertex:
        rows, columns = self._inside
        start = self._start.vertex
        by_row = {"side": start.side.copy(), "perturbation": start.perturbation.copy()}
        by_row["dual"] = (quantile - (start.side < 0)) * self._whole.weights
        for name, whole in by_row.items():
            whole[rows] = getattr(vertex, name)
        return vertex._replace(columns=columns[vertex.columns], rows=rows[vertex.rows], **by_row)

    def _read(self, trace: Trace, indices: Ints) -> tuple[Floats, Floats]:
        return self._read_on(trace, indices, *self._inside)

    def _read_on(
        self, trace: Trace, indices: Ints, rows: Ints, columns: Ints
    ) -> tuple[Floats, Floats]:
        """Points of this stretch, on some rows and columns that hold all of it."""
        duals, done, (n_rows, n_columns) = (
            trace.duals,
            self.released_before,
            self._whole.design.shape,
        )
        of_rows, of_columns = _places(rows, n_rows), _places(columns, n_columns)
        releases = of_rows[duals.released_row[done:]], duals.released_side[done:]
        duals = Duals(
            duals.lines,
            self._start.vertex.side[rows],
            *releases,
            np.maximum(duals.n_released - done, 0),
        )
        part = self._whole.part(rows, columns)
        return read_points(part, trace._replace(duals=duals), indices, of_rows, of_columns)


def _next_budget(state: Record, allowance: float) -> float:
    """The s that may multiply a correlation's error, since one step can add loss / lam to it."""
    rise = min(state["dual_loss"] / (state["lam"] + EPSILON**2), allowance / ROUNDING)
    return max(state["s"], rise, allowance)


def _relative(values: Floats) -> Floats:
    return values / (np.median(values) or 1)


def _coef_on(columns: Ints, vertex: Vertex) -> Floats:
    coef = np.zeros(len(columns))
    coef[columns.searchsorted(vertex.columns)] = vertex.coef
    return coef


def _places(members: Ints, count: int) -> Ints:
    places = np.full(count, -1)
    places[members] = np.arange(len(members))
    return places
