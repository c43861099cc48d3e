"""Linear effects, monotone curves and confidence intervals."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from model_checks import checked_predictions
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.linear_model import QuantileRegressor

import kqpath
from kqpath import KernelQuantileRegressor

BOTH = pytest.mark.parametrize("kernel", ["auto", "gaussian"], ids=["learned", "sparse"])


def trial(n=300, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n)
    arm = np.where(rng.normal(x) > 0, "drug", rng.choice(["control", "placebo"], n))
    frame = pd.DataFrame({"x": x, "arm": arm, "dose": rng.uniform(100, 300, n)})
    y = (arm == "drug") + np.sin(2 * x) + x - 0.01 * frame["dose"] + 0.2 * rng.standard_normal(n)
    return frame, y.to_numpy()


@BOTH
def test_coefficients_are_named_and_in_the_users_units(kernel):
    frame, y = trial()
    model = KernelQuantileRegressor([0.7, 0.3], kernel=kernel, linear=["dose", 1]).fit(frame, y)
    assert list(model.coef_) == ["arm=drug", "arm=placebo", "dose"]
    assert_allclose(model.coef_["arm=drug"], [1, 1], atol=0.15)
    assert_allclose(model.coef_["arm=placebo"], [0, 0], atol=0.15)
    assert_allclose(model.coef_["dose"], [-0.01, -0.01], atol=0.001)
    assert "arm=drug (against control)" in str(model.summary())
    near, far = model.predict(frame[:2].assign(x=0.0, arm="drug", dose=[200, 1200]))
    assert_allclose(far - near, [-10, -10], atol=1)


def test_only_linear_features_are_linear_quantile_regression():
    frame, y = trial(81)
    frame = frame[["x", "dose"]]
    model = KernelQuantileRegressor(0.3, kernel="gaussian", linear=["x", "dose"]).fit(frame, y)
    expected = QuantileRegressor(quantile=0.3, alpha=0).fit(frame, y).coef_
    assert_allclose(list(model.coef_.values()), expected, rtol=1e-8)


def test_coefficients_that_the_data_cannot_tell_are_refused():
    frame, y = trial(50)
    frame = frame.assign(grams=frame["dose"] / 1000 + 3, site="north")
    with pytest.raises(ValueError, match=r"collinear: (dose, grams|grams, dose)"):
        KernelQuantileRegressor(linear=["arm", "dose", "grams"]).fit(frame, y)
    with pytest.raises(ValueError, match="'site', which is constant"):
        KernelQuantileRegressor(linear="site").fit(frame, y)
    assert not hasattr(KernelQuantileRegressor().fit(frame, y), "coef_")


@pytest.mark.parametrize("parameters", [{}, {"selection": "average"}, {"terms": "joint"}], ids=str)
def test_every_quantile_is_monotone_everywhere_even_against_the_data(parameters):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (120, 3))
    y = np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 2] - X[:, 1] ** 3 + 0.2 * rng.standard_normal(120)
    model = KernelQuantileRegressor([0.2, 0.8], monotonic_cst=[1, -1, 0], cv=3, **parameters)
    model.fit(X, y)
    rows = rng.uniform(-4, 4, (5000, 3))
    for feature, direction in ((0, 1), (1, -1)):
        moved = rows + np.outer(rng.exponential(0.3, 5000), np.eye(3)[feature])
        assert (direction * (model.predict(moved) - model.predict(rows))).min() > -1e-12
    assert model.score(X, y) > 0.35


def test_a_monotone_truth_is_followed_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, 10, (200, 1)), np.linspace(0.2, 9.8, 50)[:, None]
    y = -np.tanh(2 * x[:, 0] - 8) + 0.2 * rng.standard_normal(200)
    model = KernelQuantileRegressor(monotonic_cst={0: -1}).fit(x, y)
    assert np.abs(model.predict(grid) + np.tanh(2 * grid[:, 0] - 8)).mean() < 0.06
    model.save(tmp_path / "model.npz")
    assert kqpath.load(tmp_path / "model.npz").get_params() == model.get_params()


def test_a_linear_feature_may_be_monotone_too():
    frame, y = trial(100)
    options = {"linear": ["dose"], "bandwidth": 1.0}
    falling = KernelQuantileRegressor(monotonic_cst={"dose": -1}, **options).fit(frame, y)
    rising = KernelQuantileRegressor(monotonic_cst={"dose": 1}, **options).fit(frame, y)
    assert falling.coef_["dose"] == pytest.approx(-0.01, abs=0.002)
    assert rising.coef_["dose"] == 0
    with pytest.raises(ValueError, match=r"'arm'.*code its levels"):
        KernelQuantileRegressor(monotonic_cst={"arm": 1}).fit(frame, y)


def test_the_interval_of_a_median_has_its_textbook_width():
    y = np.random.default_rng(0).standard_normal(2000)
    X = np.zeros((2000, 1))
    low, high = (
        KernelQuantileRegressor(s=0.0, bandwidth=1.0).fit(X, y).bootstrap(200).interval(X[:1])
    )
    assert high - low == pytest.approx(2 * 1.645 * np.sqrt(np.pi / 2 / 2000), rel=0.3)


@BOTH
def test_replicates_are_seeded_and_do_not_depend_on_the_workers(kernel, tmp_path):
    frame, y = trial(100)
    model = KernelQuantileRegressor([0.3, 0.6], kernel=kernel, linear=["arm"], cv=2).fit(frame, y)
    replicates = model.bootstrap(20)
    low, high = replicates.interval(frame, 0.8)
    assert ((low < model.predict(frame)) & (model.predict(frame) < high)).mean() > 0.8
    assert all(limit["arm=drug"].shape == (2,) for limit in replicates.coef_interval(0.8))
    model.set_params(n_jobs=2).save(tmp_path / "model.npz")
    assert_array_equal(
        kqpath.load(tmp_path / "model.npz").bootstrap(20).interval(frame, 0.8)[0], low
    )
    assert (model.bootstrap(20, random_state=1).interval(frame, 0.8)[0] != low).any()
    with pytest.raises(ValueError, match="before compact"):
        model.compact().bootstrap(20)


def test_intervals_cover_a_level_of_two_rows():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        level, effects = np.append(rng.integers(6, size=120), [6, 6, 7, 7]), rng.normal(size=8)
        X = level.astype(str)[:, None]
        model = KernelQuantileRegressor().fit(X, effects[level] + rng.normal(size=len(X)))
        low, high = model.bootstrap(19).interval([["6"], ["7"]])
        covered.append((low < effects[6:]) & (effects[6:] < high))
    assert np.mean(covered) > 0.75  # 0.9, less three standard errors


def test_replicates_hold_out_what_the_fit_did():
    rng = np.random.default_rng(0)
    groups, new = np.repeat(np.arange(40), 6), rng.uniform(size=(50, 2))
    X = rng.uniform(size=(40, 2))[groups] + 1e-3 * rng.standard_normal((240, 2))
    y = rng.standard_normal(40)[groups] + 0.01 * rng.standard_normal(240)
    model = KernelQuantileRegressor(0.9).fit(X, y, groups=groups)
    (low, high), values = model.bootstrap(20).interval(new), model.predict(new)
    assert np.mean((low < values) & (values < high)) > 0.9


@BOTH
def test_whole_groups_are_resampled(kernel):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 10)
    X = np.c_[groups % 2, rng.uniform(size=300)]
    y = X[:, 0] + rng.standard_normal(30)[groups] + 0.1 * rng.standard_normal(300)
    model, widths = KernelQuantileRegressor(kernel=kernel, linear=[0]), []
    for given in (None, groups):
        low, high = model.fit(X, y, groups=given).bootstrap(40).coef_interval()
        widths.append(high["x0"] - low["x0"])
    # Ten near copies of each group make the rows' interval about sqrt(10) times too narrow.
    assert widths[1] > 2 * widths[0]


def test_a_monotone_model_keeps_its_whole_distribution():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.uniform(0, 6, 600), "sex": rng.choice(["f", "m"], 600)})
    truth = np.minimum(frame["age"], np.where(frame["sex"] == "f", 2, 4))
    y = truth + 0.3 * rng.standard_normal(600)
    model = KernelQuantileRegressor(monotonic_cst={"age": 1}).fit(frame, y)
    assert np.abs(model.predict(frame) - truth).mean() < 0.07
    assert_allclose(model.cdf(frame, model.predict(frame, 0.123)), 0.123)
    assert model.z_score(frame, y).std() == pytest.approx(1, abs=0.1)
    grid = pd.DataFrame({"age": np.linspace(-1, 7, 3000), "sex": "f"})
    assert np.diff(model.predict(grid, [1e-9, 0.02, 0.37, 0.999]), axis=0).min() > -1e-12


@BOTH
def test_the_table_has_each_level_and_coefficient_and_goes_into_a_frame(kernel):
    frame, y = trial(100)
    model = KernelQuantileRegressor([0.7, 0.3], kernel=kernel, linear=["arm"], cv=2).fit(frame, y)
    replicates = model.bootstrap(10)
    table, (low, high) = replicates.coef_table(0.8), replicates.coef_interval(0.8)
    assert list(table) == ["quantile", "feature", "coef", "std_error", "low", "high"]
    line = pd.DataFrame(table).set_index(["quantile", "feature"]).loc[0.3, "arm=drug"]
    expected = [values["arm=drug"][1] for values in (model.coef_, low, high)]
    assert line[["coef", "low", "high"]].tolist() == expected
    assert str(table).splitlines()[1].split()[:3] == ["0.7", "arm=drug", f"{table['coef'][0]:.4g}"]


def test_linear_features_alone_have_the_textbooks_slopes_and_standard_errors():
    rng = np.random.default_rng(0)
    X, levels = rng.normal(size=(1500, 2)), np.array([0.1, 0.5])
    y = X @ [1, -2] + rng.standard_normal(1500)
    table = KernelQuantileRegressor(levels, linear=[0, 1]).fit(X, y).bootstrap(100).coef_table()
    errors = (np.sqrt(levels * (1 - levels) / 1500) / norm.pdf(norm.ppf(levels))).repeat(2)
    assert_allclose(table["std_error"], errors, rtol=0.35)
    slopes = [QuantileRegressor(quantile=q, alpha=0).fit(X, y).coef_ for q in levels]
    assert (np.abs(table["coef"] - np.ravel(slopes)) < errors / 2).all()


def test_effects_of_the_groups_themselves_have_intervals():
    rng = np.random.default_rng(0)
    firm = np.arange(300) % 6
    model = KernelQuantileRegressor(linear=[0])
    model.fit(firm.astype(str)[:, None], firm + rng.standard_normal(300), groups=firm)
    assert_allclose(model.bootstrap(50).coef_table()["std_error"], np.sqrt(2.5 / 50), rtol=0.45)


def test_a_series_of_directions_is_read_by_name(tmp_path):
    frame, y = trial()
    by_name = KernelQuantileRegressor(monotonic_cst={"dose": -1}).fit(frame, y)
    series = pd.Series({"dose": -1, "arm": 0, "x": 0})
    model = KernelQuantileRegressor(monotonic_cst=series).fit(frame, y)
    assert_array_equal(model.predict(frame), checked_predictions(by_name, frame, y))
    model.save(tmp_path / "model")
    assert kqpath.load(tmp_path / "model").monotonic_cst == series.to_dict()


def test_an_interval_says_how_many_refits_it_needs():
    frame, y = trial(60)
    replicates = KernelQuantileRegressor(linear=["arm"]).fit(frame, y).bootstrap(9)
    assert len(replicates.coef_table(0.8)["low"]) == len(replicates.estimator.coef_)
    with pytest.raises(ValueError, match="99% interval needs at least 199 refits"):
        replicates.interval(frame, 0.99)


@pytest.mark.parametrize(
    "convert", [lambda table: table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_an_ordered_arrow_dictionary_is_contrasted_with_its_first_level(convert):
    codes = np.arange(30, dtype=np.int8)[::-1] % 3
    arm = pa.DictionaryArray.from_arrays(codes, ["placebo", "low", "high"], ordered=True)
    model = KernelQuantileRegressor(linear=["arm"]).fit(convert(pa.table({"arm": arm})), codes)
    assert list(model.coef_) == ["arm=low", "arm=high"]
