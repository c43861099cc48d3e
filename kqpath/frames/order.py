"""Orders of columns and of levels that follow their content, and not their names or units.

Rounding, ties and samples depend on those orders, and could change which model is chosen.
"""

from collections.abc import Iterable

import numpy as np

from .._types import Floats, Ints
from ..columns.covariance import chunks

# Keys are rounded before they are compared, so that the order of a sum cannot decide.
_DECIMALS = 9


def column_keys(matrix: Floats, y: Floats, weights: Floats) -> Floats:
    """Keys by standardised columns, for `np.lexsort`."""
    powers, keys = _rank_powers(y) * weights / weights.sum(), np.empty((3, matrix.shape[1]))
    for part in chunks(*matrix.shape[::-1]):
        keys[:, part] = powers @ np.arcsinh(matrix[:, part] - 1)
    return keys.round(_DECIMALS)


def row_keys(columns: Iterable[tuple[np.ndarray, bool]], y: Floats, weights: Floats) -> Floats:
    """Keys by rows, for `level_numbers`: powers of the rank of y, and one sum over the columns.

    Each column comes with whether it holds levels.
    """
    used, keys = weights > 0, np.zeros((4, len(y)))
    powers, shares = _rank_powers(y[used]), weights[used] / weights.sum()
    features = np.zeros(len(shares))
    for column, has_levels in columns:
        if has_levels:
            levels = np.nan_to_num(column[used] + 1).astype(np.int64)
            features += np.bincount(levels, shares * (1 + powers[1]))[levels]
        elif (present := ~np.isnan(values := column[used])).any():
            lowest, span = values[present].min(), np.ptp(values[present])
            features[present] += np.sqrt((values[present] - lowest) / (span or 1) + 1)
    keys[:3, used], keys[3, used] = powers * shares, features * shares
    return keys


def level_numbers(levels: Ints, count: int, keys: Floats) -> Ints:
    """A new number for each of `count` levels, given each row's level and its `row_keys`.

    The levels that have weight are numbered from 0, and all others share the next number. The
    order is shuffled, so that a number says nothing of y.
    """
    totals = np.array([np.bincount(levels, key, count) for key in keys])
    seen = np.flatnonzero(totals[0])
    means = totals[1:, seen] / totals[0, seen]
    order = np.lexsort(np.vstack([means[::-1], totals[0, seen]]).round(_DECIMALS))
    numbers = np.full(count, len(seen))
    numbers[seen[order]] = np.random.default_rng(0).permutation(len(seen))
    return numbers


def renumbered(groups: Ints, keys: Floats) -> Ints:
    """Each row's group, by its number from `level_numbers`."""
    return level_numbers(groups, groups.max() + 1, keys)[groups]


def _rank_powers(y: Floats) -> Floats:
    ranks = np.unique(y, return_inverse=True)[1]
    return (ranks / max(ranks.max(), 1)) ** np.arange(3)[:, None]
