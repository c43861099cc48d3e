"""Censored responses: the model describes the true y."""

import numpy as np
import pytest
import sklearn
from model_checks import checked_predictions
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import d2_pinball_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kqpath
from kqpath import KernelQuantileRegressor

LEVELS = [0.1, 0.5, 0.75]
GRID = np.linspace(0.1, 0.9, 9)[:, None]


def times(n=1000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 1))
    true, limit = np.exp(np.sin(4 * X[:, 0]) + 0.5 * rng.normal(size=n)), rng.exponential(4, n)
    return X, np.minimum(true, limit), true > limit


def test_survival_times_have_their_true_quantiles_and_cdf():
    X, y, censored = times()
    model = KernelQuantileRegressor(LEVELS).fit(X, y, censored=censored)
    truth = np.sin(4 * GRID) + 0.5 * stats.norm.ppf(LEVELS)
    assert np.abs(np.log(model.predict(GRID)) - truth).mean() < 0.06
    assert_allclose(model.cdf(GRID, np.exp(truth[:, 1])), 0.5, atol=0.1)


def test_without_features_it_agrees_with_kaplan_and_meier():
    rng = np.random.default_rng(0)
    true, limit = rng.weibull(0.8, 3000), rng.exponential(2, 3000)
    y, censored = np.minimum(true, limit), true > limit
    model = KernelQuantileRegressor().fit(np.zeros((3000, 1)), y, censored=censored)
    expected, at = stats.ecdf(stats.CensoredData.right_censored(y, censored)).cdf, [0.1, 0.5, 1, 2]
    assert_allclose(model.cdf(np.zeros((4, 1)), at), expected.evaluate(at), atol=0.01)


def test_limits_on_both_sides_and_on_each_row_leave_slopes_and_their_intervals_right():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1500, 2))
    true = 2 * X[:, 0] + np.cos(5 * X[:, 1]) + 0.5 * rng.normal(size=1500)
    low, high = rng.choice([0, 0.5], 1500), rng.uniform(1.5, 3, 1500)
    codes = 1 * (true > high) - (true < low)
    model = KernelQuantileRegressor(LEVELS, linear=[0]).fit(X, true.clip(low, high), censored=codes)
    assert_allclose(model.coef_["x0"], 2, atol=0.2)
    table = model.bootstrap(199).coef_table(0.99)
    assert ((table["low"] < 2) & (table["high"] > 2)).all()
    assert_allclose(table["std_error"], 0.07, rtol=0.5)
    assert model.predict([[0, 0.6]])[0, 1] == pytest.approx(np.cos(3), abs=0.2)  # below all limits


@pytest.mark.parametrize(("side", "word"), [(1, "above"), (-1, "below")])
def test_the_summary_says_from_which_level_on_it_extrapolates(side, word):
    true = np.random.default_rng(0).normal(size=2000)
    y, censored = side * np.minimum(true, stats.norm.ppf(0.7)), side * (true > stats.norm.ppf(0.7))
    model = KernelQuantileRegressor().fit(np.zeros((2000, 1)), y, censored=censored)
    level = str(model.summary()).split(f"extrapolated {word} the level ")[1][:4]
    assert float(level) == pytest.approx(0.5 + 0.2 * side, abs=0.03)
    assert "extrapolated" in str(model.compact().summary())
    assert "extrapolated" not in str(model.fit(np.zeros((2000, 1)), y).summary())


def test_codes_of_zero_change_nothing_and_a_file_keeps_the_others(tmp_path):
    X, y, censored = times(100)
    model = KernelQuantileRegressor()
    expected = checked_predictions(model.fit(X, y), X, y)
    assert_array_equal(model.fit(X, y, censored=0 * y).predict(X), expected)
    model.fit(X, y, censored=censored).save(tmp_path / "model.npz")
    twin = kqpath.load(tmp_path / "model.npz")
    assert_array_equal(twin.bootstrap(19).interval(X), model.bootstrap(19).interval(X))


@pytest.mark.parametrize(
    ("codes", "options", "message"),
    [
        ([0, 2, 1], {}, "row 1 has 2"),
        ([0, np.nan, 1], {}, "censored"),
        (["alive", "dead", "dead"], {}, "censored"),
        ([0, 1], {}, "censored has 2"),
        ([1, -1, 1], {}, "no value of y is exact"),
        ([0, 1, 0], {"kernel": "gaussian"}, "sparse model cannot use censored"),
    ],
)
def test_bad_codes_are_refused(codes, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KernelQuantileRegressor(**options).fit(np.eye(3), [1, 2, 3], censored=codes)


def test_it_routes_through_pipelines_and_searches():
    X, y, censored = times(90)
    model = KernelQuantileRegressor().fit(X, y, censored=censored)
    expected = checked_predictions(model, X, np.exp(np.sin(4 * X[:, 0])))
    pipeline = make_pipeline(StandardScaler(), KernelQuantileRegressor())
    pipeline.fit(X, y, kernelquantileregressor__censored=censored)
    assert_allclose(pipeline.predict(X), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {}, cv=2, error_score="raise").fit(X, y, censored=censored)
    assert_allclose(search.predict(X), expected)


def test_a_search_scores_with_the_censoring():
    X, y, censored = times(300)
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(KernelQuantileRegressor(), {}, cv=2).fit(X, y, censored=censored)
    half = len(y) // 2
    fitted = KernelQuantileRegressor().fit(X[half:], y[half:], censored=censored[half:])
    score = fitted.score(X[:half], y[:half], censored=censored[:half])
    assert search.cv_results_["split0_test_score"] == pytest.approx([score])
    assert score > 0.1


@pytest.mark.parametrize(("low", "high"), [(0, np.inf), (0, 3), (1, 3)])
def test_the_score_on_censored_rows_is_that_on_their_true_values(low, high):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(20_000, 1))
    true = np.exp(np.sin(4 * X[:, 0]) + 0.3 * rng.normal(size=20_000))
    model = KernelQuantileRegressor(0.5).fit(X[:300], true[:300])
    y = true.clip(low, np.minimum(low + rng.exponential(3, 20_000), high))
    predictions = checked_predictions(model, X, true)
    expected = d2_pinball_score(true.clip(low, high), predictions.clip(low, high))
    assert model.score(X, y, censored=np.sign(true - y)) == pytest.approx(expected, abs=0.015)
    assert model.score(X, y) < expected - 0.1


def test_a_censored_test_row_hands_its_weight_to_those_above_it():
    X, y = np.arange(5.0)[:, None], np.array([1.0, 2, 2, 4, 7])
    model = KernelQuantileRegressor(0.5).fit(X, y)
    score = model.score(X, y, [1, 1, 2, 1, 3], censored=[0, 0, 1, 0, 0])
    assert score == pytest.approx(model.score(X, y, [1, 1, 0, 1.5, 4.5]))
    assert score > 0.1


def test_tied_times_agree_with_kaplan_and_meier():
    rng = np.random.default_rng(0)
    true, limit = np.ceil(rng.exponential(3, 2000)), rng.integers(1, 6, 2000)
    y, censored = np.minimum(true, limit), true > limit
    model = KernelQuantileRegressor().fit(np.zeros((2000, 1)), y, censored=censored)
    expected, at = stats.ecdf(stats.CensoredData.right_censored(y, censored)).cdf, [1, 2, 4]
    assert_allclose(model.cdf(np.zeros((3, 1)), at), expected.evaluate(at), atol=0.015)


@pytest.mark.parametrize(("side", "x", "level"), [(-1, 0.1, 0.1), (1, 0.9, 0.9)])
def test_a_log_normal_tail_is_continued_past_a_fixed_limit(side, x, level):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 1))
    true = np.exp(1 + X[:, 0] + 0.7 * rng.normal(size=2000))
    hidden = side * true > side * 4.5
    model = KernelQuantileRegressor(level).fit(
        X, np.where(hidden, 4.5, true), censored=side * hidden
    )
    truth, (value,) = np.exp(stats.norm.ppf(level, 1 + x, 0.7)), model.predict([[x]])
    assert value > 0
    assert abs(value - truth) < 0.4 * abs(truth - 4.5)  # of the way from the limit


@pytest.mark.parametrize("side", [1, -1])
def test_one_inspection_gives_the_share_that_had_failed(side):
    X, is_censored = np.random.default_rng(0).uniform(size=(300, 1)), np.arange(300) >= 20
    y = side * np.where(is_censored, 5.0, 3.0)
    chance = KernelQuantileRegressor().fit(X, y, censored=side * is_censored).cdf(X, side * 5.0)
    assert np.mean(chance if side > 0 else 1 - chance) == pytest.approx(20 / 300, abs=0.01)


def test_no_quantile_behind_a_detection_limit_is_negative():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 2))
    true = np.exp(1 + 2 * X[:, 0] + rng.normal(size=300))
    model = KernelQuantileRegressor([0.01, 0.1], linear=[0])
    assert model.fit(X, true.clip(7), censored=-1 * (true < 7)).predict(X).min() >= 0
    assert np.mean(true < model.predict(X, 0.9)) == pytest.approx(0.9, abs=0.05)


def test_the_summary_counts_the_rows_that_were_read_each_way():
    codes = np.repeat([0, 1, -1], [20, 7, 3])
    model = KernelQuantileRegressor().fit(np.zeros((30, 1)), np.arange(30) % 11, censored=codes)
    assert "exact: 20; as at least their value: 7; as at most their value: 3" in str(
        model.summary()
    )
