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
from ..estimator.sample import CodedData
from ..gaps import usual_range
from .axes import FeatureAxis, draw_quantiles, label_centiles, level_names, literal, spread
from .panels import panels, strata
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

_HELD = "Other features at typical values"
_MARKERS = {0: ("o", ""), 1: ("^", "censored: at least"), -1: ("v", "censored: at most")}


def plot_model(
    model: KernelQuantileRegressor,
    sample: CodedData,
    features: FeatureChoice = None,
    quantile: float | None = None,
    replicates: Replicates | None = None,
    level: float = 0.9,
    by: int | str | None = None,
    ax: Axes | None = None,
    axes: Sequence[Axes] | None = None,
) -> Axes | np.ndarray:
    """Of more than two features, the most important is drawn by default."""
    chosen, schema = chosen_features(model, sample, features), model._trained.schema
    split = column_to_split_by(model, by, ax, axes)
    if features is None:
        chosen = [index for index in chosen if index != split]
        chosen = sorted(chosen) if model.n_features_in_ <= 2 else chosen[:1]
    if not chosen and features is None:
        raise ValueError("there is nothing to draw: no other column varies")
    if split is not None and (len(chosen) != 1 or split in chosen):
        raise ValueError("with by, features must name one column, other than that of by")
    if not 1 <= len(chosen) <= 2:
        raise ValueError(f"plot draws one or two features, not {len(chosen)}; call plot_effects")
    if replicates is not None and len(chosen) > 1:
        raise ValueError("confidence bands need a fan chart; choose one feature with features=...")
    if split is not None:
        return _centile_charts(model, sample, chosen[0], split, replicates, level, axes)
    ax = prepare(ax)
    if len(chosen) == 1:
        axis = FeatureAxis.of(schema, chosen[0], sample.codes)
        _draw_fan_chart(ax, model, sample, chosen[0], axis, replicates, level)
        ax.set_ylabel(literal(model._trained.y_name))
        add_legend(ax)
    else:
        _draw_surface(ax, model, sample, chosen, quantile)
    if len(chosen) < model.n_features_in_:
        ax.set_title(_HELD, loc="right", fontsize="small")
    return ax


def column_to_split_by(model: KernelQuantileRegressor, by: Any, ax: Any, axes: Any) -> int | None:
    if (ax if by is not None else axes) is not None:
        raise ValueError("by draws several panels, and takes axes=...; without it, pass ax=...")
    if by is None:
        return None
    if len(found := feature_indices(by, model._trained.schema.names, "by")) != 1:
        raise ValueError(f"by must name one column, not {by!r}")
    return found[0]


def chosen_features(
    model: KernelQuantileRegressor, sample: CodedData, features: FeatureChoice
) -> list[int]:
    """Those that are named, or else all that the model reads, from the most important."""
    if model.kernel == "precomputed":
        raise ValueError('a model with kernel="precomputed" has no features to draw')
    if features is not None:
        return feature_indices(features, model._trained.schema.names, "features")
    moves = importances(model._trained, background(sample.codes, sample.weights), model.quantiles_)
    order = np.argsort(-moves, kind="stable")
    used = order[np.isin(order, model._trained.model.used_features)]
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


def _positions(axis: FeatureAxis, codes: Floats, index: int) -> Floats:
    """The rows of one level are scattered about its place."""
    jitter = np.random.default_rng(index).uniform(-0.25, 0.25, len(codes))
    return axis.position(codes[:, index]) + (0 if axis.labels is None else jitter)


def _centile_charts(
    model: KernelQuantileRegressor,
    sample: CodedData,
    feature: int,
    by: int,
    replicates: Replicates | None,
    level: float,
    axes: Sequence[Axes] | None,
) -> np.ndarray:
    """Each chart spans its own rows, with the other features at their typical values there."""
    schema = model._trained.schema
    parts = strata(schema, by, sample.codes)
    parts = [part for part in parts if not np.isnan(sample.codes[part.rows, feature]).all()]
    whole, ends = FeatureAxis.of(schema, feature, sample.codes), []
    drawn = panels(
        axes,
        len(parts),
        "levels or ranges",
        4.2 if len(parts) < 3 else 3.1,
        sharex=True,
        sharey=True,
    )
    for ax, (title, rows) in zip(drawn, parts, strict=True):
        own = sample.take(rows)
        axis = whole if whole.labels else FeatureAxis.of(schema, feature, own.codes)
        axis = whole if axis.labels else axis
        ends.append(_draw_fan_chart(ax, model, own, feature, axis, replicates, level))
        ax.set_title(title)
    for ax, (x, heights) in zip(drawn, ends, strict=True):  # once the shared limits are final
        label_centiles(ax, x, heights, model.quantiles_)
    drawn[0].set_ylabel(literal(model._trained.y_name))
    entries = zip(*drawn[0].get_legend_handles_labels(), strict=True)
    if others := {text: mark for mark, text in entries if not text.startswith("quantile")}:
        drawn[0].legend(others.values(), others, fontsize="small", edgecolor="none")
    if model.n_features_in_ > 2 and axes is None:
        drawn[0].figure.suptitle(_HELD, fontsize="small")
    return drawn


def _draw_fan_chart(
    ax: Axes,
    model: KernelQuantileRegressor,
    sample: CodedData,
    feature: int,
    axis: FeatureAxis,
    replicates: Replicates | None,
    level: float,
) -> tuple[float, Floats]:
    """Returns where the curves end, and their values there."""
    grid = axis.grid(CURVE_POINTS)
    table, x = np.tile(_typical_row(model, sample.codes), (len(grid), 1)), axis.position(grid)
    table[:, feature] = grid
    values = model._trained.predict(table, model.quantiles_, smooth=True)
    draw_quantiles(ax, axis, grid, values, model.quantiles_)
    if replicates is not None:
        limits, label = replicates.limits(table, level, smooth=True), f"{100 * level:g}% confidence"
        for (low, high), quantile in zip(
            limits.transpose(2, 0, 1), replicates.estimator.quantiles_, strict=True
        ):
            if axis.labels is None:
                ax.fill_between(x, low, high, color=ACCENT, alpha=0.25, lw=0, label=label)
            else:
                ax.vlines(x + 0.55 * (quantile - 0.5), low, high, color=ACCENT, label=label)
    codes, y, *_, censored = sample.take(spread(len(sample.y), MOST_ROWS))
    points = np.array([_positions(axis, codes, feature), _without_wild_values(ax, y)])
    for side, (marker, label) in _MARKERS.items():
        if (rows := np.broadcast_to((0 if censored is None else censored) == side, len(y))).any():
            style: dict[str, Any] = {"marker": marker, "label": label, "linewidths": 0, "zorder": 0}
            ax.scatter(
                points[0, rows],
                points[1, rows],
                point_size(y),
                "#e0a070" if side else MUTED,
                **style,
            )
    return x[-1] + (0.3 if axis.labels else 0), values[-1]


def _draw_surface(
    ax: Axes,
    model: KernelQuantileRegressor,
    sample: CodedData,
    pair: list[int],
    quantile: float | None,
) -> None:
    level = model.at_quantile(central_quantile(model) if quantile is None else quantile).quantiles_
    axes = [FeatureAxis.of(model._trained.schema, index, sample.codes) for index in pair]
    grids = [axis.grid(SURFACE_POINTS) for axis in axes]
    mesh = np.meshgrid(*grids)
    table = np.tile(_typical_row(model, sample.codes), (mesh[0].size, 1))
    table[:, pair] = np.reshape(mesh, (2, -1)).T
    values = model._trained.predict(table, level, smooth=True)[:, 0].reshape(mesh[0].shape)
    x, y = (axis.position(grid) for axis, grid in zip(axes, grids, strict=True))
    is_smooth = min(values.shape) > 1 and all(axis.labels is None for axis in axes)
    surface = ax.contourf(x, y, values, levels=16) if is_smooth else ax.pcolormesh(x, y, values)
    ax.figure.colorbar(
        surface, ax=ax, label=f"{literal(model._trained.y_name)}, quantile {level[0]:g}"
    )
    axes[0].label(ax.xaxis)
    axes[1].label(ax.yaxis)
    shown = sample.take(spread(len(sample.y), MOST_ROWS))
    x, y = (_positions(axis, shown.codes, index) for axis, index in zip(axes, pair, strict=True))
    style: dict[str, Any] = {"c": shown.y, "norm": Normalize(*surface.get_clim())}
    style = {"c": INK} if np.isnan(shown.y).all() else style
    ax.scatter(x, y, point_size(shown.y), edgecolors="white", linewidths=0.3, **style)
