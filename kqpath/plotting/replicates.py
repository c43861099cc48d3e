"""Each linear coefficient against the quantile, with its confidence band."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..estimator.bootstrap import Replicates
from .axes import literal, shortened
from .panels import DEFAULT_PANELS, panels
from .style import MUTED, add_legend


def plot_coefficients(
    replicates: Replicates, features: Any, level: float, axes: Sequence[Axes] | None
) -> np.ndarray:
    trained = replicates.estimator._trained
    names, table = _chosen(list(replicates._coef), features, trained), replicates.coef_table(level)
    drawn, label = panels(axes, len(names), "coefficients"), f"{100 * level:g}% confidence"
    for ax, name in zip(drawn, names, strict=True):
        rows = np.flatnonzero(np.array(table["feature"]) == name)
        rows = rows[np.argsort(table["quantile"][rows])]
        quantile, coef, low, high = (
            table[key][rows] for key in ("quantile", "coef", "low", "high")
        )
        if len(rows) > 1:
            ax.fill_between(quantile, low, high, color="C0", alpha=0.2, lw=0, label=label)
        else:
            ax.vlines(quantile, low, high, color="C0", alpha=0.5, linewidth=3, label=label)
        ax.plot(quantile, coef, "o-", color="C0", markersize=3)
        limits = ax.get_ylim()  # a slope far from 0 would be flattened by the line at 0
        ax.axhline(0, color=MUTED, linewidth=0.8, zorder=0)
        ax.set(xlim=(0, 1), ylim=limits, xlabel="quantile", title=shortened(name))
    drawn[0].set_ylabel(f"slope of {literal(trained.y_name)}")
    add_legend(drawn[0])
    return drawn


def _chosen(names: list[str], features: Any, trained: Any) -> list[str]:
    if features is None:
        return names[:DEFAULT_PANELS]
    column_of = {name: trained.schema.names[j] for name, j in trained.linear_features.items()}
    chosen = []
    for feature in [features] if isinstance(features, str) else features:
        if not (own := [name for name in names if feature in (name, column_of[name])]):
            raise ValueError(f"features names {feature!r}, which is not among {names}")
        chosen += own
    if not chosen:
        raise ValueError("features must name at least one coefficient")
    return chosen
