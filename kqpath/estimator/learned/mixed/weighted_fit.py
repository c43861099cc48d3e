"""A formula fitted to intervals, with what each observation would get if it were left out."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...._types import Floats
from ..data.errors import Errors, scale_factor
from ..data.observations import Observations
from ..model.formula import ModelMatrix
from ..model.intervals import Intervals
from ..model.regression import Regression
from ..terms.process import Process
from ..terms.protocol import ModelTerm, Variances
from .dynamics import learn_dynamics
from .equations import NormalEquations
from .leave_one_out import held_out_mean, leverage_of

# Reweighting ends after `_ROUNDS`, or once the held-out means move by `_SETTLED` of the variance.
_ROUNDS, _SETTLED = 4, 0.01
_IDLE = 0.1  # in degrees of freedom; REML takes a term with no effect far below this

WIDEST = 2.0
"""The greatest deviation of the latent response, as a multiple of the range of its values."""


class Estimate(NamedTuple):
    """A mean for each pair, and the variance of that mean as a multiple of the `noise`.

    `of_time` is the part of that variance which comes from the processes.
    """

    mean: Floats
    fit_variance: Floats
    noise: float
    of_time: Floats

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.noise * (1 + self.fit_variance))

    def errors(self, intervals: Intervals, weights: Floats) -> tuple[Errors, Floats]:
        """The standardised errors, and the deviations that make them likeliest."""
        deviation = self.deviation * scale_factor(intervals, self.mean, self.deviation, weights)
        # Open intervals put no limit of their own on the deviation.
        deviation = np.minimum(deviation, WIDEST * max(np.ptp(intervals.extent), 1.0))
        return Errors.of(intervals, self.mean, deviation), deviation


@dataclass(frozen=True, eq=False)
class WeightedFit:
    """One weighted least-squares fit.

    Attributes
    ----------
    target, weights, leverage : for each pair; the leverage is that of one of its observations
    fitted, of_columns : for each point, and the part of its variance that comes from the columns
    edf, n_variances, cavities : as in `Fitted`
    """

    data: Observations
    equations: NormalEquations
    regression: Regression
    target: Floats
    weights: Floats
    leverage: Floats
    fitted: Floats
    of_columns: Floats
    edf: Floats
    n_variances: float
    cavities: Floats
    held_out: Estimate

    @classmethod
    def fit(
        cls,
        matrix: ModelMatrix,
        data: Observations,
        target: Floats,
        weights: Floats,
        variances: Variances,
        **options: Any,
    ) -> Self:
        equations, weighted = NormalEquations.of(matrix, data.sums(weights)), weights * target
        result = equations.fit(
            equations.right_sides(data.sums(weighted)),
            float(weighted @ target),
            data.counts.sum(),
            variances,
            **options,
        )
        regression, noise, edf, n_variances, cavities = result
        fitted, of_columns = regression.predict(matrix)
        # An observation that is left out leaves the others at its point in.
        own, precision = weights / data.counts, equations.precision_without(result, of_columns)
        fit_variance = 1 / (precision[data.point] + (equations.weights[data.point] - own))
        leverage = leverage_of(own, fit_variance)
        mean = held_out_mean(fitted[data.point], target, leverage)
        unseen = regression.variance_of_unseen(data.X, matrix.formula.small[:, 0])
        of_time = cavities[: len(matrix.formula.processes)].sum(axis=0)[data.point]
        held_out = Estimate(mean, fit_variance + unseen[data.point], noise, of_time)
        figures = fitted, of_columns, edf, n_variances, cavities, held_out
        return cls(data, equations, regression, target, weights, leverage, *figures)

    @classmethod
    def of_intervals(
        cls,
        matrix: ModelMatrix,
        data: Observations,
        intervals: Intervals,
        estimate: Estimate,
        variances: Variances,
        fewest_rounds: int = 1,
    ) -> Self:
        """By expectation propagation from `estimate`, with Student's weights.

        The dynamics of any processes are learned between its rounds.
        """
        least, most = intervals.extent
        reach = 2 * WIDEST * max(most - least, 1.0)
        done = 0
        while True:
            errors, deviation = estimate.errors(intervals, data.weights)
            of_time = estimate.of_time / (1 + estimate.fit_variance)
            robust, information = data.weights * errors.robustness(of_time), errors.information
            weights = robust * information / (1 + (1 - information) * estimate.fit_variance)
            target = np.clip(
                estimate.mean + deviation * errors.working, least - reach, most + reach
            )
            # The targets show this share of the noise. As in EM, what their intervals hide of it
            # keeps its last value; dividing by a tiny share would amplify rounding.
            shown = robust @ (errors.mean * errors.working) / data.counts.sum()
            hidden = max(1 - shown, 0) * np.median(deviation**2 / (1 + estimate.fit_variance))
            noise = {"noise_gain": 1 / max(shown, 1), "known_noise": hidden}
            smoother = cls.fit(matrix, data, target, weights, variances, **noise)
            moves = (smoother.held_out.mean - estimate.mean) / deviation
            done, is_settled = done + 1, weights @ moves**2 < _SETTLED * weights.sum()
            if done == _ROUNDS or (is_settled and done >= fewest_rounds):
                return smoother
            if matrix.formula.processes:  # by stochastic EM, since targets hide part of the noise
                drawn = np.random.default_rng(0).normal(errors.mean, np.sqrt(errors.variance))
                latent = np.clip(estimate.mean + deviation * drawn, least - reach, most + reach)
                matrix = matrix.with_dynamics(smoother.learned_processes(latent, robust))
            estimate, variances = smoother.held_out, smoother.regression.variances
            del smoother  # its sums by date can be as large as the model matrix

    def learned_processes(self, latent: Floats, weights: Floats) -> list[Process]:
        """With the dynamics of what all other terms leave, as if they had not seen each row."""
        data, regression, processes = self.data, self.regression, []
        residual = latent - self.fitted[data.point]
        for k, process in enumerate(regression.formula.processes):
            node = self.equations.matrix.levels[k][data.point]
            others = (self.cavities.sum(axis=0) - self.cavities[k])[data.point]
            widening = 1 + self.equations.weights[data.point] * others
            values = regression.effects[k][node] + widening * residual
            rows = node, values, weights / widening, data.counts
            processes.append(learn_dynamics(process, *rows, self.held_out.noise))
        return processes

    @property
    def busy_terms(self) -> list[ModelTerm]:
        pairs = zip(self.regression.formula.terms, self.edf, strict=True)
        return [term for term, edf in pairs if edf > _IDLE]

    @property
    def fit_variance(self) -> Floats:
        """That of each pair's fitted mean, with no row left out, as a multiple of the noise."""
        return self.held_out.fit_variance * (1 - self.leverage)

    @property
    def leverage_of_effects(self) -> Floats:
        """That which each observation would have if the columns' coefficients were held."""
        point, own = self.data.point, self.weights / self.data.counts
        cavity = self.cavities.sum(axis=0)[point]
        return own * cavity / (1 + self.equations.weights[point] * cavity)

    @property
    def unshrunk_residuals(self) -> Floats:
        """With the variance that the fit took out of them put back, even where it took all."""
        residuals = self.target - self.fitted[self.data.point]
        squares = residuals**2 + self.held_out.noise * self.fit_variance
        return np.copysign(np.sqrt(squares), residuals)

    def held_out_of(self, responses: Floats) -> Floats:
        """What each pair would get from the same smoother, for other responses in columns."""
        sums = self.data.sums(self.weights[:, None] * responses)
        fitted = self.equations.fitted_values(self.regression, sums, self.held_out.noise)[
            self.data.point
        ]
        return held_out_mean(fitted, responses, self.leverage[:, None])
