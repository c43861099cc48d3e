"""The lasso path as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .. import selection, validation
from .._types import Floats
from ..frames.coding import require_table
from ..paths import follow
from ..paths.cross_validation import CrossValidation, held_out_curve
from ..paths.extent import Limits, follow_to
from ..paths.fit import Fit
from ..paths.lasso import column_deviations, lasso_problem
from ..paths.path import Path
from ..paths.splits import folds_of
from ..selection import RULE_OF, Criterion
from .base import QuantileEstimator, Quantiles
from .sample import checked_response
from .scoring import pinball_d2
from .settings import checked_quantiles


class QuantileLasso(QuantileEstimator):
    """Linear quantile regression with an L1 penalty, chosen along its exact path.

    X may be an array, a sparse matrix or a data frame with factors, without missing values.

    Parameters
    ----------
    quantile : float or list of float
        With a list, `predict` gives rows by quantiles, in this order. They never cross.
    selection : "cv", "1se", "gacv", "sic" or callable
        How each level's penalty is chosen, as in `path.select`.
    cv : int, splitter or iterable of splits
    standardize, penalty_factor, max_df
        As for `lasso_path`.
    n_jobs : int, optional
        Workers for the folds, through joblib. The result does not depend on it.
    progress : bool
        Show a progress bar once a path or its folds have lasted two seconds.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (n_columns,) and float
        In the units of X and y. A factor has several columns, which `path_.feature_names` labels.
    path_, fit_, cv_ : SolutionPath, Fit and CrossValidation
        The path, its chosen point and the folds' curve, which is None for a criterion.
    quantiles_ : ndarray
        If `quantile` is a list, each attribute above has one entry for each of these levels.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
    """

    # A fit that ignored routed groups would choose too small a penalty.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    _kind = "lasso"
    _fitted = ("_paths", "_fits", "_curves")

    _paths: list[Path]
    _fits: list[Fit]
    _curves: list[CrossValidation | None]

    def __init__(
        self,
        quantile: Quantiles = 0.5,
        selection: Criterion = "cv",
        cv: Any = 5,
        *,
        standardize: bool = True,
        penalty_factor: ArrayLike | Mapping[Any, float] | None = None,
        max_df: int | str | None = "auto",
        n_jobs: int | None = None,
        progress: bool = True,
    ):
        self.quantile = quantile
        self.selection = selection
        self.cv = cv
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.max_df = max_df
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. A weight of 2 is the row twice; `groups` are held out whole."""
        quantiles, limits = checked_quantiles(self.quantile), Limits.checked(self.max_df)
        rule = RULE_OF.get(selection.checked_rule(self.selection, "selection"))
        validation.check_column_names(X)
        y_name, y = validation.response_name(y), checked_response(y, require_table(X))
        problem = lasso_problem(X, y, 0.5, self.standardize, self.penalty_factor, sample_weight)
        folds = folds_of(problem, self.cv, groups) if rule else []
        paths, fits, curves = [], [], []
        for quantile in quantiles.tolist():
            stages = follow(problem.with_model(quantile=quantile, y_name=y_name))
            path, curve = follow_to(stages, limits, self.progress), None
            if rule:
                held_out = held_out_curve(path, folds, self.n_jobs, self.progress)
                curve = CrossValidation(path, *held_out)
            paths.append(path)
            fits.append(curve.select(rule) if curve and rule else path.select(self.selection))
            curves.append(curve)
        # Nothing is stored until all has gone well, so a failure leaves an earlier fit whole.
        self._check_columns(X, reset=True)
        self._paths, self._fits, self._curves = paths, fits, curves
        self.quantiles_, self._is_single = quantiles, np.ndim(self.quantile) == 0
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The quantile at each row, or rows by quantiles for a list.

        Where the levels' lines cross, their values are sorted. That never raises the summed loss.
        """
        check_is_fitted(self)
        require_table(X)
        self._check_columns(X, reset=False)
        rows = self._fits[0].problem.features.read(X)
        values = np.sort([fit.predict_coded(rows) for fit in self._fits], axis=0)
        ranks = np.sort(self.quantiles_).searchsorted(self.quantiles_)
        return self._per_quantile(values[ranks]).T

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the best constant's pinball loss that is saved (D2), over the quantiles."""
        return pinball_d2(self.predict(X), self.quantiles_, y, sample_weight, None)

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return self._per_quantile(np.array([fit.coef for fit in self._fits]))

    @property
    def intercept_(self) -> Any:
        check_is_fitted(self)
        return self._per_quantile(np.array([fit.intercept for fit in self._fits]))

    @property
    def feature_importances_(self) -> Floats:
        """For each column of X, its part of the standardised coefficients' summed sizes.

        Unlike `coef_`, it has one entry for a factor, and does not depend on the units.
        """
        check_is_fitted(self)
        problem = self._fits[0].problem
        sizes = sum(np.abs(fit.coef) for fit in self._fits) * column_deviations(problem)[0]
        return np.bincount(problem.features.owner, sizes) / (sizes.sum() or 1.0)

    @property
    def path_(self) -> Any:
        check_is_fitted(self)
        return self._per_quantile(self._paths)

    @property
    def fit_(self) -> Any:
        check_is_fitted(self)
        return self._per_quantile(self._fits)

    @property
    def cv_(self) -> Any:
        check_is_fitted(self)
        return self._per_quantile(self._curves)
