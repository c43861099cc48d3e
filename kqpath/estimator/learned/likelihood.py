"""Learning a covariance, and the bends of features and response, by marginal likelihood.

Blocks of rows are taken as independent, so the work does not grow with the data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize

from ..._types import Floats, Ints
from ...threads import stop_if_cancelled
from .kernel import Covariance, cholesky, distances
from .rows import moments
from .warps import bend, bend_slope

FREE_VARIANCE = 1e4
"""The prior variance of a slope that is as good as unpenalised."""

# Standard deviations of the priors, on logarithms: of one rate about the others, of their common
# level and of the variances, and of the bends.
_RATE_SPREAD, _VARIANCE_SPREAD = 0.5, 3.0
_FEATURE_BEND_SPREAD, _RESPONSE_BEND_SPREAD = 1.5, 2.0
# The rates' prior is Student's, so that a few features can stand far out from many.
_RATE_FREEDOM = 4.0
# Keeps every covariance matrix positive definite in float64.
_LOG_LIMIT = 12.0
_TOLERANCE = 1e-4


class Parameters(NamedTuple):
    """What the optimiser moves, all on logarithmic scales."""

    rates: Floats  # one for each group of columns
    variances: Floats  # signal, linear and noise
    smoothness: Floats  # its logit, or empty for Matern 3/2
    feature_bends: Floats  # one for each column that may bend
    response_bend: Floats  # one, or empty

    def covariance(self, groups: Ints) -> Covariance:
        signal, linear, noise = np.exp(self.variances).tolist()
        smoothness = float(1 / (1 + np.exp(-self.smoothness).sum()))
        return Covariance(np.exp(self.rates)[groups], signal, linear, noise, smoothness)

    def like(self, values: Floats) -> "Parameters":
        return Parameters(*np.split(values, np.cumsum([len(part) for part in self[:-1]])))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows to learn from. Whatever may bend lies in [0, 1], and is standardised afterwards."""

    Z: Floats
    y: Floats
    weights: Floats
    free: Floats  # columns with unpenalised slopes
    blocks: list[Ints]
    groups: Ints  # for each column of Z, its rate
    bending: Ints  # columns of Z
    level: float = 1.0  # the prior standard deviation of a block's mean

    def learn(self, start: Parameters, usual: Parameters, steps: int) -> Parameters:
        """The most probable parameters within so many steps. The prior is centred on `usual`."""
        # A first step of length 1 should suit every parameter, however sharply it is known.
        units = np.concatenate(
            start._replace(
                feature_bends=np.full(len(start.feature_bends), 2.0),
                response_bend=np.full(len(start.response_bend), 1.0),
                rates=np.full(len(start.rates), 0.5),
                variances=np.ones(3),
                smoothness=np.full(len(start.smoothness), 2.0),
            )
        )

        def objective(values: Floats) -> tuple[float, Floats]:
            stop_if_cancelled()
            parameters = start.like(values * units)
            value, gradient = self.surprise(parameters)
            prior_value, prior_gradient = _prior(parameters, usual)
            scale = 100 / len(self.y)
            return scale * (value + prior_value), scale * (gradient + prior_gradient) * units

        options = {"maxfun": steps, "maxiter": steps, "ftol": _TOLERANCE}
        bounds = np.outer(_LOG_LIMIT / units, [-1, 1])
        found = minimize(
            objective, np.concatenate(start) / units, jac=True, bounds=bounds, options=options
        )
        return start.like(found.x * units)

    def surprise(self, parameters: Parameters) -> tuple[float, Floats]:
        """The negative log likelihood, and its gradient."""
        covariance = parameters.covariance(self.groups)
        Z, u, value = self.Z.copy(), self.y, 0.0
        Z[:, self.bending], Z_change = _with_change(self._features, parameters.feature_bends)
        if len(parameters.response_bend):
            u, u_change = _with_change(self._response, parameters.response_bend)
            value, value_change = _with_change(self._shrinkage, parameters.response_bend)
        A = Z * covariance.rates
        by_A, by_u, by_shape = np.empty_like(A), np.empty_like(u), np.zeros(4)
        for rows in self.blocks:
            part = _block(
                covariance, A[rows], u[rows], self.weights[rows], self.free[rows], self.level
            )
            value, by_A[rows], by_u[rows] = value + part[0], part[1], part[2]
            by_shape += part[3]
        gradient = Parameters(
            np.bincount(self.groups, (by_A * A).sum(axis=0), len(parameters.rates)),
            by_shape[:3],
            by_shape[3 : 3 + len(parameters.smoothness)],
            (by_A[:, self.bending] * Z_change).sum(axis=0) * covariance.rates[self.bending],
            np.array([by_u @ u_change + value_change] if len(parameters.response_bend) else []),
        )
        return float(value), np.concatenate(gradient)

    def _features(self, curvature: Floats) -> Floats:
        return _standardised(bend(self.Z[:, self.bending], curvature), self.weights)

    def _response(self, curvature: Floats) -> Floats:
        return _standardised(bend(self.y, curvature), self.weights)

    def _shrinkage(self, curvature: Floats) -> Floats:
        """Minus the log Jacobian of the response's map."""
        spread = moments(bend(self.y, curvature), self.weights)[1]
        return (
            -np.log(bend_slope(self.y, curvature) / spread)
            @ self.weights
            * len(self.y)
            / self.weights.sum()
        )


def _standardised(values: Floats, weights: Floats) -> Floats:
    mean, spread = moments(values, weights)
    return (values - mean) / spread


def _with_change(function, at: Floats, step: float = 1e-5):  # type: ignore[no-untyped-def]
    """A function's value and derivative, from the values just either side."""
    below, above = function(at - step), function(at + step)
    return (above + below) / 2, (above - below) / (2 * step)


def _block(
    covariance: Covariance, A: Floats, u: Floats, weights: Floats, free: Floats, level: float
) -> tuple[float, Floats, Floats, Floats]:
    """One block's surprise, and its gradients in A, in u, and in the variances and smoothness."""
    signal, linear, smoothness = covariance.signal, covariance.linear, covariance.smoothness
    r = distances(A, A)
    np.fill_diagonal(r, 0.0)
    decay = np.exp(-r)
    hump = r * decay
    flat = np.column_stack(
        [np.sqrt(linear) * A, np.sqrt(FREE_VARIANCE) * free, np.full(len(A), level)]
    )
    C = hump * smoothness
    C += decay
    C *= signal
    C += flat @ flat.T.copy()
    C.flat[:: len(A) + 1] += covariance.noise / weights
    factor = cholesky(C)
    half_log_determinant = np.log(factor.diagonal()).sum()
    lower = dpotri(factor, lower=1, overwrite_c=1)[0]
    W = np.add(lower, lower.T, order="C")
    W.flat[:: len(A) + 1] /= 2
    alpha = W @ u
    W -= np.outer(alpha, alpha)  # twice the gradient in C
    by_A = linear * (W @ A)
    on_decay, on_hump = np.vdot(W, decay), np.vdot(W, hump)
    by_shape = [
        signal * (on_decay + smoothness * on_hump),
        np.vdot(by_A, A),
        covariance.noise * W.diagonal() @ (1 / weights),
        signal * on_hump * smoothness * (1 - smoothness),
    ]
    # The kernel's slope in r, over r. Equal rows have no direction, and so no gradient.
    W *= decay
    if smoothness < 1:
        r[r < 1e-6] = np.inf
        W *= smoothness + (1 - smoothness) / r
    by_A -= signal * (W.sum(axis=1)[:, None] * A - W @ A)
    return alpha @ u / 2 + half_log_determinant, by_A, alpha, np.array(by_shape) / 2


def _prior(parameters: Parameters, usual: Parameters) -> tuple[float, Floats]:
    """Its negative logarithm, and the gradient of that."""
    away = Parameters(*map(np.subtract, parameters, usual))
    level = away.rates.mean()
    apart = away.rates - level
    width = _RATE_FREEDOM * _RATE_SPREAD**2
    value = (_RATE_FREEDOM + 1) / 2 * np.log1p(apart**2 / width).sum()
    pull = (_RATE_FREEDOM + 1) * apart / (width + apart**2)
    value += 2 * (level / _VARIANCE_SPREAD) ** 2
    gradients = [pull - pull.mean() + 4 * level / _VARIANCE_SPREAD**2 / len(apart)]
    spreads = _VARIANCE_SPREAD, _VARIANCE_SPREAD, _FEATURE_BEND_SPREAD, _RESPONSE_BEND_SPREAD
    for values, spread in zip(away[1:], spreads, strict=True):
        value += values @ values / (2 * spread**2)
        gradients.append(values / spread**2)
    return value, np.concatenate(gradients)
