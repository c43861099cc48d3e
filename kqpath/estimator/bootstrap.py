"""Confidence intervals, from refits with the tuning held."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints
from ..weighted import distinct_rows
from .learned import LearnedModel, refit_learned
from .settings import Splits
from .training import Model, Trained
from .workers import Shared, workers

if TYPE_CHECKING:
    from .regressor import KernelQuantileRegressor


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """Refits of one model, from `KernelQuantileRegressor.bootstrap`.

    Attributes
    ----------
    estimator : KernelQuantileRegressor
        A compact copy of the model that was refitted.
    """

    estimator: "KernelQuantileRegressor"
    _models: list[Model]

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return f"Replicates: {len(self):,} refits at the quantile {self.estimator.quantile}"

    def interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """Pointwise confidence limits of the curves, (low, high), each shaped like `predict(X)`."""
        low, high = self.limits(self.estimator._codes(X), level)
        return self.estimator._per_quantile(low.T).T, self.estimator._per_quantile(high.T).T

    def coef_interval(self, level: float = 0.9) -> tuple[dict[str, Any], dict[str, Any]]:
        """Confidence limits of `coef_`, (low, high), each a dict like it."""
        trained, quantiles = self.estimator._trained, self.estimator.quantiles_
        if not (names := list(trained.coef(quantiles))):
            raise ValueError("the model has no coefficients; fit it with linear=[...]")
        coefs = (trained._replace(model=model).coef(quantiles) for model in self._models)
        limits = _central(np.array([list(coef.values()) for coef in coefs]), level)
        low, high = (
            dict(zip(names, map(self.estimator._per_quantile, v), strict=True)) for v in limits
        )
        return low, high

    def limits(self, codes: Floats, level: float) -> Floats:
        """Low and high, by rows, by quantiles, for rows that are already coded."""
        X, quantiles = self.estimator._trained.inputs(codes), self.estimator.quantiles_
        blocks = np.array_split(X, len(X) * len(self) // 2**20 + 1)
        values = (np.array([m.predict(block, quantiles) for m in self._models]) for block in blocks)
        return np.concatenate([_central(part, level) for part in values], axis=1)


def refits(
    trained: Trained, count: int, seed: Any, n_jobs: int | None, progress: bool
) -> list[Model]:
    if trained.sample is None:
        raise ValueError("a compact model has no training rows; call bootstrap before compact")
    codes, y, weights, groups, splits = trained.sample
    X = trained.inputs(codes)
    if groups is None:  # numbered by value, so that the order of the rows does not matter
        groups = distinct_rows(np.column_stack([y, X]), weights)[2]
        # A weight may be a survey's, so only equal rows add observations.
        sizes = np.bincount(groups[weights > 0]).astype(np.float64)
    else:
        sizes = np.ones(groups.max() + 1)
    seeds = validation.as_generator(seed).integers(2**63, size=count).tolist()
    fitted = Shared((trained.model, splits))
    with workers(n_jobs, progress, "Bootstrap", count) as pool:
        return pool.run(_refit, ((fitted, X, y, weights, groups, sizes, s) for s in seeds))


def _refit(
    fitted: tuple[Model, Splits],
    X: Floats,
    y: Floats,
    weights: Floats,
    units: Ints,
    sizes: Floats,
    seed: int,
) -> Model:
    """Rubin's Bayesian bootstrap, with an exponential weight for each observation.

    Unlike drawing rows, it never loses a rare level, and puts no copy beside a held-out row.
    """
    (model, splits), rng = fitted, np.random.default_rng(seed)
    drawn = weights * (rng.gamma(sizes) / sizes)[units]
    drawn *= weights.sum() / drawn.sum()
    if isinstance(model, LearnedModel):
        return refit_learned(model, X, y, drawn, splits, rng).compact()
    return model.refit(X, y, drawn)


def _central(values: Floats, level: float) -> Floats:
    tail = (1 - validation.check_fraction(level, "level")) / 2
    # With this rule, a further refit falls within the limits with the chance `level`.
    return np.quantile(values, [tail, 1 - tail], axis=0, method="weibull")
