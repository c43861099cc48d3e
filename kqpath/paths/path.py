"""What the two kinds of path have in common."""

import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import selection, validation
from .._types import Floats, Ints, freeze
from ..columns.design import Design
from ..selection import Criterion
from ..solvers.status import Status
from .fit import Fit, Penalty
from .problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Path(ABC):
    """The breakpoints of an exact path. Subclasses add only array and sparse-array fields.

    Attributes
    ----------
    status : Status
        Why the path ends where it does.
    s, lam, loss, df, intercept : ndarray of shape (n_breakpoints,)
        As on `Fit`, at each breakpoint.
    basis_dual : scipy.sparse.csr_array of shape (n_breakpoints, n_distinct_rows)
        Theta, at each breakpoint, of the rows that stay interpolated on the segment after it.
    start_side, released_row, released_side, n_released : ndarray
        Every other theta is at a bound: that of the side of the curve (1 above, -1 below) on
        which its row started, or to which it was last released. n_released[t] releases come
        before the segment t. This log takes the place of a breakpoints-by-rows matrix.
    """

    penalty: ClassVar[Penalty]

    problem: Problem
    status: Status
    s: Floats
    lam: Floats
    loss: Floats
    df: Ints
    intercept: Floats
    basis_dual: sparse.csr_array
    start_side: np.ndarray
    released_row: np.ndarray
    released_side: np.ndarray
    n_released: Ints

    def __post_init__(self) -> None:
        freeze(self.s, self.lam, self.loss, self.df, self.intercept, self.centers)

    @abstractmethod
    def at(self, s: float | None = None, *, lam: float | None = None) -> Fit:
        """The exact fit at the budget s, or at the penalty lam."""

    @abstractmethod
    def breakpoint(self, index: int) -> Fit:
        """The fit at one breakpoint."""

    @abstractmethod
    def coef_at(self, indices: Ints) -> sparse.csr_array:
        """The coefficients of some breakpoints: breakpoints by centres."""

    @property
    def quantile(self) -> float:
        return self.problem.quantile

    @property
    def bandwidth(self) -> float | Floats | None:
        """The built-in kernel's bandwidth, or one for each feature if they differ."""
        return self.problem.dictionary.terms[0].bandwidth

    @property
    def centers(self) -> Ints | None:
        """The row of X behind each coefficient (the column, for a precomputed kernel)."""
        return self.problem.centers

    def __len__(self) -> int:
        return len(self.s)

    def criterion(self, criterion: Criterion = "gacv") -> Floats:
        """ "gacv", "sic" or a function of (loss, df, n), at each breakpoint."""
        return selection.evaluate_criterion(self, criterion)

    def select(
        self,
        criterion: Criterion = "gacv",
        *,
        max_df: float | None = None,
        max_s: float | None = None,
    ) -> Fit:
        """The breakpoint with the smallest criterion, without refitting.

        Both criteria collapse as the fit nears interpolation, so by default only a safe range
        is searched; `max_df` or `max_s` replace it. `fit.selection` reports the range.
        """
        return selection.select(self, criterion, max_df, max_s)

    def predict(
        self, X: ArrayLike, s: ArrayLike | None = None, *, lam: ArrayLike | None = None
    ) -> Floats:
        """Predictions, rows by breakpoints, or rows by the given budgets or penalties.

        A single s or lam gives one value for each row.
        """
        rows = self.problem.check_new_rows(X)
        if s is None and lam is None:
            return self._predict(rows, self.intercept, self.coef_at(np.arange(len(self))))
        name, values = self._one_of(s, lam)
        if np.ndim(values) == 0:
            return self.at(**{name: np.asarray(values).item()}).predict(rows)
        fits = (self.at(**{name: value}) for value in values)
        parts = [(fit.intercept, sparse.csr_array(fit.coef[None])) for fit in fits]
        if not parts:
            return np.empty((len(rows), 0))
        intercepts, coefs = zip(*parts, strict=True)
        return self._predict(rows, np.array(intercepts), sparse.vstack(coefs, format="csr"))

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the intercept and the coefficients along the path."""
        from ..plotting import plot_path

        return plot_path(self, ax, **options)

    def plot_criterion(
        self, criterion: Criterion = "gacv", ax: "Axes | None" = None, **limits: float | None
    ) -> "Axes":
        """Draw a criterion, with the point that `select` chooses and the range it searches."""
        from ..plotting import plot_criterion

        return plot_criterion(self, criterion, ax, **limits)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the path, with its data, to a file that `kqpath.load` reads."""
        from ..storage import save

        save("path", self, file)

    def __reduce__(self) -> tuple[Any, ...]:
        from ..storage import decode, encode

        return decode, (encode("path", self),)

    def __repr__(self) -> str:
        problem, terms = self.problem, self.problem.dictionary.terms
        model = f"{terms[0].kind} kernel" if len(terms) == 1 else f"{len(terms)} terms"
        if len(terms) == 1 and self.bandwidth is not None:
            model += ", bandwidth " + ", ".join(f"{h:.4g}" for h in np.ravel(self.bandwidth))
        return (
            f"{type(self).__name__} at quantile {self.quantile:g}: {len(problem.y):,} rows, "
            f"{len(problem.dictionary):,} centres, {model}, "
            f"{'free' if problem.free_intercept else 'penalized'} intercept\n"
            f"  {len(self):,} breakpoints: s up to {self.s[-1]:.4g}, df up to {self.df.max()}, "
            f"loss from {self.loss[0]:.4g} to {self.loss[-1]:.4g}\n"
            f'  status "{self.status}": {self.status.explanation}'
        )

    def _predict(self, rows: Floats, intercepts: Floats, coef: sparse.csr_array) -> Floats:
        active = np.flatnonzero(np.bincount(coef.indices))
        coef, out = coef[:, active], np.empty((len(rows), len(intercepts)))
        for block, matrix in Design.of(self.problem.dictionary.take(active), rows).blocks():
            out[block] = (coef @ matrix.T).T + intercepts
        return out

    @staticmethod
    def _one_of(s: Any, lam: Any) -> tuple[str, Any]:
        if (s is None) == (lam is None):
            raise TypeError("pass either s or lam")
        return ("s", s) if lam is None else ("lam", lam)

    def _checked_position(self, s: float | None, lam: float | None) -> tuple[str, float]:
        """The name and value of the one argument given, which the path must reach."""
        name, value = self._one_of(s, lam)
        value = validation.check_nonnegative(value, name)
        end = getattr(self, name)[-1]
        if self.status != Status.COMPLETE and (value > end if name == "s" else value < end):
            raise ValueError(
                f"{name} = {value:.6g} is past the end of the path at {name} = {end:.6g}. It ended "
                f'with status "{self.status}": {self.status.explanation}'
            )
        return name, value


def warn_if_out_of_memory(path: Path) -> None:
    """Warn the caller of a path function that its path is shorter than it asked for."""
    if path.status == Status.MAX_MEMORY:
        warnings.warn(
            f"the path ended early, at s = {path.s[-1]:.6g} and df = {path.df[-1]}, and is valid "
            f"up to there: {path.status.explanation}",
            RuntimeWarning,
            stacklevel=3,
        )
