"""Straight lines in some inputs, or in their principal components."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from .protocol import Key, ModelTerm, Variances

# The number of leading principal components, and that of their inputs which a summary names.
_COMPONENTS, _NAMED_INPUTS = 50, 13


@dataclass(frozen=True, eq=False)
class StraightLines(ModelTerm):
    """Standardised inputs, which level off softly past their training range `low` to `high`.

    With `loadings`, the columns are principal components of them, the largest first, and share one
    variance. The term `is_exact` if they span every training point.
    """

    inputs: Ints
    low: Floats
    high: Floats
    margin: Floats
    mean: Floats
    spread: Floats
    loadings: Floats | None = None
    is_exact: bool = False

    @property
    def keys(self) -> list[Key]:
        if self.loadings is not None:
            return [Key("components")]
        return [Key("line", index) for index in self.inputs.tolist()]

    @property
    def spectrum(self) -> Floats:
        if self.loadings is None:
            return np.eye(len(self.inputs))
        return np.ones((self.loadings.shape[1], 1))

    def columns(self, X: Floats) -> Floats:
        values = X[:, self.inputs]
        inside = values.clip(self.low, self.high)
        values = (inside + self.margin * np.tanh((values - inside) / self.margin)) - self.mean
        values /= self.spread
        return values if self.loadings is None else values @ self.loadings

    def used_inputs(self, coef: Floats) -> Ints:
        """All of them, or for principal components a few with the steepest slopes."""
        if self.loadings is None:
            return self.inputs
        return self.inputs[np.argsort(-np.abs(self.loadings @ coef))[:_NAMED_INPUTS]]

    def coarser(self, waves: int) -> Self:
        return replace(self.leading(), margin=np.full(len(self.margin), 1e-9))

    def leading(self) -> Self:
        """With only the largest of any principal components."""
        if self.loadings is None or self.loadings.shape[1] <= _COMPONENTS:
            return self
        return replace(self, loadings=self.loadings[:, :_COMPONENTS].copy(), is_exact=False)

    def missed_variance(self, X: Floats, variances: Variances) -> Floats:
        """That which lies outside the span of the principal components."""
        if self.loadings is None or not self.is_exact:
            return np.zeros(len(X))
        values, unit = replace(self, loadings=None).columns(X), np.square(self.loadings[:, 0]).sum()
        missed = unit * np.vecdot(values, values) - np.square(values @ self.loadings).sum(axis=1)
        return variances[Key("components")] * np.maximum(missed, 0)

    def within(self, X: Floats) -> Self:
        values = X[:, self.inputs].clip(self.low, self.high)
        return replace(self, low=values.min(axis=0), high=values.max(axis=0))

    def drift(self, X: Floats, coef: Floats, squares: Floats) -> Floats:
        """The truth may keep its slope where a line levels off, for up to the training range."""
        if self.loadings is not None:
            return np.zeros(len(X))
        values = X[:, self.inputs]
        beyond = np.abs(values - values.clip(self.low, self.high))
        beyond -= self.margin * np.tanh(beyond / self.margin)
        return (np.minimum(beyond, self.high - self.low) / self.spread) ** 2 @ coef**2
