"""What the pictures share."""

import math

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

INK = "#1a1a1a"
MUTED = "#9aa3ad"
ACCENT = "#d1342f"

MOST_ROWS = 4000  # more would only hide one another
CURVE_POINTS = 1000  # more than one for each pixel
SURFACE_POINTS = 120  # along each side

_LEAST_SHARE = 0.3  # of the height, which curves keep under a legend of any size


def prepare(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure, without their top and right edges."""
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def point_size(points: np.ndarray) -> float:
    return float(np.clip(300 / np.sqrt(len(points) + 1), 4, 24))


def add_legend(ax: Axes) -> None:
    """One entry for each label, however many pictures were drawn on these axes."""
    if entries := _entries([ax]):
        ax.legend(entries.values(), entries, fontsize="small", edgecolor="none")


def add_legend_on_top(axes: list[Axes]) -> float:
    """Clear a band at the top of axes that lie on one another, and put their legend in it.

    Returns the share of the height that the curves keep.
    """
    entries, ax = _entries(axes), axes[0]
    if not entries:
        return 1.0
    style = {"fontsize": "small", "frameon": False, "handlelength": 1.4, "columnspacing": 1.2}
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        legend = ax.legend(entries.values(), entries, loc="upper center", ncols=columns, **style)
        box = legend.get_window_extent().transformed(ax.transAxes.inverted())
        if box.width <= 1:
            break
    share = max(box.y0, _LEAST_SHARE)
    for each in axes:
        scale = each.yaxis.get_transform()
        low, high = scale.transform(each.get_ylim())
        each.set_ylim(*scale.inverted().transform([low, low + (high - low) / share]), auto=None)
    return share


def _entries(axes: list[Axes]) -> dict[str, Artist]:
    pairs = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in axes)
    return {label: handle for each in pairs for handle, label in each}
