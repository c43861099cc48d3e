"""Forecasts from dates, each against its known truth."""

import numpy as np
import pandas as pd
import pytest
from model_checks import LEVELS, checked_predictions, cover, fit_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.model_selection import TimeSeriesSplit

import kqpath

SCORES = norm.ppf(LEVELS)


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def dates(n, step="D", start="2020", repeats=1):
    return pd.DataFrame({"date": pd.date_range(start, periods=n, freq=step).repeat(repeats)})


def shops(rng, n=180):
    X = dates(n, "W", repeats=4).assign(shop=np.tile(list("abcd"), n))
    truth = (np.array([100, 200, 150, 50]) + np.outer(np.arange(n), [1.2, -0.5, 0, 0.3])).ravel()
    return X, truth, truth + 4 * rng.normal(size=4 * n)


def test_a_date_brings_its_trend_its_year_and_its_week(rng):
    days = np.arange(4 * 365)
    truth = 0.004 * days + 2 * np.sin(2 * np.pi * days / 365.25) + (days % 7 < 2)
    frame = pd.DataFrame({"day": pd.Timestamp("2020-01-04") + pd.to_timedelta(days, "D")})
    model = fit_frame(frame[:1095], truth[:1095] + 0.3 * rng.normal(size=1095))
    assert np.abs(model.predict(frame[1095:])[:, 1] - truth[1095:]).mean() < 0.1


def test_a_time_brings_its_daily_season(rng):
    hours = np.arange(24 * 12)
    truth = np.exp(np.cos(2 * np.pi * hours / 24))
    frame = pd.DataFrame({"time": pd.Timestamp("2020-01-04") + pd.to_timedelta(hours, "h")})
    model = fit_frame(frame[:240], truth[:240] + 0.1 * rng.normal(size=240))
    assert np.abs(model.predict(frame[240:])[:, 1] - truth[240:]).mean() < 0.06


def test_the_forecast_of_a_random_walk_widens_like_its_truth():
    frame, widths = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=360)}), []
    for y in np.random.default_rng(0).normal(size=(6, 300)).cumsum(axis=1):
        widths.append(np.ptp(fit_frame(frame[:300], y).predict(frame.iloc[[309, 359]]), axis=1))
    assert_allclose(np.mean(widths, axis=0), 2 * norm.ppf(0.9) * np.sqrt([10, 60]), rtol=0.3)


@pytest.mark.parametrize("growth", ["straight", "exponential"])
def test_a_trend_goes_on_in_its_own_form(rng, growth):
    frame, months = (
        pd.DataFrame({"day": pd.date_range("2015", periods=120, freq="MS")}),
        np.arange(120),
    )
    truth = 10 + 0.8 * months if growth == "straight" else 10 * np.exp(months / 40)
    noise = rng.normal(size=120) * (1 if growth == "straight" else 0.03 * truth)
    forecast = fit_frame(frame[:84], (truth + noise)[:84], 0.5).predict(frame[84:])
    assert_allclose(forecast, truth[84:], rtol=0.04)


def test_a_monotone_date_has_no_seasons_and_keeps_its_trend(rng):
    frame, days = pd.DataFrame({"day": pd.date_range("2020", periods=1000)}), np.arange(1000)
    y = days / 100 + (days % 7 == 0) + 0.2 * rng.normal(size=1000)
    band = fit_frame(frame[:800], y[:800], monotonic_cst=[1]).predict(frame)
    assert np.diff(band, axis=0).min() > -1e-12
    assert band[-1, 1] == pytest.approx(10, abs=0.4)


def test_the_band_of_weather_stops_widening(rng):
    X, swings = dates(3000, "h"), lfilter([1], [1, -0.97], rng.normal(size=3000))
    y = 60 + 8 * np.sin(2 * np.pi * np.arange(3000) / 24) + swings
    widths = np.ptp(fit_frame(X[:2800], y[:2800]).predict(X[2800:]), axis=1)
    assert_allclose(widths[[0, -1]], np.ptp(SCORES) / np.sqrt([1, 1 - 0.97**2]), rtol=0.35)


def test_a_weekend_has_its_own_hours(rng):
    X, hours = dates(24 * 49, "h"), np.arange(24 * 49)
    truth = np.cos(2 * np.pi * hours / 24) * np.where(X["date"].dt.day_of_week > 4, 1, 3)
    y = truth + lfilter([0.1], [1, -0.8], rng.normal(size=len(X)))
    assert np.abs(fit_frame(X[:-168], y[:-168], 0.5).predict(X[-168:]) - truth[-168:]).mean() < 0.2


def test_a_level_shift_is_no_trend_and_leaves_the_band_alone(rng):
    X, y = dates(1095), 100 + 50 * (np.arange(730) >= 365) + 3 * rng.normal(size=730)
    assert_allclose(fit_frame(X[:730], y).predict(X[-1:])[0], 150 + 3 * SCORES, atol=2)


def test_shifts_that_recur_widen_the_band():
    widths = []
    for rng in map(np.random.default_rng, range(6)):
        jumps = 10 * rng.choice([-1, 1], 500) * (rng.random(500) < 0.03)
        model = fit_frame(dates(500), jumps.cumsum() + rng.normal(size=500))
        widths.append(np.ptp(model.predict(dates(600)[-1:])))
    steps = 10 * rng.choice([-1, 0, 1], (9999, 100), p=[0.015, 0.97, 0.015])
    truth = np.ptp(np.quantile(steps.sum(axis=1) + rng.normal(size=9999), LEVELS))
    assert np.mean(widths) == pytest.approx(truth, rel=0.25)


def test_an_exact_line_has_a_narrow_band():
    band = fit_frame(dates(500), 2.0 * np.arange(500)).predict(dates(600)[-1:])
    assert_allclose(band, 1198, atol=3)


def test_a_gap_of_a_billion_steps_leaves_a_fit(rng):
    times = np.datetime64("2018-01-01", "s") + np.append(np.arange(29), 2_592_000_000)
    X = pd.DataFrame({"start": times, "end": times[::-1]})
    band = fit_frame(X, y := rng.normal(size=30)).predict(X)
    assert cover(y, band) > 0.7
    assert np.abs(band[:, 1]).max() < 3


def test_each_series_keeps_its_own_season(rng):
    X = dates(260, "W", repeats=6).assign(shop=list("abcdef") * 260)
    truth = 4 * np.sin(2 * np.pi * np.arange(260)[:, None] / 52.18 + np.arange(6)).ravel()
    model = fit_frame(X[:1248], truth[:1248] + rng.normal(size=1248), 0.5)
    assert np.abs(model.predict(X[1248:]) - truth[1248:]).mean() < 0.5


def test_restless_series_show_their_own_seasons_in_twenty_months(rng):
    X = dates(730, repeats=3).assign(city=list("abc") * 730)
    truth = 6 * np.sin(2 * np.pi * np.arange(730)[:, None] / 365.25 + [0, 2, 4]).ravel()
    y = truth + lfilter([1], [1, -0.8], rng.normal(size=(730, 3)), axis=0).ravel()
    model = fit_frame(X[:1830], y[:1830], 0.5)
    assert np.abs(model.predict(X[1830:]) - truth[1830:]).mean() < 1.5


def test_strong_seasons_of_their_own_do_not_hide_the_series(rng):
    """Next month, each shop is where its own walk left it."""
    X = dates(97, "MS", repeats=6).assign(shop=list("abcdef") * 97)
    walks = 0.5 * rng.normal(size=(96, 6)).cumsum(axis=0)
    seasons = np.tile(10 * rng.normal(size=(12, 6)), (8, 1))
    model = fit_frame(X[:576], (walks + seasons).ravel() + 0.5 * rng.normal(size=576), 0.5)
    assert np.abs(model.predict(X[576:]) - walks[-1] - seasons[0]).mean() < 0.8


def test_an_odd_last_value_is_no_shift(rng):
    X, y = dates(210), 2 + np.append(rng.normal(size=199), 9)
    assert fit_frame(X[:200], y, 0.5).predict(X[-1:])[0] == pytest.approx(2, abs=0.7)


def test_the_rows_of_a_date_share_its_shock(rng):
    X, shocks = dates(350, repeats=8), 2 * rng.normal(size=300)
    model = fit_frame(X[:2400], shocks.repeat(8) + rng.normal(size=2400))
    assert np.ptp(model.predict(X[2400:]), axis=1).mean() == pytest.approx(5.73, rel=0.15)
    assert np.abs(model.predict(X[:2400:8])[:, 1] - shocks).mean() < 0.35


def test_related_series_do_as_well_together_as_alone(rng):
    (X, truth, y), n, kept = shops(rng), 4 * 154, rng.random(4 * 154) < 0.8
    together = fit_frame(X[:n][kept], y[:n][kept]).predict(X[n:])
    alone = np.empty(len(together))
    for shop in range(4):
        rows = np.flatnonzero(kept & (np.arange(n) % 4 == shop))
        alone[shop::4] = fit_frame(X.iloc[rows], y[rows], 0.5).predict(X[n + shop :: 4])
    errors = [np.abs(each - truth[n:]).mean() for each in (together[:, 1], alone)]
    assert errors[0] < errors[1] + 0.5  # an eighth of the noise
    assert 0.7 < cover(y[n:], together) < 0.95


def test_two_factors_can_name_the_series(rng):
    X = dates(80, repeats=12).assign(shop=np.tile(list("abc"), 320), item=list("wwwxxxyyyzzz") * 80)
    y = rng.normal(size=(80, 12)).cumsum(axis=0).ravel()
    forecast = fit_frame(X[:-12], y[:-12], 0.5).predict(X[-12:])
    assert np.abs(forecast - y[-24:-12]).mean() < 0.4


def test_a_new_series_may_lie_wherever_the_known_ones_do(rng):
    X, truth, y = shops(rng)
    low, median, high = fit_frame(X[:-4], y[:-4]).predict(X[-1:].assign(shop="new"))[0]
    assert median == pytest.approx(truth[-4:].mean(), abs=30)
    assert high - low == pytest.approx(np.ptp(SCORES) * truth[-4:].std(), rel=0.35)


@pytest.mark.parametrize("day", ["is_month_end", "is_month_start"])
def test_a_day_of_the_month_is_followed(rng, day):
    truth = 40 * getattr((X := dates(500))["date"].dt, day).to_numpy()
    model = fit_frame(X[:300], truth[:300] + rng.normal(size=300), 0.5)
    assert_allclose(model.predict(X[300:]), truth[300:], atol=2)


@pytest.mark.parametrize(
    ("fitted", "asked"), [("MS", "ME"), ("ME", "MS"), ("BMS", "ME"), ("QS", "QE"), ("QE", "QS")]
)
def test_a_stamp_stands_for_its_period(fitted, asked):
    y = np.tile([1.0, 9, 4, 6], 12) + np.random.default_rng(0).normal(0, 0.1, 48)
    model = fit_frame(dates(48, fitted), y, 0.5)
    own, other = (model.predict(dates(56, step)) for step in (fitted, asked))
    assert_array_equal(own, other)
    assert_allclose(own[48:], np.tile([1.0, 9, 4, 6], 2), atol=0.3)


def test_a_season_that_grows_is_forecast_at_its_last_size(rng):
    X, months = dates(192, "MS"), np.arange(192)
    truth = np.cos(np.pi * months / 3) * np.minimum(months, 160) / 40
    model = fit_frame(X[:180], truth[:180] + 0.2 * rng.normal(size=180), 0.5)
    assert_allclose(model.predict(X[180:]), truth[180:], atol=0.5)


def test_growth_goes_on_far_past_the_data_in_a_band_that_widens(rng):
    X, truth = dates(400, "MS"), 10 * np.exp(np.arange(400) / 40)
    band = fit_frame(X[:84], truth[:84] * rng.lognormal(0, 0.03, 84)).predict(X[100::99])
    assert_allclose(np.log(band[:, 1]), np.log(truth[100::99]), rtol=0.1)
    assert (np.diff(band[:, 2] / band[:, 0]) > 0).all()


@pytest.mark.parametrize("odd", ["9999-12-31", "0001-01-01", "NaT"])
def test_placeholder_dates_leave_the_forecast_alone(rng, odd):
    X, days = dates(900).astype("M8[s]"), np.arange(900)
    y = days / 50 + 2 * np.sin(2 * np.pi * days / 365.25) + rng.normal(size=900)
    marked = X[:800].copy()
    marked.iloc[[5, 400], 0] = np.datetime64(odd)
    expected = checked_predictions(fit_frame(X[:800], y[:800]), X, y)[800:]
    assert_allclose(fit_frame(marked, y[:800]).predict(X[800:]), expected, atol=0.25)


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({}, None),
        ({"linear": ["x"]}, "censored"),
        ({"linear": ["x"]}, "sample_weight"),
        ({"monotonic_cst": {"x": 1}}, "sample_weight"),
        ({}, "groups"),
        ({"cv": TimeSeriesSplit(5, test_size=25)}, None),
    ],
)
def test_a_walk_beside_another_column_under_each_option(options, extra, tmp_path):
    rng = np.random.default_rng(0)
    X, walk = dates(325).assign(x=rng.uniform(-2, 2, 325)), rng.normal(size=300).cumsum()
    y, limits = walk + 2 * X["x"][:300] + 0.2 * rng.normal(size=300), walk + 3
    extras = {"censored": y > limits, "groups": np.arange(300) // 3}
    extras["sample_weight"] = rng.uniform(0.5, 2, 300)
    model = kqpath.KernelQuantileRegressor(LEVELS, **options)
    y = np.minimum(y, limits) if extra == "censored" else y
    model.fit(X[:300], y, **({extra: extras[extra]} if extra else {}))

    new = X.iloc[[300, 300, 324]].assign(x=[-1.0, 1, 0])
    band = model.predict(new)
    assert band[1, 1] - band[0, 1] == pytest.approx(4, abs=0.3)
    assert band[:2, 1].mean() == pytest.approx(walk[-1], abs=0.7)
    assert np.ptp(band[2]) == pytest.approx(5 * np.ptp(SCORES), rel=0.35)
    assert_allclose(
        np.quantile(model.sample(new, 4000, random_state=0), LEVELS, 1).T, band, atol=0.6
    )
    low, high = model.bootstrap(40).interval(new[:2])
    assert ((low < band[:2]) & (band[:2] < high) & (high - low < 4)).all()
    model.save(tmp_path / "model.npz")
    assert_array_equal(kqpath.load(tmp_path / "model.npz").predict(new), band)
    assert_allclose(model.predict(new[2:]), band[2:], rtol=1e-9)


def test_the_error_of_a_slope_allows_for_the_walk_beside_it():
    scores = []
    for rng in map(np.random.default_rng, range(12)):
        x, walk = rng.normal(size=(2, 150)).cumsum(axis=1)
        table = fit_frame(dates(150).assign(x=x), x + walk, 0.5, linear=["x"]).bootstrap(30)
        table = table.coef_table()
        scores.append((table["coef"][0] - 1) / table["std_error"][0])
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5  # it is 9 by least squares


def test_the_order_of_rows_and_the_names_of_series_change_nothing(rng):
    X, _, y = shops(rng, 60)
    order, renamed = rng.permutation(200), X.replace({"a": "z", "c": "A"})
    expected = checked_predictions(fit_frame(X[:200], y[:200]), X, y)
    assert_allclose(
        fit_frame(renamed.iloc[order], 7 * y[order]).predict(renamed) / 7, expected, 1e-6
    )


@pytest.mark.parametrize("long_ago", ["a walk", "wild swings"])
def test_a_forecast_has_the_dynamics_of_late(rng, long_ago):
    size, kept = (2, 1) if long_ago == "a walk" else (6, 0.9)
    early = lfilter([size], [1, -kept], rng.normal(size=1000))
    y = np.append(early - early[-1], lfilter([1], [1, -0.9], rng.normal(size=3200)))
    band = fit_frame(dates(4200, "h"), y).predict(dates(4400, "h")[4300:])
    assert np.abs(np.log2(np.ptp(band, axis=1) / np.ptp(SCORES) * np.sqrt(1 - 0.9**2))).max() < 1
