"""Finite-sample bounds on the expected check loss.

They are Theorem 9 and Corollary 10 of Zhang, Liu and Wu (2016), as printed there.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import validation
from ..columns.design import Design
from ..weighted import check_losses
from .problem import Problem

if TYPE_CHECKING:
    from .fit import Fit

_TAIL_PROBABILITIES = np.array([1e-6, 1e-3, 0.05, 0.25, 0.4])


def risk_bound(fit: "Fit", noise: Any, delta: float) -> float:
    """The training loss, plus a deviation term and a complexity term."""
    delta = validation.check_fraction(delta, "delta")
    n = _check_assumptions(fit.problem)
    if hasattr(noise, "cdf"):
        # Half of delta covers the event that some error is larger than the limit.
        limit, delta = _largest_error(noise, n, delta / 2), delta / 2
    elif not 0 <= (limit := validation.check_number(noise, "noise")) < math.inf:
        raise ValueError(f"noise must be a finite bound of 0 or more, not {noise}")
    slope, reach = max(fit.quantile, 1 - fit.quantile), 3 * math.hypot(fit.s, limit)
    _check_spread(fit, slope * reach)
    deviation = reach * math.sqrt(2 * math.log(2 / delta) / n)
    if fit.penalty == "l1":
        columns = max(n, len(fit.problem.candidates))
        complexity = fit.s * math.sqrt(2 * math.log(2 * columns + 2) / n)
    else:
        entropy = 2**11 * n**0.25 + 2 * math.log(5) + 0.5 * math.log(n)
        complexity = 2 * fit.s * n**-0.25 + math.sqrt(entropy / n)
    return fit.loss + slope * (deviation + complexity)


def _check_assumptions(problem: Problem) -> float:
    """The number of observations, for a problem that the theorem covers."""
    if problem.free_intercept:
        raise ValueError(
            'the bound needs the intercept inside the budget; fit with intercept="penalized"'
        )
    if len(problem.linear) or problem.prices is not None:
        raise ValueError("the bound does not cover linear or penalty_factor; fit without them")
    weights = problem.sample_weight
    if (weights != np.round(weights)).any():
        raise ValueError(
            "the bound is for an unweighted sample, so sample_weight must hold counts of rows"
        )
    design = Design.of(problem.dictionary, problem.X)
    largest = design.take(np.flatnonzero(weights), problem.candidates).column_sizes().max()
    if largest > 1 + 1e-12:
        raise ValueError(
            f"the bound needs a kernel of at most 1 in absolute value, but this one reaches "
            f"{largest:.6g}; rescale the kernel"
        )
    return float(weights.sum())


def _check_spread(fit: "Fit", covered: float) -> None:
    """The proof assumes that abs(y) is at most s plus the noise. Widely spread losses refute it."""
    losses = check_losses(fit.residual, fit.quantile)
    spread = math.sqrt(np.average((losses - fit.loss) ** 2, weights=fit.problem.sample_weight))
    if spread > covered:
        raise ValueError(
            f"the bound needs abs(y) of at most s plus the noise, but at s = {fit.s:.4g} the "
            f"losses have a standard deviation of {spread:.4g}, and it covers only {covered:.4g}; "
            "use a larger s, or a noise bound that includes the signal which s leaves unfitted"
        )


def _largest_error(law: Any, n: float, delta: float) -> float:
    """The t that all n errors stay within, with probability 1 - delta."""
    if not hasattr(law, "pdf"):
        raise ValueError("noise must be a continuous distribution; pass a bound for any other")
    # SciPy's newer distributions, such as Normal, have other names for these two.
    lower, upper = (law.ppf, law.isf) if hasattr(law, "isf") else (law.icdf, law.iccdf)
    if not np.allclose(upper(_TAIL_PROBABILITIES), -lower(_TAIL_PROBABILITIES), 1e-6, 0):
        raise ValueError("noise must be a distribution that is symmetric about 0")
    # In terms of the tail, since (1 - delta)^(1 / n) rounds to 1 for large n.
    return float(upper(-math.expm1(math.log1p(-delta) / n) / 2))
