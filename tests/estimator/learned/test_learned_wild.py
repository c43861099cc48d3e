"""Wild responses and long tails keep their share of the distribution."""

import numpy as np
import pytest
from model_checks import column, fit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import KFold

import kqpath
from kqpath.estimator.learned.distribution.residuals import fit_residuals
from kqpath.estimator.learned.model.intervals import Intervals
from kqpath.estimator.learned.model.wild import WildValues


def spoiled(share=0.04, n=1000):
    """A sine, of which some rows lie near 1,000."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=n)
    usual = np.sin(5 * x) + 0.3 * rng.normal(size=n)
    return x, np.where(rng.random(n) < share * np.ones(n), rng.normal(1000, 70, n), usual)


@pytest.mark.parametrize(("side", "decimals"), [(1, 9), (-1, 9), (1, 0)])
def test_a_tail_past_a_pile_keeps_its_quantiles_and_its_mean(side, decimals):
    rng = np.random.default_rng(0)
    x, prices = rng.uniform(size=2000).round(decimals), rng.choice([5, 10, 20], 2000)
    y = side * np.where(rng.random(2000) < 0.04, rng.uniform(200, 600, 2000), prices)
    model, levels = fit(x, y), 0.5 + side * np.array([0.4, 0.49])
    expected = np.quantile(y, levels, method="inverted_cdf")
    assert_allclose(model.predict([[0.5]], levels)[0], expected, rtol=0.02)
    assert model.predict_mean([[0.5]])[0] == pytest.approx(y.mean(), rel=0.03)
    assert model.cdf([[0.5]], side * 100)[0] == pytest.approx(np.mean(y <= side * 100), abs=1e-6)


@pytest.mark.parametrize("options", [{"groups": np.arange(1000) // 10}, {"cv": KFold(5)}])
def test_a_tail_survives_splits(options):
    x, y = spoiled()
    assert_allclose(fit(x, y, 0.99, **options).predict([[0.5]]), np.quantile(y, 0.99), rtol=0.01)


def test_a_far_tail_that_depends_on_x_stays_where_it_is():
    x, y = spoiled(0.2, 2000)
    y = np.where(x > 0.5, y, spoiled(0.0, 2000)[1])
    left, right = fit(x, y, 0.9).predict(column([0.25, 0.75]))
    assert left == pytest.approx(np.sin(1.25) + 0.3 * stats.norm.ppf(0.9), abs=0.3)
    assert right == pytest.approx(1000, abs=50)


def test_the_mixtures_quantiles_and_scores_are_those_of_its_cdf():
    values, shares = np.array([-9.0, -0.5, 1.0, 4.0, 30.0]), np.array([0.02, 0.1, 0.2, 0.05, 0.01])
    wild, means = WildValues(values, shares, np.array([0.0, 0.5]), 100.0), column([-20, 0, 2, 50])
    levels, grid = np.array([[0.005, 0.03, 0.3, 0.6, 0.95, 0.999]]), np.linspace(-30, 60, 90_001)
    cdf = 0.62 * stats.norm.cdf(grid - means) + (grid[:, None] >= values) @ shares
    expected = [grid[row.searchsorted(levels[0])] for row in cdf]
    found = wild.quantiles(levels, lambda own: means + stats.norm.ppf(own), 4)
    assert_allclose(found, expected, atol=0.002)
    assert_allclose(stats.norm.cdf(wild.scores(grid, grid, "right")), cdf[1], atol=1e-12)


def test_wild_rows_have_scores_slopes_intervals_and_a_file(tmp_path):
    (x, y), dose = spoiled(), np.random.default_rng(1).uniform(size=1000)
    X = np.column_stack([x, dose])
    model = fit(X, y + 2 * dose, [0.5, 0.99], linear=[1])
    z = model.z_score(X, y + 2 * dose)
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.05)
    assert_allclose(model.coef_["x1"], np.diff(model.predict([[0.5, 0], [0.5, 1]]), axis=0)[0])
    model.save(tmp_path / "model.npz")
    loaded = kqpath.load(tmp_path / "model.npz")
    assert_array_equal(loaded.predict(X), model.predict(X))
    low, high = loaded.bootstrap(39).interval(X[:1])
    assert 950 < low[0, 1] < model.predict(X[:1])[0, 1] < high[0, 1] < 1150


@pytest.mark.parametrize("law", [stats.t(3), stats.norm()], ids=["student", "normal"])
def test_the_tails_are_as_heavy_as_the_residuals_show(law):
    rng, chances = np.random.default_rng(0), []
    for x in rng.uniform(size=(9, 300)):
        model = fit(x, np.sin(5 * x) + 0.3 * law.rvs(300, random_state=rng))
        below, above = model.cdf([[0.5], [0.5]], np.sin(2.5) + 0.3 * law.ppf([1e-4, 1 - 1e-4]))
        chances += [below, 1 - above]
    assert 1e-5 < np.median(chances) < 1e-3


@pytest.mark.parametrize("x", [np.arange(100), np.zeros(100)], ids=["feature", "constant"])
def test_the_tail_past_a_low_wild_value_keeps_a_positive_y_positive(x):
    y = np.append(1, np.random.default_rng(0).normal(1000, 5, 99))
    assert_array_equal(fit(x, y, [1e-6, 0.009]).predict([[0]]), [[0, 1]])


@pytest.mark.parametrize("side", [1, -1])
def test_three_equal_values_end_a_y_that_has_no_other_ties(side):
    rng = np.random.default_rng(0)
    x, flag = rng.uniform(size=300), np.arange(300) < 3
    y = side * np.where(flag, 8000, np.exp(x + 0.3 * rng.normal(size=300)))
    model = fit(np.column_stack([x, flag]), y, 0.5 + 0.4 * side)
    assert model.predict([[0.5, 1]])[0] == side * 8000


def test_a_flag_whose_three_rows_are_the_cap_keeps_its_whole_band_there():
    rng, flag = np.random.default_rng(0), np.arange(300) < 3
    y = np.where(flag, 8000, np.exp(0.3 * rng.normal(size=300)))
    assert_allclose(fit(column(1.0 * flag), y, [0.1, 0.9]).predict([[1]]), 8000, rtol=0.01)


def test_a_tail_that_chance_left_short_does_not_rule_far_values_out():
    rng, law, chances = np.random.default_rng(0), stats.t(3), []
    for z in law.rvs((300, 200), random_state=rng):
        residuals = fit_residuals(Intervals(z, z), np.zeros(200), np.ones(200), 200.0, 0.0)[0]
        chances.append(stats.norm.cdf(residuals.score(law.ppf(1e-3))))
    assert np.mean(np.less(chances, 1e-6)) < 0.01
    assert 5e-4 < np.median(chances) < 2e-3


def test_the_tail_does_not_inflate_a_lognormal_mean():
    rng, means = np.random.default_rng(0), []
    for x in rng.uniform(size=(9, 100)):
        means.append(fit(x, np.exp(x + rng.normal(size=100))).predict_mean([[0.5]])[0])
    assert np.median(means) == pytest.approx(np.e, rel=0.25)
