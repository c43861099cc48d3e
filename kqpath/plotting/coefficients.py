"""Lines of coefficients, for every kind of path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import sparse

from .. import validation
from .._types import Floats, Ints
from ..paths.problem import Problem
from .axes import shortened
from .style import INK, MUTED

_MAX_GREY_LINES = 300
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
    for column, line in zip(columns[:labelled], lines, strict=False):
        ax.plot(x, line, linewidth=1.5, label=_label(problem, column))
    return lines


def _label(problem: Problem, column: int) -> str:
    """A linear column by its feature, and any other by its coefficient's index."""
    owner = problem.columns.bounds[1:-1].searchsorted(column, side="right")
    if problem.columns.terms[owner].kind == "linear":
        return shortened(problem.column_name(column))
    return rf"$\alpha_{{{column}}}$"
