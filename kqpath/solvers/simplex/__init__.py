"""A parametric simplex method for the L1 path. It sees arrays only.

With A = [K 1] and weights w that sum to 1, the problem and its dual are

    minimise    sum_i w_i rho(y_i - A_i beta)    with  sum_j abs(beta_j) <= s,
    maximise    u'y - s lam                      with  abs(A_j'u) <= lam,
                                                       quantile - 1 <= u_i / w_i <= quantile.

A free intercept is left out of the budget, and its dual constraint is A_j'u = 0.

    symbol          name in the code
    E, V            rows.member, columns.member: the interpolated rows and the active columns
    B = A[E, V]     basis.matrix (transposed)
    beta_V, u_E     basis.coef, basis.dual
    y - A beta      rows.value, the residuals
    A'u             columns.value, the correlations

Two steps alternate. The dual step lowers lam until it frees a direction, and the primal step
follows that direction to the next breakpoint. docs/algorithm.md has the derivation.
"""

from .follower import Follower
from .sweep import sweep_quantiles

__all__ = ["Follower", "sweep_quantiles"]
