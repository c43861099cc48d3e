"""The process of time against dense algebra on its covariance function."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from kqpath.estimator.learned.data.observations import Observations
from kqpath.estimator.learned.mixed.dynamics import learn_dynamics
from kqpath.estimator.learned.mixed.weighted_fit import WeightedFit
from kqpath.estimator.learned.model.formula import Formula, ModelMatrix
from kqpath.estimator.learned.terms.kalman import Dynamics, misfits
from kqpath.estimator.learned.terms.process import Process

NONE, EMPTY = np.empty((0, 2), np.int64), np.empty(0)


def covariance(dynamics, a, b, origin=0.0):
    """Of a walk, an integrated stationary slope and a swing, with the level started at `origin`."""
    walk, slope, memory, swing, swing_memory, shock, start = dynamics
    s, t = (a - origin)[:, None], b - origin
    fade = [np.exp(-each / memory) for each in (s, t, np.abs(s - t))]
    area = 2 * np.minimum(s, t) / memory - 1 + fade[0] + fade[1] - fade[2]
    level = start + walk * np.minimum(s, t) + slope * memory**2 * area
    return level + swing * np.exp(-np.abs(s - t) / swing_memory) + shock * (s == t)


def random_dynamics(rng):
    return Dynamics(*rng.lognormal([-1, -3, 2, 0, 1, -1, 1], 1))


def process_on(X, dynamics, keys=()):
    """Time is the first column."""
    keys = np.array(keys, np.int64)
    return Process(0, keys, np.ones(len(keys)), dynamics, EMPTY, EMPTY, EMPTY).on(X)


def uneven_times(rng, n):
    return np.append(0, rng.integers(1, 200, n - 1).cumsum()) / 64


@pytest.mark.parametrize("seed", range(8))
def test_the_smoother_gives_the_posterior_of_uneven_nodes_and_a_shift(seed):
    rng = np.random.default_rng(seed)
    times, dynamics, totals = uneven_times(rng, 30), random_dynamics(rng), rng.uniform(0.1, 9, 30)
    process = replace(process_on(times[:, None], dynamics), shifts=7.0 * (np.arange(30) == 11))
    later = np.arange(30) >= 11
    prior = covariance(dynamics, times, times) + 7 * np.outer(later, later)
    posterior, sums = (
        np.linalg.inv(np.linalg.inv(prior) + np.diag(totals)),
        rng.normal(size=(30, 3)),
    )
    smoother = process.smoother(totals)
    assert_allclose(smoother.means(sums), posterior @ sums, atol=1e-8)
    assert_allclose(smoother.variances, posterior.diagonal(), rtol=1e-8)

    precision = np.linalg.inv(prior + np.diag(1 / totals))
    jumps = [later, later * np.exp((times[11] - times) * later / dynamics.swing_memory)]
    scores, information = smoother.jump_scores(sums[:, 0])
    assert_allclose(scores[:, 11], jumps @ precision @ (sums[:, 0] / totals), atol=1e-8)
    expected = (jumps @ precision @ np.transpose(jumps))[np.triu_indices(2)]
    assert_allclose(information[:, 11], expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_new_dates_before_between_and_after_are_kriged(seed):
    rng = np.random.default_rng(seed)
    times, totals, y = (
        uneven_times(rng, 25),
        rng.uniform(0.1, 9, 25),
        3 + rng.normal(size=25).cumsum(),
    )
    dynamics = random_dynamics(rng)._replace(start=1e5)
    new = np.array([times[-1] + 40, -3, times[7], times[9] + 1 / 128, times[-1] + 0.5])
    cross, prior = covariance(dynamics, new, times, -3), covariance(dynamics, times, times, -3)
    weights = np.linalg.solve(prior + np.diag(1 / totals), cross.T).T
    variance = covariance(dynamics, new, new, -3).diagonal() - np.vecdot(weights, cross)

    process = process_on(times[:, None], dynamics)
    smoother = process.smoother(totals)
    mean = process.mean(new[:, None], smoother.means(totals * y), smoother.variances)
    assert_allclose(mean, weights @ y, atol=2e-3)
    assert_allclose(process.variance(new[:, None], totals, smoother.variances), variance, rtol=2e-3)
    with_far = process.mean(
        np.append(new, -1e6)[:, None], smoother.means(totals * y), smoother.variances
    )
    assert_allclose(with_far[:-1], mean, atol=1e-7)


def test_the_likelihood_of_candidates_is_the_normal_laws_given_the_first_node():
    rng = np.random.default_rng(0)
    times, noise, y = uneven_times(rng, 21), rng.uniform(0.2, 2, 21), rng.normal(size=21)
    candidates, steps = [random_dynamics(rng) for _ in range(5)], np.diff(times, prepend=-np.inf)
    nodes = np.column_stack([y, noise, 0 * y])
    squares, logs = misfits(Dynamics(*np.array(candidates).T.copy()), steps, np.arange(21), nodes)
    for dynamics, misfit in zip(candidates, squares + logs, strict=True):
        total = covariance(dynamics, times, times) + np.diag(noise)
        whole, first = (multivariate_normal.logpdf(y[:n], cov=total[:n, :n]) for n in (21, 1))
        assert -(misfit + 20 * np.log(2 * np.pi)) / 2 == pytest.approx(whole - first)


def test_draws_from_the_prior_have_its_covariance():
    rng = np.random.default_rng(0)
    times, dynamics = uneven_times(rng, 6), Dynamics(0.3, 0.2, 4.0, 1.0, 2.0, 0.5, 1.0)
    draws = process_on(times[:, None], dynamics).draws(200_000, rng)
    assert_allclose(np.cov(draws), covariance(dynamics, times, times), rtol=0.02, atol=0.02)


def test_a_long_series_shows_its_dynamics():
    times, truth = np.arange(6000.0), Dynamics(0.01, 1e-12, 100.0, 2.0, 6.0, 0.0, 1.0)
    rng, process = np.random.default_rng(0), process_on(times[:, None], truth)
    y = 3 * (process.draws(1, rng)[:, 0] + rng.normal(size=6000))
    found = learn_dynamics(process, np.arange(6000), y, np.ones(6000), np.ones(6000), 9).dynamics
    assert_allclose([found.swing, found.swing_memory], [2, 6], rtol=0.25)
    assert 0.004 < found.walk < 0.02


def panel(own):
    """Three series with gaps and repeated dates, a slope, and the dense covariance of the rows."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(25, size=90), rng.integers(3, size=90), rng.normal(size=90)])
    X[:3, :2] = [[0, 0], [0, 1], [0, 2]]
    processes = [process_on(X, random_dynamics(rng), keys) for keys in ([], [1])[: 1 + own]]
    prior = covariance(processes[0].dynamics, X[:, 0], X[:, 0]) + 1e7 * (1 + np.outer(*X.T[[2, 2]]))
    prior += own * covariance(processes[-1].dynamics, X[:, 0], X[:, 0]) * (X[:, [1]] == X[:, 1])
    y = np.sin(X[:, 0] / 4) * (1 + X[:, 1]) + X[:, 2] + 0.3 * rng.normal(size=90)
    data = Observations(X, np.arange(90), y, 0 * y, 0 * y + 1, rng.uniform(0.5, 1.5, 90))
    matrix = ModelMatrix(Formula(np.array([2]), [], NONE, NONE, processes), X)
    precision = np.linalg.inv(prior + np.diag(1 / data.weights))
    return WeightedFit.fit(matrix, data, y, data.weights, {}), precision


@pytest.mark.parametrize(("own", "error"), [(False, 1e-5), (True, 5e-3)])
def test_a_regression_beside_processes_is_generalised_least_squares(own, error):
    fit, precision = panel(own)
    y, weights = fit.data.y, fit.data.weights
    assert_allclose(fit.fitted, y - precision @ y / weights, atol=error)
    assert fit.held_out.noise == pytest.approx(y @ precision @ y / 88, rel=error)


def test_held_out_values_beside_a_process_are_those_without_the_row():
    fit, precision = panel(own=False)
    y, own = fit.data.y, precision.diagonal()
    assert_allclose(fit.held_out.mean, y - precision @ y / own, atol=1e-5)
    assert_allclose(fit.held_out.fit_variance, 1 / own - 1 / fit.data.weights, rtol=1e-4)
