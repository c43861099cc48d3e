"""A fitted estimator over its data: a fan chart, or a surface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from .._types import Floats
from ..estimator import KernelQuantileRegressor
from ..estimator.bootstrap import Replicates
from ..estimator.constraints import feature_indices
from ..estimator.effects import background, importances
from ..estimator.training import Sample
from ..gaps import usual_range
from .axes import FeatureAxis, draw_quantiles, level_names, spread
from .style import (
    ACCENT,
    CURVE_POINTS,
    INK,
    MOST_ROWS,
    MUTED,
    SURFACE_POINTS,
    add_legend,
    point_size,
    prepare,
)

FeatureChoice = int | str | Sequence[int | str] | None


def plot_model(
    model: KernelQuantileRegressor,
    sample: Sample,
    features: FeatureChoice = None,
    quantile: float | None = None,
    replicates: Replicates | None = None,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Of more than two features, the most important is drawn by default."""
    chosen = chosen_features(model, sample, features)
    if features is None and model.n_features_in_ <= 2:
        chosen.sort()
    elif features is None:
        chosen = chosen[:1]
    if not 1 <= len(chosen) <= 2:
        raise ValueError(f"plot draws one or two features, not {len(chosen)}; call plot_effects")
    if replicates is not None and len(chosen) > 1:
        raise ValueError("confidence bands need a fan chart; choose one feature with features=...")
    ax, shown = prepare(ax), spread(len(sample.y), MOST_ROWS)
    axes = [FeatureAxis.of(model._trained.schema, index, sample.codes) for index in chosen]
    points = [
        axis.position(sample.codes[shown, index]) + _jitter(axis, len(shown), seed=index)
        for axis, index in zip(axes, chosen, strict=True)
    ]
    y, size = sample.y[shown], point_size(shown)
    typical = _typical_row(model, sample.codes)
    if len(chosen) == 1:
        _draw_fan_chart(ax, model, typical, chosen[0], axes[0], replicates, level)
        ax.scatter(points[0], _without_wild_values(ax, y), size, MUTED, linewidths=0, zorder=0)
    else:
        colours = _draw_surface(ax, model, typical, chosen, axes, quantile)
        style: dict[str, Any] = {"c": INK} if np.isnan(y).all() else {"c": y, "norm": colours}
        ax.scatter(points[0], points[1], size, edgecolors="white", linewidths=0.3, **style)
    if len(chosen) < model.n_features_in_:
        ax.set_title("Other features at typical values", loc="right", fontsize="small")
    return ax


def chosen_features(
    model: KernelQuantileRegressor, sample: Sample, features: FeatureChoice
) -> list[int]:
    """Those that are named, or else all that the model reads, from the most important."""
    if model.kernel == "precomputed":
        raise ValueError('a model with kernel="precomputed" has no features to draw')
    if features is not None:
        return feature_indices(features, model._trained.schema.names, "features")
    moves = importances(model._trained, background(sample.codes, sample.weights), model.quantiles_)
    order = np.argsort(-moves, kind="stable")
    used = order[np.isin(order, model._trained.used_features)]
    return [index for index in used.tolist() if not np.isnan(sample.codes[:, index]).all()]


def central_quantile(model: KernelQuantileRegressor) -> float:
    return float(model.quantiles_[np.abs(model.quantiles_ - 0.5).argmin()])


def _typical_row(model: KernelQuantileRegressor, codes: Floats) -> Floats:
    """The median of each number, and the commonest level of each factor or boolean."""
    row = np.full(codes.shape[1], np.nan)
    for index in range(len(row)):
        if len(present := codes[~np.isnan(codes[:, index]), index]):
            if level_names(model._trained.schema, index):
                row[index] = np.bincount(present.astype(int)).argmax()
            else:
                row[index] = np.median(present)
    return row


def _without_wild_values(ax: Axes, y: Floats) -> Floats:
    """A few far rows would flatten the curves, so a note counts them instead."""
    if np.isnan(y).all():
        return y
    low, high = usual_range(y, np.ones(len(y)))
    wild = (y < min(low, ax.dataLim.y0)) | (y > max(high, ax.dataLim.y1))
    if wild.any():
        ax.set_title(f"{wild.sum():,} far rows not shown", loc="left", fontsize="small")
    return np.where(wild, np.nan, y)


def _jitter(axis: FeatureAxis, count: int, seed: int) -> Floats | float:
    return 0.0 if axis.labels is None else np.random.default_rng(seed).uniform(-0.25, 0.25, count)


def _draw_fan_chart(
    ax: Axes,
    model: KernelQuantileRegressor,
    typical: Floats,
    feature: int,
    axis: FeatureAxis,
    replicates: Replicates | None,
    level: float,
) -> None:
    grid = axis.grid(CURVE_POINTS)
    table = np.tile(typical, (len(grid), 1))
    table[:, feature] = grid
    draw_quantiles(
        ax, axis, grid, model._trained.predict(table, model.quantiles_), model.quantiles_
    )
    if replicates is not None:
        x, label = axis.position(grid), f"{100 * level:g}% confidence"
        limits = replicates.limits(table, level).transpose(2, 0, 1)
        for (low, high), quantile in zip(limits, replicates.estimator.quantiles_, strict=True):
            if axis.labels is None:
                ax.fill_between(x, low, high, color=ACCENT, alpha=0.25, lw=0, label=label)
            else:
                ax.vlines(x + 0.55 * (quantile - 0.5), low, high, color=ACCENT, label=label)
    ax.set_ylabel(model._trained.y_name)
    add_legend(ax)


def _draw_surface(
    ax: Axes,
    model: KernelQuantileRegressor,
    typical: Floats,
    pair: list[int],
    axes: list[FeatureAxis],
    quantile: float | None,
) -> Normalize:
    level = model.at_quantile(central_quantile(model) if quantile is None else quantile).quantiles_
    grids = [axis.grid(SURFACE_POINTS) for axis in axes]
    mesh = np.meshgrid(*grids)
    table = np.tile(typical, (mesh[0].size, 1))
    table[:, pair] = np.reshape(mesh, (2, -1)).T
    values = model._trained.predict(table, level)[:, 0].reshape(mesh[0].shape)
    x, y = (axis.position(grid) for axis, grid in zip(axes, grids, strict=True))
    is_smooth = min(values.shape) > 1 and all(axis.labels is None for axis in axes)
    surface = ax.contourf(x, y, values, levels=16) if is_smooth else ax.pcolormesh(x, y, values)
    ax.figure.colorbar(surface, ax=ax, label=f"{model._trained.y_name}, quantile {level[0]:g}")
    axes[0].label(ax.xaxis)
    axes[1].label(ax.yaxis)
    return Normalize(*surface.get_clim())
