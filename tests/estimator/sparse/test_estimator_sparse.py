"""What the sparse model's curves look like, and what they must not depend on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_checks import checked_predictions
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

from kqpath import KernelQuantileRegressor, datasets
from kqpath.estimator.sparse import search, training

PENALTIES = ("l1", "squared_norm")
RULES = ("cv", "average", "gacv", "sic")
GRID = np.linspace(0.02, 0.98, 200)[:, None]
WAVE = np.sin(2 * np.pi * GRID[:, 0])


def wave(n=150, noise=0.3, periods=1, n_features=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, n_features))
    return X, np.sin(2 * np.pi * periods * X[:, 0]) + noise * rng.standard_normal(n)


def fitted(X, y, sample_weight=None, **parameters):
    return KernelQuantileRegressor(**{"kernel": "gaussian"} | parameters).fit(X, y, sample_weight)


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_rule_finds_the_true_quantiles(penalty, selection):
    quantiles = [0.8, 0.2, 0.5]
    model = fitted(*wave(300), quantile=quantiles, penalty=penalty, selection=selection)
    truth = np.sin(2 * np.pi * GRID) + 0.3 * stats.norm.ppf(quantiles)
    assert rms(model.predict(GRID) - truth) < 0.1
    for path, s in zip(model.path_, model.s_, strict=True):
        assert path.at(s).gap <= 1e-7 * path.problem.constant_loss


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_units_and_offsets_do_not_matter(penalty, selection):
    X, y = wave(70, n_features=2)
    new, new_y = wave(50, n_features=2, seed=1)
    scale, offset = np.array([2.5e7, 3e-9]), np.array([1.7e9, -1e-8])
    options = {"penalty": penalty, "selection": selection, "quantile": 0.3}
    plain = checked_predictions(fitted(X, y, **options), new, new_y)
    moved = fitted(X * scale + offset, 1e-6 * y + 0.01, **options).predict(new * scale + offset)
    np.testing.assert_allclose((moved - 0.01) * 1e6, plain, atol=1e-6)


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_weights_are_repeated_rows_in_any_order(penalty, selection):
    X, y = wave(60)
    weights = np.arange(60) % 4
    y[weights == 0] = 1e6
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(60), weights))
    options = {"penalty": penalty, "selection": selection}
    weighted, repeated = fitted(X, y, weights, **options), fitted(X[rows], y[rows], **options)
    expected = checked_predictions(repeated, GRID, WAVE)
    np.testing.assert_allclose(weighted.predict(GRID), expected, atol=1e-9)


@pytest.mark.parametrize("weight", [1 / 150, 1000.0])
def test_normalised_or_survey_weights_change_nothing(weight):
    X, y = wave()
    weighted = fitted(X, y, np.full(150, weight))
    expected = checked_predictions(fitted(X, y), GRID, WAVE)
    np.testing.assert_allclose(weighted.predict(GRID), expected, atol=1e-7)


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("wild", [1e12, -1e4])
def test_one_wild_response_barely_moves_the_curve(selection, wild):
    X, y = wave()
    spoiled = np.where(np.arange(150) == 7, wild, y)
    before, after = (fitted(X, v, selection=selection).predict(GRID) for v in (y, spoiled))
    assert rms(after - before) < 0.06
    assert rms(after - WAVE) < 0.15


def test_linear_terms_alone_extrapolate():
    X = np.append(np.linspace(0, 1, 30), 100.0)[:, None]
    assert fitted(X, 2 * X[:, 0], terms="linear").predict([[500.0]]) == pytest.approx(
        1000, rel=1e-6
    )


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_noise_free_wiggly_curve_is_followed(penalty, selection):
    model = fitted(*wave(200, noise=0, periods=8), penalty=penalty, selection=selection)
    assert rms(model.predict(GRID) - np.sin(16 * np.pi * GRID[:, 0])) < 0.02


def test_a_wave_too_fast_for_the_usual_bandwidths_is_found():
    model = fitted(*wave(800, noise=0.1, periods=40))
    assert rms(model.predict(GRID) - np.sin(80 * np.pi * GRID[:, 0])) < 0.15


@pytest.mark.parametrize("selection", RULES)
def test_pure_noise_gives_a_nearly_flat_curve(selection):
    samples = (wave(200, noise=1, periods=0, seed=seed) for seed in range(4))
    curves = np.array([fitted(X, 5 + y, selection=selection).predict(GRID) for X, y in samples])
    assert curves.std(axis=1).mean() < 0.12
    assert curves.mean() == pytest.approx(5, abs=0.15)


def test_each_feature_has_its_own_bandwidth_unless_one_is_given():
    X, y = wave(periods=3, n_features=4)
    learned, given = (fitted(X, y, terms="joint", bandwidth=width) for width in ("auto", 0.5))
    widths = learned.path_.bandwidth
    assert 10 * widths[0] < widths[1:].min()
    assert learned.bandwidth_ == pytest.approx(stats.gmean(widths))
    assert given.path_.bandwidth == given.bandwidth_ == 0.5


def test_groups_reject_a_bandwidth_that_only_tells_them_apart():
    rng, groups = np.random.default_rng(0), np.arange(200) % 40
    X, new = rng.uniform(size=(40, 2)), rng.uniform(size=(200, 2))
    y = (3 * np.sin(4 * X[:, 0]) + rng.standard_normal(40))[groups] + rng.normal(0, 0.05, 200)
    plain, grouped = (
        KernelQuantileRegressor(terms="joint").fit(X[groups], y, groups=labels)
        for labels in (None, groups)
    )
    errors = [rms(model.predict(new) - 3 * np.sin(4 * new[:, 0])) for model in (plain, grouped)]
    assert grouped.bandwidth_ > 2 * plain.bandwidth_
    assert errors[1] < 0.7 * errors[0]


def test_a_monotone_curve_follows_a_jump():
    X, noise = wave(200, noise=0.25, periods=0)
    curve = fitted(X, 2 * (X[:, 0] > 0.6) + noise, monotonic_cst=[1]).predict(GRID)
    assert (np.diff(curve) >= 0).all()
    assert np.abs(curve - 2 * (GRID[:, 0] > 0.6)).mean() < 0.08


def test_quantiles_keep_their_order_and_never_cross():
    quantiles = [0.5, 0.9, 0.45, 0.1, 0.55, 0.5]
    model = fitted(*wave(40, noise=1), quantile=quantiles)
    values = model.predict(np.linspace(-50, 50, 20_001)[:, None])
    assert (np.diff(values[:, np.argsort(quantiles)], axis=1) >= 0).all()
    assert (values[:, 1] - values[:, 3]).mean() > 1  # the true 80% band is 2.56 wide
    assert model.s_.shape == model.bandwidth_.shape == (6,)


def test_linear_terms_with_a_large_budget_are_linear_quantile_regression():
    X, y = wave(80, n_features=3)
    model = fitted(X, y, quantile=0.3, terms="linear", s=1e6)
    reference = QuantileRegressor(quantile=0.3, alpha=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), reference.predict(X), atol=1e-8)
    slopes = [column.coef for column in model.summary().columns]
    np.testing.assert_allclose(slopes, reference.coef_, atol=1e-8)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_given_budget_and_bandwidth_are_used(penalty):
    model = fitted(*wave(), penalty=penalty, s=0.7, bandwidth=0.4, terms="joint")
    assert (model.s_, model.bandwidth_) == (pytest.approx(0.7), 0.4)
    assert model.path_.s[-1] == pytest.approx(0.7)


@pytest.mark.parametrize("selection", RULES)
def test_a_given_budget_leaves_the_bandwidth_to_be_chosen(selection):
    model = fitted(*wave(), s=3.0, bandwidth=[0.002, 0.5, 50], terms="joint", selection=selection)
    assert (model.s_, model.bandwidth_) == (pytest.approx(3.0), 0.5)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_kernel_function_and_its_matrix_fit_as_well_as_the_built_in_kernel(penalty):
    def kernel(A, B):
        return np.exp(-cdist(A, B, "sqeuclidean") / 2)

    X, y = wave(80)
    rows, new = ((values - X.mean()) / X.std() for values in (X, GRID))
    built_in = fitted(X, y, penalty=penalty, bandwidth=1.0, terms="joint", centers=None)
    expected = checked_predictions(built_in, GRID, WAVE)
    function = fitted(X, y, penalty=penalty, kernel=kernel)
    np.testing.assert_allclose(function.predict(GRID), expected, atol=1e-6)
    matrix = fitted(kernel(rows, rows), y, penalty=penalty, kernel="precomputed")
    assert rms(matrix.predict(kernel(new, rows)) - expected) < 0.1


def test_a_kernel_function_sees_the_features_in_their_places():
    def reads_the_second(A, B):
        return np.exp(-cdist(A[:, 1:2], B[:, 1:2], "sqeuclidean"))

    X, y = wave(80, noise=0.1, n_features=2)
    rows = np.c_[np.ones(80), X]
    assert fitted(rows, y, kernel=reads_the_second).score(rows, y) > 0.75


def test_given_centres_are_the_only_ones_used():
    X, y = wave()
    model = fitted(X, y, terms="joint", centers=[3, 5, 8, 13, 21])
    used = np.array([column.center for column in model.summary().columns])
    assert len(used) > 1
    assert cdist(used, X[[3, 5, 8, 13, 21]]).min(axis=1).max() < 1e-12


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_nothing_to_fit(penalty, selection):
    options = {"penalty": penalty, "selection": selection}
    X, y = wave(15)
    assert (fitted(X, np.full(15, 7.0), **options).predict(GRID) == 7).all()
    assert fitted(np.ones((15, 1)), np.arange(15), **options).predict(GRID) == pytest.approx(7)
    assert (fitted([[1.0]], [7.0], **options).predict(GRID) == 7).all()
    padded = fitted(np.c_[X, np.full(15, 0.1)], y, **options).predict(np.c_[GRID, GRID])
    np.testing.assert_allclose(padded, fitted(X, y, **options).predict(GRID), atol=1e-9)


@pytest.mark.parametrize("selection", RULES)
def test_few_distinct_rows_seen_many_times(selection):
    rng = np.random.default_rng(0)
    x, levels = rng.integers(0, 4, 2000), np.array([0, 3, 1, 4])
    y = levels[x] + rng.choice([-1, 0, 1], 2000, p=[0.2, 0.6, 0.2])
    model = fitted(x[:, None], y, selection=selection)
    np.testing.assert_allclose(model.predict(np.arange(4)[:, None]), levels, atol=0.05)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=14),
    st.sampled_from([0.01, 0.25, 0.5]),
    st.sampled_from(PENALTIES),
    st.sampled_from(["cv", "gacv", "sic"]),  # a blend of shifted fits is no point of a path
)
def test_small_tied_data_fit_no_worse_than_a_constant(table, quantile, penalty, selection):
    X, y = np.array(table)[:, :2], np.array(table)[:, 2]
    model = fitted(X, y, quantile=quantile, penalty=penalty, selection=selection)
    constant = min(mean_pinball_loss(y, np.full(len(y), v), alpha=quantile) for v in y)
    assert mean_pinball_loss(y, model.predict(X), alpha=quantile) <= constant + 1e-6


@pytest.mark.parametrize("selection", RULES)
def test_large_data_search_a_sample_and_fit_every_row(monkeypatch, selection):
    for module in search, training:
        monkeypatch.setattr(module, "SEARCHED_ROWS", 1000)
    sample = datasets.example2(3000, random_state=0)
    model = fitted(sample.X, sample.y, selection=selection)
    assert len(model.path_.problem.y) == 3000
    assert len(model.path_.problem.dictionary) < 600
    assert rms(model.predict(sample.X) - sample.signal(sample.X)) < 0.25


@pytest.mark.parametrize("selection", RULES)
def test_only_automatic_centres_bound_df(monkeypatch, selection):
    monkeypatch.setattr(training, "_AUTO_DF", 8)
    X, y = wave(noise=0.05, periods=8)
    options = {"bandwidth": 0.1, "selection": selection}
    bounded = fitted(X, y, **options).path_
    assert (bounded.status, bounded.df.max()) == ("max_df", 8)
    assert fitted(X, y, centers=150, **options).path_.df.max() > 16
    assert fitted(X, y, s=15.0, **options).s_ == pytest.approx(15)


def test_large_data_with_the_squared_norm(monkeypatch):
    for module in search, training:
        monkeypatch.setattr(module, "SEARCHED_ROWS", 300)
    model = fitted(*wave(1500), quantile=[0.2, 0.5], penalty="squared_norm")
    truth = np.sin(2 * np.pi * GRID) + 0.3 * stats.norm.ppf([0.2, 0.5])
    assert len(model.path_[0].problem.y) == 1500
    assert rms(model.predict(GRID) - truth) < 0.06


def test_averaging_improves_an_outer_quantile_of_a_small_sample():
    truth = WAVE + 0.3 * stats.norm.ppf(0.95)
    errors = [
        [
            rms(fitted(*wave(50, seed=seed), quantile=0.95, selection=rule).predict(GRID) - truth)
            for seed in range(8)
        ]
        for rule in ("average", "cv")
    ]
    assert np.mean(errors[0]) < np.mean(errors[1])


def test_the_summary_names_what_matters():
    rng = np.random.default_rng(0)
    X = rng.uniform(10, 20, size=(300, 3))
    y = 3 * X[:, 0] + 5 * np.exp(-((X[:, 1] - 15) ** 2) / 2) + 0.1 * rng.standard_normal(300)
    summary = fitted(X, y, terms=["linear", "additive"]).summary()
    slope = next(c for c in summary.columns if c.term == "linear" and c.feature == "x0")
    bump = max((c for c in summary.columns if c.term == "additive"), key=lambda c: c.coef)
    assert slope.coef == pytest.approx(3, abs=0.1)
    assert (bump.feature, bump.center) == ("x1", pytest.approx(15, abs=1))
    assert list(summary.importance) == ["x0", "x1", "x2"]


def test_a_response_that_is_almost_always_zero_is_predicted_as_zero():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), 1.0 * (rng.random(300) < 0.02)
    model = KernelQuantileRegressor(bandwidth=1.5).fit(X, y)
    assert np.abs(model.predict(X)).max() < 1e-9


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("count", [5, 20])
def test_several_wild_responses_stay_above_the_curve(count, selection):
    rng = np.random.default_rng(count)
    X = rng.uniform(0, 10, (400, 1))
    y = np.cos(X[:, 0]) + 0.2 * rng.standard_normal(400)
    y[:count] = 99999
    model = fitted(X, y, quantile=0.9, selection=selection)
    errors = model.predict(10 * GRID) - np.cos(10 * GRID[:, 0]) - 0.26
    assert np.abs(errors).max() < 2
    assert rms(errors) < 0.3


@pytest.mark.parametrize("selection", RULES)
@pytest.mark.parametrize("seed", range(3))
def test_rare_values_that_are_the_quantile_are_kept(seed, selection):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(size=(100, 1)), np.append(rng.uniform(size=98), [50, 60])
    model = fitted(X, y, quantile=[0.5, 0.995], selection=selection)
    assert np.abs(model.predict(GRID) - [0.5, 60]).mean(axis=0) == pytest.approx(0, abs=0.2)


def test_far_values_that_belong_to_their_x_are_kept():
    X, y = wave(400, noise=0.1)
    y[(X[:, 0] > 0.8) & (np.arange(400) % 3 == 0)] = 1000
    low, high = fitted(X, y, quantile=0.9).predict([[0.25], [0.9]])
    assert (low, high) == (pytest.approx(1, abs=20), pytest.approx(1000, abs=50))


@pytest.mark.parametrize("share", [0.2, 0.4])
def test_far_values_that_one_of_many_features_decides_are_kept(share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 50))
    truth = 1000.0 * (X[:, 0] < np.quantile(X[:, 0], share))
    model = fitted(X, truth + rng.normal(size=100), terms="additive", bandwidth=1.0)
    assert np.abs(model.predict(X) - truth).mean() < truth.mean() / 2  # half the error of 0


@pytest.mark.parametrize("penalty", PENALTIES)
def test_beyond_the_data_each_curve_stays_at_its_edge(penalty):
    X, y = wave()
    model = fitted(X, y, quantile=[0.1, 0.9], penalty=penalty)
    np.testing.assert_allclose(model.predict([[-5], [1.5]]), model.predict([X.min(0), X.max(0)]))
    assert (np.diff(model.predict([[-5], [1.5]])) > 0.2).all()
