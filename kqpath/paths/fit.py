"""One point of a path."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Ints, freeze
from ..columns.design import Design, predict
from ..selection import Selection
from . import bounds, certificate
from .problem import Problem
from .table import ColumnTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Penalty = Literal["l1", "squared_norm"]

# A residual this small, against the terms that were summed to give it, is rounding.
_ON_THE_CURVE = 1e-13
# A theta this near a bound may be on it, but for rounding.
_AT_A_BOUND = 1e-12


def rounding_of_fit(summed: Any, intercept: Any) -> Any:
    """The residual up to which a row is on the curve, if the fit's absolute terms have that sum."""
    return _ON_THE_CURVE * summed + 4 * np.spacing(np.abs(intercept))


def is_inside_bounds(theta: Floats, quantile: float) -> np.ndarray:
    """Only a row on the curve can have such a dual."""
    return np.abs(theta - (quantile - 0.5)) < 0.5 - _AT_A_BOUND


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The function f(x) = intercept + sum_j coef[j] K(x, centre j) at one point of a path.

    Features in `linear` add their values times `linear_coef`.

    Attributes
    ----------
    s : float
        The budget: the L1 norm of the penalised coefficients, or their RKHS norm.
    lam : float
        A penalty at which this fit is optimal.
    loss : float
        The weighted mean check loss on the training rows.
    df : int
        The number of independent interpolation conditions.
    intercept : float
    coef : ndarray of shape (n_centers,)
    dual : ndarray of shape (n_rows,)
        One theta for each row, in [quantile - 1, quantile]; 0 where the weight is 0.
    selection : Selection or None
        For a fit from `select`: the criterion, its value and the range that was searched.
    """

    problem: Problem
    penalty: Penalty
    s: float
    lam: float
    loss: float
    df: int
    intercept: float
    coef: Floats
    dual: Floats
    selection: Selection | None = None
    linear_coef: Floats = field(default_factory=lambda: np.empty(0))
    entry_lam: Floats | None = None  # for each of a lasso's columns, the lam at which it entered

    def __post_init__(self) -> None:
        freeze(self.coef, self.dual, self.linear_coef, self.entry_lam)

    @property
    def quantile(self) -> float:
        return self.problem.quantile

    @property
    def linear_names(self) -> list[str]:
        """The labels of `linear_coef`, such as "age", or "arm=b" for a level against the first."""
        return self.problem.linear_names

    @property
    def all_coef(self) -> Floats:
        """`coef`, and then `linear_coef`."""
        return np.append(self.coef, self.linear_coef)

    @property
    def support(self) -> Ints:
        """Indices of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    @cached_property
    def residual(self) -> Floats:
        """y - f(x) on the training rows."""
        problem = self.problem
        residual = problem.y - self.intercept - predict(problem.columns, problem.X, self.all_coef)
        freeze(residual)
        return residual

    @cached_property
    def interpolated(self) -> Ints:
        """Indices of the rows that the fit passes through. With ties there can be more than df."""
        problem, support = self.problem, np.flatnonzero(self.all_coef)
        sizes = Design.of(problem.columns.take(support), problem.X).column_sizes()
        noise = rounding_of_fit(sizes @ np.abs(self.all_coef[support]), self.intercept)
        on_curve = is_inside_bounds(self.dual, self.quantile) | (np.abs(self.residual) <= noise)
        rows = np.flatnonzero(on_curve & (problem.sample_weight > 0))
        freeze(rows)
        return rows

    @cached_property
    def gap(self) -> float:
        """The duality gap, in the units of `loss`, recomputed from the data."""
        if self.penalty == "squared_norm":
            return certificate.squared_norm_gap(self)
        return certificate.l1_gap(self)

    def coef_table(self) -> ColumnTable:
        """A lasso's features that are in the fit, in their order of entry.

        The columns are `feature`, `coef` in the units of X and y, and the `lam` at which the
        feature first entered, which is infinite if it is unpenalised.
        """
        if self.entry_lam is None:
            raise ValueError("coef_table needs a fit from a lasso's path in s; see lasso_path")
        columns = np.flatnonzero(self.all_coef)
        columns = columns[np.argsort(-self.entry_lam[columns], kind="stable")]
        names = np.array(self.problem.column_names(columns), dtype=str)
        return ColumnTable(feature=names, coef=self.all_coef[columns], lam=self.entry_lam[columns])

    def risk_bound(self, noise: Any, *, delta: float = 0.05) -> float:
        """A bound on the expected check loss that holds with probability 1 - delta.

        It needs a penalised intercept and a kernel of at most 1, and it is loose: see
        docs/bounds.md.

        Parameters
        ----------
        noise : float or scipy.stats distribution
            A bound on the absolute error (Theorem 9 of Zhang, Liu and Wu), or the errors' law,
            continuous and symmetric about 0, such as scipy.stats.norm(0, 2) (Corollary 10).
        delta : float, strictly between 0 and 1
        """
        return bounds.risk_bound(self, noise, delta)

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted quantile at each row of X."""
        return self.predict_coded(self.problem.features.read(X))

    def predict_coded(self, rows: Floats) -> Floats:
        """At rows that are coded as `problem.X` is."""
        return self.intercept + predict(self.problem.columns, rows, self.all_coef)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the fit over the data, with its centres and interpolated rows marked."""
        from ..plotting import plot_fit

        return plot_fit(self, ax, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        from ..storage import decode, encode

        return decode, (encode("fit", self),)

    def __repr__(self) -> str:
        lines = [
            f"Fit at quantile {self.quantile:g}: s = {self.s:.6g}, lam = {self.lam:.4g}",
            f"  loss {self.loss:.6g}, df {self.df}, intercept {self.intercept:.6g}, "
            f"{len(self.support):,} of {len(self.coef):,} {self.problem.column_noun} active",
        ]
        if self.selection is not None:
            lines.append(f"  {self.selection}")
        return "\n".join(lines)
