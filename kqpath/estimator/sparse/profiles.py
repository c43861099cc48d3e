"""The selection score along the path of one bandwidth and quantile."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ... import selection
from ..._types import Floats
from ...columns.design import Design
from ...paths.fit import Penalty
from ...paths.problem import Problem
from ...solvers.status import Status
from .evidence import HeldOut
from .folds import Fold
from .walk import Stop, Walk, predictions

# For columns of size 1, these run from a constant fit to the end of float64. They are not round
# numbers, since tied data put breakpoints on those.
_LAMS = 0.41 * 0.667 ** np.arange(66)
_STOPS_PER_ROUND = 3  # so lam falls to a third between two looks at the wins
# A path ends once its last round wins less than this share; stopping later gained nothing on the
# data that set the reweighting. Before this df it goes on, since narrow columns join late.
_FEW_WINS, _LEAST_DF = 0.15, 8
# GACV and SIC favour whichever path has the longest range, so a sterner figure compares paths.
_BANDWIDTH_CAUTION = 2.0


class Profile(NamedTuple):
    """Scores at some places along a path; for cross-validation, s and df are means over folds.

    Attributes
    ----------
    risk : float
        For a criterion, the figure by which bandwidths are compared.
    held_out : ndarray of shape (n_places, n_held_out_rows)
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
) -> Profile:
    """Follow the folds' paths in step, by lam, until the latest fits seldom win."""
    stops = _lam_grid(problem, folds[0]) if s is None else [Stop(s=s)]
    walks = [
        Walk(replace(problem, sample_weight=train.spread_over(len(problem.y))), penalty, max_df)
        for train, _ in folds
    ]
    rows = HeldOut.of(problem, folds)
    figures, values = np.empty((0, 3)), np.empty((0, len(rows.y)))
    for start in range(0, len(stops), _STOPS_PER_ROUND):
        fits = [walk.fits(stops[start : start + _STOPS_PER_ROUND]) for walk in walks]
        means = np.mean([[(fit.lam, fit.s, fit.df) for fit in line] for line in fits], axis=0)
        parts = (
            predictions(line, problem.X[f.test.rows]) for line, f in zip(fits, folds, strict=True)
        )
        figures, values = np.vstack([figures, means]), np.vstack([values, np.hstack(list(parts))])
        # A fit that stands still over several places must not count several times.
        moved = np.append(True, np.diff(figures[:, 1]) > 1e-9 * figures[1:, 1])
        figures, values = figures[moved], values[moved]
        if all(walk.path.status != Status.MIN_LAM for walk in walks):
            break
        if figures[-1, 2] > _LEAST_DF and rows.wins(values)[-_STOPS_PER_ROUND:].sum() < _FEW_WINS:
            break
    lam, budget, df = figures.T
    return Profile(lam, budget, df, rows.scores(values), held_out=values)


def score_by_criterion(
    problem: Problem,
    penalty: Penalty,
    max_df: float,
    criterion: selection.Criterion,
    s: float | None,
) -> Profile:
    """A criterion over the range in which it can be trusted, or at the given budget."""
    walk = Walk(problem, penalty, max_df)
    if s is not None:
        (fit,) = walk.fits([Stop(s=s)])
        lam, budget, loss, df = (np.array([v]) for v in (fit.lam, fit.s, fit.loss, fit.df))
        score = selection.criterion_values(criterion, loss, df, problem.n_samples)
        return Profile(lam, budget, df, score, score[0])
    path = walk.through_trusted_range()
    score, last = path.criterion(criterion), selection.trusted_range(path)[1]
    kept = np.unique([*np.linspace(0, last, len(_LAMS), dtype=int), score[: last + 1].argmin()])
    risk = selection.estimated_risk(path, _BANDWIDTH_CAUTION).min()
    return Profile(path.lam[kept], path.s[kept], path.df[kept], score[kept], risk)


def _lam_grid(problem: Problem, fold: Fold) -> list[Stop]:
    """A kernel of the user's own has its own scale."""
    design = Design.of(problem.dictionary, problem.X[fold.train.rows])
    own_scale = problem.dictionary.terms[0].kind in ("function", "linear")
    size = (design.column_sizes().max() if own_scale else 1.0) or 1.0
    return [Stop(lam) for lam in (size * _LAMS).tolist()]
