"""The path in the quantile against HiGHS, weak duality and the path in s."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import INTERCEPTS, gram, mean_loss, priced_optimum
from numpy.testing import assert_allclose, assert_array_equal
from other_path_checks import LEVELS, assert_process_certified
from screened_paths import TIED, screened, tied_problems, windowed

from kqpath import load, quantile_path, solution_path
from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
from kqpath.datasets import example2, load_engel
from kqpath.solvers.simplex import driver
from kqpath.solvers.simplex.screening import metrics

SAMPLE = example2(60, random_state=1)
X, Y = SAMPLE.X, SAMPLE.y


def test_a_constant_passes_through_the_order_statistics():
    process = quantile_path(np.arange(4), [7.0, 1.0, 4.0, 2.0], lam=9, intercept="free")
    assert_allclose(process.quantile, [0, 0.25, 0.5, 0.75, 1])
    assert_allclose(process.intercept, [1, 2, 4, 7, 7])


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("lam", [0.02, 1e-3, 1e-5])
def test_every_quantile_is_optimal(kernel, lam, intercept):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(Y))
    options = {"kernel": kernel, "bandwidth": 0.7, "intercept": intercept, "sample_weight": weights}
    process = quantile_path(X, Y, lam, **options)
    assert_process_certified(process, gram(X, kernel=kernel), Y, weights)
    fit = solution_path(X, Y, 0.37, **options).at(lam=lam)
    assert_allclose(process.at(0.37).coef, fit.coef, atol=1e-7)
    assert (process.at(0.37).df, process.at(0.37).s) == (fit.df, pytest.approx(fit.s))


def test_engels_linear_process():
    data = load_engel()
    process = quantile_path(data.X, data.y, 0, kernel="precomputed")
    assert_process_certified(process, data.X, data.y)
    median = process.at(0.5)  # as R's quantreg gives it
    assert_allclose([median.intercept, *median.coef], [81.48225, 0.5601806], rtol=1e-6)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("lam", [1e-6, 1e-2])
def test_raw_columns_of_mixed_scales(lam, intercept):
    # As a population beside a rate: s is spent on the small columns, and rounding is the largest's.
    rng = np.random.default_rng(0)
    columns = rng.lognormal(0, [0.3, 0.5, 1.5], (100, 3)) * [1, 50, 1e4]
    y = 30 + 15 * columns[:, 0] + 0.1 * columns[:, 1] + rng.normal(0, 5, 100)
    process = quantile_path(columns, y, lam, kernel="precomputed", intercept=intercept)
    assert_process_certified(process, columns, y)


def test_linear_features_and_penalty_factors():
    factors = np.random.default_rng(1).uniform(0.5, 2, len(Y))
    process = quantile_path(X, Y, 2e-3, bandwidth=0.7, linear=[1], penalty_factor=factors)
    A, price = np.c_[gram(X[:, 0]), X[:, 1], np.ones(len(Y))], np.r_[factors, 0, 1]
    for level in LEVELS:
        fit = process.at(level)
        best = priced_optimum(A, Y, level, np.array([price, price]), lam=2e-3)
        assert mean_loss(Y - fit.predict(X), level) + 2e-3 * fit.s == pytest.approx(best, abs=1e-9)
    assert process.linear_coef.shape == (len(process), 1)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    tied_problems(),
    st.sampled_from([1e-4, 0.01, 0.1]),
    st.sampled_from([0.05, 0.7, 2.0]),
    st.sampled_from(INTERCEPTS),
)
def test_tied_integer_data(problem, lam, bandwidth, intercept):
    X, y, weights = problem
    process = quantile_path(
        X, y, lam, bandwidth=bandwidth, intercept=intercept, sample_weight=weights
    )
    assert_process_certified(process, gram(X, bandwidth=bandwidth), y, weights, highs=[0.3])


EVEN = np.linspace(0, 1, 60)
SINE = np.sin(6 * EVEN) + np.random.default_rng(0).normal(0, 0.3, 60)
NEAR = np.r_[EVEN[:30], EVEN[29] + 1e-12, EVEN[31:]]
HARD = {
    "repeated x": (
        np.repeat(np.arange(4), 5),
        np.repeat(10 * np.arange(4), 5) + np.arange(20) % 5,
        0.7,
    ),
    "mostly zero": (EVEN, np.where(SINE > 1, 2.0, 0.0), 0.05),
    "nearly equal columns": (NEAR, SINE, 0.7),
    "wide kernel": (NEAR, SINE, 70.0),
    "tiny y": (EVEN, SINE * 2.0**-40, 0.2),
    "huge y": (EVEN, SINE * 2.0**40, 0.2),
    "shifted y": (EVEN, SINE + 1e6, 0.2),
    "x far from 0": (np.arange(60) + 1.7e9, SINE, 9.0),
    "constant y": (EVEN, np.full(60, 7.0), 0.2),
    "constant x": (np.ones(15), np.arange(15.0), 1.0),
    "one row": (np.ones(1), np.ones(1), 1.0),
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("lam", [1e-3, 1e-7])
def test_hard_inputs(name, lam):
    x, y, bandwidth = HARD[name]
    process = quantile_path(x, y, lam, bandwidth=bandwidth, intercept="free")
    assert_process_certified(process, gram(x, bandwidth=bandwidth), y, highs=[])


def test_weights_are_repeated_rows():
    weights = np.arange(len(Y)) % 4
    weighted = quantile_path(
        X, np.where(weights, Y, 1e6), 1e-3, bandwidth=0.7, sample_weight=weights
    )
    repeated = quantile_path(X.repeat(weights, axis=0), Y.repeat(weights), 1e-3, bandwidth=0.7)
    assert_array_equal(weighted.quantile, repeated.quantile)
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"centers": 40}, {"linear": [1]}])
def test_screening_keeps_every_breakpoint(monkeypatch, options):
    sample = example2(400, random_state=0)
    arguments, options = (sample.X, sample.y, 4e-3), {"bandwidth": 0.7, **options}
    plain = quantile_path(*arguments, **options)
    process = screened(monkeypatch, *arguments, follow=quantile_path, **options)
    levels = np.linspace(0.0013, 0.9971, 300)
    assert_allclose(process.predict(X, levels), plain.predict(X, levels), atol=1e-7)


@pytest.mark.parametrize(
    "options", [{}, {"intercept": "free"}, {"centers": 40}, {"centers": 200, "linear": [1]}]
)
def test_windows_keep_every_breakpoint(monkeypatch, options):
    sample = example2(400, random_state=0)
    arguments = sample.X, sample.y, 2e-3
    options = {"bandwidth": 0.7, "sample_weight": 1 + sample.X[:, 0] ** 2, **options}
    plain = quantile_path(*arguments, **options)
    process = windowed(monkeypatch, *arguments, follow=quantile_path, **options)
    assert_allclose(process.quantile, plain.quantile, atol=1e-10)
    assert_allclose(process.coef.toarray(), plain.coef.toarray(), atol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_windows_on_tied_data(monkeypatch, kernel):
    process = windowed(monkeypatch, *TIED, 1e-3, follow=quantile_path, kernel=kernel, bandwidth=0.7)
    assert_process_certified(process, gram(TIED[0], kernel=kernel), TIED[1], highs=[])


def test_the_columns_metric_counts_the_move_of_the_quantile(monkeypatch):
    monkeypatch.setattr(metrics, "SMALLEST_SCREENED", 50)
    rng, rows, weights = np.random.default_rng(0), np.array([3, 10, 41]), np.arange(1, 61) / 1830
    design = Design.of(Dictionary((Term.of_kernel("gaussian", X, 0.7),)), X)
    changes = rng.normal(size=(5, len(rows) + 1))
    duals = changes[:, -1:] * weights
    duals[:, rows] += changes[:, :-1]
    norms = metrics.find_metrics(design)[1].with_means(weights).norms(rows, changes)
    assert_allclose(norms**2, np.diag(duals @ gram(X) @ duals.T))


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_a_tableau_gives_the_same_process(monkeypatch, intercept):
    sample, stretches = example2(250, random_state=0), []
    begin = driver.Driver._begin_stretch
    monkeypatch.setattr(driver.Driver, "_begin_stretch", lambda *a: stretches.append(begin(*a)))
    process = quantile_path(sample.X, sample.y, 2e-5, bandwidth=0.5, intercept=intercept)
    assert len(stretches) > 5
    assert_process_certified(process, gram(sample.X, bandwidth=0.5), sample.y, highs=[0.3])


def test_predictions_never_cross():
    process, new = quantile_path(X, Y, 1e-4, bandwidth=0.7), X + 0.2
    levels = np.linspace(0.05, 0.95, 19)
    apart = np.column_stack([process.at(level).predict(new) for level in levels])
    assert (np.diff(apart) < -0.01).any()
    assert_allclose(process.predict(new, levels[::-1]), np.sort(apart)[:, ::-1], atol=1e-10)
    assert_allclose(process.predict(new, 0.05), apart[:, 0], atol=1e-10)
    assert_array_equal(process.coef[[7]].toarray()[0], process.at(process.quantile[7]).coef)


def test_a_saved_process_is_the_same(tmp_path):
    process = quantile_path(X, Y, 1e-3)
    process.save(tmp_path / "process.npz")
    for copy in load(tmp_path / "process.npz"), pickle.loads(pickle.dumps(process)):
        assert_array_equal(copy.predict(X), process.predict(X))
        assert_array_equal(copy.at(0.3).dual, process.at(0.3).dual)
        assert repr(copy) == repr(process)


def test_errors_name_their_cause(monkeypatch):
    for lam in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="lam"):
            quantile_path(X, Y, lam)
    with pytest.raises(ValueError, match="collinear: column 0, column 2"):
        quantile_path(X[:, [0, 1, 0]], Y, 0, kernel="precomputed")
    with pytest.raises(ValueError, match="from 0 to 1, not 50"):
        quantile_path(X, Y, 0.1).at(50)
    monkeypatch.setattr(driver, "FIRST_REVIEW", 100)
    with pytest.warns(RuntimeWarning, match="max_memory"):
        process = quantile_path(X, Y, 1e-3, bandwidth=1, max_memory=1e5)
    with pytest.raises(ValueError, match=r"past the end.*max_memory"):
        process.at(0.01)


def test_correlated_columns_reach_the_quantile_0():
    x, y = np.random.default_rng(0).normal(size=(2, 8, 1))
    process = quantile_path(x + 2000, y.ravel(), 0, kernel="precomputed")
    assert process.status == "complete"
    assert process.at(0).gap <= 1e-11


@pytest.mark.parametrize("lam", [1e15, 1e300])
def test_a_huge_lam_gives_the_constant(lam):
    process = quantile_path(np.arange(4), [7.0, 1.0, 4.0, 2.0], lam, intercept="free")
    assert_allclose(process.intercept, [1, 2, 4, 7, 7])


def test_a_column_too_small_to_join_is_refused_if_it_should():
    columns, y = np.c_[[1e17, 0, 0], [0, 1, 2]], [0, 1, 2]
    with pytest.raises(ValueError, match="differ in size"):
        quantile_path(columns, y, 0.01, kernel="precomputed", intercept="free")
    negligible = quantile_path(columns / 1e17, y, 0.01, kernel="precomputed", intercept="free")
    assert negligible.status == "complete"


def test_max_memory_before_the_first_fit_is_named(monkeypatch):
    monkeypatch.setattr(driver, "FIRST_REVIEW", 1)
    monkeypatch.setattr(driver, "REVIEW_PIVOTS", 1)
    with pytest.raises(ValueError, match="raise max_memory"):
        quantile_path(X, Y, 1e-5, bandwidth=0.7, max_memory=1)


def test_at_takes_one_quantile_in_float64():
    process, level = quantile_path(X, Y, 0.01), np.float32(0.1)
    assert_array_equal(process.at(level).dual, process.at(float(level)).dual)
    with pytest.raises(TypeError, match="quantile must be a number"):
        process.at([0.1, 0.2])
