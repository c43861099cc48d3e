"""The selection score along the path of one bandwidth and quantile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from .. import selection
from .._types import Floats
from ..columns.geometry import weighted_quantile
from ..paths.path import Path
from ..solvers.simplex import Breakpoint
from ..solvers.status import Status
from .columns import Columns, Stop, point_at
from .folds import Fold
from .terms import MOST_AUTO_CENTERS

# The first lam, for columns of size 1, leaves the fit all but constant. Neither it nor the ratio
# is a round number, since tied data put breakpoints on those.
_FIRST_LAM = {"l1": 0.27, "squared_norm": 1.1}
_LAM_RATIO = {"l1": 0.707, "squared_norm": 0.63}
_MOST_STOPS = 72
_STOPS_PER_ROUND = 3
_LARGE_DF = 100
# A blend errs less than its members do, so a fit of the right quantile moves only part of the way.
_OWN_SHIFT = 0.5
# A smaller share of the loss is no reason to go on.
_NEGLIGIBLE_GAIN = 3e-4
# GACV and SIC favour whichever path has the longest range, so a sterner figure compares paths.
_BANDWIDTH_CAUTION = 2.0


class Member(NamedTuple):
    """What a place brings to a blend beside its refit: a shift, and the fits of its folds."""

    shift: float
    fold_fits: tuple[Breakpoint, ...]


class Profile(NamedTuple):
    """Scores at some places along a path; for cross-validation, s and df are means over folds.

    Attributes
    ----------
    stops : list of Stop
        For cross-validation, the places at which to refit.
    risk : float
        The figure by which bandwidths are compared.
    noise : float
        The best held-out loss, without the share of gross outliers.
    members : list of Member
        For cross-validation, what each place would bring to a blend.
    """

    stops: list[Stop]
    lam: Floats
    s: Floats
    df: Floats
    score: Floats
    risk: float
    noise: float = 0.0
    members: Sequence[Member] = ()


def cross_validate(
    columns: Columns,
    quantile: float,
    folds: list[Fold],
    s: float | None,
    threads: int,
    shifted_from: float | None,
) -> Profile:
    """Follow the folds' paths in step, by lam, until the held-out loss is clearly past its best.

    With `shifted_from`, the paths are those of that quantile, and each fit is moved towards the
    height at which the share `quantile` of the held-out rows lies below it.
    """
    stops = _lam_grid(columns) if s is None else [Stop(max_s=s)]
    walks = [columns.walk(shifted_from or quantile, fold.train) for fold in folds]
    y = np.concatenate([columns.problem.y[fold.test.rows] for fold in folds])
    weights = np.concatenate([fold.test.weights for fold in folds])
    weights /= weights.sum()
    table, noise = np.empty((4, 0)), 0.0
    members: list[Member] = []
    with Parallel(min(threads, len(folds)), backend="threading") as parallel:
        for start in range(0, len(stops), _STOPS_PER_ROUND):
            batch = stops[start : start + _STOPS_PER_ROUND]
            points = parallel(delayed(walk.advance)(batch) for walk in walks)
            residuals = y - _held_out_predictions(columns, folds, points)
            shifts = np.zeros(len(batch))
            if shifted_from is not None:
                shifts[:] = [weighted_quantile(line, quantile, weights) for line in residuals]
                shifts *= _OWN_SHIFT if shifted_from == quantile else 1.0
                residuals -= shifts[:, None]
            losses = np.maximum(quantile * residuals, (quantile - 1) * residuals)
            means = np.mean([[(p.lam, p.s, p.df) for p in line] for line in points], axis=0)
            table = np.hstack([table, [*means.T, losses @ weights]])
            members += map(Member, shifts.tolist(), zip(*points, strict=True))
            if (best := table[3].argmin() - start) >= 0:
                noise = _loss_without_outliers(residuals[best], losses[best], weights)
            ended = all(walk.status != Status.MIN_LAM for walk in walks)
            df, score = table[2:]
            if ended or _is_past_best(df, score) or _gains_too_little(df, score, columns):
                break
            if _is_lost_in_ties([line[-1] for line in points], score, len(columns.problem.y)):
                break
    (lam, budget, df, score), stops = table, stops[: table.shape[1]]
    if s is None:
        lam = np.array([stop.min_lam for stop in stops])
    return Profile(stops, lam, budget, df, score, score.min(), noise, members)


def score_by_criterion(
    columns: Columns, quantile: float, criterion: selection.Criterion, s: float | None
) -> Profile:
    """A criterion over the range in which it can be trusted, or at the given budget."""
    if s is not None:
        point = point_at(columns.walk(quantile).run(Stop(max_s=s)), Stop(max_s=s))
        lam, budget, loss, df = (np.array([v]) for v in (point.lam, point.s, point.loss, point.df))
        score = selection.criterion_values(criterion, loss, df, columns.problem.n_samples)
        return Profile([], lam, budget, df, score, score[0])
    path = follow_trusted_range(columns, quantile)
    score, last = path.criterion(criterion), selection.trusted_range(path)[1]
    kept = np.unique([*np.linspace(0, last, _MOST_STOPS, dtype=int), score[: last + 1].argmin()])
    risk = selection.estimated_risk(path, _BANDWIDTH_CAUTION).min()
    return Profile([], path.lam[kept], path.s[kept], path.df[kept], score[kept], risk)


def follow_trusted_range(columns: Columns, quantile: float) -> Path:
    """The path to well past the end of the range that `select` searches."""
    walk = columns.walk(quantile)
    max_df = 10 + 2 * np.sqrt(selection.independent_rows(columns.problem))
    while True:
        path = walk.run(Stop(), max_df)
        needed = 5 + 1.5 * path.df[: selection.trusted_range(path)[1] + 1].max()
        if path.status != Status.MAX_DF or needed <= max_df:
            return path
        max_df = needed


def _lam_grid(columns: Columns) -> list[Stop]:
    own_scale = not columns.problem.dictionary.terms[0].is_radial
    size = columns.design.column_sizes().max() if own_scale else 1.0
    lams = (
        size * _FIRST_LAM[columns.penalty] * _LAM_RATIO[columns.penalty] ** np.arange(_MOST_STOPS)
    )
    return [Stop(lam) for lam in lams.tolist()]


def _held_out_predictions(
    columns: Columns, folds: list[Fold], points: list[list[Breakpoint]]
) -> Floats:
    pairs = zip(folds, points, strict=True)
    return np.hstack([columns.predict(fold.test.rows, line) for fold, line in pairs])


def _loss_without_outliers(residuals: Floats, losses: Floats, weights: Floats) -> float:
    ceiling = 8 * weighted_quantile(np.abs(residuals), 0.75, weights) or np.inf
    return float(np.minimum(losses, ceiling / 2) @ weights)


def _is_past_best(df: Floats, score: Floats) -> bool:
    """A plateau is no sign, since narrow columns join only long after the broad ones."""
    gain = score[0] - score.min()
    best = int(np.argmax(score <= score.min() + _NEGLIGIBLE_GAIN * min(score.min(), 10 * gain)))
    clearly_worse = df[-1] > 1.3 * df[best] + 5 or score[-1] > 1.5 * score[best]
    return len(score) - best > 3 and bool(clearly_worse)


def _is_lost_in_ties(points: list[Breakpoint], score: Floats, n_rows: int) -> bool:
    """Where most rows tie on the curve, a path can grow as complex as noise while df stays 1."""
    hidden = np.mean([point.n_basis - point.df for point in points])
    return bool(hidden > 10 + 2 * n_rows**0.5 and score.argmin() < len(score) - _STOPS_PER_ROUND)


def _gains_too_little(df: Floats, score: Floats, columns: Columns) -> bool:
    """A pivot costs df^2, so a large model must gain more from a round to earn the next.

    With 500 columns, that is 1% of the loss at df = 250, and 4% at df = 500.
    """
    if df[-1] < _LARGE_DF or len(score) <= _STOPS_PER_ROUND:
        return False
    needed = (df[-1] / (5 * max(columns.design.shape[1], MOST_AUTO_CENTERS))) ** 2
    return bool(score.min() > (1 - needed) * score[-1 - _STOPS_PER_ROUND])
