"""Large bases: the tableau against the revised form and weak duality, and the packed log."""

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
    mostly_zero,
)
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from kqpath import load, quantile_path, solution_path
from kqpath.datasets import example2
from kqpath.paths import follow
from kqpath.paths.arguments import make_problem
from kqpath.solvers import log
from kqpath.solvers.lines import PackedPage
from kqpath.solvers.packing import EMPTY, pack, unpack
from kqpath.solvers.simplex import driver, planner, tableau
from kqpath.solvers.simplex.form import SimplexForm
from kqpath.solvers.status import Outcome

SAMPLE = example2(120, random_state=0)
X, Y = SAMPLE.X, SAMPLE.y


@pytest.fixture
def stretches(monkeypatch):
    """Puts even small bases on a tableau, and lists its stretches."""
    begun, begin = [], driver.Driver._begin_stretch
    monkeypatch.setattr(driver, "FIRST_REVIEW", 8)
    monkeypatch.setattr(driver, "REVIEW_PIVOTS", 8)
    monkeypatch.setattr(planner, "REVIEW_PIVOTS", 8)
    monkeypatch.setattr(planner, "tableau_work", lambda *_: 1)
    monkeypatch.setattr(planner, "_HYSTERESIS", np.inf)
    monkeypatch.setattr(driver, "tableau_slots", lambda *_: 8)
    monkeypatch.setattr(driver.Driver, "_begin_stretch", lambda *a: begun.append(begin(*a)))
    return begun


def revised(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "tableau_work", lambda *_: np.inf)
        return solution_path(*arguments, **options)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("options", [{}, {"linear": [1]}, {"sample_weight": 1 + X[:, 0] ** 2}])
def test_a_tableau_keeps_every_breakpoint(stretches, intercept, options):
    options = {"kernel": "laplacian", "bandwidth": 0.7, "intercept": intercept, **options}
    path, plain = solution_path(X, Y, 0.313, **options), revised(X, Y, 0.313, **options)
    assert len(stretches) > 10
    assert_allclose(path.s, plain.s, rtol=1e-9)
    assert_allclose(path.loss, plain.loss, atol=1e-10)
    assert_array_equal(path.df, plain.df)
    assert_allclose(path.coef.toarray(), plain.coef.toarray(), atol=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_a_tableau_on_tied_and_unequally_weighted_data(stretches, seed):
    rng = np.random.default_rng(seed)
    x = np.round(X * 2) / 2 if seed % 2 else X
    y = [Y, np.round(Y), np.maximum(Y, 0)][seed % 3]
    weights = 10 ** rng.uniform(-12 if seed % 4 == 0 else -1, 0, len(y))
    options = {"bandwidth": rng.choice([0.5, 2.0]), "intercept": "free", "sample_weight": weights}
    path = solution_path(x, y, 0.25, **options)
    assert stretches
    assert not path.status.is_failure
    assert_certified(path, gram(x, bandwidth=options["bandwidth"]), y, weights, points=60)


@pytest.mark.parametrize("error", [1e-10, 1e-4])
def test_no_point_of_an_inaccurate_tableau_is_kept(monkeypatch, stretches, error):
    fold, rng = tableau.Tableau.fold, np.random.default_rng(0)

    def spoil(form, *arguments):
        fold(form, *arguments)
        form._table *= 1 + error * rng.normal(size=form._table.shape)

    monkeypatch.setattr(tableau.Tableau, "fold", spoil)
    path = solution_path(X, Y, 0.3, bandwidth=1.0, max_s=1e4)
    assert path.status == "max_s"
    assert_certified(path, gram(X, bandwidth=1.0), Y, points=len(path))


def test_stages_on_a_tableau_make_one_path(stretches):
    stages = follow(make_problem(X, Y, 0.3, "gaussian", 0.7, "free", None, None))
    parts = [stages.run(max_df=40), stages.run(max_s=500), stages.run(min_lam=1e-6), stages.run()]
    assert [part.status for part in parts] == ["max_df", "max_s", "min_lam", "complete"]
    for part in parts:
        assert_certified(part, gram(X), Y)
        assert_same_losses(part, parts[-1])


def test_a_long_path_is_packed_and_keeps_its_promise(tmp_path):
    sample = example2(400, random_state=0)
    path = solution_path(sample.X, sample.y, 0.3, bandwidth=0.7)
    assert all(isinstance(page, PackedPage) for page in path.coefs.pages)
    assert path.coefs.nbytes + path.duals.lines.nbytes < 12 * path.df.sum()
    assert_goes_far_enough(path, sample.y)
    assert_certified(path, gram(sample.X), sample.y, points=100)
    for index in range(0, len(path), 400):
        assert len(path.breakpoint(index).interpolated) >= path.df[index]
    indices = np.array([len(path) - 1, 5, 3000, 5])
    rows = [path.breakpoint(index).coef for index in indices]
    assert_array_equal(path.coef_at(indices).toarray(), rows)
    path.save(tmp_path / "path.npz")
    assert_array_equal(load(tmp_path / "path.npz").coef.data, path.coef.data)
    with threadpool_limits(2):
        assert_array_equal(solution_path(sample.X, sample.y, 0.3, bandwidth=0.7).s, path.s)


def test_small_pages_change_no_breakpoint(monkeypatch):
    whole = solution_path(X, Y, bandwidth=0.7, max_df=30)
    monkeypatch.setattr(log, "_SMALLEST_PAGE", 64)
    monkeypatch.setattr(log, "_LINES_PER_PAGE", 8)
    monkeypatch.setattr(log, "_FIRST_POINTS", 8)
    paged = solution_path(X, Y, bandwidth=0.7, max_df=30)
    assert len(paged.coefs.pages) > 1
    assert_array_equal(paged.s, whole.s)
    assert_allclose(paged.coef.toarray(), whole.coef.toarray(), rtol=0, atol=1e-12)
    assert_allclose(paged.at(20.0).dual, whole.at(20.0).dual, rtol=0, atol=1e-12)


ENTRY = st.tuples(st.integers(EMPTY, 2**31 - 1), st.floats(-1e300, 1e300) | st.floats(-2, 2))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.lists(ENTRY, max_size=5), min_size=1), st.sampled_from([0, 1e-15, 3e-7, 0.5]))
def test_packing_keeps_ids_and_signs_and_its_error(lines, error):
    starts, entries = np.cumsum([0, *map(len, lines)]), [entry for line in lines for entry in line]
    ids = np.array([entry[0] for entry in entries], np.int32)
    values = np.array([entry[1] for entry in entries], float)
    words = pack(starts, ids, values, error)
    _, new_ids, new_values = unpack(starts, words, np.arange(len(starts) - 1))
    held = ids != EMPTY
    assert_array_equal(new_ids, ids)
    assert_array_equal(np.sign(new_values[held]), np.sign(values[held]))
    assert_allclose(new_values[held], values[held], rtol=2e-16, atol=2 * error)


@pytest.mark.parametrize("outcome", [Outcome.STALLED, Outcome.BREAKDOWN])
def test_an_early_end_is_tried_again_and_then_warns(monkeypatch, outcome):
    advance, failing = driver.advance, [0, 1]

    def fail_early(*arguments):
        attempt = arguments[0]["seed"][0]
        if attempt not in failing:
            return advance(*arguments)
        advance(*arguments[:-1], 40 if attempt == 3 else 20)
        return outcome

    whole = solution_path(X, Y, bandwidth=0.7, max_df=30)
    monkeypatch.setattr(driver, "advance", fail_early)
    assert_same_losses(solution_path(X, Y, bandwidth=0.7, max_df=30), whole)
    failing += [2, 3, 4, 5]
    with pytest.warns(RuntimeWarning, match="ended early.*(stalled|broke down)"):
        path = solution_path(X, Y, bandwidth=0.7)
    assert path.status == outcome.name.lower()
    assert len(path) > 15  # the attempt that came furthest
    assert_certified(path, gram(X), Y)


@pytest.fixture
def failures(monkeypatch):
    """Breaks every attempt down after 150 pivots, and lists the pivots that they took."""
    advance, taken = driver.advance, []

    def fail_soon(*arguments):
        if (pivots := arguments[1]["pivots"][0]) < 150:
            return advance(*arguments[:-1], 20)
        taken.append(pivots)
        return Outcome.BREAKDOWN

    monkeypatch.setattr(driver, "advance", fail_soon)
    monkeypatch.setattr(driver, "FIRST_REVIEW", 8)
    monkeypatch.setattr(driver, "REVIEW_PIVOTS", 8)
    monkeypatch.setattr(driver, "_RESTART_PIVOTS", 0)
    return taken


@pytest.mark.parametrize("is_tied", [False, True])
def test_a_path_goes_on_from_a_little_before_each_failure(failures, tmp_path, is_tied):
    x, y = X[:50], np.maximum(Y[:50], 0) if is_tied else Y[:50]
    path = solution_path(x, y, 0.3, bandwidth=2.0)
    assert len(failures) > 2
    assert_goes_far_enough(path, y)
    assert_certified(path, gram(x, bandwidth=2.0), y, points=len(path))
    path.save(tmp_path / "path.npz")
    assert_array_equal(load(tmp_path / "path.npz").predict(x), path.predict(x))


@pytest.mark.parametrize("is_tied", [False, True])
def test_a_quantile_path_goes_on_from_a_little_before_each_failure(failures, is_tied):
    x, y = X[:50], np.maximum(Y[:50], 0) if is_tied else Y[:50]
    process = quantile_path(x, y, 1e-3, bandwidth=2.0)
    assert len(failures) > 1
    assert process.status == "complete"
    for level in [*process.quantile, *(process.quantile[1:] + process.quantile[:-1]) / 2]:
        fit, dual = process.at(level), process.at(level).dual / len(y)
        assert np.abs(np.r_[dual @ gram(x, bandwidth=2.0), dual.sum()]).max() <= 1e-3 + 1e-12
        assert fit.loss + 1e-3 * fit.s == pytest.approx(dual @ y, abs=1e-10)


def test_max_df_bounds_a_basis_that_ties_hold_at_zero():
    sample = example2(1000, random_state=0)
    y = np.maximum(sample.y - np.quantile(sample.y, 0.71), 0)
    path = solution_path(sample.X, y, 0.1, kernel="laplacian", bandwidth=1.5, max_df=10)
    assert path.status == "max_df"
    assert len(path.duals.lines.line(len(path) - 1)[0]) <= 2 * 10 + 16
    assert_certified(path, gram(sample.X, None, "laplacian", 1.5), y)


def test_max_df_bounds_the_pivots_among_ties_under_a_smooth_kernel():
    x, y = mostly_zero(1000, 0)
    path = solution_path(x, y, 0.1, bandwidth=2.5, max_df=40)
    assert path.status == "max_df"
    assert path.duals.n_released[-1] <= 7 * 1000 * len(path)
    assert_certified(path, gram(x, bandwidth=2.5), y)


def test_a_residual_that_leaves_the_basis_does_not_spoil_the_tableau(monkeypatch):
    """On a grid, pivots are often small. The revised form would then invert again and again."""
    a, b = (each.ravel() / 24 for each in np.meshgrid(np.arange(24), np.arange(24)))
    X, inverted, invert = np.c_[a, np.sin(3 * a + 2 * b), np.cos(4 * b) * a], [], SimplexForm.invert
    monkeypatch.setattr(SimplexForm, "invert", lambda *given: inverted.append(invert(*given)))
    path = solution_path(X, b, bandwidth=0.3)
    assert_certified(path, gram(X, bandwidth=0.3), b)
    assert len(inverted) < 20
