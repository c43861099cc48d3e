"""One of the user's columns along an axis, and quantile curves over it."""

from dataclasses import dataclass
from typing import Any, Self

import matplotlib.dates as dates
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from .._types import Floats
from ..frames import Schema
from ..frames.numeric import fences

_MOST_LEVELS = 15
_MOST_LEGEND_ENTRIES = 9
_LABEL_HEIGHT = 0.035  # as a share of the axes
_LONGEST_LABEL = 26
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class FeatureAxis:
    """A factor or a boolean has `labels`, and its commonest `values` stand at 0, 1, ...

    Any other feature has its distinct values, without outliers.
    """

    name: str
    kind: str
    values: Floats
    labels: list[str] | None

    @classmethod
    def of(cls, schema: Schema, index: int, codes: Floats, tail: float = 0.0) -> Self:
        """`tail` is a share of the rows to leave out at each end of a numeric axis."""
        kind, name = schema.kinds[index], literal(schema.names[index])
        values, counts = np.unique(codes[:, index], return_counts=True)
        if levels := level_names(schema, index):
            shown = values[np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])]
            labels = ["missing" if np.isnan(code) else levels[int(code)] for code in shown]
            if len(shown) < len(values):
                name += f" ({len(shown)} commonest)"
            return cls(name, kind, shown, labels)
        if np.isnan(values).all():
            raise ValueError(
                f"column {schema.names[index]!r} has only missing values, so it cannot be drawn"
            )
        if (known := ~np.isnan(values)).sum() == 1:  # no line can be drawn through one value
            labels = ["missing" if np.isnan(value) else f"{value:.4g}" for value in values]
            return cls(name, kind, values, labels)
        values, counts = values[known], counts[known]
        low, high = np.nanquantile(codes[:, index], [tail, 1 - tail], method="nearest")
        first, last = fences(values, counts / counts.sum())
        usual = values[(values >= max(first, low)) & (values <= min(last, high))]
        return cls(name, kind, usual if len(usual) > 1 else values, None)

    def grid(self, count: int) -> Floats:
        """Even steps and the data's own spacing together, or every value if there are few."""
        if self.labels is not None or len(self.values) <= 10:
            return self.values
        even = np.linspace(self.values[0], self.values[-1], count // 2)
        return np.union1d(even, self.values[spread(len(self.values), count // 2)])

    def position(self, codes: Floats) -> Floats:
        """Where values stand on the axis; NaN if they are not shown."""
        if self.labels is not None:
            match = np.isclose(codes[:, None], self.values, equal_nan=True)
            return np.where(match.any(axis=1), match.argmax(axis=1), np.nan)
        codes = np.where((codes >= self.values[0]) & (codes <= self.values[-1]), codes, np.nan)
        if self.kind == "date":
            return dates.date2num(np.datetime64(0, "s")) + codes / _SECONDS_A_DAY
        return codes

    def label(self, axis: Axis) -> None:
        axis.set_label_text(self.name + " (seconds)" * (self.kind == "duration"))
        if self.labels is not None:
            texts = [shortened(text) for text in self.labels]
            crowded = isinstance(axis, XAxis) and len(texts) * max(map(len, texts)) > 28
            slanted = {"rotation": 55, "ha": "right", "rotation_mode": "anchor", "size": "x-small"}
            style: dict[str, Any] = slanted if crowded else {}
            axis.set_ticks(range(len(texts)), texts, **style)
        elif self.kind == "date":
            axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def level_names(schema: Schema, index: int) -> tuple[str, ...]:
    """One for each code of a factor or a boolean; none for any other feature."""
    if schema.kinds[index] == "factor":
        return (*schema.levels[index], "other")
    return ("False", "True") if schema.kinds[index] == "boolean" else ()


def draw_quantiles(
    ax: Axes, axis: FeatureAxis, grid: Floats, values: Floats, quantiles: Floats
) -> None:
    """Lines that fade away from the median, with a band between each outer pair.

    A factor has a mark for each level, and a bar for each band.
    """
    x, order = axis.position(grid), np.argsort(-quantiles)
    n_bands = len(order) // 2
    shade: dict[str, Any] = {"color": "C0", "alpha": min(0.13, 0.8 / max(n_bands, 1)), "lw": 0}
    for upper, lower in zip(order[:n_bands], order[::-1], strict=False):
        if axis.labels is None:
            ax.fill_between(x, values[:, lower], values[:, upper], **shade)
        else:
            bars = ax.bar(x, values[:, upper] - values[:, lower], 0.6, values[:, lower], **shade)
            for bar in bars:
                bar.sticky_edges.y.clear()
    for index in order[spread(len(order), _MOST_LEGEND_ENTRIES)]:
        centrality = 1 - 2 * abs(quantiles[index] - 0.5)
        style: dict[str, Any] = {
            "color": plt.get_cmap("Blues")(0.5 + 0.5 * centrality),
            "linewidth": 1 + centrality,
            "label": f"quantile {quantiles[index]:g}",
        }
        if axis.labels is None:
            ax.plot(x, values[:, index], **style)
        else:
            ax.hlines(values[:, index], x - 0.3, x + 0.3, **style)
    axis.label(ax.xaxis)


def label_centiles(ax: Axes, x: float, ends: Floats, quantiles: Floats) -> None:
    """Write each curve's centile at its right end, moved apart where they would overlap."""
    order = np.argsort(quantiles)[spread(len(quantiles), _MOST_LEGEND_ENTRIES)]
    steps = _LABEL_HEIGHT * np.ptp(ax.get_ylim()) * np.arange(len(order))
    up, down = (
        np.maximum.accumulate(ends[order] - steps),
        np.minimum.accumulate((ends[order] - steps)[::-1]),
    )
    for height, level in zip((up + down[::-1]) / 2 + steps, quantiles[order], strict=True):
        style: dict[str, Any] = {"va": "center", "size": "x-small", "annotation_clip": False}
        ax.annotate(f"P{100 * level:.4g}", (x, height), (3, 0), textcoords="offset points", **style)


def spread(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, count)).round().astype(int)


def shortened(text: str) -> str:
    """Without the middle, since long labels often differ only at their ends."""
    half = _LONGEST_LABEL // 2
    if len(text) > _LONGEST_LABEL + 1:
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
    return literal(text)


def literal(text: str) -> str:
    """Text that matplotlib shows as written.

    It would typeset "$10 to $20" as mathematics, and leave "_z" out of a legend.
    """
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")
