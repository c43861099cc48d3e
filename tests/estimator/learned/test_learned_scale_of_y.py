"""The learned scale of y: with little noise, over a huge range, and in the tails."""

import numpy as np
import pytest
from model_checks import fit
from numpy.testing import assert_allclose


@pytest.mark.parametrize("seed", range(3))
def test_a_copy_of_a_skewed_y_is_followed_past_the_data(seed):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(4, 0.8, 400).round()
    X = np.column_stack([y, rng.normal(size=400)])
    far = 1.5 * y.max()
    assert_allclose(fit(X, y).predict([[far, 0]]), far, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_of_skewed_parts_keeps_its_straight_scale(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 1, (400, 1)) * rng.lognormal(0, 0.1, (400, 12))
    y = X[:, :3].sum(axis=1)
    errors = fit(X[:100], y[:100] + 0.01 * rng.normal(size=100), 0.5).predict(X[100:]) - y[100:]
    assert np.abs(errors).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_y_over_a_hundred_orders_of_magnitude_is_predicted_within_its_range(seed):
    y = np.append(-np.geomspace(1e-30, 1e3, 15), np.geomspace(1e-50, 1e60, 60))
    X = np.random.default_rng(seed).normal(size=(len(y), 1))
    assert np.abs(fit(X, y).predict(X)).max() < y.max()


@pytest.mark.parametrize("seed", [6, 16, 20, 22])  # whose logarithms look heavy-tailed by chance
def test_a_few_lognormal_rows_have_a_sane_mean(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(250, 2))
    y = np.exp(X[:, 0] + 0.5 * rng.normal(size=250))
    means = fit(X[:50], y[:50]).predict_mean(X[50:])
    assert_allclose(means.mean(), np.exp(X[50:, 0] + 0.5**2 / 2).mean(), rtol=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_exponential_holds_between_the_rows(seed):
    X = np.random.default_rng(seed).normal(size=(550, 3))
    y = np.exp(X.sum(axis=1) / 2)
    errors = fit(X[:50], y[:50], 0.5).predict(X[50:]) / y[50:] - 1
    assert np.median(np.abs(errors)) < 5e-5
