"""The fit, stage by stage. Each stage is fitted to what the last gave rows that it had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Ints
from ...columns.geometry import weighted_sample
from ..workers import Workers, workers
from . import tuning
from .corrections import Corrections, HeldOut, anchor_levels, describe_places
from .kernel import Covariance
from .location import Location
from .model import Frame, LearnedModel
from .residuals import Residuals, spread_within
from .response import ResponseMap
from .rows import Rows, Splits, moments, rounded, rounded_weights
from .scale import Scale, error_roots
from .screening import first_rates, response_unit, tame_weights
from .smooth import Estimate, place_centers
from .threads import one_thread
from .warps import FeatureMap

_CENTERS = 200
_SCREENED_ROWS = 4000
_MOST_FOLDS = 10


class Latent(NamedTuple):
    """The training rows on the model's scales. `tame` are the weights without the wild rows."""

    Z: Floats
    free: Floats
    u: Floats
    tame: Floats


class Tested(NamedTuple):
    """Held-out rows, with the location's level (without linear terms), mean and variance."""

    rows: Ints
    folds: Ints | None
    level: Floats
    mean: Floats
    variance: Floats


@one_thread
def fit_learned(
    X: Floats,
    y: Floats,
    weights: Floats,
    quantiles: Sequence[float] | Floats,
    *,
    owner: Ints,
    categorical: np.ndarray,
    linear: Sequence[int] | Ints = (),
    splits: Splits | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LearnedModel:
    """Learn the model from standardised features.

    Parameters
    ----------
    owner, categorical : one for each column of X. The indicators of one owner share a bandwidth.
    linear : the columns that enter only linearly, and unpenalised
    splits : training and test rows. Without them, each row is held out alone.
    """
    rows = Rows.of(X, y, weights, splits)
    linear = np.asarray(linear, dtype=np.int64)
    curved = np.setdiff1d(np.arange(X.shape[1]), linear)
    categorical = np.asarray(categorical, dtype=bool)[curved]
    groups = np.unique(2 * np.asarray(owner)[curved] + categorical, return_inverse=True)[1]
    if not len(curved):
        categorical, groups = np.zeros(1, dtype=bool), np.zeros(1, dtype=np.int64)
    with workers(n_jobs, progress, "fitting") as pool:
        frame, broad = _learn_frame(rows, curved, linear, groups, categorical)
        return _fit(rows, frame, broad, groups, None, np.asarray(quantiles, dtype=np.float64), pool)


@one_thread
def refit(
    model: LearnedModel, X: Floats, y: Floats, weights: Floats, splits: Splits | None
) -> LearnedModel:
    with workers(1, False, "") as pool:
        rows = Rows.of(X, y, weights, splits)
        return _fit(rows, model.frame, model.covariance, None, model, model.quantiles, pool)


def _learn_frame(
    rows: Rows, curved: Ints, linear: Ints, groups: Ints, categorical: np.ndarray
) -> tuple[Frame, Covariance]:
    X = rows.X[:, curved] if len(curved) else np.zeros((len(rows.y), 1))
    linear_mean, linear_spread = moments(rows.X[:, linear], rows.weights)
    free = (rows.X[:, linear] - linear_mean) / linear_spread
    center, unit = response_unit(rows.y, rows.weights)
    y = rounded((rows.y - center) / unit)

    Z = FeatureMap.of(X, rows.weights, np.zeros(X.shape[1]), categorical)(X)
    some = weighted_sample(rows.weights, _SCREENED_ROWS)
    rates = first_rates(Z[some], y[some], rows.weights[some], groups)
    tame = tame_weights(np.column_stack([Z * np.exp(rates)[groups], free]), y, rows.weights)
    kept = tame == rows.weights
    y = np.clip(y, y[kept].min(), y[kept].max())

    broad, bends, y_bend = tuning.learn_broad(X, free, y, tame, groups, categorical, rates)
    features = FeatureMap.of(X, rows.weights, bends, categorical)
    response = ResponseMap.of(rows.y, rows.weights, tame, y_bend, straight=len(linear) > 0)
    tame_range = np.array([rows.y[kept].min(), rows.y[kept].max()])
    return Frame(curved, linear, features, linear_mean, linear_spread, response, tame_range), broad


def _fit(
    rows: Rows,
    frame: Frame,
    broad: Covariance,
    groups: Ints | None,
    held: LearnedModel | None,
    quantiles: Floats,
    pool: Workers,
) -> LearnedModel:
    response = frame.response
    Z, free = frame.split(rows.X)
    Z = Z.astype(np.float32).astype(np.float64)
    tame_y = np.clip(rows.y, *frame.tame_range)
    tame = np.where(tame_y == rows.y, 1.0, 1e-9) * rows.weights
    data = Latent(Z, free, rounded(np.mean(response.interval(tame_y), axis=0)), tame)

    centers = (
        place_centers(Z * broad.rates, tame, _CENTERS)
        if held is None
        else held.location.broad.centers
    )
    location, remainder, alone = Location.fit(broad, centers, *data)
    tested = _test(location, alone, data, rows.splits, pool)
    if held is not None:
        detail = held.location.experts and held.location.experts.covariance
    elif len(Z) > 1.5 * _CENTERS:
        detail = tuning.learn_detail(remainder, broad, groups)
    else:
        detail = None
    if detail is not None:
        detailed, alone = location.with_detail(detail, remainder, data.u, pool)
        rival = _test(detailed, alone, data, rows.splits, pool)
        if held is not None or _error(rival, data) < 0.995 * _error(tested, data):
            location, tested = detailed, rival

    at, folds, level, mean, variance = tested
    tame, level_range = tame[at], np.array([level.min(), level.max()])
    F, errors = np.column_stack([Z[at], level]), (data.u[at] - mean) / np.sqrt(variance)
    if held is None:
        rates = tuning._group_rates(broad, groups)
        rates = 0.5 * rates
        rates = np.append(rates - np.log(2 * np.exp(2 * rates).sum()) / 2, -0.35)
        covariance = tuning.learn_scale(
            F, error_roots(errors, tame)[0], tame, np.append(groups, groups.max() + 1), rates
        )
    else:
        covariance = held.scale.smooth.covariance
    scale, factors = Scale.fit(
        covariance, F, errors, tame, None if folds is None else folds % _MOST_FOLDS
    )
    deviation = np.sqrt(variance) * factors

    y = rows.y[at]
    low, high = map(rounded, response.interval(y))
    low[y <= response.bounds[0]], high[y >= response.bounds[1]] = -np.inf, np.inf
    z = spread_within((low - mean) / deviation, (high - mean) / deviation, level)
    widths = response.to_response(mean + deviation) - response.to_response(mean - deviation)
    widths = rounded_weights(widths + 0.1 * widths.mean() + 1e-300) ** 1.0
    places = describe_places(Z[at] * broad.rates, level, free[at], deviation)
    calm = (tame_y == rows.y)[at]
    calm |= not calm.any()
    held_out = HeldOut.of(
        places[calm], z[calm], tame[calm], widths[calm], None if folds is None else folds[calm]
    )
    corrections = Corrections.fit(held_out, free.shape[1], anchor_levels(quantiles), pool)
    residuals = Residuals.of(z, rows.weights[at])
    return LearnedModel(
        quantiles, frame, location, level_range, scale, residuals, corrections, held_out
    )


def _test(
    location: Location, alone: Estimate, data: Latent, splits: Splits | None, pool: Workers
) -> Tested:
    if splits is None:
        level = alone.mean - data.free @ location.slopes
        return Tested(np.arange(len(level)), None, level, *alone)
    detail = location.experts and location.experts.covariance
    broad = location.broad
    tasks = ((broad.covariance, broad.centers, detail, *data, *split) for split in splits)
    rows = np.concatenate([test for _, test in splits])
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return Tested(rows, folds, *np.concatenate(pool.run(_test_split, tasks), axis=1))


@one_thread
def _test_split(broad, centers, detail, Z, free, u, tame, train, test) -> Floats:
    location, remainder, _ = Location.fit(
        broad, centers, Z[train], free[train], u[train], tame[train]
    )
    if detail is not None:
        with workers(1, False, "") as pool:
            location = location.with_detail(detail, remainder, u[train], pool)[0]
    level, variance = location.predict(Z[test])
    return np.array([level, level + free[test] @ location.slopes, variance])


def _error(tested: Tested, data: Latent) -> float:
    return float(data.tame[tested.rows] @ np.abs(data.u[tested.rows] - tested.mean))
