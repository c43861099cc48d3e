"""The checked input of a path, and its merged form for the solvers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._types import Floats, Ints
from ..columns.design import BLOCK_ENTRIES, Design
from ..columns.terms import Dictionary, Term
from ..frames import FeatureCoding
from ..weighted import best_constant, distinct_rows, sample_size
from . import wild

MAX_ENTRIES = 4 * 10**10
"""Most rows times centres: a path starts with one pass over that matrix."""

_CENTRING_ROWS = 32  # their median lies well within the column's spread


class Merged(NamedTuple):
    """The distinct (x, y) rows of positive weight, in an order set by their values."""

    rows: Ints  # the first row of X for each
    weights: Floats  # their shares of the weight, which sum to 1
    group: Ints  # for each row of X, its position in `rows`; -1 where its weight is 0

    def spread(self, theta: Floats) -> Floats:
        """From the merged rows to those of X."""
        return np.where(self.group >= 0, theta[self.group], 0.0)


@dataclass(frozen=True, eq=False)
class Problem:
    """Data and model of one path.

    Attributes
    ----------
    X, y, sample_weight : ndarray
        As given, in float64, but that X has codes or indicator columns for its factors.
    dictionary : Dictionary
        One column for each centre.
    candidates : ndarray of int
        The columns that the solver may use: distinct, and not on a row of weight 0.
    centers : ndarray of int or None
        For each column, its row of X (its column of X for a precomputed kernel). None for a
        dictionary of several terms.
    feature_names : tuple of str or None
        One for each column of X.
    prices : ndarray of shape (2, n_centers) or None
        What a positive and a negative coefficient of 1 take from the budget: 0 is unpenalised,
        and infinity bars that sign. None is 1 throughout.
    linear : ndarray of int
        Columns of X that are further, unpenalised columns of the model.
    coding : FeatureCoding or None
        How X was made from the user's features. None if they were all numbers.
    is_lasso : bool
        Whether the columns are features, and not the values of a kernel.
    y_name : str
        For plots. A file or a pickle does not keep it.
    """

    X: Floats
    y: Floats
    sample_weight: Floats
    quantile: float
    free_intercept: bool
    dictionary: Dictionary
    candidates: Ints
    centers: Ints | None = None
    feature_names: tuple[str, ...] | None = None
    prices: Floats | None = None
    linear: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    coding: FeatureCoding | None = None
    is_lasso: bool = False
    y_name: str = "y"

    def with_model(self, **changes: Any) -> Self:
        """Another model of the same rows, which are not merged again."""
        problem = replace(self, **changes)
        vars(problem)["merged"] = self.merged
        return problem

    def on_rows(self, positions: Ints, weights: Floats) -> Self:
        """The same model of some rising merged rows, with new weights."""
        rows, group = self.merged.rows[positions], np.full(len(self.y), -1)
        group[rows] = np.arange(len(rows))
        problem = replace(self, sample_weight=np.zeros(len(self.y)))
        problem.sample_weight[rows] = weights
        vars(problem)["merged"] = Merged(rows, weights / weights.sum(), group)
        return problem

    @cached_property
    def features(self) -> FeatureCoding:
        """How the user's features are read, also if they were all numbers."""
        return self.coding or FeatureCoding.of_numbers(self.feature_names, self.X.shape[1])

    @property
    def linear_names(self) -> list[str]:
        names = self.features.names
        return [names[column] for column in self.linear]

    @property
    def bandwidth(self) -> float | Floats | None:
        """A built-in kernel's bandwidth for each of the user's features, or the one for all."""
        term = self.dictionary.terms[0]
        if not term.is_radial:
            return None
        if np.ptp(term.scales) == 0:
            return float(term.scales[0])
        owner = self.features.owner[term.features]
        return term.scales[np.diff(owner, prepend=-1) != 0]

    @cached_property
    def columns(self) -> Dictionary:
        """The centres, and then the linear features."""
        if not len(self.linear):
            return self.dictionary
        return Dictionary((*self.dictionary.terms, Term.linear(self.linear)))

    @cached_property
    def column_prices(self) -> Floats:
        prices = np.ones((2, len(self.dictionary))) if self.prices is None else self.prices
        return np.concatenate([prices, np.zeros((2, len(self.linear)))], axis=1)

    @cached_property
    def solved_columns(self) -> Ints:
        """Those of `columns` that the solver sees, in its order."""
        return np.append(self.candidates, len(self.dictionary) + np.arange(len(self.linear)))

    @cached_property
    def merged(self) -> Merged:
        rows, totals, group = distinct_rows(np.column_stack([self.X, self.y]), self.sample_weight)
        return Merged(rows, totals / totals.sum(), group)

    @cached_property
    def n_samples(self) -> float:
        """The n of the criteria."""
        return sample_size(self.sample_weight)

    @cached_property
    def constant_loss(self) -> float:
        """The best constant's loss."""
        return best_constant(self.y[self.merged.rows], self.quantile, self.merged.weights)[1]

    @cached_property
    def wild_excess(self) -> Floats:
        """For each merged row, the part of a wild y that selection ignores; 0 for the others."""
        return wild.wild_excess(self)

    @cached_property
    def winsorized_y(self) -> Floats:
        """y of the merged rows, without that part."""
        return self.y[self.merged.rows] - self.wild_excess

    @cached_property
    def winsorized_constant_loss(self) -> float:
        return best_constant(self.winsorized_y, self.quantile, self.merged.weights)[1]

    @cached_property
    def origins(self) -> Floats:
        """For each solved column, a value that a lasso's free intercept takes up.

        A column far from 0 is nearly the intercept's own. A median keeps whole numbers whole.
        """
        if not (self.is_lasso and self.free_intercept):
            return np.zeros(len(self.solved_columns))
        rows = self.merged.rows[:: len(self.merged.rows) // _CENTRING_ROWS + 1]
        sample = Design.of(self.columns, self.X).take(rows, self.solved_columns).matrix()
        return np.sort(sample, axis=0)[len(rows) // 2]

    def design_on(self, rows: Ints | None) -> Design:
        """The matrix of some rows of X, or of all, and the solved columns less their origins."""
        design = Design.of(self.columns, self.X).take(rows, self.solved_columns)
        return design.centred(self.origins)

    def design(self) -> Design:
        """That of the merged rows."""
        design = self.design_on(self.merged.rows)
        rows, columns = design.shape
        if design.functions:
            return design.stored() if rows * columns <= BLOCK_ENTRIES else design
        # A tall lasso's rows are read again and again, which is quicker in their stored order.
        return design.stored() if self.is_lasso and rows > columns else design

    @cached_property
    def column_features(self) -> Ints:
        """For each of `columns`, the column of X that it is, or -1 for a kernel's."""
        terms = self.columns.terms
        return np.concatenate(
            [t.features if t.kind == "linear" else np.full(len(t), -1) for t in terms]
        )

    def column_names(self, columns: Ints, unnamed: str = "x") -> list[str]:
        """For some of `columns`: a feature's name, or the row or the index of a centre."""
        read = self.column_features
        names = self.feature_names or [f"{unnamed}{j}" for j in range(self.X.shape[1])]
        return [
            names[read[column]]
            if read[column] >= 0
            else f"centre {column if self.centers is None else self.centers[column]}"
            for column in columns.tolist()
        ]

    @property
    def column_noun(self) -> str:
        return "columns" if self.is_lasso else "centres"

    def __str__(self) -> str:
        terms = self.dictionary.terms
        kind = "lasso" if self.is_lasso else f"{terms[0].kind} kernel"
        model = kind if len(terms) == 1 else f"{len(terms)} terms"
        if len(terms) == 1 and (bandwidth := self.bandwidth) is not None:
            model += ", bandwidth " + ", ".join(f"{h:.4g}" for h in np.ravel(bandwidth))
        if len(self.linear):
            model += f", {len(self.linear)} linear"
        return (
            f"{len(self.y):,} rows, {len(self.dictionary):,} {self.column_noun}, {model}, "
            f"{'free' if self.free_intercept else 'penalized'} intercept"
        )
