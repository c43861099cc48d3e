"""The L1 path against HiGHS, weak duality, finite differences and its symmetries."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import (
    INTERCEPTS,
    assert_certified,
    assert_goes_far_enough,
    assert_same_losses,
    gram,
    lp_loss,
    mean_loss,
    sampled_budgets,
)
from numpy.testing import assert_allclose, assert_array_equal
from screened_paths import tied_problems
from sklearn.gaussian_process.kernels import ExpSineSquared, Matern

from kqpath import Status, paths, solution_path
from kqpath.datasets import example1, example2
from kqpath.paths.arguments import make_problem
from kqpath.solvers.simplex import driver
from kqpath.solvers.status import Outcome

SAMPLE = example2(40, random_state=1)
X, Y = SAMPLE.X, SAMPLE.y


def follow(X=X, y=Y, quantile=0.3, **options):
    return solution_path(X, y, quantile, **{"bandwidth": 0.7, **options})


def test_a_path_worked_by_hand():
    # Two far-apart rows: each unit of budget lifts one of them by 1, which saves 0.5 / 2.
    path = solution_path(np.eye(2), [1.0, -3.0], kernel="precomputed")
    assert path.status == Status.COMPLETE
    assert path.s[-1] == pytest.approx(4)
    assert [path.at(s).loss for s in (0, 0.5, 2, 4, 9)] == pytest.approx([1, 0.875, 0.5, 0, 0])
    assert path.lam[0] == pytest.approx(0.25)
    assert path.lam[-1] == 0


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("weighted", [False, True])
def test_loss_equals_highs_at_and_between_breakpoints(kernel, intercept, weighted):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(Y)) if weighted else None
    path = follow(kernel=kernel, intercept=intercept, sample_weight=weights)
    K = gram(X, kernel=kernel)
    assert path.status == "complete"
    assert_certified(path, K, Y, weights)
    for s in sampled_budgets(path, 4):
        assert path.at(s).loss == pytest.approx(lp_loss(K, Y, 0.3, s, intercept, weights), abs=1e-8)


@pytest.mark.parametrize("kernel", [Matern(0.8, nu=1.5), 3 * Matern(2.0) + ExpSineSquared(1, 9)])
def test_a_callable_kernel_equals_its_precomputed_matrix(kernel):
    path = solution_path(X, Y, 0.3, kernel=kernel, max_df=25)
    matrix = solution_path(kernel(X, X), Y, 0.3, kernel="precomputed", max_df=25)
    assert_certified(path, kernel(X, X), Y)
    assert_allclose(path.s, matrix.s, rtol=1e-9)
    assert_allclose(path.predict(X[:5] + 0.1), matrix.predict(kernel(X[:5] + 0.1, X)), atol=1e-8)


@pytest.mark.parametrize("shape", [(60, 4), (10, 30)])
def test_precomputed_columns_give_the_linear_lasso_path(shape):
    rng = np.random.default_rng(2)
    columns = rng.normal(size=shape) * 10.0 ** rng.integers(-2, 3, shape[1])
    y = rng.normal(size=shape[0])
    path = solution_path(columns, y, 0.7, kernel="precomputed", intercept="free")
    assert path.status == "complete"
    assert_certified(path, columns, y)
    assert path.loss[-1] == pytest.approx(lp_loss(columns, y, 0.7, 1e9, "free"), abs=1e-9)


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_df_is_the_divergence_of_the_fit(intercept):
    """Proposition 12, inside segments, where a small change of y keeps the basis."""
    path, step = follow(intercept=intercept, max_df=15), 1e-7
    for index in np.argsort(np.diff(path.s))[[-1, -6, -12]]:
        fit = path.at(path.s[index : index + 2].mean())
        divergence = 0.0
        for row, nudge in enumerate(step * np.eye(len(Y))):
            moved = follow(y=Y + nudge, intercept=intercept, max_s=fit.s).at(fit.s)
            divergence += (moved.predict(X)[row] - fit.predict(X)[row]) / step
        assert divergence == pytest.approx(fit.df, abs=1e-4)
        assert len(fit.interpolated) == fit.df


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_each_breakpoint_interpolates_df_rows(intercept):
    path = follow(intercept=intercept)
    for index in range(len(path)):
        fit = path.breakpoint(index)
        assert_array_equal(fit.interpolated, np.flatnonzero(np.abs(Y - fit.predict(X)) < 1e-9))
        assert len(fit.interpolated) == path.df[index]
        assert_array_equal(fit.coef, path.coef[[index]].toarray()[0])


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_row_order_does_not_matter(intercept):
    order = np.random.default_rng(3).permutation(len(Y))
    path, shuffled = follow(intercept=intercept), follow(X[order], Y[order], intercept=intercept)
    assert_array_equal(shuffled.s, path.s)
    assert_array_equal(shuffled.coef.toarray(), path.coef.toarray()[:, order])
    assert_array_equal(shuffled.at(9.0).dual, path.at(9.0).dual[order])


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_mirroring_and_scaling(intercept):
    path = follow(quantile=0.31, intercept=intercept)
    mirrored = follow(y=-Y, quantile=0.69, intercept=intercept)
    assert_allclose(mirrored.predict(X, s=[2, 20]), -path.predict(X, s=[2, 20]), atol=1e-9)
    scaled = follow(1000 * X, 7 * Y, 0.31, bandwidth=700, intercept=intercept)
    assert_allclose(scaled.s, 7 * path.s, rtol=1e-9)
    assert_allclose(scaled.lam, path.lam, rtol=1e-8)


@pytest.mark.parametrize("lam", [1.0, 0.03, 0.004, 1e-4, 0.0])
def test_the_penalty_form_minimises_its_objective(lam):
    path = follow(intercept="free")
    fit, K = path.at(lam=lam), gram(X)
    dual = fit.dual / len(Y)
    assert np.abs(dual @ K).max() <= lam + 1e-12
    objective = mean_loss(Y - fit.predict(X), 0.3) + lam * np.abs(fit.coef).sum()
    assert objective == pytest.approx(dual @ Y, abs=1e-9)


def test_the_gap_is_recomputed_from_the_data():
    fit = follow().at(12.0)
    assert abs(fit.gap) < 1e-12
    spoiled = type(fit)(**{**vars(follow().at(12.0)), "coef": 0.9 * fit.coef})
    excess = mean_loss(Y - spoiled.predict(X), 0.3) - fit.loss
    assert spoiled.gap == pytest.approx(excess)
    assert excess > 0.01


def test_limits_cut_the_same_path_and_explain_themselves():
    whole, by_df, by_s = follow(), follow(max_df=10), follow(max_s=11.5)
    assert (by_df.status, by_df.df[-1], by_df.df[:-1].max()) == ("max_df", 10, 9)
    assert_array_equal(by_df.s, whole.s[: len(by_df)])
    assert (by_s.status, by_s.s[-1], by_s.df[-1]) == ("max_s", 11.5, whole.at(11.5).df)
    assert_allclose(by_s.at(11.5).coef, whole.at(11.5).coef, atol=1e-12)
    assert_array_equal(follow(max_s=0).s, [0])
    with pytest.raises(ValueError, match=r"past the end.*raise max_s"):
        by_s.at(12)
    with pytest.raises(ValueError, match=r"past the end.*raise max_df"):
        by_df.at(lam=0)
    assert whole.at(1e99).loss == 0


def test_a_gaussian_path_ends_for_precision_far_out():
    sample = example1(200, random_state=0)
    path = solution_path(sample.X, sample.y, bandwidth=1.0)
    assert path.status == "precision"
    assert_goes_far_enough(path, sample.y)
    assert_certified(path, gram(sample.X, bandwidth=1.0), sample.y, points=60)
    with pytest.raises(ValueError, match="precision"):
        path.at(2 * path.s[-1])


def test_a_large_sparse_basis_reaches_interpolation():
    sample = example1(300, random_state=0)
    path = solution_path(sample.X, sample.y, 0.3, kernel="laplacian", bandwidth=1.0)
    assert (path.status, path.df[-1], path.loss[-1]) == ("complete", 300, 0)
    assert_certified(path, gram(sample.X, None, "laplacian", 1.0), sample.y, points=60)


def test_predict_shapes_and_values():
    path, new = follow(max_df=12), X[:7] + 0.25
    expected = path.intercept + gram(new, X) @ path.coef.T
    assert_allclose(path.predict(new), expected, atol=1e-12)
    assert_allclose(path.predict(new, s=path.s[[3, 9]]), expected[:, [3, 9]], atol=1e-12)
    assert_allclose(path.predict(new, s=path.s[3]), expected[:, 3], atol=1e-12)
    with pytest.raises(ValueError, match="1 columns, but the path was fitted on 2"):
        path.predict(new[:, 0])


def test_given_centres_keep_their_order():
    centers = [17, 3, 30, 3, 8]
    path = follow(centers=centers, intercept="free")
    assert_array_equal(path.centers, centers)
    assert_certified(path, gram(X, X[centers]), Y)


def test_a_count_of_centres_covers_the_data():
    sample = example2(2000, random_state=0)
    path = follow(sample.X, sample.y, centers=100, max_df=30)
    assert len(set(path.centers)) == 100
    # 100 discs cannot cover the 6 by 6 square with a radius below 0.34.
    assert np.linalg.norm(sample.X[:, None] - sample.X[path.centers], axis=2).min(1).max() < 0.7
    assert_certified(path, gram(sample.X, sample.X[path.centers]), sample.y)
    assert len(follow(centers=1000).centers) == len(Y)


def test_summaries_name_the_essentials():
    path = follow(max_df=10)
    assert all(part in repr(path) for part in ("40 rows", "bandwidth 0.7", '"max_df"'))
    assert "GACV" in repr(path.select())


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    tied_problems(),
    st.sampled_from([0.1, 0.25, 0.5, 2 / 3]),
    st.sampled_from(["gaussian", "laplacian", "matern"]),
    st.sampled_from([0.05, 0.7, 2.0]),
    st.sampled_from(INTERCEPTS),
)
def test_tied_integer_data(problem, quantile, kernel, bandwidth, intercept):
    X, y, weights = problem
    options = {"kernel": kernel, "bandwidth": bandwidth, "intercept": intercept}
    path = solution_path(X, y, quantile, sample_weight=weights, **options)
    K = gram(X, None, kernel, bandwidth)
    assert path.status == "complete"
    assert_certified(path, K, y, weights, points=6)
    s = min(path.s[-1] / 2, 10)
    assert path.at(s).loss == pytest.approx(
        lp_loss(K, y, quantile, s, intercept, weights), abs=1e-7
    )
    mirrored = solution_path(X, -y, 1 - quantile, sample_weight=weights, **options)
    if np.ptp(y):
        assert_same_losses(path, mirrored, points=4)


def test_a_run_goes_on_past_a_budget_that_its_last_fit_stood_for(monkeypatch):
    x, y = np.arange(11), np.array([2, 2, 3, 1, 2, 0, 1, 2, 0, 1, 2])
    problem = make_problem(x, y, 0.5, "gaussian", 100, "free", None, None)
    stages = paths.follow(problem)
    last_s = stages.run(min_lam=1e-10).s[-1]
    monkeypatch.setattr(driver, "advance", lambda *_: Outcome.PRECISION)
    for max_s in (last_s + 100, last_s + 200):
        path = stages.run(max_s=max_s)
        assert path.status == "max_s"
        assert_array_equal(path.s[-2:], [last_s, max_s])
        assert stages._solver.trace().s[-1] == max_s
    path = stages.run()
    assert path.status == "breakdown"
    assert_certified(path, gram(x, bandwidth=100), y)


def test_a_solver_is_freed_without_the_cycle_collector():
    stages = paths.follow(make_problem(X, Y, 0.5, "gaussian", 0.7, "free", None, None))
    stages.run()
    alive = weakref.ref(stages._solver._attempt.driver)
    gc.disable()
    try:
        del stages
        assert alive() is None
    finally:
        gc.enable()


def test_a_negligible_budget_has_no_negative_df():
    assert_array_equal(solution_path(X, Y, max_s=1e-30).df, [0, 0])
