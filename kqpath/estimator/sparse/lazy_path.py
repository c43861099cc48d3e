"""A path that is followed only as far as the fits that are asked of it."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...paths import follow
from ...paths.extent import follow_past_range
from ...paths.fit import Fit, Penalty
from ...paths.path import Path
from ...paths.problem import Problem
from ...selection import independent_rows


class PathPoint(NamedTuple):
    """A point of a path, given by its budget if that is finite, and otherwise by its penalty."""

    lam: float = 0.0
    s: float = np.inf


class LazyPath:
    """`path` is what has been followed so far. It never goes past `max_df`.

    Each method takes points of which the last is the farthest. A point past the path's end stands
    for its last fit.
    """

    path: Path

    def __init__(self, problem: Problem, penalty: Penalty, max_df: float):
        self._stages, self._max_df = follow(problem, penalty), max_df

    def fits(self, points: list[PathPoint]) -> list[Fit]:
        path = self._reach(points[-1])
        return [_fit_at(path, point) for point in points]

    def evaluate(self, points: list[PathPoint], X: Floats) -> tuple[Floats, Floats]:
        """Points by (lam, s, df), and points by their predictions at the rows of X."""
        path = self._reach(points[-1])
        name, values = _within(path, points)
        if path.penalty == "l1" and name == "lam":
            # These fits are breakpoints. As `Fit`s, their duals would cost more than the path did.
            at = np.searchsorted(-path.lam, -values)
            figures = np.column_stack([values, path.s[at], path.df[at]])
        else:
            fits = (_fit_at(path, point) for point in points)
            figures = np.array([(fit.lam, fit.s, fit.df) for fit in fits])
        return figures, path.predict_at(X, name, values).T

    def through_trusted_range(self) -> Path:
        """The path to well past the end of the range that `select` searches."""
        shortest_range = np.sqrt(independent_rows(self._stages.problem))
        self.path = follow_past_range(self._stages, 2 * shortest_range, 2, max_df=self._max_df)
        return self.path

    def _reach(self, point: PathPoint) -> Path:
        self.path = self._stages.run(self._max_df, max_s=point.s, min_lam=point.lam)
        return self.path


def _fit_at(path: Path, point: PathPoint) -> Fit:
    name, (value,) = _within(path, [point])
    return path.at(**{name: value})


def _within(path: Path, points: list[PathPoint]) -> tuple[str, Floats]:
    """Points of one kind, moved back to the path's end if they lie past it."""
    if points[-1].s < np.inf:
        return "s", np.minimum([point.s for point in points], path.s[-1])
    return "lam", np.maximum([point.lam for point in points], path.lam[-1])
