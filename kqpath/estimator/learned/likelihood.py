"""Learning a covariance, and the bends of features and response, by marginal likelihood.

Blocks of rows are taken as independent, so the work does not grow with the data.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg.blas import daxpy, dger
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize

from ..._types import Floats, Ints
from ...threads import stop_if_cancelled
from .kernel import FREE_VARIANCE, Covariance, cholesky, distances
from .prior import LOG_LIMIT, Parameters, Prior
from .rows import moments
from .warps import bend

# For each kind of parameter, a step that changes the fit about as much as the others' do.
_STEPS = 0.5, 1.0, 2.0, 2.0, 1.0
# Learning ends once a step gains less than this share of the log likelihood.
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows to learn from. Whatever may bend lies in [0, 1], and is standardised afterwards."""

    Z: Floats
    y: Floats
    weights: Floats
    blocks: list[Ints]
    groups: Ints  # for each column of Z, the number of its rate
    free: Floats | None = None  # columns with unpenalised slopes
    bending: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # columns of Z
    level: float = 1.0  # the prior standard deviation of a block's mean

    def learn(self, prior: Prior, steps: int) -> Parameters:
        """The most probable parameters that so many steps reach from the usual ones."""
        start = prior.usual
        units = np.repeat(_STEPS, [len(part) for part in start])
        scale = 100 / len(self.y)  # makes the tolerance one for each row

        def objective(values: Floats) -> tuple[float, Floats]:
            stop_if_cancelled()
            parameters = start.like(values * units)
            value, gradient = self.surprise(parameters)
            prior_value, prior_gradient = prior.surprise(parameters)
            return scale * (value + prior_value), scale * (gradient + prior_gradient) * units

        # With every bound finite, L-BFGS-B's first step would be the whole gradient, however long.
        bounds = np.outer(LOG_LIMIT / units, [-1, 1])
        bounds[len(start.rates) + 2, 1] = np.inf  # the noise
        found = minimize(
            objective,
            np.concatenate(start) / units,
            jac=True,
            bounds=bounds,
            options={"maxfun": steps, "maxiter": steps, "maxcor": steps, "ftol": _TOLERANCE},
        )
        return start.like(found.x * units)

    def surprise(self, parameters: Parameters) -> tuple[float, Floats]:
        """The negative log likelihood, and its gradient. `by_v` is always the gradient in v."""
        covariance, bends_y = parameters.covariance(self.groups), len(parameters.response_bend) > 0
        Z, u, value = self.Z.copy(), self.y, np.zeros(())
        Z[:, self.bending], Z_change = _with_change(self._features, parameters.feature_bends)
        if bends_y:
            u, u_change = _with_change(self._response, parameters.response_bend)
            value, value_change = _with_change(self._shrinkage, parameters.response_bend)
        A = Z * covariance.rates
        by_A, by_u, by_shape = np.empty_like(A), np.empty_like(u), np.zeros(4)
        for rows in self.blocks:
            own, by_A[rows], by_u[rows], shape = self._block(covariance, A[rows], u[rows], rows)
            value, by_shape = value + own, by_shape + shape
        gradient = Parameters(
            np.bincount(self.groups, (by_A * A).sum(axis=0)).astype(np.float64),
            by_shape[:3],
            by_shape[3 : 3 + len(parameters.smoothness)],
            (by_A[:, self.bending] * Z_change).sum(axis=0) * covariance.rates[self.bending],
            np.array([by_u @ u_change + value_change] if bends_y else []),
        )
        return float(value), np.concatenate(gradient)

    def _block(
        self, covariance: Covariance, A: Floats, u: Floats, rows: Ints
    ) -> tuple[float, Floats, Floats, Floats]:
        """The surprise, and its gradients in A, in u, and in the variances and the smoothness."""
        signal, smoothness, size = covariance.signal, covariance.smoothness, len(rows)
        noise = covariance.noise / self.weights[rows]
        r, decay, hump, C, W = self._scratch[:, : size**2].reshape(5, size, size)
        distances(A, A, out=r)
        np.exp(np.negative(r, out=decay), out=decay)
        np.multiply(r, decay, out=hump)
        flat = np.column_stack([np.sqrt(covariance.linear) * A, self._fixed_columns[rows]])
        np.matmul(flat, flat.T.copy(), out=C)
        daxpy(decay.ravel(), C.ravel(), a=signal)
        daxpy(hump.ravel(), C.ravel(), a=signal * smoothness)
        C.flat[:: size + 1] += noise

        factor = cholesky(C)
        half_log_determinant = np.log(factor.diagonal()).sum()
        lower = dpotri(factor, lower=1, overwrite_c=1)[0]
        np.add(lower, lower.T, out=W)
        W.flat[:: size + 1] /= 2
        by_u = W @ u
        dger(-1.0, by_u, by_u, a=W.T, overwrite_a=1)  # W is now twice the gradient in C

        by_A, on_hump = covariance.linear * (W @ A), signal * smoothness * np.vdot(W, hump)
        on_signal = signal * np.vdot(W, decay) + on_hump
        by_shape = [on_signal, np.vdot(by_A, A), W.diagonal() @ noise, on_hump * (1 - smoothness)]
        W *= decay
        if smoothness < 1:
            r[r == 0] = np.inf  # equal rows have no direction, and so no gradient
            W *= np.add(smoothness, np.divide(1 - smoothness, r, out=r), out=r)
        by_A -= signal * (W.sum(axis=1)[:, None] * A - W @ A)
        return by_u @ u / 2 + half_log_determinant, by_A, by_u, np.array(by_shape) / 2

    @cached_property
    def _scratch(self) -> Floats:
        """Fresh matrices for each block would cost as much in page faults as in arithmetic."""
        return np.empty((5, max(map(len, self.blocks)) ** 2))

    @cached_property
    def _fixed_columns(self) -> Floats:
        level = np.full((len(self.y), 1), self.level)
        return level if self.free is None else np.hstack([level, FREE_VARIANCE**0.5 * self.free])

    def _features(self, curvature: Floats) -> Floats:
        return _standardised(bend(self.Z[:, self.bending], curvature), self.weights)

    def _response(self, curvature: Floats) -> Floats:
        return _standardised(bend(self.y, curvature), self.weights)

    def _shrinkage(self, curvature: Floats) -> Floats:
        """Minus the log Jacobian of the response's map."""
        spread, (low, high) = moments(bend(self.y, curvature), self.weights)[1], self._resolution
        slopes = (bend(high, curvature) - bend(low, curvature)) / (high - low) / spread
        return -len(self.y) / self.weights.sum() * (self.weights @ np.log(slopes))

    @cached_property
    def _resolution(self) -> tuple[Floats, Floats]:
        """The span that each y stands for: to the next values, and further the more it is tied.

        By the slope at a point, a pile of zeros would reward any amount of bending.
        """
        values, group = np.unique(self.y, return_inverse=True)
        if len(values) == 1:
            return np.zeros(len(group)), np.ones(len(group))
        shares, own = np.bincount(group, self.weights) / self.weights.sum(), np.arange(len(values))
        through = np.cumsum(shares)
        low = np.minimum(through.searchsorted((through - shares) * (1 - shares / 2)), own - 1)
        high = np.maximum(through.searchsorted(through + (1 - through) * shares / 2), own + 1)
        return values.take(low, mode="clip")[group], values.take(high, mode="clip")[group]


def _standardised(values: Floats, weights: Floats) -> Floats:
    mean, spread = moments(values, weights)
    return (values - mean) / spread


def _with_change(function: Callable[[Floats], Floats], at: Floats) -> tuple[Floats, Floats]:
    """A function's value and derivative, from its values just either side."""
    step = 1e-4
    below, above = function(at - step), function(at + step)
    return (above + below) / 2, (above - below) / (2 * step)
