"""One fit of the sparse model, from the encoded features to a curve for each quantile."""

import numbers
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import validation
from ..._types import Floats, Ints
from ...columns.geometry import distinct_rows, spread_centers
from ...paths import gram
from ...paths.fit import Fit
from ...paths.path import Path
from ...paths.problem import MAX_ENTRIES, Problem
from ..settings import Settings, Splits
from ..workers import Workers
from .evidence import HeldOut
from .folds import Fold, Part, automatic_folds, given_folds
from .inputs import Inputs
from .model import Curve, Share, SparseModel
from .search import Profile, cross_validate, score_by_criterion
from .strays import at_quantile
from .terms import Bandwidth, Columns, Terms
from .walk import Stop, Walk

# What centers="auto" affords. A path's time grows with rows * centres and with df^2.
_AUTO_CENTERS, _AUTO_DF = 400, 200


class Plan(NamedTuple):
    """The places on one bandwidth's path that make up a curve, and the one that stands for it."""

    bandwidth: Bandwidth
    stops: list[Stop]
    weights: Floats
    typical: int | None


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
    kinds = ("linear",) if unpenalised.all() else settings.kinds
    terms = Terms(kinds, settings.kernel, data, centers, categorical, unpenalised, directions)
    widths: list[Bandwidth] = [None]
    if not unpenalised.all():
        widths = settings.bandwidths or terms.bandwidths()
    columns = {width: terms.columns(width) for width in widths}
    if settings.penalty == "squared_norm":
        gram.check_gram(columns[widths[0]].on(data))
    if splits is not None:
        folds = given_folds(splits, group, weights)
    else:  # the loss is convex, so on average a blend over two deals beats a blend over one
        folds = automatic_folds(data, settings.n_folds, 1 + settings.average, settings.seed)

    quantiles = np.unique(settings.quantiles)
    problems = [at_quantile(data, quantile) for quantile in quantiles.tolist()]
    profiles = _search(settings, problems, columns, folds, workers)
    plans = [
        _plans(settings, *pair, widths, folds) for pair in zip(problems, profiles, strict=True)
    ]
    tasks = (
        (_final_fits, *_apart(problem), columns[plan.bandwidth], settings, plan.stops)
        for problem, own in zip(problems, plans, strict=True)
        for plan in own
    )
    results = iter(workers.run(_on_problem, tasks))
    chosen = [_chosen(own, [next(results) for _ in own], columns) for own in plans]
    curves, bandwidths, budgets, paths, shares = map(list, zip(*chosen, strict=True))
    table = _score_table(quantiles, profiles)
    fields = curves, bandwidths, np.array(budgets), paths, shares, table
    return SparseModel(inputs, settings.penalty, quantiles, linear, *fields)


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


def _max_df(settings: Settings) -> float:
    return _AUTO_DF if isinstance(settings.centers, str) and settings.s is None else np.inf


def _apart(problem: Problem) -> tuple[Any, ...]:
    """Arrays travel to a worker only once if they are arguments of their own."""
    return problem.X, problem.y, problem.sample_weight, problem.quantile


def _on_problem(
    task: Any, X: Floats, y: Floats, weights: Floats, quantile: float, columns: Columns, *rest: Any
) -> Any:
    data = Problem(X, y, weights, quantile, True, columns.dictionary, np.arange(0))
    return task(columns.on(data), *rest)


def _search(
    settings: Settings,
    problems: list[Problem],
    columns: dict[Bandwidth, Columns],
    folds: list[Fold],
    workers: Workers,
) -> list[dict[Bandwidth, Profile]]:
    """Each quantile's profiles; none where there is nothing to choose, or nothing to choose by."""
    if (len(columns) == 1 and settings.s is not None) or not (settings.criterion or folds):
        return [{} for _ in problems]
    weights = problems[0].sample_weight
    task, judge = cross_validate, folds
    if settings.criterion is not None:
        task, judge = score_by_criterion, settings.criterion  # type: ignore[assignment]
        weights = Part.of(weights).spread_over(len(weights))
    rest = settings.penalty, _max_df(settings), judge, settings.s
    tasks = (
        (task, *_apart(replace(problem, sample_weight=weights)), own, *rest)
        for problem in problems
        for own in columns.values()
    )
    results = iter(workers.run(_on_problem, tasks))
    return [{width: next(results) for width in columns} for _ in problems]


def _plans(
    settings: Settings,
    problem: Problem,
    profiles: dict[Bandwidth, Profile],
    widths: list[Bandwidth],
    folds: list[Fold],
) -> list[Plan]:
    """No stops leave the place to the criterion."""
    given = [] if settings.s is None else [Stop(s=settings.s)]
    if not profiles:
        return [Plan(widths[0], given or [Stop(s=0.0)], np.ones(1), 0)]
    if settings.criterion is not None:
        risks = np.array([profile.risk for profile in profiles.values()])
        best = np.isclose(risks, risks.min(), rtol=1e-9, atol=1e-12).argmax()
        return [Plan(widths[best], given, np.ones(1), 0)]

    rows = HeldOut.of(problem, folds)
    values = np.vstack([profile.held_out for profile in profiles.values()])  # type: ignore[misc]
    weights = rows.compare(values).weights()
    typical = np.arange(len(values)) == rows.most_typical(values, weights)
    weights = weights if settings.average else 1.0 * typical
    # Chance correlations, which lam must keep out, fall with the root of the number of rows.
    factor = np.sqrt(np.mean([len(train.rows) for train, _ in folds]) / len(problem.y))
    plans, start = [], 0
    for width, profile in profiles.items():
        used = np.flatnonzero(weights[start : start + len(profile.lam)])
        if len(used):
            stops = given or [Stop(lam) for lam in (factor * profile.lam[used]).tolist()]
            place = typical[start + used]
            plans.append(
                Plan(width, stops, weights[start + used], place.argmax() if place.any() else None)
            )
        start += len(profile.lam)
    return plans


def _final_fits(problem: Problem, settings: Settings, stops: list[Stop]) -> tuple[Path, list[Fit]]:
    walk = Walk(problem, settings.penalty, _max_df(settings))
    if stops or settings.criterion is None:
        fits = walk.fits(stops)
    else:
        fits = [walk.through_trusted_range().select(settings.criterion)]
    return walk.path, fits


def _chosen(
    plans: list[Plan], results: list[tuple[Path, list[Fit]]], columns: dict[Bandwidth, Columns]
) -> tuple[Curve, Bandwidth, float, Path, list[Share]]:
    parts = [(plan, path, fits) for plan, (path, fits) in zip(plans, results, strict=True)]
    curve = Curve.blend((fits, plan.weights) for plan, _, fits in parts)
    shares = [
        Share(columns[plan.bandwidth], np.array([fit.s for fit in fits]), plan.weights)
        for plan, _, fits in parts
    ]
    return next(
        (curve, plan.bandwidth, fits[plan.typical].s, path, shares)
        for plan, path, fits in parts
        if plan.typical is not None
    )


def _score_table(quantiles: Floats, profiles: list[dict[Bandwidth, Profile]]) -> dict[str, Floats]:
    """One entry for each place that was scored. A bandwidth that does not apply is NaN."""
    rows = [
        (quantile, width or np.nan, *place)
        for quantile, found in zip(quantiles, profiles, strict=True)
        for width, profile in found.items()
        for place in zip(profile.lam, profile.s, profile.df, profile.score, strict=True)
    ]
    names = ("quantile", "bandwidth", "lam", "s", "df", "score")
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))
