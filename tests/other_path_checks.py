"""Certificates of the paths in the quantile and in the squared norm, apart from the package."""

import numpy as np
import pytest
from l1_checks import loss_scale, mean_loss, priced_optimum
from numpy.testing import assert_array_equal

LEVELS = (0.001, 0.07, 0.3, 0.5, 0.9, 0.999)


def assert_process_certified(process, K, y, weights=None, highs=LEVELS[1::2]):
    """Weak duality from the matrix K at many quantiles, and HiGHS at some."""
    y, lam, free = np.asarray(y, float), process.lam, process.problem.free_intercept
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / np.sum(weights)
    A, price = np.c_[K, np.ones(len(y))], np.r_[np.ones(K.shape[1]), not free]
    assert process.status == "complete"
    assert_array_equal(process.quantile[[0, -1]], [0, 1])
    assert (np.diff(process.quantile) > 0).all()
    inner = process.quantile[(process.quantile > 1e-3) & (process.quantile < 1 - 1e-3)]
    for level in [*LEVELS, *inner[:: len(inner) // 12 + 1]]:
        fit, allowed = process.at(level), 1e-7 * loss_scale(y, level, weights)
        coef, dual = np.r_[fit.coef, fit.intercept], fit.dual * shares
        loss, spent = mean_loss(y - A @ coef, level, weights), price @ np.abs(coef)
        assert ((fit.dual >= level - 1) & (fit.dual <= level)).all()
        assert (np.abs(dual @ A) - lam * price <= 1e-11 * np.abs(A).max(axis=0)).all()
        assert loss + lam * spent - dual @ (y - free * fit.intercept) <= allowed
        assert abs(fit.loss - loss) <= allowed
        assert fit.gap <= allowed
        if level in highs:
            best = priced_optimum(A, y, level, np.array([price, price]), weights, lam=lam)
            assert loss + lam * spent == pytest.approx(best, abs=max(allowed, 1e-9))


def objective(fit, K, y):
    problem = fit.problem
    norm = fit.coef @ K @ fit.coef + (0 if problem.free_intercept else fit.intercept**2)
    residual = y - fit.intercept - K @ fit.coef
    return mean_loss(residual, fit.quantile, problem.sample_weight) + fit.lam * norm


def assert_squared_certified(path, K, y, points=25):
    """Weak duality at breakpoints, between them and above the first, from the matrix K."""
    assert (np.diff(path.lam) < 0).all()
    assert (np.diff(path.s) >= 0).all()
    problem, quantile = path.problem, path.quantile
    allowed = 1e-7 * (problem.constant_loss or 1.0)
    shares = problem.sample_weight / problem.sample_weight.sum()
    knots = path.lam[1:][path.lam[1:] > 0]
    chosen = np.unique(np.linspace(0, len(knots) - 1, points).astype(int))
    for lam in np.r_[knots[chosen], (knots[chosen] + np.r_[9 * knots[0], knots][chosen]) / 2]:
        fit = path.at(lam=lam)
        dual = fit.dual.clip(quantile - 1, quantile) * shares
        norm, target = dual @ K @ dual + dual.sum() ** 2, y
        if problem.free_intercept:
            assert abs(dual.sum()) < 1e-9
            target = y - fit.intercept
        assert objective(fit, K, y) - (dual @ target - norm / (4 * lam)) <= allowed
        assert abs(fit.gap) <= allowed
        assert abs(fit.loss - mean_loss(fit.residual, quantile, shares)) <= allowed
    assert path.breakpoint(0).gap <= allowed
    assert path.breakpoint(-1).gap <= allowed
