"""Checked problems, the paths that solve them, and their certificates."""

from ..solvers.status import DEFAULT_MAX_MEMORY
from .fit import Penalty
from .l1 import l1_stages
from .problem import Problem
from .squared import squared_norm_stages
from .stages import Stages

__all__ = ["follow"]


def follow(problem: Problem, penalty: Penalty = "l1") -> Stages:
    """The start of either path, to be followed in stages."""
    return (l1_stages if penalty == "l1" else squared_norm_stages)(problem, DEFAULT_MAX_MEMORY)
