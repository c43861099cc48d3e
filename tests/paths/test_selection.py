"""GACV and SIC, and the range in which `select` trusts them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss

from kqpath import datasets, solution_path, squared_norm_path

both_penalties = pytest.mark.parametrize("path_of", [solution_path, squared_norm_path])
both_criteria = pytest.mark.parametrize("criterion", ["gacv", "sic"])
SAMPLE = datasets.example2(random_state=0)
X, y = SAMPLE.X, SAMPLE.y


def test_the_criteria_are_the_papers():
    path = solution_path(X, y, 0.3, bandwidth=0.7, max_df=20)
    fit = path.breakpoint(-1)
    loss = mean_pinball_loss(y, fit.predict(X), alpha=0.3)
    assert path.criterion("gacv")[-1] == pytest.approx(loss / 30)
    assert path.criterion("sic")[-1] == pytest.approx(np.log(loss) + 20 * np.log(50) / 50)
    assert path.criterion(lambda loss, df, n: df / n)[-1] == 0.4


@pytest.mark.parametrize("criterion", ["aic", lambda loss, df, n: 1.0, lambda *_: np.nan * _[0]])
def test_a_bad_criterion_is_refused(criterion):
    with pytest.raises(ValueError, match="criterion"):
        solution_path(X, y, max_df=5).select(criterion)


@pytest.mark.parametrize("intercept", ["penalized", "free"])
def test_example_2_is_no_worse_than_in_the_paper(intercept):
    test, losses = datasets.example2(5000, random_state=10**6), []
    for seed in range(100):
        sample = datasets.example2(random_state=seed)
        path = solution_path(sample.X, sample.y, 0.3, bandwidth=0.7, intercept=intercept)
        fits = (path.select(criterion).predict(test.X) for criterion in ("gacv", "sic"))
        losses.append([mean_pinball_loss(test.y, values, alpha=0.3) for values in fits])
    assert (np.mean(losses, axis=0) <= [0.527, 0.673]).all()
    assert np.max(losses) < 1


@both_penalties
@both_criteria
def test_the_data_overrule_the_safe_limits_on_a_wave(path_of, criterion):
    x, grid = np.linspace(-7, 7, 100), np.linspace(-7, 7, 1000)
    fit = path_of(x, 5 * np.sin(2.5 * x), bandwidth=0.5).select(criterion)
    assert fit.df > 20
    assert np.abs(fit.predict(grid) - 5 * np.sin(2.5 * grid)).max() < 0.05


@both_penalties
@pytest.mark.parametrize("weight", [1.0, 1 / 50, 1000.0])
def test_noise_is_not_interpolated_whatever_the_weights_sum_to(path_of, weight):
    noise = y - SAMPLE.signal(X)
    path = path_of(X, noise, kernel="laplacian", sample_weight=np.full(50, weight))
    assert path.df.max() >= 49
    assert path.select("gacv").df <= 7


@both_penalties
@both_criteria
def test_the_choice_is_the_least_criterion_in_the_range(path_of, criterion):
    path = path_of(*noisy_wave())
    fit = path.select(criterion, max_df=40)
    values = path.criterion(criterion, winsorized=True)[: fit.selection.last + 1]
    assert 0 < values.argmin() < fit.selection.last  # so neither end of the range would pass
    assert fit.s == path.s[values.argmin()]


@pytest.mark.parametrize("quantile", [0.5, 0.9])
@pytest.mark.parametrize("signal", [0, 1], ids=["small fits end it", "the risk ends it"])
def test_the_range_follows_the_manuals_formulas(quantile, signal):
    x, response = noisy_wave()
    response = response + (signal - 1) * np.sin(2 * x)
    path = solution_path(x, response, quantile, bandwidth=0.2, intercept="free", max_df=60)
    n, variance, density = len(x), quantile * (1 - quantile), norm.pdf(norm.ppf(quantile))
    amplitude = path.s / np.sqrt(n) / (path.winsorized_loss[0] / density)
    optimism = -variance / density**2 * np.log(1 - path.df / (n - 1))
    risk = np.log(path.winsorized_loss) + 1.4 * optimism + 0.06 * np.log1p(amplitude)
    last_small = np.argmax((path.df > np.sqrt(4 * variance * n)) | (amplitude > 4)) - 1
    assert (risk.argmin() > last_small) == signal
    assert path.select().selection.last == max(last_small, risk.argmin())


def test_given_limits_replace_the_default_range():
    path = solution_path(X, y, 0.3, bandwidth=0.7)
    assert path.select("gacv", max_df=50).df > 40
    fit = path.select("gacv", max_s=5.0)
    assert fit.s <= fit.selection.s_range[1] <= 5 < path.s[fit.selection.last + 1]
    assert fit.selection.value == path.criterion("gacv")[path.s <= 5].min()


@both_penalties
@both_criteria
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-40, 0), (2.0**40, 0), (1, 1e6), (-1, 0)])
def test_the_scale_and_offset_of_y_do_not_matter(path_of, criterion, scale, offset):
    clear = y + 3 * SAMPLE.signal(X)  # on y itself, SIC chooses the constant
    plain = path_of(X, clear, 0.31, intercept="free").select(criterion)
    moved = path_of(X, scale * clear + offset, 0.31 if scale > 0 else 0.69, intercept="free")
    assert moved.select(criterion).s == pytest.approx(abs(scale) * plain.s, rel=1e-5)
    assert plain.s > 0


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_the_scale_of_a_kernel_does_not_matter(factor):
    matrix = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 8)
    plain, scaled = (
        solution_path(c * matrix, y, kernel="precomputed", intercept="free").select()
        for c in (1, factor)
    )
    assert scaled.s * factor == pytest.approx(plain.s, rel=1e-5)


@both_penalties
@both_criteria
def test_the_stretch_that_buys_the_offset_is_passed_over(path_of, criterion):
    path = path_of(X, y + 1000, bandwidth=0.7, intercept="penalized")
    fit = path.select(criterion)
    assert fit.selection.first > 0
    assert fit.loss < 0.6 * path.problem.constant_loss


@both_penalties
@both_criteria
@pytest.mark.parametrize("intercept", ["penalized", "free"])
def test_nothing_to_fit(path_of, criterion, intercept):
    x = np.arange(15.0)
    for rows, response in ((x, np.full(15, 7.0)), (np.ones(15), x), ([3.0], [7.0])):
        fit = path_of(rows, response, intercept=intercept).select(criterion)
        assert fit.predict(rows) == pytest.approx(7, abs=1e-5)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(0, 3)), max_size=25),
    st.sampled_from([solution_path, squared_norm_path]),
    st.sampled_from(["gacv", "sic"]),
)
def test_weights_select_as_repeated_rows_do(table, path_of, criterion):
    x, response, weights = np.array([(0, 0, 1), *table]).T
    weighted = path_of(x, response, 0.3, sample_weight=weights).select(criterion)
    repeated = path_of(x.repeat(weights), response.repeat(weights), 0.3).select(criterion)
    assert weighted.selection == repeated.selection


def noisy_wave(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, 200)
    return x, np.sin(2 * x) + rng.normal(0, 0.3, 200)


@both_penalties
@both_criteria
@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_wild_values_do_not_decide_the_choice(path_of, criterion, quantile):
    x, response = noisy_wave()
    fits = []
    for size in 20, 1e6:
        response[:4] = size
        fits.append(path_of(x, response, quantile, bandwidth=0.8).select(criterion).predict(x))
    assert fits[1] == pytest.approx(fits[0], abs=1e-4)
    assert np.std(fits[1] - np.sin(2 * x)) < np.std(np.sin(2 * x)) / 2


def test_a_wild_value_that_the_kernel_could_reach_is_not_chased():
    x, response = noisy_wave()
    response[0] = 1e4
    fit = solution_path(x, response, kernel="laplacian", bandwidth=1.0).select()
    assert np.abs(fit.predict(x)).max() < 2
    assert np.abs(fit.predict(x) - np.sin(2 * x)).mean() < 0.15


def test_the_winsorized_loss_counts_a_wild_value_as_far_as_the_fence():
    x = np.arange(41.0)
    response = np.where(x == 20, 1000, x % 2)  # the quartiles are 0 and 1, so the fence is at 4
    path = solution_path(x, response, kernel="laplacian", bandwidth=1.0)
    assert path.loss[0] == pytest.approx((20 + 1000) / 2 / 41)
    assert path.winsorized_loss[0] == pytest.approx((20 + 4) / 2 / 41)
    assert path.winsorized_loss[-1] == pytest.approx(0, abs=1e-9)
    assert path.criterion()[0] == pytest.approx(path.loss[0] / (41 - path.df[0]))


def test_far_values_that_x_explains_are_not_wild():
    x, response = noisy_wave()
    peak = solution_path(x, response + 100 * (np.abs(x) < 0.2), bandwidth=0.1, max_df=5)
    assert np.array_equal(peak.winsorized_loss, peak.loss)
    is_treated = np.arange(200) < 10
    table, response = np.column_stack([x, is_treated]), response + 100 * is_treated
    effect = solution_path(table, response, linear=[1], bandwidth=0.8, max_df=5)
    assert np.array_equal(effect.winsorized_loss, effect.loss)
