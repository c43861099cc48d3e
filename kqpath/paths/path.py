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
from ..selection import RULE_OF, Criterion
from ..solvers.status import Status
from ..solvers.trace import Duals
from . import wild
from .fit import Fit, Penalty
from .problem import Problem
from .splits import default_folds, folds_of
from .table import ColumnTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .cross_validation import CrossValidation, Curve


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

    def at(
        self, s: float | None = None, *, lam: float | None = None, df: float | None = None
    ) -> Fit:
        """The exact fit at the budget s, at the penalty lam, or at the first breakpoint with df.

        Past the end of a complete path this is its last fit. Past any other end it is an error.
        """
        name, value = self._one_of(s=s, lam=lam, df=df)
        if np.ndim(value):
            raise TypeError(f"{name} must be a number, not {value!r}")
        (value,) = self._reached(name, value).tolist()
        if name == "df":
            return self.breakpoint(int(np.argmax(np.append(self.df[:-1], np.inf) >= value)))
        return self._fit_at(name, value)

    @abstractmethod
    def _fit_at(self, name: str, value: float) -> Fit:
        """At a value of "s" or "lam" that the path reaches."""

    @abstractmethod
    def predict_at(self, rows: Floats, name: str, values: Floats) -> Floats:
        """Coded rows by such values."""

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

    @property
    def feature_names(self) -> list[str] | None:
        """The labels of a lasso's `coef`, such as "age" or "arm=b". A kernel's have none."""
        columns = np.arange(len(self.problem.dictionary))
        return self.problem.column_names(columns) if self.problem.is_lasso else None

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
        criterion: Criterion | None = None,
        *,
        max_df: float | None = None,
        max_s: float | None = None,
    ) -> Fit:
        """The best fit by "gacv", "sic", a function of (loss, df, n), or "cv".

        The default is "cv" for a lasso, and "gacv" for a kernel. "cv" is `cross_validate()` with
        its defaults, and "1se" its other rule. The criteria need no refitting, and compare
        `winsorized_loss`. They collapse as the fit nears interpolation, so only a safe range is
        searched; `max_df` or `max_s` replace it. `fit.selection` reports the range.
        """
        criterion, last = self._criterion(criterion), selection.last_within(self, max_df, max_s)
        if criterion not in RULE_OF:
            return selection.select(self, criterion, last)
        return self._default_cross_validation(last).select(RULE_OF[criterion])

    def cross_validate(
        self,
        cv: Any = 5,
        groups: ArrayLike | None = None,
        n_jobs: int | None = None,
        *,
        progress: bool = True,
    ) -> "CrossValidation":
        """The held-out loss at every penalty, from the exact path of each fold.

        The folds keep this path's weights, bandwidths, centres and scales.

        Parameters
        ----------
        cv : int, splitter or iterable of splits
            A number of folds keeps the copies of a row together, whatever the rows' order.
        groups : array-like of shape (n_rows,), optional
            Groups to hold out whole. A splitter receives them.
        n_jobs : int, optional
            Workers, through joblib. The result does not depend on it.
        progress : bool
            Show a progress bar once the folds have lasted two seconds.
        """
        from .cross_validation import CrossValidation, held_out_curve

        folds = folds_of(self.problem, cv, groups)
        return CrossValidation(self, *held_out_curve(self, folds, n_jobs, progress))

    def events(self) -> ColumnTable:
        """What happens at each breakpoint, as a dict of columns.

        They are `breakpoint`, its `s`, `lam` and `df`, the `event`, and the `index` and `name` of
        its column or row. An event is "column enters", "column leaves", "row joins" or "row
        leaves". Those up to a breakpoint give the `support` and the `interpolated` rows of the
        segment after it.
        """
        from .events import events

        return events(self)

    def predict(
        self, X: ArrayLike, s: ArrayLike | None = None, *, lam: ArrayLike | None = None
    ) -> Floats:
        """Predictions, rows by breakpoints, or rows by the given budgets or penalties.

        A single s or lam gives one value for each row.
        """
        name = "s" if self.penalty == "l1" else "lam"
        values = getattr(self, name)
        if s is not None or lam is not None:
            name, values = self._one_of(s=s, lam=lam)
        if np.ndim(values) == 0:
            return self.at(**{name: np.asarray(values).item()}).predict(X)
        return self.predict_at(self.problem.features.read(X), name, self._reached(name, values))

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the intercept and the coefficients along the path."""
        from ..plotting import plot_path

        return plot_path(self, ax, **options)

    def plot_criterion(
        self, criterion: Criterion | None = None, ax: "Axes | None" = None, **limits: float | None
    ) -> "Axes":
        """Draw a criterion, with the point that `select` chooses and the range it searches."""
        from ..plotting import plot_criterion

        if (criterion := self._criterion(criterion)) not in RULE_OF:
            return plot_criterion(self, criterion, ax, **limits)
        return self._default_cross_validation(selection.last_within(self, **limits)).plot(ax)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__} at quantile {self.quantile:g}: {self.problem}\n"
            f"  {len(self):,} breakpoints: s up to {self.s[-1]:.4g}, df up to {self.df.max()}, "
            f"loss from {self.loss[0]:.4g} to {self.loss[-1]:.4g}\n"
            f'  status "{self.status}": {self._explanation}'
        )

    def _criterion(self, criterion: Criterion | None) -> Criterion:
        if criterion is None:
            return "cv" if self.problem.is_lasso else "gacv"
        return selection.checked_rule(criterion, "criterion")

    def _default_cross_validation(self, last: int | None) -> "CrossValidation":
        from .cross_validation import CrossValidation

        whole = CrossValidation(self, *self._default_curve)
        return whole if last is None else whole.up_to(last)

    @cached_property
    def _default_curve(self) -> "Curve":
        """Kept, since `select` and both plots need it."""
        from .cross_validation import held_out_curve

        return held_out_curve(self, default_folds(self.problem), None, True)

    @staticmethod
    def _one_of(**positions: Any) -> tuple[str, Any]:
        given = [(name, value) for name, value in positions.items() if value is not None]
        if len(given) != 1:
            raise TypeError(f"pass either {' or '.join(positions)}")
        return given[0]

    def _reached(self, name: str, values: Any) -> Floats:
        """One or more values of "s", "lam" or "df", which the path must reach."""
        values = validation.as_nonnegatives(values, name)
        end = self.lam[-1] if name == "lam" else getattr(self, name).max()
        past = values[values < end if name == "lam" else values > end]
        if self.status != Status.COMPLETE and len(past):
            raise ValueError(
                f"{name} = {past[0]:.6g} is past the end of the path at {name} = {end:.6g}. It "
                f'ended with status "{self.status}": {self._explanation}'
            )
        return values


def warn_if_cut_short(path: Path, stacklevel: int = 4) -> None:
    if path.status.is_cut_short:
        path.warn_of_early_end(f"s = {path.s[-1]:.6g} and df = {path.df[-1]}", stacklevel)
