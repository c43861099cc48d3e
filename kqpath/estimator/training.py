"""One fit of the estimator, from checked arrays to a curve for each quantile."""

import numbers
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .. import validation
from .._types import Floats, Ints
from ..columns.geometry import distinct_rows, spread_centers, weighted_sample
from ..columns.terms import Dictionary
from ..paths import gram
from ..paths.problem import MAX_ENTRIES, Problem
from .choice import Choice, blend_shares, choose_at_budget, choose_by_blend, choose_by_criterion
from .columns import ColumnStore
from .folds import Fold, automatic_folds, given_folds
from .predictor import Predictor
from .scaling import Features, response_units, tame_wild_responses
from .search import MANY_ROWS, Profiles, Search, Workers, best_bandwidth, simplest_bandwidth
from .settings import Settings
from .terms import MOST_AUTO_CENTERS, Terms

# With clearly more distinct rows, the search runs on a sample of this size.
_SEARCHED_ROWS = {"l1": 6_000, "squared_norm": 3_000}
_FOLDS_OF_A_SAMPLE = 3
_DF_FOR_ONE_ROW = 2800
_LEAST_AFFORDABLE_DF = 100


class Sample(NamedTuple):
    """The training data as given."""

    X: Floats
    y: Floats
    weights: Floats


class Trained(NamedTuple):
    predictor: Predictor
    choices: list[Choice]
    profiles: dict[float, Profiles]


def train(settings: Settings, sample: Sample, groups: Any, workers: Workers) -> Trained:
    data, group, predictor = _in_working_units(settings, sample)
    terms = _terms(settings, data, group, sample)
    whole = ColumnStore(data, terms, settings.penalty, _affordable_df(settings, len(data.y)))
    rows = _searched_rows(settings, len(data.y))
    searched = whole if len(rows) == len(data.y) else whole.on_rows(rows)
    folds = _folds(settings, sample, groups, searched.data, _positions(rows, group, len(data.y)))
    shifted = settings.average and searched is whole
    search = Search(searched, settings.criterion, folds, settings.s, shifted, workers)

    profiles = _score(settings, search, one_bandwidth=searched is not whole)
    medians = _score_shifted_medians(search, profiles)
    tasks = (_final_task(settings, search, whole, q, profiles[q], medians[q]) for q in profiles)
    by_quantile = dict(zip(profiles, workers.run(tasks), strict=True))
    choices = [by_quantile[quantile] for quantile in settings.quantiles]
    curves = tuple(choice.curve for choice in choices)
    return Trained(replace(predictor, curves=curves), choices, profiles)


def _in_working_units(settings: Settings, sample: Sample) -> tuple[Problem, Ints, Predictor]:
    """The distinct rows, the position among them of each row as given, and their units."""
    given = Problem(*sample, 0.5, True, Dictionary(()), np.arange(0))
    rows, shares, group = given.merged
    X, counts = sample.X[rows], shares * given.n_samples
    y = tame_wild_responses(X, sample.y[rows], counts)
    if settings.kernel == "precomputed":
        features = Features.unchanged(X.shape[1])
    else:
        features = Features.of(X, shares, ranks="additive" in settings.kinds)
    center, scale = response_units(y, shares)
    X, y = features.transform(X), (y - center) / scale
    # Rounding may have made further rows equal.
    rows, counts, regroup = distinct_rows(np.column_stack([X, y]), counts)
    data = replace(given, X=X[rows], y=y[rows], sample_weight=counts)
    predictor = Predictor(features, np.array(settings.quantiles), (), center, scale)
    return data, np.where(group >= 0, regroup[group], -1), predictor


def _terms(settings: Settings, data: Problem, group: Ints, sample: Sample) -> Terms:
    n_features, centers, weights = sample.X.shape[1], settings.centers, data.sample_weight
    X, automatic = data.X[:, :n_features], isinstance(settings.centers, str)
    if settings.penalty == "squared_norm":
        gram.check_size(data.y, None)
        chosen = np.arange(len(X))
    elif centers is None:
        chosen = distinct_rows(X, weights)[0]
    elif automatic or isinstance(centers, numbers.Integral):
        count = MOST_AUTO_CENTERS if automatic else validation.check_positive(centers, "centers")
        chosen = spread_centers(X, weights, int(count))
    else:
        chosen = np.unique(group[validation.as_indices(centers, "centers", len(group))])
        if not len(chosen := chosen[chosen >= 0]):
            raise ValueError("centers holds only rows whose sample_weight is zero")
    if len(X) * len(chosen) > MAX_ENTRIES:
        raise ValueError(f'{len(chosen):,} centers are too many for {len(X):,} rows; use "auto"')
    if settings.kernel == "precomputed":  # a centre is then a column of X, as given
        positions, first_rows = np.unique(group, return_index=True)
        points: np.ndarray = first_rows[positions >= 0][chosen]
    else:
        points = X[chosen]
    thin = automatic and settings.penalty == "l1" and len(X) > MOST_AUTO_CENTERS
    terms = Terms(settings.kinds, settings.kernel, n_features, data.X, weights, points, thin)
    if settings.penalty == "squared_norm":
        gram.check_gram(replace(data, dictionary=terms.dictionary(None)))
    return terms


def _affordable_df(settings: Settings, n_rows: int) -> float:
    """A path's time grows with rows * df^2 or faster, so the default bounds df on large data."""
    if not isinstance(settings.centers, str) or settings.s is not None:
        return np.inf
    return max(_DF_FOR_ONE_ROW / n_rows**0.25, _LEAST_AFFORDABLE_DF)


def _searched_rows(settings: Settings, n_rows: int) -> Ints:
    size = _SEARCHED_ROWS[settings.penalty]
    return weighted_sample(np.ones(n_rows), n_rows if n_rows <= 1.25 * size else size)


def _positions(rows: Ints, group: Ints, n_rows: int) -> Ints:
    """For each row as given, its position among the distinct `rows`, or -1."""
    positions = np.full(n_rows + 1, -1)  # the last entry serves the rows of weight 0
    positions[rows] = np.arange(len(rows))
    return positions[group]


def _folds(
    settings: Settings, sample: Sample, groups: Any, data: Problem, positions: Ints
) -> list[Fold]:
    if settings.criterion is None and not isinstance(settings.cv, numbers.Integral):
        splits = check_cv(settings.cv).split(sample.X, sample.y, groups)
        return given_folds(splits, positions, np.where(positions >= 0, sample.weights, 0.0))
    if groups is not None:
        raise ValueError("groups needs cross-validation with a splitter, such as cv=GroupKFold()")
    if settings.criterion is not None:
        return []
    is_whole = np.array_equal(positions >= 0, sample.weights > 0)
    count = int(settings.cv) if is_whole else _FOLDS_OF_A_SAMPLE
    # The loss is convex, so on average a blend over two splits beats a blend over one.
    repeats = 2 if settings.average and len(data.y) <= MANY_ROWS else 1
    rng = np.random.default_rng(settings.seed)
    return [fold for _ in range(repeats) for fold in automatic_folds(data, count, rng)]


def _score(settings: Settings, search: Search, one_bandwidth: bool) -> dict[float, Profiles]:
    """Each distinct quantile's profiles; none where there is nothing to choose."""
    quantiles, widths = list(dict.fromkeys(settings.quantiles)), settings.bandwidths
    all_given = widths is not None and len(widths) == 1 and settings.s is not None
    if all_given or not (settings.criterion or search.folds):
        return {quantile: {} for quantile in quantiles}
    central = min(quantiles, key=lambda quantile: abs(quantile - 0.5))
    leading = [central] if one_bandwidth else quantiles
    profiles = search.score(dict.fromkeys(leading, widths)) if widths else search.explore(leading)
    others = [quantile for quantile in quantiles if quantile not in leading]
    return profiles | search.score({q: [best_bandwidth(profiles[central])] for q in others})


def _final_task(
    settings: Settings,
    search: Search,
    whole: ColumnStore,
    quantile: float,
    profiles: Profiles,
    of_median: Profiles,
) -> Callable[[], Choice]:
    """The fit of one quantile on all the rows."""
    widths = settings.bandwidths or [whole.terms.median_distance]
    width = best_bandwidth(profiles) if profiles else widths[0]
    if settings.criterion is not None and settings.s is None:
        return partial(choose_by_criterion, whole[width], width, quantile, settings.criterion)
    if settings.criterion is not None or not profiles:
        return partial(choose_at_budget, whole[width], width, quantile, settings.s or 0.0)
    if len(whole.data.y) > MANY_ROWS and not search.shifted:
        width = simplest_bandwidth(profiles)  # each further bandwidth would cost a long path
        profiles = {width: profiles[width]}
    scored = {quantile: profiles} | ({0.5: of_median} if of_median else {})
    return partial(choose_by_blend, blend_shares(search, scored, whole), settings.average)


def _score_shifted_medians(
    search: Search, profiles: dict[float, Profiles]
) -> dict[float, Profiles]:
    """In a small sample, the median often gives an outer quantile's shape better than its tail."""
    wanted = search.shifted and len(search.columns.data.y) <= MANY_ROWS
    return search.score(
        {q: list(profiles[q]) if wanted and q != 0.5 else [] for q in profiles}, 0.5
    )
