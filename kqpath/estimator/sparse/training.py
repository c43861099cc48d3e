"""One fit of the sparse model, from the encoded features to a curve for each quantile."""

import numbers
from collections.abc import Iterator
from functools import cache
from typing import cast

import numpy as np
from scipy.stats import gmean

from ... import validation
from ..._types import Floats, Ints
from ...columns.bandwidth import default_bandwidth, is_constant
from ...columns.centers import spread_centers
from ...frames import Encoding
from ...paths import gram
from ...paths.folds import Fold, automatic_folds, given_folds, usable, whole_counts
from ...paths.path import Path, warn_if_cut_short
from ...paths.problem import MAX_ENTRIES, Problem
from ...weighted import distinct_rows
from ...workers import Workers
from ..settings import Settings, Splits
from .choice import PathChoice
from .inputs import SparseInputs
from .model import Component, SparseCurve, SparseModel
from .outliers import at_quantile
from .search import SEARCHED_ROWS, Search
from .terms import Bandwidth, TermBuilder

# What centers="auto" affords. A path's time grows with rows * centres and with df^2.
_AUTO_CENTERS, _AUTO_DF = 400, 200
# The bandwidths over the paths' default ones. Set on the samples of columns/length_scales.py, where
# 0.5 to 1 did about equally well.
_FACTOR = 0.8
# Rows that a splitter keeps together may share their noise, which the likelihood takes for detail.
# So a splitter also judges wider bandwidths.
_WIDER = 9.0, 3.0
# Rising columns cannot cancel, so they must be as narrow as the curve's steepest rise.
_NARROWER = 1 / 3, 1 / 9


def fit_sparse(
    settings: Settings,
    X: Floats,
    y: Floats,
    weights: Floats,
    *,
    encoding: Encoding,
    linear: Ints,
    directions: Ints,
    splits: Splits,
    workers: Workers,
) -> SparseModel:
    """X is the encoding's matrix. The columns of one feature share a bandwidth."""
    owner, categorical = encoding.owner, encoding.categorical
    unbounded = np.arange(X.shape[1]) if settings.extrapolates else linear
    inputs = SparseInputs.of(X, y, weights, unbounded, ranks="additive" in settings.kinds)
    data, group = inputs.problem(X, y, weights)
    unpenalised = np.isin(np.arange(X.shape[1]), linear)
    factors = [*(_WIDER if splits else ()), 1.0, *(_NARROWER if directions.any() else ())]
    widths, proportions = _bandwidths(settings, data, owner, unpenalised, factors)
    centers = _centers(settings, data, group, np.flatnonzero(~unpenalised), proportions)
    kinds = ("linear",) if unpenalised.all() else settings.kinds
    is_automatic = isinstance(settings.centers, str)
    thin = is_automatic and settings.penalty == "l1"
    terms = TermBuilder(
        kinds,
        settings.kernel,
        data,
        centers,
        categorical,
        unpenalised,
        directions,
        proportions,
        thin,
    )
    if settings.penalty == "squared_norm":
        gram.check_gram(terms.columns(None).on(data))
    if splits is not None:
        folds = given_folds(splits, group, weights, SEARCHED_ROWS)
    else:  # an average of fits gains from a second repeat of the folds
        counts, repeats = whole_counts(data, data.sample_weight), 1 + settings.average
        folds = automatic_folds(
            data.sample_weight, counts, settings.n_folds, repeats, settings.seed, SEARCHED_ROWS
        )

    quantiles = np.unique(settings.quantiles)
    problems = {quantile: at_quantile(data, quantile) for quantile in quantiles.tolist()}
    max_df = _AUTO_DF if is_automatic and settings.s is None else np.inf
    own_folds = {quantile: _folds_within(folds, problem) for quantile, problem in problems.items()}
    search = Search(settings, cache(terms.columns), problems, own_folds, max_df, workers)
    chosen = search.choose(widths)
    curves, bandwidths, budgets, paths, components = map(
        list, zip(*_curves(search, chosen), strict=True)
    )
    return SparseModel(
        encoding,
        inputs,
        settings.penalty,
        quantiles,
        linear,
        curves,
        bandwidths,
        np.array(budgets),
        paths,
        components,
        search.table(),
    )


def _folds_within(folds: list[Fold], problem: Problem) -> list[Fold]:
    """Without the rows that this problem leaves out."""
    is_kept = problem.sample_weight > 0
    return usable(Fold(train.among(is_kept), test.among(is_kept)) for train, test in folds)


def _curves(
    search: Search, chosen: dict[float, list[PathChoice]]
) -> Iterator[tuple[SparseCurve, Bandwidth, float, Path, list[Component]]]:
    """Each curve; the bandwidth, budget and path that stand for it; and how to refit it."""
    results = iter(search.finish(chosen))
    for own in chosen.values():
        parts = []
        for choice, (path, fits) in zip(own, results, strict=False):
            warn_if_cut_short(path)
            columns, budgets = search.columns(choice.bandwidth), np.array([fit.s for fit in fits])
            parts.append((Component(columns, budgets, choice.weights, choice.shift), fits))
            if choice.typical is not None:
                bandwidth, s, typical_path = choice.bandwidth, fits[choice.typical].s, path
        components = [component for component, _ in parts]
        yield SparseCurve.average(parts), bandwidth, s, typical_path, components


def _bandwidths(
    settings: Settings, data: Problem, owner: Ints, unpenalised: np.ndarray, factors: list[float]
) -> tuple[list[Bandwidth], Floats]:
    """The common bandwidths to compare, from the widest, and each column's own over the common.

    Unless the user gave them, they are the learned one times each of `factors`.
    """
    proportions, curved = np.ones(len(owner)), np.flatnonzero(~unpenalised)
    if not len(curved):
        return [None], proportions
    if settings.bandwidths is not None:
        return settings.bandwidths, proportions
    X, y, weights = data.X[:, curved], data.y, data.sample_weight
    kernel, linear = cast(str, settings.kernel), data.X[:, np.flatnonzero(unpenalised)]
    has_trend = "linear" in settings.kinds
    learned = default_bandwidth(X, y, weights, kernel, owner[curved], linear, has_trend=has_trend)
    varies = ~is_constant(X)
    common = float(gmean(learned[varies])) if varies.any() else 1.0
    proportions[curved] = learned / common
    return [_FACTOR * common * factor for factor in factors], proportions


def _centers(
    settings: Settings, data: Problem, group: Ints, features: Ints, proportions: Floats
) -> Ints:
    """The distinct rows that may be centres; for a precomputed kernel, their columns of X."""
    centers, weights = settings.centers, data.sample_weight
    X = data.X[:, features] / proportions[features] if len(features) else data.X[:, :1]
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
