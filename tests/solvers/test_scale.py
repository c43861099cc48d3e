"""Screening, threads, memory limits and interrupts."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
from l1_checks import INTERCEPTS, assert_certified, assert_same_losses, gram, mostly_zero
from numpy.testing import assert_allclose, assert_array_equal
from screened_paths import SAMPLE, TIED, screened, windowed

from kqpath import lasso_path, progress, quantile_path, solution_path, threads
from kqpath.columns import design
from kqpath.columns.terms import Dictionary, Term
from kqpath.datasets import example2
from kqpath.solvers.simplex import planner, window
from kqpath.solvers.simplex.screening import metrics
from kqpath.solvers.simplex.screening.outside import check_outside


def assert_same_breakpoints(path, plain):
    assert_allclose(path.s, plain.s, rtol=1e-9)
    assert_allclose(path.lam, plain.lam, rtol=1e-8)
    assert_allclose(path.coef.toarray(), plain.coef.toarray(), atol=1e-7)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "gaussian", "bandwidth": 0.7, "max_df": 80},
        {"kernel": "laplacian", "bandwidth": 1.5, "max_df": 30},
        {"kernel": "gaussian", "bandwidth": 0.7, "max_df": 30, "centers": 40},
        {"kernel": lambda X, Z: 5 * gram(X, Z) + X @ Z.T, "max_df": 30, "centers": 40},
    ],
)
def test_screening_keeps_every_breakpoint(monkeypatch, options, intercept):
    arguments = SAMPLE.X, SAMPLE.y, 0.3123
    plain = solution_path(*arguments, intercept=intercept, **options)
    path = screened(monkeypatch, *arguments, intercept=intercept, **options)
    assert_same_breakpoints(path, plain)
    assert_array_equal(path.df, plain.df)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_screening_on_tied_data(monkeypatch, kernel, intercept):
    options = {"kernel": kernel, "bandwidth": 0.7, "intercept": intercept, "max_s": 60}
    path = screened(monkeypatch, *TIED, **options)
    assert_certified(path, gram(TIED[0], kernel=kernel), TIED[1], points=150)
    assert_same_losses(path, solution_path(*TIED, **options))


def test_screening_out_to_the_end_of_precision(monkeypatch):
    X, y = SAMPLE.X[:300], SAMPLE.y[:300]
    path = screened(monkeypatch, X, y, bandwidth=2.0)
    assert path.s[-1] > 1e6 * y.std()
    assert_certified(path, gram(X, bandwidth=2.0), y, points=100)


def test_screening_when_every_column_is_equally_far_from_joining(monkeypatch):
    x, y = np.arange(300), 1 + np.arange(300) * 0.618 % 1
    path = screened(monkeypatch, x, y, 0.31, bandwidth=0.01, max_s=1.5)
    assert_certified(path, np.eye(300), y)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "gaussian", "bandwidth": 0.7, "max_df": 80},
        {"kernel": "matern", "bandwidth": 1.5, "max_s": 50, "penalty_factor": 1 + SAMPLE.y**2},
        {"kernel": "gaussian", "bandwidth": 0.7, "max_df": 30, "centers": 40},
        {"kernel": "laplacian", "bandwidth": 0.7, "max_df": 40, "linear": [1]},
        {"kernel": lambda X, Z: 5 * gram(X, Z) + X @ Z.T, "max_df": 30, "centers": 40},
    ],
)
def test_windows_keep_every_breakpoint(monkeypatch, options, intercept):
    arguments = SAMPLE.X, SAMPLE.y, 0.3123
    plain = solution_path(*arguments, intercept=intercept, **options)
    path = windowed(monkeypatch, *arguments, intercept=intercept, **options)
    assert_same_breakpoints(path, plain)
    assert_allclose(path.loss, plain.loss, rtol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_windows_on_tied_data(monkeypatch, kernel):
    path = windowed(monkeypatch, *TIED, kernel=kernel, bandwidth=0.7, intercept="free", max_s=60)
    assert_certified(path, gram(TIED[0], kernel=kernel), TIED[1], points=150)


@pytest.mark.parametrize("form", [screened, windowed])
@pytest.mark.parametrize("follow", [lasso_path, quantile_path])
def test_a_wide_lasso_keeps_every_breakpoint(monkeypatch, form, follow):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 900)) * rng.uniform(0.5, 2, 900)
    X[:, -1], y = 0.0, X[:, :5].sum(axis=1) + rng.standard_t(4, 150)
    options = {"max_df": 120} if follow is lasso_path else {"lam": 0.03, "kernel": "precomputed"}
    plain, path = follow(X, y, **options), form(monkeypatch, X, y, follow=follow, **options)
    assert_allclose(path.s, plain.s, rtol=1e-9, atol=1e-12)
    assert_allclose(path.coef.toarray(), plain.coef.toarray(), atol=1e-9)


def test_a_window_that_moves_has_the_table_of_a_fresh_one(monkeypatch):
    errors, extend = [], window.Window._extend

    def compare(form, *known):
        extend(form, *known)
        # Each variable is a column of [I A], and the table is the others in terms of the basic.
        whole = np.c_[np.eye(len(form._matrix)), form._matrix]
        table = np.linalg.solve(whole[:, form._row_variables], whole[:, form._column_variables])
        errors.append(np.abs(form._table - table).max() / np.abs(table).max())

    monkeypatch.setattr(window.Window, "_extend", compare)
    options = {"kernel": "laplacian", "bandwidth": 0.3, "max_df": 200}
    path = windowed(monkeypatch, SAMPLE.X, SAMPLE.y, **options)
    assert len(errors) > 5
    assert max(errors) < 1e-11
    assert_certified(path, gram(SAMPLE.X, None, "laplacian", 0.3), SAMPLE.y)


def test_a_window_that_keeps_starting_over_stays_within_max_memory(monkeypatch):
    sizes = []

    def miss(self, *_):
        sizes.append(self.nbytes)
        self._spare = [2 * spare for spare in self._spare]
        return 0.0

    monkeypatch.setattr(metrics, "SMALLEST_SCREENED", 50)
    monkeypatch.setattr(planner.Planner, "after_revised", lambda *_: window.Window)
    monkeypatch.setattr(planner.Planner, "after_stretch", lambda *_: window.Window)
    monkeypatch.setattr(window, "_FIRST_SPARE", (70.0, 70.0))
    monkeypatch.setattr(window.Window, "audit", lambda *a: miss(*a) if len(sizes) < 9 else 1.0)
    with pytest.warns(RuntimeWarning, match="max_memory"):
        path = solution_path(SAMPLE.X, SAMPLE.y, bandwidth=0.7, max_memory=3e6)
    assert 1 < len(sizes) < 9
    assert max(sizes) < 3e6
    assert_certified(path, gram(SAMPLE.X), SAMPLE.y)


def test_windows_miss_no_column_while_ties_hold_the_budget_at_zero(monkeypatch):
    X, y = mostly_zero(700, 0)
    path = windowed(monkeypatch, X, y, 0.1, bandwidth=0.7, max_df=30)
    assert (path.status, len(path)) == ("max_df", 1)
    assert np.abs(gram(X) @ path.breakpoint(0).dual).max() / len(y) < path.lam[0] * (1 + 1e-6)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_windows_out_to_the_end(monkeypatch, kernel):
    X, y = SAMPLE.X[:300], SAMPLE.y[:300]
    path = windowed(monkeypatch, X, y, kernel=kernel, bandwidth=2.0)
    assert path.status == "complete" or path.s[-1] > 1e6 * y.std()
    assert_certified(path, gram(X, None, kernel, 2.0), y, points=200)


def test_a_kernel_function_too_large_to_store(monkeypatch):
    stored = solution_path(SAMPLE.X, SAMPLE.y, 0.3123, kernel=gram, max_df=20)
    monkeypatch.setattr(design, "BLOCK_ENTRIES", 5000)
    on_demand = solution_path(SAMPLE.X, SAMPLE.y, 0.3123, kernel=gram, max_df=20)
    assert_allclose(on_demand.s, stored.s, rtol=1e-9)
    assert abs(on_demand.breakpoint(-1).gap) < 1e-12


def test_nothing_holds_a_gram_matrix():
    n = 9000
    sample = example2(n, random_state=0)
    solution_path(SAMPLE.X, SAMPLE.y, bandwidth=0.7, max_df=3).select().gap  # noqa: B018 (compiles)
    tracemalloc.start()
    path = solution_path(sample.X, sample.y, 0.3, bandwidth=0.7, max_df=15)
    fit = path.select()
    gap, interpolated = fit.gap, fit.interpolated
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n**2 / 20
    assert gap <= 1e-7 * path.problem.constant_loss
    assert len(interpolated) == fit.df


def large_path():
    sample = example2(3000, random_state=0)
    path = solution_path(sample.X, sample.y, 0.3, bandwidth=0.7, max_df=25)
    return np.r_[path.s, path.lam, path.coef.data, path.select().predict(sample.X)]


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    monkeypatch.setattr(threads, "_TASK_WORK", 5000)
    results = []
    for count in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", count)
        results.append(large_path())
    assert_array_equal(*results)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:This process.*multi-threaded:DeprecationWarning")
def test_threads_are_safe_under_fork_and_joblib(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    expected = large_path()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert_array_equal(pool.submit(large_path).result(timeout=120), expected)
    for result in joblib.Parallel(2, prefer="threads")([joblib.delayed(large_path)()] * 3):
        assert_array_equal(result, expected)


def test_the_memory_limit_keeps_what_was_computed():
    options = {"kernel": "laplacian", "bandwidth": 1.0}
    with pytest.warns(RuntimeWarning, match="max_memory"):
        path = solution_path(SAMPLE.X, SAMPLE.y, max_memory=3e6, **options)
    assert path.status == "max_memory"
    assert path.coefs.nbytes + path.duals.lines.nbytes < 3e6
    longer = solution_path(SAMPLE.X, SAMPLE.y, max_s=2 * path.s[-1], **options)
    assert len(path) > 300
    assert_allclose(path.s, longer.s[: len(path)], rtol=1e-10)
    with pytest.raises(ValueError, match="max_memory"):
        path.at(1.1 * path.s[-1])


def test_a_long_run_shows_progress_unless_told_not_to(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0.0)
    monkeypatch.setattr(progress, "_is_watched", lambda: True)
    solution_path(SAMPLE.X, SAMPLE.y, bandwidth=0.7, max_df=70, progress=False)
    assert capsys.readouterr().err == ""
    solution_path(SAMPLE.X, SAMPLE.y, bandwidth=0.7, max_df=70)
    assert "breakpoints" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_run():
    program = """
import signal, kqpath
signal.signal(signal.SIGINT, signal.default_int_handler)
kqpath.progress._is_watched = lambda: True
kqpath.progress._DELAY_SECONDS = 0.1
kqpath.solution_path([0, 1, 2], [0, 1, 0], bandwidth=1, progress=False)
sample = kqpath.datasets.example2(2400, random_state=0)
kqpath.solution_path(sample.X, sample.y, bandwidth=0.3, max_df=None)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", program], stderr=subprocess.PIPE, env=environment
    ) as child:
        child.stderr.read(1)  # the progress bar: the solver is under way
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT


@pytest.mark.parametrize("n_points", [1, 2, 3, 33, 34, 65, 66, 300])
@pytest.mark.parametrize("side", ["rows", "rows by leverage", "columns"])
def test_the_outside_check_finds_the_first_event_of_brute_force(monkeypatch, side, n_points):
    monkeypatch.setattr(metrics, "SMALLEST_SCREENED", 50)
    rng, X = np.random.default_rng(n_points), SAMPLE.X[:60]
    matrix = np.c_[gram(X), np.ones(60)]
    radial = design.Design.of(Dictionary((Term.of_kernel("gaussian", X, 0.7),)), X).with_intercept()
    whole = design.Design.of_matrix(matrix) if side == "rows by leverage" else radial
    metric = metrics.later_metrics(metrics.find_metrics(whole), whole)[side == "columns"]
    for _ in range(20):
        count = rng.integers(1, 4)
        lines = matrix[:, :-1] if side == "columns" else matrix.T
        changed = np.sort(len(lines) - 1 - rng.choice(6, count, replace=False))
        lines, base = lines[changed], rng.normal(size=60)
        steps = rng.normal(rng.choice([0, 1, 100]), size=(n_points, count))
        moves = np.cumsum(steps * rng.exponential(size=(n_points, 1)) ** 3, axis=0)
        moves -= moves[0]
        lam = 1 + rng.choice([0, 0.1, 9]) * np.sort(rng.random(n_points) ** 4)[::-1]
        values = base + moves @ lines
        # The least prices with no event. Then one is cut, so that only its peak breaks it.
        prices = np.maximum([values, -values] / lam[:, None], 0).max(axis=1) * 1.001
        sign, cut = rng.integers(2), rng.integers(60)
        prices[sign, cut] *= 0.998 if n_points > 1 else 1
        bounds = lam[:, None] * prices[:, None] + 1e-12
        is_broken = ((values > bounds[0]) | (-values > bounds[1])).any(axis=1)
        take = partial(lines.take, axis=1)
        found = check_outside(take, base, moves, prices, lam, 1e-12, metric, changed)
        assert found.first_event == np.append(is_broken, True).argmax()
        assert_allclose(found.end, values[-1], atol=1e-9)
