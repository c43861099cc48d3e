"""The choice of each quantile's point on a path, and the final fits, spread over workers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats
from ...paths.fit import Fit, Penalty
from ...paths.folds import Fold, Subset
from ...paths.path import Path
from ...paths.problem import Problem
from ...selection import Criterion
from ...workers import Workers
from ..settings import Settings
from .choice import PathChoice, choose_points
from .lazy_path import LazyPath, PathPoint
from .scores import PathScores, cross_validate, score_by_criterion
from .terms import Bandwidth, PricedDictionary

SEARCHED_ROWS = 4000
"""The most training rows in all the automatic folds together, or in one fold of a splitter."""


class _Job(NamedTuple):
    """`task` is to be called with the problem, on the columns of that bandwidth."""

    problem: Problem
    bandwidth: Bandwidth
    task: Callable[[Problem], Any]


@dataclass
class Search:
    """`problems` and `folds` have one entry for each quantile. No path goes past `max_df`."""

    settings: Settings
    columns: Callable[[Bandwidth], PricedDictionary]
    problems: dict[float, Problem]
    folds: dict[float, list[Fold]]
    max_df: float
    workers: Workers
    scores: dict[float, dict[Bandwidth, PathScores]] = field(default_factory=dict)

    def choose(self, bandwidths: list[Bandwidth]) -> dict[float, list[PathChoice]]:
        """The points that make up each quantile's curve. `bandwidths` run from the widest."""
        settings = self.settings
        is_fixed = len(bandwidths) == 1 and settings.s is not None
        # This is kept where s and the bandwidth are given, or there are too few rows for folds.
        default = PathChoice(bandwidths[0], [PathPoint(s=settings.s or 0.0)])
        chosen = {q: [default] for q in self.problems}
        judged = [q for q in chosen if not is_fixed and (settings.criterion or self.folds[q])]
        self._score([(q, width) for q in judged for width in bandwidths])
        for q in judged:
            chosen[q] = choose_points(settings, self.problems[q], self.scores[q], self.folds[q])
        return chosen

    def finish(self, chosen: dict[float, list[PathChoice]]) -> list[tuple[Path, list[Fit]]]:
        """Each path on all the rows, with the fits at its chosen points."""
        penalty, criterion = self.settings.penalty, self.settings.criterion
        task = partial(_final_fits, penalty=penalty, max_df=self.max_df, criterion=criterion)
        return self._run(
            _Job(self.problems[q], choice.bandwidth, partial(task, points=choice.points))
            for q, own in chosen.items()
            for choice in own
        )

    def table(self) -> dict[str, Floats]:
        """One entry for each point that was scored. A bandwidth that does not apply is NaN."""
        rows = [
            (quantile, width or np.nan, *point)
            for quantile, found in self.scores.items()
            for width, scored in found.items()
            for point in zip(scored.lam, scored.s, scored.df, scored.score, strict=True)
        ]
        names = ("quantile", "bandwidth", "lam", "s", "df", "score")
        return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))

    def _score(self, wanted: list[tuple[float, Bandwidth]]) -> None:
        problems = self.problems
        if self.settings.criterion is not None:
            problems = {q: _sampled(problem) for q, problem in problems.items()}
        results = self._run(_Job(problems[q], width, self._scorer(q)) for q, width in wanted)
        for (q, width), scored in zip(wanted, results, strict=True):
            self.scores.setdefault(q, {})[width] = scored

    def _scorer(self, quantile: float) -> Callable[[Problem], PathScores]:
        settings = self.settings
        score: Callable[..., PathScores]
        if settings.criterion is None:
            score = partial(cross_validate, folds=self.folds[quantile])
        else:
            score = partial(score_by_criterion, criterion=settings.criterion)
        return partial(score, penalty=settings.penalty, max_df=self.max_df, s=settings.s)

    def _run(self, jobs: Iterable[_Job]) -> list[Any]:
        tasks = [
            (task, data.X, data.y, data.sample_weight, data.quantile, self.columns(bandwidth))
            for data, bandwidth, task in jobs
        ]
        return self.workers.run(_on_problem, tasks)


def _sampled(data: Problem) -> Problem:
    """The problem on at most `SEARCHED_ROWS` of its rows."""
    sample = Subset.of(data.sample_weight, SEARCHED_ROWS)
    return replace(data, sample_weight=sample.spread_over(len(data.y)))


def _on_problem(
    task: Callable[[Problem], Any],
    X: Floats,
    y: Floats,
    weights: Floats,
    quantile: float,
    columns: PricedDictionary,
) -> Any:
    """The problem comes in parts, as Dask sends an array only once if it is an argument."""
    data = Problem(X, y, weights, quantile, True, columns.dictionary, np.arange(0))
    return task(columns.on(data))


def _final_fits(
    problem: Problem,
    penalty: Penalty,
    max_df: float,
    points: list[PathPoint],
    criterion: Criterion | None,
) -> tuple[Path, list[Fit]]:
    lazy = LazyPath(problem, penalty, max_df)
    fits = lazy.fits(points) if points else [lazy.through_trusted_range().select(criterion)]
    return lazy.path, fits
