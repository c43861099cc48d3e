"""The centre of the latent response: a regression, with local experts where they gain."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats
from ...columns.covariance import Covariance
from ...workers import Workers
from .coordinates import Coordinates
from .detail import Remainder, learn_detail, refit_under
from .experts import Experts
from .formula import ModelMatrix
from .intervals import TAILS, Intervals
from .joint import Surface
from .regression import Regression
from .smoothing import WeightedFit
from .terms import Curve, StraightLines

# The share of the held-out loss that experts must remove to be worth their time and file.
_LEAST_GAIN = 0.005
_SHARES = np.linspace(0, 1, 11)
# A level strays further from a trend's continuation than from the trend that was fitted to it. The
# factor on its variance was set on CO2, sea temperature and six series of the US economy.
_DETRENDED = 2.0


class Prediction(NamedTuple):
    """The latent mean of each row, and the variance of a new observation about it.

    Attributes
    ----------
    center, variance : what they would be if the linear inputs were at their means
    linear : what the linear inputs add to the center
    drift : the further variance of a row that lies beyond the training range
    """

    center: Floats
    linear: Floats
    variance: Floats
    drift: Floats


@dataclass(frozen=True, eq=False)
class Location:
    """It blends the plain regression with a `share` of the one that has experts beside it."""

    regression: Regression
    noise: float
    coordinates: Coordinates
    experts: Experts | None = None
    share: float = 0.0

    @classmethod
    def of(cls, smooth: WeightedFit, coordinates: Coordinates) -> tuple[Self, Prediction]:
        """The location, and its prediction of each pair had one observation been left out."""
        data, regression = smooth.data, smooth.regression
        mean, fit_variance, noise = smooth.held_out
        location = cls(regression, noise, coordinates)
        if not len(regression.slopes):
            return location, Prediction(mean, 0 * mean, noise * (1 + fit_variance), 0 * mean)
        # The paths add to the slopes of all rows, so a row is left out of the other terms only. Its
        # error is then studentised for the slopes, and widened to that of a new row.
        fitted, of_columns = location._regress(data.X)
        fitted, of_slopes = fitted[data.point], (smooth.of_columns - of_columns)[data.point]
        centred = np.maximum(smooth.fit_variance - of_slopes, 0)
        leverage = np.minimum(smooth.weights / data.counts * centred, smooth.leverage)
        through_slopes = (smooth.leverage - leverage) / (1 - leverage)
        error = (smooth.target - smooth.fitted[data.point]) / (1 - leverage)
        center = fitted - leverage * error
        linear = (
            smooth.target - center - error * np.sqrt((1 + through_slopes) / (1 - through_slopes))
        )
        return location, Prediction(
            center, linear, noise * (1 + centred / (1 - leverage)), 0 * mean
        )

    def with_experts(
        self,
        held_out: Prediction,
        smooth: WeightedFit,
        intervals: Intervals,
        detail: Covariance,
        pool: Workers,
        learn_again: bool,
    ) -> tuple[Self, Prediction]:
        """With as large a share of them as helps held-out rows."""
        data, plain = smooth.data, self.regression
        remainder, weights, residual = Remainder.of(smooth, intervals, self.coordinates)
        refitted = refit_under(detail, remainder, plain)
        freed = smooth.fitted - refitted.mean(smooth.equations.matrix)
        rest = remainder._replace(residual=remainder.residual + freed)
        if learn_again:  # the plain regression's residuals had lost part of the detail
            scales, groups = detail.inverse_scales, self.coordinates.groups
            detail = learn_detail(rest, rest.weights, scales, groups) or detail
        experts, influence = Experts.fit(detail, rest, refitted, pool)

        # A pair's held-out error is residual / (1 - own share * its point's leverage), plus what it
        # had moved the large factors' effects by. The experts add the difference.
        final, leverage, through_levels, neighbours = (values[data.point] for values in influence)
        totals, mean = rest.weights[data.point], held_out.center + held_out.linear
        own, errors = weights / data.counts / totals, residual + smooth.fitted[data.point] - mean
        final = (final + residual - remainder.residual[data.point]) / (1 - own * leverage)
        added = errors - final - through_levels * smooth.weights / data.counts * errors
        left = (errors - _SHARES[:, None] * added) / np.sqrt(TAILS * held_out.variance)
        losses = np.log1p(left**2) @ weights  # Student's, so that a few rows cannot decide
        share = float(_SHARES[losses.argmin()])
        if losses.min() >= (1 - _LEAST_GAIN) * losses[0]:
            return self, held_out

        # The plain regression's covariance still says how well each row is known.
        regression = replace(plain, coef=plain.coef + share * (refitted.coef - plain.coef))
        moved = regression.linear_part(data.X) - plain.linear_part(data.X)
        linear = held_out.linear + moved[data.point]
        center = mean + share * added - linear
        same_point = (1 - own) * totals * detail.signal / detail.noise
        left = experts.variance_share(np.hypot(neighbours, same_point)) ** share
        held_out = Prediction(center, linear, held_out.variance * left, held_out.drift)
        return replace(self, regression=regression, experts=experts, share=share), held_out

    def predict(self, X: Floats) -> Prediction:
        center, fit_variance = self._regress(X)
        fit_variance += self.regression.variance_of_levels(X) + self._between_centers(X)
        variance = self.noise * (1 + fit_variance)
        if self.experts is not None:
            detail, neighbours = self.experts.predict(self.coordinates(X, go_on=True))
            center += self.share * detail
            variance *= self.experts.variance_share(neighbours) ** self.share
        return Prediction(center, self.regression.linear_part(X), variance, self.drift(X))

    def _regress(self, X: Floats) -> tuple[Floats, Floats]:
        formula = self.regression.formula
        return self.regression.predict(ModelMatrix(formula, formula.centred(X), keep=False))

    def _between_centers(self, X: Floats) -> Floats | float:
        """The joint kernel's variance that its centres do not reach, if no training row had any."""
        surface = self.regression.formula.terms[-1]
        if not isinstance(surface, Surface) or not surface.is_exact:
            return 0.0
        columns = surface.columns(X)
        return self.regression.variances["joint"] * np.maximum(1 - np.vecdot(columns, columns), 0)

    def drift(self, X: Floats) -> Floats:
        """Past the data a curve stays level, while the truth moves on as it did within them."""
        regression, drift = self.regression, np.zeros(len(X))
        for place, term in enumerate(regression.formula.terms):
            if isinstance(term, StraightLines) and term.loadings is None:
                drift += term.not_followed(X) ** 2 @ regression.coef_of(place) ** 2
            elif isinstance(term, Curve) and (beyond := term.warp.beyond(X)).any():
                rows = np.flatnonzero(beyond)
                phases = np.pi * np.outer(np.minimum(np.abs(beyond[rows]), 1), term.waves)
                squares = regression.squares_of(place, self.noise)
                squares *= _DETRENDED if term.first > 1 else 1
                drift[rows] += np.minimum(phases**2 / 2, 1) @ squares
        return drift
