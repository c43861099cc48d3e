"""The default model's closed forms, each against the long way round."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from kqpath.estimator.learned.data.errors import Errors
from kqpath.estimator.learned.data.observations import Observations
from kqpath.estimator.learned.distribution.residuals import fit_residuals
from kqpath.estimator.learned.mixed.crossed import propagate
from kqpath.estimator.learned.mixed.weighted_fit import WeightedFit
from kqpath.estimator.learned.model.formula import Formula, ModelMatrix
from kqpath.estimator.learned.model.intervals import Intervals
from kqpath.estimator.learned.model.location import Location
from kqpath.estimator.learned.model.response import Response
from kqpath.estimator.learned.response.values import Outcomes
from kqpath.estimator.learned.terms.curves import Curve, Warp
from kqpath.estimator.learned.terms.protocol import Key
from kqpath.weighted import reweighted_sample

NONE = np.empty((0, 2), np.int64)


def mixed_problem(n=80):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(size=n), *(rng.integers(k, size=n) for k in (12, 7))])
    y = np.sin(6 * X[:, 0]) + np.sin(X[:, 1]) + X[:, 2] / 3 + 0.3 * rng.normal(size=n)
    data = Observations(X, np.arange(n), y, np.zeros(n), np.ones(n), rng.uniform(0.5, 1.5, n))
    return data, [Curve(Warp(0, np.array([0.0, 1]), np.array([0.0, 1])), 10)]


def fitted(data, formula, variances, updates):
    matrix = ModelMatrix(formula, data.X)
    return WeightedFit.fit(matrix, data, data.y, data.weights, variances, updates=updates)


def test_held_out_values_are_those_of_refits_without_the_row():
    data, terms = mixed_problem()
    formula = Formula(np.arange(0), terms, np.array([[2, 7]]), np.array([[1, 12]]))
    smooth = fitted(data, formula, {}, 7)
    for row in (0, 33, 79):
        rest = data.take(np.delete(np.arange(80), row))
        refit = fitted(rest, formula, smooth.regression.variances, 0).regression
        mean, variance = refit.predict(ModelMatrix(formula, data.X[[row]]))
        expected = mean, variance + refit.variance_of_levels(data.X[[row]])
        assert_allclose(
            [smooth.held_out.mean[row], smooth.held_out.fit_variance[row]], np.ravel(expected), 1e-3
        )


@pytest.mark.parametrize("n_large", [1, 2])
def test_large_factors_are_indicator_columns(n_large):
    (data, terms), factors = mixed_problem(), np.array([[1, 12], [2, 7]])
    dense = fitted(data, Formula(np.arange(0), terms, factors, NONE), {}, 7)
    formula = Formula(np.arange(0), terms, factors[n_large:], factors[:n_large])
    assert_allclose(
        fitted(data, formula, dense.regression.variances, 0).fitted, dense.fitted, atol=0.01
    )


def test_a_curve_that_a_second_large_factor_could_mimic_has_the_freedom_of_an_exact_fit():
    """The factors are crossed in full, and the curve's input is constant within the second."""
    (data, terms), factors = mixed_problem(84), np.array([[1, 12], [2, 7]])
    first, second = np.divmod(np.arange(84), 7)
    data = data._replace(X=np.column_stack([second / 6, first, second]), weights=np.ones(84))
    dense = fitted(data, Formula(np.arange(0), terms, factors, NONE), {}, 0)
    large = fitted(data, Formula(np.arange(0), terms, NONE, factors), {}, 0)
    assert_allclose(large.edf, dense.edf, rtol=1e-4)


def test_the_variances_of_nested_levels_are_those_of_the_inverse_precision():
    rng = np.random.default_rng(0)
    levels, weights = [np.arange(30), rng.integers(6, size=30)], rng.uniform(0.5, 4, 30)
    priors = [np.full(30, 2.0), np.full(6, 5.0)]
    columns, precision = np.c_[np.eye(30), np.eye(6)[levels[1]]], 1 / np.concatenate(priors)
    covariance = np.linalg.inv(columns.T * weights @ columns + np.diag(precision))
    held = [lambda _, own=own: own for own in priors]
    variances, _, cavities = propagate(levels, [30, 6], weights, held, np.zeros((2, 30)))
    assert_allclose(np.concatenate(variances), covariance.diagonal())
    of_rows = np.vecdot(columns @ covariance, columns)
    assert_allclose(cavities.sum(axis=0), of_rows / (1 - weights * of_rows))


def test_a_factors_variance_is_that_of_the_analysis_of_variance():
    rng, levels = np.random.default_rng(0), np.arange(3000) % 300
    y = 2 * rng.normal(size=300)[levels] + rng.normal(size=3000)
    data = Observations(levels[:, None] * 1.0, np.arange(3000), y, 0 * y, 0 * y + 1, 0 * y + 1)
    smooth = fitted(data, Formula(np.arange(0), [], NONE, np.array([[0, 300]])), {}, 20)
    table = y.reshape(10, 300)
    within, between = table.var(axis=0, ddof=1).mean(), table.mean(axis=0).var(ddof=1)
    assert smooth.held_out.noise == pytest.approx(within, rel=0.005)
    assert smooth.regression.variances[Key("factor", 0)] == pytest.approx(
        between / within - 0.1, rel=0.02
    )


def test_errors_in_intervals_have_the_truncated_normals_moments():
    low, high = np.array([[-np.inf, 0.3], [-1, 2], [8, np.inf], [-20, -19.5], [0.1, 0.2]]).T
    errors = Errors.of(Intervals(1 + 2 * low, 1 + 2 * high), 1.0, 2.0)
    assert_allclose(errors, stats.truncnorm.stats(low, high), rtol=1e-6)


def test_the_residuals_of_intervals_are_turnbulls():
    rng = np.random.default_rng(0)
    z, limits = rng.logistic(0, 0.6, 20_000), rng.normal(0.5, 1, 20_000)
    intervals = Intervals(np.minimum(z, limits), np.where(z > limits, np.inf, z))
    residuals = fit_residuals(intervals, rng.random(20_000), np.ones(20_000), 20_000, 0.0)[0]
    expected = stats.ecdf(stats.CensoredData.right_censored(intervals.low, z > limits)).cdf
    at = np.array([-2, -0.5, 0.5, 1.2])
    assert_allclose(stats.norm.cdf(residuals.score(at)), expected.evaluate(at), atol=0.006)


def test_a_large_sample_of_uneven_weights_keeps_each_kinds_share():
    weights = np.tile([1, 0.25, 0.25, 0.25, 0.25], 4000)
    rows, raised = reweighted_sample(weights, 14_000)
    assert raised[rows % 5 == 0].sum() / raised.sum() == pytest.approx(0.5, abs=0.005)


def test_a_second_large_factor_leaves_held_out_errors_bounded_near_interpolation():
    rng = np.random.default_rng(0)
    X, y = np.column_stack([np.arange(40.0), np.arange(40) % 7]), rng.normal(size=40)
    data = Observations(X, np.arange(40), y, 0 * y, 0 * y + 1, 0 * y + 1)
    formula = Formula(np.arange(0), [], NONE, np.array([[0, 40], [1, 7]]))
    smooth = fitted(data, formula, {Key("factor", 0): 1e5, Key("factor", 1): 1e-3}, 0)
    assert_allclose(smooth.held_out.mean, (y.sum() - y) / 39, atol=0.01)


def test_a_blend_with_experts_leaves_the_variance_of_its_errors():
    detail, rest = np.random.default_rng(0).normal(size=(2, 50_000)) * [[0.9**0.5], [0.1**0.5]]
    location = Location(regression=None, noise=1.0, coordinates=None, share=0.4)
    assert location.variance_left(0.1) == pytest.approx(np.var(0.6 * detail + rest), rel=0.02)


def test_predictions_snap_to_a_common_value_however_wide_the_usual_noise():
    """Its own rows may be fitted far more closely, anywhere within its step."""
    y, counts = np.arange(20.0), np.where(np.arange(20) == 7, 10.0, 2.0)
    outcomes = Outcomes.of(Observations(y[:, None], np.arange(20), y, 0 * y, counts, counts), y)
    ends, no_bounds = y[[0, -1]], np.array([-np.inf, np.inf])
    line = Response(0.0, 1.0, ends, ends, no_bounds, np.empty(0), np.empty((2, 0)))
    assert_allclose(outcomes.with_atoms(line, 100.0).to_y(np.array([7.4, 9.4])), [7, 9.4])
