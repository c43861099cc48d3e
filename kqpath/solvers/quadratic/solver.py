"""The Python driver: it owns the arrays, starts the path and serves the jitted loop."""

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...compiled.vectors import EPSILON, record
from ...progress import SILENT, Progress
from ...weighted import check_loss, typical_residual
from ..log import LogStore
from ..start import constant_fit
from ..status import DEFAULT_MAX_MEMORY, PROMISED_GAP, Outcome, Status, largest_basis
from ..trace import Trace
from . import ending, start
from .loop import advance
from .state import GAP_SHARE, SCALARS, CholeskyBasis, DualProblem, Iterate

# Multiplications in one call of the loop: some tens of milliseconds, so Ctrl-C stays prompt.
_BATCH_WORK = 200_000_000
_FIRST_BASIS = 32


class QuadraticSolver:
    """Follows the path for a square kernel matrix of one term, and weights that sum to 1.

    Rows with equal x must be adjacent, and differ in y.
    """

    def __init__(
        self,
        design: Design,
        y: Floats,
        weights: Floats,
        quantile: float,
        free_intercept: bool,
        max_memory: float = DEFAULT_MAX_MEMORY,
    ):
        self._design, self._max_memory = design, max_memory
        self._scalars = record(SCALARS)
        now = self._now = self._scalars[0]
        diagonal = start.diagonal(design)
        offset = (float(diagonal @ weights) or 1.0) if free_intercept else 1.0
        roots = np.sqrt(diagonal + offset)
        now["quantile"], now["free_intercept"] = quantile, free_intercept
        now["offset"], now["largest_root"] = offset, roots.max()
        now["entering"] = now["is_last"] = -1

        constant = self._start = constant_fit(y, weights, quantile, free_intercept)
        self._data = DualProblem(y - constant.intercept, weights, roots)
        self._point = Iterate(constant.theta, constant.side.copy(), *np.zeros((2, len(y))))
        self._basis = CholeskyBasis.empty(min(len(y), _FIRST_BASIS), len(y))
        now["allowed_gap"] = GAP_SHARE * PROMISED_GAP * constant.scale
        self._start_at_the_constant()

    @property
    def limits(self) -> tuple[float, float]:
        """The max_s and min_lam of the last run. Its last breakpoint may lie past them."""
        return float(self._now["max_s"]), float(self._now["min_lam"])

    def run(
        self,
        max_df: float = np.inf,
        max_s: float = np.inf,
        min_lam: float = 0.0,
        bar: Progress = SILENT,
    ) -> Status:
        """Go on to the first breakpoint that reaches a limit. Call again with looser ones."""
        now = self._now
        now["max_df"], now["max_s"], now["min_lam"] = max_df, max_s, min_lam
        now["max_basis"] = largest_basis(max_df)
        if now["resolving_ties"] and (status := self._resolve_ties(bar)):
            return status
        if self._store.log.points[0]["df"] >= max_df:
            return Status.MAX_DF
        return Status[self._follow(self._data, bar).name]

    def trace(self) -> Trace:
        """The breakpoints so far. They have no coefficients, which follow from the duals."""
        trace = self._store.trace()
        if trace.lam[-1] == 0 and self._has_no_loss():
            trace.loss[-1] = 0.0
        return trace._replace(intercept=trace.intercept + self._start.intercept)

    def _follow(self, data: DualProblem, bar: Progress) -> Outcome:
        now = self._now
        while True:
            pivots = _BATCH_WORK // (len(data.y) * (len(self._basis.rows) + 8)) + 1
            arrays = (data, self._point, self._basis, self._store.log, self._scalars)
            match outcome := Outcome(advance(self._design.source, *arrays, pivots)):
                case Outcome.RUNNING:
                    pass
                case Outcome.NEEDS_LINE:
                    self._load_line(now["entering"])
                case Outcome.DRIFTED:
                    self._refresh()
                case Outcome.NEEDS_END_CHECK:
                    now["is_last"] = self._has_no_loss() or ending.vanishes_at_zero(
                        self._design, data, self._point, self._basis, now
                    )
                case Outcome.NEEDS_ROOM:
                    self._make_room()
                case Outcome.INDEFINITE:
                    raise ValueError(start.NOT_SEMIDEFINITE)
                case _:
                    return outcome
            bar.show(len(self._store), lam=now["mu"] / 2, df=int(now["n_basis"]))

    def _make_room(self) -> None:
        """Enlarge whatever is full, or end the path if that would pass max_memory."""
        size, (capacity, n_rows) = int(self._now["n_basis"]), self._basis.lines.shape
        wider = capacity if size < capacity else min(size + size // 2, n_rows)
        if 8 * wider * (n_rows + wider) + self._store.nbytes > self._max_memory:
            self._now["ending"] = Outcome.MAX_MEMORY
            return
        if wider > capacity:
            self._basis = self._basis.widened(wider)
        self._store.make_room(size + 1)

    def _has_no_loss(self) -> bool:
        """Whether the loss at the last breakpoint is 0, to within the allowed gap."""
        return bool(self._store.last["loss"] <= self._now["allowed_gap"] / 2)

    def _load_line(self, row: int) -> None:
        slot = self._basis.slots[self._now["n_basis"]]
        self._basis.lines[slot] = self._design.take(np.array([row])).matrix()[0]

    def _refresh(self) -> None:
        """Recompute the fit from the duals."""
        now, dual = self._now, self._data.weights * self._point.theta
        if not now["free_intercept"]:
            now["level"] = dual.sum()
        self._point.fit[:] = self._design.tdot(dual) + now["level"]
        now["drift"] = 0.0

    def _start_at_the_constant(self) -> None:
        now, point, data = self._now, self._point, self._data
        row, n_tied = self._start.row, len(self._start.tied)
        if n_tied == len(data.y):  # nothing to fit: theta = 0 is optimal for every lam
            point.theta[:], point.side[:], row, n_tied = 0.0, 0.0, -1, 0
        self._refresh()
        if row >= 0:
            self._load_line(row)
            self._basis.rows[0], self._basis.factor[0, 0] = row, data.roots[row]
            now["n_basis"], now["n_slots"], now["level"] = 1, 1, -point.fit[row]
            point.fit[:] += now["level"]
            point.side[row] = 0.0
        self._log_constant_fit()
        if n_tied > now["free_intercept"]:
            now["mu"] = start.first_arrival(start.tie_breaker(self._start), point.fit)
            now["resolving_ties"], now["scale"] = now["mu"] > 0, 1.0
        if not now["resolving_ties"]:
            self._leave_infinity()

    def _resolve_ties(self, bar: Progress) -> Status | None:
        """Give the rows on the constant the duals of least norm, unless a limit comes first.

        That is a path of their own, on a response that orders them.
        """
        now = self._now
        outcome = self._follow(self._data._replace(y=start.tie_breaker(self._start)), bar)
        self._log_constant_fit()
        if outcome in (Outcome.MAX_DF, Outcome.MAX_MEMORY):
            return Status[outcome.name]
        now["resolving_ties"], now["ending"], now["stalls"] = False, Outcome.RUNNING, 0
        self._refresh()
        self._leave_infinity()
        return None

    def _leave_infinity(self) -> None:
        """Go to the end of the first segment, on which the duals are constant."""
        now, point, data = self._now, self._point, self._data
        dual = data.weights * point.theta
        dual_norm, interpolated = (
            data.roots @ np.abs(dual),
            data.roots @ (data.weights * (data.y == 0)),
        )
        if dual @ point.fit <= EPSILON * dual_norm**2:  # the kernel cannot improve on the constant
            point.fit[:], now["level"] = 0.0, 0.0
            mu = now["offset"] / self._start.scale
        else:
            mu = start.first_arrival(data.y, point.fit)
        # Rounding, and what is left of the ties, add to the gap as 1 / mu.
        slack = data.weights * point.fit * (point.theta - now["quantile"] + (point.fit > 0))
        error = EPSILON * dual_norm * (dual_norm + interpolated) + 2 * slack[data.y == 0].sum()
        now["mu"] = max(mu, error / now["allowed_gap"])
        now["scale"], now["df"] = typical_residual(data.y, self._start.scale), now["n_basis"]
        now["moved"], now["unrecorded"] = True, True

    def _log_constant_fit(self) -> None:
        now, data = self._now, self._data
        store, rows = LogStore(self._point.side), self._basis.rows[: now["n_basis"]]
        store.make_room(len(rows) + 1)
        store.set_last_lines([(rows[:0], np.empty(0)), (rows, self._point.theta[rows])], (0, 0))
        first = store.last
        first["lam"], first["df"] = np.inf, now["free_intercept"]
        first["loss"] = check_loss(data.y, now["quantile"], data.weights)
        self._store = store
