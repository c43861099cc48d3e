"""Duality gaps, recomputed from the data. Nothing here comes from a solver's state.

Any theta in [quantile - 1, quantile] bounds the optimum from below, so a small gap proves a fit
optimal, whatever produced it.
"""

import numpy as np

from ._types import Floats
from .design import Design
from .problem import Problem, check_loss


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


def _weighted_dual(problem: Problem, theta: Floats) -> Floats:
    feasible = np.clip(theta, problem.quantile - 1, problem.quantile)
    return feasible * problem.sample_weight / problem.sample_weight.sum()
