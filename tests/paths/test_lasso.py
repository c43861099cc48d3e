"""The lasso against HiGHS on standardised columns, and on awkward tables."""

import pickle
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from l1_checks import mean_loss, priced_optimum
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import kqpath
from kqpath import lasso_path, solution_path
from kqpath.plotting.axes import literal


def sample(n=60, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X, 2 * X[:, 0] - X[:, 1] + rng.normal(size=n)


def table(n=120):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n),
            "arm": rng.choice(["control", "drug", "sham"], n),
            "income": rng.lognormal(10, 0.5, n),
            "smokes": rng.random(n) < 0.3,
        }
    )
    return frame, 0.1 * frame["age"] + 3 * (frame["arm"] == "drug") + rng.normal(size=n)


def assert_solves_the_lp(path, X, y, weights=None, factors=1.0, points=6):
    shares = np.ones(len(y)) if weights is None else weights
    centred = X - np.average(X, axis=0, weights=shares)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=shares))
    varies = np.ptp(X[shares > 0], axis=0) > 0
    columns = np.c_[centred[:, varies] / deviations[varies], np.ones(len(y))]
    factors = np.broadcast_to(factors, X.shape[1])
    prices = np.tile(np.r_[factors[varies], 0], (2, 1))
    scale = max(path.problem.constant_loss, 1e-9)
    for lam in np.r_[0, (path.lam[0] or 1) * np.geomspace(1.5, 0.01, points)]:
        fit = path.at(lam=lam)
        loss = mean_loss(y - fit.intercept - X @ fit.coef, path.quantile, weights)
        spent = np.abs(fit.coef * deviations)[fit.support] @ factors[fit.support]
        best = priced_optimum(columns, y, path.quantile, prices, weights, lam=lam)
        assert loss + lam * spent == pytest.approx(best, abs=1e-7 * scale)
        assert fit.s == pytest.approx(spent, abs=1e-7 * scale)
    assert max(path.breakpoint(index).gap for index in range(len(path))) <= 1e-7 * scale


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(2, 25), st.integers(1, 30), st.booleans())
def test_every_point_solves_the_lp(seed, n, p, is_tied):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, p)), rng.normal(size=n)
    X, y = (X.round(), y.round()) if is_tied else (X, y)
    X = X * 10.0 ** rng.integers(-6, 7, p)
    X = np.c_[X, X[:, 0], -3 * X[:, -1], np.full(n, 0.1)]
    weights, factors = rng.integers(0, 4, n) + np.eye(n)[0], rng.choice([0.5, 1, 3], p + 3)
    options = {"sample_weight": weights, "penalty_factor": factors}
    path = lasso_path(X, y, rng.choice([0.1, 0.5, 0.77]), **options)
    assert path.status == "complete"
    assert_solves_the_lp(path, X, y, weights, factors)


def test_units_and_origins_change_only_the_coefficients():
    X, y = sample()
    units, origins = np.array([1e6, 10, 0.01, 1, 1e-90, 1e90]), np.array([0, 1.7e9, 2000, 0, 0, 0])
    moved = X * units + origins
    plain, fit = lasso_path((moved - origins) / units, y).select(), lasso_path(moved, y).select()
    assert (fit.s, fit.lam) == pytest.approx((plain.s, plain.lam), rel=1e-7)
    assert_allclose(fit.coef * units, plain.coef, atol=1e-7)
    assert_allclose(fit.intercept + moved @ fit.coef, plain.predict(X), atol=1e-6)
    assert abs(fit.gap) < 1e-7


def test_columns_of_unequal_units_are_all_found():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(300, 3))
    y, units = Z @ [1, 2, 3] + rng.normal(size=300), np.array([1e6, 10, 0.01])
    assert_allclose(lasso_path(Z * units, y).select().coef * units, [1, 2, 3], atol=0.25)


@pytest.mark.parametrize("criterion", [None, "gacv", "sic"])
def test_a_price_is_the_same_as_a_unit(criterion):
    X, y = sample(200, 12)
    X = X * 10.0 ** np.linspace(-2, 4, 12)
    options = {"kernel": "precomputed", "intercept": "free"}
    priced = solution_path(X, y, penalty_factor=X.std(axis=0), **options).select(criterion)
    scaled = solution_path(X / X.std(axis=0), y, **options).select(criterion)
    assert {0, 1} <= set(priced.support)
    assert_allclose(priced.coef * X.std(axis=0), scaled.coef, atol=1e-9)
    assert_allclose(lasso_path(X, y).select(criterion).coef, priced.coef, atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_a_clear_signal_is_found_among_more_columns_than_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 1000))
    y = 2 * X[:, :10].sum(axis=1) + rng.normal(size=100)
    path = solution_path(X, y, kernel="precomputed", intercept="free")
    assert path.select().coef[:10].all()


def test_a_kernel_is_still_chosen_by_gacv():
    X, y = sample(40)[0][:, :1], sample(40)[1]
    matrix = np.exp(-((X - X.T) ** 2))
    for path in solution_path(X, y), solution_path(matrix, y, kernel="precomputed"):
        assert path.select().selection.criterion == "GACV"
        assert path.feature_names is None
    assert lasso_path(matrix, y).select().selection.criterion == "cross-validation"


def test_without_standardising_it_is_the_precomputed_path():
    X, y = sample()
    path = lasso_path(X * [1, 2, 3, 4, 5, 6], y, standardize=False)
    other = solution_path(X * [1, 2, 3, 4, 5, 6], y, kernel="precomputed", intercept="free")
    assert_allclose(path.s, other.s)
    assert path.s[-1] == pytest.approx(np.abs(path.coef[[-1]].toarray()).sum())


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_a_frame_is_its_contrasts_by_name(library):
    frame, y = table()
    path = lasso_path(library(frame), y)
    assert path.feature_names == ["age", "arm=drug", "arm=sham", "income", "smokes"]
    arms = [frame["arm"] == level for level in ("drug", "sham")]
    X = np.column_stack([frame["age"], *arms, frame["income"], frame["smokes"]])
    assert_solves_the_lp(path, X, y.to_numpy())
    fit = path.select()
    assert_allclose(fit.predict(library(frame)), fit.intercept + X @ fit.coef)


def test_the_table_lists_features_in_their_order_of_entry():
    frame, y = table()
    path = lasso_path(frame, y, penalty_factor={"smokes": 0})
    fit, coef = path.breakpoint(-1), path.coef.toarray()
    listed = pd.DataFrame(fit.coef_table())
    assert list(listed["feature"][:3]) == ["smokes", "age", "arm=drug"]
    assert listed["lam"][0] == np.inf
    for name, value, lam in listed.to_numpy()[1:]:
        column = path.feature_names.index(name)
        assert value == fit.coef[column]
        assert lam == path.lam[np.flatnonzero(coef[:, column])[0] - 1]
    assert "arm=drug" in repr(fit.coef_table()).splitlines()[3]
    assert len(path.at(0).coef_table()["feature"]) == 1


def test_constant_and_repeated_columns_get_nothing():
    frame, y = table()
    wider = frame.assign(site="one", year=2020, months=12 * frame["age"] + 3, near=0.3)
    wider.loc[::2, "near"] = 0.1 + 0.2
    fit, plain = lasso_path(wider, y, penalty_factor={"year": 0}).select(), lasso_path(frame, y)
    assert_allclose(fit.coef, np.r_[plain.select().coef, 0, 0, 0, 0], atol=1e-10)
    cheaper = lasso_path(wider, y, penalty_factor={"months": 0.5}).select().coef_table()
    assert "months" in cheaper["feature"]
    assert "age" not in cheaper["feature"]


@pytest.mark.parametrize("seed", range(6))
def test_a_copy_in_other_units_is_told_far_from_zero(seed):
    rng = np.random.default_rng(seed)
    seconds = 1.8e9 + rng.uniform(0, 3600, 40)
    path = lasso_path(np.c_[seconds, seconds / 86400], seconds / 1000 + rng.normal(size=40))
    assert (path.status, path.coef.toarray().any(axis=0).tolist()) == ("complete", [True, False])


@pytest.mark.parametrize("n", [1, 2, 7])
def test_nothing_to_fit(n):
    assert lasso_path(np.ones((n, 2)), np.arange(n)).select().predict([[5, 5]]) == (n - 1) // 2
    assert lasso_path(sample(n)[0], np.full(n, 7)).select().predict(sample(3)[0])[0] == 7


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_matrices(kind):
    X, y = sample(40, 60)
    X[np.abs(X) < 1] = 0
    fit = lasso_path(kind(X), y).select()
    assert_array_equal(fit.coef, lasso_path(X, y).select().coef)
    assert_array_equal(fit.predict(kind(X)), fit.predict(X))


def test_a_weight_of_two_is_the_row_twice_in_any_order():
    X, y = sample()
    weights = np.arange(60) % 4
    rows = np.random.default_rng(0).permutation(np.arange(60).repeat(weights))
    X[weights == 0], y[weights == 0] = 1e12, -1e12
    weighted, repeated = lasso_path(X, y, sample_weight=weights), lasso_path(X[rows], y[rows])
    assert_array_equal(weighted.select().coef, repeated.select().coef)
    # Copies are merged into weights, so a solver that ignored weights would pass the line above.
    fit = weighted.select()
    assert fit.coef.any()
    assert fit.loss == pytest.approx(mean_loss(y[rows] - fit.predict(X[rows]), 0.5))


def test_a_series_is_read_by_name():
    frame, y = table()
    series = pd.Series({"smokes": 2.0, "income": np.inf, "arm": 0.0, "age": 1.0})
    path = lasso_path(frame, y, penalty_factor=series)
    assert_array_equal(path.s, lasso_path(frame, y, penalty_factor=[1, 0, np.inf, 2]).s)
    assert list(path.at(0).coef_table()["feature"]) == ["arm=drug", "arm=sham"]
    assert "income" not in path.breakpoint(-1).coef_table()["feature"]
    numbers, factors = frame[["age", "income"]], pd.Series({"income": 1e4, "age": 10})
    paths = (
        solution_path(numbers, y, kernel="precomputed", penalty_factor=each, intercept="free")
        for each in (factors, [10, 1e4])
    )
    assert_array_equal(*(path.s for path in paths))
    assert_array_equal(solution_path(numbers, y, bandwidth=factors, max_df=3).bandwidth, [10, 1e4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty_factor": {"agee": 0}}, "penalty_factor holds 'agee'.*did you mean 'age'"),
        ({"penalty_factor": {"age": -1}}, "penalty_factor must be 0 or more"),
        ({"penalty_factor": {"age": "no"}}, "penalty_factor must be a number"),
        ({"penalty_factor": [1, 1]}, "one value for each of the 4"),
        ({"standardize": "no"}, "standardize must be True or False"),
        ({"quantile": 50}, "quantile"),
        ({"min_lam": -1}, "min_lam"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lasso_path(*table(), **options)


def test_too_many_entries_are_refused_before_any_is_read():
    for X in sparse.csr_array((10**5, 10**5)), np.broadcast_to(1.0, (10**5, 10**5)):
        with pytest.raises(ValueError, match="10,000,000,000 entries, and a lasso takes at most"):
            lasso_path(X, np.ones(10**5))


def test_limits():
    X, y = sample(200, 30)
    whole, short = lasso_path(X, y), lasso_path(X, y, min_lam=0.05)
    assert (short.status, short.lam[-1] <= 0.05 < short.lam[-2]) == ("min_lam", True)
    assert_allclose(short.at(lam=0.05).coef, whole.at(lam=0.05).coef)
    assert "a longer path" in str(lasso_path(X, y, max_df=2).select())


def test_saving_and_pickling(tmp_path):
    frame, y = table()
    path = lasso_path(frame, y)
    path.save(tmp_path / "lasso")
    fit = path.select()
    for twin in kqpath.load(tmp_path / "lasso").select(), pickle.loads(pickle.dumps(fit)):
        assert (repr(twin), repr(twin.coef_table())) == (repr(fit), repr(fit.coef_table()))
        assert_array_equal(twin.predict(frame), fit.predict(frame))


def test_the_picture_has_standardised_coefficients_by_name(offscreen):
    frame, y = table()
    frame = frame.rename(columns={"age": "_age", "income": "spend_$_per_$"})
    path = lasso_path(frame, y)
    ax = path.plot(max_s=np.inf)
    plt.gcf().canvas.draw()
    s, heights = {line.get_label(): line for line in ax.lines}[literal("_age")].get_data()
    expected = [path.at(each).coef[0] * frame["_age"].std(ddof=0) for each in s[::40]]
    assert_allclose(heights[::40], expected, atol=1e-12)
    assert {literal("_age"), "arm=drug"} <= {text.get_text() for text in ax.texts}
    boxes = sorted((text.get_window_extent() for text in ax.texts), key=lambda box: box.y0)
    assert all(low.y1 <= high.y0 for low, high in pairwise(boxes))
