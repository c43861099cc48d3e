"""The solver's arrays and tolerances."""

from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints

SIDE_TOLERANCE = 1e-12
"""How far a row may lie on the wrong side of the curve, relative to the scale of y."""

DRIFT_TOLERANCE = 1e-11
"""Accumulated rounding in the fit, relative to the scale of y, that calls for a refresh."""

NEGLIGIBLE_STEP = 1e-12
"""A relative change in mu and in u below which two events share a breakpoint."""

GAP_SHARE = 0.4
"""The share of the promised gap for the measured gap, and again for the rounding of K u."""


class DualProblem(NamedTuple):
    """The problem."""

    y: Floats  # less the intercept at s = 0
    weights: Floats
    roots: Floats  # abs(K[i, j]) + offset <= roots[i] * roots[j]


class Iterate(NamedTuple):
    """The current point, and its derivative in mu. One entry for each row."""

    theta: Floats
    side: Floats  # 1 above the curve, -1 below, 0 in the basis
    fit: Floats  # K u + mu * intercept
    fit_slope: Floats


class CholeskyBasis(NamedTuple):
    """The interpolated rows whose theta moves, in the order of the factor."""

    rows: Ints
    slots: Ints  # a permutation: lines[slots[p]] is the kernel row of rows[p]
    lines: Floats
    factor: Floats  # upper Cholesky factor of K[rows, rows] + offset
    slope: Floats  # du / dmu
    work: Floats  # two scratch vectors

    @classmethod
    def empty(cls, capacity: int, n_rows: int) -> Self:
        return cls(
            rows=np.zeros(capacity, dtype=np.int64),
            slots=np.arange(capacity, dtype=np.int64),
            lines=np.empty((capacity, n_rows)),
            factor=np.zeros((capacity, capacity)),
            slope=np.zeros(capacity),
            work=np.zeros((2, capacity)),
        )

    def widened(self, capacity: int) -> Self:
        size, n_rows = self.lines.shape
        wider = self.empty(capacity, n_rows)
        wider.rows[:size], wider.slots[:size] = self.rows, self.slots
        wider.lines[:size], wider.factor[:size, :size] = self.lines, self.factor
        return wider


SCALARS = np.dtype(
    [
        ("quantile", np.float64),
        ("offset", np.float64),  # added to K in the factor
        ("largest_root", np.float64),
        ("scale", np.float64),  # of y: a typical residual of the first fit
        ("allowed_gap", np.float64),
        ("max_df", np.float64),
        ("max_basis", np.float64),  # while ties are resolved
        ("max_s", np.float64),
        ("min_lam", np.float64),
        ("mu", np.float64),
        ("level", np.float64),  # mu * intercept
        ("level_slope", np.float64),
        ("dual_norm", np.float64),  # roots @ abs(u), which sets the rounding of K u
        ("slope_norm", np.float64),  # roots @ abs(du / dmu)
        ("drift", np.float64),  # estimated rounding in `fit` since the last refresh
        ("free_intercept", np.int64),
        ("resolving_ties", np.int64),
        ("n_basis", np.int64),
        ("n_slots", np.int64),  # that have ever held a line
        ("entering", np.int64),  # a row that waits for its kernel line, or -1
        ("stalls", np.int64),  # pivots since the last move
        ("moved", np.int64),  # since the last record
        ("unrecorded", np.int64),
        ("df", np.int64),  # the largest basis at this point
        ("is_last", np.int64),  # whether this segment ends the path: 1, 0, or -1 if not known
        ("ending", np.int64),  # the Outcome with which the path has ended, or RUNNING
    ]
)
