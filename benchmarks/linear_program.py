"""The L1 problem as a linear program for HiGHS, solved cold or from the last basis."""

from collections.abc import Iterable

import highspy
import numpy as np
from scipy import sparse
from scipy.optimize import linprog


class LinearProgram:
    """Variables: the two signs of each coefficient, then the two signs of each residual."""

    def __init__(self, columns: np.ndarray, y: np.ndarray, quantile: float):
        n, m = columns.shape
        identity = sparse.eye_array(n)
        self.y = y
        self.cost = np.repeat([0.0, quantile, 1 - quantile], [2 * m, n, n])
        self.fit = sparse.hstack([columns, -columns, identity, -identity], format="csc")
        self.budget = np.repeat([[1.0, 0.0]], [2 * m, 2 * n], axis=1)

    def solve_cold(self, s: float) -> float:
        """The mean check loss at the budget s, from `scipy.optimize.linprog`."""
        return linprog(self.cost, self.budget, [s], self.fit, self.y).fun / len(self.y)

    def warm_solver(self) -> highspy.Highs:
        matrix = sparse.vstack([self.fit, self.budget], format="csc")
        model = highspy.HighsLp()
        model.num_row_, model.num_col_ = matrix.shape
        model.col_cost_ = self.cost
        model.col_lower_ = np.zeros(len(self.cost))
        model.col_upper_ = np.full(len(self.cost), np.inf)
        model.row_lower_, model.row_upper_ = np.append(self.y, -np.inf), np.append(self.y, 0.0)
        model.a_matrix_.start_, model.a_matrix_.index_ = matrix.indptr, matrix.indices
        model.a_matrix_.value_ = matrix.data
        solver = highspy.Highs()
        for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
            solver.setOptionValue(option, value)
        solver.passModel(model)
        return solver

    def sweep(self, solver: highspy.Highs, budgets: Iterable[float]) -> np.ndarray:
        """The loss at each budget in turn; only the budget row's bound changes."""
        losses = []
        for s in budgets:
            solver.changeRowBounds(len(self.y), -np.inf, s)
            solver.run()
            losses.append(solver.getObjectiveValue() / len(self.y))
        return np.array(losses)
