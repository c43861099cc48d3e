"""The path of the L1 "data sparsity" problem."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import validation
from .._types import Floats, Ints, Kernel, freeze
from ..solvers.simplex import Follower
from ..solvers.status import DEFAULT_MAX_MEMORY, Status
from .extent import check_max_df, follow_to
from .fit import Fit
from .path import Path, warn_if_out_of_memory
from .problem import Problem, make_problem


@dataclass(frozen=True, eq=False, repr=False)
class SolutionPath(Path):
    """The exact, piecewise-linear path (b(s), alpha(s)). `solution_path` builds it.

    `s` rises strictly from 0. `lam[t]` is the rate at which the loss falls after breakpoint t.

    Attributes
    ----------
    coef : scipy.sparse.csr_array of shape (n_breakpoints, n_centers)
    """

    penalty = "l1"

    coef: sparse.csr_array

    def __post_init__(self) -> None:
        super().__post_init__()
        self.coef.sort_indices()  # SciPy would otherwise do so later, in place
        freeze(self.coef.data, self.coef.indices, self.coef.indptr)

    def at(self, s: float | None = None, *, lam: float | None = None) -> Fit:
        """The exact fit at the budget s, or the minimiser of loss + lam * (budget spent).

        Past the end of a complete path this is its last fit. Past any other end it is an error.
        """
        name, value = self._checked_position(s, lam)
        return self._at_budget(value) if name == "s" else self._at_penalty(value)

    def breakpoint(self, index: int) -> Fit:
        index = range(len(self))[index]
        return self._fit(index, self.lam[index], self._dual(index))

    def coef_at(self, indices: Ints) -> sparse.csr_array:
        return self.coef[indices]

    def _at_budget(self, s: float) -> Fit:
        index = int(self.s.searchsorted(s, side="right")) - 1
        if s == self.s[index] or index == len(self) - 1:
            return self.breakpoint(index)
        share = (s - self.s[index]) / (self.s[index + 1] - self.s[index])
        loss, intercept = (
            float((1 - share) * values[index] + share * values[index + 1])
            for values in (self.loss, self.intercept)
        )
        coef = (1 - share) * self._dense_coef(index) + share * self._dense_coef(index + 1)
        # The budget takes the place of one interpolation condition.
        n_free = np.count_nonzero(coef) + (self.problem.free_intercept or intercept != 0)
        df, lam = max(int(n_free) - 1, 0), float(self.lam[index])
        return Fit(self.problem, "l1", s, lam, loss, df, intercept, coef, self._dual(index))

    def _at_penalty(self, lam: float) -> Fit:
        index = int(np.argmax(self.lam <= lam))
        dual = self._dual(index)
        if index > 0:  # the duals of both neighbouring segments are optimal here
            share = (lam - self.lam[index]) / (self.lam[index - 1] - self.lam[index])
            dual += share * (self._dual(index - 1) - dual)
        return self._fit(index, lam, dual)

    def _fit(self, index: int, lam: float, dual: Floats) -> Fit:
        s, loss, intercept = (float(v[index]) for v in (self.s, self.loss, self.intercept))
        df, coef = int(self.df[index]), self._dense_coef(index)
        return Fit(self.problem, "l1", s, float(lam), loss, df, intercept, coef, dual)

    def _dense_coef(self, index: int) -> Floats:
        return _scatter_row(self.coef, index, np.zeros(self.coef.shape[1]))

    def _dual(self, index: int) -> Floats:
        group = self.problem.merged.group
        if self.loss[index] == 0:
            return np.zeros(len(group))
        side, count = self.start_side.copy(), self.n_released[index]
        side[self.released_row[:count]] = self.released_side[:count]  # the last release wins
        theta = _scatter_row(self.basis_dual, index, self.quantile - (side < 0))
        return np.where(group >= 0, theta[group], 0.0)


def _scatter_row(matrix: sparse.csr_array, index: int, out: np.ndarray) -> Floats:
    entries = slice(matrix.indptr[index], matrix.indptr[index + 1])
    out[matrix.indices[entries]] = matrix.data[entries]
    return out


def solution_path(
    X: ArrayLike,
    y: ArrayLike,
    quantile: float = 0.5,
    *,
    kernel: Kernel = "gaussian",
    bandwidth: ArrayLike | None = None,
    intercept: str = "penalized",
    sample_weight: ArrayLike | None = None,
    centers: int | ArrayLike | None = None,
    max_df: int | str | None = "auto",
    max_s: float | None = None,
    max_memory: float | None = DEFAULT_MAX_MEMORY,
    progress: bool = True,
) -> SolutionPath:
    """Minimise the mean check loss within an L1 budget s, exactly, for every s.

    The model is f(x) = b + sum_j alpha_j K(x, centre j), on the data as given.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features) or (n_rows,)
    y : array-like of shape (n_rows,)
    quantile : float, strictly between 0 and 1
    kernel : "gaussian", "laplacian", "matern", "precomputed" or callable
        exp(-d^2 / 2), exp(-d) or Matern 3/2, with d the Euclidean distance in bandwidths; or a
        function (X, Z) -> matrix. With "precomputed", the columns of X are the model's columns.
    bandwidth : float or array-like of shape (n_features,), optional
        For the built-in kernels. The default follows each feature's own scale.
    intercept : "penalized" or "free"
        Whether abs(b) counts against the budget.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is the row twice, and a weight of 0 is no row.
    centers : int or array-like of int, optional
        A number of well-spread rows, or row indices. The default is every row.
    max_df : "auto", int or None
        End at the first breakpoint with this df. None is the whole path, at any cost. So is "auto"
        if that costs no more than on 1,000 rows; else it ends past the range of `select`.
    max_s : float, optional
        End at this budget.
    max_memory : float or None
        Bytes for the stored path and the solver's matrices. The path ends there, with a warning.
    progress : bool
        Show a progress bar once a run has lasted two seconds.
    """
    df_limit = check_max_df(max_df)
    limits = {
        "max_s": validation.check_limit(max_s, "max_s"),
    }
    max_memory = validation.check_limit(max_memory, "max_memory")
    problem = make_problem(X, y, quantile, kernel, bandwidth, intercept, sample_weight, centers)
    follower = start_follower(problem, max_memory)
    path = follow_to(
        lambda df, bar: collect_path(problem, follower, follower.run(df, bar=bar, **limits)),
        problem,
        df_limit,
        progress,
    )
    warn_if_out_of_memory(path)
    return path


def start_follower(problem: Problem, max_memory: float = DEFAULT_MAX_MEMORY) -> Follower:
    """The solver at s = 0, on the merged rows and the candidate columns."""
    merged = problem.merged
    y, free = problem.y[merged.rows], problem.free_intercept
    return Follower(problem.design(), y, merged.weights, problem.quantile, free, max_memory)


def collect_path(problem: Problem, follower: Follower, status: Status) -> SolutionPath:
    """The path so far of a follower from `start_follower`. The follower can still go on."""
    trace = follower.trace()._asdict()
    coef = trace.pop("coef")
    columns = problem.candidates.astype(coef.indices.dtype)[coef.indices]
    shape = (coef.shape[0], len(problem.dictionary))
    coef = sparse.csr_array((coef.data.copy(), columns, coef.indptr), shape=shape)
    return SolutionPath(problem, status, coef=coef, **trace)
