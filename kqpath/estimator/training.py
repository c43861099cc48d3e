"""One fit of the estimator: from the user's data, through its codes, to either model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from .. import validation
from .._types import Floats, Ints
from ..frames import Encoding, Schema, Table
from .constraints import check_identified, checked_constraints
from .learned import LearnedModel, fit_learned
from .settings import Settings, Splits
from .sparse import SparseModel, fit_sparse
from .workers import workers

Model = LearnedModel | SparseModel
"""Each takes `Trained.inputs`, and y in its own units. Its levels are distinct and rise.

A file of version 2 can also give a `storage.version2.Version2Model`, with the same methods.
"""


class Sample(NamedTuple):
    """The training data, with X as `Schema.codes` and the groups numbered from 0."""

    codes: Floats
    y: Floats
    weights: Floats
    groups: Ints | None = None
    splits: Splits = None


class Trained(NamedTuple):
    """`linear` are the matrix's unpenalised columns. A compact model has no sample.

    A model that takes the codes themselves has no encoding.
    """

    schema: Schema
    encoding: Encoding | None
    model: Model
    linear: Ints
    sample: Sample | None
    y_name: str

    def inputs(self, codes: Floats) -> Floats:
        """Rows in the form that the model takes."""
        return codes if self.encoding is None else self.encoding.encode(codes)

    @property
    def used_features(self) -> Ints:
        """Those of the user's columns that reach the model."""
        if self.encoding is None:
            return np.arange(len(self.schema.names))
        return np.unique(self.encoding.owner)

    def predict(self, codes: Floats, quantiles: Sequence[float] | Floats) -> Floats:
        return self.model.predict(self.inputs(codes), np.asarray(quantiles))

    @property
    def linear_features(self) -> dict[str, int]:
        """For the name of each linear coefficient, the user's column behind it."""
        if self.encoding is None:
            return {}
        names, owner = self.encoding.column_names, self.encoding.owner
        return {names[column]: int(owner[column]) for column in self.linear}

    def coef(self, quantiles: Floats) -> dict[str, Floats]:
        """The linear columns' coefficients at each level, by name, in the units of X and y."""
        if self.encoding is None or not len(self.linear):
            return {}
        slopes = self.model.linear_coef_at(quantiles) / self.encoding.column_scales[self.linear]
        names, owner = self.encoding.column_names, self.encoding.owner[self.linear]
        return {names[self.linear[j]]: slopes[:, j] for j in np.argsort(owner, kind="stable")}

    def compact(self) -> Self:
        return self._replace(model=self.model.compact(), sample=None)


def train(
    estimator: Any, settings: Settings, table: Table, y: Any, sample_weight: Any, groups: Any
) -> Trained:
    n_rows, y_name = len(table.values), _name_of(y)
    y, weights = checked_response(y, n_rows), validation.as_weights(sample_weight, n_rows)
    schema = Schema.of(table, weights)
    codes, groups = schema.codes(table), _numbered(groups, n_rows)
    chosen, directions = checked_constraints(
        estimator.linear, estimator.monotonic_cst, schema, settings
    )
    if settings.kernel == "precomputed":
        encoding = _kernel_columns(table)
    else:
        tame = not settings.extrapolates
        encoding = Encoding.of(schema, codes, y, weights, chosen, tame, callable(settings.kernel))
    X, linear = encoding.encode(codes), encoding.columns_of(chosen)
    check_identified(encoding, chosen, X, weights)
    splits = settings.splits(codes, y, weights, groups)
    shared: dict[str, Any] = {"categorical": encoding.categorical, "linear": linear}
    model: Model
    with workers(estimator.n_jobs, estimator.progress, "Quantile regression") as pool:
        shared |= {"splits": splits, "workers": pool}
        if settings.is_sparse or directions.any():
            directions = directions[encoding.owner] * ~encoding.categorical
            model = fit_sparse(
                settings, X, y, weights, directions=directions, owner=encoding.owner, **shared
            )
        else:
            # Numbered along the matrix, so that the user's order of columns cannot matter.
            owner = np.append(0, np.cumsum(np.diff(encoding.owner) != 0))
            model = fit_learned(X, y, weights, np.unique(settings.quantiles), owner=owner, **shared)
    return Trained(
        schema, encoding, model, linear, Sample(codes, y, weights, groups, splits), y_name
    )


def checked_response(y: ArrayLike | None, length: int) -> Floats:
    if y is None:
        raise ValueError(
            "KernelQuantileRegressor requires y to be passed, but the target y is None"
        )
    if not np.ma.is_masked(y):  # scikit-learn would drop the mask
        y = column_or_1d(y, warn=True)
    return validation.as_vector(y, "y", length)


def _name_of(y: Any) -> str:
    name = (validation.column_names(y) or [getattr(y, "name", None)])[0]
    return name if isinstance(name, str) and name else "y"


def _numbered(groups: Any, length: int) -> Ints | None:
    if groups is None:
        return None
    labels = np.ravel(groups)
    if len(labels) != length:
        raise ValueError(f"groups has {len(labels)} values, but X has {length} rows")
    if labels.dtype == object:  # mixed types cannot be sorted
        labels = labels.astype(str)
    return np.unique(labels, return_inverse=True)[1]


def _kernel_columns(table: Table) -> Encoding:
    if len(table.values) != len(table.names):
        raise ValueError(f'X must be square with kernel="precomputed", not {table.values.shape}')
    return Encoding.identity(table.names)
