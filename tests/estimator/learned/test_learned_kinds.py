"""Kinds of data that the default model must get right, each against its known truth."""

import numpy as np
import pandas as pd
import pytest
from model_checks import LEVELS, checked_predictions, column, cover, fit, fit_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import TimeSeriesSplit

import kqpath


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def test_one_binary_feature_has_each_groups_band(rng):
    x = rng.integers(2, size=2000)
    band = fit(x, x + rng.normal(size=2000)).predict(column([0, 1]))
    assert_allclose(band, column([0, 1]) + norm.ppf(LEVELS), atol=0.15)


def test_only_linear_features_have_their_slope(rng):
    x = rng.normal(size=1000)
    model = fit(x, 2 * x + rng.normal(size=1000), linear=[0])
    assert_allclose(model.coef_["x0"], 2, atol=0.15)


@pytest.mark.parametrize("linear", [None, [1]])
def test_a_flag_on_three_rows_keeps_its_effect(rng, linear):
    X = np.column_stack([rng.normal(size=400), np.arange(400) < 3])
    model = fit(X, 500 * X[:, 1] + 5 * rng.normal(size=400), linear=linear)
    plain, flagged = model.predict([[0, 0], [0, 1]])
    assert_allclose(plain, 5 * norm.ppf(LEVELS), atol=1.5)
    assert_allclose(flagged, 500, atol=20)


@pytest.mark.parametrize("counts", [(80,), (300, 200, 170)])
def test_every_level_of_large_factors_has_its_effect(rng, counts):
    n = 20 * counts[0]
    codes = [rng.permutation(np.arange(n) % count) for count in counts]
    truth = sum(3 * rng.normal(size=count)[own] for count, own in zip(counts, codes, strict=True))
    X = np.transpose(codes).astype(str)
    model = fit(X, truth + rng.normal(size=n))
    assert np.abs(model.predict(X)[:, 1] - truth).mean() < 0.23 * np.sqrt(len(counts))
    seen, unseen = model.predict([X[0], ["new", *X[0, 1:]]])
    assert np.ptp(unseen) == pytest.approx(np.sqrt(10) * np.ptp(seen), rel=0.25)


def test_a_clean_wave_is_followed():
    x = np.linspace(0, 1, 120)
    between = (x[1:] + x[:-1]) / 2
    assert (
        np.abs(fit(x, np.sin(35 * x), 0.5).predict(column(between)) - np.sin(35 * between)).max()
        < 0.02
    )


def test_two_modes_leave_the_gap_empty(rng):
    x = rng.uniform(size=1000)
    model = fit(x, np.where(rng.uniform(size=1000) < x, 5, -5) + 0.5 * rng.normal(size=1000))
    grid = column(np.linspace(0.05, 0.95, 19))
    assert (model.cdf(grid, 3) - model.cdf(grid, -3)).mean() < 0.04
    assert np.abs(model.cdf(grid, 0) - (1 - grid[:, 0])).mean() < 0.05


def test_a_rare_tail_is_found_where_it_is_whatever_levels_are_listed(rng):
    x = rng.uniform(size=4000)
    y = 3 * ((x > 0.5) & (rng.uniform(size=4000) < 0.03)) + 0.3 * rng.normal(size=4000)
    alone = fit(x, y, 0.99).predict(column([0.2, 0.8]))
    assert_array_equal(alone, fit(x, y, [0.5, 0.9, 0.99]).predict(column([0.2, 0.8]))[:, 2])
    assert_allclose(alone, [0.7, 3.1], atol=0.3)


def test_the_paths_follow_a_skew_that_turns_round(rng):
    x, noise = rng.uniform(size=3000), rng.exponential(size=3000) - 1
    band = fit(x, np.where(x > 0.5, noise, -noise)).predict(column([0.2, 0.8]))
    right = -np.log1p(-np.array(LEVELS)) - 1  # one location and one scale would miss by 0.3
    assert_allclose(band, [-right[::-1], right], atol=0.17)


def test_rounded_values_have_smooth_centiles_and_centred_scores(rng):
    x = rng.uniform(size=2000)
    y = np.round(4 + 0.6 * x + 0.12 * rng.normal(size=2000), 1)
    model, grid = fit(x, y), np.linspace(0.1, 0.9, 50)
    smooth = model.predict(column(grid), smooth=True)
    assert np.abs(smooth - norm.ppf(LEVELS, 4 + 0.6 * grid[:, None], 0.12)).max() < 0.03
    assert np.isin(model.predict(column(grid)), y).all()
    assert abs(model.z_score(column(x), y).mean()) < 0.03
    assert_allclose(model.cdf([[0.5]], 4.3), norm.cdf(4.35, 4.3, 0.12), atol=0.04)


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_stay_below_the_whole(rng, whole):
    x = rng.normal(size=500)
    model = fit(x, whole * expit(2 + 1.5 * x + 0.5 * rng.normal(size=500)), [0.99, 1 - 1e-6])
    assert model.predict(column(np.linspace(-5, 5, 50))).max() <= whole
    assert model.predict([[0]])[0, 0] == pytest.approx(whole * expit(3.16), rel=0.01)


def test_a_stray_below_a_floor_does_not_lift_it(rng):
    x = rng.normal(size=600)
    y = np.maximum(x + 0.5 * rng.normal(size=600), 0)
    grid = column(np.linspace(-2, 2, 9))
    clean, spoiled = (fit(x, values).predict(grid) for values in (y, np.append(-999, y[1:])))
    assert spoiled.min() == 0
    assert_allclose(spoiled, clean, atol=0.1)
    assert_allclose(spoiled[:, 1], np.maximum(grid[:, 0], 0), atol=0.25)


def test_a_floor_leaves_a_linear_slope_whole(rng):
    x = rng.uniform(0, 4, 2000)
    model = fit(x, np.maximum(x + rng.normal(size=2000), 2), linear=[0])
    assert_allclose(model.coef_["x0"], 1, atol=0.15)
    assert_allclose(model.predict(column([0.5, 3.5]))[:, 1], [2, 3.5], atol=0.12)


@pytest.mark.parametrize("linear", [["firm", "t"], None])
def test_groups_that_x_names_have_bands_for_the_known_ones(rng, linear):
    firm, t = np.divmod(np.arange(30 * 24), 24)
    frame = pd.DataFrame({"firm": firm.astype(str), "t": t})
    y, again = 3 * rng.normal(size=30)[firm] + 0.1 * t + rng.normal(size=(2, len(t)))
    band = fit_frame(frame, y, groups=firm, linear=linear).predict(frame)
    assert cover(again, band) == pytest.approx(0.8, abs=0.05)


def test_few_groups_give_bands_that_cover_new_ones():
    rng, covers, groups = np.random.default_rng(0), [], np.repeat(np.arange(15), 12)
    for _ in range(30):
        x, grid = rng.uniform(size=180), np.linspace(0, 1, 9)
        y = x + rng.normal(size=15)[groups] + 0.5 * rng.normal(size=180)
        band = fit(x, y, [0.05, 0.95], groups=groups).predict(column(grid))
        covers.append(np.diff(norm.cdf(band, grid[:, None], np.hypot(1, 0.5))).mean())
    assert 0.87 <= np.mean(covers) <= 0.95


def test_rare_rows_of_a_long_tailed_cost_stay_among_the_costs_seen(rng):
    X = (rng.uniform(size=(1500, 8)) < 0.06) * 1.0
    y = np.exp(7 + 0.2 * X.sum(axis=1) + 1.3 * rng.normal(size=1500))
    rare = np.maximum(np.eye(8), np.roll(np.eye(8), 1, axis=0)) + np.roll(np.eye(8), 3, axis=0)
    upper = fit(X, y, 0.95).predict(rare)
    assert np.abs(np.log(upper) - (7.6 + 1.3 * norm.ppf(0.95))).max() < 1
    assert upper.max() < y.max()


def test_a_feature_far_from_zero_is_no_constant(rng):
    x = rng.integers(4, size=200).astype(float)
    y, grid = x**2 + rng.normal(size=200), column([0, 1, 2, 3])
    shifted = fit(x + 2459000.5, y).predict(grid + 2459000.5)
    assert_allclose(shifted, fit(x, y).predict(grid))
    assert_allclose(shifted[:, 1], [0, 1, 4, 9], atol=0.5)


def test_a_wide_table_finds_its_few_features_within_an_honest_band(rng, tmp_path):
    X = rng.normal(size=(700, 2000))
    y = 2 * X[:, 7] - 1.5 * X[:, 1900] + rng.normal(size=700)
    model = fit(X[:200], y[:200])
    band = model.predict(X[200:])
    assert np.abs(band[:, 1] - y[200:]).mean() < 1
    assert cover(y[200:], band) == pytest.approx(0.8, abs=0.08)
    model.compact().save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < X[:200].nbytes / 2


def test_an_effect_that_is_spread_over_many_features_is_found(rng):
    cause = rng.normal(size=400)
    X = 0.15 * cause[:, None] + rng.normal(size=(400, 1000))
    model = fit(X[:100], cause[:100] + 0.2 * rng.normal(size=100), 0.5)
    assert np.abs(model.predict(X[100:]) - cause[100:]).mean() < 0.4


def test_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr("kqpath.estimator.training._MOST_COLUMNS", 2)
    with pytest.raises(ValueError, match="3 columns, and the most is 2"):
        fit(np.eye(3), [1, 2, 3])


def test_rows_past_the_tunings_sample_still_count(rng, monkeypatch):
    monkeypatch.setattr("kqpath.estimator.learned.fitting._TUNING_ROWS", 150)
    X = np.column_stack([rng.uniform(size=3000), np.arange(3000) < 4])
    y = np.sin(6 * X[:, 0]) + 30 * X[:, 1] + 0.5 * rng.normal(size=3000)
    grid = np.column_stack([np.linspace(0, 1, 20), np.arange(20) % 2])
    errors = fit(X, y, 0.5).predict(grid) - np.sin(6 * grid[:, 0]) - 30 * grid[:, 1]
    assert np.abs(errors[::2]).mean() < 0.05
    assert np.abs(errors[1::2]).max() < 1


def test_a_rounded_response_keeps_the_effect_of_two_arms(rng):
    arm = rng.integers(2, size=3000)
    y = np.round(20 + 4.5 * rng.normal(size=3000)) + arm
    means = [y[arm == 0].mean(), y[arm == 1].mean()]
    assert_allclose(fit(arm, y).predict_mean(column([0, 1])), means, atol=0.1)


@pytest.mark.parametrize("decimals", [0, 3])
def test_survey_weights_on_discrete_rows_do_not_fit_noise(rng, decimals):
    X = np.column_stack([rng.integers(18, 80, 500), rng.integers(2, size=500)])
    weights = rng.lognormal(6, 0.7, 500).round(decimals)
    medians = fit(X, rng.integers(11, size=500), 0.5, sample_weight=weights).predict(X, smooth=True)
    assert medians.std() < 0.6
    assert medians.mean() == pytest.approx(5, abs=0.8)


@pytest.mark.parametrize("effect", [5, 500])
@pytest.mark.parametrize("options", [{}, {"groups": np.arange(400) // 4}], ids=["rows", "groups"])
def test_a_linear_flag_on_one_row_has_that_rows_effect(rng, effect, options):
    flag = np.arange(400) == 0
    y = rng.normal(size=400) + effect * flag
    model = fit(flag, y, 0.5, linear=[0], **options)
    assert model.coef_["x0"] == pytest.approx(y[0], abs=0.7)
    assert 0.5 < model.bootstrap(40).coef_table()["std_error"][0] < 2


def test_a_binary_response_has_its_chances_but_no_slopes(rng):
    x, y = rng.normal(size=100), np.arange(100) < 4
    model = fit(x, y, linear=[0])
    assert model.predict_mean(column(x)).mean() == pytest.approx(0.04, abs=0.02)
    assert set(model.predict(column(x), [0.5, 0.9999]).ravel()) == {0, 1}
    assert not hasattr(model, "coef_")


def test_a_few_open_intervals_do_not_explode():
    model = kqpath.KernelQuantileRegressor()
    model.fit([[1], [2], [3]], [15, -0.4, 0.2], censored=[0, 1, 1])
    assert 5 < model.predict([[1]]) < 60  # the only exact value is 15
    model.fit([[0], [1], [0], [0]], [1, 0, 0, 0.231], groups=[4, 2, 0, 2])
    assert abs(model.predict([[0]])) < 4
    assert 0.231 < model.predict([[0]], 0.9) < 4


def test_two_far_values_among_six_leave_finite_scores():
    y = [1e12, 1e12, -0.48, 0.07, -1, -0.3]
    assert np.isfinite(fit(np.arange(6), y).z_score(column(np.arange(6)), y)).all()


def test_a_linear_feature_beside_a_factor_survives_a_file(rng, tmp_path):
    frame = pd.DataFrame({"dose": rng.random(30), "site": rng.choice(list("xyz"), 30)})
    y = 5 * frame["dose"] + 3 * (frame["site"] == "x") + rng.normal(size=30)
    (model := fit_frame(frame, y, linear=["dose"])).save(tmp_path / "model.npz")
    expected = checked_predictions(model, frame, y)
    assert_array_equal(kqpath.load(tmp_path / "model.npz").predict(frame), expected)


def test_equal_rows_of_a_rare_flag_confirm_one_another(rng):
    flag = np.arange(400) < 4
    assert_allclose(
        fit(flag, np.where(flag, 8000, rng.normal(size=400)), 0.5).predict([[1]]), 8000, 0.01
    )


@pytest.mark.parametrize("n_levels", [2, 15])
def test_a_response_that_x_fixes_is_learned_from_its_equal_rows(n_levels):
    first, second = np.divmod(np.arange(24 * n_levels) % (2 * n_levels), 2)
    X, y = np.column_stack([first, second]).astype(str), 2.0 * first**2 + 2 * second
    assert_allclose(fit(X, y).predict(X), np.tile(y[:, None], 3), atol=0.5)


def test_a_floor_on_few_rows_of_many_levels_keeps_its_noise():
    for rng in map(np.random.default_rng, range(12)):
        codes, x = rng.integers(25, size=60), rng.uniform(size=(60, 1))
        y = np.maximum(
            rng.normal(size=25)[codes] + (x[:, 0] > 0.6) - 0.5 + 0.2 * rng.normal(size=60), 0
        )
        frame = pd.DataFrame({"site": pd.Categorical(codes), "x": x[:, 0]})
        assert np.sqrt(fit_frame(frame, y)._trained.model.location.noise) > 0.01


def test_sparse_crossed_factors_that_fix_y_are_learned(rng):
    first, second = rng.integers(300, size=1600), rng.integers(240, size=1600)
    X = np.column_stack([first, second]).astype(str)
    y = rng.normal(size=300)[first] + 0.7 * rng.normal(size=240)[second]
    band = fit(X[:600], y[:600]).predict(X[600:])
    assert np.abs(band[:, 1] - y[600:]).mean() < 0.4 * np.abs(y).mean()
    assert cover(y[600:], band) > 0.75  # most rows are fixed exactly, and always covered
    is_new = ~(np.isin(first[600:], first[:600]) & np.isin(second[600:], second[:600]))
    assert 0.7 < cover(y[600:][is_new], band[is_new]) < 0.9


@pytest.mark.parametrize("seed", [1, 2])
def test_a_rounded_y_that_one_of_two_large_factors_fixes_is_learned(seed):
    rng = np.random.default_rng(seed)
    first, idle = rng.integers(1250, size=3500) % 312, rng.integers(1000, size=3500)
    X, y = np.column_stack([first, idle]).astype(str), np.round(3 * rng.normal(size=2500))[first]
    assert np.abs(fit(X[:2500], y[:2500]).predict(X[2500:]) - y[2500:, None]).mean() < 0.05


@pytest.mark.parametrize(("n_levels", "noise"), [(30, 1.0), (200, 1.0), (200, 0.0)])
def test_a_new_level_has_the_spread_of_the_levels_where_the_noise_is_small(rng, n_levels, noise):
    levels, x = np.arange(2000) % n_levels, rng.uniform(size=2000)
    effects = rng.normal(size=n_levels)
    y = effects[levels] + noise * (0.1 + x) * rng.normal(size=2000)
    model = fit_frame(pd.DataFrame({"shop": pd.Categorical(levels), "x": x}), y)
    band = model.predict(pd.DataFrame({"shop": pd.Categorical([-1]), "x": [0.05]}))
    assert np.ptp(band) == pytest.approx(np.ptp(norm.ppf(LEVELS)) * effects.std(), rel=0.2)


def test_a_band_just_past_a_power_law_widens_on_the_logarithms_of_x(rng):
    x = np.exp(rng.uniform(0, 4, 150))
    low, _, high = fit(x, x**2.4 * np.exp(0.2 * rng.normal(size=150))).predict([[70]])[0] / 70**2.4
    assert 0.1 < low < 1 < high < 3


def test_an_idle_factor_leaves_the_band_of_biased_forecasts_alone(rng):
    frame = pd.DataFrame({"x": rng.normal(size=600), "idle": rng.choice(list("abc"), 600)})
    y = frame["x"] + np.arange(600) / 100 + 0.3 * rng.normal(size=600)
    with_idle, without = (
        fit_frame(X, y, cv=TimeSeriesSplit(4)).predict(X).mean(axis=0)
        for X in (frame, frame[["x"]])
    )
    assert_allclose(with_idle, without, atol=0.3)
    assert with_idle[1] > y.mean() + 0.5  # every fold forecast too low


def test_a_linear_feature_leaves_the_bands_of_crossed_factors_as_wide(rng):
    codes, z = rng.integers(200, size=(3, 1200)), rng.normal(size=1200)
    y = sum(rng.normal(size=200)[own] for own in codes) + z + 0.5 * rng.normal(size=1200)
    frame = pd.DataFrame({"z": z} | dict(zip("abc", map(pd.Categorical, codes), strict=True)))
    plain, linear = (fit_frame(frame, y, linear=names).predict(frame) for names in (None, ["z"]))
    assert np.ptp(linear, axis=1).mean() == pytest.approx(np.ptp(plain, axis=1).mean(), rel=0.07)
    assert np.ptp(linear, axis=1).mean() > 2.56 * 0.5  # the 80% band of the noise alone


def test_a_spread_that_follows_the_location_is_found_across_many_features(rng):
    X = rng.normal(size=(7500, 6))
    center = X.sum(axis=1) / np.sqrt(6)
    y = 3 * center + (0.1 + np.abs(center)) * rng.normal(size=7500)
    quiet = 1500 + np.flatnonzero(np.abs(center[1500:]) < 0.3)
    assert cover(y[quiet], fit(X[:1500], y[:1500]).predict(X[quiet])) == pytest.approx(
        0.8, abs=0.05
    )


@pytest.mark.parametrize(("n", "n_columns"), [(400, 250), (150, 250)])
def test_many_weak_effects_are_fitted_as_by_ridge_regression(rng, n, n_columns):
    X = rng.normal(size=(n + 500, n_columns))
    y = X @ rng.normal(size=n_columns) + 3 * rng.normal(size=len(X))
    band = fit(X[:n], y[:n]).predict(X[n:])
    ridge = RidgeCV([9], store_cv_results=True).fit(X[:n], y[:n])  # the true prior
    errors, reach = np.abs(ridge.predict(X[n:]) - y[n:]), np.quantile(ridge.cv_results_, 0.8) ** 0.5
    assert np.abs(band[:, 1] - y[n:]).mean() < 1.15 * errors.mean()
    assert cover(y[n:], band) == pytest.approx(np.mean(errors < reach), abs=0.08)


def test_a_formula_of_x_lies_within_its_own_band(rng):
    X = rng.normal(size=(300, 2))
    assert cover(X @ [1, 2], fit(X, X @ [1, 2], [0.001, 0.999]).predict(X)) > 0.98


def test_a_slope_is_found_where_the_deviations_differ_by_many_orders():
    rng, means = np.random.default_rng(22), np.where(np.arange(24) == 0, 350, 8)[:, None]
    counts = rng.poisson(means * rng.gamma(2, 0.5, (24, 1)), (24, 5))
    X = np.column_stack([rng.permutation(24), counts, counts.sum(axis=1)])
    model = fit(X, X[:, -1] / 5, 0.5, groups=np.arange(24) // 4, linear=[0])
    assert model.coef_["x0"] == pytest.approx(0, abs=0.1)


def test_a_slope_that_follows_the_effect_of_many_levels_is_found(rng):
    level, x = rng.integers(150, size=2500), rng.normal(size=2500)
    truth = rng.normal(size=150)[level] * (1 + 0.5 * x)
    frame = pd.DataFrame({"level": pd.Categorical(level), "x": x})
    model = fit_frame(frame[:1500], truth[:1500] + 0.1 * rng.normal(size=1500), 0.5)
    assert np.abs(model.predict(frame[1500:]) - truth[1500:]).mean() < 0.06


def test_a_long_trial_step_of_the_noise_does_not_overflow():
    rng = np.random.default_rng(498)
    inches = rng.normal(79, 3.5, 330).round().clip(69, 87)
    names = {name: (2000 * rng.random(330) ** 3).astype(int) for name in "ab"}
    X, metres = pd.DataFrame(names).astype("category").assign(x=inches), (0.0254 * inches).round(2)
    band = fit_frame(X[:300], metres[:300]).predict(X[300:])
    assert np.abs(band - metres[300:, None]).mean() < 0.005


@pytest.mark.parametrize("direction", [1, -1])
def test_a_band_widens_where_the_data_contradict_a_monotone_constraint(direction):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1400, 2))
    y = direction * (3 * X[:, 1] - 4 * X[:, 0]) + 0.1 * rng.normal(size=1400)
    band = fit_frame(X[:400], y[:400], monotonic_cst=[direction] * 2).predict(X[400:])
    # The best that the constraint allows is flat in the first feature, at its own quantiles.
    truth = direction * (3 * X[400:, [1]] - 2) + 4 * (np.array(LEVELS) - 0.5)
    assert np.abs(band - truth).max() < 0.3
