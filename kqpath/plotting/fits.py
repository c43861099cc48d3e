"""A fit over its data."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from .._types import Floats, Ints
from ..columns.terms import Dictionary
from ..paths.fit import Fit
from ..weighted import weighted_sample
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


def plot_fit(
    fit: Fit, ax: Axes | None = None, *, data: bool = True, marks: bool = True, **style: Any
) -> Axes:
    """Draw a curve for one feature, a surface for two, and otherwise y against the fit.

    Features in `linear` do not count. Beside a curve or a surface, they are held at their means.

    Parameters
    ----------
    data : bool
        Draw the training rows, or a sample of 4,000 if there are more.
    marks : bool
        Mark the active centres and the interpolated rows.
    **style
        For matplotlib's line (such as color or label), or its filled contours (such as cmap).
    """
    kernel = fit.problem.dictionary.terms[0]
    is_adjusted = len(fit.problem.linear) > 0 and kernel.width in (1, 2)
    fit = _at_linear_means(fit) if is_adjusted else fit
    ax, problem = prepare(ax), fit.problem
    present = np.flatnonzero(problem.sample_weight)
    rows = _thinned(fit, present) if data else present[:0]
    label = "data" if len(rows) == len(present) else f"{len(rows):,} of {len(present):,} rows"
    ax.set_title(f"Fit at quantile {fit.quantile:g}: s = {fit.s:.3g}, df = {fit.df}")
    has_centers = any(term.width for term in problem.dictionary.terms)
    draw = {1: _curve, 2: _surface}.get(problem.X.shape[1] * has_centers, _against_fit)
    draw(ax, fit, rows, label if data else None, marks, style)
    if is_adjusted and kernel.width == 1:
        ax.set_ylabel("y, with the linear features at their means")
    add_legend(ax)
    return ax


def _at_linear_means(fit: Fit) -> Fit:
    """The same fit and residuals, on the kernel's features alone."""
    problem, (kernel,) = fit.problem, fit.problem.dictionary.terms
    trend = problem.X[:, problem.linear] @ fit.linear_coef
    mean, names = np.average(trend, weights=problem.sample_weight), problem.feature_names
    problem = replace(
        problem,
        X=problem.X[:, kernel.features],
        y=problem.y - trend + mean,
        dictionary=Dictionary((replace(kernel, features=np.arange(kernel.width)),)),
        feature_names=names and tuple(names[feature] for feature in kernel.features),
        linear=problem.linear[:0],
    )
    return replace(fit, problem=problem, intercept=fit.intercept + mean, linear_coef=np.empty(0))


def _curve(ax: Axes, fit: Fit, rows: Ints, label: str | None, marks: bool, style: dict) -> None:
    x, y, centers = fit.problem.X[:, 0], fit.problem.y, _active_centers(fit)[:, 0]
    grid = np.union1d(_span(fit, 0, CURVE_POINTS), centers)  # a Laplacian peaks at its centres
    _draw_rows(ax, x[rows], y[rows], label)
    line = _draw_line(ax, grid, fit.predict(grid), f"quantile {fit.quantile:g}", style)
    if marks:
        on_curve = _thinned(fit, fit.interpolated)
        _draw_interpolated(ax, x[on_curve], y[on_curve])
        ax.plot(
            centers,
            np.full(len(centers), 0.015),
            "^",
            color=line.get_color(),
            markersize=6,
            markeredgewidth=0,
            transform=ax.get_xaxis_transform(),
            label="active centres",
        )
    ax.set(xlabel=(fit.problem.feature_names or ["x"])[0], ylabel="y")


def _surface(ax: Axes, fit: Fit, rows: Ints, label: str | None, marks: bool, style: dict) -> None:
    X, y = fit.problem.X, fit.problem.y
    mesh = np.meshgrid(_span(fit, 0, SURFACE_POINTS), _span(fit, 1, SURFACE_POINTS))
    heights = fit.predict(np.column_stack([axis.ravel() for axis in mesh]))
    style.setdefault("levels", 14)
    surface = ax.contourf(*mesh, heights.reshape(mesh[0].shape), **style)
    ax.figure.colorbar(surface, ax=ax, label=f"quantile {fit.quantile:g} of y")
    points = ax.scatter(X[rows, 0], X[rows, 1], point_size(rows), y[rows], label=label)
    edge = 0.4 if len(rows) <= 500 else 0.0  # thousands of white rings would hide the surface
    points.set(cmap=surface.cmap, norm=surface.norm, edgecolor="white", linewidth=edge)
    if marks:
        on_surface, centers = X[_thinned(fit, fit.interpolated)], _active_centers(fit)
        _draw_interpolated(ax, on_surface[:, 0], on_surface[:, 1], "darkorange")
        ax.plot(*centers.T, "x", color=ACCENT, markeredgewidth=1.5, label="active centres")
    names = fit.problem.feature_names or ("$x_1$", "$x_2$")
    ax.set(xlabel=names[0], ylabel=names[1])


def _against_fit(
    ax: Axes, fit: Fit, rows: Ints, label: str | None, marks: bool, style: dict
) -> None:
    y, weights = fit.problem.y, fit.problem.sample_weight
    fitted = y - fit.residual
    _draw_rows(ax, fitted[rows], y[rows], label)
    ends = np.quantile(fitted[weights > 0], [0, 1])
    below = np.average(fit.residual < 0, weights=weights)
    _draw_line(ax, ends, ends, f"y = fit ({below:.0%} below)", style)
    if marks:
        on_curve = _thinned(fit, fit.interpolated)
        _draw_interpolated(ax, fitted[on_curve], y[on_curve])
    ax.set(xlabel=f"fitted quantile {fit.quantile:g}", ylabel="y")


def _draw_line(ax: Axes, x: Floats, y: Floats, label: str, style: dict) -> Line2D:
    defaults: dict = {"linewidth": 2, "label": label}
    return ax.plot(x, y, **defaults | normalize_kwargs(style, Line2D))[0]


def _draw_rows(ax: Axes, x: Floats, y: Floats, label: str | None) -> None:
    ax.scatter(x, y, s=point_size(x), color=MUTED, linewidths=0, label=label)


def _draw_interpolated(ax: Axes, x: Floats, y: Floats, color: str = INK) -> None:
    ax.scatter(x, y, s=48, facecolors="none", edgecolors=color, label="interpolated", zorder=3)


def _thinned(fit: Fit, rows: Ints) -> Ints:
    return rows[weighted_sample(fit.problem.sample_weight[rows], MOST_ROWS)]


def _span(fit: Fit, feature: int, count: int) -> Floats:
    """Even values over a feature's range, or around its only value."""
    values = fit.problem.X[fit.problem.sample_weight > 0, feature]
    margin = 0.5 * (np.ptp(values) == 0)
    return np.linspace(values.min() - margin, values.max() + margin, count)


def _active_centers(fit: Fit) -> Floats:
    """The centres in use, of the terms that read every feature."""
    width = fit.problem.X.shape[1]
    terms = fit.problem.dictionary.take(fit.support).terms
    return np.vstack([np.empty((0, width)), *(t.centers for t in terms if t.width == width)])
