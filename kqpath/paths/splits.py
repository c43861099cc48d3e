"""From the user's `cv` and `groups` to folds."""

import numbers
from typing import Any

import numpy as np

from .. import validation
from .._types import Floats, Ints
from ..frames.order import renumbered, row_keys
from .folds import Fold, automatic_folds, given_folds, group_splits, whole_counts
from .problem import Problem

DEFAULT_FOLDS = 5
Split = tuple[Ints, Ints]


def checked_cv(cv: Any) -> Any:
    """A number of folds, a splitter, or an iterable of splits."""
    if cv is None:
        return DEFAULT_FOLDS
    if isinstance(cv, numbers.Integral):
        if cv < 2:
            raise ValueError(f"cv must be at least 2 folds, not {cv}")
    elif isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}"
        )
    return cv


def default_folds(problem: Problem) -> list[Fold]:
    """Fewer than the usual number if the rows are, and none for a single row."""
    return automatic_folds(problem.merged.weights, _counts(problem), DEFAULT_FOLDS)


def folds_of(problem: Problem, cv: Any, groups: Any) -> list[Fold]:
    cv, groups = checked_cv(cv), validation.as_groups(groups, len(problem.y))
    merged = problem.merged
    if isinstance(cv, numbers.Integral) and groups is not None:
        if (count := len(np.unique(groups[merged.group >= 0]))) < int(cv):
            raise ValueError(f"cv asks for {cv} folds, but groups has only {count} distinct values")
        keys = row_keys([(merged.group, False)], problem.y, problem.sample_weight)
        cv = group_splits(renumbered(groups, keys), problem.sample_weight, int(cv))
    if not isinstance(cv, numbers.Integral):
        splits = checked_splits(cv, problem.X, problem.y, problem.sample_weight, groups)
        return given_folds(splits, merged.group, problem.sample_weight)
    counts = _counts(problem)
    if counts.sum() < cv:
        raise ValueError(
            f"cv asks for {cv} folds, but there are only n_samples={counts.sum()} rows, with the "
            "copies of a row counted once"
        )
    return automatic_folds(merged.weights, counts, int(cv))


def checked_splits(cv: Any, X: Any, y: Any, weights: Floats, groups: Ints | None) -> list[Split]:
    """The indices of the training and the test rows, from a splitter or an iterable of splits."""
    rows = np.arange(len(y), dtype=np.min_scalar_type(-len(y)))  # a saved model keeps them
    splits = list(cv.split(X, y, groups) if hasattr(cv, "split") else cv)
    try:
        splits = [(rows[train], rows[test]) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"each split of cv must be a pair of indices into the {len(y):,} rows ({error})"
        ) from None
    if not (splits := weighted_splits(splits, weights)):
        raise ValueError("cv gave no split with both training and test rows of positive weight")
    return splits


def weighted_splits(splits: list[Split], weights: Floats) -> list[Split]:
    """Those that have weight on both their training and their test rows."""
    return [split for split in splits if all(weights[rows].any() for rows in split)]


def _counts(problem: Problem) -> Ints:
    return whole_counts(problem, problem.merged.weights * problem.n_samples)
