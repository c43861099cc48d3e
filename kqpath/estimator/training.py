"""One fit of the estimator: from the user's data, through its codes, to either model."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .. import validation
from .._types import Floats, Ints
from ..frames import Encoding, Numeric, Schema, Table
from ..frames.order import renumbered
from ..workers import Workers, workers
from .constraints import checked_constraints, encoded_constraints
from .learned.fitting import fit_learned
from .learned.model.inputs import with_linear_columns
from .protocol import Model
from .sample import CodedData, checked_censoring, checked_response, without_rounding_errors
from .settings import Settings
from .sparse import fit_sparse

# Five times the genes of a genome. The default model's time and file grow in step with them.
_MOST_COLUMNS = 100_000


class Trained(NamedTuple):
    """`linear` are the unpenalised columns of the model's encoding. A compact one has no sample."""

    schema: Schema
    model: Model
    linear: Ints
    sample: CodedData | None
    y_name: str

    def predict(
        self, codes: Floats, quantiles: Sequence[float] | Floats, smooth: bool = False
    ) -> Floats:
        return self.model.predict(codes, np.asarray(quantiles), smooth)

    @property
    def linear_features(self) -> dict[str, int]:
        """For the name of each linear coefficient, the user's column behind it."""
        if (encoding := self.model.encoding) is None:
            return {}
        names, owner = encoding.column_names, encoding.owner
        return {names[column]: int(owner[column]) for column in self.linear}

    def coef(self, quantiles: Floats) -> dict[str, Floats]:
        """The linear columns' coefficients at each level, by name, in the units of X and y."""
        if (encoding := self.model.encoding) is None or not len(self.linear):
            return {}
        if (slopes := self.model.linear_coef_at(quantiles)) is None:
            return {}
        slopes = slopes / encoding.column_scales[self.linear]
        names, owner = encoding.column_names, encoding.owner[self.linear]
        return {names[self.linear[j]]: slopes[:, j] for j in np.argsort(owner, kind="stable")}

    def compact(self) -> Self:
        return self._replace(model=self.model.compact(), sample=None)


def train(
    estimator: Any,
    settings: Settings,
    table: Table,
    y: Any,
    sample_weight: Any,
    groups: Any,
    censored: Any,
) -> Trained:
    n_rows, y_name = len(table.values), validation.response_name(y)
    y, weights = checked_response(y, n_rows), validation.as_weights(sample_weight, n_rows)
    schema, given_groups = Schema.of(table, weights), validation.as_groups(groups, n_rows)
    codes, censored = schema.codes(table), checked_censoring(censored, weights)
    del table  # as large as the codes
    if not settings.is_sparse:
        y, weights = without_rounding_errors(y, weights)
    sample = CodedData(codes, y, weights, censored=censored)
    if (groups := given_groups) is not None:
        groups = renumbered(groups, sample.content_keys(schema))
        sample = sample._replace(groups=groups)
    linear, directions = checked_constraints(
        estimator.linear, estimator.monotonic_cst, schema, settings
    )
    if not isinstance(settings.cv, numbers.Integral):
        groups = given_groups  # a splitter may go by their order
    elif not settings.is_sparse and not _are_groups_new(schema, sample):
        groups = None  # X names them, so the default model knows their effects
    sample = sample._replace(splits=settings.splits(codes, y, weights, groups))
    with workers(estimator.n_jobs, estimator.progress, "Quantile regression") as pool:
        if settings.is_sparse:
            return _train_sparse(schema, sample, y_name, settings, linear, directions, pool)
        return train_learned(schema, sample, y_name, settings.quantiles, linear, directions, pool)


def train_learned(
    schema: Schema,
    sample: CodedData,
    y_name: str,
    quantiles: Floats,
    linear: list[int],
    directions: Ints,
    pool: Workers,
) -> Trained:
    if len(schema.names) > _MOST_COLUMNS:
        raise ValueError(
            f"X has {len(schema.names):,} columns, and the most is {_MOST_COLUMNS:,}; select some, "
            "or reduce them to principal components"
        )
    X, y, weights = sample.codes, sample.y, sample.weights
    encoding, columns = None, np.arange(0)
    if linear:
        encoding = Encoding.of(schema, X, y, weights, linear, False, False, only_linear=True)
        X = with_linear_columns(X, encoding)
        encoded = X[:, len(schema.names) :]
        columns, added = encoded_constraints(encoding, encoded, weights, linear, directions)
        directions = np.append(directions, added)
    levels, are_groups_new = np.unique(quantiles), _are_groups_new(schema, sample)
    model = fit_learned(
        schema, encoding, X, sample, levels, linear, directions, are_groups_new, pool
    )
    return Trained(schema, model, columns, sample, y_name)


def _train_sparse(
    schema: Schema,
    sample: CodedData,
    y_name: str,
    settings: Settings,
    linear: list[int],
    directions: Ints,
    pool: Workers,
) -> Trained:
    codes, y, weights = sample.codes, sample.y, sample.weights
    if sample.censored is not None:
        raise ValueError(
            "the sparse model cannot use censored; leave penalty, kernel, bandwidth, terms, "
            "selection, s and centers at their defaults"
        )
    if settings.kernel != "precomputed":
        clip = not settings.extrapolates
        encoding = Encoding.of(schema, codes, y, weights, linear, clip, callable(settings.kernel))
    elif len(codes) == len(schema.names):
        encoding = Encoding.in_order(schema.names, [Numeric()] * len(codes))
    else:
        raise ValueError(f'X must be square with kernel="precomputed", not {codes.shape}')
    X = encoding.encode(codes)
    columns, directions = encoded_constraints(encoding, X, weights, linear, directions)
    model = fit_sparse(
        settings,
        X,
        y,
        weights,
        directions=directions,
        encoding=encoding,
        linear=columns,
        splits=sample.splits,
        workers=pool,
    )
    return Trained(schema, model, columns, sample, y_name)


def _are_groups_new(schema: Schema, sample: CodedData) -> bool:
    """Whether there are groups, and no factor that has one level for each of them."""
    if sample.groups is None:
        return False
    used = sample.weights > 0
    count = len(np.unique(groups := sample.groups[used]))
    for index in np.flatnonzero([len(levels) == count > 1 for levels in schema.levels]):
        levels = np.nan_to_num(sample.codes[used, index], nan=count)
        if len(np.unique(groups * (count + 1) + levels)) == count:
            return False
    return True
