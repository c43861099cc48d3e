"""Paths that are followed only as far as they are asked for."""

import math

from ..solvers.status import DEFAULT_MAX_MEMORY
from ..threads import stop_if_cancelled
from . import l1, squared
from .fit import Penalty
from .path import Path
from .problem import Problem


class Stages:
    """A path in the making. Each `run` goes on from where the last one stopped."""

    def __init__(self, problem: Problem, penalty: Penalty, max_memory: float):
        self._problem, self._kind = problem, {"l1": l1, "squared_norm": squared}[penalty]
        self._follower = self._kind.start_follower(problem, max_memory)

    def run(
        self,
        max_df: float = math.inf,
        max_s: float = math.inf,
        min_lam: float = 0.0,
    ) -> Path:
        """The path up to its end or the first limit. A later call may set looser limits."""
        stop_if_cancelled()  # a short stage never reports to its bar
        status = self._follower.run(max_df, max_s, min_lam)
        return self._kind.collect_path(self._problem, self._follower, status)


def follow(
    problem: Problem, penalty: Penalty = "l1", max_memory: float = DEFAULT_MAX_MEMORY
) -> Stages:
    return Stages(problem, penalty, max_memory)
