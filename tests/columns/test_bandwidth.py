"""The default bandwidths: what they find in y, and what they must not depend on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_pinball_loss

from kqpath import quantile_path, solution_path, squared_norm_path
from kqpath.columns import bandwidth as bandwidth_module
from kqpath.columns.bandwidth import default_bandwidth, is_constant
from kqpath.columns.spread import spread_log_inverse_scales
from kqpath.datasets import example2, load_engel

DATA = example2(80, random_state=0)
BOTH = pytest.mark.parametrize("make_path", [solution_path, squared_norm_path])
KERNELS = pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "matern"])


def learned(X, y, weights=None, kernel="gaussian", **options):
    weights = np.ones(len(y)) if weights is None else weights
    return default_bandwidth(np.reshape(X, (len(y), -1)), y, weights, kernel, **options)


def noisy(signal, shape, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=shape)
    return X, signal(X[:, 0]) + noise * rng.standard_normal(len(X))


def peak(x):
    return 3 * np.exp(-(((x - 1 / 3) / 0.03) ** 2))


def wave(x):
    return np.sin(40 * x)


@KERNELS
@pytest.mark.parametrize("signal", [peak, wave])
def test_peaks_and_waves_are_within_a_tenth_of_the_best_bandwidth(signal, kernel):
    (X, y), (X_new, y_new) = noisy(signal, (400, 1), 0.25), noisy(signal, (2000, 1), 0.25, seed=1)

    def loss(bandwidth):
        fit = solution_path(X, y, kernel=kernel, bandwidth=bandwidth, max_df=60).select()
        return mean_pinball_loss(y_new, fit.predict(X_new))

    learned = loss(None)
    assert learned < 1.1 * min(map(loss, (0.01, 0.02, 0.04, 0.08)))
    assert learned < 1.25 * 0.25 * 0.4  # the true median's loss is 0.4 deviations of the noise


def test_a_peak_gets_the_same_bandwidth_where_two_blocks_meet():
    X, noise = noisy(np.zeros_like, (400, 1), 0.25)
    border, inside = (
        learned(X, peak(X[:, 0] + 1 / 3 - at) + noise) for at in np.quantile(X, [1 / 3, 0.5])
    )
    assert border == pytest.approx(inside, rel=0.2)


@KERNELS
@pytest.mark.parametrize("frequency", [8, 40])
def test_idle_features_get_wide_bandwidths(frequency, kernel):
    widths = learned(*noisy(lambda x: np.sin(frequency * x), (200, 6), 0.2), kernel=kernel)
    assert widths[1:].min() > max(1, 5 * widths[0])


def test_an_outer_quantile_follows_a_feature_that_changes_only_the_spread():
    X, noise = noisy(np.zeros_like, (400, 3), 1)
    spread = 0.2 + np.exp(-30 * (X[:, 1] - 0.5) ** 2)
    fit = solution_path(X, 3 * X[:, 0] + spread * noise, 0.9, max_df=40).select()
    edge, middle = fit.predict([[0.5, 0.1, 0.5], [0.5, 0.5, 0.5]])
    assert middle - edge == pytest.approx(1.28, abs=0.5)


def test_tied_residuals_show_no_spread_along_a_discrete_column():
    levels = np.random.default_rng(0).integers(8, size=(400, 1)) * 1.0
    assert spread_log_inverse_scales(levels, np.zeros(400))[0] == -np.inf


def test_errors_of_the_fit_are_not_taken_for_a_changing_spread():
    X = np.random.default_rng(0).uniform(size=(400, 3))
    assert learned(X, X.prod(axis=1), kernel="matern").min() > 2


def test_a_fast_wave_with_no_noise():
    x = np.linspace(0, 1, 2000)
    fit = solution_path(x, np.sin(120 * x), centers=100, max_df=60).select()
    assert np.abs(fit.residual).mean() < 0.05


def test_a_wave_is_followed_though_its_bandwidth_leaves_gaps():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    fit = solution_path(x, np.sin(8 * x) + rng.normal(0, 0.2, 200), max_df=50).select()
    assert np.abs(fit.predict(x) - np.sin(8 * x)).mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_levels_in_no_order_stand_alone(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 10, 200).astype(float)
    assert learned(x, x % 2 + rng.normal(0, 0.3, 200)) < 0.6


def test_rows_that_coincide_by_chance_count_as_often_as_they_are_seen():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 400)
    fit = solution_path(x, rng.random(400) < 0.15 + 0.7 * (x % 2)).select()
    assert_allclose(fit.predict(np.arange(10)), np.arange(10) % 2, atol=0.05)


@BOTH
@pytest.mark.parametrize(("far", "seed"), [(5, 0), (9, 1), (9, 2), (20, 3)])
def test_a_line_goes_on_to_a_lone_far_x(make_path, far, seed):
    rng = np.random.default_rng(seed)
    x = np.append(rng.uniform(0, 2, 150), far)
    fit = make_path(x, 2 * x + rng.normal(0, 0.3, 151)).select()
    assert fit.predict([far * 2 / 3])[0] == pytest.approx(far * 4 / 3, rel=0.1)


@BOTH
def test_the_median_lies_between_its_values_at_engels_two_richest_households(make_path):
    data = load_engel()
    low, middle, high = make_path(data.X, data.y).select().predict([2822, 4000, 4958])
    assert low < middle < 1.02 * high


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_no_sag_between_engels_two_richest_households(quantile):
    data = load_engel()
    curve = solution_path(data.X, data.y, quantile).select().predict(range(2800, 4958, 50))
    assert curve.min() == min(curve[0], curve[-1])
    assert curve.min() > np.quantile(data.y, quantile) + 200  # the rich spend more on food


@pytest.mark.parametrize("count", [1, 16])
@pytest.mark.parametrize("wild", [1e300, -999])
def test_wild_responses_hardly_move_the_bandwidth(wild, count):
    X, y = noisy(wave, (200, 1), 0.2)
    assert_allclose(learned(X, np.where(np.arange(200) < count, wild, y)), learned(X, y), rtol=0.2)


def test_a_wild_feature_value_hardly_moves_the_bandwidth():
    data = example2(200, random_state=0)
    clean, data.X[7, 0] = learned(data.X, data.y), 9999.0
    assert_allclose(learned(data.X, data.y), clean, rtol=0.15)


def test_a_large_linear_effect_does_not_hide_the_curve():
    X, y = noisy(wave, (150, 2), 0.2)
    path = solution_path(X, y + 1000 * X[:, 1], linear=[1], max_df=5)
    assert path.bandwidth == pytest.approx(learned(X[:, 0], y)[0], rel=0.2)


def test_columns_of_one_group_share_a_bandwidth():
    widths = learned(*noisy(wave, (60, 4), 0.2), groups=np.array([7, 2, 2, 4]))
    assert widths[1] == widths[2]
    assert len(set(widths)) == 3


def test_every_path_function_learns_the_same_bandwidths():
    paths = (
        solution_path(DATA.X, DATA.y, 0.9, max_df=3),
        squared_norm_path(DATA.X, DATA.y, max_df=3),
        quantile_path(DATA.X, DATA.y, 0.1),
    )
    for path in paths:
        assert_array_equal(path.bandwidth, learned(DATA.X, DATA.y))


def test_nothing_is_learned_if_a_bandwidth_is_given(monkeypatch):
    monkeypatch.setattr(bandwidth_module, "learn_length_scales", None)
    assert solution_path(DATA.X, DATA.y, bandwidth=0.7, max_df=3).bandwidth == 0.7


@pytest.mark.parametrize("options", [{}, {"centers": 20}])
def test_the_units_of_each_feature_do_not_matter(options):
    units = np.array([1e-6, 3e4])
    fit, rescaled = (
        solution_path(X, DATA.y, **options).select() for X in (DATA.X, DATA.X * units + 5)
    )
    assert_allclose(rescaled.residual, fit.residual, atol=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 3, 10, 60]),
    st.sampled_from([0, 1, 8]),
    st.sampled_from([1e-200, 0.37, 1e200]),
    st.sampled_from(["gaussian", "laplacian", "matern"]),
)
def test_units_order_and_repeats_do_not_matter(seed, n, decimals, unit, kernel):
    rng = np.random.default_rng(seed)
    X, y = (values.round(decimals) for values in noisy(peak, (n, 2), 1, seed))
    weights = np.append(1.0, rng.integers(0, 3, n - 1))
    rows = rng.permutation(np.repeat(np.arange(n), weights.astype(int)))
    varies = np.ptp(X[rows], axis=0) > 0
    moved = learned(unit * (X[rows] + 3), (y[rows] - 5) / unit, kernel=kernel) / unit
    assert_allclose(moved[varies], learned(X, y, weights, kernel)[varies], rtol=1e-9)


def test_a_sample_of_many_rows_does_not_depend_on_their_order():
    X, y = noisy(wave, (1100, 1), 0.2)
    assert_array_equal(learned(X[::-1], y[::-1]), learned(X, y))


def test_a_constant_but_for_rounding_has_no_effect():
    X = np.column_stack([DATA.X, np.resize([0.3, 0.1 + 0.2, 0.7 - 0.4], 80)])
    fit, plain = (solution_path(rows, DATA.y).select() for rows in (X, DATA.X))
    assert_allclose(fit.predict(X.astype(np.float32)), plain.predict(DATA.X), atol=1e-4)
    assert_allclose(fit.predict(X + np.array([0, 0, 100])), plain.predict(DATA.X), atol=1e-4)


@pytest.mark.parametrize(
    ("start", "step"), [(2459000.5, 1), (2459000, 0.25), (2.0**24, 2), (1.7e9, 1)]
)
def test_small_steps_far_from_0_are_no_rounding(start, step):
    levels, y = np.arange(20) % 4, np.random.default_rng(0).normal(size=20)
    assert not is_constant(start + step * levels)
    assert_allclose(learned(start + step * levels, y), learned(1.0 * step * levels, y))
