"""Pictures that judge a fitted model: its selection scores and its calibration."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from numpy.typing import ArrayLike

from .. import validation
from ..estimator import KernelQuantileRegressor
from ..estimator.distribution import uncensored
from ..estimator.sample import CodedData, checked_censoring
from .chance import share_errors
from .models import central_quantile, column_to_split_by
from .style import ACCENT, MUTED, add_legend, prepare
from .worms import plot_worms

_SCORE_NAMES = {"cv": "held-out loss", "average": "held-out loss", "gacv": "GACV", "sic": "SIC"}
# A row is on a curve if it is nearer than this share of the median distance.
_TIED = 1e-6


def plot_selection(model: KernelQuantileRegressor, quantile: float | None, ax: Axes | None) -> Axes:
    if not len((table := getattr(model, "selection_results_", {})).get("s", ())):
        raise ValueError("there are no scores to draw: the model is compact, or had no choice")
    quantile = central_quantile(model) if quantile is None else quantile
    if not (own := np.isclose(table["quantile"], quantile, rtol=0, atol=1e-12)).any():
        fitted = np.unique(table["quantile"]).tolist()
        raise ValueError(f"quantile must be one of those fitted, {fitted}, not {quantile}")
    widths, s, score = (table[name][own] for name in ("bandwidth", "s", "score"))
    level, is_sparse = model.at_quantile(quantile), not model._trained.model.has_distribution
    chosen_width, chosen_s = level.bandwidth_ if is_sparse else None, level.s_
    if not is_sparse:  # it compares nothing: its path runs on held-out values to a set penalty
        s, score = level.path_.s, level.path_.loss
        widths = np.full(len(s), np.nan)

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
    if len(s) == 1:
        ax.plot(s, score, "o", color=ACCENT, clip_on=False)
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(chosen_s or 1) - 1))
    # Overfitted places can score far worse than the constant fit, and would flatten the rest.
    low, high = score[np.isfinite(score)].min(initial=np.inf), score[0]
    if high > low:
        ax.set_ylim(low - 0.06 * (high - low), high + 0.16 * (high - low))
    name = _SCORE_NAMES[model.selection] if isinstance(model.selection, str) else "criterion"
    name = name if is_sparse else "loss before the penalty"
    ax.set(xlabel="s", ylabel=f"{name} (standardised)", xlim=(0, None if s.any() else 1))
    ax.set_title(f"Selection at quantile {quantile:g}")
    add_legend(ax)
    return ax


def plot_calibration(
    model: KernelQuantileRegressor,
    sample: CodedData,
    is_training: bool,
    sample_weight: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    by: int | str | None = None,
    ax: Axes | None = None,
    axes: Sequence[Axes] | None = None,
) -> Axes | np.ndarray:
    if np.isnan(sample.y).any():
        raise ValueError("plot_calibration needs y with X")
    if sample_weight is not None:
        sample = sample._replace(weights=validation.as_weights(sample_weight, len(sample.y)))
    if censored is not None:
        sample = sample._replace(censored=checked_censoring(censored, sample.weights))
    if groups is not None:
        sample = sample._replace(groups=validation.as_groups(groups, len(sample.y)))
    sample = uncensored(model._trained, sample.take(sample.weights > 0))
    if (split := column_to_split_by(model, by, ax, axes)) is not None:
        return plot_worms(model._trained, sample, split, axes)
    return _plot_shares(model, sample, is_training, ax)


def _plot_shares(
    model: KernelQuantileRegressor, sample: CodedData, is_training: bool, ax: Axes | None
) -> Axes:
    """Shares of rows below each curve, beside the range that chance alone would give.

    Rows on a curve, such as zeros, may count on either side. A bar spans those shares, and the
    mark stands at the one nearest to the quantile.
    """
    weights, quantiles = sample.weights / sample.weights.sum(), model.quantiles_
    residuals = sample.y[:, None] - model._trained.predict(sample.codes, quantiles)
    margin = (
        _TIED * np.median(np.abs(residuals[residuals != 0]) if residuals.any() else 0)
        + np.spacing(np.abs(sample.y))[:, None]
    )
    below, at_or_below = weights @ (residuals < -margin), weights @ (residuals <= margin)
    levels = np.linspace(0, 1, 201)
    central = residuals[:, np.abs(quantiles - 0.5).argmin()]
    chance = 1.96 * share_errors(levels, central, weights, sample.groups)

    ax = prepare(ax)
    label = "95% range of a calibrated curve"
    ax.fill_between(
        levels, levels - chance, levels + chance, color=MUTED, alpha=0.3, lw=0, label=label
    )
    ax.plot(levels, levels, color=MUTED, linewidth=1)
    label = "rows on the curve" if (at_or_below - below).max() > 0.01 else ""
    ax.vlines(quantiles, below, at_or_below, "C0", alpha=0.4, label=label)
    label = "training rows" if is_training else "given rows"
    ax.plot(quantiles, quantiles.clip(below, at_or_below), "o", label=label, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="quantile", ylabel="share of rows below the curve")
    ax.set_title("Calibration")
    add_legend(ax)
    return ax
