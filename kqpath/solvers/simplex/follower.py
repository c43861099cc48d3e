"""The solver's front: a path that can be followed in stages."""

import math

from ..._types import Floats
from ...columns.design import Design
from ...compiled.vectors import plain
from ...progress import SILENT, Progress
from ..status import DEFAULT_MAX_MEMORY, Status
from .driver import Driver
from .metrics import Metric, column_metric, row_metric
from .start import find_start
from .trace import Breakpoint, Trace

# What counts as a tie in each attempt, as a share of a typical residual. Many ties among nearly
# equal rows can lead to a singular basis, which other choices among the ties would avoid.
_TIES = (1e-12, 1e-9, 1e-12, 1e-10, 1e-8, 1e-14)


class Follower:
    """Follows the L1 path of one design. The intercept is added here, as the last column.

    Parameters
    ----------
    weights : ndarray
        Positive, with sum 1.
    metric : Metric, optional
        `row_metric(design)`, for paths that share it.
    """

    def __init__(
        self,
        design: Design,
        y: Floats,
        weights: Floats,
        quantile: float,
        free_intercept: bool,
        max_memory: float = DEFAULT_MAX_MEMORY,
        metric: Metric | None = None,
    ):
        self._start = find_start(design, plain(y), plain(weights), quantile, free_intercept)
        self._metrics = metric or row_metric(design), column_metric(design)
        self._max_memory, self._attempts = max_memory, 0
        self._driver = self._next_attempt()

    def run(
        self,
        max_df: float = math.inf,
        max_s: float = math.inf,
        min_lam: float = 0.0,
        bar: Progress = SILENT,
    ) -> Status:
        """Go on until the path ends or meets a limit. A later call may set looser limits."""
        status = self._driver.run(max_df, max_s, min_lam, bar)
        while self._ended_early(status) and self._attempts < len(_TIES):
            driver = self._next_attempt()
            new_status = driver.run(max_df, max_s, min_lam, bar)
            if new_status != Status.PRECISION or driver.latest().s > self.latest().s:
                self._driver, status = driver, new_status
        return status

    def latest(self) -> Breakpoint:
        return self._driver.latest()

    def trace(self) -> Trace:
        return self._driver.trace()

    def _ended_early(self, status: Status) -> bool:
        return status == Status.PRECISION and self.latest().s < self._start.scales.promised_s

    def _next_attempt(self) -> Driver:
        seed, self._attempts = self._attempts, self._attempts + 1
        return Driver(self._start, self._metrics, self._max_memory, _TIES[seed], seed)
