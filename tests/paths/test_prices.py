"""Unpenalised, reweighted and sign-barred columns, against HiGHS."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import INTERCEPTS, gram, mean_loss, priced_optimum, sampled_budgets
from numpy.testing import assert_allclose

from kqpath import load, solution_path
from kqpath.columns.terms import Dictionary, Term
from kqpath.paths import follow
from kqpath.paths.arguments import make_problem

RNG = np.random.default_rng(0)
X = np.c_[RNG.uniform(-2, 2, 50), RNG.integers(0, 2, 50), RNG.normal(2000, 30, 50)]
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.02 * X[:, 2] + RNG.normal(0, 0.3, 50)


def assert_optimal(path, A, prices, y, points=5):
    """The intercept is the last column of A."""
    for s in sampled_budgets(path, points):
        fit = path.at(s)
        coef = np.append(fit.all_coef, fit.intercept)
        best = priced_optimum(A, y, path.quantile, prices, s=s)
        assert mean_loss(y - A @ coef, path.quantile) == pytest.approx(best, abs=1e-8)
        assert fit.loss == pytest.approx(best, abs=1e-8)
        price = np.where(coef > 0, *prices)[coef != 0]
        assert price @ np.abs(coef[coef != 0]) <= s * (1 + 1e-9) + 1e-12
        assert abs(fit.gap) <= 1e-7 * path.problem.constant_loss


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_linear_features_are_outside_the_budget(intercept):
    path = solution_path(X, Y, 0.3, bandwidth=0.5, linear=[1, 2], intercept=intercept, max_s=200)
    A = np.c_[gram(X[:, 0], bandwidth=0.5), X[:, 1:], np.ones(50)]
    prices = np.r_[np.ones(50), 0, 0, intercept == "penalized"]
    assert_optimal(path, A, np.array([prices, prices]), Y)
    assert path.df[0] == 2 + (intercept == "free") == len(path.breakpoint(0).interpolated)
    assert not path.coef[[0]].nnz
    fit = path.select()
    assert_allclose(fit.linear_coef, [1, 0.02], rtol=0.25)
    assert_allclose(path.linear_coef[fit.selection.index], fit.linear_coef)
    assert_allclose(path.predict(X)[:, fit.selection.index], A @ [*fit.all_coef, fit.intercept])
    assert_allclose(path.predict(X, s=[fit.s])[:, 0], fit.predict(X))


def test_linear_features_by_name_survive_a_file(tmp_path):
    form = pd.DataFrame(X, columns=["age", "dose", "year"])
    path = solution_path(form, Y, linear=["dose", "year"], intercept="free", max_df=10)
    by_index = solution_path(X, Y, linear=[1, 2], intercept="free", max_df=10)
    path.save(tmp_path / "path.npz")
    assert_allclose(load(tmp_path / "path.npz").predict(form), by_index.predict(X))


def test_penalty_factors_rescale_columns():
    factors = RNG.uniform(0.2, 5, 3)
    columns = X - X.mean(axis=0)
    path = solution_path(columns, Y, kernel="precomputed", penalty_factor=factors)
    rescaled = solution_path(columns / factors, Y, kernel="precomputed")
    assert_allclose(path.s, rescaled.s, rtol=1e-9)
    assert_allclose(path.coef.toarray() * factors, rescaled.coef.toarray(), atol=1e-8)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(INTERCEPTS))
def test_any_prices_on_tied_or_untied_data(seed, is_tied, intercept):
    rng = np.random.default_rng(seed)
    columns, y = rng.normal(size=(25, 8)), rng.normal(size=25)
    if is_tied:
        columns, y = columns.round(), y.round()
    prices = rng.choice([0, 0.3, 1, 7, np.inf], (2, 8))
    problem = make_problem(columns, y, 0.4, "precomputed", None, intercept, None, None)
    path = follow(replace(problem, prices=prices)).run()
    assert path.status == "complete"
    prices = np.c_[prices, [intercept == "penalized"] * 2]
    assert_optimal(path, np.c_[columns, np.ones(25)], prices, y, points=3)


def test_rising_columns_with_one_sign_are_monotone_everywhere():
    problem = make_problem(X[:, :2], Y, 0.5, "gaussian", 1.0, "free", None, None)
    term = Term.of_kernel("rising", X[:, :2], [0.3, 1.0])
    prices = np.array([np.ones(50), np.full(50, np.inf)])
    path = follow(replace(problem, dictionary=Dictionary((term,)), prices=prices)).run()
    z = (X[:, :1] - X[:, 0]) / 0.3
    A = np.c_[z / np.sqrt(1 + z**2) * gram(X[:, 1], bandwidth=1.0), np.ones(50)]
    assert_optimal(path, A, np.c_[prices, [0, 0]], Y)
    grid = np.c_[np.linspace(-9, 9, 500), np.full(500, 0.4)]
    assert np.diff(path.predict(grid), axis=0).min() >= -1e-12
    assert np.ptp(path.predict(grid)[:, -1]) > 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linear": ["a", "b", "c"], "intercept": "free"}, "collinear: a, b, the intercept"),
        ({"linear": ["c", "twice"]}, "collinear: c, twice"),
        ({"linear": ["d"]}, "linear holds 'd'"),
        ({"linear": [7]}, "linear holds the index 7"),
        ({"linear": [1, "a"]}, "twice"),
        ({"linear": range(5)}, "every feature"),
        ({"penalty_factor": [1, 2]}, "each of the 50 centres"),
        ({"penalty_factor": -np.ones(50)}, "penalty_factor must be 0 or more"),
        ({"penalty_factor": np.zeros(50), "intercept": "free"}, "51 unpenalised columns"),
    ],
)
def test_bad_unpenalised_columns_are_named(options, message):
    form = {"x": X[:, 0], "a": X[:, 1], "b": 1 - X[:, 1], "c": X[:, 2], "twice": 2 * X[:, 2]}
    with pytest.raises(ValueError, match=message):
        solution_path(pd.DataFrame(form), Y, **options)


def test_rounding_in_a_dear_column_does_not_end_the_path():
    columns = np.array([[4, 2], [0, -3], [-2, -5]]) * [1e-4, 1e3]
    path = solution_path(columns, [0, 0, 1], 0.9, kernel="precomputed", intercept="free")
    assert not path.status.is_failure
    assert path.breakpoint(-1).gap <= 1e-7 * path.problem.constant_loss
