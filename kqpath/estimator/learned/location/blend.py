"""The location from a fitted regression, blended with experts where they gain."""

from dataclasses import replace

import numpy as np

from ....columns.covariance import Covariance
from ....workers import Workers
from ..data.errors import TAILS
from ..mixed.leave_one_out import errors_with_slopes_held, held_out_error
from ..mixed.weighted_fit import WeightedFit
from ..model.intervals import Intervals
from ..model.location import Location, Prediction
from ..terms.coordinates import Coordinates
from .detail import Remainder, learn_detail, refit_under
from .experts import fit_experts

# The share of the held-out loss that experts must remove to be worth their time and file.
_LEAST_GAIN = 0.005
_SHARES = np.linspace(0, 1, 11)


def plain_location(smoother: WeightedFit, coordinates: Coordinates) -> tuple[Location, Prediction]:
    """The location, and its prediction of each pair had one observation been left out."""
    data, regression = smoother.data, smoother.regression
    mean, fit_variance, noise, of_time = smoother.held_out
    location = Location(regression, noise, coordinates)
    none, of_time = 0 * mean, noise * of_time
    if not len(regression.slopes):
        return location, Prediction(mean, none, noise * (1 + fit_variance), none, of_time)
    # The paths add to the slopes of all rows, so a row is left out of the other terms only.
    fitted, of_columns = regression.predict_centred(data.X)
    fitted, of_slopes = fitted[data.point], (smoother.of_columns - of_columns)[data.point]
    centred = np.maximum(smoother.fit_variance - of_slopes, 0)
    leverage = np.minimum(smoother.weights / data.counts * centred, smoother.leverage)
    residual = smoother.target - smoother.fitted[data.point]
    error, as_new = errors_with_slopes_held(residual, smoother.leverage, leverage)
    center = fitted - leverage * error
    linear = smoother.target - center - as_new
    return location, Prediction(
        center, linear, noise * (1 + centred / (1 - leverage)), none, of_time
    )


def with_experts(
    location: Location,
    held_out: Prediction,
    smoother: WeightedFit,
    intervals: Intervals,
    detail: Covariance,
    pool: Workers,
    learn_again: bool,
) -> tuple[Location, Prediction]:
    """With as large a share of them as helps held-out rows."""
    data, plain = smoother.data, location.regression
    remainder, weights, residual = Remainder.of(smoother, intervals, location.coordinates)
    refitted = refit_under(detail, remainder, plain)
    freed = smoother.fitted - refitted.mean(smoother.equations.matrix)
    rest = remainder._replace(residual=remainder.residual + freed)
    if learn_again:  # the plain regression's residuals had lost part of the detail
        scales, groups = detail.inverse_scales, location.coordinates.groups
        detail = learn_detail(rest, rest.weights, scales, groups) or detail
    experts, influence = fit_experts(detail, rest, refitted, pool)

    # An observation has its own share of its point's leverage.
    final, leverage, neighbours = (values[data.point] for values in influence)
    totals, mean = rest.weights[data.point], held_out.center + held_out.linear
    own, errors = weights / data.counts / totals, residual + smoother.fitted[data.point] - mean
    final = held_out_error(final + residual - remainder.residual[data.point], own * leverage)
    # The experts took the effects of processes and large factors as given, which had seen the row.
    final = held_out_error(final, smoother.leverage_of_effects)
    added = errors - final
    left = (errors - _SHARES[:, None] * added) / np.sqrt(TAILS * held_out.variance)
    losses = np.log1p(left**2) @ weights  # Student's, so that a few rows cannot decide
    share = float(_SHARES[losses.argmin()])
    if losses.min() >= (1 - _LEAST_GAIN) * losses[0]:
        return location, held_out

    # The plain regression's covariance still says how well each row is known.
    regression = replace(plain, coef=plain.coef + share * (refitted.coef - plain.coef))
    location = replace(location, regression=regression, experts=experts, share=share)
    moved = regression.linear_part(data.X) - plain.linear_part(data.X)
    linear = held_out.linear + moved[data.point]
    center = mean + share * added - linear
    same_point = (1 - own) * totals * detail.signal / detail.noise
    left = location.variance_left(experts.variance_share(np.hypot(neighbours, same_point)))
    variance = held_out.variance - (1 - left) * np.maximum(held_out.variance - held_out.of_time, 0)
    return location, held_out._replace(center=center, linear=linear, variance=variance)
