"""How many independent observations some weighted rows amount to, and how much each may weigh.

A pair is a distinct row of X, or point, with a distinct y. Its `totals` are its rows' weights.
The paths have the coarser `weighted.independent_count`, as they may not tell a weight from copies.
"""

from collections.abc import Container

import numpy as np

from .._types import Floats, Ints
from ..weighted import FEW_VALUES, effective_size

# y is continuous if this share of the pairs have a value of their own.
_UNSHARED = 0.9
_SMALL_COUNT = 5
# Weights are not whole once they lie this far from whole numbers on average. Chance gives 0.25.
_FRACTIONAL = 0.1
# Weights are trimmed until no observation gives more than 1 / this of the variance of a weighted
# mean, or 4 / n of it in a small sample.
_LEAST_SHARERS = 10


def observation_counts(
    X: Floats, point: Ints, y: Floats, totals: Floats, rows: Ints, factors: Container[int] = ()
) -> Floats:
    """For each pair, given how many `rows` it merges. The columns `factors` hold levels.

    Equal rows are separate observations only as far as rows could coincide by chance. Anywhere
    else they are copies or survey weights, and one that is held out must not be predicted by its
    own twin.
    """
    counts = rows * np.maximum(totals / rows, 1) ** _counting_share(X, y, totals, rows)
    # Where most rows do come many times over, y is all but fixed by x, and they are no weights.
    may_be_weights = np.median(rows) < _SMALL_COUNT and len(y) > FEW_VALUES
    if may_be_weights and len(X) > 1 and len(np.unique(y)) > _UNSHARED * len(y):
        counts = np.maximum(counts / np.median(counts), 1)  # most pairs are then one observation
    if counts.max() == 1:
        return counts
    expected, n_combinations = np.full(len(X), counts.sum()), _effective_values(y, counts)
    for index, column in enumerate(X.T):
        distinct, same = np.unique(column, return_inverse=True)
        is_discrete = len(distinct) <= max(FEW_VALUES, len(y) / 2) or index in factors
        expected *= is_discrete * np.bincount(same[point], counts)[same] / counts.sum()
        if expected.max() < 1e-4:
            return np.ones(len(y))
        n_combinations *= _effective_values(same[point], counts)
    # Frequencies that leave most combinations of values empty would include small ones.
    if may_be_weights and len(y) < n_combinations / 2:
        counts **= np.clip(_SMALL_COUNT + 1 - counts.min(), 0, 1)
    return np.minimum(counts, 1 + expected[point]).round(4)


def trimmed_weights(totals: Floats, counts: Floats) -> Floats:
    """The weights, cut down as in a survey where a few observations would drown all the others.

    The limit c on one observation's weight w solves sharers * c^2 = sum of min(w, c)^2.
    """
    each = totals / totals.max() / counts
    order, sharers = np.argsort(-each), min(_LEAST_SHARERS, counts.sum() / 4)
    heavier = counts[order].cumsum() - counts[order]
    rest = (counts * each**2)[order][::-1].cumsum()[::-1]
    few = heavier < sharers
    limit = np.sqrt((rest[few] / (sharers - heavier[few])).min() + 1e-300)
    return np.where(each > limit, limit * totals.max() * counts, totals)


def _counting_share(X: Floats, y: Floats, totals: Floats, rows: Ints) -> float:
    """From 1 where the weights count rows, to 0 where they only weigh them.

    They count if they are whole. They also count in a table that lists most combinations of x and
    y, each once, since single observations would have repeated some.
    """
    n_values = len(np.unique(y))
    if rows.max() == 1 and 2 * n_values <= len(y) and len(X) * n_values < 2 * len(y):
        return 1.0
    return max(1 - float(np.abs(totals - totals.round()).mean()) / _FRACTIONAL, 0.0)


def _effective_values(values: np.ndarray, counts: Floats) -> float:
    totals: np.ndarray = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return effective_size(totals)
