"""The search over bandwidths for all the quantiles, and their final fits, spread over workers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._types import Floats
from ...paths.fit import Fit, Penalty
from ...paths.path import Path
from ...paths.problem import Problem
from ...selection import Criterion
from ..settings import Settings
from ..workers import Workers
from .choice import Places, choose_places
from .folds import Fold, Part
from .profiles import Profile, cross_validate, score_by_criterion
from .terms import Bandwidth, Columns, Terms
from .walk import Stop, Walk


@dataclass
class Search:
    """`problems` and `folds` have one entry for each quantile. No path goes past `max_df`."""

    settings: Settings
    terms: Terms
    problems: dict[float, Problem]
    folds: dict[float, list[Fold]]
    max_df: float
    workers: Workers
    profiles: dict[float, dict[Bandwidth, Profile]] = field(default_factory=dict)
    _columns: dict[Bandwidth, Columns] = field(default_factory=dict)

    def columns(self, bandwidth: Bandwidth) -> Columns:
        if bandwidth not in self._columns:
            self._columns[bandwidth] = self.terms.columns(bandwidth)
        return self._columns[bandwidth]

    def choose(self, given: list[Bandwidth] | None) -> dict[float, list[Places]]:
        """Score the given bandwidths; or a coarse grid, and then the neighbours of its best."""
        settings = self.settings
        first: list[Bandwidth] = given or [*self.terms.first_bandwidths()]
        is_fixed = given is not None and len(given) == 1 and settings.s is not None
        # Where there is nothing to choose, or nothing to choose by, these stand.
        chosen = {q: [Places(first[0], [Stop(s=settings.s or 0.0)])] for q in self.problems}
        judged = [q for q in chosen if not is_fixed and (settings.criterion or self.folds[q])]
        wanted = [(q, width) for q in judged for width in first]
        while wanted:
            self._score(wanted)
            quantiles, wanted = dict.fromkeys(q for q, _ in wanted), []
            for q in quantiles:
                found, folds = self.profiles[q], self.folds[q]
                chosen[q] = choose_places(settings, self.problems[q], found, folds)
                wanted += [] if given else [(q, width) for width in self._untried(q, chosen[q])]
        return chosen

    def finish(self, chosen: dict[float, list[Places]]) -> list[tuple[Path, list[Fit]]]:
        """Each path on all the rows, with the fits at its chosen places."""
        tasks = (
            (self.problems[q], places.bandwidth, places.stops, self.settings.criterion)
            for q, own in chosen.items()
            for places in own
        )
        return self._run(_final_fits, tasks)

    def table(self) -> dict[str, Floats]:
        """One entry for each place that was scored. A bandwidth that does not apply is NaN."""
        rows = [
            (quantile, width or np.nan, *place)
            for quantile, found in self.profiles.items()
            for width, profile in found.items()
            for place in zip(profile.lam, profile.s, profile.df, profile.score, strict=True)
        ]
        names = ("quantile", "bandwidth", "lam", "s", "df", "score")
        return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))

    def _score(self, wanted: list[tuple[float, Bandwidth]]) -> None:
        criterion, s = self.settings.criterion, self.settings.s
        problems = self.problems
        if criterion is not None:
            problems = {q: _sampled(problem) for q, problem in problems.items()}
        tasks = ((problems[q], width, criterion or self.folds[q], s) for q, width in wanted)
        results = self._run(cross_validate if criterion is None else score_by_criterion, tasks)
        for (q, width), profile in zip(wanted, results, strict=True):
            found = self.profiles.get(q, {}) | {width: profile}
            self.profiles[q] = dict(sorted(found.items(), key=lambda item: -(item[0] or 0)))

    def _untried(self, quantile: float, chosen: list[Places]) -> list[Bandwidth]:
        best = next(places.bandwidth for places in chosen if places.typical is not None)
        tried = self.profiles[quantile]
        if best is None or tried[best].score.argmin() == 0 < len(tried[best].score) - 1:
            return []  # the constant is the same at every bandwidth
        return [w for w in (2 * best, best / 2) if w in self.terms.grid and w not in tried]

    def _run(self, task: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Each job is a problem, a bandwidth and the task's further arguments."""
        limits, tasks = (self.settings.penalty, self.max_df), []
        for data, width, *rest in jobs:
            parts = data.X, data.y, data.sample_weight, data.quantile, self.columns(width)
            tasks.append((task, *parts, *limits, *rest))
        return self.workers.run(_on_problem, tasks)


def _sampled(data: Problem) -> Problem:
    """On as many rows as the search's budget affords."""
    return replace(data, sample_weight=Part.of(data.sample_weight).spread_over(len(data.y)))


def _on_problem(
    task: Any, X: Floats, y: Floats, weights: Floats, quantile: float, columns: Columns, *rest: Any
) -> Any:
    """The problem comes in parts, since an array travels only once if it is an argument."""
    data = Problem(X, y, weights, quantile, True, columns.dictionary, np.arange(0))
    return task(columns.on(data), *rest)


def _final_fits(
    problem: Problem, penalty: Penalty, max_df: float, stops: list[Stop], criterion: Criterion
) -> tuple[Path, list[Fit]]:
    walk = Walk(problem, penalty, max_df)
    fits = walk.fits(stops) if stops else [walk.through_trusted_range().select(criterion)]
    return walk.path, fits
