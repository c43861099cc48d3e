"""The Bayesian bootstrap of a sparse model, at the same budgets and with nothing held out."""

from dataclasses import replace

import numpy as np

from ..._types import Floats, Ints
from ...weighted import distinct_rows
from ...workers import Shared, Workers
from ..counts import observation_counts
from ..sample import CodedData
from .lazy_path import LazyPath, PathPoint
from .model import SparseCurve, SparseModel
from .outliers import at_quantile


def sparse_replicates(
    model: SparseModel, sample: CodedData, seeds: list[int], pool: Workers
) -> list[SparseModel]:
    """Compact models, one for each seed."""
    if not model.components:
        raise ValueError("this model was saved by kqpath 0.1; fit it again to refit it")
    X = model.encoding.encode(sample.codes)
    units, sizes = _units(X, sample)
    shared_model, shared_sample = Shared(model), Shared(sample)
    return pool.run(_refit, ((shared_model, X, shared_sample, units, sizes, s) for s in seeds))


def _units(X: Floats, sample: CodedData) -> tuple[Ints, Floats]:
    """For each row the unit that is reweighted, and for each unit its number of observations."""
    if sample.groups is not None:
        return sample.groups, np.ones(sample.groups.max() + 1)
    # Numbered by value, so that the order of the rows does not matter.
    points, _, point = distinct_rows(X, sample.weights)
    pairs, totals, units = distinct_rows(np.column_stack([sample.y, point]), sample.weights)
    rows = np.bincount(units + 1)[1:]
    return units, observation_counts(X[points], point[pairs], sample.y[pairs], totals, rows)


def _refit(
    model: SparseModel, X: Floats, sample: CodedData, units: Ints, sizes: Floats, seed: int
) -> SparseModel:
    drawn = sample.weights * (np.random.default_rng(seed).gamma(sizes) / sizes)[units]
    data = model.inputs.problem(X, sample.y, drawn * sample.weights.sum() / drawn.sum())[0]
    curves = []
    for quantile, components in zip(model.quantiles.tolist(), model.components, strict=True):
        problem, parts = at_quantile(data, quantile), []
        for component in components:
            lazy = LazyPath(component.columns.on(problem), model.penalty, np.inf)
            points = [PathPoint(s=s) for s in component.budgets.tolist()]
            parts.append((component, lazy.fits(points)))
        curves.append(SparseCurve.average(parts))
    return replace(model.compact(), curves=curves)
