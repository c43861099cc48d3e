"""The path of the L1 "data sparsity" problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import validation
from .._types import Floats, Ints, Kernel, freeze
from ..columns.design import BLOCK_ENTRIES, Design
from ..solvers.lines import Lines
from ..solvers.simplex import SimplexSolver
from ..solvers.status import DEFAULT_MAX_MEMORY, Status
from ..solvers.trace import Trace
from ..threads import one_blas_thread
from .arguments import make_problem
from .extent import Limits, follow_to
from .fit import Fit
from .path import Path
from .problem import Problem
from .residuals import SHORTEST_RUN
from .stages import Stages


class LoggedCoefficients:
    """The coefficients of a path that the simplex logged."""

    problem: Problem
    coefs: Lines
    s: Floats

    @cached_property
    def coef(self) -> sparse.csr_array:
        """Breakpoints by centres, built on first use."""
        coef = self.coef_at(np.arange(len(self.s)))
        coef.sort_indices()  # SciPy would otherwise do so later, in place
        freeze(coef.data, coef.indices, coef.indptr)
        return coef

    @cached_property
    def linear_coef(self) -> Floats:
        """Breakpoints by the features in `linear`."""
        count = len(self.problem.dictionary)
        coef = self.all_coef_at(np.arange(len(self.s)))[:, count:].toarray()
        freeze(coef)
        return coef

    def coef_at(self, indices: Ints) -> sparse.csr_array:
        """The coefficients of some breakpoints: breakpoints by centres."""
        coef = self.all_coef_at(indices)
        return coef[:, : len(self.problem.dictionary)] if len(self.problem.linear) else coef

    @cached_property
    def _lines(self) -> Ints:
        """For each breakpoint, its line in `coefs`."""
        return np.arange(len(self.s))

    def all_coef_at(self, indices: Ints) -> sparse.csr_array:
        problem = self.problem
        return self.coefs.take(self._lines[indices], problem.solved_columns, len(problem.columns))

    def _coefficients(self, index: int) -> tuple[Floats, Floats]:
        """Of the centres, and of the linear features."""
        problem, (ids, values) = self.problem, self.coefs.line(self._lines[index])
        coef, count = np.zeros(problem.column_prices.shape[1]), len(problem.dictionary)
        coef[problem.solved_columns[ids]] = values
        return coef[:count], coef[count:]


@dataclass(frozen=True, eq=False, repr=False)
class SolutionPath(LoggedCoefficients, Path):
    """The exact, piecewise-linear path (b(s), alpha(s)). `solution_path` builds it.

    `s` rises strictly from 0. `lam[t]` is the rate at which the loss falls after breakpoint t.
    """

    penalty = "l1"

    coefs: Lines

    def _fit_at(self, name: str, value: float) -> Fit:
        return self._at_budget(value) if name == "s" else self._at_penalty(value)

    def breakpoint(self, index: int) -> Fit:
        index = range(len(self))[index]
        return self._fit(index, self.lam[index], self._dual(index))

    @one_blas_thread()
    def predict_at(self, rows: Floats, name: str, values: Floats) -> Floats:
        problem, (left, share) = self.problem, self._locate(name, values)
        design = Design.of(problem.columns, rows).take(columns=problem.solved_columns)
        design, order = design.centred(problem.origins).with_intercept(), np.argsort(left)
        out = np.empty((len(values), len(rows)))
        for part in (order[run] for run in self.runs(len(values))):
            between = np.flatnonzero(share[part])
            used, places = np.unique(
                np.append(left[part], left[part[between]] + 1), return_inverse=True
            )
            columns, ends = self.centred_coef(used)
            coef, following = ends[places[: len(part)]], ends[places[len(part) :]]
            coef[between] += share[part[between], None] * (following - coef[between])
            for block, matrix in design.take(columns=columns).blocks():
                out[part, block[0] : block[-1] + 1] = coef @ matrix.T
        return out.T

    def runs(self, count: int | None = None) -> Iterator[Ints]:
        """The breakpoints, or `count` other fits, in runs whose dense coefficients fit a block."""
        count = len(self) if count is None else count
        size = max(BLOCK_ENTRIES // len(self.problem.solved_columns), SHORTEST_RUN)
        return (np.arange(start, min(start + size, count)) for start in range(0, count, size))

    def centred_coef(self, indices: Ints) -> tuple[Ints, Floats]:
        """The columns that some rising breakpoints use, and the breakpoints by those columns.

        They are columns of the solver's design, whose last is the intercept.
        """
        origins = self.problem.origins
        ids, coef = self.coefs.dense(indices, len(origins))
        intercept = self.intercept[indices] + coef @ origins[ids]
        return np.append(ids, len(origins)), np.column_stack([coef, intercept])

    def _locate(self, name: str, values: Floats) -> tuple[Ints, Floats]:
        """For each budget or penalty: a breakpoint, and the share of the way to the next."""
        if name == "lam":
            left = np.searchsorted(-self.lam, -values).clip(max=len(self) - 1)
            return left, np.zeros(len(values))
        left = self.s.searchsorted(values, side="right") - 1
        lengths = self.s[np.minimum(left + 1, len(self) - 1)] - self.s[left]
        share = np.divide(values - self.s[left], lengths, np.zeros(len(left)), where=lengths > 0)
        return left, share

    @cached_property
    def _entry_lam(self) -> Floats | None:
        """For each of a lasso's columns, the lam at which it first enters; 0 if it never does."""
        if not self.problem.is_lasso:
            return None
        solved, entry = self.problem.solved_columns, np.zeros(len(self.problem.columns))
        lams = np.concatenate([[np.inf], self.lam[:-1], [0.0]])
        entry[solved] = lams[self.coefs.first_lines(len(solved) + 1)[:-1]]
        return entry

    def _at_budget(self, s: float) -> Fit:
        (index,), (share,) = (part.tolist() for part in self._locate("s", np.array([s])))
        if not share:
            return self.breakpoint(index)
        loss, intercept = (
            float((1 - share) * values[index] + share * values[index + 1])
            for values in (self.loss, self.intercept)
        )
        ends = zip(self._coefficients(index), self._coefficients(index + 1), strict=True)
        coef, linear_coef = ((1 - share) * left + share * right for left, right in ends)
        # Inside a segment the budget fixes one coefficient, and interpolated rows fix the others.
        n_free = np.count_nonzero(coef) + np.count_nonzero(linear_coef)
        n_free += self.problem.free_intercept or intercept != 0
        lam, df = float(self.lam[index]), max(int(n_free) - 1, 0)
        return self._new_fit(s, lam, loss, df, intercept, coef, self._dual(index), linear_coef)

    def _at_penalty(self, lam: float) -> Fit:
        index = int(np.argmax(self.lam <= lam))
        dual = self._dual(index)
        if index > 0:  # the duals of both neighbouring segments are optimal here
            share = (lam - self.lam[index]) / (self.lam[index - 1] - self.lam[index])
            dual += share * (self._dual(index - 1) - dual)
        return self._fit(index, lam, dual)

    def _fit(self, index: int, lam: float, dual: Floats) -> Fit:
        s, loss, intercept = (float(v[index]) for v in (self.s, self.loss, self.intercept))
        df, (coef, linear_coef) = int(self.df[index]), self._coefficients(index)
        return self._new_fit(s, float(lam), loss, df, intercept, coef, dual, linear_coef)

    def _new_fit(
        self,
        s: float,
        lam: float,
        loss: float,
        df: int,
        intercept: float,
        coef: Floats,
        dual: Floats,
        linear_coef: Floats,
    ) -> Fit:
        return Fit(
            self.problem,
            "l1",
            s,
            lam,
            loss,
            df,
            intercept,
            coef,
            dual,
            linear_coef=linear_coef,
            entry_lam=self._entry_lam,
        )

    def _dual(self, index: int) -> Floats:
        if self.loss[index] == 0:
            return np.zeros(len(self.problem.y))
        return self.problem.merged.spread(self.duals.at(np.array([index]), self.quantile)[0])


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
    linear: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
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
        It may be a data frame with text, categories, booleans and dates, but no missing values.
    y : array-like of shape (n_rows,)
    quantile : float, strictly between 0 and 1
    kernel : "gaussian", "laplacian", "matern", "precomputed" or callable
        exp(-d^2 / 2), exp(-d) or Matern 3/2, with d the Euclidean distance in bandwidths; or a
        function (X, Z) -> matrix. With "precomputed", the columns of X are the model's columns.
    bandwidth : float or array-like of shape (n_features,), optional
        For the built-in kernels. By default, one for each feature is learned from X and y.
    intercept : "penalized" or "free"
        Whether abs(b) counts against the budget.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is the row twice, and a weight of 0 is no row.
    centers : int or array-like of int, optional
        A number of well-spread rows, or row indices. The default is every row.
    linear : list of names or indices, optional
        Features that enter only linearly, and unpenalised. The path starts at their fit. Each
        level of a factor is contrasted with the first.
    penalty_factor : array-like of shape (n_centers,), optional
        The budget is the sum of these times abs(alpha). 0 is unpenalised. With "precomputed", it
        may also be a dict by name.
    max_df : "auto", int or None
        End at the first breakpoint with this df. None is the whole path, at any cost. So is "auto"
        on up to 1,000 rows, or if that is cheap; else it ends past the range of `select`.
    max_s : float, optional
        End at this budget.
    max_memory : float or None
        Bytes for the stored path and the solver's matrices. The path ends there, with a warning.
    progress : bool
        Show a progress bar once a run has lasted two seconds.
    """
    limits = Limits.checked(max_df, max_s)
    max_memory = validation.check_limit(max_memory, "max_memory")
    problem = make_problem(
        X, y, quantile, kernel, bandwidth, intercept, sample_weight, centers, linear, penalty_factor
    )
    stages = l1_stages(problem, max_memory)
    return follow_to(stages, limits, progress)


def simplex_input(problem: Problem) -> tuple[Design, Floats, Floats, Floats]:
    """The design, y, weights and prices of the merged rows, with the intercept as a last column."""
    merged, intercept = problem.merged, np.full((2, 1), float(not problem.free_intercept))
    prices = np.concatenate([problem.column_prices.take(problem.solved_columns, 1), intercept], 1)
    return problem.design().with_intercept(), problem.y[merged.rows], merged.weights, prices


def l1_stages(problem: Problem, max_memory: float) -> Stages[SolutionPath]:
    design, y, weights, prices = simplex_input(problem)
    solver = SimplexSolver(design, y, weights, problem.quantile, prices, max_memory)
    return Stages(problem, solver, _collect)


def intercepts(problem: Problem, trace: Trace) -> Floats:
    """For the columns as they were given. The solver's are less their origins."""
    if not problem.origins.any():
        return trace.intercept
    return trace.intercept - trace.coefs.dot(problem.origins)


def _collect(problem: Problem, solver: SimplexSolver, status: Status) -> SolutionPath:
    s, lam, _, loss, df, _, coefs, duals = trace = solver.trace()
    return SolutionPath(problem, status, s, df, intercepts(problem, trace), duals, lam, loss, coefs)
