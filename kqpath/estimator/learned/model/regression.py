"""A fitted formula, with the posterior variance of what it predicts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.blas import dtrmm

from ...._types import Floats, Ints
from ..terms.protocol import Key, ModelTerm, Variances
from .formula import Formula, ModelMatrix

# A kept model has the columns' means within a few stretches of time, and not at every date. Only
# their slow changes are confounded with a process.
_STRETCHES = 256


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted formula.

    Attributes
    ----------
    coef, effects : of the columns, and of each process's nodes and large factor's levels
    active : the columns whose prior variance is not negligible
    root : upper triangular; root @ root.T is the posterior covariance of the active columns
    level_means : the active columns' shrunk means within each level of the first of those
    level_variances : the rest of the posterior variance, for each of the effects
    node_weights : for each process, how much the rows say of each node
    """

    formula: Formula
    variances: Variances
    coef: Floats
    effects: list[Floats]
    active: Ints
    root: Floats
    level_means: Floats
    level_variances: list[Floats]
    node_weights: list[Floats] = field(default_factory=list)

    @property
    def slopes(self) -> Floats:
        return self.coef[1 : 1 + len(self.formula.free)]

    def linear_part(self, X: Floats) -> Floats:
        return X[:, self.formula.free] @ self.slopes

    def coef_of(self, term: ModelTerm) -> Floats:
        return self._block(self.formula.terms.index(term))

    def effects_of(self, factor: int) -> Floats:
        """With a last one of 0, for unseen levels."""
        formula = self.formula
        if factor in formula.large[:, 0]:
            return self.effects[len(formula.processes) + formula.large[:, 0].tolist().index(factor)]
        place = len(formula.terms) + formula.small[:, 0].tolist().index(factor)
        return np.append(self._block(place), 0.0)

    def mean(self, matrix: ModelMatrix) -> Floats:
        return matrix.product(self.coef, self.effects)

    def changes(self, others: "list[Regression]", matrix: ModelMatrix) -> Floats:
        """Rows by other fits of this formula: how far the means of each lie from its own."""
        coef = np.transpose([other.coef - self.coef for other in others])
        effects = [
            np.transpose([other.effects[factor] - own for other in others])
            for factor, own in enumerate(self.effects)
        ]
        return matrix.product(coef, effects)

    def predict(self, matrix: ModelMatrix) -> tuple[Floats, Floats]:
        """The posterior mean, and the part of its variance that comes from the columns."""
        mean, variance = np.empty((2, len(matrix.X)))
        for part, block in matrix.blocks():
            mean[part], columns = block @ self.coef, block.take(self.active, axis=1)
            if matrix.levels:
                level = matrix.levels[0][part] * len(self.level_means) // len(self.effects[0])
                columns -= self.level_means[level]
            whitened = dtrmm(1.0, self.root.T, columns.T, lower=1, overwrite_b=1).T
            variance[part] = np.vecdot(whitened, whitened)
        count = len(self.formula.processes)
        for levels, effects in zip(matrix.levels[count:], self.effects[count:], strict=True):
            mean += effects[levels]
        return mean + self.time_part(matrix.X), variance

    def time_part(self, X: Floats) -> Floats:
        """The sum of the processes."""
        fitted = zip(self.formula.processes, self.effects, self.level_variances, strict=False)
        return sum((each.mean(X, *posterior) for each, *posterior in fitted), np.zeros(len(X)))

    def predict_centred(self, X: Floats) -> tuple[Floats, Floats]:
        """The same, with the free inputs at their means."""
        return self.predict(ModelMatrix(self.formula, self.formula.centred(X), keep=False))

    def variance_of_levels(self, X: Floats) -> Floats:
        """The rest of the posterior variance: that of large factors, and of unseen levels."""
        return _looked_up(X, self._of_large) + self.variance_of_unseen(X, self.formula.small[:, 0])

    def variance_of_time(self, X: Floats) -> Floats:
        """That of the processes."""
        fitted = zip(self.formula.processes, self.node_weights, self.level_variances, strict=False)
        return sum((each.variance(X, *posterior) for each, *posterior in fitted), np.zeros(len(X)))

    def variance_of_unseen(self, X: Floats, factors: Ints) -> Floats:
        """The prior variance of these factors, at the rows whose level the fit did not inform."""
        return _looked_up(X, ((index, self._unseen_variances[index]) for index in factors.tolist()))

    def missed_variance(self, X: Floats) -> Floats:
        """What the terms' columns miss of the prior at new rows."""
        terms = self.formula.terms
        return sum((term.missed_variance(X, self.variances) for term in terms), np.zeros(len(X)))

    def drift(self, X: Floats, noise: float) -> Floats:
        """The further variance of rows past the training range, not relative to the noise."""
        squares, drift, bounds = self.coef**2, np.zeros(len(X)), self.formula.bounds
        squares[self.active] += noise * np.vecdot(self.root, self.root)
        for term, start, stop in zip(self.formula.terms, bounds, bounds[1:], strict=False):
            drift += term.drift(X, self.coef[start:stop], squares[start:stop])
        for process, effects in zip(self.formula.processes, self.effects, strict=False):
            drift += process.spread_of_series(X, effects)
        return drift

    def condensed(self) -> Self:
        """For keeping, at a size that does not grow with the dates times the columns."""
        if not self.formula.processes or (count := len(self.level_means)) <= _STRETCHES:
            return self
        starts = -(-np.arange(_STRETCHES) * count // _STRETCHES)
        sums = np.add.reduceat(self.level_means, starts)
        return replace(self, level_means=sums / np.diff(starts, append=count)[:, None])

    @property
    def _of_large(self) -> Iterable[tuple[int, Floats]]:
        """Each large factor, and the variances of its levels."""
        variances = self.level_variances[len(self.formula.processes) :]
        return zip(self.formula.large[:, 0].tolist(), variances, strict=True)

    def _block(self, place: int) -> Floats:
        """The coefficients at a place among the terms and then the small factors."""
        return self.coef[self.formula.bounds[place] : self.formula.bounds[place + 1]]

    @cached_property
    def _unseen_variances(self) -> dict[int, Floats]:
        """For each factor, the prior variance of those levels that no row informed."""
        formula, tables = self.formula, {}
        starts = formula.bounds[len(formula.terms) :]
        for (index, count), start in zip(formula.small.tolist(), starts, strict=False):
            is_seen = np.append(np.isin(start + np.arange(count), self.active), False)
            tables[index] = ~is_seen * self.variances[Key("factor", index)]
        for index, own in self._of_large:
            tables[index] = own * np.isclose(own, own[-1], atol=0)
        return tables


def _looked_up(X: Floats, tables: Iterable[tuple[int, Floats]]) -> Floats:
    """The sum over some factors of the entries of each row's levels."""
    return sum((table[X[:, index].astype(np.int64)] for index, table in tables), np.zeros(len(X)))
