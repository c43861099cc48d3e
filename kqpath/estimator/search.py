"""The search over bandwidths, spread through joblib."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from .._types import Floats
from ..progress import Progress
from ..selection import Criterion
from .columns import Bandwidth, ColumnStore
from .folds import Fold
from .profiles import Profile, cross_validate, score_by_criterion

Profiles = dict[Bandwidth, Profile]

MANY_ROWS = 1000
"""Distinct rows beyond which the search takes shortcuts."""

# Bandwidths are the median distance times a power of 2.
_POWERS = range(-3, 3)
_POWERS_FOR_MANY_ROWS = range(-2, 1)
_POWERS_FOR_SQUARED_NORM = range(-3, 5)  # very wide kernels stand in for linear terms
_ALLOWED_POWERS = range(-12, 6)
# A narrower kernel than this many centre spacings can only interpolate.
_NARROWEST_PROBE = 2.0
# Fits that differ by 10 df differ in their loss on 2,000 held-out rows by about this share.
_CHANCE_MARGIN = 0.003


@dataclass
class Workers:
    """Runs tasks through joblib, and counts them on one bar."""

    n_jobs: int | None
    bar: Progress
    done: int = 0

    def run(self, tasks: Iterable[Callable[[], Any]]) -> list[Any]:
        # The solvers release the GIL. Memory maps are read-only, so numba would compile again.
        parallel = Parallel(self.n_jobs, prefer="threads", return_as="generator", max_nbytes=None)
        results = []
        for result in parallel(delayed(task)() for task in tasks):
            results.append(result)
            self.done += 1
            self.bar.show(self.done)
        return results


@dataclass
class Search:
    """Scores for any bandwidth and quantile on one set of distinct rows.

    With a `criterion`, no `folds` are used. A given `s` is the only place that is scored. With
    `shifted`, cross-validation first moves each fit to the right share of held-out rows.
    """

    columns: ColumnStore
    criterion: Criterion | None
    folds: list[Fold]
    s: float | None
    shifted: bool
    workers: Workers

    def score(
        self, wanted: dict[float, list[Bandwidth]], source: float | None = None
    ) -> dict[float, Profiles]:
        """Profiles for each quantile's bandwidths, from its own paths or those of `source`."""
        pairs = [(quantile, width) for quantile, widths in wanted.items() for width in widths]
        threads = max(effective_n_jobs(self.workers.n_jobs) // max(len(pairs), 1), 1)
        results = self.workers.run(self._task(*pair, threads, source) for pair in pairs)
        profiles: dict[float, Profiles] = {quantile: {} for quantile in wanted}
        for (quantile, width), profile in zip(pairs, results, strict=True):
            profiles[quantile][width] = profile
        return profiles

    def explore(self, quantiles: list[float]) -> dict[float, Profiles]:
        """Score a grid of bandwidths, and widen it until the best has two neighbours."""
        profiles: dict[float, Profiles] = {quantile: {} for quantile in quantiles}
        wanted = dict.fromkeys(quantiles, self._bandwidths(self._first_powers()))
        while any(wanted.values()):
            for quantile, found in self.score(wanted).items():
                profiles[quantile] |= found
                wanted[quantile] = self._untried_neighbours(profiles[quantile])
        return profiles

    def _task(
        self, quantile: float, bandwidth: Bandwidth, threads: int, source: float | None
    ) -> Callable[[], Profile]:
        columns = self.columns[bandwidth]
        if self.criterion is not None:
            return partial(score_by_criterion, columns, quantile, self.criterion, self.s)
        source = (source or quantile) if self.shifted else None
        return partial(cross_validate, columns, quantile, self.folds, self.s, threads, source)

    def _bandwidths(self, powers: Iterable[int]) -> list[Bandwidth]:
        return [self.columns.terms.median_distance * 2.0**power for power in powers]

    def _first_powers(self) -> list[int]:
        """The usual range, and probes below it: a fast wave looks like noise to a wide kernel."""
        terms, usual = self.columns.terms, _POWERS
        if len(self.columns.data.y) > MANY_ROWS:
            usual = _POWERS_FOR_MANY_ROWS
        elif self.columns.penalty == "squared_norm" and self.criterion is None:
            usual = _POWERS_FOR_SQUARED_NORM
        narrowest = np.log2(_NARROWEST_PROBE * terms.center_spacing / terms.median_distance)
        probes = [p for p in range(usual[0] - 2, _ALLOWED_POWERS[0], -2) if p > narrowest]
        return [*reversed(usual), *probes]

    def _untried_neighbours(self, profiles: Profiles) -> list[Bandwidth]:
        best = best_bandwidth(profiles)
        scores = np.sort([profile.risk for profile in profiles.values()])
        if best is None or np.isclose(scores[0], scores[1], rtol=1e-9, atol=1e-12):
            return []
        allowed = self._bandwidths(_ALLOWED_POWERS)
        return [
            width for width in (2 * best, best / 2) if width in allowed and width not in profiles
        ]


def best_bandwidth(profiles: Profiles) -> Bandwidth:
    """The one with the lowest risk; of those that tie, the first."""
    scores = np.array([profile.risk for profile in profiles.values()])
    return list(profiles)[np.isclose(scores, scores.min(), rtol=1e-9, atol=1e-12).argmax()]


def simplest_bandwidth(profiles: Profiles) -> Bandwidth:
    """Of those whose held-out losses chance could have ordered, the one that needs the least df."""
    limit = (1 + _CHANCE_MARGIN) * min(profile.risk for profile in profiles.values())
    close = {width: p.df[p.score.argmin()] for width, p in profiles.items() if p.risk <= limit}
    return min(close, key=close.__getitem__)


def score_table(profiles: dict[float, Profiles]) -> dict[str, Floats]:
    """One entry for each place that was scored. A bandwidth that does not apply is NaN."""
    rows = [
        (quantile, width or np.nan, *place)
        for quantile, found in profiles.items()
        for width, profile in found.items()
        for place in zip(profile.lam, profile.s, profile.df, profile.score, strict=True)
    ]
    names = ("quantile", "bandwidth", "lam", "s", "df", "score")
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))
