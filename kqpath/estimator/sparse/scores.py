"""The selection score along the path of one bandwidth and quantile."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import selection
from ..._types import Floats
from ...columns.design import Design
from ...paths.fit import Penalty
from ...paths.folds import Fold
from ...paths.problem import Problem
from ...solvers.status import Status
from .lazy_path import LazyPath, PathPoint
from .validation_rows import ValidationRows

# For columns of size 1, these run from a constant fit to the limit of float64. They avoid round
# numbers, at which tied data have breakpoints and so no unique fit.
_LAMS = 0.41 * 0.667 ** np.arange(66)
_POINTS_PER_ROUND = 3  # so lam falls to a third between two checks of whether to go on
# A path ends once its last round wins less than this share of the bootstrap draws. Going on gained
# nothing in simulations. Up to this df it goes on regardless, since narrow columns join late.
_FEW_WINS, _LEAST_DF = 0.15, 8
# GACV and SIC favour whichever path has the longest range, so paths are compared by risk instead.
_BANDWIDTH_DF_FACTOR = 2.0
# In the folds, a y that `_PILE_ROWS` rows share is jittered by `_JITTER` times the constant's loss.
# On binary, count and mostly zero y, that changed no test loss by 1%.
_PILE_ROWS, _JITTER = 30, 1e-2


class PathScores(NamedTuple):
    """Scores at some points along a path; for cross-validation, s and df are means over folds.

    Attributes
    ----------
    risk : float
        For a criterion, the figure by which bandwidths are compared.
    held_out : ndarray of shape (n_points, n_held_out_rows)
        For cross-validation, the predictions.
    """

    lam: Floats
    s: Floats
    df: Floats
    score: Floats
    risk: float = np.nan
    held_out: Floats = np.empty((0, 0))


def cross_validate(
    problem: Problem, penalty: Penalty, max_df: float, folds: list[Fold], s: float | None
) -> PathScores:
    """Follow the folds' paths in step, by lam, until the latest fits seldom win."""
    points = _lam_grid(problem, folds[0]) if s is None else [PathPoint(s=s)]
    y = _untied(problem)
    paths = [
        LazyPath(replace(problem, y=y, sample_weight=train.spread_over(len(y))), penalty, max_df)
        for train, _ in folds
    ]
    rows = ValidationRows.of(problem, folds)
    figures, values = np.empty((0, 3)), np.empty((0, len(rows.y)))
    for start in range(0, len(points), _POINTS_PER_ROUND):
        batch = points[start : start + _POINTS_PER_ROUND]
        pairs = zip(paths, folds, strict=True)
        own_figures, own_values = zip(
            *(lazy.evaluate(batch, problem.X[fold.test.rows]) for lazy, fold in pairs), strict=True
        )
        figures = np.vstack([figures, np.mean(own_figures, axis=0)])
        values = np.vstack([values, np.hstack(own_values)])
        # A fit that stands still over several points must not count several times.
        moved = np.append(True, np.diff(figures[:, 1]) > 1e-9 * figures[1:, 1])
        figures, values = figures[moved], values[moved]
        if all(lazy.path.status != Status.MIN_LAM for lazy in paths):
            break
        if figures[-1, 2] > _LEAST_DF and rows.wins(values)[-_POINTS_PER_ROUND:].sum() < _FEW_WINS:
            break
    lam, budget, df = figures.T
    return PathScores(lam, budget, df, rows.scores(values), held_out=values)


def score_by_criterion(
    problem: Problem,
    penalty: Penalty,
    max_df: float,
    criterion: selection.Criterion,
    s: float | None,
) -> PathScores:
    """A criterion over the range in which it can be trusted, or at the given budget."""
    lazy = LazyPath(problem, penalty, max_df)
    if s is not None:
        (fit,) = lazy.fits([PathPoint(s=s)])
        lam, budget, loss, df = (np.array([v]) for v in (fit.lam, fit.s, fit.loss, fit.df))
        score = selection.criterion_values(criterion, loss, df, problem.n_samples)
        return PathScores(lam, budget, df, score, score[0])
    path = lazy.through_trusted_range()
    score, last = path.criterion(criterion, winsorized=True), selection.trusted_range(path)[1]
    kept = np.unique([*np.linspace(0, last, len(_LAMS), dtype=int), score[: last + 1].argmin()])
    risk = selection.estimated_risk(path, _BANDWIDTH_DF_FACTOR).min()
    return PathScores(path.lam[kept], path.s[kept], path.df[kept], score[kept], risk)


def _untied(problem: Problem) -> Floats:
    """y with its piles spread a little. An exact fit to a pile takes tens of times more pivots."""
    _, value, counts = np.unique(problem.y, return_inverse=True, return_counts=True)
    noise = np.random.default_rng(0).uniform(-1, 1, len(value)) * (counts[value] >= _PILE_ROWS)
    return problem.y + _JITTER * problem.constant_loss * noise


def _lam_grid(problem: Problem, fold: Fold) -> list[PathPoint]:
    """The penalties to compare, scaled by the size of a user's own kernel."""
    design = Design.of(problem.dictionary, problem.X[fold.train.rows])
    own_scale = problem.dictionary.terms[0].kind in ("function", "linear")
    size = (design.column_sizes().max() if own_scale else 1.0) or 1.0
    return [PathPoint(lam) for lam in (size * _LAMS).tolist()]
