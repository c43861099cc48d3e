"""The squared-norm path against a QP solver, weak duality and values worked by hand."""

from dataclasses import replace

import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import INTERCEPTS, gram
from numpy.testing import assert_allclose, assert_array_equal
from other_path_checks import assert_squared_certified, objective
from scipy import sparse
from sklearn.linear_model import QuantileRegressor

import kqpath
from kqpath import squared_norm_path


def qp_optimum(K, y, quantile, lam, intercept, weights):
    """The primal problem in (b, features' coefficients, errors above, errors below)."""
    values, vectors = np.linalg.eigh(K)
    features, n = vectors * np.sqrt(values.clip(0)), len(y)
    shares, eye = weights / weights.sum(), np.eye(n)
    curvature = 2 * lam * np.r_[intercept == "penalized", np.ones(n), np.zeros(2 * n)]
    cost = np.r_[np.zeros(n + 1), quantile * shares, (1 - quantile) * shares]
    rows = np.r_[np.c_[np.ones(n), features, eye, -eye], -np.eye(3 * n + 1)[n + 1 :]]
    options = clarabel.DefaultSettings()
    options.verbose, options.tol_gap_abs, options.tol_gap_rel = False, 1e-10, 1e-10
    matrices = sparse.csc_matrix(np.diag(curvature)), cost, sparse.csc_matrix(rows)
    cones = [clarabel.ZeroConeT(n), clarabel.NonnegativeConeT(2 * n)]
    solver = clarabel.DefaultSolver(*matrices, np.r_[y, np.zeros(2 * n)], cones, options)
    return solver.solve().obj_val


def assert_solves_qp(path, K, y, lams=(3.0, 0.05, 1e-3)):
    problem = path.problem
    intercept = "free" if problem.free_intercept else "penalized"
    for lam in lams:
        best = qp_optimum(K, y, path.quantile, lam, intercept, problem.sample_weight)
        assert objective(path.at(lam=lam), K, y) == pytest.approx(best, abs=1e-7)


def checked_path(X, y, quantile=0.5, bandwidth=0.7, **options):
    """A Gaussian path that is optimal, repeatable, and leaves its input alone."""
    copies = np.copy(X), np.copy(y)
    path, again = (
        squared_norm_path(X, y, quantile, bandwidth=bandwidth, **options) for _ in range(2)
    )
    assert_array_equal(path.lam, again.lam)
    assert_array_equal(X, copies[0])
    assert_array_equal(y, copies[1])
    assert_squared_certified(path, gram(X, bandwidth=bandwidth), y)
    assert_solves_qp(path, gram(X, bandwidth=bandwidth), y)
    return path


def noisy_sine(n=60):
    x = np.linspace(0, 1, n)
    return x, np.sin(6 * x) + 0.3 * np.random.default_rng(0).normal(size=n)


def test_two_points_by_hand():
    # K = I and y = (0, 2). Until they interpolate, theta = (-1/2, 1/2) and coef = theta / (4 lam).
    path = squared_norm_path(np.eye(2), [0.0, 2.0], kernel="precomputed")
    assert path.status == "complete"
    assert_allclose(path.lam, [np.inf, 1 / 8, 0])
    assert_allclose(path.s, [0, 2**0.5, 2**0.5])
    assert_allclose(path.loss, [0.5, 0, 0], atol=1e-15)
    assert_allclose(path.at(lam=0.5).coef, [-0.25, 0.25])
    assert_allclose(path.at(lam=1 / 16).coef, [-1, 1])
    assert_allclose(path.at(lam=1 / 16).dual, [-0.25, 0.25])


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("quantile", [0.1, 0.5])
def test_agrees_with_qp(intercept, kernel, quantile):
    data = kqpath.datasets.example2(60, random_state=1)
    X, y = data.X, data.y
    weights = np.random.default_rng(2).exponential(size=60)
    path = squared_norm_path(
        X, y, quantile, kernel=kernel, bandwidth=0.7, intercept=intercept, sample_weight=weights
    )
    assert_squared_certified(path, gram(X, kernel=kernel), y)
    assert_solves_qp(path, gram(X, kernel=kernel), y, lams=(100.0, 1.0, 0.02, 1e-3, 1e-5))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    table=st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1, max_size=16),
    quantile=st.sampled_from([0.1, 0.25, 0.5, 0.75]),
    kernel=st.sampled_from(["gaussian", "laplacian", "linear"]),
    intercept=st.sampled_from(INTERCEPTS),
)
def test_small_tied_problems(table, quantile, kernel, intercept):
    table = np.array(table, dtype=float)
    X, y, weights = table[:, :2], table[:, 2] - 1, table[:, 3] + np.eye(len(table))[0]
    K = X @ X.T if kernel == "linear" else gram(X, kernel=kernel)
    options = {"intercept": intercept, "sample_weight": weights}
    if kernel == "linear":
        path = squared_norm_path(K, y, quantile, kernel="precomputed", **options)
    else:
        path = squared_norm_path(X, y, quantile, kernel=kernel, bandwidth=0.7, **options)
    assert path.status == "complete"
    assert_squared_certified(path, K, y, points=4)
    assert_solves_qp(path, K, y)


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_linear_kernel_ends_at_linear_quantile_regression(intercept):
    data = kqpath.datasets.example2(80, random_state=0)
    X, y = data.X, data.y
    path = squared_norm_path(X, y, 0.3, kernel=lambda A, B: A @ B.T, intercept=intercept)
    assert path.status == "complete"
    assert path.df.max() <= 3
    expected = QuantileRegressor(quantile=0.3, alpha=0).fit(X, y).predict(X)
    for lam in (0.0, 1e-30):
        assert_allclose(path.at(lam=lam).predict(X), expected, atol=1e-8)
        assert path.at(lam=lam).gap < 1e-9


def test_engel_reaches_a_tiny_penalty():
    data = kqpath.datasets.load_engel()
    X, y = ((v - v.mean()) / v.std() for v in (data.X, data.y))
    path = squared_norm_path(X, y, 0.5)
    assert path.status == "precision"
    assert path.lam[-1] < 1e-7
    assert_squared_certified(path, gram(X, bandwidth=path.bandwidth), y)
    with pytest.raises(ValueError, match="precision"):
        path.at(lam=path.lam[-1] / 2)


def test_repeated_x():
    x = np.repeat(np.arange(4.0), 5)
    path = checked_path(x, 10 * x + np.tile(np.arange(5), 4))
    assert path.status == "complete"
    assert_allclose(path.at(lam=0).predict(np.arange(4)), [2, 12, 22, 32])
    assert 20 * path.loss[-1] == pytest.approx(12)


def test_mostly_zero_y():
    x, y = np.linspace(0, 1, 30), np.zeros(30)
    y[[4, 13, 14, 27]] = 1, 2, 2, 1
    path = checked_path(x, y, bandwidth=0.05)
    assert (30 * path.loss[0], path.df[0]) == (pytest.approx(3), 1)
    low, high = checked_path(x, y, 0.3, 0.05), checked_path(x, -y, 0.7, 0.05)
    for s in (0.1, 1.0, 3.0):
        assert low.at(s).loss == pytest.approx(high.at(s).loss, abs=1e-9)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("bandwidth", [0.1, 1.0, 30.0])
def test_mostly_zero_y_with_a_singular_gram_matrix(intercept, bandwidth):
    x, y = noisy_sine(80)
    y = np.where(np.random.default_rng(1).random(80) < 0.8, 0, np.abs(y))
    checked_path(x, y, bandwidth=bandwidth, intercept=intercept)


def test_resampled_grid():
    X = np.random.default_rng(0).integers(0, 5, (60, 2)).astype(float)
    y = X.sum(axis=1) % 3
    path = checked_path(X, y)
    assert (path.status, path.loss[-1]) == ("complete", 0)
    assert_array_equal(checked_path(X[::-1], y[::-1]).loss, path.loss)


@pytest.mark.parametrize(
    ("quantile", "loss"), [(0.5, 12.5), (0.9, 4.5), (0.3, 10.5), (0.1 + 0.2, 10.5)]
)
def test_whole_n_times_quantile(quantile, loss):
    y = np.array([3.0, 9, 1, 7, 5, 10, 2, 8, 4, 6])
    assert 10 * checked_path(np.arange(10.0), y, quantile).loss[0] == pytest.approx(loss)


@pytest.mark.parametrize("bandwidth", [0.7, 7, 70])
def test_nearly_equal_columns(bandwidth):
    x, y = noisy_sine()
    x[31] = x[30] + 1e-12
    path = checked_path(x, y, bandwidth=bandwidth)
    assert path.status == "precision"
    assert path.lam[-1] < 1e-7


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("jitter", [1e-16, 1e-14, 1e-12, 1e-9])
@pytest.mark.parametrize("seed", range(2))
def test_near_ties_make_segments_of_many_decades(intercept, jitter, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (80, 2)) + jitter * rng.normal(size=(80, 2))
    path = checked_path(X, X.sum(axis=1) % 3, intercept=intercept)
    assert path.lam[-1] < 1e-7


@pytest.mark.parametrize(("factor", "shift"), [(2.0**-40, 0), (2.0**40, 0), (1, 1e6)])
def test_scale_of_y(factor, shift):
    x, y = noisy_sine()
    path, moved = (squared_norm_path(x, v, bandwidth=0.1) for v in (y, factor * y + shift))
    fit, other = path.select("gacv"), moved.select("gacv")
    assert other.selection.index == fit.selection.index
    assert other.s == pytest.approx(factor * fit.s, rel=1e-6)
    assert_allclose((other.predict(x) - shift) / factor, fit.predict(x), atol=1e-6)
    assert_squared_certified(moved, gram(x, bandwidth=0.1), factor * y + shift)


@pytest.mark.parametrize(("shift", "dtype"), [(1.7e9, np.float64), (50_000, np.float32)])
def test_x_far_from_zero(shift, dtype):
    x, y = np.arange(40.0), noisy_sine(40)[1]
    far = (x + shift).astype(dtype)
    assert_array_equal(squared_norm_path(far, y).predict(far), squared_norm_path(x, y).predict(x))


def test_nothing_to_fit():
    x, y = noisy_sine(15)
    for path in (checked_path(x, np.full(15, 7.0)), checked_path(np.ones(15), np.arange(15.0))):
        assert path.status == "complete"
        assert_array_equal(path.predict([0.0, 1.0]), 7.0)
        assert_array_equal(squared_norm_path(path.problem.X, path.problem.y).select().coef, 0)
    padded = squared_norm_path(np.c_[x, np.ones(15)], y)
    assert_array_equal(padded.lam, squared_norm_path(x, y).lam)


def test_weights_repeat_rows():
    x, y = noisy_sine(40)
    weights = np.arange(40) % 4
    y[weights == 0] = 1e6
    path = squared_norm_path(x, y, sample_weight=weights)
    repeated = squared_norm_path(x.repeat(weights), y.repeat(weights))
    assert_array_equal(path.lam, repeated.lam)
    assert_allclose(path.select().predict(x), repeated.select().predict(x), atol=1e-9)
    assert_array_equal(path.select().coef[weights == 0], 0)
    assert_squared_certified(path, gram(x, bandwidth=path.bandwidth), y)


def test_extreme_quantiles():
    x, y = noisy_sine(20)
    assert checked_path(x, y, 0.001).intercept[0] == y.min()
    assert checked_path(x, y, 0.999).intercept[0] == y.max()


def test_zero_kernel_rows_do_not_hide_the_end():
    x, y = np.array([0.0, 0, 1]), np.array([1.0, 0, 0])
    path = squared_norm_path(np.outer(x, x), y, kernel="precomputed", sample_weight=[2, 3, 1])
    assert path.status == "complete"


def test_first_breakpoint_allows_for_rounding_on_interpolated_rows():
    K, y = gram([0, 1e-8], bandwidth=1.0), np.array([2.0, 1.0])
    path = squared_norm_path(K, y, 0.001, kernel="precomputed", sample_weight=[2, 1])
    assert_squared_certified(path, K, y)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("wild", [1e12, 1e37])
def test_the_size_of_a_wild_y_leaves_the_fit_alone(wild, intercept):
    x = np.linspace(0, 3, 30)
    y = np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.3, 30)
    options = {"bandwidth": 0.5, "intercept": intercept, "min_lam": 1e-4}
    mild, far = (
        squared_norm_path(x, np.r_[first, y[1:]], 0.31, **options).predict(x, lam=1e-4)
        for first in (1e3, wild)
    )
    assert_allclose(far, mild, atol=1e-9)


def test_a_dual_one_rounding_from_its_bound_is_not_an_interpolated_row():
    fit = squared_norm_path([0, 1, 2, 3], [0, 5, 1, 9], 0.3, bandwidth=0.7).at(lam=1.0)
    rounded = replace(fit, dual=np.nextafter(fit.dual, 0))
    assert_array_equal(rounded.interpolated, [2])
