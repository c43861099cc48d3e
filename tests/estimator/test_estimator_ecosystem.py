"""The estimator among scikit-learn, data frames, MAPIE, joblib and Dask."""

import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from mapie.regression import ConformalizedQuantileRegressor
from model_checks import checked_predictions
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import d2_pinball_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from kqpath import KernelQuantileRegressor, datasets, progress, solution_path
from kqpath.threads import one_blas_thread
from kqpath.workers import workers

SAMPLE = datasets.example2(80, random_state=0)
X, y = SAMPLE.X, SAMPLE.y
COLUMNS = {"east": X[:, 0], "north": X[:, 1]}


@parametrize_with_checks(
    [
        KernelQuantileRegressor(),
        KernelQuantileRegressor(bandwidth=4.0, cv=2),
        KernelQuantileRegressor(penalty="squared_norm", selection="gacv", bandwidth=4.0),
        KernelQuantileRegressor(kernel="precomputed"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_feature_names(frame):
    model = KernelQuantileRegressor().fit(frame(COLUMNS), y)
    assert set(model.summary().importance) == {"east", "north"}
    if frame is pd.DataFrame:  # the oldest scikit-learn sees no others
        assert list(model.feature_names_in_) == ["east", "north"]
    expected = checked_predictions(KernelQuantileRegressor().fit(X, y), X, y)
    np.testing.assert_array_equal(model.predict(frame(COLUMNS)), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(dict(reversed(COLUMNS.items()))))


@pytest.mark.parametrize(
    "parameters",
    [
        {"quantile": 50},
        {"quantile": []},
        {"quantile": [0.5, np.nan]},
        {"penalty": "l2"},
        {"kernel": "rbf"},
        {"bandwidth": -1.0},
        {"bandwidth": "silverman"},
        {"bandwidth": 1.0, "kernel": np.inner},
        {"terms": ["joint", "cubic"]},
        {"terms": []},
        {"terms": "linear", "penalty": "squared_norm"},
        {"selection": "aic"},
        {"s": -1},
        {"centers": 0},
        {"centers": [80]},
        {"centers": 10, "penalty": "squared_norm"},
        {"cv": 1},
        {"cv": "five"},
        {"cv": []},
        {"random_state": "seed"},
        {"linear": ["dose"]},
        {"linear": [0], "penalty": "squared_norm"},
        {"monotonic_cst": [1, 1]},
        {"monotonic_cst": {"x0": 2}},
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else None,
)
def test_a_bad_parameter_is_named_and_the_earlier_fit_is_kept(parameters):
    model = KernelQuantileRegressor(s=1.0, bandwidth=1.0).fit(X, y)
    before = checked_predictions(model, X, y)
    with pytest.raises((ValueError, TypeError), match=next(iter(parameters))):
        model.set_params(**parameters).fit(X[:, :1], y)
    np.testing.assert_array_equal(model.predict(X), before)


def test_score_is_the_pinball_d2():
    model = KernelQuantileRegressor([0.9, 0.2]).fit(X, y)
    high, low = checked_predictions(model, X, y).T
    expected = d2_pinball_score(y, high, alpha=0.9) + d2_pinball_score(y, low, alpha=0.2)
    assert model.score(X, y) == pytest.approx(expected / 2)


def test_pipeline_grid_search_clone_and_pickle():
    holes = np.where(np.arange(80)[:, None] == 3, np.nan, X)
    pipeline = make_pipeline(SimpleImputer(), KernelQuantileRegressor(0.7))
    grid = {"kernelquantileregressor__terms": ["linear", "joint"]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(holes, y)
    assert search.best_params_ == {"kernelquantileregressor__terms": "joint"}
    best = search.best_estimator_
    for twin in (clone(best).fit(holes, y), pickle.loads(pickle.dumps(best))):
        np.testing.assert_array_equal(twin.predict(X), best.predict(X))


def test_the_held_out_loss_is_what_scikit_learn_computes():
    # A precomputed kernel is not standardised, and at this budget neither does y's scale matter.
    kernel = X @ X.T
    model = KernelQuantileRegressor(kernel="precomputed", s=1e6, cv=KFold(4))
    scores = cross_val_score(model, kernel, y, cv=KFold(4), scoring="neg_mean_absolute_error")
    model = KernelQuantileRegressor(terms="linear", cv=KFold(4), bandwidth="auto").fit(X, y)
    last = model.selection_results_["score"][-1] * model._trained.model.inputs.y_scale
    assert last == pytest.approx(-scores.mean() / 2, rel=1e-6)


@pytest.mark.parametrize("cv", [GroupKFold(5), 5], ids=["splitter", "number"])
def test_groups_keep_near_copies_from_leaking(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 5)
    rows = rng.uniform(size=(30, 2))[groups] + 1e-3 * rng.standard_normal((150, 2))
    response = rng.standard_normal(30)[groups] + 1e-2 * rng.standard_normal(150)
    leaky = KernelQuantileRegressor(kernel="gaussian").fit(rows, response)
    grouped = KernelQuantileRegressor(kernel="gaussian", cv=cv).fit(rows, response, groups=groups)
    assert grouped.score(rows, response) < 0.5 < 0.9 < leaky.score(rows, response)


@pytest.mark.parametrize("penalty", ["l1", "squared_norm"])
def test_a_time_series_splitter_and_its_splits_agree(penalty):
    models = (
        KernelQuantileRegressor(kernel="gaussian", penalty=penalty, cv=cv).fit(X, y)
        for cv in (TimeSeriesSplit(3), list(TimeSeriesSplit(3).split(X)), 3)
    )
    splitter, splits, default = (model.selection_results_["score"][:3] for model in models)
    np.testing.assert_array_equal(splitter, splits)
    assert (splitter != default).all()


def test_conformal_intervals_cover_as_promised():
    coverages = []
    for seed in range(8):
        train, calibration, test = (
            datasets.example1(n, "heteroscedastic_normal", [seed, n]) for n in (60, 200, 2000)
        )
        model = KernelQuantileRegressor().fit(train.X, train.y)
        checked_predictions(model, train.X, train.y)  # conformal bands around a constant cover too
        models = [model.at_quantile(q) for q in (0.05, 0.95, 0.5)]
        conformal = ConformalizedQuantileRegressor(models, confidence_level=0.9, prefit=True)
        conformal.conformalize(calibration.X, calibration.y)
        lower, upper = conformal.predict_interval(test.X)[1][:, :, 0].T
        coverages.append(np.mean((lower <= test.y) & (test.y <= upper)))
    # The mean of eight coverages has a standard error of 0.008.
    assert 0.885 < np.mean(coverages) < 0.93


@pytest.mark.parametrize(
    ("backend", "parameters"),
    [
        ("threading", {}),
        ("threading", {"kernel": "gaussian"}),
        ("multiprocessing", {"kernel": "gaussian"}),
        ("loky", {"quantile": [0.2, 0.8]}),
    ],
)
def test_workers_give_the_same_result(backend, parameters):
    expected = checked_predictions(KernelQuantileRegressor(**parameters).fit(X, y), X, y)
    with joblib.parallel_config(backend=backend):
        model = KernelQuantileRegressor(n_jobs=2, **parameters).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_dask_cluster_gives_the_same_result():
    model = KernelQuantileRegressor([0.2, 0.8], selection="average", n_jobs=-1)
    expected = checked_predictions(clone(model).set_params(n_jobs=None).fit(X, y), X, y)
    path = solution_path(X, y, max_df=10)
    # Schedulers and workers open a status port even with no dashboard, so it is bound here too.
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs=local,
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        model.fit(X, y)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(executed.values()) > 2
        folds = path.cross_validate(n_jobs=-1)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count) != executed
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
        alone = clone(model).set_params(n_jobs=1).fit(X, y)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count) == executed
    np.testing.assert_array_equal(alone.predict(X), expected)
    np.testing.assert_array_equal(folds.loss, path.cross_validate().loss)
    np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("shown", [True, False])
def test_one_progress_bar(monkeypatch, capsys, shown):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0.0)
    monkeypatch.setattr(progress, "_is_watched", lambda: True)
    KernelQuantileRegressor([0.2, 0.8], kernel="gaussian", n_jobs=2, progress=shown).fit(X, y)
    printed = capsys.readouterr().err
    assert ("Quantile regression" in printed) == shown
    assert "L1 path" not in printed


@pytest.mark.parametrize("kernel", ["auto", "gaussian"])
def test_scikit_learns_habits(kernel):
    model, groups = KernelQuantileRegressor(kernel=kernel, cv=GroupKFold(2)), np.arange(80) % 8
    with config_context(enable_metadata_routing=True):
        results = cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": groups})
    train, test = next(GroupKFold(2).split(X, y, groups))
    model.fit(X[train], y[train], groups=groups[train])
    assert results["test_score"][0] == model.score(X[test], y[test])

    expected = checked_predictions(model.set_params(cv=5).fit(X, y), X, y)
    with pytest.warns(DataConversionWarning):
        model.set_params(cv=None).fit(X, pd.DataFrame({"name": y}))
    np.testing.assert_array_equal(model.predict(X), expected)
    assert "regression of name" in str(model.summary())


def test_a_configured_number_of_workers_is_used():
    # The barrier opens only if three tasks run at once.
    barrier = threading.Barrier(3, timeout=60)
    with joblib.parallel_config(n_jobs=3), workers(None, False, "") as pool:
        assert sorted(pool.run(barrier.wait, [()] * 3)) == [0, 1, 2]


def test_an_interrupt_stops_the_other_threads():
    started, stopped = threading.Event(), threading.Event()

    def task(interrupts):
        if interrupts:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        try:
            while True:
                solution_path(X, y, max_df=5)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt), workers(2, False, "") as pool:
        pool.run(task, [(True,), (False,)])
    assert stopped.wait(60)


def test_processes_start_outside_the_limit_on_blas_threads():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def tasks():
        at_start.append(counts())
        yield (-1,)

    at_start = []
    with (
        threadpool_limits(2),
        one_blas_thread(),
        joblib.parallel_config(backend="loky"),
        workers(2, False, "") as pool,
    ):
        assert pool.run(abs, tasks()) == [1]
        assert counts() == {1}
    assert at_start == [{2}]
