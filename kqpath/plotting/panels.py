"""Small multiples: a grid of axes, and the rows of a sample split by one column."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._types import Floats, Ints
from ..frames import Schema
from .axes import level_names, shortened
from .style import prepare

DEFAULT_PANELS = 12
"""The most that are drawn, unless the user names them."""

_PANELS_A_ROW, _MOST_PANELS = 4, 36
# A number with more values than this is cut into ranges with equal numbers of rows.
_FEW_VALUES, _RANGES = 6, 4


class Stratum(NamedTuple):
    title: str
    rows: Ints


def strata(schema: Schema, index: int, codes: Floats) -> list[Stratum]:
    """One for each level of a column or for each of its quartiles, and one for missing values."""
    name, column, labels = (
        shortened(schema.names[index]),
        codes[:, index],
        level_names(schema, index),
    )
    values = np.unique(column[~np.isnan(column)])
    if labels and len(values) > _MOST_PANELS:
        raise ValueError(
            f"by names {name!r}, which has {len(values):,} levels; pass the rows of at most "
            f"{_MOST_PANELS} of them as X"
        )
    starts = values
    if not labels and len(values) > _FEW_VALUES:
        starts = np.unique(np.nanquantile(column, np.arange(_RANGES) / _RANGES, method="higher"))
    found = []
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=False):
        rows = np.flatnonzero((column >= start) & (column < stop))
        ends = np.unique([start, column[rows].max()])
        texts = (labels[int(end)] if labels else _written(end, schema.kinds[index]) for end in ends)
        found.append(Stratum(f"{name}: " + " to ".join(map(shortened, texts)), rows))
    if len(missing := np.flatnonzero(np.isnan(column))):
        found.append(Stratum(f"{name}: missing", missing))
    return found


def panels(
    axes: Sequence[Axes] | None, count: int, what: str, width: float = 2.9, **sharing: bool
) -> np.ndarray:
    """The given axes, or those of a new figure."""
    if axes is None:
        n_rows = -(-count // _PANELS_A_ROW)
        n_columns = -(-count // n_rows)
        size = (0.6 + width * n_columns, 0.2 + (width + 3.7) / 2 * n_rows)
        figure = plt.figure(figsize=size, layout="constrained")
        axes = np.ravel(figure.subplots(n_rows, n_columns, **sharing)).tolist()  # type: ignore[call-overload]
        for unused in axes[count:]:
            unused.remove()
        axes = axes[:count]
    given = np.ravel(np.array(axes, dtype=object))
    if len(given) != count:
        raise ValueError(f"axes must have one entry for each of the {count} {what}")
    for ax in given:
        prepare(ax)
    return given


def _written(value: float, kind: str) -> str:
    if kind == "date":
        return str(np.datetime_as_string(np.datetime64(int(value), "s"), unit="auto"))
    return f"{value:.4g}"
