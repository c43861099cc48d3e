"""Saved models, compact models and pictures."""

import pickle

import numpy as np
import pandas as pd
import pytest
from model_checks import checked_predictions
from sklearn.gaussian_process.kernels import Matern
from sklearn.model_selection import KFold

import kqpath
from kqpath import KernelQuantileRegressor, datasets

SAMPLE = datasets.example2(90, random_state=0)
FRAME, y = pd.DataFrame(SAMPLE.X, columns=["east", "north"]), pd.Series(SAMPLE.y, name="height")

pytestmark = pytest.mark.usefixtures("offscreen")


@pytest.fixture(scope="module")
def model():
    return KernelQuantileRegressor([0.9, 0.1, 0.5]).fit(FRAME, y)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"kernel": "matern"},
        {"quantile": [0.9, 0.1], "selection": "average"},
        {"penalty": "squared_norm", "selection": "sic"},
        {"quantile": [0.5], "terms": ["linear"]},
        {"s": 0.0, "bandwidth": 1.0},
    ],
    ids=str,
)
def test_a_saved_model_comes_back_whole(tmp_path, parameters):
    original = KernelQuantileRegressor(**parameters).fit(FRAME, y)
    original.save(tmp_path / "model.npz")
    loaded = kqpath.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(FRAME), original.predict(FRAME))
    assert loaded.score(FRAME, y) > -1e-3  # some of these fits are constants, but good ones
    np.testing.assert_equal(loaded.selection_results_, original.selection_results_)
    assert vars(loaded).keys() == vars(original).keys()
    assert loaded.get_params() == original.get_params()
    assert (str(loaded.summary()), str(loaded.path_)) == (
        str(original.summary()),
        str(original.path_),
    )


def test_a_kernel_function_must_be_given_again(tmp_path):
    original = KernelQuantileRegressor(kernel=Matern(0.7)).fit(FRAME, y)
    original.compact().save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="pass it again"):
        kqpath.load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="not the function"):
        kqpath.load(tmp_path / "model.npz", kernel=Matern(0.8))
    loaded = kqpath.load(tmp_path / "model.npz", kernel=Matern(0.7))
    np.testing.assert_array_equal(loaded.predict(FRAME), checked_predictions(original, FRAME, y))


def test_a_loaded_model_does_not_refit_with_another_splitter(tmp_path):
    KernelQuantileRegressor(cv=KFold(3)).fit(FRAME, y).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=r"cv must be.*KFold"):
        kqpath.load(tmp_path / "model.npz").fit(FRAME, y)


def test_a_compact_model_holds_only_its_active_centres(tmp_path):
    sample = datasets.example1(2000, random_state=0)
    full = KernelQuantileRegressor(bandwidth=0.2).fit(sample.X, sample.y)
    assert len(pickle.dumps(full.compact())) < 3000
    full.compact().save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 8000
    loaded = kqpath.load(tmp_path / "model.npz")
    expected = checked_predictions(full, sample.X, sample.y)
    np.testing.assert_array_equal(loaded.predict(sample.X), expected)
    assert len(loaded.summary().columns) == len(full.path_.at(full.s_).support)
    with pytest.raises(ValueError, match="compact"):
        loaded.plot()


def test_the_fan_chart_draws_the_predictions(model):
    ax = model.plot(features="north")
    line = next(line for line in ax.lines if line.get_label() == "quantile 0.1")
    rows = pd.DataFrame({"east": FRAME["east"].median(), "north": line.get_xdata()})
    np.testing.assert_allclose(line.get_ydata(), model.predict(rows)[:, 1])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("north", "height")


def test_the_surface_draws_the_chosen_quantile(model):
    ax = model.plot(quantile=0.9)
    assert ax.figure.axes[1].get_ylabel() == "height, quantile 0.9"
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), FRAME)
    with pytest.raises(ValueError, match="features holds 'west'"):
        model.plot(features="west")


def test_an_effect_is_the_partial_dependence(model):
    axes = model.plot_effects()
    grid, drawn = axes[0].lines[0].get_data()
    assert drawn[20] == pytest.approx(model.predict(FRAME.assign(east=grid[20]))[:, 0].mean())
    assert [ax.get_xlabel() for ax in axes] == ["east", "north"]


@pytest.mark.parametrize(
    "parameters", [{"kernel": "matern"}, {"selection": "sic"}, {"terms": "linear"}], ids=str
)
def test_the_selection_plot_has_a_line_for_each_bandwidth(parameters):
    model = KernelQuantileRegressor(**parameters).fit(FRAME, y)
    *lines, mark = model.plot_selection().lines
    table = model.selection_results_
    assert len(lines) == len(np.unique(table["bandwidth"]))
    assert min(line.get_ydata().min() for line in lines) == table["score"].min()
    assert mark.get_xdata()[0] == model.s_


def test_calibration_is_the_share_of_rows_below(model):
    new = datasets.example2(500, random_state=1)
    rows = pd.DataFrame(new.X, columns=FRAME.columns)
    quantiles, shares = model.plot_calibration(rows, new.y).lines[-1].get_data()
    assert list(quantiles) == [0.9, 0.1, 0.5]
    np.testing.assert_allclose(shares, (new.y[:, None] <= model.predict(rows)).mean(axis=0))


def test_rows_tied_with_a_curve_are_drawn_as_calibrated():
    rng = np.random.default_rng(0)
    X, response = rng.uniform(size=(500, 1)), rng.exponential(size=500) * (rng.random(500) > 0.6)
    model = KernelQuantileRegressor([0.1, 0.3]).fit(X, response)
    np.testing.assert_array_equal(model.plot_calibration().lines[-1].get_ydata(), [0.1, 0.3])


@pytest.mark.parametrize("kernel", ["auto", "gaussian"])
def test_effects_are_in_the_users_columns_from_the_most_important(kernel):
    rng = np.random.default_rng(0)
    soil, day = rng.choice(["clay", "sand", None], 150), rng.integers(0, 99, 150)
    frame = pd.DataFrame({"noise": rng.normal(size=150), "day": day.astype("M8[D]"), "soil": soil})
    response = 5.0 * (soil == "sand") + day / 50 + 0.1 * rng.standard_normal(150)
    model = KernelQuantileRegressor(kernel=kernel).fit(frame, response)
    importance = model.summary().importance
    assert list(importance) == ["soil", "day", "noise"]
    assert importance["day"] == pytest.approx(2 / 3, rel=0.2)  # of two uniform draws on [0, 2]
    axes = model.plot_effects()
    assert [ax.get_xlabel() for ax in axes] == list(importance)
    assert [text.get_text() for text in axes[0].get_xticklabels()] == ["clay", "sand", "missing"]
    heights = [segment[0, 1] for segment in axes[0].collections[0].get_segments()]
    np.testing.assert_allclose(heights - heights[0], [0, 5, 0], atol=0.1)
    assert model.plot().get_xlabel() == "soil"
    assert model.plot(features=["day", "soil"]).get_ylabel() == "soil"


def test_the_fan_chart_draws_confidence_bands():
    model = KernelQuantileRegressor().fit(FRAME[["east"]], y)
    replicates = model.bootstrap(10)
    ax = model.plot(replicates=replicates, level=0.8)
    band = next(item for item in ax.collections if item.get_label() == "80% confidence")
    limits = replicates.interval(pd.DataFrame({"east": ax.lines[0].get_xdata()}), 0.8)
    assert set(band.get_paths()[0].vertices[:, 1]) == set(np.ravel(limits))


def test_the_learned_models_selection_plot_follows_its_path(model):
    line, mark = model.plot_selection(0.1).lines
    np.testing.assert_array_equal(line.get_ydata(), model.path_[1].loss)
    assert mark.get_xdata()[0] == model.s_[1]


def test_the_learned_bandwidths_are_in_the_units_of_the_features(model):
    stretched = KernelQuantileRegressor().fit(FRAME.assign(north=1000 * FRAME["north"], c=1), y)
    np.testing.assert_allclose(stretched.bandwidth_, [*model.bandwidth_ * [1, 1000], np.inf], 1e-3)
