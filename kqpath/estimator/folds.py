"""Cross-validation folds over the distinct rows, so that a weight of 2 equals a repeated row."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..paths.problem import Problem
from ..selection import independent_rows

# Further folds are left out once this many rows have been held out.
_ENOUGH_HELD_OUT = 2_000


class Part(NamedTuple):
    """Some of the distinct rows, with the share of the whole data's weight that each brings."""

    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, weights: Floats) -> "Part":
        rows = np.flatnonzero(weights)
        return cls(rows, weights[rows])


class Fold(NamedTuple):
    train: Part
    test: Part


def automatic_folds(data: Problem, count: int, rng: np.random.Generator) -> list[Fold]:
    """Deal each run of `count` sorted rows to all the folds, so that each fold covers the data.

    A row that stands for several independent observations is shared between folds.
    """
    counts, copies = data.sample_weight, np.ones(len(data.y), dtype=np.int64)
    if independent_rows(data) > len(counts):
        copies[:] = np.clip(np.round(counts), 1, 2**50)
    weights, count = counts / counts.sum(), min(count, int(copies.sum()))
    runs = np.tile(np.arange(count), (-(-len(counts) // count), 1))
    first_fold = rng.permuted(runs, axis=1).ravel()[: len(counts)]
    folds: list[Fold] = []
    for fold in range(count):
        held = (copies // count + ((fold - first_fold) % count < copies % count)) / copies
        folds.append(Fold(Part.of(weights * (1 - held)), Part.of(weights * held)))
        if sum(len(part.test.rows) for part in folds) >= _ENOUGH_HELD_OUT:
            break
    return _usable(folds)


def given_folds(splits: Iterable[tuple[Ints, Ints]], group: Ints, weights: Floats) -> list[Fold]:
    """The folds of a splitter, whose indices are those of the rows as given."""

    def part(indices: Ints) -> Part:
        rows = np.arange(len(group))[indices]
        rows = rows[group[rows] >= 0]
        return Part.of(np.bincount(group[rows], weights[rows]) / weights.sum())

    folds = _usable([Fold(part(train), part(test)) for train, test in splits])
    if not folds:
        raise ValueError("cv gave no split with both training and test rows of positive weight")
    return folds


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train.rows) and len(fold.test.rows)]
