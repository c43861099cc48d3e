"""From the arguments of a path function to its checked problem."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints, Kernel
from ..columns.bandwidth import default_bandwidth
from ..columns.centers import spread_centers
from ..columns.design import Design
from ..columns.terms import RADIAL_KERNELS, Dictionary, Term
from ..weighted import distinct_rows
from .problem import MAX_ENTRIES, Problem

# Of the largest singular value, for columns of equal length. Nearer to collinear than this, their
# coefficients would round by more than the promised gap.
_COLLINEAR = 1e-9


def make_problem(
    X: ArrayLike,
    y: ArrayLike,
    quantile: float,
    kernel: Kernel,
    bandwidth: ArrayLike | None,
    intercept: str,
    sample_weight: ArrayLike | None,
    centers: int | ArrayLike | None,
    linear: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
) -> Problem:
    """Check the arguments that the path functions take."""
    quantile = validation.check_fraction(quantile, "quantile")
    validation.check_choice(intercept, "intercept", ("penalized", "free"))
    if not callable(kernel):
        validation.check_choice(kernel, "kernel", (*RADIAL_KERNELS, "precomputed"))
    names, X = validation.column_names(X), validation.as_matrix(X)
    y = validation.as_vector(y, "y", len(X))
    weights = validation.as_weights(sample_weight, len(X))
    precomputed = isinstance(kernel, str) and kernel == "precomputed"

    straight = _linear_features(linear, names, X.shape[1])
    curved = np.delete(np.arange(X.shape[1]), straight)
    points = X[:, curved] if len(straight) else X
    if bandwidth is not None and np.shape(bandwidth) == X.shape[1:]:
        bandwidth = np.asarray(bandwidth)[curved]
    scales = _scales(bandwidth, kernel, points, y, weights, None, X[:, straight])
    indices = _center_indices(centers, X if precomputed else points, scales, weights, precomputed)
    if precomputed:
        indices = indices[~np.isin(indices, straight)]
    factors = _penalty_factors(penalty_factor, len(indices))
    if precomputed:
        term, candidates = Term.linear(indices), np.arange(len(indices))
    else:
        term = Term.of_kernel(kernel, points[indices], scales, curved)
        usable = weights if centers is None else np.ones(len(indices))
        # Of equal centres, the cheapest takes the coefficient.
        order = np.arange(len(indices)) if factors is None else factors.argsort(kind="stable")
        candidates = order[distinct_rows(term.centers[order], usable[order])[0]]
    if np.count_nonzero(weights) * len(candidates) > MAX_ENTRIES:
        raise ValueError(
            f"{np.count_nonzero(weights):,} rows times {len(candidates):,} centres is more than "
            f"the limit of {MAX_ENTRIES:.0e}; use fewer centres, such as centers=500, which "
            "still keeps every row in the loss"
        )
    model = intercept == "free", Dictionary((term,)), candidates, indices, names
    prices = None if factors is None else np.array([factors, factors])
    problem = Problem(X, y, weights, quantile, *model, prices, straight)
    if len(straight) or factors is not None:
        refuse_collinear(problem)
    return problem


def refuse_collinear(problem: Problem) -> None:
    """Unpenalised columns have coefficients only if none is a combination of the others."""
    columns = problem.solved_columns
    free = np.sort(columns[problem.column_prices[:, columns].min(axis=0) == 0])
    rows, count = problem.merged.rows, len(free) + problem.free_intercept
    if count > len(rows):
        raise ValueError(
            f"{count:,} unpenalised columns are collinear on {len(rows):,} distinct rows; "
            "penalise more of them"
        )
    if not len(free):
        return
    design = Design.of(problem.columns.take(free), problem.X[rows])
    matrix = (design.with_intercept() if problem.free_intercept else design).matrix()
    sizes = np.abs(matrix).max(axis=0)
    _, singular, directions = np.linalg.svd(matrix / np.where(sizes, sizes, 1), full_matrices=False)
    null = directions[singular <= _COLLINEAR * singular[0]]
    if len(null):
        labels = [*map(problem.column_name, free), "the intercept"]
        involved = np.flatnonzero(np.abs(null).max(axis=0) > _COLLINEAR**0.5)
        raise ValueError(
            f"these unpenalised columns are collinear: {', '.join(labels[j] for j in involved)}; "
            "leave one out, or centre any that lies far from 0"
        )


def _linear_features(linear: ArrayLike | None, names: tuple[str, ...] | None, count: int) -> Ints:
    features = validation.as_features([] if linear is None else linear, "linear", names, count)
    if len(features) == count:
        raise ValueError(
            "linear holds every feature, which leaves none for the kernel; for a linear model "
            'use quantile_path with kernel="precomputed" and lam=0'
        )
    return features


def _penalty_factors(penalty_factor: ArrayLike | None, count: int) -> Floats | None:
    if penalty_factor is None:
        return None
    if np.shape(penalty_factor) != (count,):
        raise ValueError(
            f"penalty_factor must have one value for each of the {count:,} centres or precomputed "
            f"columns, not shape {np.shape(penalty_factor)}"
        )
    factors = np.asarray(penalty_factor).tolist()
    return np.array([validation.check_nonnegative(value, "penalty_factor") for value in factors])


def _center_indices(
    centers: int | ArrayLike | None,
    X: Floats,
    scales: Floats | None,
    weights: Floats,
    precomputed: bool,
) -> Ints:
    available = X.shape[1] if precomputed else len(X)
    if centers is None:
        return np.arange(available)
    if isinstance(centers, bool) or not isinstance(centers, numbers.Integral):
        return validation.as_indices(centers, "centers", available)
    if precomputed:
        raise ValueError('centers must be column indices, not a count, with kernel="precomputed"')
    points = X if scales is None else X * (scales.min() / scales)  # as the kernel sees them
    return spread_centers(points, weights, int(validation.check_positive(centers, "centers")))


def _scales(
    bandwidth: ArrayLike | None,
    kernel: Kernel,
    X: Floats,
    y: Floats,
    weights: Floats,
    groups: Ints | None,
    linear: Floats,
) -> Floats | None:
    if not (isinstance(kernel, str) and kernel in RADIAL_KERNELS):
        if bandwidth is not None:
            raise ValueError(f"bandwidth applies only to the kernels {', '.join(RADIAL_KERNELS)}")
        return None
    if bandwidth is None:
        bandwidth = default_bandwidth(X, y, weights, kernel, groups, linear)
    return validation.as_scales(bandwidth, X.shape[1])
