"""How far a path is followed: to the user's limit on df, or as far as is worth its cost."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from .. import selection, validation
from ..progress import SILENT, Progress
from ..solvers.status import Status
from ..weighted import best_constant
from .path import Path, warn_if_cut_short
from .problem import Problem
from .stages import AnyPath, Stages
from .wild import row_points

# A whole Gaussian path on 1,000 rows of real data has up to about 30,000 breakpoints.
_SMALL_MATRIX = 1000**2
_AFFORDABLE_WORK = 30_000 * _SMALL_MATRIX
# Reading the kernel lines of a small basis, against updating the whole matrix in blocks.
_COST_OF_A_LINE_ENTRY = 8

# A wide kernel can spend its first columns with no gain, and only then find the signal.
_FIRST_STAGE = 64
_STAGE_GROWTH = 1.15
# On a fast, clean wave it can spend hundreds. So a path also goes on while its loss is this many
# times the noise between neighbouring rows; on real tables it ends at 0.4 to 1.4 times. Near copies
# of rows mimic clean data, so the df that is spent on this is bounded.
_UNDERFIT, _MOST_UNDERFIT_DF = 2.0, 512
_NOISE_SAMPLE = 1000


class Limits(NamedTuple):
    """Where a path ends. `max_df` is None if the path may decide that."""

    max_df: float | None
    max_s: float
    min_lam: float

    @classmethod
    def checked(cls, max_df: Any, max_s: Any = None, min_lam: Any = None) -> Self:
        """ "auto" is no limit on df if the user has set another."""
        if isinstance(max_df, str):
            validation.check_choice(max_df, "max_df, unless a number or None,", ("auto",))
            df_limit = None if max_s is None and min_lam is None else np.inf
        else:
            df_limit = validation.check_limit(max_df, "max_df")
        least = 0.0 if min_lam is None else validation.check_nonnegative(min_lam, "min_lam")
        return cls(df_limit, validation.check_limit(max_s, "max_s"), least)


def follow_to(stages: Stages[AnyPath], limits: Limits, progress: bool) -> AnyPath:
    """The path that a path function returns, with a warning if it is shorter than was asked for.

    With no `max_df`, that is the whole path on up to 1,000 rows, or if it is cheap. A costlier
    one ends once it holds the range that `select` searches.
    """
    (rows, columns), (max_df, max_s, min_lam) = _shape(stages.problem), limits
    with Progress(progress, "Path", "breakpoints") as bar:
        if max_df is None and rows * columns > _SMALL_MATRIX:
            enough = _UNDERFIT * _noise_loss(stages.problem)
            # The larger the matrix, the less likely it is that the work would reach the end.
            work = _AFFORDABLE_WORK * _SMALL_MATRIX / (rows * columns)
            path = follow_past_range(
                stages, _FIRST_STAGE, _STAGE_GROWTH, bar, work=work, loss=enough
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
    loss: float = np.inf,
) -> AnyPath:
    """Raise the limit on df until the path has left the range of `select`.

    It must also have done this much `work`, and fallen to this `loss`.
    """
    limit = min(first_df, max_df)
    while (path := stages.run(limit, bar=bar)).status == Status.MAX_DF and limit < max_df:
        # Pivots among ties can use up the limit, and leave no breakpoints for `_work` to count.
        has_worked = path.df[-1] < limit or _work(path) >= work
        has_fitted = path.winsorized_loss[-1] <= loss or limit >= _MOST_UNDERFIT_DF
        if has_worked and has_fitted and selection.is_past_range(path, limit):
            break
        limit = min(int(growth * max(limit, path.df[-1])), max_df)
        del path  # or two would be held at once
    return path


def _noise_loss(problem: Problem) -> float:
    """The loss that noise alone leaves, from the differences of y between nearest neighbours.

    The signal's own slope makes it too high, if anything. A precomputed kernel has no neighbours.
    """
    points, y, weights = row_points(problem), problem.winsorized_y, problem.merged.weights
    if not points.shape[1] or len(y) < 2:
        return np.inf
    sample = np.arange(0, len(y), len(y) // _NOISE_SAMPLE + 1)
    nearest = KDTree(points, balanced_tree=False).query(points[sample], 2)[1]
    other = np.where(nearest[:, 0] == sample, nearest[:, 1], nearest[:, 0])
    differences = (y[sample] - y[other]) / np.sqrt(2)
    return best_constant(differences, problem.quantile, weights[sample])[1]


def _shape(problem: Problem) -> tuple[int, int]:
    return len(problem.merged.rows), len(problem.candidates)


def _work(path: Path) -> float:
    """The matrix entries that the pivots so far have passed over. It never reads a clock."""
    rows, columns = _shape(path.problem)
    return np.minimum(_COST_OF_A_LINE_ENTRY * (rows + columns) * path.df, rows * columns).sum()
