"""The detail that a broad smooth leaves: one exact Gaussian process for each cell, blended."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrs, dtrtri

from ..._types import Floats, Ints
from ...threads import one_blas_thread
from ..workers import Workers
from .kernel import Covariance, cholesky, chunks
from .partition import Partition
from .smooth import Estimate, Smooth

# A cell has at most so many rows of its own, and its expert also sees this share more around them.
_CELL_ROWS, _HALO = 400, 0.8
_CELLS_PER_TASK = 4  # each task also carries the broad smooth to its worker


class Remainder(NamedTuple):
    """Training rows, and what the broad smooth left of them."""

    Z: Floats
    free: Floats
    weights: Floats
    residual: Floats
    held_out: Floats  # the residual, had the broad smooth not seen the row

    def take(self, rows: Ints) -> "Remainder":
        return Remainder(*(values[rows] for values in self))


@dataclass(frozen=True, eq=False)
class Experts:
    """The cell at node k has the rows[bounds[k] : bounds[k + 1]] of Z, each with its coef.

    An exact variance would need a matrix for each cell. Its stand-in is a power of how crowded
    the place is, matched to the exact variances of held-out rows.
    """

    covariance: Covariance
    partition: Partition
    Z: np.ndarray
    rows: np.ndarray
    bounds: Ints
    coef: Floats
    crowding_line: Floats

    @classmethod
    def fit(
        cls, covariance: Covariance, broad: Smooth, remainder: Remainder, pool: Workers
    ) -> tuple[Self, Estimate]:
        """The experts, and each row's estimate of its residual had neither stage seen it."""
        Z = remainder.Z
        partition, members = Partition.of(Z * covariance.rates, _CELL_ROWS, _HALO)
        cells = list(members.values())
        batches = (cells[part] for part in chunks(len(cells), 1, _CELLS_PER_TASK))
        tasks = (
            (covariance, broad, [(remainder.take(r), np.count_nonzero(b)) for r, b in batch])
            for batch in batches
        )
        results = [result for batch in pool.run(_fit_cells, tasks) for result in batch]
        sums = np.zeros((4, len(Z)))
        for (rows, blend), (_, values) in zip(cells, results, strict=True):
            last = slice(len(rows) - values.shape[1], None)
            sums[:, rows[last]] += blend[last] * np.vstack([values, np.ones(values.shape[1])])
        error, crowding, unknown = sums[:3] / sums[3]
        sizes = np.zeros(len(partition.cuts) + 1, dtype=np.int64)
        sizes[1 + np.array(list(members))] = [len(rows) for rows, _ in cells]
        experts = cls(
            covariance,
            partition,
            Z.astype(np.float32),
            np.concatenate([rows for rows, _ in cells]).astype(np.int32),
            sizes.cumsum(),
            np.concatenate([coef for coef, _ in results]),
            _match(crowding, unknown / covariance.signal),
        )
        return experts, Estimate(remainder.residual - error, experts._variance(crowding))

    def predict(self, Z: Floats) -> Estimate:
        covariance = self.covariance
        A, (mean, crowding, total) = Z * covariance.rates, np.zeros((3, len(Z)))
        for node, asked, blend in self.partition.cells_near(A):
            own = slice(self.bounds[node], self.bounds[node + 1])
            points = self.Z[self.rows[own]] * covariance.rates
            total[asked] += blend
            for part in chunks(len(asked), len(points)):
                K = covariance.correlation(A[asked[part]], points)
                mean[asked[part]] += blend[part] * (K @ self.coef[own])
                crowding[asked[part]] += blend[part] * _crowding(covariance, K)
        return Estimate(mean / total, self._variance(crowding / total))

    def _variance(self, crowding: Floats) -> Floats:
        power, factor = self.crowding_line
        return self.covariance.noise + self.covariance.signal / (1 + factor * crowding**power)


@one_blas_thread()
def _fit_cells(
    covariance: Covariance, broad: Smooth, cells: list[tuple[Remainder, int]]
) -> list[tuple[Floats, Floats]]:
    return [_fit_cell(covariance, broad, *cell) for cell in cells]


def _fit_cell(
    covariance: Covariance, broad: Smooth, cell: Remainder, count: int
) -> tuple[Floats, Floats]:
    """The coefficients, and the held-out error, crowding and variance of the last `count` rows."""
    A, last = cell.Z * covariance.rates, slice(len(cell.Z) - count, None)
    C, noise = covariance.correlation(A, A), covariance.noise / cell.weights
    np.fill_diagonal(C, 0.0)
    crowding = np.concatenate(
        [_crowding(covariance, C[last][p].copy()) for p in chunks(count, len(C))]
    )
    np.fill_diagonal(C, 1 + noise / covariance.signal)
    factor = cholesky(C)
    coef = dpotrs(factor, cell.residual, lower=1)[0]
    # The last rows of the inverse need only the last corner of the factor's inverse.
    corner = dtrtri(factor[last, last], lower=1)[0]
    precision = np.einsum("ij,ij->j", corner, corner)
    # Leaving a row out also moves the broad smooth, and with it every residual in the cell.
    spread = broad.columns(cell.Z * broad.covariance.rates, cell.free) @ broad.root
    solved = corner.T @ dtrsm(1.0, factor, spread.T, side=1, lower=1, trans_a=1).T[last]
    echo = np.einsum("ij,ij->i", solved, spread[last]) * cell.weights[last] / broad.covariance.noise
    error = (coef[last] + echo * cell.held_out[last]) / precision
    return coef, np.array([error, crowding, covariance.signal / precision - noise[last]])


def _crowding(covariance: Covariance, K: Floats) -> Floats:
    """The length of the precisions that each row would give alone. K is overwritten."""
    K *= K
    K /= 1 + covariance.noise / covariance.signal - K
    return np.sqrt(np.einsum("ij,ij->i", K, K))


def _match(crowding: Floats, unknown: Floats) -> Floats:
    """The power and factor that best turn crowding into the precision 1 / unknown - 1."""
    x = np.log(np.maximum(crowding, 1e-3))
    y = np.log(np.maximum(1 / np.clip(unknown, 1e-9, 1) - 1, 1e-3))
    power = np.clip((x - x.mean()) @ y / (len(x) * x.var() + 1e-9), 0.25, 2.0)
    return np.array([power, np.exp(y.mean() - power * x.mean())])
