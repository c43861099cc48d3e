"""The learned model's closed forms, against the slow and plain computation of each."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

from kqpath.estimator.learned.censoring import Censored
from kqpath.estimator.learned.corrections import anchor_levels
from kqpath.estimator.learned.frame import Latent
from kqpath.estimator.learned.kernel import Covariance
from kqpath.estimator.learned.likelihood import Evidence
from kqpath.estimator.learned.location import Draft, Location
from kqpath.estimator.learned.partition import Partition
from kqpath.estimator.learned.prior import Parameters, Prior
from kqpath.estimator.learned.response import ResponseMap
from kqpath.estimator.workers import serial

BROAD = Covariance(np.array([0.8, 0.3]), signal=0.7, linear=0.2, noise=0.1, smoothness=1.0)
DETAIL = Covariance(np.array([3.0, 2.0]), signal=0.2, linear=0.0, noise=0.05, smoothness=0.4)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(60, 2))
    u = np.sin(3 * Z[:, 0]) + Z[:, 1] + 0.2 * rng.normal(size=60)
    return Latent(Z, Z[:, :0], u, rng.uniform(0.5, 2, 60))


def matern(covariance, A, B):
    r = cdist(A * covariance.rates, B * covariance.rates)
    return covariance.signal * (1 + covariance.smoothness * r) * np.exp(-r)


def prior_covariance(A, B):
    return matern(BROAD, A, B) + BROAD.linear * (A * BROAD.rates**2) @ B.T + 1


def test_the_surprise_is_the_normal_density(data):
    evidence = Evidence(data.Z, data.u, data.weights, [np.arange(60)], np.arange(2))
    parameters = Parameters.of(np.log(BROAD.rates), np.log([0.7, 0.2, 0.1]))
    C = prior_covariance(data.Z, data.Z) + np.diag(BROAD.noise / data.weights)
    expected = -multivariate_normal(cov=C).logpdf(data.u) - 30 * np.log(2 * np.pi)
    assert evidence.surprise(parameters)[0] == pytest.approx(expected, rel=1e-7)


def test_the_gradients_match_differences():
    rng = np.random.default_rng(1)
    Z, y, weights = rng.uniform(size=(50, 3)), rng.uniform(size=50).round(1), rng.uniform(1, 2, 50)
    blocks, groups = [np.arange(20), np.arange(20, 50)], np.array([0, 1, 1])
    evidence = Evidence(Z, y, weights, blocks, groups, bending=np.array([0]))
    point = Parameters(*(rng.normal(size=size) / 2 for size in (2, 3, 1, 1, 1)))
    for surprise in (evidence.surprise, Prior(point.like(np.ones(8)), 0.5).surprise):
        slopes = approx_fprime(
            np.concatenate(point), lambda v, f=surprise: f(point.like(v))[0], 1e-6
        )
        np.testing.assert_allclose(surprise(point)[1], slopes, atol=1e-3)


def test_a_smooth_centred_on_every_row_is_the_exact_process(data):
    new = np.array([[0.1, 0.2], [2.5, -3.0]])
    smooth = Draft.fit(BROAD, data.Z * BROAD.rates, data).smooth
    C, K = prior_covariance(data.Z, data.Z), prior_covariance(new, data.Z)
    gains = np.linalg.solve(C + np.diag(BROAD.noise / data.weights), K.T).T
    variance = np.diag(prior_covariance(new, new) - gains @ K.T) + BROAD.noise
    estimate = smooth.predict(new * BROAD.rates)
    np.testing.assert_allclose(estimate, [gains @ data.u, variance], atol=1e-5)


def test_the_drawn_bias_is_what_the_fit_misses_of_a_truth_from_the_prior(data):
    smooth, rng = Draft.fit(BROAD, data.Z * BROAD.rates, data).smooth, np.random.default_rng(0)
    columns = smooth.columns(data.Z * BROAD.rates, data.free)
    draws = np.array([columns @ smooth.draw_bias(rng) for _ in range(4000)])
    K, noise = prior_covariance(data.Z, data.Z), np.diag(BROAD.noise / data.weights)
    missed = noise @ np.linalg.inv(K + noise)
    np.testing.assert_allclose(draws.var(axis=0), np.diag(missed @ K @ missed.T), rtol=0.1)


def test_held_out_values_are_those_of_refitting_both_stages(data):
    centers = data.Z[:10] * BROAD.rates
    draft = Draft.fit(BROAD, centers, data)
    detailed = Location.fit(draft, DETAIL, serial())[1]
    for row in (0, 25, 59):
        rest, point = data.take(np.delete(np.arange(60), row)), data.Z[[row]]
        refit = Draft.fit(BROAD, centers, rest)
        broad = np.ravel(refit.smooth.predict(point * BROAD.rates))
        np.testing.assert_allclose(np.array(draft.held_out)[:, row], broad, atol=1e-6)
        C = matern(DETAIL, rest.Z, rest.Z) + np.diag(DETAIL.noise / rest.weights)
        detail = matern(DETAIL, point, rest.Z) @ np.linalg.solve(C, rest.u - refit.fitted)
        assert detailed.mean[row] == pytest.approx(broad[0] + detail[0], abs=1e-6)


def test_censored_rows_give_the_line_and_the_noise_of_greatest_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    u = np.minimum(x + 0.5 * rng.normal(size=1000), 0)

    def surprise(values):
        law = norm(values[0] + values[1] * x, np.exp(values[2]))
        return -np.where(u < 0, law.logpdf(u), law.logsf(0)).sum()

    intercept, slope, log_deviation = minimize(surprise, np.zeros(3)).x
    rows = Latent(x[:, None], np.empty((1000, 0)), u, np.ones(1000))
    straight = Covariance(np.ones(1), signal=1e-9, linear=1.0, noise=0.1, smoothness=1.0)
    censored = Censored(rows, u, np.where(u < 0, u, np.inf))
    covariance, held_out, _ = censored.settle(straight, np.zeros((1, 1)))
    assert np.abs(held_out.mean - intercept - slope * x).mean() < 0.01
    assert np.sqrt(covariance.noise) == pytest.approx(np.exp(log_deviation), rel=0.02)


def test_training_rows_and_new_rows_get_the_same_blend():
    A = np.random.default_rng(0).normal(size=(1000, 3))
    partition, members = Partition.of(A, 90, 0.8)
    trained, asked = np.zeros((2, len(A), len(partition.cuts)))
    for node, (rows, weights) in members.items():
        assert len(rows) <= 1.8 * 90
        trained[rows, node] = weights
    for node, rows, weights in partition.cells_near(A):
        asked[rows, node] = weights
    np.testing.assert_allclose(asked, trained, atol=1e-12)
    assert (asked.max(axis=1) == 1).all()


def test_the_response_map_gives_atoms_exactly_and_inverts_the_rest():
    rng = np.random.default_rng(0)
    y, ones = np.concatenate([np.full(300, 0.3), rng.normal(size=700)]), np.ones(1000)
    response = ResponseMap.smooth(y, ones, 2.0).with_atoms(y, ones)
    low, high = response.interval(np.array([0.3]))
    assert high - low > 0.2
    assert (response.to_response(np.linspace(low, high, 9)) == 0.3).all()
    values = np.linspace(-50, 50, 1001)
    np.testing.assert_allclose(response.to_response(response.to_latent(values)), values, atol=1e-9)


@pytest.mark.parametrize("wanted", [[0.5], [0.1, 0.5, 0.9], [0.001, 0.3, 0.7, 0.975]])
def test_a_few_wanted_levels_each_get_a_path(wanted):
    anchors = anchor_levels(np.array(wanted))
    assert set(wanted) <= set(anchors)
    assert (np.diff(anchors) > 0).all()
