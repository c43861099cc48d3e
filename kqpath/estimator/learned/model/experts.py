"""Local experts: one exact Gaussian process for each cell of neighbouring points, blended."""

from dataclasses import dataclass

import numpy as np

from ...._types import Floats, Ints
from ....columns.covariance import Covariance, chunks
from .partition import Partition


@dataclass(frozen=True, eq=False)
class Experts:
    """The cell at node k has the points[bounds[k] : bounds[k + 1]] of Z, each with its coef.

    An exact variance would need a matrix for each cell. It is approximated from the precision that
    the neighbours would give one by one, by a power law that is matched to the exact variances
    of held-out points.
    """

    covariance: Covariance
    partition: Partition
    Z: np.ndarray
    points: np.ndarray
    bounds: Ints
    coef: Floats
    power_law: Floats

    def predict(self, Z: Floats) -> tuple[Floats, Floats]:
        """The detail, and the precision that the neighbours give."""
        covariance = self.covariance
        A, (mean, neighbours, total) = Z * covariance.inverse_scales, np.zeros((3, len(Z)))
        for node, asked, blend in self.partition.cells_near(A):
            own = slice(self.bounds[node], self.bounds[node + 1])
            points = self.Z[self.points[own]] * covariance.inverse_scales
            total[asked] += blend
            for part in chunks(len(asked), len(points)):
                K = covariance.correlation(A[asked[part]], points)
                mean[asked[part]] += blend[part] * (K @ self.coef[own])
                neighbours[asked[part]] += blend[part] * neighbours_precision(covariance, K)
        return mean / total, neighbours / total

    def variance_share(self, neighbours: Floats) -> Floats:
        """The variance of a new observation, as a share of that far from all points."""
        (power, factor), signal = self.power_law, self.covariance.signal
        known = 1 - 1 / (1 + factor * neighbours**power)
        return 1 - known * signal / (signal + self.covariance.noise)


def neighbours_precision(covariance: Covariance, K: Floats) -> Floats:
    """The length of the precisions that each point would give alone. K is overwritten."""
    K *= K
    K /= 1 + covariance.noise / covariance.signal - K
    return np.sqrt(np.einsum("ij,ij->i", K, K))
