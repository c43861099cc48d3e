"""One fit of the sparse model, from the encoded features to a curve for each quantile."""

import numbers
from collections.abc import Iterator

import numpy as np

from ... import validation
from ..._types import Floats, Ints
from ...columns.centers import spread_centers
from ...paths import gram
from ...paths.path import Path, warn_if_cut_short
from ...paths.problem import MAX_ENTRIES, Problem
from ...weighted import distinct_rows
from ..settings import Settings, Splits
from ..workers import Workers
from .choice import Places
from .folds import automatic_folds, folds_within, given_folds
from .inputs import Inputs
from .model import Curve, Share, SparseModel
from .search import Search
from .strays import at_quantile
from .terms import Bandwidth, Terms

# What centers="auto" affords. A path's time grows with rows * centres and with df^2.
_AUTO_CENTERS, _AUTO_DF = 400, 200


def fit_sparse(
    settings: Settings,
    X: Floats,
    y: Floats,
    weights: Floats,
    *,
    categorical: np.ndarray,
    linear: Ints,
    directions: Ints,
    splits: Splits,
    workers: Workers,
) -> SparseModel:
    unbounded = np.arange(X.shape[1]) if settings.extrapolates else linear
    inputs = Inputs.of(X, y, weights, unbounded, ranks="additive" in settings.kinds)
    data, group = inputs.problem(X, y, weights)
    unpenalised = np.isin(np.arange(X.shape[1]), linear)
    centers = _centers(settings, data, group, np.flatnonzero(~unpenalised))
    is_automatic, is_linear = isinstance(settings.centers, str), unpenalised.all()
    kinds = ("linear",) if is_linear else settings.kinds
    thin = is_automatic and settings.penalty == "l1"
    terms = Terms(kinds, settings.kernel, data, centers, categorical, unpenalised, directions, thin)
    if settings.penalty == "squared_norm":
        gram.check_gram(terms.columns(None).on(data))
    if splits is not None:
        folds = given_folds(splits, group, weights)
    else:  # the loss is convex, so on average a blend over two deals beats a blend over one
        folds = automatic_folds(data, settings.n_folds, 1 + settings.average, settings.seed)

    quantiles = np.unique(settings.quantiles)
    problems = {quantile: at_quantile(data, quantile) for quantile in quantiles.tolist()}
    max_df = _AUTO_DF if is_automatic and settings.s is None else np.inf
    own_folds = {quantile: folds_within(folds, problem) for quantile, problem in problems.items()}
    search = Search(settings, terms, problems, own_folds, max_df, workers)
    chosen = search.choose([None] if is_linear else settings.bandwidths)
    curves, bandwidths, budgets, paths, shares = map(
        list, zip(*_curves(search, chosen), strict=True)
    )
    fitted = curves, bandwidths, np.array(budgets), paths, shares, search.table()
    return SparseModel(inputs, settings.penalty, quantiles, linear, *fitted)


def _curves(
    search: Search, chosen: dict[float, list[Places]]
) -> Iterator[tuple[Curve, Bandwidth, float, Path, list[Share]]]:
    """Each curve; the bandwidth, budget and path that stand for it; and how to refit it."""
    results = iter(search.finish(chosen))
    for own in chosen.values():
        parts = []
        for places, (path, fits) in zip(own, results, strict=False):
            warn_if_cut_short(path)
            columns, budgets = search.columns(places.bandwidth), np.array([fit.s for fit in fits])
            parts.append((Share(columns, budgets, places.weights, places.shift), fits))
            if places.typical is not None:
                typical = places.bandwidth, fits[places.typical].s, path
        yield Curve.blend(parts), *typical, [share for share, _ in parts]


def _centers(settings: Settings, data: Problem, group: Ints, features: Ints) -> Ints:
    """The distinct rows that may be centres; for a precomputed kernel, their columns of X."""
    centers, weights = settings.centers, data.sample_weight
    X = data.X[:, features if len(features) else [0]]
    if settings.penalty == "squared_norm":
        gram.check_size(data.y, None)
        chosen = np.arange(len(X))
    elif centers is None:
        chosen = distinct_rows(X, weights)[0]
    elif isinstance(centers, str | numbers.Integral):
        count = (
            _AUTO_CENTERS if centers == "auto" else validation.check_positive(centers, "centers")
        )
        chosen = spread_centers(X, weights, int(count))
    else:
        chosen = np.unique(group[validation.as_indices(centers, "centers", len(group))])
        if not len(chosen := chosen[chosen >= 0]):
            raise ValueError("centers holds only rows whose sample_weight is zero")
    if len(X) * len(chosen) > MAX_ENTRIES:
        raise ValueError(f'{len(chosen):,} centers are too many for {len(X):,} rows; use "auto"')
    if settings.kernel != "precomputed":
        return chosen
    positions, first_rows = np.unique(group, return_index=True)
    return first_rows[positions >= 0][chosen]
