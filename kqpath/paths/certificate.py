"""Duality gaps, recomputed from the data. Nothing here comes from a solver's state.

Any theta in [quantile - 1, quantile] bounds the optimum from below, so a small gap proves a fit
optimal, whatever produced it.
"""

from typing import TYPE_CHECKING

import numpy as np

from .._types import Floats
from ..columns.design import Design
from .problem import Problem, check_loss

if TYPE_CHECKING:
    from .fit import Fit

# Of v'K v, relative to the terms that are summed.
_ROUNDING = 8 * np.finfo(np.float64).eps


def l1_gap(problem: Problem, s: float, intercept: float, residual: Floats, theta: Floats) -> float:
    """The loss, less the lower bound that theta gives for the budget s."""
    dual = _weighted_dual(problem, theta)
    columns = Design.of(problem.dictionary, problem.X).take(columns=problem.candidates)
    slope = np.abs(columns.tdot(dual)).max()
    if problem.free_intercept:
        lower = dual @ (problem.y - intercept) - s * slope
    else:
        lower = dual @ problem.y - s * max(slope, abs(dual.sum()))
    return float(check_loss(residual, problem.quantile, problem.sample_weight) - lower)


def squared_norm_gap(fit: "Fit") -> float:
    """loss + lam * norm^2, less the lower bound that theta gives.

    With u the weighted theta, the gap is (loss - u'residual) + norm(u - 2 lam coef)^2 / (4 lam).
    That form leaves out the terms of size 1 / lam that would cancel.
    """
    problem, dual = fit.problem, _weighted_dual(fit.problem, fit.dual)
    gap = check_loss(fit.residual, problem.quantile, problem.sample_weight) - dual @ fit.residual
    if fit.lam == np.inf:
        return float(gap) if fit.s == 0 else np.inf
    excess = dual - 2 * fit.lam * fit.coef
    rows = np.flatnonzero((dual != 0) | (excess != 0))
    gram = Design.of(problem.dictionary, problem.X).take(rows, rows)
    squared_norm = gram.tdot(excess[rows]) @ excess[rows]
    if not problem.free_intercept:
        squared_norm += (dual.sum() - 2 * fit.lam * fit.intercept) ** 2
    # On the null space of a singular K, rounding is all that is left, and lam may be tiny.
    roots = np.sqrt(gram.column_sizes() + (not problem.free_intercept))
    if abs(squared_norm) <= _ROUNDING * (roots @ np.abs(excess[rows])) ** 2:
        return float(gap)
    if fit.lam > 0:
        return float(gap + abs(squared_norm) / (4 * fit.lam))
    # At lam = 0 the fit is compared with every function of its norm or less.
    return float(gap + 2 * fit.s * np.sqrt(abs(squared_norm)))


def _weighted_dual(problem: Problem, theta: Floats) -> Floats:
    feasible = np.clip(theta, problem.quantile - 1, problem.quantile)
    return feasible * problem.sample_weight / problem.sample_weight.sum()
