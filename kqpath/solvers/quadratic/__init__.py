"""The squared-norm path, on arrays. docs/algorithm.md derives it.

With u = weights * theta and mu = 2 lam, the solver follows the dual problem

    maximise mu y'u - u'K u / 2,  quantile - 1 <= theta <= quantile,

from mu = infinity down. A free intercept adds sum(u) = 0, and a penalised one adds 1 to K. The
coefficients are u / mu. The state holds mu times the fit, which is piecewise linear in mu.
"""

from .solver import QuadraticSolver

__all__ = ["QuadraticSolver"]
