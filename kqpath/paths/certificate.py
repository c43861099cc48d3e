"""Duality gaps, recomputed from the data. Nothing here comes from a solver's state.

Any theta in [quantile - 1, quantile] bounds the optimum from below, so a small gap proves a fit
optimal, whatever produced it.
"""

from typing import TYPE_CHECKING

import numpy as np

from .._types import Floats
from ..columns.design import Design
from ..weighted import check_loss
from .problem import Problem

if TYPE_CHECKING:
    from .fit import Fit

# Of v'K v, relative to the terms that are summed.
_ROUNDING = 8 * np.finfo(np.float64).eps


def l1_gap(fit: "Fit") -> float:
    """The loss, less the lower bound that theta gives for the budget s.

    Theta is orthogonal to the unpenalised columns but for rounding, which counts at their own
    coefficients.
    """
    problem, dual = fit.problem, _weighted_dual(fit.problem, fit.dual)
    columns, correlation = problem.solved_columns, problem.design_on(None).tdot(dual)
    prices = problem.column_prices[:, columns]
    coef, price = fit.all_coef[columns], np.where(correlation > 0, prices[0], prices[1])
    is_free = np.where(coef > 0, prices[0], prices[1]) == 0
    slope = (np.abs(correlation) / np.where(price > 0, price, np.inf)).max(initial=0.0)
    if not problem.free_intercept:
        slope = max(slope, abs(dual.sum()))
    unpenalised = correlation[is_free] @ coef[is_free]
    level = (fit.intercept + problem.origins @ coef) * problem.free_intercept
    lower = dual @ (problem.y - level) - unpenalised - fit.s * slope
    return float(check_loss(fit.residual, problem.quantile, problem.sample_weight) - lower)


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
