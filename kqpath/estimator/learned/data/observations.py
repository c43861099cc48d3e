"""The training data, in a form that row order and repetition cannot change."""

from collections.abc import Container
from typing import NamedTuple, Self

import numpy as np

from ...._types import Floats, Ints
from ....weighted import distinct_rows, moments, reweighted_sample, rounded_weights
from ...counts import observation_counts, trimmed_weights
from ...sample import CodedData
from ..model.inputs import Inputs

# A row is favoured in a sample if one of its values has a z-score beyond this.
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
        counts = observation_counts(X, point, y, totals, np.bincount(place + 1)[1:], inputs.factors)
        weights = rounded_weights(trimmed_weights(totals, counts)) * counts.mean()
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

    def rarity(self, factors: Container[int] = ()) -> Floats:
        """For each point, the most by which one of its inputs stands out.

        That is one over the share of its level, or the square of its standardised value. For a
        rare flag, the two agree.
        """
        weights, rarity = self.sums(self.weights), np.zeros(len(self.X))
        for index, column in enumerate(self.X.T):
            if index in factors:
                levels = column.astype(np.int64)
                own = weights.sum() / np.bincount(levels, weights)[levels]
            else:
                own = _squared_scores(column, weights)
            np.maximum(rarity, own, out=rarity)
        return rarity

    def sample(self, size: int) -> "Observations":
        """At most `size` pairs, which stand for all. Those with a rare, far value are favoured."""
        if len(self.y) <= size:
            return self
        of_y = _squared_scores(self.y.clip(-1e100, 1e100), self.weights)
        chances = np.maximum(np.maximum(self.rarity()[self.point], of_y) / _FAR**2, 1).round(3)
        pairs, weights = reweighted_sample(self.weights * chances, size)
        some, weights = self.take(pairs), weights / chances[pairs]
        return some._replace(weights=weights * some.counts.sum() / weights.sum())


def _squared_scores(values: Floats, weights: Floats) -> Floats:
    mean, spread = moments(values, weights)
    return ((values - mean) / spread) ** 2
