"""Cross-validation folds over the distinct rows, so that a weight of 2 equals a repeated row."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...paths.problem import Problem
from ...selection import independent_rows
from ...weighted import weighted_sample

SEARCHED_ROWS = 4000
"""The most training rows in all the automatic folds together, or in one fold of a splitter."""


class Subset(NamedTuple):
    """Some of the distinct rows, with their weights."""

    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, weights: Floats) -> Self:
        """The rows of positive weight, or a sample of `SEARCHED_ROWS` of them."""
        rows = np.flatnonzero(weights)
        rows = rows[weighted_sample(np.ones(len(rows)), SEARCHED_ROWS)]
        return cls(rows, weights[rows])

    def within(self, data: Problem) -> Self:
        """Without the rows that this problem leaves out."""
        kept = data.sample_weight[self.rows] > 0
        return type(self)(self.rows[kept], self.weights[kept])

    def spread_over(self, n_rows: int) -> Floats:
        return np.bincount(self.rows, self.weights, n_rows).astype(np.float64)


class Fold(NamedTuple):
    train: Subset
    test: Subset


def automatic_folds(data: Problem, count: int, repeats: int, seed: int) -> list[Fold]:
    """Stratified folds: each run of `count` sorted rows gives one row to each fold.

    A row that stands for several independent observations is shared between folds.
    """
    weights, copies = data.sample_weight, np.ones(len(data.y), dtype=np.int64)
    if independent_rows(data) > len(weights):
        copies[:] = np.clip(np.round(weights), 1, 2**50)
    count, rng = min(count, int(copies.sum())), np.random.default_rng(seed)
    runs = np.tile(np.arange(count), (-(-len(weights) // count), 1))
    folds: list[Fold] = []
    for _ in range(repeats):
        first_fold = rng.permuted(runs, axis=1).ravel()[: len(weights)]
        for fold in range(count):
            held = (copies // count + ((fold - first_fold) % count < copies % count)) / copies
            train = Subset.of(weights * (1 - held))
            folds.append(Fold(train, Subset.of(weights - train.spread_over(len(weights)))))
            if sum(len(train.rows) for train, _ in folds) > SEARCHED_ROWS:
                return _usable(folds[:-1])
    return _usable(folds)


def given_folds(splits: Iterable[tuple[Ints, Ints]], group: Ints, weights: Floats) -> list[Fold]:
    """The folds of a splitter, whose indices are those of the rows as given."""

    def part(rows: Ints) -> Subset:
        rows = rows[group[rows] >= 0]
        return Subset.of(Subset(group[rows], weights[rows]).spread_over(0))

    return [Fold(part(train), part(test)) for train, test in splits]


def folds_within(folds: list[Fold], data: Problem) -> list[Fold]:
    return _usable([Fold(train.within(data), test.within(data)) for train, test in folds])


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train.rows) and len(fold.test.rows)]
