"""The estimator's parameters, checked."""

import numbers
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from .. import validation
from .._types import Floats, Ints, Kernel
from ..columns.terms import RADIAL_KERNELS
from ..paths.fit import Penalty
from ..paths.folds import group_splits
from ..paths.splits import DEFAULT_FOLDS, checked_cv, checked_splits
from ..selection import CRITERIA, Criterion

KINDS = ("joint", "additive", "linear")
Splits = list[tuple[Ints, Ints]] | None


@dataclass(frozen=True)
class Settings:
    """`bandwidths` is None if they are learned, and `criterion` is None for cross-validation.

    `is_sparse` says whether any parameter asks for the sparse model by name.
    """

    quantiles: Floats
    is_sparse: bool
    penalty: Penalty
    kernel: Kernel
    bandwidths: list[float | None] | None
    kinds: tuple[str, ...]
    criterion: Criterion | None
    average: bool
    s: float | None
    centers: Any
    cv: Any
    seed: int

    @classmethod
    def of(cls, model: Any) -> Self:
        penalty = validation.check_choice(model.penalty, "penalty", ("l1", "squared_norm"))
        kernel, selection = model.kernel, model.selection
        if not callable(kernel):
            validation.check_choice(kernel, "kernel", ("auto", *RADIAL_KERNELS, "precomputed"))
            kernel = "gaussian" if kernel == "auto" else kernel
        if not callable(selection):
            validation.check_choice(selection, "selection", ("cv", "average", *CRITERIA))
        kinds = _kinds(model.terms, kernel, penalty)
        return cls(
            quantiles=checked_quantiles(model.quantile),
            is_sparse=_names_sparse_model(model),
            penalty=cast(Penalty, penalty),
            kernel=kernel,
            bandwidths=_bandwidths(model.bandwidth, kernel, kinds),
            kinds=kinds,
            criterion=None if selection in ("cv", "average") else selection,
            average=selection == "average",
            s=None if model.s is None else _budget(model.s),
            centers=_centers(model.centers, penalty),
            cv=checked_cv(model.cv),
            seed=_seed(model.random_state),
        )

    @property
    def n_folds(self) -> int:
        return int(self.cv) if isinstance(self.cv, numbers.Integral) else DEFAULT_FOLDS

    @property
    def extrapolates(self) -> bool:
        """Whether the features are used as they are, beyond the data too."""
        return self.kernel == "precomputed" or self.kinds == ("linear",)

    def splits(self, X: Any, y: Floats, weights: Floats, groups: Ints | None) -> Splits:
        """What the user wants held out, or None if the model may choose."""
        cv = self.cv
        if self.criterion is not None:
            return None
        if isinstance(cv, numbers.Integral):
            if groups is None:
                return None
            if len(np.unique(groups[weights > 0])) < 2:
                raise ValueError("groups must have at least 2 distinct values")
            cv = group_splits(groups, weights, self.n_folds)
        return checked_splits(cv, X, y, weights, groups)


def checked_quantiles(quantile: Any) -> Floats:
    return np.array(_numbers(quantile, "quantile", validation.check_fraction))


def positions_among(fitted: Floats, wanted: Floats) -> Ints | None:
    """The position of each wanted level, but for rounding, or None if one was not fitted."""
    distances = np.abs(np.subtract.outer(wanted, fitted))
    return distances.argmin(axis=1) if distances.min(axis=1).max() <= 1e-12 else None


def _names_sparse_model(model: Any) -> bool:
    defaults = dict.fromkeys(("kernel", "bandwidth", "terms", "centers"), "auto")
    defaults |= {"penalty": "l1", "selection": "cv"}
    given = ((getattr(model, name), default) for name, default in defaults.items())
    return model.s is not None or not all(isinstance(v, str) and v == d for v, d in given)


def _numbers(values: Any, name: str, check: Any) -> list[float]:
    if np.ndim(values) > 1 or np.size(values) == 0:
        raise ValueError(f"{name} must be a number or a non-empty list of numbers, not {values!r}")
    return [check(value, name) for value in (values if np.ndim(values) else [values])]


def _kinds(terms: Any, kernel: Kernel, penalty: str) -> tuple[str, ...]:
    if isinstance(terms, str) and terms == "auto":
        return KINDS if penalty == "l1" and kernel in RADIAL_KERNELS else ("joint",)
    given = list(terms) if np.iterable(terms) and not isinstance(terms, str) else [terms]
    chosen = {validation.check_choice(term, "terms", KINDS) for term in given}
    if not chosen:
        raise ValueError(f"terms must name at least one of {KINDS}")
    if chosen != {"joint"} and (penalty == "squared_norm" or kernel == "precomputed"):
        raise ValueError(
            f'terms must be "joint" with penalty="squared_norm" or kernel="precomputed", not '
            f"{terms!r}; additive and linear terms need the L1 penalty and the features themselves"
        )
    return tuple(kind for kind in KINDS if kind in chosen)


def _bandwidths(
    bandwidth: Any, kernel: Kernel, kinds: tuple[str, ...]
) -> list[float | None] | None:
    applies = kernel in RADIAL_KERNELS and kinds != ("linear",)
    if isinstance(bandwidth, str):
        validation.check_choice(bandwidth, "bandwidth", ("auto",))
        return None if applies else [None]
    if kernel not in RADIAL_KERNELS:
        raise ValueError(f"bandwidth applies only to the kernels {', '.join(RADIAL_KERNELS)}")
    given = _numbers(bandwidth, "bandwidth", validation.check_positive)
    if not 1e-100 < min(given) <= max(given) < 1e100:
        raise ValueError(f"bandwidth must lie between 1e-100 and 1e100, not {bandwidth!r}")
    return [*sorted(set(given), reverse=True)] if applies else [None]


def _budget(s: Any) -> float:
    return 0.0 if validation.check_nonnegative(s, "s") == 0 else validation.check_positive(s, "s")


def _centers(centers: Any, penalty: str) -> Any:
    if isinstance(centers, str):
        validation.check_choice(centers, "centers", ("auto",))
    elif centers is not None and penalty == "squared_norm":
        raise ValueError('centers does not apply to penalty="squared_norm", which uses every row')
    return centers


def _seed(seed: Any) -> int:
    """A generator gives one seed for the whole fit."""
    try:
        return int(validation.as_generator(seed).integers(2**32))
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state must be a seed or a generator, not {seed!r}") from error
