"""How far a path is followed: to the user's limit on df, or as far as is worth its cost."""

from typing import Any

import numpy as np

from .. import selection, validation
from ..progress import SILENT, Progress
from ..solvers.status import Status
from .path import Path, warn_if_cut_short
from .problem import Problem
from .stages import AnyPath, Stages

# A whole Gaussian path on 1,000 rows of real data has up to about 30,000 breakpoints.
_SMALL_MATRIX = 1000**2
_AFFORDABLE_WORK = 30_000 * _SMALL_MATRIX
# Reading the kernel lines of a small basis, against updating the whole matrix in blocks.
_COST_OF_A_LINE_ENTRY = 8

# A wide kernel can spend its first columns with no gain, and only then find the signal.
_FIRST_STAGE = 64
_STAGE_GROWTH = 1.15


def check_max_df(max_df: Any, *other_limits: float | None) -> float | None:
    """The limit, which is infinite for None; or None for "auto", unless the user set another."""
    if isinstance(max_df, str):
        validation.check_choice(max_df, "max_df, unless a number or None,", ("auto",))
        return None if all(limit is None for limit in other_limits) else np.inf
    return validation.check_limit(max_df, "max_df")


def follow_to(
    stages: Stages[AnyPath], max_df: float | None, max_s: float, min_lam: float, progress: bool
) -> AnyPath:
    """The path that a path function returns, with a warning if it is shorter than was asked for.

    With no `max_df`, that is the whole path if it costs no more than one on 1,000 rows. A dearer
    one ends once it holds the range that `select` searches.
    """
    rows, columns = _shape(stages.problem)
    with Progress(progress, "Path", "breakpoints") as bar:
        if max_df is None and rows * columns > _SMALL_MATRIX:
            path = follow_past_range(
                stages, _FIRST_STAGE, _STAGE_GROWTH, bar, work=_AFFORDABLE_WORK
            )
        else:
            path = stages.run(np.inf if max_df is None else max_df, max_s, min_lam, bar)
    warn_if_cut_short(path, 5)
    return path


def follow_past_range(
    stages: Stages[AnyPath],
    first_df: float,
    growth: float,
    bar: Progress = SILENT,
    max_df: float = np.inf,
    work: float = 0.0,
) -> AnyPath:
    """Raise the limit on df until the path has done this work and left the range of `select`."""
    limit = min(first_df, max_df)
    while (path := stages.run(limit, bar=bar)).status == Status.MAX_DF and limit < max_df:
        # Where ties have used up the limit, their many pivots have left no breakpoints to count.
        if (path.df[-1] < limit or _work(path) >= work) and selection.is_past_range(path, limit):
            break
        limit = min(int(growth * max(limit, path.df[-1])), max_df)
        del path  # or two would be held at once
    return path


def _shape(problem: Problem) -> tuple[int, int]:
    return len(problem.merged.rows), len(problem.candidates)


def _work(path: Path) -> float:
    """The matrix entries that the pivots so far have passed over. It never reads a clock."""
    rows, columns = _shape(path.problem)
    return np.minimum(_COST_OF_A_LINE_ENTRY * (rows + columns) * path.df, rows * columns).sum()
