"""What the kinds of path have in common."""

import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .. import selection, validation
from .._types import Floats, Ints, freeze
from ..columns.design import Design
from ..selection import Criterion
from ..solvers.status import Status
from ..solvers.trace import Duals
from . import wild
from .fit import Fit, Penalty
from .problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    """The breakpoints of an exact path, in whatever parameter.

    Attributes
    ----------
    status : Status
        Why the path ends where it does.
    s, df, intercept : ndarray of shape (n_breakpoints,)
        As on `Fit`, at each breakpoint.
    """

    problem: Problem
    status: Status
    s: Floats
    df: Ints
    intercept: Floats
    duals: Duals

    def __post_init__(self) -> None:
        freeze(self.s, self.df, self.intercept, self.centers)

    @property
    def bandwidth(self) -> float | Floats | None:
        """The built-in kernel's bandwidth, or one for each feature if they differ."""
        return self.problem.bandwidth

    @property
    def centers(self) -> Ints | None:
        """The row of X behind each coefficient (the column, for a precomputed kernel)."""
        return self.problem.centers

    @property
    def linear_names(self) -> list[str]:
        """The labels of `linear_coef`, such as "age", or "arm=b" for a level against the first."""
        return self.problem.linear_names

    def __len__(self) -> int:
        return len(self.s)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the path, with its data, to a file that `kqpath.load` reads."""
        from ..storage import save

        save("path", self, file)

    def __reduce__(self) -> tuple[Any, ...]:
        from ..storage import decode, encode

        return decode, (encode("path", self),)

    def warn_of_early_end(self, place: str, stacklevel: int = 3) -> None:
        """Warn the caller of a path function that its path is shorter than it asked for."""
        warnings.warn(
            f"the path ended early, at {place}, and is valid up to there: {self._explanation}",
            RuntimeWarning,
            stacklevel=stacklevel,
        )

    @property
    def _explanation(self) -> str:
        if self.status != Status.BREAKDOWN:
            return self.status.explanation
        advice = "leave out or merge columns that nearly repeat others"
        if any(term.width for term in self.problem.dictionary.terms):
            advice = "round X to its real precision, or try a narrower kernel"
        return f"{self.status.explanation}; {advice}"

    def _predict(self, X: ArrayLike, intercepts: Floats, coef: sparse.csr_array) -> Floats:
        return self.predict_coded(self.problem.features.read(X), intercepts, coef)

    def predict_coded(self, rows: Floats, intercepts: Floats, coef: sparse.csr_array) -> Floats:
        """Rows by fits, for rows that are coded as `problem.X` is."""
        active = np.flatnonzero(np.bincount(coef.indices))
        coef, out = coef[:, active], np.empty((len(rows), len(intercepts)))
        for block, matrix in Design.of(self.problem.columns.take(active), rows).blocks():
            out[block] = (coef @ matrix.T).T + intercepts
        return out


@dataclass(frozen=True, eq=False, repr=False)
class Path(Solved, ABC):
    """A path in the budget and the penalty, at one quantile.

    Attributes
    ----------
    lam, loss : ndarray of shape (n_breakpoints,)
        As on `Fit`, at each breakpoint.
    """

    penalty: ClassVar[Penalty]

    lam: Floats
    loss: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        freeze(self.lam, self.loss)

    @abstractmethod
    def at(self, s: float | None = None, *, lam: float | None = None) -> Fit:
        """The exact fit at the budget s, or at the penalty lam."""

    @abstractmethod
    def breakpoint(self, index: int) -> Fit:
        """The fit at one breakpoint."""

    @abstractmethod
    def coef_at(self, indices: Ints) -> sparse.csr_array:
        """The coefficients of some breakpoints: breakpoints by centres."""

    def all_coef_at(self, indices: Ints) -> sparse.csr_array:
        """The same, with the features in `linear` as further columns."""
        return self.coef_at(indices)

    @property
    def quantile(self) -> float:
        return self.problem.quantile

    @cached_property
    def winsorized_loss(self) -> Floats:
        """`loss`, with wild values of y counted only as far as a fence. `select` compares these."""
        loss = wild.winsorized_loss(self)
        freeze(loss)
        return loss

    def criterion(self, criterion: Criterion = "gacv", *, winsorized: bool = False) -> Floats:
        """ "gacv", "sic" or a function of (loss, df, n), at each breakpoint.

        With `winsorized`, the loss is `winsorized_loss`, as in `select`.
        """
        loss = self.winsorized_loss if winsorized else self.loss
        return selection.criterion_values(criterion, loss, self.df, self.problem.n_samples)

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
        The loss is `winsorized_loss`, so that a few wild values of y do not decide.
        """
        return selection.select(self, criterion, max_df, max_s)

    def predict(
        self, X: ArrayLike, s: ArrayLike | None = None, *, lam: ArrayLike | None = None
    ) -> Floats:
        """Predictions, rows by breakpoints, or rows by the given budgets or penalties.

        A single s or lam gives one value for each row.
        """
        if s is None and lam is None:
            return self._predict(X, self.intercept, self.all_coef_at(np.arange(len(self))))
        name, values = self._one_of(s, lam)
        if np.ndim(values) == 0:
            return self.at(**{name: np.asarray(values).item()}).predict(X)
        fits = (self.at(**{name: value}) for value in values)
        parts = [(fit.intercept, sparse.csr_array(fit.all_coef[None])) for fit in fits]
        if not parts:
            return np.empty((len(self.problem.features.read(X)), 0))
        intercepts, coefs = zip(*parts, strict=True)
        return self._predict(X, np.array(intercepts), sparse.vstack(coefs, format="csr"))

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

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__} at quantile {self.quantile:g}: {self.problem}\n"
            f"  {len(self):,} breakpoints: s up to {self.s[-1]:.4g}, df up to {self.df.max()}, "
            f"loss from {self.loss[0]:.4g} to {self.loss[-1]:.4g}\n"
            f'  status "{self.status}": {self._explanation}'
        )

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
                f'with status "{self.status}": {self._explanation}'
            )
        return name, value


def warn_if_cut_short(path: Path, stacklevel: int = 4) -> None:
    if path.status == Status.MAX_MEMORY or path.status.is_failure:
        path.warn_of_early_end(f"s = {path.s[-1]:.6g} and df = {path.df[-1]}", stacklevel)
