"""A fit over its data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from .._types import Floats, Ints
from ..columns.design import predict
from ..paths.fit import Fit
from ..weighted import weighted_sample
from .axes import FeatureAxis, level_names, literal, shortened
from .style import (
    ACCENT,
    CURVE_POINTS,
    INK,
    MOST_ROWS,
    MUTED,
    SURFACE_POINTS,
    add_legend,
    point_size,
    prepare,
)

_MOST_CURVES = 10  # matplotlib's colours repeat after that


@dataclass(frozen=True)
class _PartialFit:
    """A fit as a function of the kernel's features, with the linear ones at their means."""

    fit: Fit

    @cached_property
    def features(self) -> list[int]:
        """Those that the kernel reads, with numbers and dates before factors."""
        problem = self.fit.problem
        if not any(term.width for term in problem.dictionary.terms):
            return []
        coding = problem.features
        features = np.setdiff1d(coding.owner, coding.owner[problem.linear]).tolist()
        return sorted(features, key=lambda index: bool(level_names(coding.schema, index)))

    @cached_property
    def codes(self) -> Floats:
        return self.fit.problem.features.decode(self.fit.problem.X)

    @cached_property
    def y(self) -> Floats:
        """With the same residuals as the fit has."""
        problem = self.fit.problem
        return problem.y - (problem.X[:, problem.linear] - self._means) @ self.fit.linear_coef

    @property
    def y_name(self) -> str:
        return literal(self.fit.problem.y_name)

    @cached_property
    def centers(self) -> Floats:
        """The codes of the active centres, of the terms that read every feature of the kernel."""
        problem = self.fit.problem
        columns = np.delete(np.arange(problem.X.shape[1]), problem.linear)
        terms = problem.dictionary.take(self.fit.support).terms
        points = [term.centers for term in terms if term.width == len(columns)]
        rows = np.zeros((sum(map(len, points)), problem.X.shape[1]))
        rows[:, columns] = np.vstack([np.empty((0, len(columns))), *points])
        return problem.features.decode(rows)

    def predict(self, *values: Floats | float) -> Floats:
        """At the given codes of each of `features`."""
        problem, codes = self.fit.problem, np.zeros((np.size(values[0]), self.codes.shape[1]))
        codes[:, self.features] = np.column_stack(np.broadcast_arrays(*values))
        rows = problem.features.encode(codes)
        rows[:, problem.linear] = self._means
        return self.fit.intercept + predict(problem.columns, rows, self.fit.all_coef)

    def axis(self, place: int) -> FeatureAxis:
        """Of features[place]. Unless it has levels, it spans all values, or surrounds the one."""
        problem, index = self.fit.problem, self.features[place]
        schema, codes = problem.features.schema, self.codes[problem.sample_weight > 0]
        if level_names(schema, index):
            return FeatureAxis.of(schema, index, codes)
        unnamed = "x" if len(schema.names) == 1 else f"$x_{{{index + 1}}}$"
        name = literal(schema.names[index]) if problem.features.is_named else unnamed
        low, high = codes[:, index].min(), codes[:, index].max()
        ends = np.array([low, high]) + np.array([-0.5, 0.5]) * (low == high)
        return FeatureAxis(name, schema.kinds[index], ends, None)

    @cached_property
    def _means(self) -> Floats:
        problem = self.fit.problem
        return np.average(problem.X[:, problem.linear], axis=0, weights=problem.sample_weight)


def plot_fit(
    fit: Fit, ax: Axes | None = None, *, data: bool = True, marks: bool = True, **style: Any
) -> Axes:
    """Draw a curve for one feature, a surface for two, and otherwise y against the fit.

    A number beside a factor gives a curve for each of the ten commonest levels. Features in
    `linear` do not count. Beside a curve or a surface, they are held at their means.

    Parameters
    ----------
    data : bool
        Draw the training rows, or a sample of 4,000 if there are more.
    marks : bool
        Mark the active centres and the interpolated rows.
    **style
        For matplotlib's line (such as color or label), or its filled contours (such as cmap).
    """
    ax, problem, partial = prepare(ax), fit.problem, _PartialFit(fit)
    present = np.flatnonzero(problem.sample_weight)
    rows = _thinned(fit, present) if data else present[:0]
    label = "data" if len(rows) == len(present) else f"{len(rows):,} of {len(present):,} rows"
    ax.set_title(f"Fit at quantile {fit.quantile:g}: s = {fit.s:.3g}, df = {fit.df}")
    held = ", with the linear features at their means" if len(problem.linear) else ""
    ax.set_ylabel(partial.y_name + held)
    have_levels = tuple(bool(level_names(problem.features.schema, i)) for i in partial.features)
    draw = {
        (False,): _curve,
        (True,): _levels,
        (False, True): _curves_by_level,
        (False, False): _surface,
    }.get(have_levels, _against_fit)
    draw(ax, partial, rows, label if data else None, marks, style)
    add_legend(ax)
    return ax


def _curve(
    ax: Axes, partial: _PartialFit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    axis, (feature,) = partial.axis(0), partial.features
    x, centers = axis.position(partial.codes[:, feature]), partial.centers[:, feature]
    # A Laplacian peaks at its centres.
    grid = np.union1d(_grid(axis, CURVE_POINTS), centers)
    _draw_rows(ax, x[rows], partial.y[rows], label)
    name = f"quantile {partial.fit.quantile:g}"
    line = _draw_line(ax, axis.position(grid), partial.predict(grid), name, style)
    if marks:
        _draw_interpolated(ax, partial.fit, x, partial.y)
        ax.plot(
            axis.position(centers),
            np.full(len(centers), 0.015),
            "^",
            color=line.get_color(),
            markersize=6,
            markeredgewidth=0,
            transform=ax.get_xaxis_transform(),
            label="active centres",
        )
    axis.label(ax.xaxis)


def _levels(
    ax: Axes, partial: _PartialFit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    axis, (feature,) = partial.axis(0), partial.features
    x = axis.position(partial.codes[:, feature])
    x += np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
    _draw_rows(ax, x[rows], partial.y[rows], label)
    # One line, which a NaN breaks after each level.
    ends = np.add.outer(axis.position(axis.values), [-0.3, 0.3, np.nan]).ravel()
    name = f"quantile {partial.fit.quantile:g}"
    _draw_line(ax, ends, partial.predict(axis.values).repeat(3), name, style)
    if marks:
        _draw_interpolated(ax, partial.fit, x, partial.y)
    axis.label(ax.xaxis)


def _curves_by_level(
    ax: Axes, partial: _PartialFit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    axis, problem = partial.axis(0), partial.fit.problem
    (values, codes), factor = partial.codes[:, partial.features].T, partial.features[1]
    schema, x = problem.features.schema, axis.position(values)
    names = level_names(schema, factor)
    totals = np.bincount(codes.astype(np.int64), problem.sample_weight)
    shown = np.sort(np.argsort(-totals, kind="stable")[: min(_MOST_CURVES, (totals > 0).sum())])
    if len(others := rows[~np.isin(codes[rows], shown)]):
        _draw_rows(ax, x[others], partial.y[others], "other levels")
    for code in shown:
        seen = values[(codes == code) & (problem.sample_weight > 0)]
        grid = np.linspace(seen.min(), seen.max(), CURVE_POINTS)
        name = shortened(f"{schema.names[factor]}={names[code]}")
        line = _draw_line(ax, axis.position(grid), partial.predict(grid, code), name, style)
        own, color = rows[codes[rows] == code], line.get_color()
        ax.scatter(x[own], partial.y[own], point_size(rows), color=color, alpha=0.35, linewidths=0)
    if marks:
        _draw_interpolated(ax, partial.fit, x, partial.y)
    axis.label(ax.xaxis)


def _surface(
    ax: Axes, partial: _PartialFit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    axes = partial.axis(0), partial.axis(1)

    def positions(codes: Floats) -> list[Floats]:
        return [axis.position(codes[:, i]) for axis, i in zip(axes, partial.features, strict=True)]

    grids = [_grid(axis, SURFACE_POINTS) for axis in axes]
    heights = partial.predict(*map(np.ravel, np.meshgrid(*grids))).reshape(SURFACE_POINTS, -1)
    style.setdefault("levels", 14)
    surface = ax.contourf(axes[0].position(grids[0]), axes[1].position(grids[1]), heights, **style)
    ax.figure.colorbar(
        surface, ax=ax, label=f"quantile {partial.fit.quantile:g} of {partial.y_name}"
    )
    first, second = positions(partial.codes)
    points = ax.scatter(first[rows], second[rows], point_size(rows), partial.y[rows], label=label)
    edge = 0.4 if len(rows) <= 500 else 0.0  # thousands of white rings would hide the surface
    points.set(cmap=surface.cmap, norm=surface.norm, edgecolor="white", linewidth=edge)
    if marks:
        _draw_interpolated(ax, partial.fit, first, second, "darkorange")
        centers = positions(partial.centers)
        ax.plot(*centers, "x", color=ACCENT, markeredgewidth=1.5, label="active centres")
    axes[0].label(ax.xaxis)
    axes[1].label(ax.yaxis)


def _against_fit(
    ax: Axes, partial: _PartialFit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    fit = partial.fit
    y, weights = fit.problem.y, fit.problem.sample_weight
    fitted = y - fit.residual
    _draw_rows(ax, fitted[rows], y[rows], label)
    ends = np.quantile(fitted[weights > 0], [0, 1])
    below = np.average(fit.residual < 0, weights=weights)
    _draw_line(ax, ends, ends, f"{partial.y_name} = fit ({below:.0%} below)", style)
    if marks:
        _draw_interpolated(ax, fit, fitted, y)
    ax.set(xlabel=f"fitted quantile {fit.quantile:g}", ylabel=partial.y_name)


def _grid(axis: FeatureAxis, count: int) -> Floats:
    return np.linspace(axis.values[0], axis.values[-1], count)


def _draw_line(ax: Axes, x: Floats, y: Floats, label: str, style: dict) -> Line2D:
    defaults: dict = {"linewidth": 2, "label": label}
    return ax.plot(x, y, **defaults | normalize_kwargs(style, Line2D))[0]


def _draw_rows(ax: Axes, x: Floats, y: Floats, label: str | None) -> None:
    ax.scatter(x, y, s=point_size(x), color=MUTED, linewidths=0, label=label)


def _draw_interpolated(ax: Axes, fit: Fit, x: Floats, y: Floats, color: str = INK) -> None:
    rows = _thinned(fit, fit.interpolated)
    x, y = x[rows], y[rows]
    ax.scatter(x, y, s=48, facecolors="none", edgecolors=color, label="interpolated", zorder=3)


def _thinned(fit: Fit, rows: Ints) -> Ints:
    return rows[weighted_sample(fit.problem.sample_weight[rows], MOST_ROWS)]
