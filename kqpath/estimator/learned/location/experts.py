"""Fitting the local experts, cell by cell."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotri, dpotrs

from ...._types import Floats
from ....columns.covariance import Covariance, cholesky, chunks
from ....threads import one_blas_thread
from ....workers import Workers
from ..model.experts import Experts, neighbours_precision
from ..model.regression import Regression
from .detail import CELL_POINTS, Remainder
from .regions import split_with_halos

# An expert also sees this share more points around its cell.
_HALO = 0.6
_CELLS_PER_TASK = 4  # each task also carries the regression to its worker


class Influence(NamedTuple):
    """For each training point, under the regression and the experts together.

    Attributes
    ----------
    neighbours : the precision that the other points give
    """

    residual: Floats
    leverage: Floats
    neighbours: Floats


def fit_experts(
    covariance: Covariance, remainder: Remainder, regression: Regression, pool: Workers
) -> tuple[Experts, Influence]:
    """On what a regression left that was fitted under the same covariance."""
    Z = remainder.Z
    partition, members = split_with_halos(Z * covariance.inverse_scales, CELL_POINTS, _HALO)
    cells = list(members.values())
    batches = (
        [(remainder.take(points), np.count_nonzero(blend)) for points, blend in cells[part]]
        for part in chunks(len(cells), 1, _CELLS_PER_TASK)
    )
    tasks = ((covariance, regression, batch) for batch in batches)
    results = [result for batch in pool.run(_fit_cells, tasks) for result in batch]
    sums = np.zeros((5, len(Z)))
    for (points, blend), (_, values) in zip(cells, results, strict=True):
        last = slice(len(points) - values.shape[1], None)
        sums[:, points[last]] += blend[last] * np.vstack([values, np.ones(values.shape[1])])
    coef, precision, explained, neighbours = sums[:4] / sums[4]
    noise = covariance.noise / covariance.signal / remainder.weights
    sizes = np.zeros(len(partition.cuts) + 1, dtype=np.int64)
    sizes[1 + np.array(list(members))] = [len(points) for points, _ in cells]
    experts = Experts(
        covariance,
        partition,
        Z,
        np.concatenate([points for points, _ in cells]).astype(np.int32),
        sizes.cumsum(),
        np.concatenate([coef for coef, _ in results]),
        _match(neighbours, 1 / precision - noise),
    )
    # The regression was fitted on cells without halos, so `explained` can exceed `precision`.
    leverage = 1 - noise * np.maximum(precision - explained, precision / 50)
    return experts, Influence(noise * coef, leverage, neighbours)


def perturb_experts(experts: Experts, weights: Floats, changes: Floats) -> list[Experts]:
    """Copies that have also fitted further residuals: one for each column of `changes`."""
    rest, parts = Remainder(experts.Z, experts.Z, weights, changes), []
    for points in filter(len, np.split(experts.points, experts.bounds[1:-1])):
        cell = rest.take(points)
        factor = cholesky(cell.correlations(experts.covariance))
        parts.append(dpotrs(factor, cell.residual, lower=1)[0])
    return [replace(experts, coef=experts.coef + change) for change in np.concatenate(parts).T]


@one_blas_thread()
def _fit_cells(
    covariance: Covariance, regression: Regression, cells: list[tuple[Remainder, int]]
) -> list[tuple[Floats, Floats]]:
    return [_fit_cell(covariance, regression, cell, count) for cell, count in cells]


def _fit_cell(
    covariance: Covariance, regression: Regression, cell: Remainder, count: int
) -> tuple[Floats, Floats]:
    """The coefficients, and for the last `count` points the figures behind their `Influence`."""
    last, C = slice(len(cell.Z) - count, None), cell.correlations(covariance)
    others = C[last].copy()
    np.fill_diagonal(others[:, last], 0.0)
    neighbours = [neighbours_precision(covariance, others[p]) for p in chunks(count, len(C))]
    lower = dpotri(cholesky(C), lower=1, overwrite_c=1)[0]
    inverse, precision = lower + lower.T, lower.diagonal()
    np.fill_diagonal(inverse, precision)
    coef, formula = inverse @ cell.residual, regression.formula
    columns = formula.only_columns.columns(cell.X).take(regression.active, axis=1)
    whitened = inverse[last] @ columns @ regression.root
    explained = np.vecdot(whitened, whitened)
    return coef, np.array([coef[last], precision[last], explained, np.concatenate(neighbours)])


def _match(neighbours: Floats, fit_variance: Floats) -> Floats:
    """The power and factor that best turn the neighbours' precision into 1 / fit_variance - 1."""
    x = np.log(np.maximum(neighbours, 1e-3))
    y = np.log(np.maximum(1 / np.clip(fit_variance, 1e-9, 1) - 1, 1e-3))
    power = np.clip((x - x.mean()) @ y / (len(x) * x.var() + 1e-9), 0.25, 2.0)
    return np.array([power, np.exp(y.mean() - power * x.mean())])
