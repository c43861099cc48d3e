"""What the pictures share."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

INK = "#1a1a1a"
MUTED = "#9aa3ad"
ACCENT = "#d1342f"


def prepare(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure, without their top and right edges."""
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 4.4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def add_legend(ax: Axes, columns: int = 1) -> None:
    """One entry for each label, however many pictures were drawn on these axes."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if entries:
        ax.legend(entries.values(), entries, ncols=columns, fontsize="small", edgecolor="none")
