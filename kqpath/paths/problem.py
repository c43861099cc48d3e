"""The checked input of a path, and its merged form for the solvers."""

import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints, Kernel
from ..columns.design import Design
from ..columns.geometry import default_bandwidth, distinct_rows, spread_centers, weighted_quantile
from ..columns.terms import RADIAL_KERNELS, Dictionary, Term

MAX_ENTRIES = 4 * 10**10
"""Most rows times centres: a path starts with one pass over that matrix."""


class Merged(NamedTuple):
    """The distinct (x, y) rows of positive weight, in an order set by their values."""

    rows: Ints  # the first row of X for each
    weights: Floats  # their shares of the weight, which sum to 1
    group: Ints  # for each row of X, its position in `rows`; -1 where its weight is 0


@dataclass(frozen=True, eq=False)
class Problem:
    """Data and model of one path.

    Attributes
    ----------
    X, y, sample_weight : ndarray
        As given, in float64.
    dictionary : Dictionary
        One column for each centre.
    candidates : ndarray of int
        The columns that the solver may use: distinct, and not on a row of weight 0.
    centers : ndarray of int or None
        For each column, its row of X (its column of X for a precomputed kernel). None for a
        dictionary of several terms.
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

    @cached_property
    def merged(self) -> Merged:
        rows, totals, group = distinct_rows(np.column_stack([self.X, self.y]), self.sample_weight)
        return Merged(rows, totals / totals.sum(), group)

    @cached_property
    def n_samples(self) -> float:
        """The n of the criteria: the sum of the weights, or Kish's effective size if larger."""
        shares = self.sample_weight / self.sample_weight.max()
        return float(max(self.sample_weight.sum(), shares.sum() ** 2 / (shares**2).sum()))

    @cached_property
    def constant_loss(self) -> float:
        """The best constant's loss."""
        y, weights = self.y[self.merged.rows], self.merged.weights
        best = weighted_quantile(y, self.quantile, weights)
        return check_loss(y - best, self.quantile, weights)

    def design(self) -> Design:
        """The matrix of the merged rows and the candidate columns."""
        design = Design.of(self.dictionary, self.X).take(self.merged.rows, self.candidates)
        return design.stored_if_small() if design.functions else design

    def check_new_rows(self, X: ArrayLike) -> Floats:
        """Rows to predict, checked against the rows that were fitted."""
        names, rows = validation.column_names(X), validation.as_matrix(X)
        if rows.shape[1] != self.X.shape[1]:
            raise ValueError(
                f"X has {rows.shape[1]} columns, but the path was fitted on {self.X.shape[1]}"
            )
        if names and self.feature_names and names != self.feature_names:
            raise ValueError(
                f"X has the columns {names}, but the path was fitted on {self.feature_names}"
            )
        return rows


def check_loss(residual: Floats, quantile: float, weights: Floats | None = None) -> float:
    """The weighted mean check (pinball) loss."""
    losses = np.maximum(quantile * residual, (quantile - 1) * residual)
    return float(losses.mean() if weights is None else (losses * weights).sum() / weights.sum())


def make_problem(
    X: ArrayLike,
    y: ArrayLike,
    quantile: float,
    kernel: Kernel,
    bandwidth: ArrayLike | None,
    intercept: str,
    sample_weight: ArrayLike | None,
    centers: int | ArrayLike | None,
) -> Problem:
    """Check the arguments that both path functions take."""
    quantile = validation.check_fraction(quantile, "quantile")
    validation.check_choice(intercept, "intercept", ("penalized", "free"))
    if not callable(kernel):
        validation.check_choice(kernel, "kernel", (*RADIAL_KERNELS, "precomputed"))
    names, X = validation.column_names(X), validation.as_matrix(X)
    y = validation.as_vector(y, "y", len(X))
    weights = validation.as_weights(sample_weight, len(X))
    precomputed = isinstance(kernel, str) and kernel == "precomputed"

    scales = _scales(bandwidth, kernel, X, weights)
    indices = _center_indices(centers, X, scales, weights, precomputed)
    if precomputed:
        term, candidates = Term.linear(indices), np.arange(len(indices))
    else:
        term = Term.of_kernel(kernel, X[indices], scales)
        usable = weights if centers is None else np.ones(len(indices))
        candidates = distinct_rows(term.centers, usable)[0]
    if np.count_nonzero(weights) * len(candidates) > MAX_ENTRIES:
        raise ValueError(
            f"{np.count_nonzero(weights):,} rows times {len(candidates):,} centres is more than "
            f"the limit of {MAX_ENTRIES:.0e}; use fewer centres, such as centers=500, which "
            "still keeps every row in the loss"
        )
    free = intercept == "free"
    return Problem(X, y, weights, quantile, free, Dictionary((term,)), candidates, indices, names)


def _center_indices(
    centers: int | ArrayLike | None,
    X: Floats,
    scales: Floats | None,
    weights: Floats,
    precomputed: bool,
) -> Ints:
    available = X.shape[1] if precomputed else len(X)
    if centers is None:
        return np.arange(available)
    if isinstance(centers, bool) or not isinstance(centers, numbers.Integral):
        return validation.as_indices(centers, "centers", available)
    if precomputed:
        raise ValueError('centers must be column indices, not a count, with kernel="precomputed"')
    points = X if scales is None else X * (scales.min() / scales)  # as the kernel sees them
    return spread_centers(points, weights, int(validation.check_positive(centers, "centers")))


def _scales(
    bandwidth: ArrayLike | None, kernel: Kernel, X: Floats, weights: Floats
) -> Floats | None:
    if not (isinstance(kernel, str) and kernel in RADIAL_KERNELS):
        if bandwidth is not None:
            raise ValueError(f"bandwidth applies only to the kernels {', '.join(RADIAL_KERNELS)}")
        return None
    if bandwidth is None:
        bandwidth = default_bandwidth(X, weights)
    return validation.as_scales(bandwidth, X.shape[1])
