"""The columns of one bandwidth, evaluated once and shared by every fold and quantile."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from .._types import Floats, Ints
from ..columns.design import Design
from ..columns.terms import Dictionary
from ..paths import l1 as l1_path
from ..paths import squared as squared_path
from ..paths.fit import Penalty
from ..paths.path import Path
from ..paths.problem import Problem
from ..solvers.simplex import Breakpoint, Follower, Metric, row_metric
from ..solvers.simplex.metrics import SMALLEST_SCREENED
from ..solvers.status import Status
from .folds import Part
from .terms import Terms

Bandwidth = float | None


class Stop(NamedTuple):
    """A place on a path: the first to be reached of a penalty and a budget."""

    min_lam: float = 0.0
    max_s: float = np.inf


@dataclass(frozen=True, eq=False)
class Columns:
    """A dictionary on distinct, sorted rows. L1 paths on it end at `max_df`.

    The quantile of `problem` is not used.
    """

    problem: Problem
    penalty: Penalty
    design: Design
    metric: Metric | None
    max_df: float

    @classmethod
    def of(cls, data: Problem, dictionary: Dictionary, penalty: Penalty, max_df: float) -> Self:
        problem = replace(data, dictionary=dictionary, candidates=np.arange(len(dictionary)))
        design = Design.of(dictionary, data.X)
        # Screening works best from the kernel itself.
        if design.functions or len(data.y) < SMALLEST_SCREENED:
            design = design.stored_if_small()
        metric = row_metric(design) if penalty == "l1" else None
        return cls(problem, penalty, design, metric, max_df)

    def walk(self, quantile: float, part: Part | None = None) -> "L1Walk | SquaredNormWalk":
        """The start of the path on some of the rows, or on all."""
        kind = L1Walk if self.penalty == "l1" else SquaredNormWalk
        return kind(self, quantile, part or Part.of(self.problem.sample_weight))

    def predict(self, rows: Ints, points: list[Breakpoint]) -> Floats:
        """Points by rows."""
        used = np.unique(np.concatenate([point.columns for point in points]))
        coef = np.zeros((len(points), len(used)))
        for line, point in zip(coef, points, strict=True):
            line[used.searchsorted(point.columns)] = point.coef
        parts = [coef @ matrix.T for _, matrix in self.design.take(rows, used).blocks()]
        return np.hstack(parts) + [[point.intercept] for point in points]


@dataclass(eq=False)
class ColumnStore:
    """The columns of any bandwidth on one set of rows, each built when it is first asked for."""

    data: Problem
    terms: Terms
    penalty: Penalty
    max_df: float
    _built: dict[Bandwidth, Columns] = field(default_factory=dict)

    def __getitem__(self, bandwidth: Bandwidth) -> Columns:
        if bandwidth not in self._built:
            dictionary = self.terms.dictionary(bandwidth)
            self._built[bandwidth] = Columns.of(self.data, dictionary, self.penalty, self.max_df)
        return self._built[bandwidth]

    def on_rows(self, rows: Ints) -> Self:
        data, terms = self.data, self.terms
        part = replace(data, X=data.X[rows], y=data.y[rows], sample_weight=data.sample_weight[rows])
        if self.penalty == "squared_norm":
            terms = replace(terms, centers=terms.centers[rows])
        return type(self)(part, terms, self.penalty, self.max_df)


class L1Walk:
    """A path that is followed only as far as it is asked for."""

    def __init__(self, columns: Columns, quantile: float, part: Part):
        metric = columns.metric if len(part.rows) >= SMALLEST_SCREENED else None
        if metric is not None and metric.reach is not None:
            metric = metric._replace(reach=metric.reach[part.rows])
        design, y = columns.design.take(part.rows), columns.problem.y[part.rows]
        weights = part.weights / part.weights.sum()
        self._follower = Follower(design, y, weights, quantile, True, metric=metric)
        self._problem, self._max_df = replace(columns.problem, quantile=quantile), columns.max_df
        self.status = Status.MIN_LAM

    def advance(self, stops: list[Stop]) -> list[Breakpoint]:
        """The fits at some further places. Past the path's end, each is its last fit."""
        points = []
        for stop in stops:
            self.status = self._follower.run(self._max_df, stop.max_s, stop.min_lam)
            points.append(self._follower.latest())
        return points

    def run(self, stop: Stop, max_df: float = np.inf) -> Path:
        """The path up to that place, for a walk on all the rows."""
        self.status = self._follower.run(min(max_df, self._max_df), stop.max_s, stop.min_lam)
        return l1_path.collect_path(self._problem, self._follower, self.status)


class SquaredNormWalk:
    """The same for the squared norm, whose fits lie between breakpoints."""

    def __init__(self, columns: Columns, quantile: float, part: Part):
        weights = np.zeros(len(columns.problem.y))
        weights[part.rows] = part.weights
        self._problem = replace(columns.problem, quantile=quantile, sample_weight=weights)
        self._follower = squared_path.start_follower(self._problem)
        self.status = Status.MIN_LAM

    def advance(self, stops: list[Stop]) -> list[Breakpoint]:
        path = self.run(stops[-1])
        return [point_at(path, stop) for stop in stops]

    def run(self, stop: Stop, max_df: float = np.inf) -> Path:
        self.status = self._follower.run(max_df, stop.max_s, stop.min_lam)
        return squared_path.collect_path(self._problem, self._follower, self.status)


def point_at(path: Path, stop: Stop) -> Breakpoint:
    """The fit at a place, or the path's last if it ends before."""
    if stop.max_s < np.inf:
        fit = path.at(min(stop.max_s, float(path.s[-1])))
    else:
        fit = path.at(lam=max(stop.min_lam, float(path.lam[-1])))
    support = fit.support
    figures = fit.s, fit.lam, fit.loss, fit.df, fit.intercept
    return Breakpoint(*figures, support, fit.coef[support], n_basis=fit.df)
