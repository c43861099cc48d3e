"""What the jitted loop pivots on: the common interface, and the revised simplex form."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..._types import Floats, Ints
from ...compiled.vectors import EPSILON, enlarged
from ...threads import one_blas_thread
from .program import EvaluatedVertex, Program, Vertex
from .screening.metrics import Metrics
from .screening.working_set import WorkingColumns, WorkingRows
from .state import Basis, Record, new_basis

_FIRST_CAPACITY = 64


class SimplexForm(ABC):
    basis: Basis

    @property
    @abstractmethod
    def arguments(self) -> tuple[Any, ...]:
        """For `advance`: the side, source and safe region of the rows, then of the columns."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def evaluate(self, state: Record) -> EvaluatedVertex:
        """The present vertex, between two pivots."""

    @property
    def lengths(self) -> int:
        """The rows and columns that a pivot passes over."""
        rows, _, _, columns, _, _ = self.arguments
        return len(rows.ids) + len(columns.ids)

    @abstractmethod
    def use_metrics(self, metrics: Metrics, state: Record) -> None:
        """Between two pivots, take sharper metrics for the sides that had one."""

    def invert(self, state: Record) -> None:
        """Compute the inverse afresh."""
        size, basis = int(state["n_slots"]), self.basis
        matrix, inverse = basis.matrix[:size, :size], basis.inverse[:size, :size]
        if size < 2:  # the usual start, which is not worth a call of LAPACK
            inverse[:] = 1 / matrix
        else:
            with one_blas_thread():
                inverse[:] = lapack.dgetrs(*factorise(matrix.T), np.eye(size))[0].T
        if state["vacant"] < 0:
            basis.dual_move[:] = 0.0
        state["updates"] = 0


def factorise(matrix: Floats) -> tuple[Floats, Ints]:
    """LAPACK's LU factors and row swaps, which are never singular."""
    factors, swaps, _ = lapack.dgetrf(matrix)
    # Raising a pivot that rounding has wiped out changes the matrix only by its own rounding.
    pivots, least = factors.diagonal(), EPSILON / 8 * np.abs(matrix).max(axis=0).clip(max=1)
    np.fill_diagonal(factors, np.copysign(np.maximum(np.abs(pivots), least), pivots))
    return factors, swaps


class RevisedForm(SimplexForm):
    """The program's own matrix, whose lines are evaluated as they join the basis.

    `metrics` screen the rows and the columns, where they are not None.
    """

    def __init__(
        self,
        program: Program,
        metrics: Metrics,
        start: EvaluatedVertex,
        settings: Record,
        state: Record,
    ):
        vertex, size = start.vertex, len(start.vertex.rows)
        self._program, self._most_slots = program, min(program.design.shape) + 1
        capacity = min(max(_FIRST_CAPACITY, size + size // 2), self._most_slots)
        settings["n_swapped"], settings["rounding"] = 0, EPSILON
        settings["python_lines"], state["n_slots"] = bool(program.design.functions), size
        self._is_screened = any(metrics)
        self.rows = WorkingRows(program, start, metrics[0], capacity)
        self.columns = WorkingColumns(program, start, metrics[1], capacity, settings, state)
        self.choose_rows(state, vertex.coef)
        self.choose_columns(state)

        basis = self.basis = new_basis(capacity)
        signs = np.where(program.prices[:, vertex.columns].any(axis=0), vertex.coef_sign, 0.0)
        costs = signs * np.where(signs > 0, *program.prices[:, vertex.columns])
        basis.coef[:size], basis.coef_perturbation[:size] = vertex.coef, vertex.coef_perturbation
        basis.coef_sign[:size], basis.coef_cost[:size] = signs, costs
        basis.dual[:size], basis.coef_size[:], basis.dual_size[:] = vertex.dual[vertex.rows], 1, 1
        basis.dual_slope[:size] = settings["quantile_rate"] * program.weights[vertex.rows]
        basis.matrix[:size, :size] = self.rows.side.cache[:size, self.rows.side.position[:size]]
        self.invert(state)

    @property
    def arguments(self) -> tuple[Any, ...]:
        rows, columns = self.rows, self.columns
        # The loop compiles sooner with no safe regions. If one side has one, both need the type.
        regions = (rows.region, columns.region) if self._is_screened else (None, None)
        return (
            *(rows.side, rows.design.source, regions[0]),
            *(columns.side, columns.design.source, regions[1]),
        )

    @property
    def nbytes(self) -> int:
        """With room for the basis to grow once more."""
        capacity = self._next_capacity()
        return 8 * capacity * (self.lengths + 4 * capacity)

    def evaluate(self, state: Record) -> EvaluatedVertex:
        vertex, columns = self.vertex(state), self.columns
        members = self.rows.side.member[: state["n_slots"]]
        known = columns.catch_up(members, state) if columns.is_screened else None
        return self._program.evaluate(vertex, known)

    def vertex(self, state: Record) -> Vertex:
        """Between the two steps of a pivot, `rows` lacks the vacant slot."""
        size, basis, rows = state["n_slots"], self.basis, self.rows
        rows.sync()
        filled = np.flatnonzero(rows.side.member[:size] >= 0)
        members, side = rows.side.member[filled], np.where(rows.sign < 0, -1.0, 1.0)
        dual = (state["quantile"] - (side < 0)) * self._program.weights
        dual[members] = basis.dual[filled]
        by_column = self.columns.side.member, basis.coef, basis.coef_sign, basis.coef_perturbation
        columns = (array[:size].copy() for array in by_column)
        return Vertex._make([*columns, members, side, rows.perturbation.copy(), dual])

    def grow(self, state: Record) -> bool:
        """Make room for a larger basis. Only noise can ask for more than the matrix's rank."""
        capacity, size = self._next_capacity(), int(state["n_slots"])
        if capacity == size:
            return False
        self.basis = new_basis(capacity, self.basis)
        for side in self.rows, self.columns:
            member, position = (
                enlarged(a, capacity) for a in (side.side.member, side.side.position)
            )
            side.side = side.side._replace(member=member, position=position)
            side.grow_cache(size)
        self.choose_rows(state, self.basis.coef[:size])
        self.choose_columns(state)
        return True

    def use_metrics(self, metrics: Metrics, state: Record) -> None:
        for side, metric in zip((self.rows, self.columns), metrics, strict=True):
            if metric:
                side.use(metric)
        self.choose_rows(state, self.basis.coef[: state["n_slots"]])
        self.choose_columns(state)

    def choose_rows(self, state: Record, coef: Floats) -> None:
        if self.rows.is_screened:
            self.rows.choose(self.columns.side.member[: len(coef)], coef, int(state["pivots"]))

    def choose_columns(self, state: Record) -> None:
        if self.columns.is_screened:
            self.columns.choose(self.rows.side.member[: state["n_slots"]], state)

    def load_line(self, state: Record) -> None:
        slot, sides = int(state["unloaded"]), (self.rows, self.columns)
        side, other = sides if state["vacant"] >= 0 else sides[::-1]
        side.load(slice(slot, slot + 1), other.side.member[slot : slot + 1])
        state["unloaded"] = -1

    def recompute_correlations(self, state: Record) -> Floats:
        correlation = self._program.design.tdot(self.vertex(state).dual)
        self.columns.reset(correlation, state)
        self.choose_columns(state)
        return correlation

    def _next_capacity(self) -> int:
        return min(len(self.basis.coef) * 3 // 2, self._most_slots)
