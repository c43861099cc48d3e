"""The marginal likelihood against SciPy's normal density, and its gradient against differences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from kqpath.columns.covariance import Covariance
from kqpath.columns.likelihood import MarginalLikelihood, Prior


@pytest.mark.parametrize("smoothness", [0.0, 1.0, np.inf, None])
def test_the_likelihood_and_its_gradient(smoothness):
    rng = np.random.default_rng(0)
    Z, y, weights = rng.normal(size=(30, 3)), rng.normal(size=30), rng.uniform(0.5, 2, 30)
    groups, blocks = np.array([0, 1, 1]), np.split(np.arange(30), 2)
    likelihood = MarginalLikelihood(Z, y, weights, blocks, groups, np.ones((30, 1)))
    prior = Prior(np.zeros(2), 0.5, (-1, -1, -1), smoothness, np.array([0.0, np.inf]), 12.0)
    at = prior.center + 0.3 * rng.normal(size=len(prior.center))

    def expected(parameters):
        c, total = prior.covariance(parameters, groups), 0.0
        for rows in blocks:
            A = Z[rows] * c.inverse_scales
            r = cdist(A, A)
            K = np.exp(-(r**2) / 2) if smoothness == np.inf else (1 + c.smoothness * r) / np.exp(r)
            C = c.signal * K + c.linear * A @ A.T + 1 + np.diag(c.noise / weights[rows])
            total -= multivariate_normal(cov=C).logpdf(y[rows]) + 7.5 * np.log(2 * np.pi)
        return total

    value, gradient = likelihood.evaluate(prior.covariance(at, groups))
    assert value == pytest.approx(expected(at), rel=1e-6)
    np.testing.assert_allclose(gradient[: len(at)], approx_fprime(at, expected), atol=1e-4)
    differences = approx_fprime(at, lambda parameters: prior.penalty(parameters)[0])
    np.testing.assert_allclose(prior.penalty(at)[1], differences, atol=1e-5)


def test_leave_one_out_is_the_prediction_from_the_other_rows():
    rng = np.random.default_rng(0)
    Z, y, weights = rng.normal(size=(150, 2)), rng.normal(size=150), rng.uniform(0.5, 2, 150)
    likelihood = MarginalLikelihood(
        Z, y, weights, [np.arange(150)], np.arange(2), np.ones((150, 1))
    )
    mean, variance = likelihood.leave_one_out(Covariance(np.ones(2), 2.0, 0.5, 0.3, 0.0))
    K = 2 * np.exp(-cdist(Z, Z)) + 0.5 * Z @ Z.T + 1
    gains = np.linalg.solve(K[1:, 1:] + np.diag(0.3 / weights[1:]), K[1:, 0])
    assert mean[0] == pytest.approx(gains @ y[1:], rel=1e-5)
    assert variance[0] == pytest.approx(K[0, 0] - gains @ K[1:, 0], rel=1e-5)
