"""The location and the scale of a version 2 model: Gaussian processes, from their records.

A smooth's columns are the kernel at each centre, the scaled features, 1, and the linear columns.
A covariance's `rates` are inverse length scales.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ..._types import Floats
from ...columns.covariance import chunks
from ...estimator.learned.model.partition import Partition
from ...threads import one_blas_thread
from ..archive import Record, pick

_MARGIN = 0.15  # standard deviations of a feature by which the mean goes on past the data
_CANCELLATION = 1e-13  # more than a squared distance rounds by, so that equal rows are 0 apart
_JITTER = 1e-8
_LEAST_ROOT = 0.3  # of its mean: the soft floor of the root of the absolute error
_NORMAL_ROOT = 0.8222  # the mean root of the absolute value of a standard normal


@dataclass(frozen=True, eq=False)
class SavedLocation:
    """One broad smooth, and perhaps local experts, which then have training `rows`."""

    record: Record
    rows: np.ndarray | None

    def predict(self, Z: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the variance at the data's box, and the variance added beyond the box."""
        broad, experts = self.record["broad"], self.record["experts"]
        covariance, inside = broad["covariance"], Z.clip(self.record["low"], self.record["high"])
        beyond = Z - inside
        A = (inside + _MARGIN * np.tanh(beyond / _MARGIN)) * covariance["rates"]
        mean = _mean(broad, A)
        if experts is None:
            variance, faded = self._broad_variance(A), np.zeros(len(Z))
        else:
            local, (detail, variance) = experts["covariance"], self._detail(inside)
            left = _matern(local, np.sqrt(beyond**2 @ local["rates"] ** 2))
            mean += left * detail
            faded = (1 - left**2) * (local["signal"] + local["noise"] - variance)
        squared = beyond**2 @ covariance["rates"] ** 2
        drift = covariance["linear"] * squared
        drift += 2 * covariance["signal"] * (1 - _matern(covariance, np.sqrt(squared)))
        return mean, variance, faded + drift / (1 + drift)

    def _broad_variance(self, A: Floats) -> Floats:
        broad, out = self.record["broad"], np.empty(len(A))
        covariance, root = broad["covariance"], broad["root"]
        for part in chunks(len(A), len(root)):
            K = _correlation(covariance, A[part], broad["centers"])
            columns = np.column_stack([K, A[part], np.ones(len(K))])
            fitted = ((columns @ root[: columns.shape[1]]) ** 2).sum(axis=1)
            reached = ((K @ self._prior_root) ** 2).sum(axis=1)
            out[part] = fitted + np.maximum(covariance["signal"] - reached, 0)
        return out + covariance["noise"]

    @cached_property
    @one_blas_thread()
    def _prior_root(self) -> Floats:
        """R R' is the prior covariance of the centres' coefficients."""
        covariance, centers = (self.record["broad"][name] for name in ("covariance", "centers"))
        between = _correlation(covariance, centers, centers)
        diagonal = between.diagonal() + _JITTER
        for jitter in np.logspace(-10, 0, 6):
            np.fill_diagonal(between, diagonal * (1 + jitter))
            factor, failed = dpotrf(between.T, lower=1, clean=1)
            if not failed:
                break
        return np.sqrt(covariance["signal"]) * dtrtri(factor, lower=1)[0].T

    def _detail(self, Z: Floats) -> tuple[Floats, Floats]:
        """The experts' blended mean, and a variance that falls with the density of their rows."""
        assert self.rows is not None
        experts = self.record["experts"]
        covariance, bounds = experts["covariance"], experts["bounds"]
        rates, signal, noise = pick(covariance, ("rates", "signal", "noise")).values()
        A, (mean, density, total) = Z * rates, np.zeros((3, len(Z)))
        for node, asked, blend in Partition(**experts["partition"]).cells_near(A):
            own = slice(bounds[node], bounds[node + 1])
            points = self.rows[experts["rows"][own]] * rates
            total[asked] += blend
            for part in chunks(len(asked), len(points)):
                K = _correlation(covariance, A[asked[part]], points)
                mean[asked[part]] += blend[part] * (K @ experts["coef"][own])
                precisions = K**2 / (1 + noise / signal - K**2)
                density[asked[part]] += blend[part] * np.linalg.norm(precisions, axis=1)
        power, factor = experts["crowding_line"]
        return mean / total, noise + signal / (1 + factor * (density / total) ** power)


def deviation(scale: Record, features: Floats, variance: Floats, added: Floats) -> Floats:
    """The location's standard deviation, corrected by a smooth of the roots of its errors."""
    smooth, least = scale["smooth"], _LEAST_ROOT * scale["mean"]
    root = scale["mean"] + scale["spread"] * _mean(smooth, features * smooth["covariance"]["rates"])
    squared = (least * (1 + np.logaddexp(0, 4 * (root / least - 1)) / 4) / _NORMAL_ROOT) ** 4
    return np.sqrt(squared * variance + (squared if scale["from_splits"] else 1.0) * added)


def slopes(smooth: Record) -> Floats:
    """Of the linear columns, which a smooth's mean leaves out."""
    return smooth["coef"][sum(smooth["centers"].shape) + 1 :]


def _mean(smooth: Record, A: Floats) -> Floats:
    coef, (count, width) = smooth["coef"], smooth["centers"].shape
    mean = A @ coef[count : count + width] + coef[count + width]
    for part in chunks(len(A), count):
        mean[part] += _correlation(smooth["covariance"], A[part], smooth["centers"]) @ coef[:count]
    return mean


def _correlation(covariance: Record, A: Floats, B: Floats) -> Floats:
    lengths = (1 - _CANCELLATION) * np.einsum("ij,ij->i", A, A), np.einsum("ij,ij->i", B, B)
    left = np.column_stack([lengths[0], np.ones(len(A)), A])
    right = np.column_stack([np.ones(len(B)), lengths[1], -2 * B])
    return _matern(covariance, np.sqrt(np.maximum(left @ right.T, 0)))


def _matern(covariance: Record, distance: Floats) -> Floats:
    return (1 + covariance["smoothness"] * distance) * np.exp(-distance)
