"""A fitted sparse model: the active columns of each quantile's curve."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, NoReturn, Self

import numpy as np

from ..._types import Floats, Ints
from ...columns.design import Design
from ...columns.terms import Dictionary, Term
from ...frames import Encoding
from ...paths.fit import Fit, Penalty
from ...paths.path import Path
from ..settings import positions_among
from .inputs import SparseInputs
from .terms import Bandwidth, PricedDictionary


class Component(NamedTuple):
    """The part of a curve that comes from one path: a weighted sum of fits, each plus `shift`.

    The fits are those at the rising `budgets`.
    """

    columns: PricedDictionary
    budgets: Floats
    weights: Floats
    shift: float


@dataclass(frozen=True, eq=False)
class SparseCurve:
    """f = intercept + (the columns of `dictionary`) @ coef, with no coefficient that is zero."""

    dictionary: Dictionary
    coef: Floats
    intercept: float

    @classmethod
    def average(cls, parts: Iterable[tuple[Component, list[Fit]]]) -> Self:
        """The weighted sum of some fits on each of some paths."""
        terms: list[Term] = []
        coefs, intercept = [], 0.0
        for (_, _, weights, shift), fits in parts:
            coef = weights @ [fit.coef for fit in fits]
            intercept += float(weights @ [fit.intercept + shift for fit in fits])
            support = np.flatnonzero(coef)
            terms += filter(len, fits[0].problem.dictionary.take(support).terms)
            coefs.append(coef[support])
        return cls(Dictionary(tuple(terms)), np.concatenate(coefs), intercept)

    def __call__(self, rows: Floats) -> Floats:
        if not len(self.coef):
            return np.full(len(rows), self.intercept)
        return self.intercept + Design.of(self.dictionary, rows).dot(self.coef)

    def slopes(self, n_features: int) -> Floats:
        """The coefficient of each feature's linear column."""
        slopes = np.zeros(n_features)
        for term, start in zip(self.dictionary.terms, self.dictionary.bounds, strict=False):
            if term.kind == "linear":
                slopes[term.features] += self.coef[start : start + len(term)]
        return slopes


@dataclass(frozen=True, eq=False)
class SparseModel:
    """One curve for each of some rising quantiles.

    Attributes
    ----------
    linear : ndarray of int
        The unpenalised features.
    bandwidths, budgets, paths
        For each quantile, the point of a path that is its curve, or is nearest to an averaged one.
    components : list of list of Component
        For each quantile, what a refit keeps fixed. Like `paths`, it is empty in a compact model.
    """

    encoding: Encoding
    inputs: SparseInputs
    penalty: Penalty
    quantiles: Floats
    linear: Ints
    curves: list[SparseCurve]
    bandwidths: list[Bandwidth]
    budgets: Floats
    paths: list[Path]
    components: list[list[Component]]
    selection_results: dict[str, Floats]
    has_distribution: ClassVar[bool] = False
    exact_range: ClassVar[Floats] = np.array([-np.inf, np.inf])

    @property
    def used_features(self) -> Ints:
        return np.unique(self.encoding.owner)

    def bandwidths_of(self, n_features: int) -> Floats:
        return np.array(self.bandwidths)

    def linear_coef_at(self, quantiles: Floats) -> Floats:
        slopes = [curve.slopes(len(self.inputs.low))[self.linear] for curve in self.curves]
        return self.inputs.y_scale * np.array(slopes)[curve_positions(self.quantiles, quantiles)]

    def predict(self, codes: Floats, quantiles: Floats, smooth: bool = False) -> Floats:
        """Rows by quantiles. Sorting each row uncrosses the curves, and never raises the loss."""
        rows = self.inputs.transform(self.encoding.encode(codes))
        values = np.sort(np.column_stack([curve(rows) for curve in self.curves]), axis=1)
        values = values[:, curve_positions(self.quantiles, quantiles)]
        return self.inputs.y_center + self.inputs.y_scale * values

    def cdf(self, codes: Floats, y: Floats) -> Floats:
        _refuse("fits single quantiles, not a distribution", "many levels")

    def z_score(self, codes: Floats, y: Floats) -> Floats:
        return self.cdf(codes, y)

    def compact(self) -> Self:
        return replace(self, paths=[], components=[], selection_results={})


def curve_positions(fitted: Floats, wanted: Floats) -> Ints:
    if (positions := positions_among(fitted, wanted)) is None:
        _refuse(f"has curves only at the quantiles {fitted.tolist()}", "those you need")
    return positions


def _refuse(limit: str, levels: str) -> NoReturn:
    raise ValueError(
        f"the sparse model {limit}. Fit it with quantile=[...] listing {levels}, or fit the "
        "default model, which gives every quantile: KernelQuantileRegressor(quantile) with no "
        "kernel, bandwidth, terms, s, centers, penalty or selection"
    )
