"""Binary, count and mostly zero y, under every built-in kernel and through every path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import (
    INTERCEPTS,
    assert_certified,
    assert_goes_far_enough,
    gram,
    mostly_zero,
    tied_sample,
)
from other_path_checks import assert_process_certified, assert_squared_certified

from kqpath import quantile_path, solution_path, squared_norm_path
from kqpath.paths import follow
from kqpath.paths.arguments import make_problem


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "matern"])
@pytest.mark.parametrize("kind", ["mostly zero", "binary", "counts"])
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_every_path_reaches_its_normal_end(kind, kernel, seed):
    rng = np.random.default_rng([seed, *f"{kind} {kernel}".encode()])
    X, y = tied_sample(kind, rng.integers(30, 120), rng, n_features=rng.choice([1, 1, 2]))
    quantile, bandwidth = rng.uniform(0.05, 0.95), 10 ** rng.uniform(-1, 0.5)
    options = {"kernel": kernel, "bandwidth": bandwidth, "intercept": rng.choice(INTERCEPTS)}
    K = gram(X, None, kernel, bandwidth)
    path = solution_path(X, y, quantile, **options)
    assert path.status in ("complete", "precision")
    assert_certified(path, K, y, points=6)
    squared = squared_norm_path(X, y, quantile, **options)
    assert squared.status in ("complete", "precision")
    assert_squared_certified(squared, K, y, points=3)
    process = quantile_path(X, y, 10 ** rng.uniform(-6, -3), **options)
    assert_process_certified(process, K, y, highs=[])


@pytest.mark.parametrize(
    ("kind", "seed", "quantile", "intercept"),
    [
        ("mostly zero", 0, 0.25, "penalized"),
        ("binary", 0, 0.25, "penalized"),
        ("counts", 0, 0.25, "penalized"),
    ],
)
def test_a_matern_path_passes_flat_stretches_of_y(kind, seed, quantile, intercept):
    # The exact fit oscillates about them, with an amplitude that decays below rounding.
    x, y = tied_sample(kind, 400, seed)
    path = solution_path(x, y, quantile, kernel="matern", bandwidth=0.5, intercept=intercept)
    assert_goes_far_enough(path, y)
    assert_certified(path, gram(x, None, "matern", 0.5), y, points=40)


def test_a_matern_quantile_path_passes_a_flat_stretch_of_y():
    x, y = tied_sample("mostly zero", 400, 0)
    process = quantile_path(x, y, 1e-6, kernel="matern", bandwidth=0.5)
    assert_process_certified(process, gram(x, None, "matern", 0.5), y, highs=[])


def test_a_long_plateau_at_zero_budget_is_progress():
    # With y almost always 0, lam falls through thousands of pivots before s first rises.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(250, 3)), 1.0 * (rng.random(250) < 0.02)
    path = solution_path(X, y, bandwidth=1.2, intercept="free")
    assert_goes_far_enough(path, y)
    assert_certified(path, gram(X, bandwidth=1.2), y)


def test_ties_take_about_as_many_pivots_as_nearly_tied_data():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 2)), 1.0 * (rng.random(500) < 0.02)

    def pivots(y):
        stages = follow(make_problem(X, y, 0.5, "gaussian", 0.7, "free", None, None))
        assert stages.run(min_lam=3e-8).status == "min_lam"
        return stages._solver._attempt.driver.state["pivots"]

    assert pivots(y) < 1.5 * pivots(y + 1e-9 * rng.normal(size=500))


@pytest.mark.parametrize("seed", [1, 2, 3, 5])
def test_mostly_zero_y_under_a_smooth_kernel_ends_normally(seed):
    X, y = mostly_zero(300, seed)
    path = solution_path(X, y, 0.1, bandwidth=2.5)
    K = gram(X, bandwidth=2.5)
    assert_certified(path, K, y)
    if path.status == "complete":  # then no budget helps, though the gap at s = 0 cannot show it
        assert np.abs(K @ path.breakpoint(-1).dual).max() / len(y) < 1e-14
    else:
        assert path.s[-1] > 1e5 * y.std()
