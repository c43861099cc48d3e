"""The linear program as the simplex takes it, and its vertices."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...columns.design import Design
from ...compiled.vectors import EPSILON, plain
from ...weighted import typical_residual
from ..start import ConstantFit, constant_fit
from ..status import PROMISED_GAP
from .state import BARRED
from .tolerances import (
    GAP_FROM_PACKING,
    MOST_ROUNDING,
    ONE_ROW_ROUNDING,
    PROMISED_BUDGET,
    USUAL_ROUNDING,
)

# Packing keeps a coefficient to this share of s, and a theta to this much, so that a fit can still
# tell which rows it interpolates.
_PACKED_COEF, _PACKED_THETA = 1e-14, 1e-13
# A stronger column's correlation is below this share of its size by the time that lam is rounding.
_WEAK = EPSILON**0.5


class Vertex(NamedTuple):
    """A basis with its primal and dual solutions. Any optimal one can start a path."""

    columns: Ints
    coef: Floats
    coef_sign: Floats
    coef_perturbation: Floats
    rows: Ints  # interpolated; as many as the columns
    side: Floats  # of the curve, for every row: 1 above, -1 below
    perturbation: Floats
    dual: Floats


class EvaluatedVertex(NamedTuple):
    """A vertex with its residuals and correlations, computed from the matrix."""

    vertex: Vertex
    residual: Floats
    correlation: Floats


class Program(NamedTuple):
    """Columns are scaled to entries of at most 1, and the least price but 0 to between 1 and 2.

    Both scales are powers of 2, so they cost no digits.
    """

    design: Design  # with the intercept as its last column
    prices: Floats  # for a positive and for a negative coefficient, by columns
    units: Floats  # the caller's coefficient for a coefficient of 1
    s_unit: float  # the caller's budget for a budget of 1
    largest_entry: float  # of the penalised columns, for each unit of their price
    y: Floats  # less the constant's intercept, so that y's level costs no digits
    weights: Floats
    quantile: float
    constant: ConstantFit
    dual_scale: float  # the loss beside which s times a correlation's rounding must be small
    spread: float  # the standard deviation of y
    sizes: Floats  # of the columns' largest entries, after scaling
    column_means: Floats  # weighted; empty unless the quantile is the parameter

    @classmethod
    def of(
        cls, design: Design, y: Floats, weights: Floats, quantile: float, prices: Floats
    ) -> Self:
        """For a design whose last column is the intercept."""
        constant = constant_fit(y, weights, quantile, not prices[:, -1].any())
        sizes, least = design.column_sizes(), np.where(prices > 0, prices, np.inf).min(axis=0)
        largest = float((sizes / least).max()) or 1.0
        if not 1e-100 < largest < 1e100:
            raise ValueError(
                f"the kernel's largest entry is {largest:.3g}, outside 1e-100 to 1e100; rescale it"
            )
        # Such a column never joins the basis, and the inverse of its size could overflow.
        is_negligible = (sizes < EPSILON * largest * least) & (least < np.inf) | (sizes == 0)
        units = 1 / _power_above(np.where(is_negligible & design.is_scalable, largest, sizes))
        s_unit = float(1 / _power_above((1 / (least * units)).max() or 1.0))
        prices = plain(np.minimum(prices * (units / s_unit), BARRED))
        scaled = design.scaled(units), prices, units, s_unit, largest * s_unit
        y = y - constant.intercept
        relative = (y - (weights * y).sum()) / constant.scale  # keeps the squares in range
        spread = constant.scale * float((weights * relative**2).sum()) ** 0.5
        scales = constant.scale, float(spread), sizes * units
        return cls(*scaled, y, weights, quantile, constant, *scales, np.empty(0))

    @property
    def is_free(self) -> np.ndarray:
        """For each column, whether it is unpenalised."""
        return self.prices.min(axis=0) == 0

    @property
    def typical_residual(self) -> float:
        constant = self.constant
        return typical_residual(self.y + (constant.intercept - constant.best), constant.scale)

    def part(self, rows: Ints, columns: Ints) -> Self:
        """On some rows, and some rising columns that end with the intercept."""
        return self._replace(
            design=self.design.take(rows, columns),
            prices=self.prices.take(columns, axis=1),
            units=self.units[columns],
            sizes=self.sizes[columns],
            y=self.y[rows],
            weights=self.weights[rows],
        )

    def constant_vertex(self) -> Vertex:
        constant, (n_rows, n_columns) = self.constant, self.design.shape
        count = int(constant.row >= 0)
        columns, rows = np.full(count, n_columns - 1), np.full(count, constant.row)
        dual, zeros = constant.theta * self.weights, np.zeros(count)
        return Vertex(columns, zeros, zeros, zeros, rows, constant.side, np.zeros(n_rows), dual)

    def evaluate(self, vertex: Vertex, correlation: Floats | None = None) -> EvaluatedVertex:
        residual = self.y
        if vertex.coef.any():
            residual = residual - self.design.combination(vertex.columns, vertex.coef)
        if correlation is None:
            correlation = self.design.tdot(vertex.dual)
        return EvaluatedVertex(vertex, residual, correlation)

    def slope(self, correlation: Floats) -> Floats:
        """The least lam that the penalised columns' correlations allow, along the last axis."""
        price = np.where(correlation > 0, self.prices[0], self.prices[1])
        return (np.abs(correlation) / np.where(price > 0, price, np.inf)).max(axis=-1)

    def slope_of_weak_columns(self, dual: Callable[[], Floats]) -> float:
        """As `slope`, for columns so small or so highly priced that it would be rounding."""
        strength = self.sizes / np.where(self.prices > 0, self.prices, np.inf).min(axis=0)
        weak = np.flatnonzero((strength > 0) & (strength < _WEAK) & (self.prices.min(0) < BARRED))
        if not len(weak):
            return 0.0
        correlation = self.design.take(columns=weak).tdot(dual())
        price = np.where(correlation > 0, self.prices[0, weak], self.prices[1, weak])
        is_real = (np.abs(correlation) > _WEAK * self.sizes[weak]) & (price > 0) & (price < BARRED)
        return float((np.abs(correlation[is_real]) / price[is_real]).max(initial=0.0))

    def budget_limits(self, scale: float) -> tuple[float, float]:
        """For a gap relative to `scale`: the s that a path should reach, and may not pass."""
        constant, weights = self.constant, self.weights
        level = abs(constant.best - constant.intercept)
        unit = PROMISED_GAP * scale / (EPSILON * self.largest_entry)
        # With most weight on a few rows, their rounding does not average out.
        most = min(MOST_ROUNDING, ONE_ROW_ROUNDING / float((weights**2).sum()) ** 0.5)
        promised = min((PROMISED_BUDGET * self.spread + 2 * level) / self.s_unit, most * unit)
        return promised, max(promised, USUAL_ROUNDING * unit)

    def check_level(self, last_loss: float = 0.0) -> None:
        """Refuse a penalised intercept that would use up the budget that can be certified.

        So has one whose path failed at a `last_loss` above the best constant's.
        """
        constant = self.constant
        level = abs(constant.best - constant.intercept)
        is_too_far = self.budget_limits(self.dual_scale)[0] * self.s_unit < level
        if (level and is_too_far) or (level > self.spread and last_loss > constant.scale):
            raise ValueError(
                f"float64 cannot follow a penalized intercept out to the level of y "
                f"beside a spread of {self.spread:.3g} and columns as large "
                f'as {self.largest_entry / self.s_unit:.3g}; pass intercept="free", or centre y '
                "and scale X"
            )

    def packing_errors(
        self, gap: float, low_s: float, high_s: float, width: int
    ) -> tuple[float, float]:
        """Rounding errors are independent, so those of `width` entries add in squares."""
        spare, root = GAP_FROM_PACKING * gap, max(width, 1) ** 0.5
        coef = min(spare / root, _PACKED_COEF * low_s) * float(self.units.min())
        weight = min(float(self.weights.max()) * root, float((self.weights**2).sum()) ** 0.5)
        return coef, spare / max(2 * high_s * weight, spare / _PACKED_THETA)


def _power_above(value: Floats | float) -> Floats:
    fraction, exponent = np.frexp(value)
    return np.ldexp(1.0, exponent - (fraction == 0.5))
