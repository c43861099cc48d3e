"""The path in s, which can be followed in stages."""

import math
from functools import partial

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...compiled.vectors import EPSILON, plain
from ...progress import SILENT, Progress
from ..status import DEFAULT_MAX_MEMORY, Outcome, Status, largest_basis
from ..trace import Trace
from .driver import Driver
from .level import Shortcut
from .program import EvaluatedVertex, Program
from .restarts import Restarts
from .screening.metrics import find_metrics
from .tolerances import GAP_FROM_EXTENSION, MEASURED_GAP, RETRIED_FALL, SUM_ROUNDING


class SimplexSolver:
    """Follows the L1 path of one design.

    Parameters
    ----------
    design : Design
        With the intercept as its last column.
    weights : ndarray
        Positive, with sum 1.
    prices : ndarray of shape (2, n_columns)
        Of a positive and of a negative coefficient: 0 is unpenalised, and infinity bars the sign.
    """

    def __init__(
        self,
        design: Design,
        y: Floats,
        weights: Floats,
        quantile: float,
        prices: Floats,
        max_memory: float = DEFAULT_MAX_MEMORY,
    ):
        self._shortcut, self._max_s = Shortcut.of(design, y, weights, quantile, prices), math.inf
        y = y - self._shortcut.shift if self._shortcut else y
        self._program = program = Program.of(design, plain(y), plain(weights), quantile, prices)
        program.check_level()
        start, metrics = unpenalised_fit(program), find_metrics(program.design)
        self._restarts = Restarts(partial(Driver, program, start, metrics, max_memory))
        self._attempt = _Attempt(self._restarts.first())

    def run(
        self,
        max_df: float = math.inf,
        max_s: float = math.inf,
        min_lam: float = 0.0,
        bar: Progress = SILENT,
    ) -> Status:
        """Go on until the path ends or meets a limit. A later call may set looser limits."""
        if not self._shortcut:
            return self._run(max_df, max_s, min_lam, bar)
        self._max_s = max_s
        status = self._run(max_df, self._shortcut.solver_s(max_s), min_lam, bar)
        trace = self._attempt.driver.trace()
        return status if self._shortcut.n_shared(trace) == len(trace.s) else Status.PRECISION

    def trace(self) -> Trace:
        trace = self._attempt.driver.trace()
        return self._shortcut.undone(trace, self._max_s) if self._shortcut else trace

    def _run(self, max_df: float, max_s: float, min_lam: float, bar: Progress) -> Status:
        limits = max_df, max_s / self._program.s_unit, min_lam * self._program.s_unit
        status = self._attempt.run(*limits, bar)
        while status.is_failure and self._attempt.could_gain:
            if (driver := self._restarts.after(self._attempt.driver)) is None:
                break
            attempt = _Attempt(driver)
            new_status = attempt.run(*limits, bar)
            if not new_status.is_failure or attempt.last_s > self._attempt.last_s:
                self._attempt, status = attempt, new_status
        if status.is_failure:
            self._program.check_level(float(self._attempt.driver.store.last["loss"]))
        # Once the correlations are only rounding, no attempt could certify a larger budget.
        is_exhausted = self._attempt.driver.state["point_slope"] <= SUM_ROUNDING
        return Status.PRECISION if status.is_failure and is_exhausted else status


class _Attempt:
    def __init__(self, driver: Driver):
        self.driver = driver
        self._extended_from: float | None = None
        self._end = Outcome.COMPLETE if driver.watch_for_perfect_fit() else None

    @property
    def last_s(self) -> float:
        return float(self.driver.store.last["s"])

    @property
    def could_gain(self) -> bool:
        """Whether the loss could still fall enough to repay another attempt."""
        driver = self.driver
        fall = driver.store.last["lam"] * driver.promised_s
        return bool(fall > RETRIED_FALL * driver.store.last["loss"] or not self._has_stalled)

    @property
    def _has_stalled(self) -> bool:
        return self._end == Outcome.STALLED

    def run(self, max_df: float, max_s: float, min_lam: float, bar: Progress) -> Status:
        driver, max_basis = self.driver, largest_basis(max_df)
        if self._end is None:
            last, is_at_breakpoint = driver.store.last, driver.state["vacant"] >= 0
            if is_at_breakpoint and (last["df"] >= max_df or driver.state["n_active"] > max_basis):
                return Status.MAX_DF
            if is_at_breakpoint and last["lam"] <= min_lam:
                return Status.MIN_LAM
            driver.limit(max_df, max_s, min_lam)
            outcome = driver.run(bar)
            if outcome in (Outcome.MAX_DF, Outcome.MAX_S, Outcome.MIN_LAM):
                return Status[outcome.name]
            is_small = driver.store.last["loss"] <= driver.settings["promised_gap"]
            if outcome == Outcome.COMPLETE and is_small:
                driver.is_perfect(driver.form.evaluate(driver.state))
            elif outcome == Outcome.COMPLETE and driver.has_unreached_columns():
                outcome = Outcome.PRECISION
            self._end = outcome
        if self._end in (Outcome.COMPLETE, Outcome.MAX_MEMORY):
            return Status[self._end.name]
        if self._extend_last_fit(max_s):
            return Status.MAX_S
        if self.last_s >= driver.promised_s:
            return Status.PRECISION
        # Pivots on a loss within the gap are noise. Duals of 0 certify this fit at every budget.
        if (last := driver.store.last)["loss"] <= MEASURED_GAP * driver.settings["promised_gap"]:
            last["loss"], last["lam"], self._end = 0.0, 0.0, Outcome.COMPLETE
            return Status.COMPLETE
        return Status.STALLED if self._has_stalled else Status.BREAKDOWN

    def _extend_last_fit(self, max_s: float) -> bool:
        """If lam is tiny, the last fit is certified for far larger budgets. Is max_s among them?"""
        store, settings, state = self.driver.store, self.driver.settings, self.driver.state
        last_s = self.last_s if self._extended_from is None else self._extended_from
        spare = GAP_FROM_EXTENSION * settings["promised_gap"] - state["point_gap"]
        s = min(last_s + spare / (state["point_slope"] + EPSILON), settings["precision_s"], max_s)
        if s > self.last_s:
            if self._extended_from is None:
                self._extended_from = last_s
                store.repeat_last()
            store.last["s"] = s
        return self._extended_from is not None and s == max_s


def unpenalised_fit(program: Program) -> EvaluatedVertex:
    """The vertex at s = 0: the end of a path on the unpenalised columns alone."""
    free = np.flatnonzero(program.is_free[:-1])
    if not len(free):
        return program.evaluate(program.constant_vertex())
    columns = np.append(free, len(program.units) - 1)
    prices = np.where(program.prices[:, columns] == 0, 1.0, np.inf)
    prices[:, -1] = 0.0 if program.is_free[-1] else np.inf
    part = Program.of(
        program.design.take(columns=columns), program.y, program.weights, program.quantile, prices
    )
    part = part._replace(constant=program.constant, dual_scale=program.dual_scale)
    driver = Driver(
        part, part.evaluate(part.constant_vertex()), find_metrics(part.design), math.inf
    )
    if driver.run(SILENT) != Outcome.COMPLETE:
        # With no intercept to help, a column that is nearly 0 may need a huge coefficient.
        other_remedy = "" if program.is_free[-1] else ', or pass intercept="free"'
        raise ValueError(
            "the unpenalised columns are too nearly collinear for float64 to fit them; centre "
            f"them, or leave some out{other_remedy}"
        )
    vertex = driver.form.evaluate(driver.state).vertex
    coef = vertex.coef * part.units[vertex.columns]
    return program.evaluate(vertex._replace(columns=columns[vertex.columns], coef=coef))
