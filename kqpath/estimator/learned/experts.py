"""Local experts: one exact Gaussian process for each cell of neighbouring points, blended."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dpotri, dpotrs

from ..._types import Floats, Ints
from ...columns.covariance import Covariance, cholesky, chunks
from ...threads import one_blas_thread
from ...workers import Workers
from .detail import CELL_POINTS, Remainder
from .partition import Partition
from .regression import Regression

# An expert also sees this share more points around its cell.
_HALO = 0.6
_CELLS_PER_TASK = 4  # each task also carries the regression to its worker


class Influence(NamedTuple):
    """For each training point, under the regression and the experts together.

    Attributes
    ----------
    through_levels : how far a row moves its own fit by way of the large factors' effects, for
        each unit of its weighted error in the regression that gave those effects
    neighbours : the precision that the other points give
    """

    residual: Floats
    leverage: Floats
    through_levels: Floats
    neighbours: Floats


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

    @classmethod
    def fit(
        cls, covariance: Covariance, remainder: Remainder, regression: Regression, pool: Workers
    ) -> tuple[Self, Influence]:
        """On what a regression left that was fitted under the same covariance."""
        Z = remainder.Z
        partition, members = Partition.of(Z * covariance.inverse_scales, CELL_POINTS, _HALO)
        cells = list(members.values())
        batches = (
            [(remainder.take(points), np.count_nonzero(blend)) for points, blend in cells[part]]
            for part in chunks(len(cells), 1, _CELLS_PER_TASK)
        )
        tasks = ((covariance, regression, batch) for batch in batches)
        results = [result for batch in pool.run(_fit_cells, tasks) for result in batch]
        sums = np.zeros((6, len(Z)))
        for (points, blend), (_, values) in zip(cells, results, strict=True):
            last = slice(len(points) - values.shape[1], None)
            sums[:, points[last]] += blend[last] * np.vstack([values, np.ones(values.shape[1])])
        coef, precision, explained, through_levels, neighbours = sums[:5] / sums[5]
        noise = covariance.noise / covariance.signal / remainder.weights
        sizes = np.zeros(len(partition.cuts) + 1, dtype=np.int64)
        sizes[1 + np.array(list(members))] = [len(points) for points, _ in cells]
        experts = cls(
            covariance,
            partition,
            Z,
            np.concatenate([points for points, _ in cells]).astype(np.int32),
            sizes.cumsum(),
            np.concatenate([coef for coef, _ in results]),
            _match(neighbours, 1 / precision - noise),
        )
        # The regression saw other cells than these, so it can seem to explain more than all.
        leverage = 1 - noise * np.maximum(precision - explained, precision / 50)
        return experts, Influence(noise * coef, leverage, through_levels / precision, neighbours)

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
                neighbours[asked[part]] += blend[part] * _neighbours_precision(covariance, K)
        return mean / total, neighbours / total

    def variance_share(self, neighbours: Floats) -> Floats:
        """The variance of a new observation, as a share of that far from all points."""
        (power, factor), signal = self.power_law, self.covariance.signal
        known = 1 - 1 / (1 + factor * neighbours**power)
        return 1 - known * signal / (signal + self.covariance.noise)

    def perturb(self, weights: Floats, changes: Floats) -> list[Self]:
        """Copies that have also fitted further residuals: one for each column of `changes`."""
        rest, parts = Remainder(self.Z, self.Z, weights, changes), []
        for points in filter(len, np.split(self.points, self.bounds[1:-1])):
            cell = rest.take(points)
            factor = cholesky(cell.correlations(self.covariance))
            parts.append(dpotrs(factor, cell.residual, lower=1)[0])
        return [replace(self, coef=self.coef + change) for change in np.concatenate(parts).T]


@one_blas_thread()
def _fit_cells(
    covariance: Covariance, regression: Regression, cells: list[tuple[Remainder, int]]
) -> list[tuple[Floats, Floats]]:
    return [_fit_cell(covariance, regression, *cell) for cell in cells]


def _fit_cell(
    covariance: Covariance, regression: Regression, cell: Remainder, count: int
) -> tuple[Floats, Floats]:
    """The coefficients, and for the last `count` points the figures behind their `Influence`."""
    last, C = slice(len(cell.Z) - count, None), cell.correlations(covariance)
    others = C[last].copy()
    np.fill_diagonal(others[:, last], 0.0)
    neighbours = [_neighbours_precision(covariance, others[p]) for p in chunks(count, len(C))]
    lower = dpotri(cholesky(C), lower=1, overwrite_c=1)[0]
    inverse, precision = lower + lower.T, lower.diagonal()
    np.fill_diagonal(inverse, precision)
    coef, formula = inverse @ cell.residual, regression.formula
    columns = formula.without_large_factors.columns(cell.X).take(regression.active, axis=1)
    whitened = inverse[last] @ columns @ regression.root
    through_levels = np.zeros(count)
    for index, variances in zip(formula.large[:, 0], regression.level_variances, strict=True):
        levels = cell.X[:, index].astype(np.int64)
        is_same = levels[last, None] == levels
        through_levels += variances[levels[last]] * np.vecdot(inverse[last], is_same)
    figures = coef[last], precision[last], np.vecdot(whitened, whitened), through_levels
    return coef, np.array([*figures, np.concatenate(neighbours)])


def _neighbours_precision(covariance: Covariance, K: Floats) -> Floats:
    """The length of the precisions that each point would give alone. K is overwritten."""
    K *= K
    K /= 1 + covariance.noise / covariance.signal - K
    return np.sqrt(np.einsum("ij,ij->i", K, K))


def _match(neighbours: Floats, fit_variance: Floats) -> Floats:
    """The power and factor that best turn the neighbours' precision into 1 / fit_variance - 1."""
    x = np.log(np.maximum(neighbours, 1e-3))
    y = np.log(np.maximum(1 / np.clip(fit_variance, 1e-9, 1) - 1, 1e-3))
    power = np.clip((x - x.mean()) @ y / (len(x) * x.var() + 1e-9), 0.25, 2.0)
    return np.array([power, np.exp(y.mean() - power * x.mean())])
