"""Cross-validation against folds that are solved apart, and what it must not depend on."""

import joblib
import numpy as np
import pytest
from l1_checks import gram, mean_loss
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from kqpath import lasso_path, solution_path, squared_norm_path
from kqpath.paths import residuals
from kqpath.paths.splits import folds_of
from kqpath.selection import clear_overfit

RNG = np.random.default_rng(0)
X = RNG.normal(size=(83, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.4 * RNG.normal(size=83)
WEIGHTS = RNG.uniform(0.5, 2, 83)
GROUPS = RNG.integers(0, 12, 83)

KINDS = {
    "lasso": lambda X, y, **more: lasso_path(np.c_[X, X**2, X**3], y, 0.3, **more),
    "l1": lambda X, y, **more: solution_path(X, y, 0.3, bandwidth=1.0, **more),
    "squared": lambda X, y, **more: squared_norm_path(X, y, 0.3, bandwidth=1.0, **more),
}
every_kind = pytest.mark.parametrize("path_of", KINDS.values(), ids=KINDS)


def some(cv, count=7):
    return np.unique(np.linspace(0, len(cv.lam) - 1, count).astype(int))


@pytest.mark.parametrize("splitter", [KFold(3), TimeSeriesSplit(3)])
@pytest.mark.parametrize("kind", ["lasso", "l1"])
def test_the_curve_is_that_of_folds_solved_by_highs(kind, splitter):
    if kind == "lasso":
        path, columns = KINDS[kind](X, Y, sample_weight=WEIGHTS), np.c_[X, X**2, X**3]
        columns = columns / np.sqrt(np.cov(columns.T, aweights=WEIGHTS, ddof=0).diagonal())
    else:
        path = KINDS[kind](X, Y, sample_weight=WEIGHTS, intercept="free", max_df=15)
        columns = gram(X, bandwidth=1.0)
    cv, splits = path.cross_validate(splitter), list(splitter.split(X))
    assert (np.diff(cv.lam) < 0).all()
    for index in some(cv):
        losses = []
        for train, test in splits:
            solved = QuantileRegressor(quantile=0.3, alpha=cv.lam[index])
            solved.fit(columns[train], Y[train], WEIGHTS[train])
            losses.append(mean_loss(Y[test] - solved.predict(columns[test]), 0.3, WEIGHTS[test]))
        sizes = [WEIGHTS[test].sum() for _, test in splits]
        assert cv.loss[index] == pytest.approx(np.average(losses, weights=sizes), rel=1e-6)
        variance = np.cov(losses, aweights=sizes, ddof=0) / 2
        assert cv.std_error[index] == pytest.approx(np.sqrt(variance), rel=1e-5)


def test_the_squared_norm_curve_is_exact_between_its_corners_too():
    cv = KINDS["squared"](X, Y, sample_weight=WEIGHTS).cross_validate(KFold(3))
    lams = np.r_[cv.lam[1::25], np.geomspace(cv.lam[1], cv.lam[-1], 300)]
    losses = 0
    for train, test in KFold(3).split(X):
        fold = KINDS["squared"](X[train], Y[train], sample_weight=WEIGHTS[train])
        residual = Y[test, None] - fold.predict(X[test], lam=lams)
        losses += WEIGHTS[test] @ (residual * (0.3 - (residual < 0))) / WEIGHTS.sum()
    assert_allclose(np.interp(1 / lams, 1 / cv.lam, cv.loss), losses, rtol=1e-8)


def test_rows_far_from_the_curve_are_summed_exactly(monkeypatch):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(3000, 4)) + np.array([0, 0, 1e4, 0])
    path = lasso_path(X, X[:, 0] + rng.standard_t(3, 3000), 0.7)
    found, blocks = [], residuals.blocks
    monkeypatch.setattr(
        residuals, "blocks", lambda *given: (found.append(e[1]) or e for e in blocks(*given))
    )
    screened = path.cross_validate()
    assert any(found)
    monkeypatch.setattr(residuals, "SHORTEST_RUN", 10**6)
    assert_allclose(screened.loss, path.cross_validate().loss, rtol=1e-11)


@every_kind
def test_both_rules(path_of):
    path = path_of(X, Y)
    cv = path.cross_validate()
    best, simple, least = cv.select(), cv.select("1se"), cv.loss.argmin()
    assert best.selection.value == pytest.approx(cv.loss[least], rel=1e-9)
    assert_array_equal(best.coef, path.at(lam=cv.lam[least]).coef)
    assert simple.lam == cv.lam[cv.loss <= cv.loss[least] + cv.std_error[least]].max() > best.lam
    assert (path.select("cv").lam, path.select("1se").lam) == (best.lam, simple.lam)
    assert path.select("cv", max_df=3).df <= 3
    assert cv.loss[least] < 0.7 * cv.loss[0]


@every_kind
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_neither_order_nor_copies_nor_labels_matter(path_of, groups):
    counts = 1 + np.arange(83) % 3
    rows = np.random.default_rng(0).permutation(np.arange(83).repeat(counts))
    renamed = None if groups is None else [f"g{-group}" for group in groups[rows]]
    weighted = path_of(X, Y, sample_weight=counts).cross_validate(4, groups)
    repeated = path_of(X[rows], Y[rows]).cross_validate(4, renamed)
    assert_allclose(repeated.lam, weighted.lam, rtol=1e-7)
    assert_allclose(repeated.loss, weighted.loss, rtol=1e-7)


def test_groups_are_held_out_whole_and_each_row_once():
    problem = lasso_path(X, Y).problem
    for cv in 4, GroupKFold(4):
        held = [problem.merged.rows[test.rows] for _, test in folds_of(problem, cv, GROUPS)]
        assert sorted(np.concatenate(held)) == list(range(83))
        assert sum(len(set(GROUPS[rows])) for rows in held) == 12


@pytest.mark.parametrize("seed", range(3))
def test_groups_of_equal_weight_are_dealt_alike_as_weights_and_as_copies(seed):
    counts, groups = np.random.default_rng(seed).integers(1, 3, 83), np.arange(83) // 3
    rows = np.arange(83).repeat(counts)
    weighted = lasso_path(X, Y, sample_weight=counts).cross_validate(3, groups)
    assert_allclose(
        lasso_path(X[rows], Y[rows]).cross_validate(3, groups[rows]).loss, weighted.loss
    )


def test_neither_a_wild_y_nor_a_high_level_changes_the_choice():
    fits = [lasso_path(X, np.r_[wild, Y[1:]]).select("1se") for wild in (100, 300, 1e6)]
    assert fits[0].coef[1] > 0.5
    assert_allclose([fit.coef for fit in fits], [fits[0].coef] * 3)
    low, high = (KINDS["l1"](X, Y + level, max_df=30).select("cv") for level in (1e3, 1e9))
    assert_allclose(high.coef, low.coef, atol=1e-4)


def test_a_high_level_at_an_extreme_quantile():
    path = solution_path(X[:20], Y[:20].round() + 1e7, 0.001, kernel="laplacian", bandwidth=1)
    assert path.select("cv").loss <= path.problem.constant_loss * (1 + 1e-6)


def test_a_table_of_counts_is_shared_between_the_folds():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, 600)
    fit = lasso_path(x, 2 * x + rng.integers(0, 3, 600)).select()
    assert_allclose(fit.predict([0, 1, 2]), [1, 3, 5])


def test_a_fold_may_lack_a_level_that_is_unpenalised():
    rare = np.arange(83) == 5
    path = solution_path(np.c_[X, rare], Y, linear=[2], bandwidth=1.0, intercept="free")
    assert path.cross_validate().loss.min() < 0.3


def test_the_folds_stop_past_the_minimum_and_go_on_if_they_fell_short(monkeypatch):
    path = KINDS["l1"](X, Y)
    cv = path.cross_validate()
    assert cv.lam[-1] > 100 * path.lam[-1]
    assert clear_overfit(path) > 20
    for guess in 0, len(path):
        monkeypatch.setattr("kqpath.selection.clear_overfit", lambda _, guess=guess: guess)
        assert path.cross_validate().select().lam == pytest.approx(cv.select().lam)


def test_a_choice_at_the_edge_says_so():
    path = KINDS["l1"](X, Y)
    assert 'edge of the range: cross-validation, by select("cv")' in str(path.select(max_df=3))
    assert "edge" not in str(path.select("sic"))
    assert "edge" not in str(lasso_path(X, X @ [1, 2]).select("gacv"))  # nothing lies beyond


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_nothing(backend):
    path = KINDS["lasso"](X, Y)
    with joblib.parallel_config(backend):
        assert_array_equal(path.cross_validate(n_jobs=2).loss, path.cross_validate().loss)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 13, "groups": GROUPS}, "13 folds, but groups has only 12"),
        ({"cv": 84}, "84 folds, but there are only n_samples=83"),
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": 2.5}, "a number of folds, a splitter"),
        ({"cv": [([0, 1], [83])]}, "indices into the 83 rows"),
        ({"cv": []}, "no split"),
        ({"groups": [1, 2]}, "groups has 2 values"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        lasso_path(X, Y).cross_validate(**options)


def test_one_split_has_no_standard_error(offscreen):
    cv = lasso_path(X, Y).cross_validate([(np.arange(60), np.arange(60, 83))])
    assert cv.select().df > 1
    assert len(cv.plot().lines) == 2
    with pytest.raises(ValueError, match="at least 2 splits"):
        cv.select("1se")


@every_kind
def test_the_picture_is_the_curve_with_both_choices(path_of, offscreen):
    cv = path_of(X, Y).cross_validate()
    curve, best, simple = cv.plot().lines
    assert_array_equal(curve.get_ydata(), cv.loss[np.isin(cv.lam, curve.get_xdata())])
    assert_allclose(best.get_xydata(), [[cv.select().lam, cv.loss.min()]])
    assert simple.get_xdata() == cv.select("1se").lam
