"""The solver's arrays and tolerances."""

from enum import IntEnum
from typing import NamedTuple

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


class Signal(IntEnum):
    """Why the jitted loop returned."""

    RUNNING = 0
    NEEDS_LINE = 1
    NEEDS_ROOM = 2
    NEEDS_REFRESH = 3
    NEEDS_VERDICT = 4
    TIES_RESOLVED = 5
    INDEFINITE = 6
    COMPLETE = 7
    PRECISION = 8
    MAX_DF = 9
    MAX_S = 10
    MIN_LAM = 11


class Data(NamedTuple):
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


class Basis(NamedTuple):
    """The interpolated rows whose theta moves, in the order of the factor."""

    rows: Ints
    slots: Ints  # a permutation: lines[slots[p]] is the kernel row of rows[p]
    lines: Floats
    factor: Floats  # upper Cholesky factor of K[rows, rows] + offset
    slope: Floats  # du / dmu
    work: Floats  # two scratch vectors


class Log(NamedTuple):
    """The breakpoints so far."""

    points: np.ndarray  # of POINT
    rows: np.ndarray  # the basis after each breakpoint, end to end
    theta: Floats  # of those rows
    releases: Ints  # (row + 1) * side, for each row that left the basis


POINT = np.dtype(
    [(name, np.float64) for name in ("s", "lam", "loss", "intercept")]
    + [(name, np.int64) for name in ("df", "n_entries", "n_released")]
)

SCALARS = np.dtype(
    [
        ("quantile", np.float64),
        ("offset", np.float64),  # added to K in the factor
        ("largest_root", np.float64),
        ("scale", np.float64),  # of y: a typical residual of the first fit
        ("allowed_gap", np.float64),
        ("max_df", np.float64),
        ("max_s", np.float64),
        ("min_lam", np.float64),
        ("mu", np.float64),
        ("level", np.float64),  # mu * intercept
        ("level_slope", np.float64),
        ("mass", np.float64),  # roots @ abs(u), which sets the rounding of K u
        ("slope_mass", np.float64),  # roots @ abs(du / dmu)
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
        ("n_points", np.int64),
        ("n_released", np.int64),
        ("is_last", np.int64),  # whether this segment ends the path: 1, 0, or -1 if not known
        ("ending", np.int64),  # the Signal with which the path has ended, or RUNNING
    ]
)
