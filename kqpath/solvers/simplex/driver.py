"""The driver: it runs the jitted loop in batches, and does what the loop comes back for."""

import math
import operator
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ...compiled.vectors import EPSILON, aligned, record
from ...progress import Progress
from ...weighted import check_loss
from ..log import LogStore
from ..status import PROMISED_GAP, Outcome, largest_basis
from ..trace import Trace
from .form import RevisedForm, SimplexForm
from .loop import advance
from .planner import FIRST_REVIEW, LONGEST_STRETCH, REVIEW_PIVOTS, Planner
from .program import EvaluatedVertex, Program, Vertex
from .screening.metrics import Metrics, later_metrics
from .screening.ridge import sharper_metrics
from .state import SETTINGS, STATE, Candidates
from .tableau import RETRIED_SHARE, Tableau, tableau_slots
from .tolerances import (
    GAP_FROM_OVERSHOOT,
    ROUNDED_RESIDUAL,
    SMALL_LOSS,
    STALL_BEFORE_JITTER,
    TIES,
)
from .window import Window

# Multiplications in one batch: some 20 ms, after which Ctrl-C and the progress bar get a turn.
_BATCH_WORK = 10**8
# A stretch is the pivots on a tableau between two audits. Its horizon, the expected fall of the
# parameter, is this many times the last stretch's fall, and at least this share of the parameter.
_HORIZON, _NEAREST_HORIZON = 1.5, 0.01
_SHORTEST_STRETCH = 4  # pivots
_RESTART_PIVOTS = 1000  # between two restart points, or one for each row if that is more
# Ties under a smooth kernel can take endless pivots on a small basis. So max_df also bounds the
# pivots at one breakpoint, for each row, to some five times those of an untied path to that df.
_PLATEAU, _PLATEAU_PER_DF = 2, 1 / 8
# On a tableau, these mean only that it has lost its accuracy.
_FAILURES = (Outcome.PRECISION, Outcome.STALLED, Outcome.BREAKDOWN)


class _Checkpoint(NamedTuple):
    """Where a tableau's stretch began."""

    start: EvaluatedVertex
    state: np.void
    n_points: int
    rewind_log: Callable[[], None]


class RestartPoint(NamedTuple):
    vertex: Vertex
    quantile: float
    n_released: int  # in the whole trace


class Driver:
    """One attempt at a path, from an optimal vertex.

    Parameters
    ----------
    lam : float, optional
        If given, it is held, and the quantile falls to 0. Otherwise lam does.
    attempt : int
        After the first, ties are broken at random.
    """

    form: SimplexForm

    def __init__(
        self,
        program: Program,
        start: EvaluatedVertex,
        metrics: Metrics,
        max_memory: float,
        attempt: int = 0,
        lam: float | None = None,
    ):
        self._program, self._metrics, self._max_memory = program, metrics, max_memory
        self._records = record(SETTINGS), record(STATE)
        self.settings, self.state = settings, state = self._records[0][0], self._records[1][0]
        shape = program.design.shape
        self._candidates = Candidates(*aligned(2, max(shape) + min(shape) + 64))
        # A bound method here would keep the driver's matrices alive until a cycle is collected.
        self._promises = promises = [math.inf]
        self.store = LogStore(
            start.vertex.side, lambda *page: program.packing_errors(min(promises), *page)
        )
        self._checkpoint: _Checkpoint | None = None
        self._head: Trace | None = None  # what earlier attempts found before `start`
        self._restart_points: deque[RestartPoint | None] = deque([None], 2)
        self._floor, self._last_saved, self._held_lam = 0.0, 0, lam
        self._planner = self._new_planner()

        settings["lam_rate"], settings["quantile_rate"] = lam is None, lam is not None
        if lam is not None:
            means = program.column_means
            settings["quantile_weight"] = max(program.slope(means), program.slope(-means))
        settings["y_offset"], settings["intercept"] = program.constant.intercept, shape[1] - 1
        settings["tie"], settings["seed"] = TIES[attempt] * program.typical_residual, attempt
        settings["infeasibility"] = GAP_FROM_OVERSHOOT * PROMISED_GAP * program.typical_residual
        settings["max_stall"], settings["small_loss"] = 1000 + 20 * sum(shape), -math.inf
        self.promised_s, settings["precision_s"] = program.budget_limits(program.dual_scale)
        self.promise(program.constant.scale)
        self.limit()
        # Any lam above the correlations will do, and it must not be 0.
        state["lam"] = program.slope(start.correlation) + EPSILON if lam is None else lam
        state["quantile"] = program.quantile
        state["parameter"] = state["stall_parameter"] = state["lam" if lam is None else "quantile"]
        perturbation = np.random.default_rng(attempt).standard_exponential(shape[0])
        self._use_revised_form(
            start._replace(vertex=start.vertex._replace(perturbation=perturbation)), FIRST_REVIEW
        )
        state["drift"], state["point_slope"] = EPSILON * state["lam"], state["lam"]
        # The first dual step replaces this point, unless that would lose the duals at its quantile.
        state["point_distance"] = state["distance"] if lam is None else -1.0
        self._log_start(start)

    @property
    def restart_point(self) -> RestartPoint | None:
        """The last but one, since the last may lie just before a failure."""
        return self._restart_points[0]

    def restarted(self, attempt: int) -> Self:
        """Another attempt, which keeps this one's path up to the restart point."""
        point = self.restart_point
        assert point is not None
        program, trace = self._program._replace(quantile=point.quantile), self._scaled_trace()
        limits = self._max_memory, attempt, self._held_lam
        driver = type(self)(program, program.evaluate(point.vertex), self._metrics, *limits)
        is_kept = trace.duals.n_released <= point.n_released
        if self._held_lam is None:
            is_kept &= trace.s < driver.state["s"]
        else:
            is_kept &= trace.quantile >= point.quantile
        driver._head = trace.head(int(is_kept.sum()), point.n_released)
        driver._restart_points[0] = point
        return driver

    def promise(self, scale: float) -> None:
        """Keep the duality gap within the promised share of this loss."""
        self.settings["promised_gap"] = PROMISED_GAP * scale
        self._promises.append(PROMISED_GAP * scale)
        self.settings["max_magnitude"] = self._program.budget_limits(scale)[1]

    def limit(
        self,
        max_df: float = math.inf,
        max_s: float = math.inf,
        min_lam: float = -1.0,
        floor: float = 0.0,
    ) -> None:
        settings = self.settings
        settings["max_df"], settings["max_s"] = max_df, max_s
        settings["max_basis"] = largest_basis(max_df)
        settings["max_plateau"] = len(self._program.y) * (_PLATEAU + _PLATEAU_PER_DF * max_df)
        settings["min_lam"], self._floor = min_lam, floor

    def watch_for_perfect_fit(self) -> bool:
        """From now on, end as soon as the loss is 0. Returns whether it already is."""
        loss = self.state["dual_loss"] + self.state["row_gap"]
        small = SMALL_LOSS * self._program.constant.scale + 16 * EPSILON * loss
        self.settings["small_loss"] = small
        return loss <= small and self.is_perfect(self.form.evaluate(self.state))

    def run(self, bar: Progress) -> Outcome:
        """Go on until the path ends or meets a limit."""
        while True:
            outcome = self._advance()
            serve = self._serve_tableau if self._checkpoint else self._serve_revised_form
            if outcome == Outcome.STALE_INVERSE:
                self.form.invert(self.state)
                if not self._checkpoint:
                    self._planner.note_inversion()
            elif outcome != Outcome.RUNNING and (outcome := serve(outcome)) != Outcome.RUNNING:
                return outcome
            s, df = self.state["s"] * self._program.s_unit, self.state["n_active"]
            bar.show(len(self.store), s=s, df=df)

    def is_perfect(self, now: EvaluatedVertex) -> bool:
        """Whether the residuals are rounding. If so, the last logged point says so."""
        error = float((self._program.weights * np.abs(now.residual)).sum())
        rounding = ROUNDED_RESIDUAL * np.abs(now.vertex.coef).sum()
        if error > min(rounding, self.settings["promised_gap"] / 4):
            return False
        self.store.last["loss"] = self.store.last["lam"] = 0.0
        return True

    def has_unreached_columns(self) -> bool:
        """At lam = 0: whether the loss could still fall, but only at a lam that is rounding.

        If so, the last logged point takes that lam.
        """
        lam = self._program.slope_of_weak_columns(
            lambda: self.form.evaluate(self.state).vertex.dual
        )
        self.store.last["lam"] = lam
        return lam > 0

    def _ends_at_small_loss(self, now: EvaluatedVertex) -> bool:
        """Whether the fit is perfect. If not, it is looked at again once the loss is far lower."""
        if self.is_perfect(now):
            return True
        self._note_loss(now)
        self.settings["small_loss"] = (self.state["dual_loss"] + self.state["row_gap"]) / 4
        return False

    def _advance(self) -> Outcome:
        size, floor = int(self.state["n_slots"]) + 16, self._floor
        if self._checkpoint:  # beyond it, the correction of the correlations would overshoot
            floor = max(floor, self._checkpoint.state["parameter"] - 2 * self._horizon)
        self.settings["floor"] = floor
        shared = *self._records, self._program.units, self.store.log, self.form.basis
        lengths = self.form.lengths
        steps = _BATCH_WORK // (size * (lengths + 4 * size)) + 2
        arguments: tuple = *shared, self._candidates, *self.form.arguments, steps
        before, outcome = int(self.state["pivots"]), Outcome(advance(*arguments))
        if not self._checkpoint:
            self._planner.note_revised(int(self.state["pivots"]) - before, lengths)
        return outcome

    def _serve_revised_form(self, outcome: Outcome) -> Outcome:
        form, state = self.form, self.state
        assert isinstance(form, RevisedForm)
        match outcome:
            case Outcome.NEEDS_LINE:
                form.load_line(state)
            case Outcome.DRIFTED:
                slope = self._program.slope(form.recompute_correlations(state))
                state["drift"], state["excess"] = 0.0, max(slope - state["lam"], 0.0)
            case Outcome.ROWS_EXPIRED:
                form.rows.expire(int(state["pivots"]))
                form.choose_rows(state, form.basis.coef[: state["n_slots"]])
            case Outcome.COLUMNS_EXPIRED:
                form.columns.expire(int(state["pivots"]))
                form.choose_columns(state)
            case Outcome.SMALL_LOSS:
                if self._ends_at_small_loss(form.evaluate(state)):
                    return Outcome.COMPLETE
            case Outcome.NEEDS_ROOM:
                return self._review(form)
            case _:
                return outcome
        return Outcome.RUNNING

    def _review(self, form: RevisedForm) -> Outcome:
        """Make room in the log and the basis, or change to a quicker form."""
        state, size = self.state, int(self.state["n_slots"])
        is_due = state["pivots"] >= self.settings["next_review"]
        if not self._make_room():
            return Outcome.MAX_MEMORY
        if is_due:
            self.settings["next_review"] = state["pivots"] + REVIEW_PIVOTS
            self._save_restart_point(lambda: form.vertex(state))
            self._sharpen_metrics()
        if is_due and self._finds_metric():
            self._use_revised_form(form.evaluate(state), REVIEW_PIVOTS)
        elif is_due and (kind := self._planner.after_revised(size)):
            self._horizon, self._stretch = float(state["parameter"]), LONGEST_STRETCH
            self._begin_with(kind, form.evaluate(state))
        elif size == len(form.basis.coef) and not form.grow(state):
            return Outcome.BREAKDOWN
        return Outcome.RUNNING

    def _finds_metric(self) -> bool:
        """Take up a metric that a short path would not have repaid."""
        weights = self._program.weights if self.settings["quantile_rate"] else None
        if not self._takes(later_metrics(self._metrics, self._program.design, weights)):
            return False
        self._planner = self._new_planner()
        return True

    def _sharpen_metrics(self) -> None:
        n_active = int(self.state["n_active"])
        if self._takes(sharper_metrics(self._metrics, self._program.design, n_active)):
            self.form.use_metrics(self._metrics, self.state)

    def _takes(self, metrics: Metrics) -> bool:
        """Whether either of them is new."""
        old, self._metrics = self._metrics, metrics
        return any(map(operator.is_not, old, metrics))

    def _new_planner(self) -> Planner:
        return Planner(self._program.design.shape, any(self._metrics), self._max_memory, self.store)

    def _save_restart_point(self, vertex: Callable[[], Vertex]) -> None:
        """Between two pivots. A point within a stall would lead back into it."""
        state, interval = self.state, max(_RESTART_PIVOTS, len(self._program.y))
        if state["pivots"] >= self._last_saved + interval and state["stall"] <= STALL_BEFORE_JITTER:
            released = self.store.n_released + (self._head.n_released if self._head else 0)
            self._restart_points.append(RestartPoint(vertex(), float(state["quantile"]), released))
            self._last_saved = int(state["pivots"])

    def _begin_with(self, kind: type[Tableau], start: EvaluatedVertex) -> None:
        program, slots = self._program, tableau_slots(*self._program.design.shape)
        if kind is Window:
            tableau: Tableau = Window(program, self._metrics, start)
        else:
            tableau = Tableau(program, start.vertex, slots)
        self.form, self._tableau_since = tableau, int(self.state["pivots"])
        self._begin_stretch(tableau, start)

    def _serve_tableau(self, outcome: Outcome) -> Outcome:
        """Points that were found on a tableau are kept only once they pass an audit."""
        tableau, state, checkpoint = self.form, self.state, self._checkpoint
        assert isinstance(tableau, Tableau)
        assert checkpoint is not None
        if outcome in _FAILURES and state["s"] < self.settings["precision_s"]:
            share = RETRIED_SHARE
        else:
            trace = self.store.open_trace()
            first = len(trace.s) - 1 - (len(self.store) - checkpoint.n_points)
            share = tableau.audit(trace, first, self.settings, state)
        if share < 1:
            self._go_back(tableau, checkpoint, share)
            return Outcome.RUNNING if self._fits_in_memory() else Outcome.MAX_MEMORY
        if outcome == Outcome.DRIFTED:
            state["drift"] = 0.0
            return Outcome.RUNNING
        is_horizon = outcome == Outcome.FLOOR and self.settings["floor"] > self._floor
        if outcome not in (Outcome.NEEDS_ROOM, Outcome.SMALL_LOSS) and not is_horizon:
            return outcome

        now = tableau.evaluate(state)
        if outcome == Outcome.SMALL_LOSS and self._ends_at_small_loss(now):
            return Outcome.COMPLETE
        if not self._make_room():
            return Outcome.MAX_MEMORY
        self._save_restart_point(lambda: now.vertex)
        self._sharpen_metrics()
        self._stretch = min(2 * self._stretch, LONGEST_STRETCH)
        left, fall = state["parameter"], checkpoint.state["parameter"] - state["parameter"]
        self._horizon = min(max(_HORIZON * fall, _NEAREST_HORIZON * left), left)
        self._go_on(tableau, now, int(state["pivots"] - checkpoint.state["pivots"]))
        return Outcome.RUNNING

    def _go_on(self, tableau: Tableau, now: EvaluatedVertex, pivots: int) -> None:
        """After a stretch that kept `pivots` pivots, start the next on the quickest form."""
        kind = self._planner.after_stretch(tableau, len(now.vertex.rows), pivots)
        if kind is None:
            self._use_revised_form(now, self._planner.wait())
        elif kind is not type(tableau):
            self._begin_with(kind, now)
        else:
            tableau.fold(self.state, now)
            self._begin_stretch(tableau, now)

    def _go_back(self, tableau: Tableau, checkpoint: _Checkpoint, share: float) -> None:
        """Try that share of the stretch again, or else use the revised form for a while."""
        pivots = int(share * (self.state["pivots"] - checkpoint.state["pivots"]))
        self._records[1][0] = checkpoint.state
        self.state["n_slots"] = 0  # the tableau is still at the checkpoint's vertex
        checkpoint.rewind_log()
        if not share:
            self._go_on(tableau, checkpoint.start, 0)
        elif pivots >= _SHORTEST_STRETCH:
            self._stretch, self._horizon = pivots, share * self._horizon
            self._begin_stretch(tableau, checkpoint.start)
        else:
            served = int(self.state["pivots"]) - self._tableau_since
            self._use_revised_form(checkpoint.start, self._planner.wait(served))

    def _begin_stretch(self, tableau: Tableau, start: EvaluatedVertex) -> None:
        store = self.store
        self._checkpoint = _Checkpoint(start, self.state.copy(), len(store), store.bookmark())
        tableau.released_before = store.n_released
        self.settings["next_review"] = self.state["pivots"] + min(
            self._stretch, tableau.most_pivots
        )
        self._settle(tableau.begin(start, self._horizon, self.settings, self.state))

    def _use_revised_form(self, start: EvaluatedVertex, pivots: int) -> None:
        self._settle(start)
        self._checkpoint, self.settings["next_review"] = None, self.state["pivots"] + pivots
        self.form = RevisedForm(self._program, self._metrics, start, self.settings, self.state)

    def _settle(self, start: EvaluatedVertex) -> None:
        """Put the state at a vertex."""
        state, vertex, prices = self.state, start.vertex, self._program.prices
        price = np.where(vertex.coef_sign > 0, *prices[:, vertex.columns])
        spent = float((np.abs(vertex.coef) * price).sum())
        state["s"] = max(spent, state["s"] * self.settings["lam_rate"])
        state["distance"] = state["s"] if self.settings["lam_rate"] else state["distance"]
        state["magnitude"], state["n_active"] = np.abs(vertex.coef).sum(), len(vertex.columns)
        state["excess"] = max(self._program.slope(start.correlation) - state["lam"], 0.0)
        state["drift"], state["vacant"], state["unloaded"] = 0.0, -1, -1
        self._note_loss(start)

    def _note_loss(self, now: EvaluatedVertex) -> None:
        dual_loss = (now.vertex.dual * now.residual).sum()
        loss = check_loss(now.residual, self.state["quantile"], self._program.weights)
        self.state["dual_loss"] = dual_loss * self.settings["lam_rate"]
        self.state["row_gap"] = loss - dual_loss

    def _make_room(self) -> bool:
        self.store.make_room(int(self.state["n_active"]) + 2 * len(self.form.basis.coef))
        return self._fits_in_memory()

    def _fits_in_memory(self) -> bool:
        head = self._head.coefs.nbytes + self._head.duals.lines.nbytes if self._head else 0
        return head + self.store.nbytes + self.form.nbytes <= self._max_memory

    def _log_start(self, start: EvaluatedVertex) -> None:
        vertex, program, state = start.vertex, self._program, self.state
        coef, last = vertex.coef * program.units[vertex.columns], self.store.last
        is_intercept = vertex.columns == self.settings["intercept"]
        for name in "s", "lam", "quantile":
            last[name] = state[name]
        last["loss"], last["df"] = state["dual_loss"] + state["row_gap"], len(coef)
        last["intercept"] = program.constant.intercept + coef[is_intercept].sum()
        theta = vertex.dual[vertex.rows] / program.weights[vertex.rows]
        lines = [(vertex.columns[~is_intercept], coef[~is_intercept]), (vertex.rows, theta)]
        self.store.set_last_lines(lines, (0, 0))

    def trace(self) -> Trace:
        """The path so far, in the caller's units."""
        trace, unit = self._scaled_trace(), self._program.s_unit
        return trace._replace(s=trace.s * unit, lam=trace.lam / unit)

    def _scaled_trace(self) -> Trace:
        return self._head.joined(self.store.trace()) if self._head else self.store.trace()
