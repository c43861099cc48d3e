"""What the pictures share."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

INK = "#1a1a1a"
MUTED = "#9aa3ad"
ACCENT = "#d1342f"

MOST_ROWS = 4000  # more would only hide one another
CURVE_POINTS = 1000  # more than one for each pixel
SURFACE_POINTS = 120  # along each side


def prepare(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure, without their top and right edges."""
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def point_size(points: np.ndarray) -> float:
    return float(np.clip(300 / np.sqrt(len(points) + 1), 4, 24))


def add_legend(ax: Axes, columns: int = 1) -> None:
    """One entry for each label, however many pictures were drawn on these axes."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if entries:
        ax.legend(entries.values(), entries, ncols=columns, fontsize="small", edgecolor="none")
