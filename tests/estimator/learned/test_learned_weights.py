"""Weights, copies of rows, and how few or many rows there are."""

import numpy as np
import pandas as pd
import pytest
from model_checks import checked_predictions, column, cover, fit, fit_frame
from numpy.testing import assert_allclose
from scipy import stats

from kqpath.estimator.counts import trimmed_weights


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("factor", [1 + 2e-16, 1 + 1e-5, 0.77])
def test_a_table_of_counts_need_not_be_quite_whole(factor):
    group, y = np.divmod(np.arange(21), 7)
    counts = np.ceil(500 * stats.binom.pmf(y, 6, (1 + 2 * group) / 6))
    model = fit(group, y, sample_weight=factor * counts)
    assert_allclose(model.predict_mean(column([0, 1, 2])), [1, 3, 5], atol=0.05)


def test_weights_with_groups_are_copies_of_the_rows(rng):
    X, groups, counts = rng.uniform(size=(200, 2)), np.arange(200) // 5, rng.integers(4, size=200)
    y = np.sin(5 * X[:, 0]) + rng.normal(size=40)[groups] + 0.3 * rng.normal(size=200)
    rows = rng.permutation(np.arange(200).repeat(counts))
    weighted = checked_predictions(fit(X, y, sample_weight=counts, groups=groups), X, y)
    assert_allclose(fit(X[rows], y[rows], groups=-groups[rows]).predict(X), weighted)


@pytest.mark.parametrize("n_heavy", [1, 3])
def test_a_few_heavy_rows_leave_the_band_as_it_was(rng, n_heavy):
    x = rng.uniform(size=200)
    y, weights = (
        np.sin(5 * x) + 0.3 * rng.normal(size=200),
        np.where(np.arange(200) < n_heavy, 1e3, 1),
    )
    plain, heavy = (fit(x, y, sample_weight=own).predict(column(x)) for own in (None, weights))
    assert np.ptp(heavy, axis=1).mean() == pytest.approx(np.ptp(plain, axis=1).mean(), rel=0.15)
    assert np.ptp(heavy, axis=1).mean() == pytest.approx(2.56 * 0.3, rel=0.25)  # the true band


def test_only_weights_that_drown_the_rest_are_trimmed(rng):
    ones, usual = np.ones(100), rng.uniform(1, 3, 100)
    assert_allclose(trimmed_weights(usual, ones), usual)
    trimmed = trimmed_weights(np.append(1e6, usual[1:]), ones)
    assert_allclose(trimmed[1:], usual[1:])
    assert trimmed[0] ** 2 == pytest.approx(trimmed @ trimmed / 10)


@pytest.mark.parametrize("n", [5, 8])
def test_few_rows_give_a_wide_band(rng, n):
    covers, widths = [], []
    for X in rng.uniform(size=(20, n + 200, 2)):
        y = 2 * X[:, 0] + 0.5 * rng.normal(size=len(X))
        band = fit(X[:n], y[:n]).predict(X[n:])
        covers.append(cover(y[n:], band))
        widths.append(np.median(np.ptp(band, axis=1)))
    assert np.mean(covers) > 0.65
    assert min(widths) > 0.25 * stats.norm.ppf(0.9)  # a quarter of the truth's


def test_rare_levels_keep_their_spread_when_the_tests_are_sampled(rng, monkeypatch):
    monkeypatch.setattr("kqpath.estimator.learned.location.held_out._MOST_TESTS", 10_000)
    level = np.append(20 + np.arange(150) % 5, rng.integers(20, size=60_000))
    frame = pd.DataFrame({"level": pd.Categorical(level)})
    y = np.where(level >= 20, 3, 1) * rng.normal(size=len(level))
    widths = np.ptp(fit_frame(frame, y).predict(frame[:1000]), axis=1)
    assert widths[:150].mean() / widths[150:].mean() == pytest.approx(3, rel=0.2)


def test_two_rows_of_far_apart_weights_have_a_slope():
    X, y = [[0.58, 0], [-0.17, 0]], np.array([1.0, 0.0])
    model = fit(X, y, sample_weight=[0.585, 158], groups=[1, 0], linear=[0])
    light, heavy = model.predict(X, 0.5)
    assert light > heavy == pytest.approx(0, abs=0.1)
    assert model.coef_["x0"][1] > 0
