"""How far a path is followed: to the user's limit on df, or as far as is worth its cost."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import selection, validation
from ..progress import Progress
from ..solvers.status import Status
from .path import Path
from .problem import Problem

AnyPath = TypeVar("AnyPath", bound=Path)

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
    run: Callable[[float, Progress], AnyPath],
    problem: Problem,
    max_df: float | None,
    progress: bool,
) -> AnyPath:
    """The path to `max_df`, where run(limit, bar) follows it on to a limit on df.

    With no `max_df`, that is the whole path if it costs no more than one on 1,000 rows. A dearer
    one ends once it holds the range that `select` searches.
    """
    rows, columns = len(problem.merged.rows), len(problem.candidates)
    with Progress(progress, "Path", "breakpoints") as bar:
        if max_df is not None or rows * columns <= _SMALL_MATRIX:
            return run(np.inf if max_df is None else max_df, bar)
        limit = _FIRST_STAGE
        while (path := run(limit, bar)).status == Status.MAX_DF:
            if _work(path, rows, columns) > _AFFORDABLE_WORK and selection.is_past_range(path):
                break
            limit = int(_STAGE_GROWTH * max(limit, path.df[-1]))
            del path  # or two would be held at once
    return path


def _work(path: Path, rows: int, columns: int) -> float:
    """The matrix entries that the pivots so far have passed over. It never reads a clock."""
    return np.minimum(_COST_OF_A_LINE_ENTRY * (rows + columns) * path.df, rows * columns).sum()
