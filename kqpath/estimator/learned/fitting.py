"""The fit, stage by stage. Each stage is fitted to what the last gave rows that it had not seen.

Constants in this package were set on simulations and on the tuning sets of docs/accuracy.md.
"""

from dataclasses import replace

import numpy as np

from ..._types import Floats, Ints
from ...threads import one_blas_thread
from ..settings import Splits
from ..workers import Workers, serial
from .censoring import completed_draft, with_censored_bend
from .corrections import Corrections, HeldOut, anchor_levels, describe_places
from .frame import Frame, Latent
from .kernel import Covariance
from .location import Draft
from .model import LearnedModel
from .residuals import Residuals, Standardiser
from .response import ResponseMap
from .rows import Rows, rounded_weights
from .scale import Scale, error_roots
from .smooth import are_all_centers, place_centers
from .trials import Trial
from .tuning import learn_detail, learn_scale

# Of the broad smooth, whose time goes with their square. Experts take up what they cannot follow.
_CENTERS = 160


@one_blas_thread()
def fit_learned(
    X: Floats,
    y: Floats,
    weights: Floats,
    quantiles: Floats,
    *,
    owner: Ints,
    categorical: np.ndarray,
    linear: Ints,
    splits: Splits,
    workers: Workers,
) -> LearnedModel:
    """Learn the model from standardised features.

    Parameters
    ----------
    owner, categorical : one for each column of X. The indicators of one owner share a bandwidth.
    linear : the columns that enter only linearly, and unpenalised
    splits : training and test rows. Without them, each row is held out alone.
    """
    rows = Rows.of(X, y, weights, splits)
    frame, broad, groups = Frame.learn(rows, owner, categorical, linear)
    frame = with_censored_bend(frame, broad, rows)
    data = frame.latent(rows)
    centers = place_centers(data.Z * broad.rates, data.weights, _CENTERS)
    draft = completed_draft(frame, broad, centers, rows, data)
    trial = Trial.run(draft, None, rows.splits, workers)
    if (detail := _detail(draft, frame.response, groups)) is not None:
        rival = Trial.run(draft, detail, rows.splits, workers)
        trial = min(trial, rival, key=lambda each: each.loss(draft.data))
    F, free, errors, weights = _scale_rows(trial, data, rows.y, frame.response)
    covariance = learn_scale(F, free, error_roots(errors, weights)[0], weights, broad, groups)
    return _finish(quantiles, frame, rows, data, trial, covariance, workers)


@one_blas_thread()
def refit_learned(
    model: LearnedModel,
    X: Floats,
    y: Floats,
    weights: Floats,
    splits: Splits,
    rng: np.random.Generator,
) -> LearnedModel:
    """A bootstrap's refit on other weights, with the same maps and covariances.

    Weights vary only what the rows decide. So the location also moves by a draw of what the
    prior decides, which is most at peaks, edges and rare levels.
    """
    rows, broad = Rows.of(X, y, weights, splits), model.location.broad
    data = model.frame.latent(rows)
    draft = completed_draft(model.frame, broad.covariance, broad.centers, rows, data)
    trial = Trial.run(draft, model.location.detail, rows.splits, serial())
    covariance = model.scale.smooth.covariance
    refit = _finish(model.quantiles, model.frame, rows, data, trial, covariance, serial())
    broad = refit.location.broad
    broad = replace(broad, coef=broad.coef + draft.smooth.draw_bias(rng))
    return replace(refit, location=replace(refit.location, broad=broad))


def _detail(draft: Draft, response: ResponseMap, groups: Ints) -> Covariance | None:
    if are_all_centers(len(draft.data.u), _CENTERS):  # the smooth is then exact
        return None
    # A row's loss grows with its band's width in y. By the width itself, a few would decide all.
    widths = response.width(draft.held_out.mean, np.sqrt(draft.held_out.variance))
    stakes = rounded_weights(np.sqrt(widths + widths.mean() / 10 + np.finfo(float).tiny))
    return learn_detail(
        draft.remainder, draft.data.weights * stakes, draft.smooth.covariance, groups
    )


def _scale_rows(
    trial: Trial, data: Latent, y: Floats, response: ResponseMap
) -> tuple[Floats, Floats, Floats, Floats]:
    """The scale's features and free columns, errors in the location's deviations, and weights."""
    errors = trial.residuals(y, response, lambda values: values / np.sqrt(trial.variance))
    Z, free, _, weights = data.take(trial.rows)
    return np.column_stack([Z, trial.level]), free, errors, weights


def _finish(
    quantiles: Floats,
    frame: Frame,
    rows: Rows,
    data: Latent,
    trial: Trial,
    covariance: Covariance,
    pool: Workers,
) -> LearnedModel:
    """From the location's held-out errors: the scale, the residuals and the paths."""
    location, at, folds, level, _, variance = trial
    (Z, free, _, weights), response = data.take(at), frame.response
    scale, factors = Scale.fit(covariance, *_scale_rows(trial, data, rows.y, response), folds)
    deviation = np.sqrt(variance) * factors
    fence = 1e100 if free.shape[1] else response.span  # within reach, it would bend linear terms
    standardiser = Standardiser(fence, float(weights @ deviation / weights.sum()))
    z = trial.residuals(rows.y, response, lambda values: standardiser.divide(values, deviation))

    tame = frame.is_tame(rows.y[at])
    tame |= not tame.any()  # a splitter may test only wild rows
    held_out = HeldOut.of(
        describe_places(Z, level, free, deviation)[tame],
        free.shape[1],
        z[tame],
        weights[tame],
        None if folds is None else folds[tame],
    )
    rates = location.broad.covariance.rates
    return LearnedModel(
        quantiles=quantiles,
        frame=frame,
        location=location,
        level_range=np.array([level.min(), level.max()]),
        scale=scale,
        standardiser=standardiser,
        residuals=Residuals.of(z, rows.weights[at]),
        corrections=Corrections.fit(held_out, rates, anchor_levels(quantiles), pool),
        held_out=held_out,
    )
