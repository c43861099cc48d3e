"""The scikit-learn estimator."""

import copy
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import validation
from .._types import Floats, Kernel
from ..paths.path import warn_if_out_of_memory
from ..progress import Progress
from ..selection import Criterion
from .inputs import checked_response, checked_rows
from .search import Workers, score_table
from .settings import Settings
from .summary import Summary, summarise
from .training import Sample, train

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KernelQuantileRegressor(RegressorMixin, BaseEstimator):
    """Kernel quantile regression that chooses its own bandwidth and budget along exact paths.

    X and y are standardised inside, so their units and offsets do not matter. `bandwidth`, `s`
    and `path_` are in those standardised units.

    Parameters
    ----------
    quantile : float or list of float
        With a list, `predict` gives rows by quantiles, in this order. They never cross.
    penalty : "l1" or "squared_norm"
    kernel : "gaussian", "laplacian", "precomputed" or callable
        A function (X, Z) -> matrix sees standardised features. With "precomputed", X is the
        kernel between its rows and the training rows.
    bandwidth : "auto", float or list of float
        The candidates. "auto" is a grid around the median distance, widened as needed.
    terms : "auto", or any of "joint", "additive" and "linear"
        The kinds of column that the path chooses among. "auto" is all three for the L1 penalty
        with a built-in kernel, and otherwise "joint", the plain kernel model.
    selection : "cv", "average", "gacv", "sic" or callable
        "average" blends fits by their cross-validated loss. A callable takes (loss, df, n).
    s : float, optional
        A fixed budget: the L1 norm of the coefficients, or their RKHS norm.
    centers : "auto", None, int or array-like of int
        The joint kernel's possible centres: up to 500 well-spread rows, every row, a number of
        rows, or their indices. On large data "auto" also bounds df, and so the time: to 250 at
        16,000 rows, and 100 at a million. Any other value lifts that bound.
    cv : int, splitter or iterable of splits
        With a number, large data use only the first folds, enough to hold out 2,000 rows.
    n_jobs : int, optional
        Workers for the bandwidths, folds and quantiles, through joblib.
    random_state : int, Generator, RandomState or None
        Seeds the folds.
    progress : bool
        Show a progress bar once a fit has lasted two seconds.

    Attributes
    ----------
    path_ : SolutionPath or SquaredNormPath
        The chosen bandwidth's path, on the distinct standardised rows. For a list of quantiles,
        this and the next two have one entry for each.
    s_ : float
    bandwidth_ : float or None
        With selection="average", `s_` and `bandwidth_` are those of the fit nearest the blend.
    selection_results_ : dict of ndarray
        The quantile, bandwidth, lam, s, df and score of the places that were compared.
    predictor_ : Predictor
        All that prediction needs.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
    """

    def __init__(
        self,
        quantile: float | Sequence[float] = 0.5,
        *,
        penalty: str = "l1",
        kernel: Kernel = "gaussian",
        bandwidth: str | float | Sequence[float] = "auto",
        terms: str | Sequence[str] = "auto",
        selection: Criterion = "cv",
        s: float | None = None,
        centers: str | int | ArrayLike | None = "auto",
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
    ) -> Self:
        """Choose and fit the model. A weight of 2 is the row twice; `groups` goes to `cv`."""
        # Working on a copy leaves an earlier fit whole if this one fails.
        draft, settings = copy.copy(self), Settings.of(self)
        rows = np.array(checked_rows(draft, X, reset=True), order="C")
        response = checked_response(y, len(rows))
        if self.kernel == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f'X must be square with kernel="precomputed", not {rows.shape}')
        sample = Sample(rows, response, validation.as_weights(sample_weight, len(rows)))
        with Progress(self.progress, "Quantile regression", "searches") as bar:
            predictor, choices, profiles = train(
                settings, sample, groups, Workers(self.n_jobs, bar)
            )
        for choice in choices:
            warn_if_out_of_memory(choice.path)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(draft))
        _, bandwidths, paths, budgets = map(list, zip(*choices, strict=True))
        single = np.ndim(self.quantile) == 0
        self.path_: Any = paths[0] if single else paths
        self.s_: Any = budgets[0] if single else np.array(budgets)
        self.bandwidth_: Any = bandwidths[0] if single else np.array(bandwidths)
        self.selection_results_ = score_table(profiles)
        self.predictor_ = predictor
        self._sample, self._y_name = sample, str(getattr(y, "name", None) or "y")
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The fitted quantile at each row; rows by quantiles if `quantile` is a list."""
        check_is_fitted(self)
        values = self.predictor_.predict(checked_rows(self, X, reset=False))
        return values if np.ndim(self.s_) else values[:, 0]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the best constant's pinball loss that is saved (D2), over the quantiles."""
        predictions = self.predict(X)
        columns = predictions.reshape(len(predictions), -1).T
        scores = [
            d2_pinball_score(y, column, sample_weight=sample_weight, alpha=quantile)
            for column, quantile in zip(columns, self.predictor_.quantiles, strict=True)
        ]
        return float(np.mean(scores))

    def summary(self) -> Summary:
        """The centres and features that the model uses, in the units of X and y."""
        check_is_fitted(self)
        return summarise(self)

    def compact(self) -> Self:
        """A copy for prediction alone: the active centres, without paths or training data."""
        check_is_fitted(self)
        small = copy.copy(self)
        for name in ("path_", "selection_results_", "_sample"):
            small.__dict__.pop(name, None)
        return small

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model to a file that `kqpath.load` reads. See `compact` for a small one."""
        from ..storage import save

        check_is_fitted(self)
        save("model", self, file)

    def plot(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, **options: Any
    ) -> "Axes":
        """Draw a fan chart over the data, or a surface if there are two features.

        The data default to the training rows. `features` picks the one or two features to vary,
        with the others at their medians; `quantile` picks the surface; `ax` takes the axes.
        """
        from .plots import plot_model

        return plot_model(self, X, y, **options)

    def plot_effects(self, X: ArrayLike | None = None, **options: Any) -> np.ndarray:
        """Draw each feature's partial dependence. Takes `features` and `axes`; returns the axes."""
        from .plots import plot_effects

        return plot_effects(self, X, **options)

    def plot_selection(self, quantile: float | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the selection score over s, for each bandwidth, with the choice marked."""
        from .diagnostics import plot_selection

        return plot_selection(self, quantile, ax)

    def plot_calibration(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, **options: Any
    ) -> "Axes":
        """Draw the share of rows below each curve. Takes `sample_weight` and `ax`."""
        from .diagnostics import plot_calibration

        return plot_calibration(self, X, y, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
