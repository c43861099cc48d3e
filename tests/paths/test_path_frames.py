"""Frames in the path functions, against the same paths on matrices that are coded by hand."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from l1_checks import assert_certified, gram
from numpy.testing import assert_allclose, assert_array_equal

import kqpath

RNG, DAY = np.random.default_rng(0), 86_400.0
AGE, ARM, DAYS = RNG.normal(size=45), np.arange(45) % 3, np.append(0, RNG.integers(0, 90, 44))
FLAG = RNG.random(45) < 0.5
Y = np.sin(2 * AGE) + 3 * ARM + FLAG + DAYS / 30 + RNG.normal(0, 0.1, 45)
COLUMNS = {
    "age": AGE,
    "arm": np.array(["a", "b", "c"])[ARM].tolist(),
    "flag": FLAG,
    "day": (np.datetime64("2021-03-01") + DAYS).astype("M8[ms]"),
}
X = pd.DataFrame(COLUMNS)
BY_HAND = np.column_stack([AGE, np.eye(3)[ARM], FLAG, DAY * DAYS])
WIDTHS = [1.0, 2.0, 3.0, 50 * DAY]

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
FUNCTIONS = pytest.mark.parametrize(
    "follow",
    [
        lambda X, **options: kqpath.solution_path(X, Y, max_df=12, **options),
        lambda X, **options: kqpath.squared_norm_path(X, Y, max_df=12, **options),
        lambda X, **options: kqpath.quantile_path(X, Y, 0.01, **options),
    ],
    ids=["l1", "squared_norm", "quantile"],
)


@FRAMES
@FUNCTIONS
def test_a_frame_equals_its_matrix(follow, frame):
    path = follow(frame(COLUMNS), bandwidth=WIDTHS)
    expected = follow(BY_HAND, bandwidth=np.repeat(WIDTHS, [1, 3, 1, 1])).predict(BY_HAND)
    assert_array_equal(path.predict(frame(COLUMNS)), follow(X, bandwidth=WIDTHS).predict(X))
    assert_allclose(path.predict(X), expected, rtol=0, atol=1e-10)  # codes round in their own way
    assert_allclose(path.predict(X[7:9]), expected[7:9], atol=1e-10)  # they lack a level
    assert_array_equal(path.bandwidth, WIDTHS)
    with pytest.raises(ValueError, match="fitted on"):
        path.predict(frame(dict(reversed(COLUMNS.items()))))


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_a_factor_of_many_levels_is_one_column_of_codes(kernel):
    rng = np.random.default_rng(0)
    level, x = np.arange(400) % 100, rng.normal(size=400)
    y = rng.normal(size=100)[level] + x + rng.normal(0, 0.2, 400)
    frame = pd.DataFrame({"site": pd.Categorical(level), "x": x})
    path = kqpath.solution_path(frame, y, kernel=kernel, max_df=150)
    assert path.problem.X.shape == (400, 2)
    by_hand = np.column_stack([np.eye(100)[level], x]) / np.repeat(path.bandwidth, [100, 1])
    assert_certified(path, gram(by_hand, kernel=kernel, bandwidth=1.0), y)
    assert path.loss[-1] < 0.2 * path.problem.constant_loss


@FUNCTIONS
def test_a_file_and_a_pickle_read_frames(follow, tmp_path):
    zoned = X.assign(day=X["day"].dt.tz_localize("Europe/Oslo"))
    path = follow(zoned, bandwidth=WIDTHS)
    path.save(tmp_path / "path.npz")
    for loaded in kqpath.load(tmp_path / "path.npz"), pickle.loads(pickle.dumps(path)):
        assert_array_equal(loaded.predict(X), path.predict(zoned))
        assert repr(loaded) == repr(path)


def test_the_default_bandwidth_has_one_value_for_each_feature():
    path = kqpath.solution_path(X, Y, linear=["flag"], max_df=9)
    again = kqpath.solution_path(X, Y, linear=["flag"], max_df=9, bandwidth=path.bandwidth)
    assert path.bandwidth.shape == (3,)
    assert_array_equal(again.predict(X), path.predict(X))


def test_linear_factors_are_contrasted_with_their_first_level():
    options = {"linear": ["day", "arm", "flag"], "bandwidth": 0.7, "intercept": "free"}
    path = kqpath.solution_path(X, Y, **options)
    fit = pickle.loads(pickle.dumps(path.select()))
    assert path.linear_names == fit.linear_names == ["day", "arm=b", "arm=c", "flag"]
    assert_allclose(fit.linear_coef * [30 * DAY, 1, 1, 1], [1, 3, 6, 1], atol=0.15)
    assert_allclose(fit.predict(X), Y - fit.residual)
    declared = X.assign(arm=pd.Categorical(X["arm"], ["c", "unused", "a", "b"]))
    process = kqpath.quantile_path(declared, Y, fit.lam, **options)
    assert process.linear_names[1:3] == ["arm=a", "arm=b"]
    assert_allclose(process.at(0.5).linear_coef[1:3], [-6, -3], atol=0.15)


def test_precomputed_factors_are_contrasts_that_share_a_penalty():
    options = {"kernel": "precomputed", "linear": ["flag"], "intercept": "free"}
    path = kqpath.solution_path(X, Y, centers=[1, 0], penalty_factor=[2, 1], **options)
    options |= {"linear": [3], "penalty_factor": [2, 2, 1]}
    by_hand = kqpath.solution_path(BY_HAND[:, [2, 3, 0, 4]], Y, **options)
    assert_allclose(path.at(5).coef, by_hand.at(5).coef)
    assert_array_equal(path.centers, [1, 1, 0])


def test_a_new_level_is_as_far_from_each_level_as_they_are_from_one_another():
    fit = kqpath.solution_path(X[["age", "arm"]], Y, bandwidth=[1.0, 2.0], max_df=9).breakpoint(-1)
    kernel = np.exp(-((0.3 - AGE) ** 2 + 2 / 2.0**2) / 2)
    predicted = fit.predict(pd.DataFrame({"age": [0.3], "arm": ["d"]}))
    assert predicted == pytest.approx(fit.intercept + kernel @ fit.coef)


@pytest.mark.parametrize(
    "options", [{"linear": ["arm"]}, {"kernel": "precomputed"}, {"kernel": lambda A, B: A @ B.T}]
)
def test_a_new_level_without_a_coefficient_is_refused(options):
    path = kqpath.solution_path(X[["age", "arm"]], Y, max_df=5, **options)
    with pytest.raises(ValueError, match=r"'arm'.*new level 'd' at row 1"):
        path.predict(pd.DataFrame({"age": [0, 0], "arm": ["a", "d"]}))


def test_rows_of_no_weight_add_no_level():
    more = pd.concat([X, X[:1].assign(arm="0", day=pd.Timestamp("1999"))])
    options = {"linear": ["arm", "day"], "bandwidth": 1.0, "max_df": 9}
    path = kqpath.solution_path(more, [*Y, 1e6], sample_weight=[1] * 45 + [0], **options)
    assert_array_equal(path.predict(X), kqpath.solution_path(X, Y, **options).predict(X))


@pytest.mark.parametrize("name", ["arm", "day"])
@pytest.mark.parametrize("vector", [pd.Series, pl.Series, np.array, list])
def test_a_vector_is_one_feature(vector, name):
    options = {"bandwidth": WIDTHS[list(X).index(name)], "max_df": 3}
    path = kqpath.solution_path(vector(COLUMNS[name]), Y, **options)
    expected = kqpath.solution_path(X[[name]], Y, **options).predict(X[[name]])
    assert_array_equal(path.predict(vector(COLUMNS[name])), expected)


@FUNCTIONS
@pytest.mark.parametrize("name", COLUMNS)
def test_a_missing_value_is_named_and_points_to_the_estimator(follow, name):
    incomplete = X.assign(**{name: X[name].where(X.index != 4)})
    message = f"'{name}' of X has a missing value at row 4.*KernelQuantileRegressor"
    with pytest.raises(ValueError, match=message):
        follow(incomplete)
    with pytest.raises(ValueError, match=message):
        follow(X, bandwidth=WIDTHS).predict(incomplete)


def test_factors_that_cannot_be_fitted_are_named(monkeypatch):
    with pytest.raises(ValueError, match="'arm' of X has only the level 'a'"):
        kqpath.solution_path(X.assign(arm="a"), Y, linear=["arm"])
    with pytest.raises(ValueError, match=r"collinear: arm=b, arm=c, copy=b, copy=c"):
        kqpath.solution_path(X.assign(copy=X["arm"]), Y, linear=["arm", "copy"], bandwidth=1.0)
    with pytest.raises(ValueError, match="'id' of X has 2,000 levels"):
        kqpath.solution_path(pd.DataFrame({"id": [f"n{i}" for i in range(2000)]}), np.ones(2000))
    monkeypatch.setattr("kqpath.frames.coding.MOST_DENSE_BYTES", 1500)
    with pytest.raises(ValueError, match="column 'arm', make 5 columns, too many for 45 rows"):
        kqpath.lasso_path(X, Y)
