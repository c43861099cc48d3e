"""A Gaussian process through a few centres, with its leave-one-out values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from ..._types import Floats
from ...threads import one_blas_thread
from ...weighted import weighted_sample
from .kernel import FREE_VARIANCE, Covariance, chunks, inverse_factor, squared_lengths
from .partition import cells

ROUGH_CENTERS = 60
"""Enough for a smooth that only guides a later choice."""

_ROWS_PER_CENTER = 20  # of the sample that places them, so its time is the same on any table
# Centres can be as good as equal, at the wide bandwidths that nearly linear data get.
_JITTER = 1e-8


class Estimate(NamedTuple):
    """A mean, and the variance of a new row of weight 1 about it."""

    mean: Floats
    variance: Floats


def place_centers(A: Floats, weights: Floats, count: int) -> Floats:
    """The means of about `count` equal cells, or the rows themselves if they are not many more."""
    A = A[weighted_sample(weights, _ROWS_PER_CENTER * count)]
    if not are_all_centers(len(A), count):
        A = np.array([A[rows].mean(axis=0) for rows in cells(A, -(-len(A) // count))])
    return np.unique(A, axis=0)


def are_all_centers(n_rows: int, count: int) -> bool:
    return n_rows <= 1.5 * count


@dataclass(frozen=True, eq=False)
class Smooth:
    """Its columns are the kernel at each centre, the scaled features A, 1, and the free columns.

    Attributes
    ----------
    centers : scaled like A
    coef : one for each column
    root : upper triangular; the columns times this have the fit's variance as their squared length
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
        # In these coordinates the prior is standard normal, and the system well conditioned.
        whiten = _prior_root(covariance, centers, free.shape[1])
        precision, moment = np.eye(len(whiten)), np.zeros(len(whiten))
        for part in chunks(len(u), len(whiten)):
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

    @property
    def slopes(self) -> Floats:
        """Of the free columns. `mean` and `predict` are for where those are 0."""
        return self.coef[sum(self.centers.shape) + 1 :]

    def mean(self, A: Floats) -> Floats:
        count, width = self.centers.shape
        mean = A @ self.coef[count : count + width] + self.coef[count + width]
        for part in chunks(len(A), count):
            mean[part] += self.covariance.correlation(A[part], self.centers) @ self.coef[:count]
        return mean

    def predict(self, A: Floats) -> Estimate:
        mean, unknown, unreached = self._moments(A, np.zeros((len(A), len(self.slopes))))
        return Estimate(mean, unknown + unreached + self.covariance.noise)

    def held_out(
        self, A: Floats, free: Floats, u: Floats, weights: Floats
    ) -> tuple[Floats, Estimate]:
        """On the training rows: the fitted mean, and what each would get if it were left out."""
        (mean, unknown, unreached), noise = self._moments(A, free), self.covariance.noise
        kept = np.maximum(1 - weights * unknown / noise, 1e-9)
        return mean, Estimate(u - (u - mean) / kept, unknown / kept + unreached + noise)

    def draw_bias(self, rng: np.random.Generator) -> Floats:
        """Of the coefficients: what the fit would miss of a truth drawn from the prior."""
        pull = solve_triangular(self._whiten, rng.standard_normal(len(self.coef)), trans="T")
        return self.root @ (pull @ self.root)

    def _moments(self, A: Floats, free: Floats) -> Floats:
        """The mean, its variance, and the variance of the process that the centres cannot reach."""
        out, count = np.empty((3, len(A))), len(self.centers)
        for part in chunks(len(A), len(self.coef)):
            columns = self.columns(A[part], free[part])
            out[0, part] = columns @ self.coef
            out[1, part] = squared_lengths(columns, self.root)
            out[2, part] = squared_lengths(columns[:, :count], self._whiten[:count, :count])
        out[2] = np.maximum(self.covariance.signal - out[2], 0)
        return out

    @cached_property
    @one_blas_thread()
    def _whiten(self) -> Floats:
        return _prior_root(self.covariance, self.centers, len(self.slopes))


def _prior_root(covariance: Covariance, centers: Floats, n_free: int) -> Floats:
    """The upper triangular R with R R' equal to the coefficients' prior covariance."""
    count, sizes = len(centers), [*centers.shape, 1, n_free]
    root = np.diag(np.sqrt(np.repeat([0, covariance.linear, 1, FREE_VARIANCE], sizes)))
    between = covariance.correlation(centers, centers) + _JITTER * np.eye(count)
    root[:count, :count] = np.sqrt(covariance.signal) * inverse_factor(between)
    return root


def _columns(covariance: Covariance, centers: Floats, A: Floats, free: Floats) -> Floats:
    parts = covariance.correlation(A, centers), A, np.ones((len(A), 1)), free
    return np.concatenate(parts, axis=1)
