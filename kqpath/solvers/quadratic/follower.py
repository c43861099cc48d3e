"""The Python driver: it owns the arrays, starts the path and serves the jitted loop."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._types import Floats, Ints
from ...columns.design import Design
from ...columns.geometry import typical_residual
from ...compiled.vectors import EPSILON
from ...progress import SILENT, Progress
from ..status import DEFAULT_MAX_MEMORY, PROMISED_GAP, Status
from . import ending, memory, start
from .loop import advance
from .state import GAP_SHARE, SCALARS, Data, Iterate, Signal

# Multiplications in one call of the loop: some tens of milliseconds, so Ctrl-C stays prompt.
_BATCH_WORK = 200_000_000


class Trace(NamedTuple):
    """The breakpoints so far. `Path` describes the fields."""

    s: Floats
    lam: Floats
    loss: Floats
    df: Ints
    intercept: Floats
    basis_dual: sparse.csr_array
    start_side: np.ndarray
    released_row: np.ndarray
    released_side: np.ndarray
    n_released: Ints


class Follower:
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
        self._scalars = np.zeros(1, SCALARS)
        now = self._now = self._scalars[0]
        diagonal = start.diagonal(design)
        offset = (float(diagonal @ weights) or 1.0) if free_intercept else 1.0
        roots = np.sqrt(diagonal + offset)
        now["quantile"], now["free_intercept"] = quantile, free_intercept
        now["offset"], now["largest_root"] = offset, roots.max()
        now["entering"] = now["is_last"] = -1

        self._start = start.constant_fit(y, weights, quantile, free_intercept)
        self._data = Data(y - self._start.intercept, weights, roots)
        self._point = Iterate(self._start.theta, self._start.side, *np.zeros((2, len(y))))
        self._basis, self._log = memory.allocate(len(y))
        now["allowed_gap"] = GAP_SHARE * PROMISED_GAP * self._start.scale
        self._start_side = np.empty(0, dtype=np.int8)
        self._out_of_memory = False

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
        if now["n_points"] == 0:
            self._leave_infinity(bar)
        first = self._log.points[0]
        if first["df"] >= max_df:
            return Status.MAX_DF
        if self._out_of_memory:
            return Status.MAX_MEMORY
        signal = self._follow(self._data, bar)
        return Status.MAX_MEMORY if self._out_of_memory else Status[signal.name]

    def trace(self) -> Trace:
        """A copy of the breakpoints so far."""
        log, points = self._log, self._log.points[: self._now["n_points"]]
        s, lam, loss, df, n_released = (
            points[name].copy() for name in ("s", "lam", "loss", "df", "n_released")
        )
        if lam[-1] == 0 and self._has_no_loss():
            loss[-1] = 0.0
        starts = np.concatenate([[0], points["n_entries"]])
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        entries = (log.theta[: starts[-1]].copy(), log.rows[: starts[-1]].copy(), starts)
        releases = log.releases[: n_released[-1]]
        return Trace(
            s,
            lam,
            loss,
            df,
            intercept=points["intercept"] + self._start.intercept,
            basis_dual=sparse.csr_array(entries, shape=(len(points), len(self._data.y))),
            start_side=self._start_side,
            released_row=np.abs(releases) - 1,
            released_side=np.sign(releases).astype(np.int8),
            n_released=n_released,
        )

    def _follow(self, data: Data, bar: Progress) -> Signal:
        now = self._now
        while True:
            pivots = _BATCH_WORK // (len(data.y) * (len(self._basis.rows) + 8)) + 1
            arrays = (data, self._point, self._basis, self._log, self._scalars)
            signal = Signal(advance(self._design.source, *arrays, pivots))
            if signal == Signal.NEEDS_LINE:
                self._load_line(now["entering"])
            elif signal == Signal.NEEDS_REFRESH:
                self._refresh()
            elif signal == Signal.NEEDS_VERDICT:
                now["is_last"] = self._has_no_loss() or ending.vanishes_at_zero(
                    self._design, data, self._point, self._basis, now
                )
            elif signal == Signal.NEEDS_ROOM:
                grown = memory.grow(self._basis, self._log, now, self._max_memory)
                if grown is None:
                    self._out_of_memory = True
                    return signal
                self._basis, self._log = grown
            elif signal == Signal.INDEFINITE:
                raise ValueError(start.NOT_SEMIDEFINITE)
            elif signal != Signal.RUNNING:
                return signal
            bar.show(int(now["n_points"]), lam=now["mu"] / 2, df=int(now["n_basis"]))

    def _has_no_loss(self) -> bool:
        """Whether the loss at the last breakpoint is 0, to within the allowed gap."""
        now = self._now
        return bool(self._log.points[now["n_points"] - 1]["loss"] <= now["allowed_gap"] / 2)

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

    def _leave_infinity(self, bar: Progress) -> None:
        """Find the duals of the first segment, log s = 0, and go to that segment's end."""
        now, point, data = self._now, self._point, self._data
        self._refresh()
        if (row := self._start.pivot_row) >= 0:
            self._load_line(row)
            self._basis.rows[0], self._basis.factor[0, 0] = row, data.roots[row]
            now["n_basis"], now["n_slots"], now["level"] = 1, 1, -point.fit[row]
            point.fit[:] += now["level"]
        if self._start.tie_breaker is not None:
            self._resolve_ties(self._start.tie_breaker, bar)
        self._log_constant_fit()

        dual = data.weights * point.theta
        mass, interpolated = data.roots @ np.abs(dual), data.roots @ (data.weights * (data.y == 0))
        if dual @ point.fit <= EPSILON * mass**2:  # the kernel cannot improve on the constant
            point.fit[:], now["level"] = 0.0, 0.0
            mu = now["offset"] / self._start.scale
        else:
            mu = start.first_arrival(data.y, point.fit)
        # Rounding, and what is left of the ties, add to the gap as 1 / mu.
        slack = data.weights * point.fit * (point.theta - now["quantile"] + (point.fit > 0))
        error = EPSILON * mass * (mass + interpolated) + 2 * slack[data.y == 0].sum()
        now["mu"] = max(mu, error / now["allowed_gap"])
        now["scale"], now["df"] = typical_residual(data.y, self._start.scale), now["n_basis"]
        now["moved"], now["unrecorded"] = True, True

    def _resolve_ties(self, tie_breaker: Floats, bar: Progress) -> None:
        """Give the rows on the constant the duals of least norm, by a path of their own."""
        now = self._now
        now["mu"], now["scale"] = start.first_arrival(tie_breaker, self._point.fit), 1.0
        if now["mu"] > 0:
            now["resolving_ties"] = True
            self._follow(self._data._replace(y=tie_breaker), bar)
            now["resolving_ties"], now["ending"], now["stalls"] = False, Signal.RUNNING, 0
            self._refresh()

    def _log_constant_fit(self) -> None:
        now, log = self._now, self._log
        rows = self._basis.rows[: now["n_basis"]]
        log.rows[: len(rows)], log.theta[: len(rows)] = rows, self._point.theta[rows]
        log.points[0] = (0.0, np.inf, self._start.loss, 0.0, now["free_intercept"], len(rows), 0)
        now["n_points"] = 1
        self._start_side = self._point.side.astype(np.int8)
