"""What the regression leaves, taken as a Gaussian process of short range, and its covariance."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import dtrsm

from ...._types import Floats, Ints
from ....columns.covariance import Covariance, cholesky
from ....columns.likelihood import MarginalLikelihood, Prior
from ....threads import stop_if_cancelled
from ....weighted import rounded, rounded_weights
from ..mixed.equations import NormalEquations
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import ModelMatrix
from ..model.intervals import Intervals
from ..model.regression import Regression
from ..terms.coordinates import Coordinates
from .regions import split_into_cells

CELL_POINTS = 400
"""The most points in a cell. The work for each point grows with their square."""

# The covariance maximises a composite likelihood, over a few blocks of neighbouring points.
_BLOCKS, _BLOCK_POINTS, _STEPS = 8, 200, 18
# The prior's centres for the log variances, and its deviation for the log length scales. That is
# wide, since detail often lies in only a few inputs.
_LOG_VARIANCES, _SPREAD = (-0.7, -12.0, -0.7), 1.0
# At the prior's length scales, a block's points have this mean squared distance from their middle.
_FIRST_WIDTH = 8.0
# The log likelihood that the detail must gain over noise, before its experts are worth trying.
_LEAST_GAIN = 6.0


class Remainder(NamedTuple):
    """Points, their coordinates and weights, and the mean of what the regression left at each."""

    X: Floats
    Z: np.ndarray
    weights: Floats
    residual: Floats

    @classmethod
    def of(
        cls, smoother: WeightedFit, intervals: Intervals, coordinates: Coordinates
    ) -> tuple[Self, Floats, Floats]:
        """Also the weight and the residual of each pair.

        Large errors may be detail, so Student's weights do not apply here.
        """
        data = smoother.data
        errors, deviation = smoother.held_out.errors(intervals, data.weights)
        weights = data.weights * errors.information
        residual = smoother.held_out.mean + deviation * errors.working - smoother.fitted[data.point]
        totals, Z = data.sums(weights), coordinates(data.X).astype(np.float32)
        return cls(data.X, Z, totals, data.sums(weights * residual) / totals), weights, residual

    def take(self, points: Ints) -> "Remainder":
        return Remainder(*(values[points] for values in self))

    def correlations(self, covariance: Covariance) -> Floats:
        """With the noise on the diagonal."""
        A = self.Z * covariance.inverse_scales
        C = covariance.correlation(A, A)
        np.fill_diagonal(C, 1 + covariance.noise / covariance.signal / self.weights)
        return C


def learn_detail(
    remainder: Remainder, importance: Floats, inverse_scales: Floats, groups: Ints
) -> Covariance | None:
    """From blocks of neighbours. None if they are hardly likelier with detail than without.

    The blocks are taken evenly through the space, and more often where points have `importance`.
    """
    A = remainder.Z * inverse_scales
    # With few points, the joint kernel already has a centre on each, and leaves no detail.
    if not A.size or len(A) <= (_BLOCK_POINTS if A.shape[1] > 1 else 20):
        return None
    near = split_into_cells(A, _BLOCK_POINTS)
    if len(near) > _BLOCKS:
        through = np.cumsum([importance[points].sum() for points in near])
        marks = (np.arange(_BLOCKS) + 0.5) / _BLOCKS * through[-1]
        near = [near[index] for index in np.unique(through.searchsorted(marks))]
    _, Z, weights, residual = remainder.take(np.concatenate(near))
    blocks = np.split(np.arange(len(Z)), np.cumsum([len(points) for points in near[:-1]]))
    unit, weights = float(weights.mean()), rounded_weights(weights)
    residual = rounded(residual / (np.sqrt(weights @ residual**2 / len(Z)) + 1e-12))
    width = np.mean([A[points].var(axis=0).sum() for points in near]) + 1e-12
    first = np.log(inverse_scales[np.unique(groups, return_index=True)[1]])
    # With one input the fit is read as a plotted curve, so a rough covariance is ruled out.
    smoothness = None if Z.shape[1] > 1 else 1.0
    prior = Prior(first + np.log(_FIRST_WIDTH / width) / 2, _SPREAD, _LOG_VARIANCES, smoothness)
    # With a mean of its own, each block would hide the very bumps that the experts are for.
    no_mean = np.empty((len(Z), 0))
    likelihood = MarginalLikelihood(
        Z.astype(np.float64), residual, weights, blocks, groups, no_mean
    )
    found = likelihood.maximise(prior, _STEPS)
    if (len(Z) - np.log(weights).sum()) / 2 - found.misfit < _LEAST_GAIN:
        return None
    return replace(found.covariance, noise=found.covariance.noise * unit)


def refit_under(covariance: Covariance, remainder: Remainder, regression: Regression) -> Regression:
    """The regression by generalised least squares, with its variances learned again.

    Waves that only mimicked the detail then shrink to 0. Cells count as independent, and the
    large factors keep their effects.
    """
    formula = replace(regression.formula.only_columns, least={})
    gram = np.zeros((formula.bounds[-1] + 1,) * 2)
    for points in split_into_cells(remainder.Z * covariance.inverse_scales, CELL_POINTS):
        stop_if_cancelled()
        cell = remainder.take(points)
        columns, factor = formula.columns(cell.X), cholesky(cell.correlations(covariance))
        columns = np.column_stack([columns, cell.residual + columns @ regression.coef])
        whitened = dtrsm(1.0, factor, columns.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        gram += whitened @ whitened.T
    no_rows = ModelMatrix(formula, remainder.X[:0]), np.empty(0)
    equations, size = NormalEquations(*no_rows, gram[:-1, :-1], [], []), len(remainder.X)
    fit = equations.fit([gram[-1, :-1]], gram[-1, -1], size, regression.variances).regression
    return replace(regression, coef=fit.coef, active=fit.active, root=fit.root)
