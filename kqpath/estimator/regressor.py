"""The scikit-learn estimator."""

import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import validation
from .._types import Floats, Ints, Kernel
from ..frames import Table, read_table
from ..selection import Criterion
from .base import QuantileEstimator, Quantiles
from .bootstrap import Replicates, refits
from .distribution import draws, mean_between
from .effects import background
from .sample import CodedData, checked_response
from .scoring import pinball_d2
from .settings import Settings, checked_quantiles, positions_among
from .sparse.model import curve_positions
from .summary import Summary, summarise
from .training import Trained, train

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KernelQuantileRegressor(QuantileEstimator):
    """Kernel quantile regression that needs no tuning, on a table as it comes.

    By default it fits additive and joint terms for the location and the scale of y, and corrects
    the shape on exact paths; that model gives the whole distribution. Any of the parameters from
    `penalty` to `centers` asks for the sparse model of Zhang, Liu and Wu (2016).

    X may hold numbers, booleans, dates, text, categories and missing values. Units do not matter.

    Parameters
    ----------
    quantile : float or list of float
        With a list, `predict` gives rows by quantiles, in this order. They never cross.
    penalty : "l1" or "squared_norm"
    kernel : "auto", "gaussian", "laplacian", "matern", "precomputed" or callable
        In the sparse model "auto" is the Gaussian. A function (X, Z) -> matrix sees standardised
        features. With "precomputed", X is the kernel between its rows and the training rows.
    bandwidth : "auto", float or list of float
        The candidates, in standardised units. "auto" learns one for each feature.
    terms : "auto", or any of "joint", "additive" and "linear"
        The kinds of column that the path chooses among. "auto" is all three for the L1 penalty
        with a built-in kernel, and otherwise "joint", the plain kernel model.
    selection : "cv", "average", "gacv", "sic" or callable
        "average" blends fits by their cross-validated loss. A callable takes (loss, df, n).
    s : float, optional
        A fixed budget, in standardised units: the L1 norm of the coefficients, or their RKHS norm.
    centers : "auto", None, int or array-like of int
        The joint kernel's possible centres: up to 400 well-spread rows, every row, a number of
        rows, or their indices. "auto" also ends each path at df = 200, unless `s` is given.
    linear : list of str or int, optional
        Features that enter only linearly and unpenalised. They extrapolate.
    monotonic_cst : list of int or dict, optional
        1 if every quantile must rise with a feature, -1 if it must fall, and otherwise 0: one
        for each feature, or a dict by name.
    cv : int, None, splitter or iterable of splits
        A splitter decides what is held out. A number is that of the sparse model's folds, and of
        the folds of whole groups if `fit` has `groups`.
    n_jobs : int, optional
        Workers, through joblib. The result does not depend on it.
    random_state : int, Generator, RandomState or None
        Seeds the sparse model's folds, and `bootstrap`.
    progress : bool
        Show a progress bar once a fit has lasted two seconds.

    Attributes
    ----------
    quantiles_ : ndarray
        The levels that `predict` gives by default.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
    """

    # A fit that ignored routed groups or censoring would be silently wrong, so both are wanted.
    __metadata_request__fit = {"groups": True, "censored": True}  # noqa: RUF012
    __metadata_request__score = {"censored": True}  # noqa: RUF012

    _kind = "model"
    _fitted = ("_trained",)

    _trained: Trained

    def __init__(
        self,
        quantile: Quantiles = 0.5,
        *,
        penalty: str = "l1",
        kernel: Kernel = "auto",
        bandwidth: str | float | Sequence[float] = "auto",
        terms: str | Sequence[str] = "auto",
        selection: Criterion = "cv",
        s: float | None = None,
        centers: str | int | ArrayLike | None = "auto",
        linear: Sequence[str | int] | None = None,
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
        progress: bool = True,
    ):
        self.quantile = quantile
        self.penalty = penalty
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.terms = terms
        self.selection = selection
        self.s = s
        self.centers = centers
        self.linear = linear
        self.monotonic_cst = monotonic_cst
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. A weight of 2 is the row twice; `groups` are held out whole.

        `censored` is 1 or True where the true value is at least y, -1 where it is at most y, and 0
        where y is exact. The model then describes the true values.
        """
        # Nothing is stored until all has gone well, so a failure leaves an earlier fit whole.
        settings = Settings.of(self)
        trained = train(self, settings, self._read(X), y, sample_weight, groups, censored)
        self._check_columns(X, reset=True)
        self._trained, self.quantiles_ = trained, settings.quantiles
        self._is_single = np.ndim(self.quantile) == 0
        return self

    def predict(
        self, X: ArrayLike, quantile: Quantiles | None = None, *, smooth: bool = False
    ) -> Floats:
        """The quantile at each row, or rows by quantiles for a list. By default, those fitted.

        The default model gives any level, with no new search. No two levels ever cross. Where y
        is coarsely rounded, so are its quantiles; `smooth` gives those of y before the rounding.
        """
        codes = self._codes(X)
        if quantile is None:
            return self._per_quantile(self._trained.predict(codes, self.quantiles_, smooth).T).T
        values = self._trained.predict(codes, checked_quantiles(quantile), smooth)
        return values if np.ndim(quantile) else values[:, 0]

    def predict_mean(self, X: ArrayLike, between: tuple[float, float] = (0, 1)) -> Floats:
        """The mean of y at each row, or the mean of its quantiles between two levels.

        between=(0.95, 1) gives the expected shortfall of the upper 5%.
        """
        codes = self._codes(X)
        return mean_between(self._trained, codes, between)

    def sample(self, X: ArrayLike, n: int = 1, random_state: Any = None) -> Floats:
        """Rows by n independent draws of y."""
        codes = self._codes(X)
        return draws(self._trained, codes, n, random_state)

    def cdf(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The chance of a response at or below y, at each row: the inverse of `predict`."""
        codes, values = self._rows_with(X, y)
        return self._trained.model.cdf(codes, values)

    def z_score(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The standard normal value with the same `cdf`. It stays finite far into the tails.

        Where `cdf` jumps, as on a floor or at a rounded value, it takes the middle of the jump.
        """
        codes, values = self._rows_with(X, y)
        return self._trained.model.z_score(codes, values)

    def at_quantile(self, quantile: Quantiles) -> Self:
        """A fitted model of another level that shares this fit, for MAPIE and for scorers."""
        check_is_fitted(self)
        levels = checked_quantiles(quantile)
        if not (model := self._trained.model).has_distribution:
            curve_positions(model.quantiles, levels)  # refuses levels that were not fitted
        return self._with(quantile=quantile, quantiles_=levels, _is_single=np.ndim(quantile) == 0)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> float:
        """The share of the best constant's pinball loss that is saved (D2), over the quantiles.

        With `censored`, the exact rows stand for the others, by Kaplan and Meier's weights.
        """
        return pinball_d2(self.predict(X), self.quantiles_, y, sample_weight, censored)

    def bootstrap(self, n: int = 200, *, random_state: Any = None) -> Replicates:
        """Refit n times on reweighted rows, with the tuning held, for confidence intervals.

        Whole groups are reweighted if `fit` had `groups`. The seed defaults to the model's.
        """
        check_is_fitted(self)
        if not isinstance(n, numbers.Integral) or n < 2:
            raise ValueError(f"n must be a whole number of refits, at least 2, not {n!r}")
        seed = self.random_state if random_state is None else random_state
        fits, stand_in = refits(self._trained, self.quantiles_, n, seed, self.n_jobs, self.progress)
        return Replicates(self.compact(), fits, stand_in)

    @property
    def coef_(self) -> dict[str, Any]:
        """The slopes of the `linear` features, by name, in the units of X and y.

        Each is a number; if `quantile` is a list, an array with one entry for each of `quantiles_`.
        A factor has "name=level" for each level but its first, against which they are measured.
        """
        check_is_fitted(self)
        if not (coef := self._trained.coef(self.quantiles_)):
            raise AttributeError(
                "coef_ needs a model that was fitted with linear=[...], and a y that is not binary"
            )
        return {name: self._per_quantile(values) for name, values in coef.items()}

    @property
    def path_(self) -> Any:
        """The exact path behind each quantile, in standardised units."""
        levels = self._fitted_levels()
        self._require_sample("path_")
        return self._per_quantile([self._trained.model.paths[index] for index in levels])

    @property
    def s_(self) -> Any:
        """The budget at which each quantile stands on its path."""
        levels = self._fitted_levels()
        return self._per_quantile(self._trained.model.budgets[levels])

    @property
    def bandwidth_(self) -> Any:
        """The learned scale of each feature, in its units; or the sparse model's, by quantile."""
        check_is_fitted(self)
        bandwidths = self._trained.model.bandwidths_of(self.n_features_in_)
        if self._trained.model.has_distribution:
            return bandwidths
        return self._per_quantile(bandwidths[self._fitted_levels()])

    @property
    def selection_results_(self) -> dict[str, Floats]:
        """The quantile, bandwidth, lam, s, df and score of the places that were compared."""
        self._require_sample("selection_results_")
        return self._trained.model.selection_results

    def summary(self, X: ArrayLike | None = None) -> Summary:
        """The model in the user's columns, from the most important on X or the training rows."""
        check_is_fitted(self)
        if X is None and self._trained.sample is None:
            return summarise(self, None)
        sample = self._given_or_training(X, None)
        return summarise(self, background(sample.codes, sample.weights))

    def compact(self) -> Self:
        """A copy for prediction alone: no paths and no y, but the rows that serve as centres."""
        check_is_fitted(self)
        return self._with(_trained=self._trained.compact())

    def plot(self, X: ArrayLike | None = None, y: ArrayLike | None = None, **options: Any) -> Any:
        """Draw a fan chart over the data, or a surface if there are two features.

        The data default to the training rows. `features` picks the one or two features to vary,
        with the others at typical values; `quantile` picks the surface; `replicates` from
        `bootstrap` adds confidence bands at `level`; `ax` takes the axes.

        `by` names a column, and gives an array of axes: a chart with labelled centiles for each of
        its levels or ranges.
        """
        from ..plotting.models import plot_model

        return plot_model(self, self._given_or_training(X, y), **options)

    def plot_effects(self, X: ArrayLike | None = None, **options: Any) -> np.ndarray:
        """Draw the partial dependence of the most important features, or of `features`.

        Takes `axes`, and returns the axes.
        """
        from ..plotting.effects import plot_effects

        return plot_effects(self, self._given_or_training(X, None), **options)

    def plot_selection(self, quantile: float | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the selection score over s, with the choice marked."""
        from ..plotting.diagnostics import plot_selection

        check_is_fitted(self)
        return plot_selection(self, quantile, ax)

    def plot_calibration(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, **options: Any
    ) -> Any:
        """Draw the share of rows below each curve.

        It takes `sample_weight`, `censored` and `groups` as `fit` does, and `ax`.
        `by` names a column, and gives an array of axes: a worm plot of the z-scores for each of its
        levels or ranges.
        """
        from ..plotting.diagnostics import plot_calibration

        return plot_calibration(self, self._given_or_training(X, y), X is None, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags

    def _with(self, **changes: Any) -> Self:
        """Unlike copy.copy, it shares the fit instead of encoding it."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), **changes)
        return twin

    def _read(self, X: ArrayLike) -> Table:
        validation.check_column_names(X)
        table = read_table(X)
        if self.kernel == "precomputed":
            validation.as_matrix(table.values)  # a kernel has no missing values
        return table

    def _codes(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        table = self._read(X)
        self._check_columns(X, reset=False)
        names = self._trained.schema.names
        # Before 1.9, scikit-learn does not see the names in every kind of frame.
        if table.is_frame and table.names != names and sorted(table.names) == sorted(names):
            raise ValueError(f"the columns of X must be in the same order as in fit: {names}")
        return self._trained.schema.codes(table)

    def _rows_with(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        codes = self._codes(X)
        y = np.full(len(codes), y) if y is not None and not np.ndim(y) else y
        return codes, checked_response(y, len(codes))

    def _given_or_training(self, X: ArrayLike | None, y: ArrayLike | None) -> CodedData:
        """Rows to describe or draw. Their y is NaN if it is not given."""
        check_is_fitted(self)
        if X is not None:
            codes = self._codes(X)
            response = np.full(len(codes), np.nan) if y is None else checked_response(y, len(codes))
            return CodedData(codes, response, np.ones(len(codes)))
        if y is not None or (sample := self._trained.sample) is None:
            raise ValueError(
                "pass X: it is needed with y, and a compact model has no training rows"
            )
        return sample.take(sample.weights > 0)

    def _fitted_levels(self) -> Ints:
        """The position of each of `quantiles_` among the levels that the model was fitted at."""
        check_is_fitted(self)
        if (positions := positions_among(self._trained.model.quantiles, self.quantiles_)) is None:
            raise AttributeError("only the quantiles that were fitted have a path and a budget")
        return positions

    def _require_sample(self, attribute: str) -> None:
        check_is_fitted(self)
        if self._trained.sample is None:
            raise AttributeError(f"a compact model has no {attribute}")
