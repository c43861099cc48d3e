"""Inputs that break other quantile and path solvers. Any warning fails a test."""

import numpy as np
import pandas as pd
import pytest
from l1_checks import (
    assert_certified,
    assert_goes_far_enough,
    assert_same_losses,
    gram,
    lp_loss,
    sampled_budgets,
)
from numpy.testing import assert_allclose, assert_array_equal

from kqpath import quantile_path, solution_path

EVEN = np.linspace(0, 1, 60)
NOISY_SINE = np.sin(6 * EVEN) + np.random.default_rng(0).normal(0, 0.3, 60)


def checked_path(x, y, quantile=0.5, bandwidth=0.7, kernel="gaussian", intercept="free"):
    """A path that is certified, equals the LP, is repeatable and leaves its input alone."""
    x, y = np.array(x), np.array(y)
    x.flags.writeable = y.flags.writeable = False
    options = {"bandwidth": bandwidth, "kernel": kernel, "intercept": intercept}
    path, again = (solution_path(x, y, quantile, **options) for _ in range(2))
    assert_array_equal(path.s, again.s)
    assert_array_equal(path.coef.toarray(), again.coef.toarray())
    K = gram(x, None, kernel, bandwidth)
    assert_certified(path, K, y)
    assert_goes_far_enough(path, y)
    # HiGHS's tolerance of 1e-7 is multiplied by s, so it can judge small budgets only.
    for s in np.unique(np.minimum(sampled_budgets(path, 3), 20 * y.std())):
        assert path.at(s).loss == pytest.approx(lp_loss(K, y, quantile, s, intercept), abs=1e-6)
    return path


def test_repeated_x():
    x = np.repeat(np.arange(4), 5)
    path = checked_path(x, 10 * x + np.tile(np.arange(5), 4))
    assert path.status == "complete"
    assert_allclose(path.predict(np.arange(4))[:, -1], [2, 12, 22, 32], atol=1e-12)
    assert 20 * path.loss[-1] == pytest.approx(12, abs=1e-12)


def test_mostly_zero_y():
    x, y = np.linspace(0, 1, 30), np.zeros(30)
    y[[4, 13, 14, 27]] = 1, 2, 2, 1
    path = checked_path(x, y, bandwidth=0.05)
    assert (30 * path.loss[0], path.df[0]) == (pytest.approx(3), 1)
    assert len(path.at(0).interpolated) == 26
    assert_same_losses(checked_path(x, y, 0.3, 0.05), checked_path(x, -y, 0.7, 0.05))


@pytest.mark.parametrize("seed", [5, 8])
def test_a_fit_that_is_perfect_within_the_gap_is_no_breakdown(seed):
    """Near copies of rows with equal y leave a loss that only a singular basis could remove."""
    rng = np.random.default_rng(seed)
    points = rng.integers(1, 8, (20, 5)).repeat(3, axis=0)
    X, y = np.c_[points, rng.normal(size=(60, 3)) / 1e5], points.mean(axis=1)
    path = checked_path(X, y, bandwidth=1.0, intercept="penalized")
    assert path.status == "complete"
    assert path.at(1e12).gap <= 1e-7 * path.problem.constant_loss


def test_resampled_grid():
    X = np.random.default_rng(1).integers(0, 5, (60, 2))
    y = X.sum(axis=1) % 3
    path = checked_path(X, y)
    assert (path.status, path.loss[-1]) == ("complete", 0)
    assert_allclose(path.predict(X)[:, -1], y, atol=1e-9)
    assert_same_losses(path, checked_path(X[::-1], y[::-1]))


@pytest.mark.parametrize(
    ("quantile", "loss"), [(0.5, 12.5), (0.9, 4.5), (0.3, 10.5), (0.1 + 0.2, 10.5)]
)
def test_n_times_quantile_is_whole(quantile, loss):
    path = checked_path(np.arange(10), [3, 9, 1, 7, 5, 10, 2, 8, 4, 6], quantile)
    assert 10 * path.loss[0] == pytest.approx(loss)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("bandwidth", [0.7, 7, 70])
def test_nearly_equal_columns(bandwidth, kernel):
    x = EVEN.copy()
    x[31] = x[30] + 1e-12
    checked_path(x, NOISY_SINE, bandwidth=bandwidth, kernel=kernel)


@pytest.mark.parametrize(("factor", "shift"), [(2.0**-40, 0), (2.0**40, 0), (1, 1e6)])
def test_scale_of_y(factor, shift):
    path = checked_path(EVEN, NOISY_SINE, bandwidth=0.1)
    y = factor * NOISY_SINE + shift
    moved = solution_path(EVEN, y, bandwidth=0.1, intercept="free")
    assert_certified(moved, gram(EVEN, bandwidth=0.1), y)
    for criterion in ("gacv", "sic"):
        fit, moved_fit = path.select(criterion), moved.select(criterion)
        assert moved_fit.selection.index == fit.selection.index
        assert moved_fit.s == pytest.approx(factor * fit.s, rel=1e-7, abs=0)
        assert_allclose((moved_fit.predict(EVEN) - shift) / factor, fit.predict(EVEN), atol=1e-7)


def test_a_penalized_intercept_buys_a_large_offset_or_says_why_not():
    path = solution_path(EVEN, NOISY_SINE + 1e6, bandwidth=0.1)
    assert_certified(path, gram(EVEN, bandwidth=0.1), NOISY_SINE + 1e6)
    assert np.abs(path.select().predict(EVEN) - 1e6 - np.sin(6 * EVEN)).mean() < 0.2
    with pytest.raises(ValueError, match='intercept="free"'):  # the slope would take up the level
        solution_path(np.column_stack([EVEN, EVEN**2]), NOISY_SINE + 1e12, linear=[1])


@pytest.mark.parametrize("level", [1e7, -1e7, 1e9, 1e12])
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_a_high_level_only_shifts_the_fit(level, kernel):
    rng = np.random.default_rng(0)
    x = rng.random(600)
    y = np.sin(8 * x) + rng.normal(0, 0.2, 600) + level
    near = np.sign(level) * 100
    options = {"kernel": kernel, "bandwidth": 0.2, "max_df": 12}
    path, low = solution_path(x, y, **options), solution_path(x, y - level + near, **options)
    assert (np.diff(path.s) > 0).all()
    rounding = 4 * np.spacing(abs(level)) + 1e-8
    assert_allclose(path.select().predict(x) - level, low.select().predict(x) - near, 0, rounding)
    if abs(level) == 1e7:
        assert_certified(path, gram(x, kernel=kernel, bandwidth=0.2), y)


@pytest.mark.parametrize("max_s", [3.0, 5e6, 1e7 + 2])
def test_a_high_level_with_a_limit_on_the_budget(max_s):
    path = solution_path(EVEN, NOISY_SINE + 1e7, bandwidth=0.1, max_s=max_s)
    assert (path.status, path.s[-1]) == ("max_s", max_s)
    assert_certified(path, gram(EVEN, bandwidth=0.1), NOISY_SINE + 1e7)


def test_duals_that_reach_zero_with_the_quantile_end_the_path_normally():
    rng = np.random.default_rng(135)
    X = rng.normal(size=(40, 5)) + rng.normal(size=(40, 1))
    y = X[:, 0] + rng.normal(size=40)
    process = quantile_path(X, y, 0.01, kernel="precomputed", intercept="free")
    assert (process.status, process.quantile[0]) == ("complete", 0)


@pytest.mark.parametrize("bandwidth", [3.0, None])
@pytest.mark.parametrize("offset", [1.7e9, np.float32(50_000)])
def test_x_far_from_zero(offset, bandwidth):
    x, y = np.arange(40, dtype=np.asarray(offset).dtype), NOISY_SINE[:40]
    near, far = (
        solution_path(z, y, bandwidth=bandwidth, intercept="free") for z in (x, x + offset)
    )
    assert_array_equal(far.s, near.s)
    assert_array_equal(far.predict(x + offset + 0.5), near.predict(x + 0.5))


@pytest.mark.parametrize("intercept", ["free", "penalized"])
def test_nothing_to_fit(intercept):
    def selected(X, y):
        return solution_path(X, y, intercept=intercept).select().predict(X)

    assert_allclose(selected(EVEN, np.full(60, 7)), 7)
    assert_allclose(selected(np.ones(15), np.arange(15)), 7)
    assert_allclose(selected([3.0], [7.0]), 7)
    assert_array_equal(
        selected(np.c_[EVEN, np.full(60, 5)], NOISY_SINE), selected(EVEN, NOISY_SINE)
    )


@pytest.mark.parametrize("centers", [None, 12])
def test_weights_are_repeated_rows(centers):
    weights = np.arange(60) % 4
    y = np.where(weights == 0, 1e6, NOISY_SINE)
    options = {"intercept": "free", "centers": centers}
    weighted = solution_path(EVEN, y, sample_weight=weights, **options)
    repeated = solution_path(EVEN.repeat(weights), y.repeat(weights), **options)
    assert weighted.bandwidth == repeated.bandwidth
    assert_array_equal(weighted.s, repeated.s)
    for criterion in ("gacv", "sic"):
        assert_allclose(weighted.criterion(criterion), repeated.criterion(criterion))
        fit = weighted.select(criterion)
        assert_allclose(fit.predict(EVEN), repeated.select(criterion).predict(EVEN), atol=1e-10)
        assert weights[weighted.centers[fit.support]].all()
        assert weights[fit.interpolated].all()
        assert fit.gap < 1e-12


def test_weights_that_sum_to_one_act_as_no_weights():
    plain = solution_path(EVEN, NOISY_SINE).select()
    weighted = solution_path(EVEN, NOISY_SINE, sample_weight=np.full(60, 1 / 60)).select()
    assert_allclose(weighted.predict(EVEN), plain.predict(EVEN), atol=1e-9)


@pytest.mark.parametrize(("quantile", "pick"), [(0.001, np.min), (0.999, np.max)])
def test_extreme_quantile(quantile, pick):
    y = NOISY_SINE[::3]
    assert checked_path(EVEN[::3], y, quantile).intercept[0] == pick(y)


def test_the_only_centre_equals_the_intercept():
    # The twin column used to enter on rounding and swap with the intercept without end.
    assert checked_path([0, 0], [0, 2], 0.1, 0.05, intercept="penalized").status == "complete"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("bandwidth", [7.0, 70.0])
def test_ties_under_a_wide_laplacian_kernel(bandwidth, seed):
    # Between centres these columns span two dimensions, so many rates are exactly 0 but for noise.
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, 40) * (rng.random(40) < (0.2, 1)[seed % 2])
    path = checked_path(np.linspace(0, 1, 40), y, 0.25, bandwidth, "laplacian")
    assert path.loss[-1] == 0


def with_value(array, index, value):
    array = np.array(array, dtype=float)
    array[index] = value
    return array


TWO = np.c_[EVEN, EVEN**2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"quantile": value}, "quantile") for value in (0, 1, 50, np.nan, "0.5", [0.1, 0.9])),
        ({"X": with_value(TWO, (4, 1), np.nan)}, "column 'x1' of X has a missing value at row 4"),
        (
            {"X": pd.DataFrame({"age": with_value(EVEN, 7, np.inf)})},
            "inf at row 7.*'age'|'age'.*inf at row 7",
        ),
        ({"y": with_value(NOISY_SINE, 9, -np.inf)}, "y.*-inf at row 9"),
        ({"y": NOISY_SINE.astype(str)}, "y must hold real numbers"),
        ({"y": NOISY_SINE + 1j}, "y must hold real numbers"),
        ({"y": NOISY_SINE[:59]}, "y has 59 values, but X has 60 rows"),
        ({"y": TWO}, "y must have one value"),
        ({"X": np.empty((0, 2)), "y": []}, "X has no rows"),
        ({"sample_weight": with_value(EVEN, 3, -1)}, "sample_weight.*negative.*row 3"),
        ({"sample_weight": np.zeros(60)}, "sample_weight is zero"),
        *(({"bandwidth": value}, "bandwidth") for value in (0, -1, np.nan, np.inf, 1e-200)),
        ({"kernel": "rbf"}, "kernel must be one of"),
        ({"kernel": lambda X, Z: np.full((len(X), len(Z)), np.nan)}, "kernel returned nan"),
        ({"kernel": lambda X, Z: np.ones(len(X))}, "kernel returned shape"),
        ({"kernel": "precomputed", "bandwidth": 1}, "bandwidth applies only"),
        ({"intercept": True}, "intercept"),
        *(({"centers": value}, "centers") for value in (0, 2.5, [60], [-1], [], EVEN > 0.5)),
        ({"max_df": -1}, "max_df"),
        ({"max_s": np.nan}, "max_s"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        solution_path(**{"X": TWO, "y": NOISY_SINE, **arguments})


def test_reordered_frame_columns_are_refused():
    form = pd.DataFrame(TWO, columns=["a", "b"])
    fit = solution_path(form, NOISY_SINE, max_df=5).at(1.0)
    with pytest.raises(ValueError, match="columns"):
        fit.predict(form[["b", "a"]])


def test_many_new_rows_use_blocks_of_the_active_centres():
    shapes = []

    def kernel(X, Z):
        shapes.append((len(X), len(Z)))
        return gram(X, Z, bandwidth=0.1)

    x = np.linspace(0, 1, 200)
    fit = solution_path(x, np.sin(6 * x), kernel=kernel, max_df=8).breakpoint(-1)
    shapes.clear()
    new = np.linspace(0, 1, 700_000)
    predicted = fit.predict(new)
    assert len(shapes) > 1
    assert {columns for _, columns in shapes} == {len(fit.support)}
    assert_allclose(predicted[::999], fit.intercept + kernel(new[::999], x) @ fit.coef, atol=1e-12)


def test_too_large_is_refused_at_once():
    x = np.arange(300_000.0)
    with pytest.raises(ValueError, match="centers=500"):
        solution_path(x, x)


@pytest.mark.parametrize(
    ("y", "intercept"),
    [([2, 2, 3, 1, 2, 0, 1, 2, 0, 1, 2], "free"), ([3, 2, 2, 3, 0], "penalized")],
)
def test_a_step_that_takes_nearly_all_of_lam(y, intercept):
    x = np.arange(len(y))
    path = solution_path(x, y, bandwidth=100, intercept=intercept)
    assert_goes_far_enough(path, y)
    assert_certified(path, gram(x, bandwidth=100), y)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_a_free_intercept_beside_columns_of_any_scale(scale):
    columns = np.c_[EVEN, EVEN**2, 0 * EVEN]
    options = {"kernel": "precomputed", "intercept": "free"}
    path, scaled = (solution_path(columns * c, NOISY_SINE, 0.31, **options) for c in (1, scale))
    assert scaled.status == "complete"
    assert_allclose(scaled.s * scale, path.s, rtol=1e-9)
    assert_allclose(scaled.loss, path.loss, rtol=1e-9)


def test_a_column_of_subnormal_entries_is_like_no_column():
    path = solution_path(np.c_[EVEN, EVEN**2 * 1e-310], NOISY_SINE, 0.31, kernel="precomputed")
    assert_same_losses(path, solution_path(EVEN, NOISY_SINE, 0.31, kernel="precomputed"))


@pytest.mark.parametrize("factor", [1e16, 1e20, 1e-20])
def test_a_path_is_not_complete_while_columns_are_too_dear_to_join(factor):
    columns, factors = np.c_[EVEN, EVEN**2, EVEN**3], np.array([1, 1, factor])
    options = {"kernel": "precomputed", "intercept": "free"}
    path = solution_path(columns, NOISY_SINE, penalty_factor=factors, **options)
    assert path.loss[-1] > 1.1 * solution_path(columns, NOISY_SINE, **options).loss[-1]
    assert path.status == "precision"
    assert path.lam[-1] > 0
    assert path.breakpoint(-1).gap <= 1e-7 * path.problem.constant_loss


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_columns_whose_squares_leave_float64_are_refused(scale):
    with pytest.raises(ValueError, match="rescale"):
        solution_path(EVEN * scale, NOISY_SINE, kernel="precomputed", intercept="free")
