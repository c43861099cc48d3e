"""Centile charts, worm plots, coefficient plots and effects draw what the model says."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kqpath
from kqpath import KernelQuantileRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.uniform(0, 10, 600), "sex": RNG.choice(["boy", "girl"], 600)})
y = X["age"] + 3 * (X["sex"] == "boy") + RNG.normal(size=600)

pytestmark = pytest.mark.usefixtures("offscreen")


@pytest.fixture(scope="module")
def model():
    return KernelQuantileRegressor([0.97, 0.03, 0.5]).fit(X, y)


def test_each_level_has_its_own_labelled_centiles_and_rows(model):
    for ax, sex in zip(model.plot(by="sex"), ["boy", "girl"], strict=True):
        assert ax.get_title() == f"sex: {sex}"
        ages, median = ax.lines[1].get_data()
        assert_allclose(median, model.predict(pd.DataFrame({"age": ages, "sex": sex}), 0.5))
        assert [text.get_text() for text in ax.texts] == ["P3", "P50", "P97"]
        assert ax.texts[1].xy == pytest.approx((ages[-1], median[-1]))
        assert len(ax.collections[-1].get_offsets()) == (X["sex"] == sex).sum()


def test_a_worm_shows_a_bias_only_where_it_is(model):
    axes = model.plot_calibration(X, y + (X["age"] > X["age"].median()), by="age")
    assert_allclose([ax.lines[0].get_ydata().mean() for ax in axes], [0, 0, 1, 1], atol=0.25)


def test_the_worms_of_floored_and_censored_rows_stay_level():
    limits = np.random.default_rng(1).uniform(5, 15, 600)
    model = KernelQuantileRegressor().fit(X, y.clip(4, limits), censored=y > limits)
    for ax in model.plot_calibration(by="sex"):
        assert np.abs(ax.lines[0].get_ydata()).mean() < 0.12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "height"}, "by"),
        ({"by": ["age", "sex"]}, "one column"),
        ({"by": "sex", "features": "sex"}, "other than"),
        ({"by": "sex", "ax": 1}, "takes axes"),
        ({"by": "sex", "axes": [1]}, "each of the 2"),
    ],
)
def test_bad_panels_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.plot(**options)


def test_each_coefficient_is_drawn_against_the_rising_quantiles():
    replicates = KernelQuantileRegressor([0.9, 0.1], linear=[0, 1]).fit(X, y).bootstrap(10)
    (ax,), (low, high) = replicates.plot("sex", 0.8), replicates.coef_interval(0.8)
    assert ax.get_title() == "sex=girl"
    assert_array_equal(ax.lines[0].get_ydata(), replicates.estimator.coef_["sex=girl"][::-1])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*low["sex=girl"], *high["sex=girl"]}
    with pytest.raises(ValueError, match="'height'"):
        replicates.plot("height")


def test_no_panel_of_effects_is_empty():
    rare = X.assign(flag=(X.index < 2) * 1.0, marked=np.where(X.index % 3, 1, np.nan), same=7)
    for ax in KernelQuantileRegressor().fit(rare, y).plot_effects(features=list(rare)):
        lengths = [np.ptp(line.get_xdata()) for line in ax.lines] or [
            np.ptp(mark[:, 0]) for mark in ax.collections[0].get_segments()
        ]
        assert min(lengths) > 0


def test_names_are_shown_as_written():
    name = "spend_$_per_$"
    frame = pd.DataFrame({name: X["age"], "_z": np.arange(len(X)) % 2})
    model = KernelQuantileRegressor(linear=["_z"]).fit(frame, pd.Series(y, name=name))
    drawn = [model.plot(features=name), model.plot(), model.plot_effects(features=name)[0]]
    for ax in [*drawn, *model.bootstrap(19).plot()]:
        ax.figure.canvas.draw()
    assert drawn[0].get_xlabel() == drawn[0].get_ylabel() == r"spend_\$_per_\$"
    legend = kqpath.solution_path(frame, y, linear=["_z"], max_df=5).plot().get_legend()
    assert any(text.get_text().endswith("_z") for text in legend.get_texts())


def test_the_worm_of_whole_months_with_censoring_is_level():
    rng = np.random.default_rng(0)
    true, limit = np.ceil(rng.exponential(3, 3000)), rng.integers(1, 6, 3000)
    model = KernelQuantileRegressor().fit(
        np.zeros((3000, 1)), np.minimum(true, limit), censored=true > limit
    )
    assert abs(model.plot_calibration(by=0)[0].lines[0].get_ydata().mean()) < 0.03


def test_the_band_of_a_worm_allows_for_groups():
    rng, groups = np.random.default_rng(0), np.arange(2000) // 20
    X, z = np.zeros((2000, 1)), rng.normal(size=100)[groups] + rng.normal(size=2000)
    model = KernelQuantileRegressor().fit(X, z, groups=groups)
    heights = [
        np.abs(axes[0].collections[0].get_paths()[0].vertices[:, 1]).min()
        for axes in (
            model.plot_calibration(X, z, by=0),
            model.plot_calibration(X, z, by=0, groups=groups),
            model.plot_calibration(by=0),
        )
    ]
    # Two normal values of correlation 1/2 have signs of correlation 1/3.
    assert_allclose(np.divide(heights[1:], heights[0]), np.sqrt(1 + 19 / 3), rtol=0.2)
