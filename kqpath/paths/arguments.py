"""From the arguments of a path function to its checked problem."""

import numbers
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from .._types import Floats, Ints, Kernel
from ..columns.bandwidth import default_bandwidth
from ..columns.centers import spread_centers
from ..columns.design import Design
from ..columns.terms import RADIAL_KERNELS, Dictionary, Term
from ..frames.matrix import ModelMatrix, complete_codes, read_rows
from ..frames.schema import Schema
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
    precomputed = isinstance(kernel, str) and kernel == "precomputed"
    names, table = validation.column_names(X), read_rows(X)
    y = validation.as_vector(y, "y", len(table.values))
    weights = validation.as_weights(sample_weight, len(y))
    schema, n_features = Schema.of(table, weights), len(table.names)
    codes, chosen = complete_codes(schema, table), _linear_features(linear, names, n_features)
    as_columns = range(n_features) if precomputed else chosen.tolist()
    matrix = ModelMatrix.of(schema, codes, weights, as_columns, not callable(kernel), bool(names))
    X, straight = matrix.encode(codes), matrix.columns_of(chosen)

    curved = np.delete(np.arange(X.shape[1]), straight)
    points = X[:, curved] if len(straight) else X
    scales = _scales(bandwidth, kernel, points, y, weights, matrix, curved, X[:, straight])
    if precomputed:
        features = _precomputed_features(centers, n_features, chosen)
        columns, factors = matrix.columns_of(features), _penalty_factors(penalty_factor, features)
        term, candidates = Term.linear(columns), np.arange(len(columns))
        widths = np.bincount(matrix.owner)[features]
        indices = features.repeat(widths)
        factors = None if factors is None else factors.repeat(widths)
    else:
        indices = _center_rows(centers, points, scales, weights)
        factors = _penalty_factors(penalty_factor, indices)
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
    coding = None if set(schema.kinds) == {"number"} else matrix
    labels = matrix.names if coding else names
    model = intercept == "free", Dictionary((term,)), candidates, indices, labels
    prices = None if factors is None else np.array([factors, factors])
    problem = Problem(X, y, weights, quantile, *model, prices, straight, coding)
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


def _penalty_factors(penalty_factor: ArrayLike | None, centers: Ints) -> Floats | None:
    if penalty_factor is None:
        return None
    if np.shape(penalty_factor) != centers.shape:
        raise ValueError(
            f"penalty_factor must have one value for each of the {len(centers):,} centres or "
            f"precomputed columns, not shape {np.shape(penalty_factor)}"
        )
    factors = np.asarray(penalty_factor).tolist()
    return np.array([validation.check_nonnegative(value, "penalty_factor") for value in factors])


def _is_count(centers: Any) -> TypeGuard[int]:
    return isinstance(centers, numbers.Integral) and not isinstance(centers, bool)


def _precomputed_features(centers: int | ArrayLike | None, count: int, linear: Ints) -> Ints:
    if _is_count(centers):
        raise ValueError('centers must be column indices, not a count, with kernel="precomputed"')
    given = (
        np.arange(count) if centers is None else validation.as_indices(centers, "centers", count)
    )
    return given[~np.isin(given, linear)]


def _center_rows(
    centers: int | ArrayLike | None, X: Floats, scales: Floats | None, weights: Floats
) -> Ints:
    if centers is None:
        return np.arange(len(X))
    if not _is_count(centers):
        return validation.as_indices(centers, "centers", len(X))
    points = X if scales is None else X * (scales.min() / scales)  # as the kernel sees them
    return spread_centers(points, weights, int(validation.check_positive(centers, "centers")))


def _scales(
    bandwidth: ArrayLike | None,
    kernel: Kernel,
    X: Floats,
    y: Floats,
    weights: Floats,
    matrix: ModelMatrix,
    columns: Ints,
    linear: Floats,
) -> Floats | None:
    """For X, which is those `columns` of the model matrix. A factor's columns share a bandwidth."""
    if not (isinstance(kernel, str) and kernel in RADIAL_KERNELS):
        if bandwidth is not None:
            raise ValueError(f"bandwidth applies only to the kernels {', '.join(RADIAL_KERNELS)}")
        return None
    features, groups = np.unique(matrix.owner[columns], return_inverse=True)
    if bandwidth is None:
        learned = default_bandwidth(X, y, weights, kernel, groups, linear)
        return validation.as_scales(learned, X.shape[1])
    if np.shape(bandwidth) == (len(matrix.codings),):  # it counts the linear features too
        bandwidth = np.asarray(bandwidth)[features]
    return validation.as_scales(bandwidth, len(features))[groups]
