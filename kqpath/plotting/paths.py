"""Coefficients and criteria along a path."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import sparse

from .. import validation
from .._types import Floats, Ints
from ..paths.fit import Fit
from ..paths.lasso import column_deviations
from ..paths.path import Path
from ..selection import Criterion
from .coefficients import (
    by_importance,
    draw_coefficients,
    draw_intercept,
    keep_below,
    name_line_ends,
)
from .style import ACCENT, MUTED, add_legend_on_top, prepare

_SAMPLES = 400  # about one for each pixel
_LEAD_IN = 0.05  # of the picture's width, before the first coefficient starts
_LABELLED, _NAMED = 6, 10  # lines that a legend can hold, and that have colours of their own
_LEGEND_HEIGHT = 0.09  # of one line, as a share of the axes
_PAST_CHOICE = 1.5  # a lasso's picture ends at this multiple of the chosen s
_WIDE_RANGE = 15.0  # a ratio beyond which a linear axis hides the start of the path


def plot_path(
    path: Path, ax: Axes | None = None, *, max_s: float | None = None, labelled: int | None = None
) -> Axes:
    """Draw the intercept and the coefficients against s (against lam for the squared norm).

    A line marks the fit that `path.select()` chooses. An axis is logarithmic when its values
    span decades. An intercept that would flatten the coefficients has its own axis, on the right.
    A lasso's picture has the standardised coefficients, with their names at the right.

    Parameters
    ----------
    max_s : float, optional
        Draw up to this budget, which may be infinite. By default the picture starts just before
        the first coefficient does, and the range that `select` searches ends in its middle.
    labelled : int, optional
        How many coefficients get a colour and a label: the features in `linear`, and then those
        with the largest average share of the L1 norm. The next 300 are grey. The default is 6, or
        10 for a lasso.
    """
    is_lasso = path.problem.is_lasso and path.problem.free_intercept
    return (_plot_lasso if is_lasso else _plot_kernel)(path, path.select(), ax, max_s, labelled)


def _plot_lasso(
    path: Path, chosen: Fit, ax: Axes | None, max_s: float | None, labelled: int | None
) -> Axes:
    if max_s is None:
        max_s = _PAST_CHOICE * max(chosen.s, path.at(df=min(_NAMED, path.df.max())).s) or np.inf
    view, labelled = _View.of(path, chosen, ax, max_s), _NAMED if labelled is None else labelled
    ax, deviations = view.ax, column_deviations(path.problem)[0]
    lines = view.draw(sparse.csr_array(view.coef * deviations), labelled)
    named = list(ax.lines)[len(ax.lines) - min(labelled, len(lines)) :]
    marks = view.finish(lines, "standardised coefficient")
    ax.set_ymargin(_LEGEND_HEIGHT * 1.25)
    name_line_ends(ax, named)
    ax.legend(handles=marks, loc="upper center", fontsize="small", frameon=False)
    for mark in marks:
        mark.set_ydata([0, 1 - _LEGEND_HEIGHT])
    return ax


def _plot_kernel(
    path: Path, chosen: Fit, ax: Axes | None, max_s: float | None, labelled: int | None
) -> Axes:
    assert chosen.selection is not None
    idle = 0.0
    if max_s is None:
        idle = _intercept_only_budget(path)
        max_s = idle + (2 * max(chosen.selection.s_range[1] - idle, 0) or np.inf)
    view = _View.of(path, chosen, ax, max_s, idle)
    lines = view.draw(view.coef, _LABELLED if labelled is None else labelled)
    axes = draw_intercept(view.ax, _on_axis(path, view.times), view.intercept, lines)
    marks, share = view.finish(lines, "coefficient"), add_legend_on_top(axes)
    for mark in marks:
        mark.set_ydata([0, share])
    return view.ax


class _View(NamedTuple):
    """The part of a path that a picture shows, at some `times` as `_knots` counts them.

    Attributes
    ----------
    time, middle : that of the `chosen` fit, and that from which coefficients scale the picture
    """

    path: Path
    chosen: Fit
    ax: Axes
    times: Floats
    coef: sparse.csr_array
    intercept: Floats
    time: float
    middle: float

    @classmethod
    def of(cls, path: Path, chosen: Fit, ax: Axes | None, max_s: float, idle: float = 0.0) -> Self:
        """From just before the budget `idle`. It sets the horizontal axis up."""
        assert chosen.selection is not None
        knots = _knots(path)
        end = float(np.interp(validation.check_nonnegative(max_s, "max_s"), path.s, knots))
        time = chosen.s if path.penalty == "l1" else knots[chosen.selection.index]
        middle = _time_of_progress(path, 0.5, end)
        if path.penalty == "l1":  # on linear axes, its segments are straight
            middle = max(middle, (idle + min(time, end)) / 2)
        start = _scale_x(ax := prepare(ax), path, middle, end)
        lead_in = max(idle - _LEAD_IN * (end - idle), 0)
        times = _sample(knots, _grid(start, end) if start else np.linspace(lead_in, end, _SAMPLES))
        blend, used = _interpolation(knots, times)
        coef, intercept = blend @ path.all_coef_at(used), blend @ path.intercept[used]
        return cls(path, chosen, ax, times, coef, intercept, time, middle)

    def draw(self, coef: sparse.csr_array, labelled: int) -> Floats:
        """The slopes of the `linear` features, and then the others. Returns the lines drawn."""
        problem, count = self.path.problem, len(self.path.problem.dictionary)
        columns = np.r_[np.arange(count, coef.shape[1]), by_importance(coef[:, :count])]
        x = _on_axis(self.path, self.times)
        return draw_coefficients(self.ax, problem, x, coef, columns, labelled)

    def finish(self, lines: Floats, ylabel: str) -> list[Line2D]:
        """Scale and name the picture. Returns the mark of the chosen fit, if that is in view."""
        ax, path, marks = self.ax, self.path, []
        assert self.chosen.selection is not None
        if self.times[0] <= self.time <= self.times[-1]:
            place = float(_on_axis(path, self.time))
            label = f"{self.chosen.selection.criterion}: {_position(self.chosen)}"
            marks.append(ax.axvline(place, color=ACCENT, linewidth=1, linestyle=":", label=label))
        late = lines[len(path.problem.linear) :, self.times >= self.middle]
        _scale_y(ax, np.abs(late).max(axis=0, initial=0))
        ax.set(ylabel=ylabel, title=f"Coefficient paths at quantile {path.quantile:g}")
        return marks


def plot_criterion(
    path: Path, criterion: Criterion = "gacv", ax: Axes | None = None, **limits: float | None
) -> Axes:
    """Draw a criterion, the range that `path.select(criterion, **limits)` searches, and its choice.

    The vertical axis fits the valley, so a steep start or the final collapse can run off it.
    """
    fit, knots = path.select(criterion, **limits), _knots(path)
    values = path.criterion(criterion, winsorized=True)
    assert fit.selection is not None
    first, last, index = fit.selection.first, fit.selection.last, fit.selection.index
    ax = prepare(ax)
    start = _scale_x(ax, path, _time_of_progress(path, 0.5, knots[-1]), knots[-1])
    # An infinite lam is drawn a little before the first finite one.
    times = np.maximum(
        knots, 0 if path.penalty == "l1" else knots[knots > 0].min(initial=start) / 2
    )
    x = _on_axis(path, times)
    shown = _envelope(values, times.searchsorted(_grid(start, knots[-1])), [first, index, last])
    searched = shown[(first <= shown) & (shown <= last)]

    span = ax.axvspan(x[first], x[last], color="C0", alpha=0.1, lw=0, label="searched range")
    curves = ax.plot(x[shown], values[shown], color=MUTED, linewidth=1)
    curves += ax.plot(x[searched], values[searched], color="C0", linewidth=1.5)
    label = f"chosen{' at its edge' * fit.selection.is_at_edge}: {_position(fit)}, df = {fit.df}"
    mark = ax.axvline(x[index], color=ACCENT, linewidth=0.8, linestyle=":")
    ax.plot(x[index], values[index], "o", color=ACCENT, label=label, zorder=3)
    _frame(ax, values[searched], values[shown])
    name = criterion.upper() if isinstance(criterion, str) else "criterion"
    ax.set(ylabel=name, title=f"Selection at quantile {path.quantile:g}")
    keep_below(ax, add_legend_on_top([ax]), [span, mark, *curves])
    return ax


def _position(fit: Fit) -> str:
    return f"s = {fit.s:.3g}" if fit.penalty == "l1" else f"lam = {fit.lam:.3g}"


def _intercept_only_budget(path: Path) -> float:
    """The s that a penalised intercept spends alone before any coefficient starts, if one does."""
    if path.penalty != "l1" or path.problem.free_intercept:
        return 0.0
    is_alone = np.isclose(np.abs(path.intercept), path.s, rtol=1e-12, atol=0)
    return float(path.s[max(int(is_alone.argmin()) - 1, 0)])


def _knots(path: Path) -> Floats:
    """The breakpoints in the rising "time" in which coefficients are linear: s, or 1 / lam."""
    if path.penalty == "l1":
        return path.s
    finite = path.lam[(path.lam > 0) & (path.lam < np.inf)]
    # A last lam of 0 has no place on a logarithmic axis; it is drawn a little further on.
    return 1 / np.where(path.lam > 0, path.lam, finite.min() / 3 if len(finite) else 1.0)


def _on_axis(path: Path, times: Any) -> Any:
    return times if path.penalty == "l1" else 1 / times


def _time_of_progress(path: Path, share: float, end: float) -> float:
    """When the loss has made that share of its fall up to `end`."""
    knots = _knots(path)
    fall = share * (path.loss[0] - np.interp(end, knots, path.loss))
    return float(np.interp(fall, path.loss[0] - path.loss, knots)) if fall > 0 else end


def _scale_x(ax: Axes, path: Path, middle: float, end: float) -> float:
    """Set up an axis that shows `middle`. Returns the time from which it is logarithmic, or 0."""
    early = _time_of_progress(path, 0.05, end)
    if path.penalty != "l1":
        ax.set(xscale="log", xlabel="penalty lam (falling)")
        ax.xaxis.set_inverted(True)
        return early or 1.0
    ax.set_xlabel("budget s")
    ax.set_xmargin(0.01)
    if end <= _WIDE_RANGE * middle:
        ax.locator_params("x", nbins=6)  # budgets in the units of y can have many digits
        return 0.0
    start = _power_of_ten(early)
    ax.set_xscale("symlog", linthresh=start, linscale=0.6)
    return start


def _scale_y(ax: Axes, sizes: Floats) -> None:
    """`sizes` holds the largest coefficient at each time, from the middle of the path on."""
    sizes = sizes[sizes > 0]
    if len(sizes) and sizes.max() > _WIDE_RANGE * sizes[0]:
        ax.set_yscale("symlog", linthresh=_power_of_ten(sizes[0]))
        ax.yaxis.get_major_locator().set_params(numticks=11)  # type: ignore[call-arg]
    ax.autoscale_view()


def _power_of_ten(value: float) -> float:
    # At exactly 1000, rounding makes matplotlib add ticks at +-100, on top of the one at 0.
    return float(10 ** np.round(np.log10(value)) * (1 + 1e-9))


def _grid(start: float, end: float) -> Floats:
    """Times evenly spaced on an axis that is logarithmic from `start`, or linear if that is 0."""
    return (np.geomspace if start else np.linspace)(start, max(start, end), _SAMPLES)


def _sample(knots: Floats, grid: Floats) -> Floats:
    """The grid and the breakpoint before each of its points, since a log axis curves segments."""
    corners = knots[knots.searchsorted(grid, side="right") - 1]
    return np.union1d(grid, corners[corners >= grid[0]])


def _interpolation(knots: Floats, times: Floats) -> tuple[sparse.csr_array, Ints]:
    """A matrix that takes values at a few breakpoints to values at `times`, and those few."""
    place = np.interp(times, knots, np.arange(len(knots)))
    share = place % 1
    used, columns = np.unique(np.r_[np.floor(place), np.ceil(place)], return_inverse=True)
    rows = np.tile(np.arange(len(times)), 2)
    return sparse.csr_array((np.r_[1 - share, share], (rows, columns))), used.astype(np.int64)


def _envelope(values: Floats, cuts: Ints, keep: list[int]) -> Ints:
    """Positions of the lowest and highest value between cuts, which draw like all of them."""
    edges = np.unique(np.r_[0, cuts, len(values)])
    extremes = [
        start + extreme(values[start:stop])
        for start, stop in pairwise(edges)
        for extreme in (np.argmin, np.argmax)
    ]
    return np.union1d(extremes, [0, *keep, len(values) - 1])


def _frame(ax: Axes, searched: Floats, others: Floats) -> None:
    """Fit the vertical axis to the valley of the searched values, with room for the others."""
    searched, others = searched[np.isfinite(searched)], others[np.isfinite(others)]
    if len(searched) and np.ptp(searched) > 0:
        depth = np.median(searched) - searched.min()
        span = min(np.ptp(searched), 8 * depth or np.inf)
        low = max(searched.min() - span / 2, others.min())
        high = min(searched.min() + 1.25 * span, others.max())
        ax.set_ylim(low - span / 20, high + span / 20)
