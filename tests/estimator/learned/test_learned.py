"""The default model against known truths: hard inputs, invariances and held-out rows."""

import numpy as np
import pytest
from model_checks import LEVELS, checked_predictions, column, cover, fit
from scipy.ndimage import gaussian_filter1d
from scipy.stats import gamma, norm
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_limits

import kqpath


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def bumps():
    """More detail than the regression can follow, so that the experts are used."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2500, 2))
    truth = X[:, 0] + np.sin(30 * X[:, 0]) * np.sin(30 * X[:, 1])
    y = truth + 0.1 * rng.normal(size=len(X))
    model = fit(X[:1500], y[:1500])
    assert model._trained.model.location.experts is not None
    return X, y, truth, model


def test_fine_detail_is_followed_within_an_honest_band(bumps):
    X, y, truth, model = bumps
    band = model.predict(X[1500:])
    assert np.abs(band[:, 1] - truth[1500:]).mean() < 0.07
    assert cover(y[1500:], band) == pytest.approx(0.8, abs=0.05)


def test_curves_are_continuous_across_the_experts_and_the_edge(bumps):
    line = np.linspace([-0.1, 0.1], [1.1, 0.9], 40_000)
    steps = np.abs(np.diff(bumps[3].predict(line), axis=0))
    assert steps.max() < 2 * 30 * 1.5 / len(line)  # twice the truth's largest step
    assert steps.sum(axis=0).min() > 5  # the line crosses several bumps


def test_workers_and_blas_threads_change_nothing(bumps):
    X, y, _, model = bumps
    with threadpool_limits(2):
        other = fit(X[:1500], y[:1500], n_jobs=2)
    np.testing.assert_array_equal(other.predict(X), checked_predictions(model, X, y))


def test_a_saved_model_has_its_paths_again(bumps, tmp_path):
    X, y, _, model = bumps
    model.save(tmp_path / "model.npz")
    loaded = kqpath.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(X), checked_predictions(model, X, y))
    assert [path.quantile for path in loaded.path_] == LEVELS
    fits = [path.at(budget) for path, budget in zip(loaded.path_, model.s_, strict=True)]
    assert [fit.s for fit in fits] == pytest.approx(loaded.s_)
    assert [fit.loss for fit in fits] == pytest.approx(model.selection_results_["score"])
    assert max(fit.gap for fit in fits) < 1e-9


def test_a_file_does_not_grow_with_the_levels_of_a_factor(rng, tmp_path):
    codes = rng.integers(40, size=6000)
    y = rng.normal(size=40)[codes] + rng.normal(size=len(codes))
    model = fit(codes.astype(str), y)
    model.save(file := tmp_path / "model.npz")
    assert file.stat().st_size < 5 * 16 * len(y) + 1e5
    rows = codes[:50, None].astype(str)
    expected = checked_predictions(model, rows, y[:50])
    np.testing.assert_array_equal(kqpath.load(file).predict(rows), expected)


def test_weights_are_repeated_rows_in_any_order_and_units(rng):
    X, counts = rng.normal(size=(300, 3)), rng.integers(4, size=300)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * rng.normal(size=300)
    rows, scales = rng.permutation(np.repeat(np.arange(300), counts)), np.array([1e-6, 7, 1e9])
    weighted = fit(X, np.where(counts > 0, y, 1e6), sample_weight=counts).predict(X)
    repeated = fit((X[rows] * scales)[:, ::-1], 1e3 * y[rows] - 5).predict((X * scales)[:, ::-1])
    np.testing.assert_allclose((repeated + 5) / 1e3, weighted, atol=1e-7)


def test_survey_weights_are_no_licence_to_interpolate(rng):
    x = rng.uniform(0, 6, 200)
    y = np.cos(x) + 0.3 * rng.normal(size=200)
    model = fit(x, y, sample_weight=rng.uniform(500, 1500, 200))
    assert np.abs(model.predict(x[:, None])[:, 1] - np.cos(x)).mean() < 0.1


def test_a_table_of_counts_gives_each_groups_quantiles(rng):
    group = rng.integers(3, size=3000)
    y = rng.binomial(4, np.array([0.15, 0.5, 0.85])[group]).astype(float)
    expected = [np.quantile(y[group == g], [0.2, 0.8], method="lower") for g in range(3)]
    np.testing.assert_allclose(fit(group, y, [0.2, 0.8]).predict(column([0, 1, 2])), expected)


@pytest.mark.parametrize(("count", "wild"), [(5, 99999), (20, 99999), (20, -1e12), (20, 8)])
def test_wild_responses_leave_the_curve_in_place(rng, count, wild):
    x = rng.uniform(0, 6, 400)
    y = np.cos(x) + 0.2 * rng.normal(size=400)
    y[:count] = wild
    truth = np.cos(x) + 0.2 * norm.ppf(0.9)
    assert np.abs(fit(x, y, 0.9).predict(x[:, None]) - truth).max() < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_rare_values_that_are_the_quantile_are_kept(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=100), np.append(rng.uniform(size=98), [50, 60])
    np.testing.assert_allclose(fit(x, y, 0.995).predict(x[:, None]), 60, atol=2)


def test_far_values_that_the_features_foretell_are_not_wild(rng):
    X = rng.uniform(size=(600, 3))
    y = np.where(X[:, 0] > 0.93, 1000, 1) * np.exp(0.1 * rng.normal(size=600))
    medians = fit(X, y, 0.5).predict([[0.5, 0.5, 0.5], [0.98, 0.5, 0.5]])
    np.testing.assert_allclose(medians, [1, 1000], rtol=0.4)


def test_beyond_the_data_the_curve_levels_off_and_the_band_does_not_narrow(rng):
    x = rng.uniform(0, 10, 300)
    y = 10 * (1 - np.exp(-x / 3)) + 0.3 * rng.normal(size=300)
    band = fit(x, y).predict(column([10, 11, 15, 100, 1e12]))
    assert np.abs(band[:, 1] - 10 * (1 - np.exp(-10 / 3))).max() < 0.7
    assert (band[1:, 2] - band[1:, 0] >= band[0, 2] - band[0, 0]).all()


def test_an_exact_linear_formula_holds_beyond_the_data(rng):
    X = rng.normal(size=(100, 3))
    band = fit(X, X[:, 0] - 2 * X[:, 1]).predict([[8, -6, 0]])
    np.testing.assert_allclose(band, 20, atol=0.01)


def test_hours_that_happen_to_stay_below_100_may_pass_it(rng):
    x = rng.normal(size=100)
    hours = np.append([97, 99], (40 + 2 * x + 4 * rng.standard_t(2, 100).clip(-8, 8))[2:])
    assert fit(x, hours).cdf([[0]], 100)[0] < 0.999


def test_the_steep_start_of_a_growth_curve_is_followed(rng):
    def height(age):
        return 34 + 25 * (1 - np.exp(-1.5 * age)) + 110 / (1 + np.exp((7 - age) / 4))

    age = rng.uniform(0, 18, 400)
    model = fit(age, height(age) * (1 + 0.04 * rng.normal(size=400)), 0.97)
    assert model.predict([[0.25]])[0] == pytest.approx(height(0.25) * 1.075, abs=3)


def test_a_growth_chart_is_smooth_and_stays_open_where_rows_are_few(rng):
    age = np.append(rng.uniform(0, 18, 3000), rng.uniform(18, 22, 12))
    bmi = (16 + 0.015 * age**2) * np.exp(0.1 * rng.normal(size=len(age)))
    curves = fit(age, bmi, [0.9, 0.97]).predict(column(np.linspace(6, 22, 400)))
    assert np.diff(curves).min() > 0.7  # the truth is at least 1.15
    assert (np.diff(curves[:300], axis=0) > 0).all()


def test_a_sharp_peak_leaves_the_flat_parts_flat():
    data = kqpath.datasets.example1(1000, "heteroscedastic_normal", 1000)
    x = np.linspace(2.5, 6, 200)
    model = fit(data.X, data.y, 0.5)
    curve = model.predict(x[:, None])
    assert np.abs(np.diff(curve)).sum() < 1.5  # about one deviation of the noise, in all
    near = column(np.linspace(-1, 1, 21))
    assert np.abs(model.predict(near) - data.true_quantile(near, 0.5)).max() < 0.5


def test_floors_and_caps_are_met_exactly_and_never_passed(rng):
    x = rng.uniform(-3, 3, 600)
    model = fit(x, np.clip(2 * x + rng.normal(size=600), 0, 3))
    values = model.predict(column(np.linspace(-9, 9, 61)), [1e-6, 0.1, 0.5, 0.9, 1 - 1e-6])
    assert (values.min(), values.max()) == (0, 3)
    np.testing.assert_array_equal(model.predict(column([-2.5, 2.8])), [[0, 0, 0], [3, 3, 3]])
    np.testing.assert_array_equal(model.cdf(column([0, 0]), [-0.1, 3]), [0, 1])
    assert model.cdf([[0.0]], [0])[0] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("side", "share"), [(1, 0.2), (-1, 0.5), (-1, 0.85)])
def test_a_censored_response_has_the_chance_of_its_bound_and_the_true_tail(rng, side, share):
    X = rng.uniform(size=(4000, 2))
    center = 2 * np.sin(3 * X[:, 0]) + 2 * X[:, 1]
    latent = center[:2000] + 0.5 * rng.normal(size=2000)
    cap = np.quantile(latent, 1 - share)
    model = fit(X[:2000], side * np.minimum(latent, cap))
    chance = 1 - model.cdf(X, cap - 1e-9) if side > 0 else model.cdf(X, -cap)
    assert chance[:2000].mean() == pytest.approx(share, abs=0.015)
    tail = side * model.predict(X, 0.5 - side * 0.49)
    assert np.abs(tail - np.minimum(norm.ppf(0.01, center, 0.5), cap)).mean() < 0.15


def test_a_cost_is_never_negative(rng):
    x = rng.uniform(0, 1, 200)
    model = fit(x, rng.gamma(2, 0.01 + x))
    assert model.predict(column(np.linspace(-2, 2, 41)), 1e-4).min() >= 0
    inside = column([0.25, 0.5, 0.75])
    truth = gamma.ppf(LEVELS, 2, scale=0.01 + inside)
    np.testing.assert_allclose(model.predict(inside), truth, rtol=0.35)


def test_mostly_zero_y_has_a_zero_median_and_a_sound_tail(rng):
    X = rng.normal(size=(2000, 3))
    y = (rng.uniform(size=2000) > 0.84) * np.exp(rng.normal(size=2000))
    values = fit(X, y, [0.5, 0.98]).predict(X)
    assert not values[:, 0].any()
    assert np.abs(np.log(values[:, 1]) - norm.ppf(0.14 / 0.16)).mean() < 0.35


@pytest.mark.parametrize(("n", "d", "tail", "slack"), [(200, 1, 0.01, 0.015), (50, 5, 0.1, 0.05)])
def test_bands_on_few_rows_cover(rng, n, d, tail, slack):
    covers = []
    for _ in range(10):
        X = rng.uniform(size=(n + 1000, d))
        y = np.sin(5 * X[:, 0]) + (0.1 + X[:, 0]) * rng.normal(size=len(X))
        covers.append(cover(y[n:], fit(X[:n], y[:n], [tail, 1 - tail]).predict(X[n:])))
    assert np.mean(covers) == pytest.approx(1 - 2 * tail, abs=slack)


def test_an_interaction_is_found_among_200_features(rng):
    X = rng.normal(size=(1500, 200))
    truth = np.sin(2 * X[:, 0]) * X[:, 1]
    model = fit(X[:1000], truth[:1000] + 0.3 * rng.normal(size=1000), 0.5)
    assert np.abs(model.predict(X[1000:]) - truth[1000:]).mean() < 0.2
    assert set(np.argsort(model.bandwidth_)[:2]) == {0, 1}


def test_groups_give_bands_that_cover_new_groups(rng):
    groups = np.repeat(np.arange(300), 8)
    X = rng.normal(size=(300, 3))[groups] + 0.01 * rng.normal(size=(len(groups), 3))
    y = X[:, 0] + rng.normal(size=300)[groups] + 0.1 * rng.normal(size=len(groups))
    band = fit(X[:800], y[:800], groups=groups[:800]).predict(X[800:])
    assert cover(y[800:], band) == pytest.approx(0.8, abs=0.1)


def test_a_time_series_split_allows_for_a_trend_that_goes_on(rng):
    day = column(np.arange(480))
    y = 0.05 * day[:, 0] + 0.3 * rng.normal(size=480)
    band = fit(day[:420], y[:420], [0.05, 0.95], cv=TimeSeriesSplit()).predict(day[420:])
    assert cover(y[420:], band) > 0.8


def test_a_quiet_end_of_a_series_does_not_narrow_the_forecast(rng):
    day, covers = column(np.arange(360)), []
    noise = np.where(day[:, 0] < 200, 1.0, 0.05)
    for _ in range(20):
        drift = gaussian_filter1d(rng.normal(size=760), 20)[200:560]
        y = 2 * drift / drift.std() + noise * rng.normal(size=360)
        covers.append(cover(y[300:], fit(day[:300], y[:300], [0.05, 0.95]).predict(day[300:])))
    assert np.mean(covers) > 0.5  # scaled by the quiet end's errors, the bands cover a fifth


def test_bands_from_five_futures_cover_a_random_walk(rng):
    day, covers = column(np.arange(140)), []
    for y in rng.normal(size=(80, 140)).cumsum(axis=1):
        band = fit(day[:120], y[:120], [0.05, 0.95], cv=TimeSeriesSplit()).predict(day[120:])
        covers.append(cover(y[120:], band))
    assert np.mean(covers) == pytest.approx(0.9, abs=0.06)  # about two standard errors


def test_linear_terms_have_a_slope_for_each_quantile_and_extrapolate(rng):
    x = rng.uniform(-2, 2, 2000)
    dose = rng.uniform(size=2000) < 1 / (1 + np.exp(-1.5 * x))
    y = dose + np.sin(2 * x) + x + 0.3 * (1 + dose) * rng.normal(size=2000)
    model = fit(np.column_stack([dose, x]), y, linear=[0])
    np.testing.assert_allclose(model.coef_["x0"], 1 + 0.3 * norm.ppf(LEVELS), atol=0.1)
    low, high = model.predict([[0, 0.5], [50, 0.5]])
    np.testing.assert_allclose((high - low) / 50, model.coef_["x0"], rtol=1e-9)


@pytest.mark.parametrize("n", [1, 2, 30])
@pytest.mark.parametrize("value", [0.0, 7.0, -1e100])
def test_a_constant_is_predicted_as_it_is(rng, n, value):
    X = rng.normal(size=(n, 2))
    assert (fit(X, np.full(n, value)).predict(5 * X) == value).all()


@pytest.mark.parametrize("y", [[0, 1], [1e30, 1e30], [1e30, 2e30]])
def test_two_rows_of_which_one_has_all_the_weight_can_be_fitted(y):
    band = fit([0, 1], y, [0.001, 0.5], sample_weight=[1, 1e9]).predict([[1]])
    assert 0 <= band[0, 0] <= band[0, 1] <= 2 * y[1]
    assert band[0, 1] >= min(y)


def test_a_curve_without_noise_is_followed():
    x = np.linspace(0, 6, 500)
    between = column(x[1:] + x[:-1]) / 2
    assert np.abs(fit(x, np.sin(x)).predict(between) - np.sin(between)).max() < 0.01


def test_a_splitters_band_for_a_rough_series_is_as_wide_as_its_errors(rng):
    hours = np.arange(24 * 70)
    X = np.column_stack(np.divmod(hours, 24))
    y = np.sin(hours * np.pi / 12) + rng.normal(size=70)[X[:, 0]] + 0.02 * rng.normal(size=len(X))
    band = fit(X[: 24 * 60], y[: 24 * 60], cv=TimeSeriesSplit()).predict(X[24 * 60 :])
    # The last day's level is held, so an error is the difference of two days.
    assert np.ptp(band, axis=1).mean() == pytest.approx(2 * norm.ppf(0.9) * np.sqrt(2), rel=0.4)
