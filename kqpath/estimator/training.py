"""One fit of the estimator, from checked arrays to a curve for each quantile."""

import numbers
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .. import gram, validation
from .._types import Floats, Ints
from ..geometry import distinct_rows, spread_centers, weighted_sample
from ..kernels import Dictionary
from ..problem import MAX_ENTRIES, Problem
from ..selection import independent_rows
from .choice import Choice, Share, blend_weights, choose_at, choose_by_blend
from .columns import Stop
from .folds import Fold, dealt_folds, given_folds
from .predictor import Predictor
from .scaling import Features, response_units, tame_wild_responses
from .search import Profiles, Search, Workers, best_bandwidth
from .settings import Settings
from .terms import MOST_AUTO_CENTERS, Terms

# Beyond this many distinct rows, the bandwidth is chosen on a sample of this size.
_SEARCHED_ROWS = {"l1": 16_000, "squared_norm": 3_000}
# Further folds are left out once this many rows have been held out.
_ENOUGH_HELD_OUT = 2_000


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
    splits = None
    if settings.criterion is None and not isinstance(settings.cv, numbers.Integral):
        splits = list(check_cv(settings.cv).split(sample.X, sample.y, groups))
    elif groups is not None:
        raise ValueError("groups needs cross-validation with a splitter, such as cv=GroupKFold()")

    def search_on(rows: Problem, place: Ints) -> Search:
        """`place` is the position in `rows` of each row as given, or -1."""
        if splits is not None:
            folds = given_folds(splits, place, sample.weights)
        else:
            folds = [] if settings.criterion else _automatic_folds(rows, settings)
        own = terms if settings.penalty == "l1" else _centred_on_every_row(terms, rows)
        return Search(rows, own, settings.penalty, settings.criterion, folds, settings.s, workers)

    search = search_on(data, group)
    profiles = _score(settings, search, group, search_on)
    choices = workers.run(_final_task(settings, search, *item) for item in profiles.items())
    choices = [choices[list(profiles).index(quantile)] for quantile in settings.quantiles]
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


def _centred_on_every_row(terms: Terms, rows: Problem) -> Terms:
    return terms if len(rows.y) == len(terms.centers) else replace(terms, centers=rows.X)


def _automatic_folds(data: Problem, settings: Settings) -> list[Fold]:
    counts = data.sample_weight
    are_copies = independent_rows(data) <= len(counts)
    copies = np.ones(len(counts)) if are_copies else np.clip(np.round(counts), 1, 2**50)
    rng = np.random.default_rng(settings.seed)
    folds = dealt_folds(counts / counts.sum(), copies.astype(np.int64), settings.cv, rng)
    held_out = np.cumsum([len(fold.test.rows) for fold in folds])
    return folds[: held_out.searchsorted(_ENOUGH_HELD_OUT) + 1]


def _score(
    settings: Settings, search: Search, group: Ints, search_on: Callable[[Problem, Ints], Search]
) -> dict[float, Profiles]:
    """Each distinct quantile's profiles on all the rows; none where nothing is to be chosen."""
    quantiles, widths = list(dict.fromkeys(settings.quantiles)), settings.bandwidths
    one_width = widths is not None and len(widths) == 1
    if (one_width and settings.s is not None) or not (settings.criterion or search.folds):
        return {quantile: {} for quantile in quantiles}

    def scored(search: Search) -> dict[float, Profiles]:
        if widths is None:
            return search.explore(quantiles)
        return search.score(dict.fromkeys(quantiles, widths))

    data, size = search.data, _SEARCHED_ROWS[settings.penalty]
    if one_width or len(data.y) <= 1.25 * size:
        return scored(search)
    rows = weighted_sample(np.ones(len(data.y)), size)
    place = np.full(len(data.y) + 1, -1)  # the last entry serves the rows of weight 0
    place[rows] = np.arange(size)
    part = replace(data, X=data.X[rows], y=data.y[rows], sample_weight=data.sample_weight[rows])
    rough = scored(search_on(part, place[group]))
    return search.score({quantile: [best_bandwidth(rough[quantile])] for quantile in quantiles})


def _final_task(
    settings: Settings, search: Search, quantile: float, profiles: Profiles
) -> Callable[[], Choice]:
    if not profiles:
        width = settings.bandwidths[0] if settings.bandwidths else search.terms.median_distance
        stop = Stop(max_s=settings.s or 0.0)
        return partial(choose_at, search.columns(width), width, quantile, stop, False)
    width = best_bandwidth(profiles)
    if settings.criterion is not None:
        stop = profiles[width].stops[profiles[width].score.argmin()]
        return partial(choose_at, search.columns(width), width, quantile, stop, settings.s is None)

    held_share = min(sum(fold.test.weights.sum() for fold in search.folds), 1.0)
    n_held_out = independent_rows(search.data) * held_share
    if len(search.data.y) > _ENOUGH_HELD_OUT and not settings.average:
        profiles = {width: profiles[width]}  # each further bandwidth would cost a long path
    shares = []
    for width, weights in blend_weights(profiles, n_held_out).items():
        if len(used := np.flatnonzero(weights)):
            stops = [profiles[width].stops[index] for index in used]
            shares.append(Share(width, search.columns(width), stops, weights[used]))
    return partial(choose_by_blend, shares, quantile, settings.average)
