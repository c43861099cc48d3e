"""Pictures that judge a fitted model: its selection scores and its calibration."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .. import validation
from ..plotting.style import ACCENT, MUTED, add_legend, prepare
from .plots import data_to_draw, quantile_index
from .regressor import KernelQuantileRegressor

_SCORE_NAMES = {"cv": "held-out loss", "average": "held-out loss", "gacv": "GACV", "sic": "SIC"}


def plot_selection(model: KernelQuantileRegressor, quantile: float | None, ax: Axes | None) -> Axes:
    check_is_fitted(model)
    if not len(getattr(model, "selection_results_", {}).get("s", ())):
        raise ValueError("there are no scores to draw: the model is compact, or had no choice")
    table, index = model.selection_results_, quantile_index(model, quantile)
    quantile = model.predictor_.quantiles[index]
    own = table["quantile"] == quantile
    widths, s, score = (table[name][own] for name in ("bandwidth", "s", "score"))
    chosen_width, chosen_s = (np.ravel(values)[index] for values in (model.bandwidth_, model.s_))

    ax, distinct = prepare(ax), np.unique(widths)
    colours = plt.get_cmap("viridis")(np.linspace(0, 0.9, len(distinct)))
    for width, colour in zip(distinct, colours, strict=True):
        line = np.isclose(widths, width, atol=0, equal_nan=True)
        thickness = 2.6 if width == chosen_width else 1.1
        ax.plot(s[line], score[line], ".-", color=colour, linewidth=thickness, markersize=3)
    if len(distinct) > 1:
        steps = ScalarMappable(Normalize(-0.5, len(distinct) - 0.5), ListedColormap(colours))
        bar = ax.figure.colorbar(steps, ax=ax, label="bandwidth")
        bar.set_ticks(range(len(distinct)), labels=[f"{width:.2g}" for width in distinct])
    label = "chosen: " + ("" if chosen_width is None else f"bandwidth {chosen_width:.2g}, ")
    ax.axvline(chosen_s, color=ACCENT, linestyle=":", label=f"{label}s = {chosen_s:.3g}")
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(chosen_s or 1) - 1))
    # Overfitted places can score far worse than the constant fit, and would flatten the rest.
    low, high = score[np.isfinite(score)].min(initial=np.inf), score[0]
    if high > low:
        ax.set_ylim(low - 0.06 * (high - low), high + 0.16 * (high - low))
    name = _SCORE_NAMES[model.selection] if isinstance(model.selection, str) else "criterion"
    ax.set(xlabel="s", ylabel=f"{name} (standardised)", xlim=(0, None))
    ax.set_title(f"Selection at quantile {quantile:g}")
    add_legend(ax)
    return ax


def plot_calibration(
    model: KernelQuantileRegressor,
    X: ArrayLike | None,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Shares of rows at or below each curve, beside the range that chance alone would give."""
    rows, response, weights = data_to_draw(model, X, y)
    if response is None:
        raise ValueError("plot_calibration needs y with X")
    if weights is None or sample_weight is not None:
        weights = validation.as_weights(sample_weight, len(rows))
    weights = weights / weights.sum()
    shares = weights @ (response[:, None] <= model.predictor_.predict(rows))
    levels = np.linspace(0, 1, 201)
    chance = 1.96 * np.sqrt(levels * (1 - levels) * (weights @ weights))

    ax = prepare(ax)
    label = "95% range of a calibrated curve"
    ax.fill_between(
        levels, levels - chance, levels + chance, color=MUTED, alpha=0.3, lw=0, label=label
    )
    ax.plot(levels, levels, color=MUTED, linewidth=1)
    label = "training rows" if X is None else "given rows"
    ax.plot(model.predictor_.quantiles, shares, "o", label=label, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="quantile", ylabel="share of rows below the curve")
    ax.set_title("Calibration")
    add_legend(ax)
    return ax
