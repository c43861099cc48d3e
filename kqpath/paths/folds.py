"""Cross-validation folds over the merged rows, so that a weight of 2 equals a repeated row.

Those rows are sorted by their values, so no fold depends on the order in which they were given.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from .._types import Floats, Ints
from ..selection import independent_rows
from ..weighted import rounded, weighted_sample
from .problem import Problem


class Subset(NamedTuple):
    """Some of the merged rows, with their weights."""

    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, weights: Floats, most_rows: float = math.inf) -> Self:
        """The rows of positive weight, or a sample of them if there are too many."""
        rows = np.flatnonzero(weights)
        rows = rows[weighted_sample(np.ones(len(rows)), int(min(most_rows, len(rows))))]
        return cls(rows, weights[rows])

    def among(self, is_kept: np.ndarray) -> Self:
        kept = is_kept[self.rows]
        return type(self)(self.rows[kept], self.weights[kept])

    def spread_over(self, n_rows: int) -> Floats:
        return np.bincount(self.rows, self.weights, n_rows).astype(np.float64)


class Fold(NamedTuple):
    train: Subset
    test: Subset


def whole_counts(problem: Problem, weights: Floats) -> Ints:
    """The `independent_rows`, shared out among the merged rows of these weights."""
    if independent_rows(problem) > len(weights):
        return np.clip(np.round(weights), 1, 2**50).astype(np.int64)
    return np.ones(len(weights), dtype=np.int64)


def automatic_folds(
    weights: Floats,
    counts: Ints,
    n_folds: int,
    repeats: int = 1,
    seed: int = 0,
    most_rows: float = math.inf,
) -> list[Fold]:
    """Stratified folds. A row whose count of observations is above 1 is shared between them.

    `most_rows` bounds the training rows of all the folds together.
    """
    n_folds, rng = min(n_folds, int(counts.sum())), np.random.default_rng(seed)
    folds: list[Fold] = []
    for _ in range(repeats):
        first_fold = _deal(len(weights), n_folds, rng)
        for fold in range(n_folds):
            held = (counts // n_folds + ((fold - first_fold) % n_folds < counts % n_folds)) / counts
            train = Subset.of(weights * (1 - held), most_rows)
            test = Subset.of(weights - train.spread_over(len(weights)), most_rows)
            folds.append(Fold(train, test))
            if sum(len(train.rows) for train, _ in folds) > most_rows:
                return usable(folds[:-1])
    return usable(folds)


def group_splits(groups: Ints, weights: Floats, n_folds: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows, with whole groups dealt out from the heaviest, and else in order."""
    totals = np.bincount(groups, weights)
    order = np.argsort(-rounded(totals / totals.max()), kind="stable")
    turn = np.argsort(order) % (2 * n_folds)
    fold_of = np.minimum(turn, 2 * n_folds - 1 - turn)[groups]  # there and back evens them out
    return [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(n_folds)]


def given_folds(
    splits: Iterable[tuple[Ints, Ints]], group: Ints, weights: Floats, most_rows: float = math.inf
) -> list[Fold]:
    """The folds of a splitter, whose indices are those of the rows as given.

    `group` is the merged row of each, and `most_rows` bounds each part of a fold.
    """

    def part(rows: Ints) -> Subset:
        rows = rows[group[rows] >= 0]
        return Subset.of(Subset(group[rows], weights[rows]).spread_over(0), most_rows)

    return [Fold(part(train), part(test)) for train, test in splits]


def usable(folds: Iterable[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train.rows) and len(fold.test.rows)]


def _deal(length: int, n_folds: int, rng: np.random.Generator) -> Ints:
    """A fold for each position. Each run of `n_folds` positions gives one to each fold."""
    runs = np.tile(np.arange(n_folds), (-(-length // n_folds), 1))
    return rng.permuted(runs, axis=1).ravel()[:length]
