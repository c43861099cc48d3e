"""What prediction needs: the feature map, and the active centres of each quantile's curve."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._types import Floats
from ..columns.design import Design
from ..columns.terms import Dictionary, Term
from .scaling import Features


@dataclass(frozen=True, eq=False)
class Curve:
    """f = intercept + (the columns of `dictionary`) @ coef, with no coefficient that is zero."""

    dictionary: Dictionary
    coef: Floats
    intercept: float

    @classmethod
    def of(cls, parts: Iterable[tuple[Dictionary, Floats]], intercept: float) -> Self:
        """The sum of some dictionaries' functions, without their unused columns."""
        terms: list[Term] = []
        coefs = []
        for dictionary, coef in parts:
            support = np.flatnonzero(coef)
            terms += filter(len, dictionary.take(support).terms)
            coefs.append(coef[support])
        return cls(Dictionary(tuple(terms)), np.concatenate(coefs), intercept)

    def __call__(self, rows: Floats) -> Floats:
        if not len(self.coef):
            return np.full(len(rows), self.intercept)
        return self.intercept + Design.of(self.dictionary, rows).dot(self.coef)


@dataclass(frozen=True, eq=False)
class Predictor:
    """One curve for each quantile, over the transformed features.

    Attributes
    ----------
    y_center, y_scale : float
        A prediction is y_center + y_scale * curve.
    """

    features: Features
    quantiles: Floats
    curves: tuple[Curve, ...]
    y_center: float
    y_scale: float

    def predict(self, X: Floats) -> Floats:
        """Rows by quantiles. Sorting each row uncrosses the curves, and never raises the loss."""
        rows = self.features.transform(X)
        values = np.sort(np.column_stack([curve(rows) for curve in self.curves]), axis=1)
        return self.y_center + self.y_scale * values[:, self.quantiles.argsort().argsort()]
