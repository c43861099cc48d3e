"""Confidence intervals, from refits with the tuning held."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats
from ..workers import Shared, serial, workers
from .learned.model.whole import LearnedModel
from .learned.resampling import replicates
from .protocol import Model
from .sample import CodedData
from .sparse import SparseModel
from .sparse.resampling import sparse_replicates
from .training import Trained, train_learned

if TYPE_CHECKING:
    from .regressor import KernelQuantileRegressor

# The number of refits that share one pass over the default model's columns.
_BATCH = 25
_FIGURES = ("coef", "std_error", "low", "high")


class CoefTable(dict[str, Any]):
    """Columns of equal length, which print as a table."""

    def __repr__(self) -> str:
        cells = [
            [name, *(v if isinstance(v, str) else f"{v:.4g}" for v in column)]
            for name, column in self.items()
        ]
        padded = [
            [
                (str.ljust if own[0] == "feature" else str.rjust)(cell, max(map(len, own)))
                for cell in own
            ]
            for own in cells
        ]
        return "\n".join("  ".join(line) for line in zip(*padded, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """Refits of one model, from `KernelQuantileRegressor.bootstrap`.

    Attributes
    ----------
    estimator : KernelQuantileRegressor
        A compact copy of the model that was refitted.
    """

    estimator: "KernelQuantileRegressor"
    _fits: list[Trained]
    _original: Trained | None = None  # what they are refits of, if that is not the estimator

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"Replicates: {len(self):,} refits at the quantile {self.estimator.quantile}"

    def interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """Pointwise confidence limits of the curves, (low, high), each shaped like `predict(X)`."""
        low, high = self.limits(self.estimator._codes(X), level)
        return self.estimator._per_quantile(low.T).T, self.estimator._per_quantile(high.T).T

    def coef_interval(self, level: float = 0.9) -> tuple[dict[str, Any], dict[str, Any]]:
        """Confidence limits of `coef_`, (low, high), each a dict like it."""
        names, shaped = self._coef, self.estimator._per_quantile
        low, high = (
            dict(zip(names, map(shaped, limit), strict=True))
            for limit in _central(self._refitted_coef, level)
        )
        return low, high

    def coef_table(self, level: float = 0.9) -> CoefTable:
        """One line for each level and coefficient, with its standard error and confidence limits.

        It is a dict of the columns quantile, feature, coef, std_error, low and high.
        """
        coef, refitted, quantiles = self._coef, self._refitted_coef, self.estimator.quantiles_
        low, high = _central(refitted, level)
        figures = np.array(list(coef.values())), refitted.std(axis=0, ddof=1), low, high
        table = CoefTable(quantile=quantiles.repeat(len(coef)), feature=list(coef) * len(quantiles))
        table.update(zip(_FIGURES, (values.T.ravel() for values in figures), strict=True))
        return table

    def plot(self, features: Any = None, level: float = 0.9, axes: Any = None) -> np.ndarray:
        """Draw each coefficient against the quantile, with its confidence band. Returns the axes.

        `features` picks some by their names in `coef_`, or by their columns' names.
        """
        from ..plotting.replicates import plot_coefficients

        return plot_coefficients(self, features, level, axes)

    def limits(self, codes: Floats, level: float, smooth: bool = False) -> Floats:
        """Low and high, by rows, by quantiles, for rows that are already coded."""
        quantiles, parts = self.estimator.quantiles_, []
        for block in np.array_split(codes, len(codes) * len(self) // 2**20 + 1):
            values = np.array([fit.predict(block, quantiles, smooth) for fit in self._fits])
            if self._original is not None:
                own = self.estimator._trained.predict(block, quantiles)
                values += own - self._original.predict(block, quantiles, smooth)
            parts.append(_central(values, level))
        return np.concatenate(parts, axis=1)

    @property
    def _coef(self) -> dict[str, Floats]:
        if not (coef := self.estimator._trained.coef(self.estimator.quantiles_)):
            raise ValueError(
                "the model has no coefficients; fit it with linear=[...], to a y that is not binary"
            )
        return coef

    @cached_property
    def _refitted_coef(self) -> Floats:
        """Refits by coefficients by levels."""
        names, coefs = self._coef, (fit.coef(self.estimator.quantiles_) for fit in self._fits)
        values = np.array([[coef[name] for name in names] for coef in coefs])
        if self._original is not None:
            original = self._original.coef(self.estimator.quantiles_)
            values += [own - original[name] for name, own in names.items()]
        return values


def refits(
    trained: Trained, quantiles: Floats, count: int, seed: Any, n_jobs: int | None, progress: bool
) -> tuple[list[Trained], Trained | None]:
    """By Rubin's Bayesian bootstrap, with an exponential weight for each observation or group.

    Unlike drawing rows, it never loses a rare level, and puts no copy beside a held-out row. The
    default model of a version 2 file cannot be fitted any more, so a new one stands in for it.
    """
    if (sample := trained.sample) is None:
        raise ValueError("a compact model has no training rows; call bootstrap before compact")
    generator, model, stand_in = validation.as_generator(seed), trained.model, None
    models: Sequence[Model]
    if isinstance(model, SparseModel):
        seeds = generator.integers(2**63, size=count).tolist()
        with workers(n_jobs, progress, "Bootstrap", count) as pool:
            models = sparse_replicates(model, sample, seeds, pool)
    else:
        if not isinstance(model, LearnedModel):
            trained = _fitted_anew(trained, sample, quantiles)
            stand_in = trained.compact()
        sizes = [min(_BATCH, count - start) for start in range(0, count, _BATCH)]
        seeds = generator.integers(2**63, size=len(sizes)).tolist()
        shared = Shared(trained.model), Shared(sample), quantiles
        tasks = ((*shared, size, own) for size, own in zip(sizes, seeds, strict=True))
        with workers(n_jobs, progress, "Bootstrap", len(sizes)) as pool:
            models = [each for batch in pool.run(replicates, tasks) for each in batch]
    return [trained._replace(model=each, sample=None) for each in models], stand_in


def _fitted_anew(trained: Trained, sample: CodedData, quantiles: Floats) -> Trained:
    """Version 2 coded its rarest levels as unseen, and here they are one more level."""
    schema, linear = trained.schema, sorted(set(trained.linear_features.values()))
    schema = replace(schema, levels=[own and (*own, "other") for own in schema.levels])
    directions = np.zeros(len(schema.names), int)
    return train_learned(schema, sample, trained.y_name, quantiles, linear, directions, serial())


def _central(values: Floats, level: float) -> Floats:
    tail = (1 - validation.check_fraction(level, "level")) / 2
    if len(values) < (needed := math.ceil(1 / tail - 1 - 1e-9)):
        raise ValueError(
            f"a {100 * level:g}% interval needs at least {needed:,} refits, but there are "
            f"{len(values):,}; call bootstrap({needed}) or more, or lower the level"
        )
    # With this rule, a further refit falls within the limits with the chance `level`.
    return np.quantile(values, [tail, 1 - tail], axis=0, method="weibull")
