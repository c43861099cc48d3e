"""Each feature's partial dependence, from the most important."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ..estimator import KernelQuantileRegressor
from ..estimator.effects import background, partial_dependence
from ..estimator.training import Sample
from .axes import FeatureAxis, draw_quantiles
from .models import FeatureChoice, chosen_features
from .style import INK, add_legend, prepare

_DEFAULT_PANELS, _PANELS_A_ROW = 12, 4
_GRID_POINTS = 60
# Among the outermost rows a feature seldom meets the others' usual values, and would set the scale.
_TAIL = 0.005


def plot_effects(
    model: KernelQuantileRegressor,
    sample: Sample,
    features: FeatureChoice = None,
    axes: Sequence[Axes] | None = None,
) -> np.ndarray:
    """The mean prediction over some rows, as one feature at a time runs through its values."""
    chosen = chosen_features(model, sample, features)
    given = None if axes is None else np.ravel(np.array(axes, dtype=object))
    if features is None:
        chosen = chosen[: _DEFAULT_PANELS if given is None else len(given)]
    if not chosen:
        raise ValueError("features must name at least one column")
    panels = _new_panels(len(chosen)) if given is None else given
    if len(panels) != len(chosen):
        raise ValueError(f"axes must have one entry for each of the {len(chosen)} features")
    trained, rows = model._trained, background(sample.codes, sample.weights)
    for ax, feature in zip(panels, chosen, strict=True):
        axis = FeatureAxis.of(trained.schema, feature, sample.codes, _TAIL)
        grid = axis.grid(_GRID_POINTS)
        means = partial_dependence(trained, rows, feature, grid, model.quantiles_)
        draw_quantiles(prepare(ax), axis, grid, means, model.quantiles_)
        if axis.labels is None:
            places = axis.position(sample.codes[:, feature].clip(grid[0], grid[-1]))
            deciles = np.nanquantile(places, np.linspace(0.1, 0.9, 9))
            ax.vlines(deciles, 0, 0.04, INK, linewidth=0.6, transform=ax.get_xaxis_transform())
    panels[0].set_ylabel(trained.y_name)
    add_legend(panels[0])
    return panels


def _new_panels(count: int) -> np.ndarray:
    n_rows = -(-count // _PANELS_A_ROW)
    n_columns = -(-count // n_rows)
    size = (0.6 + 2.9 * n_columns, 0.2 + 3.3 * n_rows)
    grid = plt.subplots(n_rows, n_columns, figsize=size, sharey=True, layout="constrained")[1]
    for unused in np.ravel(grid)[count:]:
        unused.remove()
    return np.ravel(grid)[:count]
