"""Coefficients along the path in the quantile."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from .. import validation
from .._types import Ints
from ..paths.problem import Problem
from ..paths.process import QuantilePath
from .axes import literal
from .coefficients import column_labels, draw_coefficients
from .style import CURVE_POINTS, MUTED, add_legend_on_top, prepare


def plot_process(
    process: QuantilePath,
    ax: Axes | None = None,
    *,
    features: Sequence[str | int] | None = None,
    labelled: int = 6,
) -> Axes:
    """Draw the slopes against the quantile, or the fit at some of the rows if there are none.

    A kernel's coefficients jump between neighbouring centres, so they would say little.

    Parameters
    ----------
    features : list of names or indices, optional
        The linear features to draw. The default is all of them.
    labelled : int
        How many slopes get a colour and a label, or at how many rows the fit is drawn.
    """
    problem, levels = process.problem, process.quantile
    linear = _linear_columns(problem, features)
    ax = prepare(ax)
    shown = np.unique(levels.searchsorted(np.linspace(levels[0], 1, CURVE_POINTS)))
    coef = process.all_coef_at(shown)
    # The fit is constant from each breakpoint to the next.
    x, steps = np.repeat(levels[shown], 2)[1:], np.repeat(np.arange(len(shown)), 2)[:-1]
    if len(linear):
        columns = linear[np.argsort(-abs(coef[:, linear]).sum(axis=0), kind="stable")]
        ax.axhline(0, color=MUTED, linewidth=0.8)
        draw_coefficients(ax, problem, x, coef[steps], columns, labelled)
        ax.set(ylabel="slope", title=f"Coefficients at lam = {process.lam:.3g}")
    else:
        centers = _typical_centers(problem, int(validation.check_nonnegative(labelled, "labelled")))
        assert problem.centers is not None
        fits = process.predict_coded(
            problem.X[problem.centers[centers]], process.intercept[shown], coef
        )
        for label, line in zip(column_labels(problem, centers), fits, strict=True):
            ax.plot(x, line[steps], linewidth=1.5, label=label)
        ax.set_ylabel(f"fitted quantile of {literal(problem.y_name)}")
        ax.set_title(f"The fit at lam = {process.lam:.3g}")
    ax.autoscale_view()
    ax.set(xlabel="quantile", xlim=(0, 1))
    add_legend_on_top([ax])
    return ax


def _typical_centers(problem: Problem, count: int) -> Ints:
    """The middle one of each of `count` equal runs of the candidates, which are sorted by x."""
    places = (np.arange(count) + 0.5) / count * len(problem.candidates)
    return problem.candidates[np.unique(places.astype(np.int64))]


def _linear_columns(problem: Problem, features: Sequence[str | int] | None) -> Ints:
    read = problem.column_features
    if features is None:
        return np.flatnonzero(read >= 0)
    coding = problem.features
    names = coding.schema.names
    wanted = coding.columns_of(validation.as_features(features, "features", names, len(names)))
    if not np.isin(wanted, read).all():
        raise ValueError(f"features must all enter the model linearly, unlike some of {features}")
    return np.flatnonzero(np.isin(read, wanted))
