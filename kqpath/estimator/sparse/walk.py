"""The fits at given places of one path."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...paths import follow
from ...paths.extent import follow_past_range
from ...paths.fit import Fit, Penalty
from ...paths.path import Path
from ...paths.problem import Problem
from ...selection import independent_rows


class Stop(NamedTuple):
    """A place on a path: a penalty, or else a budget."""

    lam: float = 0.0
    s: float = np.inf


class Walk:
    """A path that is followed only as far as it is asked for, and never past `max_df`."""

    path: Path

    def __init__(self, problem: Problem, penalty: Penalty, max_df: float):
        self._stages, self._max_df = follow(problem, penalty), max_df

    def fits(self, stops: list[Stop]) -> list[Fit]:
        """The fits at some places, of which the last is the farthest. Past the end, its last."""
        self.path = path = self._stages.run(self._max_df, max_s=stops[-1].s, min_lam=stops[-1].lam)
        last_s, last_lam = float(path.s[-1]), float(path.lam[-1])
        return [
            path.at(min(s, last_s)) if s < np.inf else path.at(lam=max(lam, last_lam))
            for lam, s in stops
        ]

    def through_trusted_range(self) -> Path:
        """The path to well past the end of the range that `select` searches."""
        shortest = np.sqrt(independent_rows(self._stages.problem))  # of such ranges
        self.path = follow_past_range(self._stages, 2 * shortest, 2, max_df=self._max_df)
        return self.path


def predictions(fits: list[Fit], X: Floats) -> Floats:
    """Fits of one path by rows."""
    coef = np.array([fit.coef for fit in fits])
    used = np.flatnonzero(coef.any(axis=0))
    design = Design.of(fits[0].problem.dictionary, X).take(columns=used)
    values = np.hstack([coef[:, used] @ matrix.T for _, matrix in design.blocks()])
    return values + [[fit.intercept] for fit in fits]
