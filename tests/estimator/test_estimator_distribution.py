"""Any quantile, the cdf and z-scores from one fit."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from model_checks import checked_predictions
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import get_scorer, mean_absolute_error

import kqpath
from kqpath import KernelQuantileRegressor, datasets

TRAIN, NEW = (datasets.example1(n, "heteroscedastic_normal", n) for n in (600, 1000))


@pytest.fixture(scope="module")
def model():
    return KernelQuantileRegressor([0.9, 0.1]).fit(TRAIN.X, TRAIN.y)


def test_other_levels_agree_with_the_fitted_ones_and_never_cross(model):
    assert_array_equal(model.predict(NEW.X, quantile=[0.9, 0.1]), model.predict(NEW.X))
    apart = [model.predict(NEW.X, quantile=level) for level in np.linspace(0.001, 0.999, 40)]
    assert (np.diff(apart, axis=0) > 0).all()
    truth = NEW.true_quantile(NEW.X, 0.3)
    assert np.abs(model.predict(NEW.X, quantile=0.3) - truth).mean() < 0.2 * np.std(truth)


def test_the_cdf_inverts_the_prediction(model):
    for level in (0.001, 0.1, 0.42, 0.97):
        y = model.predict(NEW.X, quantile=level)
        assert_allclose(model.cdf(NEW.X, y), level, rtol=1e-6)
        assert_allclose(model.z_score(NEW.X, y), stats.norm.ppf(level), atol=1e-6)


def test_held_out_cdf_values_are_uniform(model):
    assert stats.kstest(model.cdf(NEW.X, NEW.y), "uniform").statistic < 0.08


def test_z_scores_rise_far_past_the_data(model):
    scores = [model.z_score(NEW.X[:1], y)[0] for y in TRAIN.y.max() + np.array([0, 5, 50])]
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def test_one_level_is_a_fitted_model_of_its_own(model):
    median = model.at_quantile(0.5)
    expected = checked_predictions(median, NEW.X, NEW.y)
    assert_array_equal(model.predict(NEW.X, quantile=0.5), expected)
    score = get_scorer("neg_mean_absolute_error")(median, NEW.X, NEW.y)
    assert score == -mean_absolute_error(NEW.y, expected)
    assert_allclose(clone(median).fit(TRAIN.X, TRAIN.y).predict(NEW.X), expected)
    assert model.at_quantile(0.1).path_ is model.path_[1]
    assert model.quantile == [0.9, 0.1]


def test_a_compact_saved_model_still_gives_everything(model, tmp_path):
    model.at_quantile(0.3).compact().save(tmp_path / "model.npz")
    loaded = kqpath.load(tmp_path / "model.npz")
    assert_array_equal(
        checked_predictions(loaded, NEW.X, NEW.y), model.predict(NEW.X, quantile=0.3)
    )
    assert_array_equal(loaded.at_quantile([0.9, 0.1]).predict(NEW.X), model.predict(NEW.X))
    assert_array_equal(loaded.z_score(NEW.X, NEW.y), model.z_score(NEW.X, NEW.y))


def test_the_sparse_model_serves_its_own_levels_and_says_what_to_fit_for_others():
    model = KernelQuantileRegressor([0.9, 0.1], bandwidth=0.5, s=2.0).fit(TRAIN.X, TRAIN.y)
    expected = checked_predictions(model, NEW.X, NEW.y)[:, 1]
    assert_array_equal(model.at_quantile(1 - 0.9).predict(NEW.X), expected)
    for call in (
        lambda: model.predict(NEW.X, quantile=0.5),
        lambda: model.at_quantile(0.5),
        lambda: model.cdf(NEW.X, NEW.y),
        lambda: model.z_score(NEW.X, NEW.y),
        lambda: model.predict_mean(NEW.X),
        lambda: model.sample(NEW.X),
    ):
        with pytest.raises(ValueError, match="default model"):
            call()


@pytest.mark.parametrize("level", [0, 1, 50, np.nan, []])
def test_a_bad_level_is_refused(model, level):
    with pytest.raises(ValueError, match="quantile"):
        model.predict(NEW.X, quantile=level)


@pytest.fixture(scope="module")
def claims():
    """Zero in a share of the rows that falls with x, and otherwise log-normal."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(4000, 1))
    y = (rng.uniform(size=4000) < 0.2 + 0.4 * x[:, 0]) * rng.lognormal(0, 1, 4000)
    return KernelQuantileRegressor().fit(x, y), np.array([[0.1], [0.5], [0.9]])


def test_means_and_shortfalls_are_the_truths_on_a_pile_and_a_long_tail(claims):
    model, x = claims
    chance = 0.2 + 0.4 * x[:, 0]
    shortfall = chance * np.exp(0.5) * stats.norm.sf(stats.norm.isf(0.05 / chance) - 1) / 0.05
    for between, truth in (((0, 1), chance * np.exp(0.5)), ((0.95, 1), shortfall)):
        means = model.predict_mean(x, between)
        assert means.mean() == pytest.approx(truth.mean(), rel=0.08)  # two standard errors
    assert (np.diff(model.predict_mean(x)) > 0.1).all()
    assert_array_equal(model.predict_mean(x, between=(0, 0.3)), 0)


def test_draws_agree_with_the_cdf_and_the_mean(claims):
    model, x = claims
    draws = model.sample(x, 200_000, random_state=0)
    for y in (0, 1, 10):
        assert_allclose((draws <= y).mean(axis=1), model.cdf(x, y), atol=0.004)
    assert_allclose(draws.mean(axis=1), model.predict_mean(x), rtol=0.025)
    assert np.abs(np.corrcoef(draws) - np.eye(3)).max() < 0.01
    assert_array_equal(model.sample(x, random_state=1), model.sample(x, 1, 1))
    assert model.sample(x).shape == (3, 1)


@pytest.mark.parametrize("between", [(0.5, 0.5), (0.9, 0.1), (0, 95), 0.9, ("a", "b"), (0, np.nan)])
def test_a_bad_range_is_refused(model, between):
    with pytest.raises(ValueError, match="between must be"):
        model.predict_mean(NEW.X, between)


@pytest.mark.parametrize("n", [0, 1.5])
def test_a_bad_number_of_draws_is_refused(model, n):
    with pytest.raises(ValueError, match="whole number of draws"):
        model.sample(NEW.X, n)


@pytest.mark.parametrize("convert", [np.array, pd.Series, pl.Series, pa.array, np.ndarray.tolist])
def test_a_duration_as_y_is_its_seconds(convert):
    X = np.random.default_rng(0).uniform(size=(40, 1))
    seconds = (600 * X[:, 0]).astype(int) + np.arange(40) % 7
    model = KernelQuantileRegressor().fit(X, convert((1000 * seconds).astype("m8[ms]")))
    expected = checked_predictions(KernelQuantileRegressor().fit(X, seconds), X, seconds)
    assert_allclose(model.predict(X), expected)
    assert_allclose(model.cdf(X, pd.Timedelta(minutes=5)), model.cdf(X, 300))
