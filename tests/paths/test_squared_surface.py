"""What a squared-norm path offers: points, predictions, limits, kernels and errors."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from l1_checks import gram
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import kqpath
from kqpath import squared_norm_path
from kqpath.paths import follow
from kqpath.solvers import quadratic

DATA = kqpath.datasets.example2(70, random_state=3)
X, Y = DATA.X, DATA.y


def fit_path(**options):
    return squared_norm_path(X, Y, 0.33, bandwidth=0.7, **options)


@pytest.fixture(scope="module", params=["free", "penalized"])
def path(request):
    return fit_path(intercept=request.param)


def test_s_is_the_norm_and_at_inverts_it(path):
    for lam in np.geomspace(50 * path.lam[1], path.lam[-2], 40):
        fit = path.at(lam=lam)
        penalized = 0 if path.problem.free_intercept else fit.intercept**2
        assert fit.s**2 == pytest.approx(fit.coef @ gram(X, X) @ fit.coef + penalized)
        assert path.at(fit.s).lam == pytest.approx(lam)
    assert_array_equal(path.at(0).coef, 0)
    assert_array_equal(path.at(2 * path.s[-1]).coef, path.breakpoint(-1).coef)


def test_df_counts_the_interpolated_rows(path):
    for index in range(1, len(path) - 1):
        for fit in (path.breakpoint(index), path.at(lam=path.lam[index : index + 2].mean())):
            assert fit.df == len(fit.interpolated)
            assert_allclose(fit.residual[fit.interpolated], 0, atol=1e-8)


def test_predictions_match_the_fits(path):
    new, lams = X[:9] + 0.1, [0.01, np.inf, 0.0, 1e3, path.lam[5], 1e-3]
    expected = np.column_stack([path.at(lam=lam).predict(new) for lam in lams])
    assert_allclose(path.predict(new, lam=lams), expected, atol=1e-9)
    assert_allclose(path.predict(new, lam=0.01), expected[:, 0])
    assert_allclose(path.predict(new, s=[2.0])[:, 0], path.at(2.0).predict(new))
    assert path.predict(new, lam=[]).shape == (9, 0)
    everywhere = gram(new, X) @ path.coef.T + path.intercept
    assert_allclose(path.predict(new), everywhere, atol=1e-9)
    assert_allclose(path.coef_at(np.array([7, 3])).toarray()[1], path.breakpoint(3).coef)


def test_gap_exposes_a_wrong_fit(path):
    fit = path.at(lam=0.01)
    assert fit.gap < 1e-12
    wrong = replace(fit, coef=1.1 * fit.coef)
    dual, K = fit.dual / len(Y), gram(X, X)
    penalized = not path.problem.free_intercept
    residual = Y - wrong.intercept - K @ wrong.coef
    primal = np.mean(residual * (0.33 - (residual < 0)))
    primal += 0.01 * (wrong.coef @ K @ wrong.coef + penalized * wrong.intercept**2)
    lower = dual @ Y - (dual @ K @ dual + dual.sum() ** 2) / 0.04
    assert wrong.gap == pytest.approx(primal - lower)
    assert replace(fit, lam=0.0).gap > 1e-3


@pytest.mark.parametrize(
    ("limit", "field", "value"),
    [
        ("min_lam", "lam", 2e-3),
        ("min_lam", "lam", 1e4),
        ("max_s", "s", 3.0),
        ("max_s", "s", 1e-5),
        ("max_s", "s", 0.0),
        ("max_df", "df", 1),
        ("max_df", "df", 12),
    ],
)
def test_limits_end_the_path_exactly(limit, field, value):
    short, whole = fit_path(**{limit: value}), fit_path()
    assert (short.status, getattr(short, field)[-1]) == (limit, value)
    assert_array_equal(short.lam[:-1], whole.lam[: len(short) - 1])
    for lam in (short.lam[-1], 1.001 * short.lam[-1]):
        fit = short.at(lam=lam)
        assert_allclose(fit.predict(X), whole.at(lam=lam).predict(X), atol=1e-10)
        assert fit.gap < 1e-12
    with pytest.raises(ValueError, match=limit):
        short.at(short.s[-1] + 1)


def test_the_first_limit_wins():
    assert fit_path(min_lam=1e4, max_s=1e-3).status == "min_lam"
    assert fit_path(min_lam=1e3, max_s=1e-9).status == "max_s"


def test_a_solver_goes_on_where_it_stopped(path):
    stages = follow(path.problem, "squared_norm")
    for limits in ({"max_df": 1}, {"max_s": 1.0}, {"min_lam": 1e-3}, {"max_df": 60}, {}):
        resumed = stages.run(**limits)
    assert_array_equal(resumed.lam, path.lam)
    assert_array_equal(resumed.coef.toarray(), path.coef.toarray())


@pytest.mark.parametrize("tied", [False, True])
def test_max_memory_warns_and_keeps_a_valid_path(tied):
    y = np.where(tied & (Y < 1), 0, Y)
    with pytest.warns(RuntimeWarning, match="max_memory"):
        short = squared_norm_path(X, y, bandwidth=0.3, max_memory=1000)
    assert short.status == "max_memory"
    assert short.breakpoint(-1).gap < 1e-12


@pytest.mark.parametrize(
    ("status", "spoil"),
    [
        ("stalled", lambda solver: solver._scalars["stalls"].fill(10**9)),
        ("breakdown", lambda solver: solver._point.fit.__imul__(1.01)),
    ],
)
def test_a_failure_warns_and_keeps_a_valid_path(status, spoil, monkeypatch):
    run = quadratic.QuadraticSolver.run

    def run_and_spoil(solver, *arguments, **options):
        run(solver, max_df=4)
        spoil(solver)
        return run(solver, *arguments, **options)

    monkeypatch.setattr(quadratic.QuadraticSolver, "run", run_and_spoil)
    data = kqpath.datasets.example1(40, random_state=0)
    with pytest.warns(RuntimeWarning, match="ended early"):
        path = kqpath.squared_norm_path(data.X, data.y, kernel="laplacian")
    assert (path.status, path.df[-1]) == (status, 4)
    assert abs(path.breakpoint(-1).gap) < 1e-12


def test_the_solver_runs_without_the_compiler():
    program = (
        "import kqpath; data = kqpath.datasets.example1(12, random_state=0); "
        "path = kqpath.squared_norm_path(data.X, data.y.round(), kernel='laplacian'); "
        "print(path.status, abs(path.at(1.0).gap) < 1e-12)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error", "-c", program]
    assert subprocess.check_output(command, env=environment, text=True) == "complete True\n"


def test_max_df_bounds_the_work_on_ties_and_a_later_run_goes_on():
    data = kqpath.datasets.example2(200, random_state=0)
    y = np.abs(data.y) * (np.arange(200) % 4 == 0)
    short, whole = (
        squared_norm_path(data.X, y, 0.1, kernel="laplacian", max_df=max_df) for max_df in (5, None)
    )
    assert (short.status, len(short), whole.df[1] > 100) == ("max_df", 1, True)
    assert abs(short.breakpoint(0).gap) < 1e-15
    stages = kqpath.paths.follow(whole.problem, "squared_norm")
    stages.run(max_df=5)
    assert_array_equal(stages.run().lam, whole.lam)


def test_every_way_to_give_the_kernel_agrees():
    lams, expected = [1.0, 1e-2, 1e-4], fit_path()
    called = squared_norm_path(X, Y, 0.33, kernel=gram)
    stored = squared_norm_path(gram(X, X), Y, 0.33, kernel="precomputed")
    new = X[:5] - 0.2
    for other in (called.predict(new, lam=lams), stored.predict(gram(new, X), lam=lams)):
        assert_allclose(other, expected.predict(new, lam=lams), atol=1e-8)


def test_a_large_callable_kernel_is_never_stored():
    data = kqpath.datasets.example2(2100, random_state=0)
    big_X, y = data.X, data.y
    shapes = []

    def kernel(A, B):
        shapes.append(len(A) * len(B))
        return gram(A, B)

    called = squared_norm_path(big_X, y, kernel=kernel, min_lam=0.1, progress=False)
    built_in = squared_norm_path(big_X, y, bandwidth=0.7, min_lam=0.1, progress=False)
    assert max(shapes) < 2100**2
    assert_allclose(called.lam, built_in.lam, rtol=1e-6)


def test_save_and_load(path, tmp_path):
    path.save(tmp_path / "path.npz")
    loaded = kqpath.load(tmp_path / "path.npz")
    assert_array_equal(loaded.at(lam=0.004).coef, path.at(lam=0.004).coef)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (cdist(X, X), "not positive semidefinite"),
        (-gram(X, X), "not positive semidefinite"),
        (np.tanh(X @ X.T + 1), "not positive semidefinite"),
        (np.tril(gram(X, X)), "symmetric"),
        (X, "square"),
    ],
)
def test_refuses_a_matrix_that_is_no_kernel(matrix, message):
    with pytest.raises(ValueError, match=message):
        squared_norm_path(matrix, Y, kernel="precomputed")


def test_the_solver_notices_an_indefinite_kernel():
    problem = kqpath.solution_path(np.tanh(X @ X.T + 1), Y, kernel="precomputed", max_df=1).problem
    with pytest.raises(ValueError, match="not positive semidefinite"):
        follow(problem, "squared_norm").run()


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"quantile": 1}, "quantile"),
        ({"min_lam": -1}, "min_lam"),
        ({"max_s": np.nan}, "max_s"),
        ({"intercept": "none"}, "intercept"),
        ({"sample_weight": np.zeros(70)}, "sample_weight"),
        ({"kernel": lambda A, B: np.full((len(A), len(B)), np.nan)}, "kernel"),
        ({"kernel": lambda A, B: cdist(A, B)}, "kernel"),
    ],
)
def test_bad_arguments_are_named(options, name):
    with pytest.raises(ValueError, match=name):
        squared_norm_path(X, Y, **options)


def test_too_many_rows_are_refused_with_a_way_forward():
    x = np.arange(200_001.0)
    with pytest.raises(ValueError, match=r"solution_path.*centers"):
        squared_norm_path(x, x)


def test_predictions_at_many_points_are_those_of_each_fit_and_use_few_columns():
    entries = []

    def kernel(A, B):
        entries.append(len(A) * len(B))
        return np.exp(-((A - B.T) ** 2) / 2)

    rng = np.random.default_rng(0)
    x = rng.normal(size=600).round(2)
    path = squared_norm_path(x, np.sin(2 * x) + rng.normal(size=600), kernel=kernel)
    new, lams = np.linspace(-2, 2, 7), rng.permutation(np.geomspace(path.lam[-1], 10, 150))
    entries.clear()
    everywhere = path.predict(new)
    assert sum(entries) < len(new) * len(path) * 2
    for index in [*range(0, len(path), 29), -1]:
        assert_allclose(everywhere[:, index], path.breakpoint(index).predict(new), atol=1e-7)
    expected = [path.at(lam=lam).predict(new) for lam in lams]
    assert_allclose(path.predict(new, lam=lams).T, expected, atol=1e-7)
