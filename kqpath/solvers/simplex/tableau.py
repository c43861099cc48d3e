"""A form for a large basis: the program rewritten in terms of a recent vertex.

The basic coefficients and the free residuals are then the rows of a dense tableau, and the other
variables its columns. That is the same kind of program, with an empty basis. The steps pivot on it
as on any other, and their basis holds only the net change since the vertex, which grows far more
slowly than the pivots do. When it is full, one matrix product folds it into the tableau (a block
pivot).
"""

import math
from typing import Any

import numpy as np

from ..._types import Floats, Ints
from ...columns.design import Design
from ...compiled.jit import entry
from ...compiled.vectors import EPSILON, add_scaled, aligned, dot
from ...threads import one_blas_thread
from ..trace import Trace
from .exchange import bring_forward, exchange
from .form import SimplexForm
from .program import EvaluatedVertex, Program, Vertex
from .screening.metrics import Metrics
from .state import Record, Side, new_basis
from .tolerances import GAP_FROM_DRIFT, MEASURED_GAP, MOST_EXCESS, ROUNDING, SUM_ROUNDING

_ROUNDING = 8 * EPSILON  # of a tableau's entries, after some hundreds of folds
_CLEAR = 1e-6  # a gap this far below what is allowed stands for a whole stretch
RETRIED_SHARE = 1 / 4
"""Of a stretch that lost its accuracy. Errors grow with the move since the tableau's vertex."""


def tableau_slots(n_rows: int, n_columns: int) -> int:
    """The net change to hold before a fold, which balances the cost of pivots and of folds."""
    return max(round(1.7 * math.sqrt(min(n_rows, n_columns))), 32)


def tableau_work(n_rows: int, n_columns: int) -> float:
    """About the cost of a pivot, folds included, in entries that a revised-form pivot would read.

    Set on whole paths of 1,000 rows of California housing.
    """
    slots = tableau_slots(n_rows, n_columns)
    return slots * (n_rows + n_columns) + 3 * n_rows * n_columns / slots + 20_000


class Tableau(SimplexForm):
    """Variable i is the residual of row i, and variable n_rows + j the coefficient of column j.

    The swapped variables come first, among both the rows and the columns.
    """

    _end: EvaluatedVertex
    most_pivots = math.inf
    """In a stretch, beside the driver's own limit."""
    released_before = 0
    """The releases in the log when the stretch began."""

    def __init__(self, program: Program, vertex: Vertex, slots: int):
        self._lay_out(program, slots, np.empty(2 * math.prod(program.design.shape)))
        self._start_at(vertex)

    def _lay_out(self, program: Program, slots: int, room: Floats) -> None:
        """All but the table's entries. It and the matrix take the first part of `room`."""
        self._program, (n_rows, n_columns), weights = program, program.design.shape, program.weights
        self._matrix, self._table = room[: 2 * n_rows * n_columns].reshape(2, n_rows, n_columns)
        program.design.write_rows(np.arange(n_rows), self._matrix)
        self._prices = np.hstack([[weights, weights], program.prices])
        self._source = Design.of_matrix(self._table).source
        self._ids = np.append(np.arange(n_rows), np.arange(n_columns))  # by variable, for the log
        # What any further rows add to the correlations: at the quantile 0, and per unit of it.
        self._outside, self._outside_means = np.zeros((2, n_columns))
        self._caches = aligned(slots, n_rows), aligned(slots, n_columns)
        self.basis = new_basis(slots)

    def _start_at(self, vertex: Vertex) -> None:
        self._table[:] = self._matrix
        variables = np.split(np.arange(len(self._ids)), [len(self._table)])
        self._row_variables, self._column_variables = variables
        self._exchange(vertex.rows, vertex.columns, self._matrix.T[vertex.columns])

    @one_blas_thread()
    def _extend(self, known: Floats, rows: Ints, columns: Ints) -> None:
        """Start from the table of some variables, among them the swapped ones, and add the rest."""
        table, n_rows = self._table, len(self._table)
        rest, swapped = (
            np.delete(np.arange(len(self._ids)), np.append(rows, columns)),
            np.count_nonzero(rows >= n_rows),
        )
        self._row_variables = np.append(rows, rest[rest < n_rows])
        self._column_variables = np.append(columns, rest[rest >= n_rows])
        table[: len(rows), : len(columns)] = known
        lines, right = (
            self._matrix[:, rest[rest >= n_rows] - n_rows],
            table[: len(rows), len(columns) :],
        )
        right[:] = known[:, :swapped] @ lines[columns[:swapped]]
        right[swapped:] += lines[rows[swapped:]]
        lines, bottom = self._matrix[rest[rest < n_rows]], table[len(rows) :]
        bottom[:] = -lines[:, rows[:swapped] - n_rows] @ table[:swapped]
        bottom[:, swapped:] += lines[:, self._column_variables[swapped:] - n_rows]

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self._rows, self._source, None, self._columns, self._source, None

    @property
    def nbytes(self) -> int:
        return 2 * self._table.nbytes

    def work(self, size: int, pivots: float) -> float:
        """The cost of a pivot, for a basis of this size and stretches of this length."""
        return tableau_work(*self._program.design.shape)

    def use_metrics(self, metrics: Metrics, state: Record) -> None:
        """A whole tableau screens nothing."""

    def fold(self, state: Record, now: EvaluatedVertex) -> None:
        """Bring the tableau up to the present vertex."""
        size = state["n_slots"]
        lines = self._rows.cache[:size, : len(self._table)]
        self._exchange(self._rows.position[:size], self._columns.position[:size], lines)

    def begin(
        self, start: EvaluatedVertex, horizon: float, settings: Record, state: Record
    ) -> EvaluatedVertex:
        """Get ready to pivot from the tableau's vertex. Returns that vertex, refined.

        The errors in its correlations are removed gradually, as the parameter falls by `horizon`.
        """
        vertex, residual, correlation = start
        rows, columns, n_rows = self._row_variables, self._column_variables, len(residual)
        swapped, slots = len(vertex.columns), len(self.basis.coef)
        value, sign, perturbation = (
            np.append(of_rows, np.zeros(len(correlation)))
            for of_rows in (residual, vertex.side, vertex.perturbation)
        )
        basic = n_rows + vertex.columns
        value[basic], perturbation[basic] = vertex.coef, vertex.coef_perturbation
        sign[basic] = vertex.coef_sign * self._prices[:, basic].any(axis=0)
        dual, row_sign = np.append(vertex.dual, correlation), sign[rows]
        row_prices = self._prices.take(rows, axis=1)
        cost = (row_sign * np.where(row_sign > 0, *row_prices))[:swapped]
        with one_blas_thread():
            self._refine(value, row_sign, swapped)
            error = dual[rows[:swapped]] - state["lam"] * cost
            base_move = self._base_move(settings["lam_rate"] * cost + error / horizon, settings)

        def side(variables: Ints, price: Floats, values: Floats, cache: Floats) -> Side:
            ids = self._ids[variables]
            move, (member, position) = np.zeros(len(ids)), np.full((2, slots), -1)
            by_row = row_sign, perturbation[rows], cost
            return Side(ids, price, values, move, *by_row, base_move, cache, member, position)

        self._rows = side(rows, row_prices, value[rows], self._caches[0])
        self._columns = side(
            columns, self._prices.take(columns, axis=1), dual[columns], self._caches[1]
        )
        settings["n_swapped"], settings["rounding"] = swapped, _ROUNDING
        settings["python_lines"] = False
        state["n_slots"] = state["updates"] = 0
        return EvaluatedVertex(vertex._replace(coef=value[basic]), value[:n_rows], correlation)

    def evaluate(self, state: Record) -> EvaluatedVertex:
        """As the last audit found it."""
        return self._end

    def _evaluate(self, state: Record) -> EvaluatedVertex:
        size, basis, program, n_rows = state["n_slots"], self.basis, self._program, len(self._table)
        value, sign, perturbation, dual = np.zeros((4, self._prices.shape[1]))
        rows, columns = self._row_variables, self._column_variables
        left, joined = rows[self._rows.position[:size]], columns[self._columns.position[:size]]
        value[rows], sign[rows], perturbation[rows] = (
            self._rows.value,
            self._rows.sign,
            self._rows.perturbation,
        )
        value[joined], sign[joined] = basis.coef[:size], basis.coef_sign[:size]
        perturbation[joined], value[left] = basis.coef_perturbation[:size], 0.0
        dual[columns], dual[left] = self._columns.value, basis.dual[:size]
        is_basic = np.zeros(len(value), bool)
        is_basic[rows], is_basic[joined], is_basic[left] = True, True, False

        side, weights = np.where(sign[:n_rows] < 0, -1.0, 1.0), program.weights
        upper = state["quantile"] * weights
        dual = np.where(is_basic[:n_rows], side * np.inf, dual[:n_rows]).clip(
            upper - weights, upper
        )
        active, interpolated = np.flatnonzero(is_basic[n_rows:]), np.flatnonzero(~is_basic[:n_rows])
        by_column = (array[n_rows + active] for array in (value, sign, perturbation))
        vertex = Vertex._make([active, *by_column, interpolated, side, perturbation[:n_rows], dual])
        return EvaluatedVertex(vertex, *self._products(value[n_rows:], dual, state["quantile"]))

    def audit(self, trace: Trace, first: int, settings: Record, state: Record) -> float:
        """1 if the points from `first` on are certified, or else the share of them to try again.

        The nearer their gaps are to the limit, the more of them are checked. Errors are
        proportional to the move since the tableau's vertex, so they change smoothly.
        """
        last, allowed = len(trace.s) - 1, MEASURED_GAP * settings["promised_gap"]
        unchecked = np.arange(first, last + 1)
        if state["vacant"] < 0:  # between two pivots, the vertex lies beyond the last point
            self._end, last = self._evaluate(state), last + 1
            worst = self._end_gap(settings, state)
        else:
            worst, unchecked = self._logged_gap(trace, unchecked[-1:], settings), unchecked[:-1]
        while worst <= allowed:
            stride = 2 ** int(2 * math.log2(allowed / max(worst, _CLEAR * allowed)))
            if not (is_next := (last - unchecked) % stride == 0).any():
                return 1.0
            worst = max(self._logged_gap(trace, unchecked[is_next], settings), worst)
            unchecked = unchecked[~is_next]
        return RETRIED_SHARE

    @one_blas_thread()
    def _products(self, coef: Floats, dual: Floats, quantile: Floats) -> tuple[Floats, Floats]:
        """Residuals and correlations, from the program's own matrix."""
        outside = self._outside + quantile[..., None] * self._outside_means
        if coef.ndim > 1:
            return self._program.y - coef @ self._matrix.T, dual @ self._matrix + outside
        fit, correlation = np.empty(len(dual)), np.zeros(len(coef))
        _both_products(self._matrix, coef, dual, fit, correlation)
        return self._program.y - fit, correlation + outside

    def _read(self, trace: Trace, indices: Ints) -> tuple[Floats, Floats]:
        return read_points(self._program, trace, indices)

    def _logged_gap(self, trace: Trace, indices: Ints, settings: Record) -> float:
        coef, dual = self._read(trace, indices)
        figures = trace.s[indices], trace.lam[indices], trace.quantile[indices]
        products = self._products(coef, dual, trace.quantile[indices])
        return self._largest_gap(coef, dual, *products, figures, settings)

    def _end_gap(self, settings: Record, state: Record) -> float:
        """Errors in the correlations count in proportion to s, and must leave it room to grow."""
        vertex, residual, correlation = self._end
        excess = self._program.slope(correlation) - state["lam"] - ROUNDING
        if excess * state["s"] > GAP_FROM_DRIFT * settings["promised_gap"]:
            return math.inf
        coef, figures = np.zeros(len(correlation)), (state["s"], state["lam"], state["quantile"])
        coef[vertex.columns] = vertex.coef
        return self._largest_gap(coef, vertex.dual, residual, correlation, figures, settings)

    def _largest_gap(
        self,
        coef: Floats,
        dual: Floats,
        residual: Floats,
        correlation: Floats,
        figures: tuple[Floats, Floats, Floats],
        settings: Record,
    ) -> float:
        """The duality gap of a point, or the largest of one for each row of the arguments."""
        (s, lam, quantile), weights = figures, self._program.weights
        slope = np.maximum(self._program.slope(correlation), lam)
        if ((slope - lam) * settings["lam_rate"] > MOST_EXCESS * lam + SUM_ROUNDING).any():
            return math.inf
        bound = (quantile[..., None] - (residual < 0)) * weights
        of_rows = np.einsum("...i,...i", bound - dual, residual)
        return float((of_rows + s * slope - np.einsum("...j,...j", coef, correlation)).max())

    def _refine(self, value: Floats, sign: Floats, swapped: int) -> None:
        """Take the interpolated rows' residuals towards 0, until another variable would pass it."""
        rows, on_curve = self._row_variables, self._column_variables[:swapped]
        change = self._table[:, :swapped] @ value[on_curve]
        slack = np.maximum(sign * value[rows], 0) + ROUNDING * np.abs(value[rows[:swapped]]).sum()
        is_blocking = -sign * change > slack
        share = (slack[is_blocking] / np.abs(change[is_blocking])).min(initial=1.0)
        value[rows] += share * change
        value[on_curve] *= 1 - share

    def _base_move(self, target: Floats, settings: Record) -> Floats:
        """The rates of the columns' duals, if those of the basic coefficients are `target`."""
        swapped = len(target)
        rows, columns, top = self._row_variables, self._column_variables, self._table[:swapped]
        rate = settings["quantile_rate"] * self._program.weights
        outside = self._outside_means[rows[:swapped] - len(rate)]
        rate[columns[:swapped]] = (target - outside) @ top[:, :swapped]
        if settings["quantile_rate"]:
            rate[columns[:swapped]] += rate[rows[swapped:]] @ self._table[swapped:, :swapped]
        rate = np.append(rate, rate @ self._matrix + self._outside_means)
        # One step of refinement against the program's own matrix.
        return rate[columns] + (target - rate[rows[:swapped]]) @ top

    @one_blas_thread()
    def _exchange(self, rows: Ints, columns: Ints, lines: Floats) -> None:
        table, of_rows, of_columns = self._table, self._row_variables, self._column_variables
        exchange(table, rows, columns, lines)
        of_rows[rows], of_columns[columns] = of_columns[columns], of_rows[rows]
        bring_forward(table, of_rows, of_rows >= len(table))
        bring_forward(table.T, of_columns, of_columns < len(table))


@entry
def _both_products(
    matrix: Floats, coef: Floats, dual: Floats, fit: Floats, correlation: Floats
) -> None:
    """In one pass, since a large matrix is read from memory more slowly than it is multiplied."""
    for i in range(len(dual)):
        fit[i] = dot(matrix[i], coef, len(coef))
        add_scaled(correlation, dual[i], matrix[i], len(coef))


def read_points(
    program: Program,
    trace: Trace,
    indices: Ints,
    of_rows: Ints | None = None,
    of_columns: Ints | None = None,
) -> tuple[Floats, Floats]:
    """The coefficients and the duals of some rising logged points, in the program's units.

    For part of a program, the last two give the place in it of each logged row and column.
    """
    coef = trace.coefs.write(indices, np.zeros((len(indices), len(program.units))), of_columns)
    coef[:, -1] = trace.intercept[indices] - program.constant.intercept
    coef /= program.units
    dual = trace.duals.at(indices, trace.quantile[indices], of_rows)
    return coef, np.multiply(dual, program.weights, out=dual)
