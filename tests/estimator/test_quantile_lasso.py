"""The lasso as a scikit-learn regressor."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import kqpath
from kqpath import QuantileLasso

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 8))
Y = 3 * X[:, 0] - 2 * X[:, 3] + (1 + 0.4 * X[:, 5]) * RNG.normal(size=150)
FRAME = pd.DataFrame(X[:, :4] * [1e7, 1, 1, 1], columns=list("abcd"))
FRAME.insert(1, "site", RNG.choice(["x", "y", "z"], 150))


@parametrize_with_checks([QuantileLasso(), QuantileLasso(selection="sic")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selection", ["cv", "1se", "gacv", "sic"])
def test_it_is_the_selected_fit_of_the_path(selection):
    model = QuantileLasso(0.3, selection).fit(X, Y)
    fit = kqpath.lasso_path(X, Y, 0.3).select(selection)
    assert_array_equal(model.coef_, fit.coef)
    assert_allclose(model.coef_[[0, 3]], [3, -2], atol=0.6)
    assert_allclose(model.predict(X), model.intercept_ + X @ model.coef_)
    assert model.path_.quantile == 0.3
    assert (model.cv_ is None) == (selection in ("gacv", "sic"))


def test_groups_and_splits_reach_the_folds():
    groups, path = np.arange(150) // 10, kqpath.lasso_path(X, Y, 0.8)
    model = QuantileLasso([0.2, 0.8], cv=3).fit(X, Y, groups=groups)
    assert_array_equal(model.cv_[1].loss, path.cross_validate(3, groups).loss)
    model = QuantileLasso([0.2, 0.8], cv=KFold(4).split(X)).fit(X, Y)  # it can be read only once
    assert_array_equal(model.cv_[1].loss, path.cross_validate(KFold(4)).loss)


def test_levels_keep_their_order_and_never_cross():
    model, far = QuantileLasso([0.9, 0.1, 0.5]).fit(X, Y), 20 * X
    lines = model.intercept_ + far @ model.coef_.T
    assert (lines[:, 0] < lines[:, 1]).any()
    assert_allclose(model.predict(far), np.sort(lines)[:, [2, 0, 1]])
    assert_allclose((Y[:, None] < model.predict(X)).mean(axis=0), [0.9, 0.1, 0.5], atol=0.05)


@pytest.mark.parametrize("quantile", [0.5, [0.25, 0.75]])
def test_select_from_model(quantile):
    selector = SelectFromModel(QuantileLasso(quantile, "1se"))
    assert make_pipeline(selector, LinearRegression()).fit(X, Y).score(X, Y) > 0.9
    assert {0, 3} <= set(selector.get_support(indices=True)) < set(range(8))
    selector.set_params(importance_getter="feature_importances_", threshold=0.1).fit(FRAME, Y)
    assert list(selector.get_feature_names_out()) == ["a", "d"]


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(PolynomialFeatures(), QuantileLasso())
    search = GridSearchCV(pipeline, {"polynomialfeatures__degree": [1, 2]}, cv=2)
    assert search.fit(X[:, :4], Y + 3 * X[:, 1] ** 2).best_params_.popitem()[1] == 2


@pytest.mark.parametrize("selection", ["cv", "sic"])
def test_saving_and_pickling(selection, tmp_path):
    model = QuantileLasso([0.75, 0.25], selection, penalty_factor={"site": 0}).fit(FRAME, Y)
    model.save(tmp_path / "model")
    for twin in kqpath.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert twin.get_params() == model.get_params()
        assert_array_equal(twin.predict(FRAME), model.predict(FRAME))
        assert_array_equal(twin.feature_names_in_, FRAME.columns)
        assert repr((twin.fit_, twin.cv_, twin.path_)) == repr((model.fit_, model.cv_, model.path_))


def test_a_failed_fit_leaves_the_last_one_whole():
    model = QuantileLasso()
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict(X)
    with pytest.raises(ValueError, match="selection must be one of"):
        model.set_params(selection="aic").fit(FRAME, Y)
    assert_array_equal(model.predict(X), before)
