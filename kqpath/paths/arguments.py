"""From the arguments of a path function to its checked problem."""

import numbers
from dataclasses import replace
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import issymmetric

from .. import validation
from .._types import Floats, Ints, Kernel
from ..columns.bandwidth import default_bandwidth
from ..columns.centers import spread_centers
from ..columns.terms import RADIAL_KERNELS, Dictionary, Term, euclidean
from ..frames.coding import FeatureCoding, complete_codes, read_rows
from ..frames.schema import Schema
from ..weighted import distinct_rows
from .problem import MAX_ENTRIES, Problem

# Of the largest singular value, for columns of equal length. Nearer to collinear than this, their
# coefficients would round by more than the promised gap.
_COLLINEAR = 1e-9

# A term, and the problem's `candidates`, `centers` and penalty factors.
_Penalised = tuple[Term, Ints, Ints, Floats | None]


class PathData(NamedTuple):
    """X is the matrix of `coding`, and `linear` are columns of it. `names` are a frame's own."""

    coding: FeatureCoding
    names: tuple[str, ...] | None
    X: Floats
    y: Floats
    weights: Floats
    linear: Ints
    y_name: str

    def problem(
        self,
        quantile: float,
        free_intercept: bool,
        dictionary: Dictionary,
        candidates: Ints,
        centers: Ints,
        **options: Any,
    ) -> Problem:
        is_numeric = set(self.coding.schema.kinds) == {"number"}
        return Problem(
            self.X,
            self.y,
            self.weights,
            quantile,
            free_intercept,
            dictionary,
            candidates,
            centers,
            feature_names=self.names if is_numeric else self.coding.names,
            linear=self.linear,
            coding=None if is_numeric else self.coding,
            y_name=self.y_name,
            **options,
        )


def coded_data(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    kernel: Kernel,
    linear: ArrayLike | None,
) -> PathData:
    names, y_name, table = validation.column_names(X), validation.response_name(y), read_rows(X)
    y = validation.as_vector(y, "y", len(table.values))
    weights = validation.as_weights(sample_weight, len(y))
    schema, count = Schema.of(table, weights), len(table.names)
    codes, linear = complete_codes(schema, table), _linear_features(linear, names, count)
    contrasted = range(count) if kernel == "precomputed" else linear.tolist()
    coding = FeatureCoding.of(schema, codes, weights, contrasted, not callable(kernel), bool(names))
    for index in linear:
        if len(levels := schema.levels[index]) == 1:
            raise ValueError(
                f"column {schema.names[index]!r} of X has only the level {levels[0]!r}, so it has "
                "no effect to estimate; leave it out"
            )
    columns = coding.columns_of(linear)
    return PathData(coding, names, coding.encode(codes), y, weights, columns, y_name)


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
    is_precomputed = isinstance(kernel, str) and kernel == "precomputed"
    if bandwidth is not None and (is_precomputed or callable(kernel)):
        raise ValueError(f"bandwidth applies only to the kernels {', '.join(RADIAL_KERNELS)}")

    data = coded_data(X, y, sample_weight, kernel, linear)
    if is_precomputed:
        term, candidates, indices, factors = _given_columns(data, centers, penalty_factor)
    else:
        term, candidates, indices, factors = _kernel_columns(
            data, kernel, bandwidth, centers, penalty_factor
        )
    if (n_rows := np.count_nonzero(data.weights)) * len(candidates) > MAX_ENTRIES:
        raise ValueError(
            f"{n_rows:,} rows times {len(candidates):,} centres is more than "
            f"the limit of {MAX_ENTRIES:.0e}; use fewer centres, such as centers=500, which "
            "still keeps every row in the loss"
        )
    problem = data.problem(
        quantile,
        intercept == "free",
        Dictionary((term,)),
        candidates,
        indices,
        prices=None if factors is None else np.array([factors, factors]),
        is_lasso=is_precomputed and not _is_symmetric(data.X),
    )
    if len(data.linear) or factors is not None:
        refuse_collinear(problem)
    return problem


def refuse_collinear(problem: Problem) -> None:
    """Unpenalised columns have coefficients only if none is a combination of the others."""
    columns = problem.solved_columns
    free = np.flatnonzero(problem.column_prices[:, columns].min(axis=0) == 0)
    rows, count = problem.merged.rows, len(free) + problem.free_intercept
    if count > len(rows):
        raise ValueError(
            f"{count:,} unpenalised columns are collinear on {len(rows):,} distinct rows; "
            "penalise more of them"
        )
    if not len(free):
        return
    design = problem.design_on(rows).take(columns=free)
    matrix = (design.with_intercept() if problem.free_intercept else design).matrix()
    sizes = np.abs(matrix).max(axis=0)
    _, singular, directions = np.linalg.svd(matrix / np.where(sizes, sizes, 1), full_matrices=False)
    null = directions[singular <= _COLLINEAR * singular[0]]
    if len(null):
        labels = [*problem.column_names(columns[free], "column "), "the intercept"]
        involved = np.flatnonzero(np.abs(null).max(axis=0) > _COLLINEAR**0.5)
        raise ValueError(
            f"these unpenalised columns are collinear: {', '.join(labels[j] for j in involved)}; "
            "leave one out, or centre any that lies far from 0"
        )


def feature_factors(penalty_factor: Any, data: PathData, features: Ints) -> Floats | None:
    """The penalty factors of these features, given for each of them or by name."""
    if (named := validation.by_name(penalty_factor, data.names is not None)) is None:
        return _penalty_factors(penalty_factor, features)
    factors = np.ones(len(data.coding.methods), dtype=object)
    places = validation.as_features(list(named), "penalty_factor", data.names, len(factors))
    factors[places] = list(named.values())
    return _penalty_factors(factors[features], features)


def _is_symmetric(matrix: Floats) -> bool:
    """As a kernel's own matrix is, to the precision of float32."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    return issymmetric(matrix, atol=1e-6 * max(matrix.max(), -matrix.min()))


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
            f"features, not shape {np.shape(penalty_factor)}"
        )
    return validation.as_nonnegatives(np.asarray(penalty_factor).tolist(), "penalty_factor")


def _is_count(centers: Any) -> TypeGuard[int]:
    return isinstance(centers, numbers.Integral) and not isinstance(centers, bool)


def _given_columns(
    data: PathData, centers: int | ArrayLike | None, penalty_factor: ArrayLike | None
) -> _Penalised:
    """For a precomputed kernel. The user counts features, of which a factor has several columns."""
    if _is_count(centers):
        raise ValueError('centers must be column indices, not a count, with kernel="precomputed"')
    owner, widths = data.coding.owner, np.bincount(data.coding.owner)
    features = np.arange(len(widths))
    if centers is not None:
        features = validation.as_indices(centers, "centers", len(widths))
    features = features[~np.isin(features, owner[data.linear])]
    columns = data.coding.columns_of(features)
    factors = feature_factors(penalty_factor, data, features)
    factors = None if factors is None else factors.repeat(widths[features])
    return Term.linear(columns), np.arange(len(columns)), owner[columns], factors


def _kernel_columns(
    data: PathData,
    kernel: Kernel,
    bandwidth: ArrayLike | None,
    centers: int | ArrayLike | None,
    penalty_factor: ArrayLike | None,
) -> _Penalised:
    read = np.delete(np.arange(data.X.shape[1]), data.linear)
    points = data.X[:, read] if len(data.linear) else data.X
    is_factor = (np.array(data.coding.methods) == "codes")[data.coding.owner[read]]
    term = Term.of_kernel(kernel, points, None, read)
    term = replace(term, is_factor=is_factor if is_factor.any() else None)
    if not callable(kernel):
        term = replace(term, scales=_scales(data, term, bandwidth))
    rows = _center_rows(centers, term, data.weights)
    term = term.take(rows)
    factors = _penalty_factors(penalty_factor, rows)
    usable = data.weights if centers is None else np.ones(len(rows))
    # Of equal centres, the cheapest takes the coefficient.
    order = np.arange(len(rows)) if factors is None else factors.argsort(kind="stable")
    return term, order[distinct_rows(term.centers[order], usable[order])[0]], rows, factors


def _center_rows(centers: int | ArrayLike | None, term: Term, weights: Floats) -> Ints:
    """`term` has a centre on every row."""
    if centers is None:
        return np.arange(len(term))
    if not _is_count(centers):
        return validation.as_indices(centers, "centers", len(term))
    points, owner = euclidean(term.centers, term.is_factor)
    points = points * (term.scales.min() / term.scales[owner])  # as the kernel sees them
    return spread_centers(points, weights, int(validation.check_positive(centers, "centers")))


def _scales(data: PathData, term: Term, bandwidth: ArrayLike | None) -> Floats:
    """The bandwidths of a radial term's features. It has a centre on every row."""
    features = data.coding.owner[term.features]
    if bandwidth is None:
        (points, owner), linear = euclidean(term.centers, term.is_factor), data.X[:, data.linear]
        learned = default_bandwidth(points, data.y, data.weights, term.kind, owner, linear)
        # A level that only rows of weight 0 have is a constant, with a huge bandwidth.
        least = np.minimum.reduceat(learned, owner.searchsorted(np.arange(len(features))))
        return validation.as_scales(least, len(features))
    if named := validation.by_name(bandwidth, data.names is not None):
        places = validation.as_features(list(named), "bandwidth", data.names, len(data.X.T))
        given = dict(zip(places.tolist(), named.values(), strict=True))
        if missing := [data.coding.schema.names[each] for each in features if each not in given]:
            raise ValueError(f"bandwidth has no value for {missing[0]!r}")
        bandwidth = [given[feature] for feature in features]
    elif np.shape(bandwidth) == (len(data.coding.methods),):  # it counts the linear features too
        bandwidth = np.asarray(bandwidth)[features]
    return validation.as_scales(bandwidth, len(features))
