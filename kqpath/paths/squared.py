"""The path of kernel quantile regression with the squared RKHS norm."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import validation
from .._types import Floats, Ints, Kernel, freeze
from ..columns.design import BLOCK_ENTRIES, Design
from ..solvers.quadratic import QuadraticSolver
from ..solvers.status import DEFAULT_MAX_MEMORY, Status
from .arguments import make_problem
from .extent import Limits, follow_to
from .fit import Fit
from .gram import check_gram, check_size, gram_design
from .path import Path
from .problem import Problem
from .stages import Stages

# A larger group of points evaluates fewer kernel columns, but multiplies by more of them.
_POINTS_PER_UPDATE = 64


class _Positions(NamedTuple):
    """Points of a path, each between two breakpoints, which may be the same one."""

    left: Ints
    right: Ints
    dual_share: Floats  # of the way from left to right, in lam
    share: Floats  # the same in 1 / lam, in which the fit and the loss are linear

    def blend(self, values: Floats) -> Floats:
        return values[self.left] + self.share * (values[self.right] - values[self.left])


@dataclass(frozen=True, eq=False, repr=False)
class SquaredNormPath(Path):
    """The exact path of loss + lam * norm^2. `squared_norm_path` builds it.

    `lam` falls strictly from infinity, where s = 0, and is 0 at the end of a complete path. `s`
    is the RKHS norm, and never falls. Between breakpoints the duals are linear in lam, and the
    fit is linear in 1 / lam.
    """

    penalty = "squared_norm"

    @cached_property
    def coef(self) -> sparse.csr_array:
        """Breakpoints by centres, built on first use. Few entries are 0, so it can be large."""
        coef = self.coef_at(np.arange(len(self)))
        freeze(coef.data, coef.indices, coef.indptr)
        return coef

    def _fit_at(self, name: str, value: float) -> Fit:
        lams = self._penalties_at(name, np.array([value]))
        lam, point = float(lams[0]), self._locate(lams)
        left, right = int(point.left[0]), int(point.right[0])
        (intercept,), (coef,), (theta,) = self._solutions_at(point)
        return Fit(
            self.problem,
            "squared_norm",
            s=self._norm_at(lam, point),
            lam=lam,
            loss=float(point.blend(self.loss)[0]),
            df=int(self.df[left] if left == right else self._segment_df(left)),
            intercept=float(intercept),
            coef=coef,
            dual=self.problem.merged.spread(theta),
        )

    def breakpoint(self, index: int) -> Fit:
        return self.at(lam=float(self.lam[index]))

    def coef_at(self, indices: Ints) -> sparse.csr_array:
        parts = (self._coef(self._locate(self.lam[part])) for part in self._split(indices))
        empty = sparse.csr_array((0, len(self.problem.y)))
        return sparse.vstack([empty, *map(sparse.csr_array, parts)], "csr")

    def solutions(self, lams: Floats) -> tuple[Floats, Floats, Floats]:
        """At a few penalties: the intercept, the coefficients and the merged rows' theta."""
        return self._solutions_at(self._locate(lams))

    def _solutions_at(self, points: _Positions) -> tuple[Floats, Floats, Floats]:
        indices, inverse = np.unique([points.left, points.right], return_inverse=True)
        left, right = self._duals(indices)[inverse.reshape(2, -1)]
        theta = left + points.dual_share[:, None] * (right - left)
        is_first = points.left == 0  # the duals are constant above the first finite breakpoint
        theta[is_first] = right[is_first]
        return points.blend(self.intercept), self._coef(points), theta

    def predict_at(self, rows: Floats, name: str, values: Floats) -> Floats:
        lams, out = self._penalties_at(name, values), np.empty((len(values), len(rows)))
        order = np.argsort(lams)  # a small lam magnifies the rounding that builds up
        for part, fits in self.fitted(rows, lams[order]):
            out[order[part]] = fits
        return out.T

    def fitted(self, rows: Floats, lams: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The positions of a few of some sorted penalties at a time, and their fits by coded rows.

        Few duals change between neighbouring penalties, so each sum is an update of the last.
        """
        columns = Design.of(self.problem.dictionary, rows).take(columns=self._distinct_x[1])
        last_duals, last_sums = np.zeros(columns.shape[1]), np.zeros(len(rows))
        for part in self._split(np.arange(len(lams))):
            points = self._locate(lams[part])
            factors, duals = self._factors_and_duals(points)
            changed = np.flatnonzero((duals != last_duals).any(axis=0))
            changes = duals[:, changed] - last_duals[changed]
            blocks = columns.take(columns=changed).blocks()
            sums = np.hstack([changes @ matrix.T for _, matrix in blocks])
            sums += last_sums
            last_duals, last_sums = duals[-1], sums[-1].copy()
            sums *= factors[:, None]
            sums += points.blend(self.intercept)[:, None]
            yield part, sums

    def _penalties_at(self, name: str, values: Floats) -> Floats:
        if name == "lam":
            return values
        right = self.s.searchsorted(values).clip(max=len(self) - 1)
        # s^2 is linear in 1 / lam^2. Ratios keep the squares within range.
        with np.errstate(all="ignore"):
            low, ratio = self.s[right - 1] / self.s[right], self.lam[right] / self.lam[right - 1]
            share = ((values / self.s[right]) ** 2 - low**2) / (1 - low**2)
            lams = self.lam[right] / np.sqrt(ratio**2 + share * (1 - ratio**2))
        lams = lams.clip(self.lam[right], self.lam[right - 1])
        return np.where(values < self.s[right], lams, self.lam[right])

    def _norm_at(self, lam: float, point: _Positions) -> float:
        left, right = point.left[0], point.right[0]
        if self.s[left] == self.s[right]:
            return float(self.s[left])
        ratio = self.lam[right] / self.lam[left]
        share = point.share[0] * (self.lam[right] / lam + ratio) / (1 + ratio)
        return float(np.hypot(np.sqrt(1 - share) * self.s[left], np.sqrt(share) * self.s[right]))

    def _segment_df(self, index: int) -> int:
        if self.s[index + 1] == 0:
            return int(self.df[0])
        return len(self.duals.lines.line(index)[0])

    def _locate(self, lams: Floats) -> _Positions:
        right = len(self) - self.lam[::-1].searchsorted(lams, side="right")
        left = right - (self.lam[right] < lams)
        high, low, inside = self.lam[left], self.lam[right], left < right
        with np.errstate(invalid="ignore"):
            dual_share = np.where(inside, np.where(left > 0, (high - lams) / (high - low), 1), 0)
            share = np.where(inside, dual_share * (low / lams), 0)
        return _Positions(left, right, dual_share, share)

    def _split(self, indices: Ints) -> list[Ints]:
        """Groups of points, each small enough that its duals fit in one block."""
        size = min(BLOCK_ENTRIES // (4 * len(self.problem.y)) + 1, _POINTS_PER_UPDATE)
        return [indices[start : start + size] for start in range(0, len(indices), size)]

    def _duals(self, indices: Ints) -> Floats:
        """Theta on the merged rows, at rising breakpoints."""
        out = self.duals.at(indices, self.quantile)
        # Where nothing is left to fit, the duals are 0.
        out[(self.loss[indices] == 0) & ((self.lam[indices] == 0) | (self.loss[0] == 0))] = 0.0
        return out

    @cached_property
    def _distinct_x(self) -> tuple[Ints, Ints]:
        """For each distinct x: its first merged row, and the centre that takes its coefficient."""
        rows = self.problem.merged.rows
        points = self.problem.X[rows]
        starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
        return starts, np.minimum.reduceat(rows, starts)

    def _factors_and_duals(self, points: _Positions) -> tuple[Floats, Floats]:
        """The coefficients are their product: a factor for each point, and points by distinct x.

        The duals are weighted, and summed over the rows that share an x.
        """
        ends = np.concatenate([points.left, points.right])
        ends -= self.lam[ends] == 0  # the fit stands still on the last segment
        indices, inverse = np.unique(ends, return_inverse=True)
        duals = self._duals(indices)
        duals *= self.problem.merged.weights
        if len(self._distinct_x[0]) < duals.shape[1]:
            duals = np.add.reduceat(duals, self._distinct_x[0], axis=1)
        left, right = inverse.reshape(2, -1)
        factors = (self.s[indices] > 0) / (2 * self.lam[indices])
        if not points.share.any():
            return factors[left], duals[left]
        of_right = points.share * factors[right]
        totals = (1 - points.share) * factors[left] + of_right
        shares = of_right / np.where(totals > 0, totals, 1)
        return totals, duals[left] + shares[:, None] * (duals[right] - duals[left])

    def _coef(self, points: _Positions) -> Floats:
        """Points by centres."""
        factors, duals = self._factors_and_duals(points)
        out = np.zeros((len(factors), len(self.problem.y)))
        out[:, self._distinct_x[1]] = factors[:, None] * duals
        return out

    def _ended_at(self, max_s: float, min_lam: float) -> Self:
        """The path with its last breakpoint moved back to the first limit that it passed."""
        at_max_s = float(self._penalties_at("s", np.array([max_s]))[0])
        lam = max(min_lam, at_max_s if self.s[-1] >= max_s else 0.0)
        status = Status.MIN_LAM if lam == min_lam else Status.MAX_S
        point = self._locate(np.array([lam]))
        left, right = int(point.left[0]), int(point.right[0])
        names = ("s", "lam", "loss", "df", "intercept")
        fields = {name: getattr(self, name)[: right + 1].copy() for name in names}
        n_released = self.duals.n_released[: right + 1].copy()
        rows, theta = self.duals.lines.line(left)
        if left < right:
            ends = self._duals(np.array([left, right]))[:, rows]
            theta = ends[0] + point.dual_share[0] * (ends[1] - ends[0])
            fields["s"][-1] = max_s if status == Status.MAX_S else self._norm_at(lam, point)
            fields["lam"][-1], fields["df"][-1] = lam, self._segment_df(left)
            n_released[-1] = n_released[left]
            for name in ("loss", "intercept"):
                fields[name][-1] = point.blend(getattr(self, name))[0]
        lines = self.duals.lines.ending_with(right, rows, theta)
        duals = self.duals._replace(lines=lines, n_released=n_released)
        return replace(self, status=status, duals=duals, **fields)


def squared_norm_path(
    X: ArrayLike,
    y: ArrayLike,
    quantile: float = 0.5,
    *,
    kernel: Kernel = "gaussian",
    bandwidth: ArrayLike | None = None,
    intercept: str = "free",
    sample_weight: ArrayLike | None = None,
    max_df: int | str | None = "auto",
    min_lam: float | None = None,
    max_s: float | None = None,
    max_memory: float | None = DEFAULT_MAX_MEMORY,
    progress: bool = True,
) -> SquaredNormPath:
    """Minimise the mean check loss plus lam * alpha'K alpha, exactly, for every lam.

    The model is f(x) = b + sum_j alpha_j K(x, x_j), on the data as given.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features) or (n_rows,)
        It may be a data frame with text, categories, booleans and dates, but no missing values.
    y : array-like of shape (n_rows,)
    quantile : float, strictly between 0 and 1
    kernel : "gaussian", "laplacian", "matern", "precomputed" or callable
        exp(-d^2 / 2), exp(-d) or Matern 3/2, with d the Euclidean distance in bandwidths; or a
        positive semidefinite function (X, Z) -> matrix. With "precomputed", X is that matrix.
    bandwidth : float or array-like of shape (n_features,), optional
        For the built-in kernels. By default, one for each feature is learned from X and y.
    intercept : "free" or "penalized"
        Whether b^2 is added to the squared norm.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is the row twice, and a weight of 0 is no row.
    max_df : "auto", int or None
        End at the first breakpoint with this df. None is the whole path, at any cost. So is "auto"
        on up to 1,000 rows, or if that is cheap; else it ends past the range of `select`.
    min_lam, max_s : float, optional
        End at this penalty, or at this norm.
    max_memory : float or None
        Bytes for the stored path and the solver's matrices. The path ends there, with a warning.
    progress : bool
        Show a progress bar once a run has lasted two seconds.
    """
    limits = Limits.checked(max_df, max_s, min_lam)
    max_memory = validation.check_limit(max_memory, "max_memory")
    check_size(y, sample_weight)
    problem = make_problem(X, y, quantile, kernel, bandwidth, intercept, sample_weight, None)
    check_gram(problem)
    return follow_to(squared_norm_stages(problem, max_memory), limits, progress)


def squared_norm_stages(problem: Problem, max_memory: float) -> Stages[SquaredNormPath]:
    """For a problem of one term with a centre on every row.

    The kernel is taken to be positive semidefinite: call `check_gram` on a user's own.
    """
    merged = problem.merged
    y, free = problem.y[merged.rows], problem.free_intercept
    solver = QuadraticSolver(
        gram_design(problem), y, merged.weights, problem.quantile, free, max_memory
    )
    return Stages(problem, solver, _collect)


def _collect(problem: Problem, solver: QuadraticSolver, status: Status) -> SquaredNormPath:
    s, lam, _, loss, df, intercept, _, duals = solver.trace()
    path = SquaredNormPath(problem, status, s, df, intercept, duals, lam, loss)
    return path._ended_at(*solver.limits) if status in (Status.MAX_S, Status.MIN_LAM) else path
