from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.contour import ContourSet
from matplotlib.dates import date2num
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import kqpath
from kqpath.datasets import example1, example2
from kqpath.solvers.lines import Lines

CURVE, SURFACE = example1(40, random_state=0), example2(40, random_state=0)


@pytest.fixture(autouse=True)
def _figures(offscreen):
    with plt.rc_context({"text.parse_math": False}):  # typesetting would take most of the time
        yield


@pytest.fixture(params=["solution_path", "squared_norm_path"])
def make_path(request):
    return getattr(kqpath, request.param)


def drawn(ax):
    return {artist.get_label(): artist for artist in [*ax.lines, *ax.collections, *ax.patches]}


def fit_at(path, x):
    return path.at(x) if path.penalty == "l1" else path.at(lam=x)


def test_lines_are_the_exact_coefficients_between_breakpoints_too(make_path):
    path = make_path(CURVE.X, CURVE.y, kernel="laplacian")
    _, ax = plt.subplots()
    assert path.plot(ax, labelled=3) is ax
    *lines, intercept, mark = ax.lines
    assert len(lines) == 3
    assert fit_at(path, mark.get_xdata()[0]).loss == pytest.approx(path.select().loss)
    for position, x in list(enumerate(intercept.get_xdata()))[::23]:
        fit = fit_at(path, x)
        assert_allclose(intercept.get_ydata()[position], fit.intercept, atol=1e-8)
        for line in lines:
            column = np.abs(CURVE.X - float(line.get_label().removeprefix("x = "))).argmin()
            assert_allclose(line.get_ydata()[position], fit.coef[column], atol=1e-8)


def test_the_default_range_holds_the_choice_and_not_the_far_end():
    path = kqpath.solution_path(CURVE.X, CURVE.y, bandwidth=1.0)
    ax = path.plot()
    assert ax.get_xscale() == "linear"
    assert path.select().s < ax.get_xlim()[1] < 1e-3 * path.s[-1]


@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_a_large_intercept_leaves_the_picture_to_the_coefficients(intercept):
    path = kqpath.solution_path(CURVE.X, CURVE.y + 1e4, bandwidth=1.0, intercept=intercept)
    ax = path.plot()
    (line,) = ax.figure.axes[1].lines
    assert_allclose(line.get_ydata()[-1], path.at(line.get_xdata()[-1]).intercept)
    points = np.vstack([each.get_xydata() for each in ax.lines[:-1]])
    shares = (ax.transData - ax.transAxes).transform(points[points[:, 1] != 0])
    assert ax.get_yscale() == "linear"
    assert (np.ptp(shares, axis=0) > 0.6).all()
    assert plt.gca() is ax


@pytest.mark.parametrize(
    ("function", "level", "size"), [("solution_path", 0.5, (4, 3)), ("quantile_path", 0.01, (7, 4))]
)
def test_the_legend_covers_no_curve(function, level, size):
    plt.rcParams["text.parse_math"] = True
    frame = pd.DataFrame({"x": CURVE.X[:, 0], "a name that is long": ["b", "c", "d", "e$^$"] * 10})
    path = getattr(kqpath, function)(frame, CURVE.y + 100, level, bandwidth=1.0, linear=[1])
    figure, ax = plt.subplots(figsize=size, layout="constrained")
    path.plot(ax)
    figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.x0 <= box.x0 < box.x1 <= ax.bbox.x1
    curves = [line for each in figure.axes for line in each.lines if len(line.get_xdata()) > 2]
    assert max(line.get_window_extent().y1 for line in curves) < box.y0


def test_a_date_and_a_factor_give_a_curve_for_each_level():
    days = np.datetime64("2021-03-01") + np.arange(40)
    frame = pd.DataFrame({"arm": ["a", "b"] * 20, "day": days})
    fit = kqpath.solution_path(frame, CURVE.y, bandwidth=[1.0, 1e6], max_df=8).breakpoint(-1)
    ax = fit.plot()
    x, heights = drawn(ax)["arm=b"].get_data()
    assert_allclose(x[[0, -1]], date2num(days[[1, -1]]))
    assert_allclose(heights[[0, -1]], fit.predict(frame)[[1, -1]])
    assert ax.get_xlabel() == "day"


def test_a_factor_alone_gives_a_mark_for_each_level():
    arms, y = pd.Series(["b", "a", "a", "a", "b", "b"], name="arm"), [5, 1, 2, 3, 6, 7]
    ax = kqpath.solution_path(arms, y, bandwidth=1.0).breakpoint(-1).plot()
    assert [text.get_text() for text in ax.get_xticklabels()] == ["a", "b"]
    assert_allclose(drawn(ax)["quantile 0.5"].get_ydata()[::3], [2, 6])


def test_linear_columns_are_labelled_by_name():
    frame = pd.DataFrame(SURFACE.X, columns=["dose", "age"])
    ax = kqpath.solution_path(frame, SURFACE.y, kernel="precomputed").plot()
    assert {"dose", "age"} <= drawn(ax).keys()


def test_a_slope_is_named_in_the_path_and_taken_out_of_the_fit():
    frame = pd.DataFrame({"dose": np.arange(40) % 2, "age": CURVE.X[:, 0]})
    path = kqpath.solution_path(frame, CURVE.y + 50 * frame["dose"], linear=["dose"])
    line, fit = drawn(path.plot())["dose"], path.select()
    assert_allclose(line.get_ydata()[-1], path.at(line.get_xdata()[-1]).linear_coef[0])
    ax = fit.plot()
    ages, heights = drawn(ax)["quantile 0.5"].get_data()
    assert ax.get_xlabel() == "age"
    assert_allclose(heights, fit.predict(pd.DataFrame({"dose": 0.5, "age": ages})))
    assert np.ptp(np.asarray(drawn(ax)["data"].get_offsets())[:, 1]) < 25


def test_the_process_draws_each_slope_against_the_quantile():
    frame = pd.DataFrame(SURFACE.X, columns=["dose", "age"])
    process = kqpath.quantile_path(frame, SURFACE.y, 0, kernel="precomputed")
    assert {"dose", "age"} <= drawn(process.plot()).keys()
    lines = drawn(process.plot(features=["age"]))
    assert "dose" not in lines
    for level, slope in lines["age"].get_xydata()[::2]:
        assert slope == process.at(level).coef[1]


def test_a_kernel_process_draws_the_fit_at_some_rows_and_has_no_slopes():
    process = kqpath.quantile_path(CURVE.X, CURVE.y, 0.01, intercept="free")
    lines = process.plot(labelled=3).lines
    assert len(lines) == 3
    for line in lines:
        row = np.abs(CURVE.X - float(line.get_label().removeprefix("x = "))).argmin()
        for level, height in line.get_xydata()[::14]:
            assert height == pytest.approx(process.at(level).predict(CURVE.X)[row])
    with pytest.raises(ValueError, match="linearly"):
        process.plot(features=[0])


def test_axes_turn_logarithmic_only_over_decades():
    path = kqpath.solution_path(CURVE.X, CURVE.y, bandwidth=1.0)
    assert path.s[-1] > 1e6
    whole, start = path.plot(max_s=np.inf), path.plot(max_s=10)
    assert (whole.get_xscale(), whole.get_yscale()) == ("symlog", "symlog")
    assert (start.get_xscale(), start.get_yscale()) == ("linear", "linear")
    assert_allclose(start.lines[0].get_xdata()[[0, -1]], [0, 10])


@pytest.mark.parametrize("limits", [{}, {"max_df": 20}])
def test_criterion_marks_the_choice_and_the_range(make_path, limits):
    path = make_path(CURVE.X, CURVE.y, bandwidth=0.7)
    ax, fit = path.plot_criterion("sic", **limits), path.select("sic", **limits)
    positions = path.s if path.penalty == "l1" else path.lam
    x, y = ax.lines[-1].get_xydata()[0]
    assert_allclose([x, y], [positions[fit.selection.index], fit.selection.value])
    assert ax.get_ylim()[0] < y < ax.get_ylim()[1]
    span = drawn(ax)["searched range"]
    assert_allclose(span.get_x() + span.get_width(), positions[fit.selection.last])


def test_many_breakpoints_are_thinned_and_keep_their_extremes():
    count = 10**5
    s = np.r_[0, np.geomspace(1e-2, 1e6, count - 1)]
    loss = 1 / (1 + s)
    loss[76_543] = 5
    columns = np.arange(count) // 20 % 40
    coef = sparse.csr_array((s, columns, np.arange(count + 1)))
    flat = {"lam": loss, "df": np.ones(count, int), "intercept": np.zeros(count)}
    small = kqpath.solution_path(CURVE.X, CURVE.y, max_df=2)
    path = replace(small, s=s, loss=1 / (1 + s), coefs=Lines.of(coef), **flat)
    blank = {"lines": Lines.of(sparse.csr_array((count, 40))), "n_released": np.zeros(count, int)}
    path = replace(path, duals=path.duals._replace(**blank))
    assert len(path.plot(max_s=np.inf).lines[0].get_xdata()) <= 800
    values = path.plot_criterion(lambda *_: loss, max_df=2).lines[0].get_ydata()
    assert len(values) < 1000
    assert (values.min(), values.max()) == (loss.min(), 5)


def test_no_tick_crowds_zero():
    path = kqpath.solution_path(CURVE.X, 300 * CURVE.y, bandwidth=1.0)
    ticks = path.plot().get_yticks()
    assert np.abs(ticks[ticks != 0]).min() == 1000


def test_curve_with_its_marks(make_path):
    fit = make_path(pd.DataFrame({"dose": CURVE.X[:, 0]}), CURVE.y, 0.3).select()
    ax = fit.plot(color="green", lw=1)
    artists = drawn(ax)
    x, y = artists["quantile 0.3"].get_data()
    assert_allclose(y, fit.predict(x))
    assert_array_equal(artists["active centres"].get_xdata(), CURVE.X[fit.support, 0])
    assert_array_equal(artists["interpolated"].get_offsets()[:, 1], CURVE.y[fit.interpolated])
    assert (ax.get_xlabel(), artists["quantile 0.3"].get_color()) == ("dose", "green")


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_a_named_response_labels_every_kind_of_fit(make_path, series):
    y = series(CURVE.y).rename("cost in $")
    curve, surface, wide = (
        make_path(X, y, bandwidth=1.0, max_df=4).breakpoint(-1).plot()
        for X in (CURVE.X, SURFACE.X, np.c_[CURVE.X, SURFACE.X])
    )
    assert curve.get_ylabel() == wide.get_ylabel() == r"cost in \$"
    assert surface.figure.axes[1].get_ylabel() == r"quantile 0.5 of cost in \$"
    assert make_path(CURVE.X, series(CURVE.y), max_df=4).select().plot().get_ylabel() == "y"


def test_the_process_and_the_lasso_name_the_response_too():
    y = pd.Series(CURVE.y, name="cost")
    assert kqpath.quantile_path(CURVE.X, y, 0.01).plot().get_ylabel() == "fitted quantile of cost"
    assert kqpath.lasso_path(SURFACE.X, y).select().plot().get_ylabel() == "cost"
    assert kqpath.QuantileLasso().fit(SURFACE.X, y).fit_.plot().get_ylabel() == "cost"


def test_several_fits_share_axes():
    ax = kqpath.solution_path(CURVE.X, CURVE.y, 0.1).at(5).plot(marks=False)
    kqpath.solution_path(CURVE.X, CURVE.y, 0.9).at(5).plot(ax, data=False, marks=False)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["data", "quantile 0.1", "quantile 0.9"]


def test_surface():
    fit = kqpath.solution_path(SURFACE.X, SURFACE.y).at(20)
    assert fit.plot(data=False, marks=False).get_legend() is None
    ax = fit.plot()
    assert isinstance(ax.collections[0], ContourSet)
    assert_array_equal(drawn(ax)["active centres"].get_xydata(), SURFACE.X[fit.support])


@pytest.mark.parametrize(("width", "kernel"), [(3, "gaussian"), (2, "precomputed")])
def test_other_inputs_show_y_against_the_fit(width, kernel):
    X = np.column_stack([SURFACE.X, CURVE.X])[:, :width]
    fit = kqpath.solution_path(X, SURFACE.y, kernel=kernel).at(2)
    points = drawn(fit.plot())["data"].get_offsets()
    assert_allclose(points, np.column_stack([fit.predict(X), SURFACE.y]), atol=1e-12)


def test_many_rows_are_sampled_and_rows_of_no_weight_left_out():
    data, weights = example1(12_000, random_state=0), np.arange(12_000) % 2
    y = np.where(weights, data.y, 1e6)
    fit = kqpath.solution_path(
        data.X, y, bandwidth=1.0, centers=10, max_df=2, sample_weight=weights
    ).select()
    points = drawn(fit.plot())["4,000 of 6,000 rows"].get_offsets()
    assert len(points) == 4000
    assert points[:, 1].max() < 20


@pytest.mark.parametrize(
    ("X", "y", "options"),
    [
        (CURVE.X, np.full(40, 7.0), {"intercept": "free"}),
        (SURFACE.X, np.zeros(40), {}),
        (np.ones((15, 2)), np.arange(15.0), {}),
        ([1.0], [2.0], {}),
        (CURVE.X, CURVE.y, {"max_s": 0}),
        (CURVE.X + 1.7e9, CURVE.y * 2.0**-40, {}),
    ],
)
def test_degenerate_paths_render_without_warnings(make_path, X, y, options):
    path = make_path(X, y, **options)
    figure, axes = plt.subplots(1, 3, figsize=(4, 1.2))  # small, for few ticks
    path.plot(axes[0]), path.plot_criterion("sic", axes[1]), path.select().plot(axes[2])
    figure.draw_without_rendering()
    assert all(np.isfinite(ax.axis()).all() and ax.has_data() for ax in axes)
