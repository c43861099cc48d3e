"""Each feature's partial dependence, from the most important."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..estimator import KernelQuantileRegressor
from ..estimator.effects import curve_rows, partial_dependence
from ..estimator.sample import CodedData
from .axes import FeatureAxis, draw_quantiles, literal
from .models import FeatureChoice, chosen_features
from .panels import DEFAULT_PANELS, panels
from .style import INK, add_legend

_GRID_POINTS = 60
# A curve leaves out a feature's extremes. Few rows support it there, yet they would set its scale.
_TAIL = 0.005


def plot_effects(
    model: KernelQuantileRegressor,
    sample: CodedData,
    features: FeatureChoice = None,
    axes: Sequence[Axes] | None = None,
) -> np.ndarray:
    """The mean prediction over some rows, as one feature at a time runs through its values."""
    chosen = chosen_features(model, sample, features)
    if features is None:
        chosen = chosen[: DEFAULT_PANELS if axes is None else np.size(np.array(axes, dtype=object))]
    if not chosen:
        raise ValueError("there is nothing to draw: features names no column, or none varies")
    drawn = panels(axes, len(chosen), "features", sharey=True)
    trained = model._trained
    rows = curve_rows(trained, sample.codes, sample.weights, model.quantiles_)
    for ax, feature in zip(drawn, chosen, strict=True):
        axis = FeatureAxis.of(trained.schema, feature, sample.codes, _TAIL)
        grid = axis.grid(_GRID_POINTS)
        means = partial_dependence(trained, rows, feature, grid, model.quantiles_)
        draw_quantiles(ax, axis, grid, means, model.quantiles_)
        if axis.labels is None:
            places = axis.position(sample.codes[:, feature].clip(grid[0], grid[-1]))
            deciles = np.nanquantile(places, np.linspace(0.1, 0.9, 9))
            ax.vlines(deciles, 0, 0.04, INK, linewidth=0.6, transform=ax.get_xaxis_transform())
    drawn[0].set_ylabel(literal(trained.y_name))
    add_legend(drawn[0])
    return drawn
