"""A Gaussian process through a few centres, with its leave-one-out values."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats
from ...columns.geometry import weighted_sample
from .kernel import FREE_VARIANCE, Covariance, chunks, inverse_factor
from .partition import cells

_BLOCK_ENTRIES = 2**18
_ROWS_PER_CENTER = 20
_JITTER = 1e-8


class Estimate(NamedTuple):
    """A mean, and the variance of a new row of weight 1 about it."""

    mean: Floats
    variance: Floats


def place_centers(A: Floats, weights: Floats, count: int) -> Floats:
    """The means of equal cells, or the rows themselves if there are few."""
    A = A[weighted_sample(weights, _ROWS_PER_CENTER * count)]
    if len(A) > 1.5 * count:
        A = np.array([A[rows].mean(axis=0) for rows in cells(A, -(-len(A) // count))])
    return np.unique(A, axis=0)


@dataclass(frozen=True, eq=False)
class Smooth:
    """Its columns are the kernel at each centre, the scaled features A, 1, and the free columns.

    Attributes
    ----------
    centers : scaled like A
    coef : one for each column
    root : the columns times this have the fit's variance as their squared length
    """

    covariance: Covariance
    centers: Floats
    coef: Floats
    root: Floats

    @classmethod
    def fit(
        cls,
        covariance: Covariance,
        centers: Floats,
        A: Floats,
        free: Floats,
        u: Floats,
        weights: Floats,
    ) -> Self:
        count, width = len(centers), len(centers) + A.shape[1] + 1 + free.shape[1]
        between = covariance.correlation(centers, centers) + _JITTER * np.eye(count)
        # In these coordinates the prior is standard normal, and the system well conditioned.
        variances = [covariance.signal, covariance.linear, 1.0, FREE_VARIANCE]
        whiten = np.diag(np.sqrt(np.repeat(variances, [count, A.shape[1], 1, free.shape[1]])))
        whiten[:count, :count] = np.sqrt(covariance.signal) * inverse_factor(between)
        precision, moment = np.eye(width), np.zeros(width)
        for part in chunks(len(u), width, _BLOCK_ENTRIES):
            roots = np.sqrt(weights[part] / covariance.noise)
            F = _columns(covariance, centers, A[part], free[part]) @ whiten
            F *= roots[:, None]
            precision += F.T @ F
            moment += (roots * u[part]) @ F
        factor = inverse_factor(precision)
        root = whiten @ factor
        return cls(covariance, centers, root @ (moment @ factor), root)

    def mean_only(self) -> Self:
        """Without the matrix that only variances need."""
        return replace(self, root=np.empty((0, 0)))

    def columns(self, A: Floats, free: Floats) -> Floats:
        return _columns(self.covariance, self.centers, A, free)

    def mean(self, A: Floats, free: Floats) -> Floats:
        parts = chunks(len(A), len(self.coef))
        return np.concatenate([self.columns(A[part], free[part]) @ self.coef for part in parts])

    def predict(self, A: Floats, free: Floats) -> Estimate:
        mean, variance = np.empty((2, len(A)))
        for part in chunks(len(A), len(self.coef), _BLOCK_ENTRIES):
            columns = self.columns(A[part], free[part])
            spread = columns @ self.root
            mean[part], variance[part] = columns @ self.coef, np.einsum("ij,ij->i", spread, spread)
        return Estimate(mean, variance + self.covariance.noise)

    def held_out(self, fitted: Estimate, u: Floats, weights: Floats) -> Estimate:
        """From `predict` on the training rows, what each would get if it were left out."""
        noise = self.covariance.noise
        unknown = fitted.variance - noise
        kept = np.maximum(1 - weights * unknown / noise, 1e-9)
        return Estimate(u - (u - fitted.mean) / kept, noise + unknown / kept)


def _columns(covariance: Covariance, centers: Floats, A: Floats, free: Floats) -> Floats:
    parts = covariance.correlation(A, centers), A, np.ones((len(A), 1)), free
    return np.concatenate(parts, axis=1)
