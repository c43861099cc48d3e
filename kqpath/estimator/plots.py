"""Pictures of a fitted model's curves: a fan chart, a surface, and each feature's effect."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._types import Floats
from ..plotting.style import INK, MUTED, add_legend, prepare
from .inputs import checked_response, checked_rows
from .regressor import KernelQuantileRegressor
from .summary import feature_names

FeatureChoice = int | str | Sequence[int | str] | None

_MOST_POINTS = 5000
_BACKGROUND_ROWS = 100
_MOST_PANELS = 24
_MOST_LEGEND_ENTRIES = 7


def plot_model(
    model: KernelQuantileRegressor,
    X: ArrayLike | None,
    y: ArrayLike | None,
    features: FeatureChoice = None,
    quantile: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    rows, response, _ = data_to_draw(model, X, y)
    chosen = _feature_indices(model, features)
    if len(chosen) > 2:
        raise ValueError(
            f"plot draws one or two features, not {len(chosen)}; choose them with features=..., "
            "or call plot_effects"
        )
    ax, names = prepare(ax), feature_names(model)
    shown = _spread(len(rows), _MOST_POINTS)
    style: dict[str, Any] = {"s": _marker_size(len(shown))}
    if len(chosen) == 1:
        _draw_fan_chart(ax, model, rows, chosen[0])
        if response is not None:
            style |= {"c": MUTED, "linewidths": 0, "zorder": 0}
            ax.scatter(rows[shown, chosen[0]], response[shown], **style)
        ax.set(xlabel=names[chosen[0]], ylabel=model._y_name)
    else:
        colours = _draw_surface(ax, model, rows, chosen, quantile_index(model, quantile))
        style |= {"c": INK} if response is None else {"c": response[shown], "norm": colours}
        style |= {"edgecolors": "white", "linewidths": 0.3}
        ax.scatter(*rows[shown][:, chosen].T, **style)
        ax.set(xlabel=names[chosen[0]], ylabel=names[chosen[1]])
    if len(chosen) < len(names):
        ax.set_title("Other features at their medians", loc="right", fontsize="small")
    return ax


def plot_effects(
    model: KernelQuantileRegressor,
    X: ArrayLike | None,
    features: FeatureChoice = None,
    axes: Sequence[Axes] | None = None,
) -> np.ndarray:
    """The mean prediction over some rows, as one feature at a time runs through its values."""
    rows, chosen = data_to_draw(model, X, None)[0], _feature_indices(model, features)
    panels = _new_panels(len(chosen)) if axes is None else np.ravel(np.array(axes, dtype=object))
    if len(panels) != len(chosen):
        raise ValueError(f"axes must have one entry for each of the {len(chosen)} features")
    background, names = rows[_spread(len(rows), _BACKGROUND_ROWS)], feature_names(model)
    for ax, feature in zip(panels, chosen, strict=True):
        values = np.unique(rows[:, feature])
        grid = np.unique(
            [*values[_spread(len(values), 60)], *np.linspace(values[0], values[-1], 40)]
        )
        grid = values if len(values) <= 10 else grid
        table = np.tile(background, (len(grid), 1))
        table[:, feature] = grid.repeat(len(background))
        means = model.predictor_.predict(table).reshape(len(grid), len(background), -1).mean(axis=1)
        _draw_curves(prepare(ax), grid, means, model.predictor_.quantiles)
        deciles = np.quantile(rows[:, feature], np.linspace(0.1, 0.9, 9))
        ax.vlines(deciles, 0, 0.04, INK, linewidth=0.6, transform=ax.get_xaxis_transform())
        ax.set_xlabel(names[feature])
    panels[0].set_ylabel(model._y_name)
    add_legend(panels[0])
    return panels


def data_to_draw(
    model: KernelQuantileRegressor, X: ArrayLike | None, y: ArrayLike | None
) -> tuple[Floats, Floats | None, Floats | None]:
    """The given rows and response, or else the training rows, response and weights."""
    check_is_fitted(model)
    if X is not None:
        rows = checked_rows(model, X, reset=False)
        return rows, None if y is None else checked_response(y, len(rows)), None
    if y is not None or not hasattr(model, "_sample"):
        raise ValueError("pass X: it is needed with y, and a compact model has no training rows")
    rows, response, weights = (values[model._sample.weights > 0] for values in model._sample)
    return rows, response, weights


def quantile_index(model: KernelQuantileRegressor, quantile: float | None) -> int:
    """The position of a fitted quantile; by default, of the one nearest the median."""
    distances = np.abs(model.predictor_.quantiles - (0.5 if quantile is None else quantile))
    if quantile is not None and distances.min() > 1e-12:
        raise ValueError(f"quantile must be one of those fitted, {model.quantile}, not {quantile}")
    return int(distances.argmin())


def _feature_indices(model: KernelQuantileRegressor, features: FeatureChoice) -> list[int]:
    if model.kernel == "precomputed":
        raise ValueError('a model with kernel="precomputed" has no features to draw')
    names = feature_names(model)
    if features is None:
        return list(range(len(names)))
    index: dict[Any, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    wanted = np.ravel(np.array(features, dtype=object))
    if not len(wanted) or any(feature not in index for feature in wanted):
        raise ValueError(f"features must be among {names}, or their positions, not {features!r}")
    return [index[feature] for feature in wanted]


def _draw_fan_chart(ax: Axes, model: KernelQuantileRegressor, rows: Floats, feature: int) -> None:
    grid = np.linspace(rows[:, feature].min(), rows[:, feature].max(), 800)
    table = np.tile(np.median(rows, axis=0), (len(grid), 1))
    table[:, feature] = grid
    _draw_curves(ax, grid, model.predictor_.predict(table), model.predictor_.quantiles)
    add_legend(ax)


def _draw_curves(ax: Axes, grid: Floats, values: Floats, quantiles: Floats) -> None:
    """Lines that fade away from the median, with a band between each outer pair."""
    order = np.argsort(-quantiles)
    for upper, lower in zip(order[: len(order) // 2], order[::-1], strict=False):
        ax.fill_between(grid, values[:, lower], values[:, upper], color="C0", alpha=0.13, lw=0)
    for index in order[_spread(len(order), _MOST_LEGEND_ENTRIES)]:
        centrality = 1 - 2 * abs(quantiles[index] - 0.5)
        colour = plt.get_cmap("Blues")(0.5 + 0.5 * centrality)
        label = f"quantile {quantiles[index]:g}"
        ax.plot(grid, values[:, index], color=colour, linewidth=1 + centrality, label=label)


def _draw_surface(
    ax: Axes, model: KernelQuantileRegressor, rows: Floats, pair: list[int], index: int
) -> Normalize:
    mesh = np.meshgrid(*(np.linspace(column.min(), column.max(), 120) for column in rows.T[pair]))
    table = np.tile(np.median(rows, axis=0), (mesh[0].size, 1))
    table[:, pair] = np.reshape(mesh, (2, -1)).T
    values = model.predictor_.predict(table)[:, index].reshape(mesh[0].shape)
    surface = ax.contourf(*mesh, values, levels=16)
    label = f"{model._y_name}, quantile {model.predictor_.quantiles[index]:g}"
    ax.figure.colorbar(surface, ax=ax, label=label)
    return Normalize(*surface.get_clim())


def _new_panels(count: int) -> np.ndarray:
    if count > _MOST_PANELS:
        raise ValueError(f"{count} features are too many to draw; choose some with features=...")
    n_rows = -(-count // 4)
    n_columns = -(-count // n_rows)
    size = (0.6 + 2.9 * n_columns, 0.2 + 2.7 * n_rows)
    grid = plt.subplots(n_rows, n_columns, figsize=size, sharey=True, layout="constrained")[1]
    for unused in np.ravel(grid)[count:]:
        unused.remove()
    return np.ravel(grid)[:count]


def _spread(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, count)).round().astype(int)


def _marker_size(count: int) -> float:
    return float(np.clip(300 / np.sqrt(count), 4, 22))
