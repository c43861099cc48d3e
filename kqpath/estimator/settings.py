"""The estimator's parameters, checked."""

import numbers
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from .. import validation
from .._types import Kernel
from ..columns.terms import RADIAL_KERNELS
from ..paths.fit import Penalty
from ..selection import CRITERIA, Criterion
from .columns import Bandwidth
from .terms import KINDS


@dataclass(frozen=True)
class Settings:
    """`bandwidths` is None for an automatic grid, and `criterion` is None for cross-validation."""

    quantiles: list[float]
    penalty: Penalty
    kernel: Kernel
    bandwidths: list[Bandwidth] | None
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
            validation.check_choice(kernel, "kernel", (*RADIAL_KERNELS, "precomputed"))
        if not callable(selection):
            validation.check_choice(selection, "selection", ("cv", "average", *CRITERIA))
        kinds = _kinds(model.terms, kernel, penalty)
        return cls(
            quantiles=_numbers(model.quantile, "quantile", validation.check_fraction),
            penalty=cast(Penalty, penalty),
            kernel=kernel,
            bandwidths=_bandwidths(model.bandwidth, kernel, kinds),
            kinds=kinds,
            criterion=None if selection in ("cv", "average") else selection,
            average=selection == "average",
            s=None if model.s is None else _budget(model.s),
            centers=_centers(model.centers, penalty),
            cv=_cv(model.cv),
            seed=_seed(model.random_state),
        )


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


def _bandwidths(bandwidth: Any, kernel: Kernel, kinds: tuple[str, ...]) -> list[Bandwidth] | None:
    applies = kernel in RADIAL_KERNELS and kinds != ("linear",)
    if isinstance(bandwidth, str):
        validation.check_choice(bandwidth, "bandwidth", ("auto",))
        return None if applies else [None]
    if kernel not in RADIAL_KERNELS:
        raise ValueError('bandwidth applies only to the "gaussian" and "laplacian" kernels')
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


def _cv(cv: Any) -> Any:
    if isinstance(cv, numbers.Integral):
        if cv < 2:
            raise ValueError(f"cv must be at least 2 folds, not {cv}")
    elif isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}"
        )
    return cv


def _seed(seed: Any) -> int:
    """A generator gives one seed for the whole fit."""
    try:
        return int(np.random.default_rng(seed).integers(2**32))
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state must be a seed or a generator, not {seed!r}") from error
