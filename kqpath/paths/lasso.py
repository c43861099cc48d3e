"""The lasso: the L1 path of a linear model, with named and standardised columns.

Standardising a column is the same as pricing it at its standard deviation. So the path keeps the
user's columns, and its coefficients are in their units.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints
from ..columns.bandwidth import is_constant
from ..columns.design import CACHED_ENTRIES, Design
from ..columns.terms import Dictionary, Term
from ..compiled.jit import entry
from ..frames.table import MOST_DENSE_BYTES
from ..solvers.status import DEFAULT_MAX_MEMORY
from ..weighted import rounded
from .arguments import coded_data, feature_factors, refuse_collinear
from .extent import Limits, follow_to
from .l1 import SolutionPath, l1_stages
from .problem import Problem

# Standardised columns are equal if they agree to within their rounding, which is the first of these
# times their distance from 0, and at most the second.
_ROUNDING, _MOST_ROUNDING = 16 * np.finfo(np.float64).eps, 1e-6
# Only a column that varies by less than this share of its size can be a rounded constant.
_NARROW = 1e-5
_FEWEST_COLUMNS = 128  # that are standardised together, since X is stored by rows


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    quantile: float = 0.5,
    *,
    standardize: bool = True,
    penalty_factor: ArrayLike | Mapping[Any, float] | None = None,
    sample_weight: ArrayLike | None = None,
    max_df: int | str | None = "auto",
    min_lam: float | None = None,
    max_s: float | None = None,
    max_memory: float | None = DEFAULT_MAX_MEMORY,
    progress: bool = True,
) -> SolutionPath:
    """Minimise the mean check loss of b + X @ coef plus lam * s, exactly, for every lam.

    The intercept b is free, and s is the L1 norm of the standardised coefficients. The
    coefficients themselves are in the units of X and y.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
        Without missing values. Each level of a factor is contrasted with the first. A constant
        column, or one that repeats an earlier one in any units, has a coefficient of 0.
    y : array-like of shape (n_rows,)
    quantile : float, strictly between 0 and 1
    standardize : bool
        Whether s counts each coefficient times its column's weighted standard deviation.
    penalty_factor : dict by name, or array-like of shape (n_features,), optional
        A further factor on each feature's part of s; 1 by default. 0 is unpenalised, and
        infinity leaves the feature out.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is the row twice, and a weight of 0 is no row.
    max_df : "auto", int or None
        End at the first breakpoint with this df, which counts the intercept. None is the whole
        path. So is "auto", unless that is costly; then it ends once the fits clearly overfit.
    min_lam, max_s : float, optional
        End at the first breakpoint with this penalty or less, or at this budget.
    max_memory : float or None
        Bytes for the stored path and the solver's matrices. The path ends there, with a warning.
    progress : bool
        Show a progress bar once a run has lasted two seconds.
    """
    limits = Limits.checked(max_df, max_s, min_lam)
    max_memory = validation.check_limit(max_memory, "max_memory")
    problem = lasso_problem(X, y, quantile, standardize, penalty_factor, sample_weight)
    return follow_to(l1_stages(problem, max_memory), limits, progress)


def lasso_problem(
    X: Any, y: Any, quantile: float, standardize: bool, penalty_factor: Any, sample_weight: Any
) -> Problem:
    """Check the arguments of `lasso_path`."""
    quantile = validation.check_fraction(quantile, "quantile")
    standardize = validation.check_flag(standardize, "standardize")
    _check_size(getattr(X, "shape", ()))
    data = coded_data(X, y, sample_weight, "precomputed", None)
    owner, columns = data.coding.owner, np.arange(data.X.shape[1])
    factors = feature_factors(penalty_factor, data, np.arange(owner[-1] + 1))
    problem = data.problem(quantile, True, Dictionary((Term.linear(columns),)), columns, owner)

    deviations, fingerprints = column_deviations(problem)
    prices = np.ones(len(columns)) if factors is None else factors[owner]
    varies = deviations > 0
    if standardize:
        prices[varies] *= deviations[varies]
    # What cannot take a coefficient is barred, so that a path of constant columns still has one.
    costs = np.divide(prices, deviations, out=np.full(len(prices), np.inf), where=varies)
    distances = np.abs(problem.X[problem.merged.rows[0]]) / np.where(varies, deviations, np.inf)
    rounding = np.minimum(_ROUNDING * (distances + len(problem.y) ** 0.5), _MOST_ROUNDING)
    usable = _cheapest_of_equals(costs, fingerprints, rounding)
    prices = np.where(np.isin(columns, usable), prices, np.inf)
    problem = problem.with_model(
        candidates=usable if len(usable) else columns[:1],
        prices=np.array([prices, prices]),
        is_lasso=True,
    )
    refuse_collinear(problem)
    return problem


def column_deviations(problem: Problem) -> tuple[Floats, Floats]:
    """The weighted standard deviation of each of a lasso's columns, which is 0 for a constant.

    Also two random projections of each standardised column, by which equal ones can be told.
    """
    design = Design.of(problem.dictionary, problem.X).take(problem.merged.rows)
    (n_rows, n_columns), weights = design.shape, problem.merged.weights
    probes = np.random.default_rng(0).normal(size=(2, n_rows))
    size = max(CACHED_ENTRIES // n_rows, _FEWEST_COLUMNS)
    parts = np.split(np.arange(n_columns), range(size, n_columns, size))
    found = (_deviations(design.take(columns=part).matrix(), weights, probes) for part in parts)
    deviations, fingerprints = map(np.concatenate, zip(*found, strict=True))
    return deviations, fingerprints


def _deviations(columns: Floats, weights: Floats, probes: Floats) -> tuple[Floats, Floats]:
    """Of some of the columns."""
    sizes, means, squares = np.zeros((3, columns.shape[1]))
    projections = np.zeros((2, columns.shape[1]))
    _moments(columns, weights, probes, sizes, means, squares, projections)
    narrow = np.flatnonzero((sizes > 0) & (sizes <= _NARROW * np.abs(columns[0])))
    if len(narrow):
        sizes[narrow[is_constant(columns[:, narrow])]] = 0.0
    spread = np.sqrt(squares)
    return spread * sizes, (projections / np.where(spread > 0, spread, 1.0)).T


@entry
def _moments(
    columns: Floats,
    weights: Floats,
    probes: Floats,
    sizes: Floats,
    means: Floats,
    squares: Floats,
    projections: Floats,
) -> None:
    """Of the columns less their first entries. The last two are in units of the sizes."""
    first, of_one, of_other = columns[0], projections[0], projections[1]
    for i in range(len(weights)):
        row, weight = columns[i], weights[i]
        for j in range(len(row)):
            sizes[j] = max(sizes[j], abs(row[j] - first[j]))
            means[j] += weight * (row[j] - first[j])
    for i in range(len(weights)):
        row, root, one, other = columns[i], math.sqrt(weights[i]), probes[0, i], probes[1, i]
        for j in range(len(row)):
            # Divided first, so that no square overflows.
            value = (row[j] - first[j] - means[j]) / (sizes[j] if sizes[j] > 0 else 1.0) * root
            squares[j] += value * value
            of_one[j] += one * value
            of_other[j] += other * value


def _check_size(shape: tuple[int, ...]) -> None:
    """Before anything is copied. The coding of a frame's factors has the same limit."""
    if 8 * math.prod(shape) > MOST_DENSE_BYTES:
        raise ValueError(
            f"X has {math.prod(shape):,} entries, and a lasso takes at most "
            f"{MOST_DENSE_BYTES // 8:,}, zeros included; use a sample of the rows, or leave out "
            "columns that are nearly always 0 or unrelated to y"
        )


def _cheapest_of_equals(costs: Floats, fingerprints: Floats, rounding: Floats) -> Ints:
    """The rising columns of finite cost, but only the first cheapest of those that are equal."""
    unsigned = fingerprints * np.where(fingerprints[:, :1] < 0, -1.0, 1.0)
    order = np.flatnonzero(costs < np.inf)
    order = order[np.argsort(unsigned[order, 0])]
    steps = np.abs(np.diff(unsigned[order], axis=0)).max(axis=1)
    is_new = steps > rounding[order[1:]] + rounding[order[:-1]]
    kinds = np.append(0, is_new.cumsum())[: len(order)]
    with np.errstate(divide="ignore"):
        ranked = np.lexsort((order, rounded(np.log(costs[order]))))  # rounding must not decide
    return np.sort(order[ranked[np.unique(kinds[ranked], return_index=True)[1]]])
