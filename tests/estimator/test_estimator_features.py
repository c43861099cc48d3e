"""Tables as they come: text, dates, missing values, wild entries and the order of the columns."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mapie.regression import ConformalizedQuantileRegressor
from model_checks import checked_predictions
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import kqpath
from kqpath import KernelQuantileRegressor

EFFECTS = {"ash": 0.0, "elm": 2.0, "oak": -1.0}
START = datetime.datetime(2024, 1, 1)


@pytest.fixture(params=["auto", "gaussian"], ids=["learned", "sparse"])
def fit(request):
    def fitted(X, y, quantile=0.5, **parameters):
        return KernelQuantileRegressor(quantile, kernel=request.param, **parameters).fit(X, y)

    return fitted


def mixed(n=200, seed=0):
    """Columns of every kind as plain lists, the true median, and y."""
    rng = np.random.default_rng(seed)
    tree, wet = rng.choice(list(EFFECTS), n), rng.random(n) < 0.5
    days, size, unknown = rng.uniform(0, 300, n), rng.uniform(0, 2, n), rng.random(n) < 0.2
    truth = np.vectorize(EFFECTS.get)(tree) + wet + days / 150 + np.where(unknown, 4, size)
    columns = {
        "tree": tree.tolist(),
        "wet": wet.tolist(),
        "day": [START + datetime.timedelta(hours=round(24 * day)) for day in days],
        "size": np.where(unknown, None, size).tolist(),
    }
    return columns, truth, truth + 0.1 * rng.standard_normal(n)


def objects(columns):
    return np.array(list(columns.values()), dtype=object).T


def test_every_kind_of_column_is_used(fit):
    (columns, _, y), (new, truth, _) = mixed(), mixed(seed=1)
    assert np.abs(fit(pd.DataFrame(columns), y).predict(pd.DataFrame(new)) - truth).mean() < 0.08


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame,
        pa.table,
        objects,
        lambda columns: objects(columns).tolist(),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
        lambda columns: pd.DataFrame(columns).astype({"tree": "category", "wet": object}),
        lambda columns: pl.DataFrame(columns).cast({"tree": pl.Categorical}),
        lambda columns: pl.DataFrame(columns).cast({"tree": pl.Enum(list(EFFECTS))}),
        lambda columns: pd.DataFrame(columns).assign(
            day=lambda frame: frame["day"].dt.tz_localize("Asia/Tokyo")
        ),
    ],
)
def test_every_container_gives_the_same_fit(table):
    columns, _, y = mixed(60)
    frame, model = pd.DataFrame(columns), KernelQuantileRegressor(bandwidth=1.0, s=3.0)
    expected = checked_predictions(model.fit(frame, y), frame, y)
    assert_array_equal(model.fit(table(columns), y).predict(table(columns)), expected)


def test_an_unseen_level_or_a_new_gap_predicts_among_the_known_ones(fit):
    columns, _, y = mixed()
    model = fit(pd.DataFrame(columns), y)
    rows = pd.DataFrame({"tree": ["oak", "elm", "yew", None], "wet": True, "day": START, "size": 1})
    low, high, *unknown = model.predict(rows)
    assert low + 0.5 < unknown[0] == unknown[1] < high - 0.5
    dry, wet, unknown = model.predict(rows[:3].assign(tree="ash", wet=[False, True, None]))
    assert unknown == pytest.approx(wet if np.mean(columns["wet"]) > 0.5 else dry)  # the median
    early, unknown = model.predict(rows[:2].assign(tree="ash", day=[START, pd.NaT]))
    assert unknown - early == pytest.approx(1, abs=0.25)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # MAPIE's probe
def test_mapie_takes_a_model_of_a_mixed_table():
    (columns, _, y), (held_out, _, response) = mixed(), mixed(seed=1)
    model, rows = KernelQuantileRegressor().fit(pd.DataFrame(columns), y), pd.DataFrame(held_out)
    checked_predictions(model, rows, response)  # conformal bands around a constant cover too
    models = [model.at_quantile(level) for level in (0.05, 0.95, 0.5)]
    conformal = ConformalizedQuantileRegressor(models, confidence_level=0.9, prefit=True)
    low, high = conformal.conformalize(rows, response).predict_interval(rows)[1][:, :, 0].T
    assert np.mean((low <= response) & (response <= high)) == pytest.approx(0.9, abs=0.02)


def test_levels_that_are_numbers_may_come_back_as_numbers(fit):
    codes = np.arange(60) % 3
    y = np.array([5.0, 0, 9])[codes] + 0.01 * np.sin(np.arange(60))
    model = fit(pd.DataFrame({"code": pd.Categorical(codes)}), y)
    assert_allclose(model.predict(pd.DataFrame({"code": [2.0, 0.0]})), [9, 5], atol=0.1)


def test_an_id_column_changes_nothing(fit):
    columns, _, y = mixed(80)
    frame = pd.DataFrame(columns)
    named = frame.assign(name=[f"row {index}" for index in range(80)])
    assert_array_equal(fit(named, y).predict(named), checked_predictions(fit(frame, y), frame, y))


def test_many_levels_that_repeat_are_no_id(fit):
    codes = np.arange(400) % 20
    frame, y = pd.DataFrame({"shop": codes.astype(str)}), codes + 0.01 * np.sin(np.arange(400))
    assert_allclose(fit(frame, y).predict(frame), codes, atol=0.1)


def test_many_levels_take_few_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": rng.integers(0, 900, 4000).astype(str)})
    model = KernelQuantileRegressor(terms="linear", s=0.0).fit(frame, rng.normal(size=4000))
    assert model.path_.problem.X.shape[1] < 60


def test_the_order_of_the_columns_does_not_matter(fit):
    columns, _, y = mixed(100)
    frame = pd.DataFrame(columns).assign(noise=np.random.default_rng(1).normal(size=100))
    backwards = frame[frame.columns[::-1]]
    expected = checked_predictions(fit(frame, y), frame, y)
    assert_array_equal(fit(backwards, y).predict(backwards), expected)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_constant_but_for_rounding_has_no_effect(fit, dtype):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(60, 1)).astype(np.float32)
    y = np.sin(6 * x[:, 0]) + 0.1 * rng.standard_normal(60)
    sums = np.array([0.3, 0.1, 0.7], dtype) + np.array([0, 0.2, -0.4], dtype)
    X = np.c_[x, np.tile(sums, 20)]
    assert np.ptp(sums) > 0
    assert_array_equal(
        fit(X, y).predict(X.astype(np.float32)), checked_predictions(fit(x, y), x, y)
    )


@pytest.mark.parametrize(("count", "wild"), [(1, 9999), (1, -1e300), (12, 9999)])
def test_wild_entries_do_little_harm(fit, count, wild):
    rng = np.random.default_rng(count)
    X, new = rng.uniform(0, 10, (2, 400, 2))
    truth, expected = ((rows[:, 0] - 5) * (rows[:, 1] - 5) / 5 for rows in (X, new))
    y, spoiled = truth + 0.3 * rng.standard_normal(400), X.copy()
    spoiled[:count, 0] = wild
    clean, error = (np.abs(fit(rows, y).predict(new) - expected).mean() for rows in (X, spoiled))
    assert error < 2 * clean
    assert error < 0.3  # the deviation of the noise


def test_a_masked_x_is_missing_and_a_masked_y_is_refused(fit):
    rng = np.random.default_rng(0)
    X, hidden = rng.uniform(size=(60, 1)), np.arange(60) < 12
    y = 8 * X[:, 0] + rng.normal(size=60)
    masked = np.ma.masked_equal(np.where(hidden[:, None], -9999, X), -9999)
    holes = masked.filled(np.nan)
    assert_array_equal(fit(masked, y).predict(masked), checked_predictions(fit(holes, y), holes, y))
    with pytest.raises(ValueError, match="y has masked"):
        fit(X, np.ma.masked_where(hidden, y))


def test_a_sparse_one_hot_matrix_fits(fit):
    codes = np.arange(140) % 7
    frame = pd.DataFrame({"level": codes.astype(str)})
    encoder = make_column_transformer((OneHotEncoder(), ["level"]))
    matrix = encoder.fit_transform(frame)
    assert sparse.issparse(matrix)
    y = codes + 0.01 * np.sin(np.arange(140))
    assert_allclose(make_pipeline(encoder, fit(matrix, y)).predict(frame), codes, atol=0.05)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_bad_column_is_named(frame):
    model, y = KernelQuantileRegressor(), [1.0, 2.0, 3.0]
    with pytest.raises(ValueError, match=r"'dose'.*inf at row 1"):
        model.fit(frame({"age": y, "dose": [1.0, np.inf, 2.0]}), y)
    with pytest.raises(TypeError, match="'dose'"):
        model.fit(frame({"age": y, "dose": [[1, 2], [3], [4]]}), y)
    with pytest.raises(ValueError, match=r"'age'.*numbers in fit.*text"):
        model.fit(frame({"age": y}), y).predict(frame({"age": ["old"]}))


def test_a_mixed_table_survives_a_file_and_a_pickle(fit, tmp_path):
    columns, _, y = mixed(60)
    frame = pd.DataFrame(columns)
    model, new = fit(frame, y), frame.assign(tree=["yew", "oak", None] * 20)
    expected = checked_predictions(model, new, y)
    model.save(tmp_path / "model.npz")
    for twin in (kqpath.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict(new), expected)
        assert str(twin.summary()) == str(model.summary())
