"""Lines of coefficients, for every kind of path."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, TransformedBbox
from scipy import sparse
from scipy.optimize import isotonic_regression

from .. import validation
from .._types import Floats, Ints
from ..frames import Schema
from ..paths.problem import Problem
from .axes import level_names, shortened
from .style import INK, MUTED

_MAX_GREY_LINES = 300
_LABEL_HEIGHT = 0.045  # as a share of the axes
_LARGE_INTERCEPT = 2.0  # times the largest coefficient, which then gets under half of the axis


def by_importance(coef: sparse.csr_array) -> Ints:
    """The columns that are ever active, by their falling average share of the L1 norm."""
    size = abs(coef)
    norms = size.sum(axis=1)
    share = np.divide(1, norms, out=np.zeros(len(norms)), where=norms > 0) @ size
    return np.argsort(-share, kind="stable")[: np.count_nonzero(share)]


def draw_intercept(ax: Axes, x: Floats, intercept: Floats, lines: Floats) -> list[Axes]:
    """Beside the other `lines`, or on a second axis if it outgrows them. Returns all the axes."""
    style: dict[str, Any] = {"color": INK, "linewidth": 2, "zorder": 3}
    if not lines.any() or np.abs(intercept).max() <= _LARGE_INTERCEPT * np.abs(lines).max():
        ax.plot(x, intercept, label="intercept", **style)
        return [ax]
    second = ax.twinx()
    second.plot(x, intercept, label="intercept (right axis)", **style)
    second.set_ylabel("intercept")
    second.set_xmargin(ax.get_xmargin())
    second.ticklabel_format(axis="y", useOffset=False)
    second.spines["top"].set_visible(False)
    ax.figure.sca(ax)  # pyplot's next call should go to the coefficients
    return [ax, second]


def draw_coefficients(
    ax: Axes, problem: Problem, x: Floats, coef: sparse.csr_array, columns: Ints, labelled: int
) -> Floats:
    """Draw the first columns with labels, and the next in grey. Returns the lines drawn."""
    labelled = int(validation.check_nonnegative(labelled, "labelled"))
    lines = coef[:, columns[: labelled + _MAX_GREY_LINES]].toarray().T
    others = [np.column_stack([x, line]) for line in lines[labelled:]]
    opacity = 0.7 if len(others) < 40 else 0.3
    ax.add_collection(LineCollection(others, colors=MUTED, linewidths=0.6, alpha=opacity))
    for label, line in zip(column_labels(problem, columns[:labelled]), lines, strict=False):
        ax.plot(x, line, linewidth=1.5, label=label)
    return lines


def name_line_ends(ax: Axes, lines: list[Line2D]) -> None:
    """Write each line's label at its right end, moved apart where they would overlap."""
    ax.autoscale_view()
    to_share = ax.transData - ax.transAxes
    ends = np.array([to_share.transform(line.get_xydata())[-1, 1] for line in lines])
    order, gap = np.argsort(ends), min(_LABEL_HEIGHT, 1 / max(len(lines), 1))
    steps = gap * np.arange(len(lines))
    # The heights nearest to the ends that are a gap apart and within the axes
    heights = isotonic_regression(ends[order] - steps).x
    heights = heights.clip(gap / 2, 1 + gap / 2 - gap * len(lines)) + steps
    for height, line in zip(heights, (lines[index] for index in order), strict=True):
        style: dict[str, Any] = {"va": "center", "size": "small", "color": line.get_color()}
        ax.text(1.005, height, str(line.get_label()), transform=ax.transAxes, **style)


def keep_below(ax: Axes, share: float, artists: list[Artist]) -> None:
    """Cut what runs off the top of a picture at this share of the height, under its legend."""
    for artist in artists:
        artist.set_clip_box(TransformedBbox(Bbox.from_extents(0, 0, 1, share), ax.transAxes))


def column_labels(problem: Problem, columns: Ints) -> list[str]:
    """A linear column by its feature, and a centre by where it lies, if that is brief."""
    labels, coding = problem.column_names(columns), problem.features
    features = np.setdiff1d(coding.owner, coding.owner[problem.linear])
    digits = 4 // max(len(features), 1)
    if problem.dictionary.terms[0].width and problem.centers is not None and len(features) <= 2:
        for place in np.flatnonzero(columns < len(problem.centers)):
            (codes,) = coding.decode(problem.X[problem.centers[columns[place]], None])
            labels[place] = ", ".join(_value(coding.schema, j, codes[j], digits) for j in features)
            if len(features) == 1:
                name = coding.schema.names[features[0]] if coding.is_named else "x"
                labels[place] = f"{name} = {labels[place]}"
            else:
                labels[place] = f"({labels[place]})"
    return list(map(shortened, labels))


def _value(schema: Schema, feature: int, code: float, digits: int) -> str:
    if levels := level_names(schema, feature):
        return levels[int(code)]
    if schema.kinds[feature] == "date":
        return str(np.datetime_as_string(np.datetime64(round(code), "s"), unit="auto"))
    return f"{code:.0f}" if 10**digits <= abs(code) < 1e6 else f"{code:.{digits}g}"
