"""The training data, in a form that row order and repetition cannot change."""

from collections.abc import Container
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from ...._types import Floats, Ints
from ....weighted import distinct_rows, effective_size, moments, reweighted_sample, rounded_weights
from ...sample import CodedData
from ..model.inputs import Inputs

# A column takes few values if it has at most this many, or one for every other distinct row.
_FEW_VALUES = 10
# y is continuous if this share of the pairs have a value of their own.
_UNSHARED = 0.9
_SMALL_COUNT = 5
# A row is favoured in a sample if one of its values lies so many standard deviations out.
_FAR = 3.0


class Observations(NamedTuple):
    """Distinct pairs of a point and a response, sorted by their values.

    Attributes
    ----------
    X : the distinct rows of the inputs, or "points"
    point : for each pair, its row of X
    censored : 1 if the true value is at least y, -1 if it is at most y, and otherwise 0
    counts : how many independent observations each pair stands for
    weights : the total weight of each pair, on a scale where they sum to the counts
    """

    X: Floats
    point: Ints
    y: Floats
    censored: Floats
    counts: Floats
    weights: Floats

    @classmethod
    def of(cls, inputs: Inputs, codes: Floats, sample: CodedData) -> tuple[Self, Ints]:
        """The observations, and the place among them of each given row; -1 for a weight of 0."""
        X, y, weights = inputs.read_training(codes, sample.groups), sample.y, sample.weights
        censored = np.zeros(len(y)) if sample.censored is None else sample.censored
        points, _, point = distinct_rows(X if X.size else np.zeros((len(y), 1)), weights)
        pairs, totals, place = distinct_rows(np.column_stack([point, y, censored]), weights)
        X, point, y = np.asfortranarray(X.T[:, points].T), point[pairs], y[pairs]
        counts = _counts(X, point, y, totals, np.bincount(place + 1)[1:], inputs.factors)
        weights = rounded_weights(totals) * counts.mean()
        return cls(X, point, y, censored[pairs], counts, weights), place

    @property
    def size(self) -> float:
        """Kish's: the number of equally weighted observations that would be as informative."""
        return float(self.weights.sum() ** 2 / (self.weights**2 / self.counts).sum())

    def sums(self, values: Floats) -> Floats:
        """Over the pairs of each point."""
        if len(self.X) == len(self.y):
            return values
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.point, prepend=-1)))

    def means(self, values: Floats) -> Floats:
        return self.sums(self.weights * values) / self.sums(self.weights)

    def take(self, pairs: Ints) -> "Observations":
        """Some pairs, given in rising order."""
        points, point = np.unique(self.point[pairs], return_inverse=True)
        X = self.X.T[:, points].T
        return Observations(X, point, *(values[pairs] for values in self[2:]))

    def sample(self, size: int) -> "Observations":
        """At most so many pairs, which stand for all. Those with a rare, far value are favoured."""
        if len(self.y) <= size:
            return self
        rarity = np.zeros(len(self.y))
        for column in chain(
            (values[self.point] for values in self.X.T), [self.y.clip(-1e100, 1e100)]
        ):
            mean, spread = moments(column, self.weights)
            np.maximum(rarity, ((column - mean) / spread / _FAR) ** 2, out=rarity)
        chances = np.maximum(rarity, 1).round(3)
        pairs, weights = reweighted_sample(self.weights * chances, size)
        some, weights = self.take(pairs), weights / chances[pairs]
        return some._replace(weights=weights * some.counts.sum() / weights.sum())


def _counts(
    X: Floats, point: Ints, y: Floats, totals: Floats, rows: Ints, factors: Container[int]
) -> Floats:
    """How many independent observations each pair stands for, given its weight and its rows.

    Whole weights count rows, and others only weigh them. But equal rows are separate observations
    only as far as rows could coincide by chance. Anywhere else they are copies or survey weights,
    and one that is held out must not be predicted by its own twin.
    """
    counts: Floats = totals if (totals == totals.round()).all() else rows.astype(np.float64)
    values = np.unique(y)
    # Where most rows do come many times over, y is all but fixed by x, and they are no weights.
    may_be_weights = np.median(rows) < _SMALL_COUNT and len(y) > _FEW_VALUES
    if may_be_weights and len(X) > 1 and len(values) > _UNSHARED * len(y):
        counts = np.maximum(counts / np.median(counts), 1)  # most pairs are then one observation
    if counts.max() == 1:
        return counts
    expected, n_cells = np.full(len(X), counts.sum()), _effective_values(y, counts)
    for index, column in enumerate(X.T):
        distinct, same = np.unique(column, return_inverse=True)
        is_discrete = len(distinct) <= max(_FEW_VALUES, len(y) / 2) or index in factors
        expected *= is_discrete * np.bincount(same[point], counts)[same] / counts.sum()
        if expected.max() < 1e-4:
            return np.ones(len(y))
        n_cells *= _effective_values(same[point], counts)
    # Frequencies that leave most combinations of values empty would include small ones.
    if may_be_weights and counts.min() > _SMALL_COUNT and len(y) < n_cells / 2:
        return np.ones(len(y))
    return np.minimum(counts, 1 + expected[point]).round(4)


def _effective_values(values: np.ndarray, counts: Floats) -> float:
    totals: np.ndarray = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return effective_size(totals)
