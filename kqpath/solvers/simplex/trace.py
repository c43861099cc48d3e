"""The log of breakpoints that the jitted loop writes, and the views that Python takes of it."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._types import Floats, Ints
from ...compiled.jit import step
from ...compiled.vectors import EPSILON, weighted_norm
from .state import Basis, Side, State, enlarged

POINT = np.dtype(
    [(name, "f8") for name in ("s", "lam", "loss", "intercept")]
    + [(name, "i8") for name in ("df", "n_released", "coef_end", "dual_end")]
)

# Ties make steps of length 0, which rounding can turn into steps this short, relative to s. Such
# points are one breakpoint, and coefficients as small are 0, while that costs a negligible share
# of the promised gap.
_NEGLIGIBLE = 1e-12
_NEGLIGIBLE_GAP = 1e-4


class Log(NamedTuple):
    """Buffers of the path so far. points[0] is blank, so that each point has one before it."""

    points: np.ndarray
    coef: Floats
    coef_column: np.ndarray
    theta: Floats
    theta_row: np.ndarray
    released_row: np.ndarray
    released_side: np.ndarray


class Trace(NamedTuple):
    """All breakpoints so far, with the fields of `SolutionPath`."""

    s: Floats
    lam: Floats
    loss: Floats
    df: Ints
    intercept: Floats
    coef: sparse.csr_array
    basis_dual: sparse.csr_array
    start_side: np.ndarray
    released_row: np.ndarray
    released_side: np.ndarray
    n_released: Ints


class Breakpoint(NamedTuple):
    """One breakpoint, with its non-zero coefficients in the order of their columns."""

    s: float
    lam: float
    loss: float
    df: int
    intercept: float
    columns: Ints
    coef: Floats
    n_basis: int  # at least df; larger where ties hold coefficients at 0


@step
def has_room(state: State, log: Log) -> bool:
    last, entries = log.points[state.n_points], state.size + 1
    return (
        state.n_points + 1 < len(log.points)
        and state.n_released < len(log.released_row)
        and last.coef_end + entries <= len(log.coef)
        and last.dual_end + entries <= len(log.theta)
    )


@step
def write_point(
    state: State, basis: Basis, rows: Side, columns: Side, log: Log, inside_segment: bool
) -> None:
    """Log the present point, in place of the last one unless s has risen since a breakpoint."""
    negligible_gap = _NEGLIGIBLE_GAP * state.promised_gap
    shortest = max(min(_NEGLIGIBLE * state.s, negligible_gap / state.lam), 4 * EPSILON * state.s)
    if state.s > state.point_s + shortest:
        state.n_points += 1
        state.point_s = math.inf
    elif state.point_s < math.inf:
        inside_segment = False
    if state.point_s == math.inf and not inside_segment:
        state.point_s = state.s

    before, point = log.points[state.n_points - 1], log.points[state.n_points]
    coef_end, dual_end, df = before.coef_end, before.dual_end, 0
    magnitude = weighted_norm(basis.coef, basis.coef_size, state.size)
    smallest = min(max(_NEGLIGIBLE * magnitude, state.tie), negligible_gap)
    point.intercept = state.y_offset
    for slot in range(state.size):
        coef = basis.coef[slot]
        if abs(coef) * basis.coef_size[slot] > smallest or basis.coef_sign[slot] == 0:
            df += 1
            if columns.member[slot] == state.intercept:
                point.intercept += coef
            else:
                log.coef[coef_end], log.coef_column[coef_end] = coef, columns.member[slot]
                coef_end += 1
        if rows.member[slot] >= 0:
            theta = basis.dual[slot] / basis.dual_weight[slot]
            log.theta[dual_end] = min(max(theta, state.quantile - 1), state.quantile)
            log.theta_row[dual_end] = rows.member[slot]
            dual_end += 1
    point.s, point.lam, point.df = state.s, state.lam, max(df - inside_segment, 0)
    point.loss = max(state.dual_loss + state.row_gap, 0.0)
    point.n_released, point.coef_end, point.dual_end = state.n_released, coef_end, dual_end


def new_log(points: int, entries: int) -> Log:
    return Log(
        np.zeros(points, POINT),
        *(np.empty(entries, dtype) for dtype in ("f8", "i4", "f8", "i4")),
        *(np.empty(points, dtype) for dtype in ("i4", "i1")),
    )


def written_part(state: State, log: Log) -> Log:
    last = log.points[state["n_points"]]
    ends = last["coef_end"], last["dual_end"], state["n_released"]
    lengths = (state["n_points"] + 1, *(end for end in ends for _ in range(2)))
    return Log(*(array[:length] for array, length in zip(log, lengths, strict=True)))


def with_more_room(state: State, log: Log, spare_bytes: float) -> Log:
    """The log with each nearly full buffer up to twice as long, as far as the bytes allow."""
    written = written_part(state, log)
    growth = min(spare_bytes / sum(array.nbytes for array in written), 1.0)
    margin = 2 * int(state["size"]) + 64
    return Log(
        *(
            array
            if len(array) >= len(used) + margin
            else enlarged(used, int(len(used) * (1 + growth)) + margin)
            for array, used in zip(log, written, strict=True)
        )
    )


def with_last_point_repeated(log: Log, s: float) -> Log:
    """A log's written part with one more point: the last fit and its duals, at a larger budget."""
    before, last = log.points[-2:]
    points = np.append(log.points, last)
    coefs, thetas = slice(before["coef_end"], None), slice(before["dual_end"], None)
    coef, coef_column = (np.append(array, array[coefs]) for array in (log.coef, log.coef_column))
    theta, theta_row = (np.append(array, array[thetas]) for array in (log.theta, log.theta_row))
    points["s"][-1], points["coef_end"][-1], points["dual_end"][-1] = s, len(coef), len(theta)
    return Log(points, coef, coef_column, theta, theta_row, log.released_row, log.released_side)


def latest_breakpoint(state: State, log: Log) -> Breakpoint:
    s, lam, loss, intercept, df, _, end, _ = log.points[state["n_points"]].item()
    start = log.points["coef_end"][state["n_points"] - 1]
    order = start + log.coef_column[start:end].argsort()
    columns = log.coef_column[order].astype(np.int64)
    n_basis = max(int(state["size"]) - 1, df)  # a column may have just joined
    return Breakpoint(s, lam, loss, df, intercept, columns, log.coef[order], n_basis)


def as_trace(written: Log, start_side: np.ndarray, n_columns: int) -> Trace:
    """The trace of a log's written part, whose large buffers it shares."""

    def rows_of(data: Floats, indices: np.ndarray, end: str, width: int) -> sparse.csr_array:
        # With 64-bit pointers, scipy would copy the indices to 64 bits too.
        pointers = written.points[end].astype("i4" if len(data) < 2**31 else "i8")
        return sparse.csr_array((data, indices, pointers), shape=(len(pointers) - 1, width))

    names = "s", "lam", "loss", "df", "intercept", "n_released"
    return Trace(
        coef=rows_of(written.coef, written.coef_column, "coef_end", n_columns),
        basis_dual=rows_of(written.theta, written.theta_row, "dual_end", len(start_side)),
        start_side=start_side,
        released_row=written.released_row,
        released_side=written.released_side,
        **{name: written.points[name][1:].copy() for name in names},
    )
