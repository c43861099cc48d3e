"""A parametric simplex method for the L1 paths, in s and in the quantile. It sees arrays only.

With A = [K 1] and weights w that sum to 1, the problem and its dual are

    minimise    sum_i w_i rho(y_i - A_i beta)    with  sum_j p_j abs(beta_j) <= s,
    maximise    u'y - s lam                      with  abs(A_j'u) <= p_j lam,
                                                       quantile - 1 <= u_i / w_i <= quantile.

Each sign of each column has its own price p: 0 is unpenalised, and infinity bars the sign.

    symbol          name in the code
    E, V            rows.member, columns.member: the interpolated rows and the active columns
    B = A[E, V]     basis.matrix (transposed)
    beta_V, u_E     basis.coef, basis.dual
    y - A beta      rows.value, the residuals
    A'u             columns.value, the correlations

Two steps alternate. The dual step lowers the parameter, lam or the quantile, until it frees a
direction, and the primal step follows that direction to the next breakpoint. They pivot on one of
two forms of the program: the revised form is A itself, as in the table above, and in a tableau some
rows and columns have changed places. A line is a row or a column, and a slot is a position in the
basis. docs/algorithm.md has the derivation.
"""

from .solver import SimplexSolver
from .sweep import sweep_quantiles

__all__ = ["SimplexSolver", "sweep_quantiles"]
