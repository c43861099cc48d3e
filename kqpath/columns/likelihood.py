"""Length scales and variances that maximise the marginal likelihood of a Gaussian process.

Blocks of rows are taken as independent, so the work does not grow with the data. The paths'
default bandwidth and both of the estimator's models are learned here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy, dger
from scipy.optimize import minimize
from scipy.special import expit

from .._types import Floats, Ints
from ..threads import stop_if_cancelled
from ..weighted import weighted_sample
from .covariance import Covariance, distances, inverse_factor, squared_distances

# The prior standard deviation of a log variance, and so of the log of the common squared scale.
_VARIANCE_SPREAD = 1.5
# The length scales' prior is Student's, so that a few features can stand far out from many.
_SCALE_FREEDOM = 4.0
# The width, in logs, over which a ceiling's cost sets in. A kink would stall the optimiser.
_CEILING_SOFTNESS = 0.1
# No logarithm goes further from 0, where matrices would lose their digits.
_LOG_LIMIT = 12.0
# For each kind of parameter, a step that changes the fit about as much as the others' do.
_STEPS = 0.5, 1.0, 2.0
# Learning ends once a step gains less than this share of the log likelihood.
_TOLERANCE = 1e-4


class Prior(NamedTuple):
    """The centre of the parameters' prior, for a response of variance near 1.

    Attributes
    ----------
    log_inverse_scales : one for each group of columns. They move together more freely than apart.
    spread : the usual distance by which one of them moves apart from the others
    log_variances : of the signal, the linear part and the noise
    smoothness : as in `Covariance`; None learns it, between the Laplacian and Matern 3/2
    ceilings, ceiling_cost : each unit by which a log inverse scale passes its ceiling costs this
        much log likelihood
    """

    log_inverse_scales: Floats
    spread: float
    log_variances: tuple[float, float, float]
    smoothness: float | None = 1.0
    ceilings: Floats | float = np.inf
    ceiling_cost: float = 0.0

    @property
    def center(self) -> Floats:
        """All the parameters as a vector, which ends with the logit of a learned smoothness."""
        learned = [0.0] * (self.smoothness is None)
        return np.concatenate([self.log_inverse_scales, self.log_variances, learned])

    def covariance(self, parameters: Floats, groups: Ints) -> Covariance:
        count = len(self.log_inverse_scales)
        # The noise has no upper bound in the search, and a trial step could overflow.
        signal, linear, noise = np.exp(parameters[count : count + 3].clip(max=100)).tolist()
        smoothness = float(expit(parameters[-1])) if self.smoothness is None else self.smoothness
        return Covariance(np.exp(parameters[:count])[groups], signal, linear, noise, smoothness)

    def penalty(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative log density, and its gradient."""
        scales, others = np.split(parameters - self.center, [len(self.log_inverse_scales)])
        apart, width = scales - scales.mean(), _SCALE_FREEDOM * self.spread**2
        pull = (_SCALE_FREEDOM + 1) * apart / (width + apart**2)
        common, others = 2 * scales.mean() / _VARIANCE_SPREAD, others / _VARIANCE_SPREAD
        value = (
            (_SCALE_FREEDOM + 1) * np.log1p(apart**2 / width).sum() + common**2 + others @ others
        )
        on_scales = pull - pull.mean() + 2 * common / _VARIANCE_SPREAD / len(scales)
        excess = (parameters[: len(scales)] - self.ceilings) / _CEILING_SOFTNESS
        value = value / 2 + self.ceiling_cost * _CEILING_SOFTNESS * np.logaddexp(0, excess).sum()
        on_scales += self.ceiling_cost * expit(excess)
        return value, np.concatenate([on_scales, others / _VARIANCE_SPREAD])


class Learned(NamedTuple):
    """A covariance, and the negative log likelihood without and with the prior's part."""

    covariance: Covariance
    misfit: float
    objective: float
    parameters: Floats  # laid out as `Prior.center`, to start another search from


@dataclass(frozen=True, eq=False)
class MarginalLikelihood:
    """The rows to learn from.

    Attributes
    ----------
    Z, y, weights : standardised features and response; the weights have a mean near 1
    blocks : disjoint positions among those rows
    groups : for each column of Z, the number of its length scale
    fixed : further columns, whose coefficients have a standard normal prior in each block
    """

    Z: Floats
    y: Floats
    weights: Floats
    blocks: list[Ints]
    groups: Ints
    fixed: Floats

    def maximise(self, prior: Prior, steps: int, start: Floats | None = None) -> Learned:
        """The most probable covariance that the search reaches from `start` or the centre."""
        count, start = len(prior.log_inverse_scales), prior.center if start is None else start
        units = np.repeat(_STEPS, [count, 3, len(start) - count - 3])
        scale = 100 / sum(map(len, self.blocks))  # makes the tolerance one for each row

        def objective(values: Floats) -> tuple[float, Floats]:
            stop_if_cancelled()
            value, gradient = self.objective(prior, values * units)
            return scale * value, scale * gradient * units

        # With every bound finite, L-BFGS-B's first step would be the whole gradient, however long.
        bounds = np.outer(_LOG_LIMIT / units, [-1, 1])
        bounds[count + 2, 1] = np.inf  # the noise
        options = {"maxfun": steps, "maxiter": steps, "maxcor": steps, "ftol": _TOLERANCE}
        found = minimize(objective, start / units, jac=True, bounds=bounds, options=options)
        parameters, value = found.x * units, found.fun / scale
        misfit = value - prior.penalty(parameters)[0]
        return Learned(prior.covariance(parameters, self.groups), misfit, value, parameters)

    def objective(self, prior: Prior, parameters: Floats) -> tuple[float, Floats]:
        """The negative log posterior density, and its gradient."""
        value, gradient = self.evaluate(prior.covariance(parameters, self.groups))
        penalty, pull = prior.penalty(parameters)
        return value + penalty, gradient[: len(pull)] + pull

    def evaluate(self, covariance: Covariance) -> tuple[float, Floats]:
        """The negative log likelihood, and its gradient in the parameters of `Prior.center`."""
        value, on_columns, on_shape = 0.0, np.zeros(self.Z.shape[1]), np.zeros(4)
        for rows in self.blocks:
            own, columns, shape = self._block(covariance, rows)
            value, on_columns, on_shape = value + own, on_columns + columns, on_shape + shape
        return value, np.concatenate([np.bincount(self.groups, on_columns), on_shape])

    def leave_one_out(self, covariance: Covariance) -> tuple[Floats, Floats]:
        """The mean and variance of each row's noise-free value, given the rest of its block."""
        mean, variance = np.full((2, len(self.y)), np.nan)
        for rows in self.blocks:
            A, fixed = self.Z[rows] * covariance.inverse_scales, self.fixed[rows]
            C = covariance.signal * covariance.correlation(A, A) + covariance.linear * A @ A.T
            R = inverse_factor(C + fixed @ fixed.T + np.diag(covariance.noise / self.weights[rows]))
            variance[rows] = 1 / np.einsum("ij,ij->i", R, R)
            mean[rows] = self.y[rows] - variance[rows] * (R @ (self.y[rows] @ R))
        return mean, np.maximum(variance - covariance.noise / self.weights, 0)

    def _block(self, covariance: Covariance, rows: Ints) -> tuple[float, Floats, Floats]:
        signal, smoothness, size = covariance.signal, covariance.smoothness, len(rows)
        A, y = self.Z[rows] * covariance.inverse_scales, self.y[rows]
        noise = covariance.noise / self.weights[rows]
        # The correlation is decay + hump_share * hump.
        r, decay, hump, C, W = self._scratch[:, : size**2].reshape(5, size, size)
        hump_share = 0.0 if smoothness == np.inf else smoothness
        if smoothness == np.inf:
            np.multiply(squared_distances(A, A, out=decay), -0.5, out=decay)
        else:
            np.negative(distances(A, A, out=r), out=decay)
        np.exp(decay, out=decay)
        flat = np.column_stack([np.sqrt(covariance.linear) * A, self.fixed[rows]])
        np.matmul(flat, flat.T.copy(), out=C)
        daxpy(decay.ravel(), C.ravel(), a=signal)
        if hump_share:
            daxpy(np.multiply(r, decay, out=hump).ravel(), C.ravel(), a=signal * hump_share)
        C.flat[:: size + 1] += noise

        R = inverse_factor(C)
        half_log_determinant = -np.log(R.diagonal()).sum()
        solved = np.matmul(R, R.T, out=W) @ y
        dger(-1.0, solved, solved, a=W.T, overwrite_a=1)  # W is now twice the gradient in C

        on_A = covariance.linear * (W @ A)
        on_hump = signal * hump_share * np.vdot(W, hump) if hump_share else 0.0
        on_signal = signal * np.vdot(W, decay) + on_hump
        on_shape = [on_signal, np.vdot(on_A, A), W.diagonal() @ noise, on_hump * (1 - hump_share)]
        W *= decay
        if smoothness < 1:
            r[r == 0] = np.inf  # equal rows have no direction, and so no gradient
            W *= np.add(smoothness, np.divide(1 - smoothness, r, out=r), out=r)
        on_A -= signal * (W.sum(axis=1)[:, None] * A - W @ A)
        return solved @ y / 2 + half_log_determinant, (on_A * A).sum(axis=0), np.array(on_shape) / 2

    @cached_property
    def _scratch(self) -> Floats:
        """Fresh matrices for each block would cost as much in page faults as in arithmetic."""
        return np.empty((5, max(map(len, self.blocks)) ** 2))


def random_blocks(weights: Floats, size: int, count: int) -> list[Ints]:
    """At most `count` blocks of about `size` rows, from a fixed sample with chances by weight."""
    rows = np.random.default_rng(0).permutation(weighted_sample(weights, size * count))
    return np.array_split(rows, max(round(len(rows) / size), 1))
