"""Checks of a path that share no code with the package."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from kqpath.datasets import example2

INTERCEPTS = ("penalized", "free")


def gram(X, Z=None, kernel="gaussian", bandwidth=0.7):
    X = np.reshape(X, (len(X), -1)).astype(float)
    distance = cdist(X, X if Z is None else np.reshape(Z, (len(Z), -1))) / bandwidth
    if kernel == "matern":
        return (1 + 3**0.5 * distance) * np.exp(-(3**0.5) * distance)
    return np.exp(-(distance**2) / 2 if kernel == "gaussian" else -distance)


def mostly_zero(n, seed):
    sample = example2(n, random_state=seed)
    return sample.X, np.abs(sample.y) * (np.random.default_rng(seed).random(n) > 0.71)


def tied_sample(kind, n, seed, n_features=1):
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(n, n_features)), 0.5 * rng.normal(size=n)
    signal = np.sin(2 * X[:, 0])
    responses = {
        "mostly zero": np.maximum(signal + noise - 0.5, 0),
        "binary": 1.0 * (signal + noise > 0),
        "counts": 1.0 * rng.poisson(np.exp(signal)),
    }
    return X, responses[kind]


def mean_loss(residual, quantile, weights=None):
    return np.average(residual * (quantile - (residual < 0)), weights=weights)


def loss_scale(y, quantile, weights=None):
    best = np.quantile(y, quantile, weights=weights, method="inverted_cdf")
    return mean_loss(y - best, quantile, weights) or max(abs(best), 1.0)


def lp_loss(K, y, quantile, s, intercept, weights=None):
    """The least mean check loss within the budget s, by HiGHS."""
    prices = np.tile(np.r_[np.ones(K.shape[1]), intercept == "penalized"], (2, 1))
    return priced_optimum(np.c_[K, np.ones(len(y))], y, quantile, prices, weights, s)


def sampled_budgets(path, points):
    """Evenly spread breakpoints, and a point inside the segment before each."""
    index = np.unique(np.linspace(0, len(path) - 1, points).astype(int))
    return np.r_[path.s[index], 0.3 * path.s[index] + 0.7 * path.s[np.maximum(index - 1, 0)]]


def assert_certified(path, K, y, weights=None, points=20):
    """Feasibility, the reported loss and the promised duality gap, from the matrix K."""
    y, quantile = np.asarray(y, float), path.quantile
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / np.sum(weights)
    allowed, free = 1e-7 * loss_scale(y, quantile, weights), path.problem.free_intercept
    assert path.s[0] == 0
    assert (np.diff(path.s) > 0).all()
    assert (np.diff(path.lam) <= 0).all()
    for s in sampled_budgets(path, points):
        fit = path.at(s)
        assert ((fit.dual >= quantile - 1) & (fit.dual <= quantile)).all()
        assert np.abs(fit.coef).sum() + (not free) * abs(fit.intercept) <= s * (1 + 1e-9)
        dual = fit.dual * shares
        assert not free or abs(dual.sum()) <= 1e-9
        slope = max(np.abs(dual @ K).max(), (not free) * abs(dual.sum()))
        loss = mean_loss(y - fit.intercept - K @ fit.coef, quantile, weights)
        assert loss - (dual @ (y - free * fit.intercept) - s * slope) <= allowed
        assert abs(fit.loss - loss) <= allowed


def assert_goes_far_enough(path, y):
    assert path.status == "complete" or (
        path.status == "precision" and path.s[-1] >= 1e6 * np.std(y)
    )


def assert_same_losses(path, other, scale=1.0, points=15):
    """Equal loss at equal budgets, once `other`'s y is divided by `scale`."""
    budgets = sampled_budgets(path, points)
    budgets = budgets[(budgets <= other.s[-1] / scale) | (other.status == "complete")]
    losses = [other.at(s * scale).loss / scale for s in budgets]
    expected = [path.at(s).loss for s in budgets]
    np.testing.assert_allclose(losses, expected, atol=2e-7 * path.problem.constant_loss, rtol=0)


def priced_optimum(A, y, quantile, prices, weights=None, s=None, lam=0.0):
    """The least loss + lam * (prices @ abs(coef)), within the budget s if given, by HiGHS."""
    n, is_allowed = len(y), np.isfinite(prices).ravel()
    shares = np.full(n, 1 / n) if weights is None else weights / np.sum(weights)
    columns, price, eye = (
        np.c_[A, -A][:, is_allowed],
        prices.ravel()[is_allowed],
        sparse.eye_array(n),
    )
    cost = np.r_[lam * price, quantile * shares, (1 - quantile) * shares]
    budget = (None, None) if s is None else (np.r_[price, np.zeros(2 * n)][None], [s])
    tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    result = linprog(cost, *budget, sparse.hstack([columns, eye, -eye]), y, options=tolerances)
    assert result.success
    return result.fun
