"""The driver: it runs the jitted loop in batches, and does what the loop comes back for."""

import numpy as np

from ..._types import Floats, Ints
from ...compiled.vectors import EPSILON, aligned
from ...progress import Progress
from ..status import PROMISED_GAP, Status
from . import trace
from .loop import advance
from .metrics import Metric
from .start import Start
from .state import STATE, Candidates, Outcome, new_basis
from .working_set import Columns, Rows

_FIRST_CAPACITY = 64
_FIRST_LOG_POINTS = 10_000
# Multiplications in one batch: some 20 ms, after which Ctrl-C and the progress bar get a turn.
_BATCH_WORK = 10**8
# The running loss has lost too many digits to tell a perfect fit below this share of its scale.
_SMALL_LOSS = 1e-9
# Residuals within this share of the sum of the fit's absolute terms are rounding.
_ROUNDED_RESIDUAL = 1e-13
# A last fit stands for larger budgets while that takes at most this share of the promise.
_COASTING_GAP = 0.4


class Driver:
    """One attempt at a path.

    Parameters
    ----------
    metrics : pair of Metric or None
        For the rows and for the columns.
    tie : float
        Residuals within this share of a typical one count as 0.
    seed : int
        If not 0, ties are broken at random.
    """

    def __init__(
        self,
        start: Start,
        metrics: tuple[Metric | None, Metric | None],
        max_memory: float,
        tie: float,
        seed: int,
    ):
        design, (n_rows, n_columns) = start.design, start.design.shape
        self._start, self._max_memory = start, max_memory
        self._most_slots = min(n_rows, n_columns) + 1
        capacity = min(_FIRST_CAPACITY, self._most_slots)
        self._basis = new_basis(capacity)
        self._rows = Rows(design, start.y, start.weights, metrics[0], capacity)
        correlation, inverse_sizes = start.correlation.copy(), 1 / start.column_sizes
        self._columns = Columns(design, correlation, inverse_sizes, metrics[1], capacity)
        self._candidates = Candidates(*aligned(2, max(design.shape) + self._most_slots))
        self._log = trace.new_log(n_rows + 64, 32 * min(n_rows, _FIRST_LOG_POINTS) + 64)
        self._states = np.zeros(1, STATE)
        self._state = self._states[0]
        self._ended: Status | None = None
        self._coasted_s: float | None = None
        self._set(
            tie=tie * start.scales.residual, seed=seed, max_stall=1000 + 20 * sum(design.shape)
        )
        self._begin()

    def run(self, max_df: float, max_s: float, min_lam: float, bar: Progress) -> Status:
        """Go on until the path ends or meets a limit. A later call may set looser limits."""
        state = self._state
        if self._ended is None and state["vacant"] >= 0:
            last = self._log.points[state["n_points"]]
            if last["df"] >= max_df or last["lam"] <= min_lam:
                return Status.MAX_DF if last["df"] >= max_df else Status.MIN_LAM
        self._set(max_df=max_df, max_s=max_s, min_lam=min_lam)
        while self._ended is None:
            outcome = self._advance()
            if outcome in (Outcome.MAX_DF, Outcome.MAX_S, Outcome.MIN_LAM):
                return Status[outcome.name]
            self._ended = self._serve(outcome)
            bar.show(int(state["n_points"]), s=state["s"], df=state["size"])
        return self._coast(max_s) if self._ended == Status.PRECISION else self._ended

    def latest(self) -> trace.Breakpoint:
        last = trace.latest_breakpoint(self._state, self._log)
        return last if self._coasted_s is None else last._replace(s=self._coasted_s)

    def trace(self) -> trace.Trace:
        # With no room left in the shared buffers, a later run must write to copies.
        log = self._log = trace.written_part(self._state, self._log)
        if self._coasted_s is not None:
            log = trace.with_last_point_repeated(log, self._coasted_s)
        return trace.as_trace(log, self._start.side, int(self._state["intercept"]))

    def _set(self, **fields: float) -> None:
        for name, value in fields.items():
            self._state[name] = value

    def _begin(self) -> None:
        start, rows, columns, basis = self._start, self._rows, self._columns, self._basis
        loss = float((start.dual * start.y).sum())
        # Any lam above the correlations will do, and it must not be 0.
        lam = self._slope(start.correlation) + EPSILON * start.largest_entry
        self._set(
            quantile=start.quantile,
            y_offset=start.offset,
            intercept=len(start.correlation) - 1,
            largest_entry=start.largest_entry,
            promised_gap=PROMISED_GAP * start.scales.loss,
            precision_s=start.scales.precision_s,
            python_lines=bool(start.design.functions),
            small_loss=_SMALL_LOSS * start.scales.loss + 16 * EPSILON * loss,
            size=start.row >= 0,
            lam=lam,
            slope=lam,
            point_slope=lam,
            stall_lam=lam,
            drift=EPSILON * lam,
            dual_loss=loss,
            vacant=-1,
            unloaded=-1,
            n_points=1,
        )
        first = self._log.points[1]
        first["intercept"], first["df"] = start.offset, start.row >= 0
        rows.sign[:] = start.side
        np.random.default_rng(self._state["seed"]).standard_exponential(out=rows.shadow)
        if start.row >= 0:
            rows.sign[start.row] = 0.0
            rows.side.member[0] = rows.side.position[0] = start.row
            columns.side.member[0] = columns.side.position[0] = self._state["intercept"]
            basis.matrix[0, 0] = basis.inverse[0, 0] = basis.coef_size[0] = 1.0
            basis.dual[0], basis.dual_weight[0] = start.dual[start.row], start.weights[start.row]
        if loss == 0:
            self._ended = Status.COMPLETE
        for side, other in ((rows, columns), (columns, rows)):
            if not side.is_screened:
                side.load(slice(self._size), other.side.member[: self._size])
        self._choose_rows()
        self._choose_columns()

    @property
    def _size(self) -> int:
        return int(self._state["size"])

    @property
    def _fit(self) -> tuple[Ints, Floats]:
        return self._columns.side.member[: self._size], self._basis.coef[: self._size]

    @property
    def _rounded_residual(self) -> float:
        sizes = self._basis.coef_size[: self._size]
        return _ROUNDED_RESIDUAL * float((np.abs(self._fit[1]) * sizes).sum())

    def _slope(self, correlation: Floats) -> float:
        """The largest correlation of a penalised column."""
        return float(np.abs(correlation[: -1 if self._start.row >= 0 else None]).max(initial=0.0))

    def _advance(self) -> Outcome:
        rows, columns, size = self._rows, self._columns, self._size + 16
        work = size * (len(rows.side.ids) + len(columns.side.ids) + 4 * size)
        return Outcome(
            advance(
                *(self._states, self._basis, self._candidates, self._log),
                *(rows.side, rows.design.source, rows.leash),
                *(columns.side, columns.design.source, columns.leash),
                _BATCH_WORK // work + 2,
            )
        )

    def _serve(self, outcome: Outcome) -> Status | None:
        """Do what the loop came back for. Returns a status if the path ends here."""
        match outcome:
            case Outcome.COMPLETE:
                if self.latest().loss <= self._state["promised_gap"]:
                    self._end_if_perfect()
                return Status.COMPLETE
            case Outcome.PRECISION:
                return Status.PRECISION
            case Outcome.SMALL_LOSS:
                return self._end_if_perfect()
            case Outcome.BASIS_FULL:
                return self._grow_basis()
            case Outcome.LOG_FULL:
                return self._grow_log()
            case Outcome.NEEDS_LINE:
                self._load_line()
            case Outcome.DRIFTED:
                self._recompute_correlations()
            case Outcome.ROWS_EXPIRED:
                self._rows.expire(int(self._state["pivots"]))
                self._choose_rows()
            case Outcome.COLUMNS_EXPIRED:
                self._columns.expire(int(self._state["pivots"]))
                self._choose_columns()
        return None

    def _choose_rows(self) -> None:
        if self._rows.is_screened:
            self._rows.choose(*self._fit, self._rounded_residual, int(self._state["pivots"]))

    def _choose_columns(self) -> None:
        if self._columns.is_screened:
            members, lam = self._rows.side.member[: self._size], float(self._state["lam"])
            self._columns.choose(members, lam, EPSILON, int(self._state["pivots"]))

    def _load_line(self) -> None:
        slot, sides = int(self._state["unloaded"]), (self._rows, self._columns)
        side, other = sides if self._state["vacant"] >= 0 else sides[::-1]
        side.load(slice(slot, slot + 1), other.side.member[slot : slot + 1])
        self._state["unloaded"] = -1

    def _recompute_correlations(self) -> None:
        rows, state = self._rows, self._state
        rows.sync()
        dual = (state["quantile"] - (rows.sign < 0)) * self._start.weights
        filled = np.flatnonzero(rows.side.member[: self._size] >= 0)
        dual[rows.side.member[filled]] = self._basis.dual[filled]
        self._columns.recompute(dual)
        self._choose_columns()
        self._set(drift=0.0, slope=max(self._slope(self._columns.side.value), state["lam"]))

    def _end_if_perfect(self) -> Status | None:
        state, residual = self._state, self._rows.residual(*self._fit)
        error = float((self._start.weights * np.abs(residual)).sum())
        if error > min(self._rounded_residual, state["promised_gap"] / 4):
            loss = (self._start.weights * residual * (state["quantile"] - (residual < 0))).sum()
            self._set(dual_loss=loss - state["row_gap"], small_loss=loss / 4)
            return None
        last = self._log.points[state["n_points"]]
        last["loss"] = last["lam"] = 0.0
        return Status.COMPLETE

    def _coast(self, max_s: float) -> Status:
        """End for precision. If lam is tiny, the last fit is certified for far larger budgets."""
        state = self._state
        last_s = self._log.points["s"][state["n_points"]]
        spare = _COASTING_GAP * state["promised_gap"] - state["point_gap"]
        slope = state["point_slope"] + EPSILON * state["largest_entry"]
        s = float(min(last_s + spare / slope, state["precision_s"], max_s))
        self._coasted_s = s if s > last_s else None
        return Status.MAX_S if self._coasted_s == max_s else Status.PRECISION

    def _spare_bytes(self, capacity: int) -> float:
        """By how much the log may grow within max_memory, beside the matrices of such a basis."""
        lines = len(self._rows.side.ids) + len(self._columns.side.ids) + 4 * capacity
        path = sum(array.nbytes for array in trace.written_part(self._state, self._log))
        # The log counts twice, since it is copied when it grows and when a path is made of it.
        return (self._max_memory - 8 * capacity * lines) / 2 - path

    def _grow_basis(self) -> Status | None:
        capacity = min(2 * self._size, self._most_slots)
        if capacity == self._size:  # only noise can ask for more slots than the matrix has rank
            return Status.PRECISION
        if self._spare_bytes(capacity) < 0:
            return Status.MAX_MEMORY
        self._basis = new_basis(capacity, self._basis)
        self._rows.grow(capacity, self._size)
        self._columns.grow(capacity, self._size)
        self._choose_rows()
        self._choose_columns()
        return None

    def _grow_log(self) -> Status | None:
        spare = self._spare_bytes(len(self._basis.coef))
        if spare < 0:
            return Status.MAX_MEMORY
        self._log = trace.with_more_room(self._state, self._log, spare)
        return None
