"""The path in the quantile: the quantile process at one penalty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints, Kernel, freeze
from ..progress import Progress
from ..solvers.lines import Lines
from ..solvers.simplex import sweep_quantiles
from ..solvers.status import DEFAULT_MAX_MEMORY, Status
from ..weighted import check_loss
from .arguments import make_problem, refuse_collinear
from .fit import Fit
from .l1 import LoggedCoefficients, intercepts, simplex_input
from .path import Solved

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class QuantilePath(LoggedCoefficients, Solved):
    """The minimiser of loss + lam * s at every quantile. `quantile_path` builds it.

    The fit is constant from each breakpoint up to the next, and the duals are linear there.

    Attributes
    ----------
    quantile : ndarray of shape (n_breakpoints,)
        Rising strictly from 0 to 1.
    s, df, intercept, coef, linear_coef
        As on `Fit`, at each breakpoint.
    """

    lam: float
    quantile: Floats
    coefs: Lines
    points: Ints  # for each breakpoint, its place in the log of coefficients and duals

    def __post_init__(self) -> None:
        super().__post_init__()
        freeze(self.quantile)

    def at(self, quantile: float) -> Fit:
        """The exact fit at a quantile from 0 to 1."""
        quantile = validation.check_number(quantile, "quantile")
        index, levels = int(self._segments(quantile)[0]), self.quantile
        ends = np.array([min(index + 1, len(self) - 1), index])
        high, low = self.duals.at(self.points[ends], levels[ends])
        share = (quantile - levels[index]) / (levels[ends[0]] - levels[index] or 1.0)
        theta = (low + share * (high - low)).clip(quantile - 1, quantile)
        problem, (coef, linear_coef) = self.problem, self._coefficients(index)
        fit = Fit(
            replace(problem, quantile=quantile),
            "l1",
            s=float(self.s[index]),
            lam=self.lam,
            loss=0.0,  # it is set below, from the fit's residuals
            df=int(self.df[index]),
            intercept=float(self.intercept[index]),
            coef=coef,
            dual=problem.merged.spread(theta),
            linear_coef=linear_coef,
        )
        return replace(fit, loss=check_loss(fit.residual, quantile, problem.sample_weight))

    def predict(self, X: ArrayLike, quantile: ArrayLike | None = None) -> Floats:
        """Predictions, rows by the given quantiles or by breakpoints; one quantile gives a vector.

        Each row is sorted into the order of the quantiles, so that they never cross. That never
        raises their summed loss. `at` gives the fits as they are.
        """
        levels = self.quantile if quantile is None else quantile
        distinct, given = np.unique(self._segments(levels), return_inverse=True)
        values = self._predict(X, self.intercept[distinct], self.all_coef_at(distinct))
        values.sort(axis=1)
        return values[:, given if np.ndim(levels) else 0]

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the slopes against the quantile, or else the fit at a few rows."""
        from ..plotting import plot_process

        return plot_process(self, ax, **options)

    def __repr__(self) -> str:
        return (
            f"QuantilePath at lam = {self.lam:g}: {self.problem}\n"
            f"  {len(self):,} breakpoints: quantiles from {self.quantile[0]:.4g} to 1, "
            f"s up to {self.s.max():.4g}, df up to {self.df.max()}\n"
            f'  status "{self.status}": {self._explanation}'
        )

    @property
    def _explanation(self) -> str:
        return {
            Status.COMPLETE: "it holds every quantile",
            Status.PRECISION: "float64 precision cannot certify the rest; raise lam, or scale X",
        }.get(self.status, super()._explanation)

    @cached_property
    def _lines(self) -> Ints:
        return _fitted_points(self.points)

    def _segments(self, quantile: ArrayLike) -> Ints:
        levels = [validation.check_number(level, "quantile") for level in np.ravel(quantile)]
        for level in levels:
            if not 0 <= level <= 1:
                raise ValueError(f"quantile must lie from 0 to 1, not {level}")
            if level < self.quantile[0]:
                raise ValueError(
                    f"quantile = {level:.6g} is past the end of the path at "
                    f'{self.quantile[0]:.6g}. It ended with status "{self.status}": '
                    f"{self._explanation}"
                )
        return self.quantile.searchsorted(levels, side="right") - 1


def _fitted_points(points: Ints) -> Ints:
    """The logged point whose fit each breakpoint has. The quantile 1 takes the one before it."""
    return points[np.minimum(np.arange(len(points)), max(len(points) - 2, 0))]


def quantile_path(
    X: ArrayLike,
    y: ArrayLike,
    lam: float,
    *,
    kernel: Kernel = "gaussian",
    bandwidth: ArrayLike | None = None,
    intercept: str = "penalized",
    sample_weight: ArrayLike | None = None,
    centers: int | ArrayLike | None = None,
    linear: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    max_memory: float | None = DEFAULT_MAX_MEMORY,
    progress: bool = True,
) -> QuantilePath:
    """Minimise the mean check loss plus lam * s, exactly, at every quantile from 0 to 1.

    With kernel="precomputed" and lam = 0, this is the linear regression quantile process. The
    other arguments are as for `solution_path`.

    The best constant's loss falls to 0 at both ends. So within 0.001 of an end, and within
    1 / (4 n) for n distinct rows, the promised gap is relative to that loss at this distance.
    """
    if not validation.check_nonnegative(lam, "lam") < np.inf:
        raise ValueError("lam must be finite")
    max_memory = validation.check_limit(max_memory, "max_memory")
    # The 0.5 is a placeholder: each fit puts in its own quantile.
    problem = make_problem(
        X, y, 0.5, kernel, bandwidth, intercept, sample_weight, centers, linear, penalty_factor
    )
    if lam == 0:
        prices = np.where(problem.column_prices[:, : len(problem.dictionary)] < np.inf, 0, np.inf)
        problem = replace(problem, prices=prices, free_intercept=True)
        refuse_collinear(problem)
    design, y, weights, prices = simplex_input(problem)
    with Progress(progress, "Quantile path", "breakpoints") as bar:
        status, trace = sweep_quantiles(design, y, weights, lam, prices, max_memory, bar)

    # The solver logs falling quantiles, and each fit holds up to the quantile logged before it.
    quantile, points = np.unique(trace.quantile, return_index=True)
    fits = _fitted_points(points)
    s, df, b = trace.s[fits], trace.df[fits], intercepts(problem, trace)[fits]
    process = QuantilePath(
        problem, status, s, df, b, trace.duals, float(lam), quantile, trace.coefs, points
    )
    if status != Status.COMPLETE:
        process.warn_of_early_end(f"the quantile {quantile[0]:.6g}")
    return process
