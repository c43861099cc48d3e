"""A path that is followed only as far as it is asked for."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ..progress import SILENT, Progress
from ..solvers.status import Status
from ..threads import stop_if_cancelled
from .path import Path
from .problem import Problem

AnyPath = TypeVar("AnyPath", bound=Path)


class Stages(Generic[AnyPath]):
    """A solver, and the function that reads the path so far from it."""

    def __init__(
        self, problem: Problem, solver: Any, collect: Callable[[Problem, Any, Status], AnyPath]
    ):
        self.problem, self._solver, self._collect = problem, solver, collect

    def run(
        self,
        max_df: float = math.inf,
        max_s: float = math.inf,
        min_lam: float = 0.0,
        bar: Progress = SILENT,
    ) -> AnyPath:
        """The path up to its end or the first limit. A later call may set looser limits."""
        stop_if_cancelled()  # a short stage never reports to its bar
        status = self._solver.run(max_df, max_s, min_lam, bar)
        return self._collect(self.problem, self._solver, status)
