"""The finite-sample bounds, on values worked by hand and by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import kqpath

PATHS = (kqpath.solution_path, kqpath.squared_norm_path)


def some_fit(make_path=kqpath.solution_path, n=100, intercept="penalized", **options):
    data = kqpath.datasets.example1(n, random_state=0)
    X, y = data.X, data.y
    options = options if "kernel" in options else options | {"bandwidth": 1.0}
    return make_path(X, y, 0.2, intercept=intercept, max_s=3.0, **options).at(3.0)


@pytest.mark.parametrize(
    ("make_path", "complexity"),
    [
        (kqpath.solution_path, 0.977489),  # 3 sqrt(2 log(202) / 100)
        (kqpath.squared_norm_path, 9.948365),  # 6 / sqrt(10) + sqrt(64.81866)
    ],
)
def test_theorem_by_hand(make_path, complexity):
    # s = 3 and t = 4, so Z = 3 * 0.8 * sqrt(50 log(40) / 100).
    fit = replace(some_fit(make_path), loss=0.5)
    assert fit.risk_bound(4.0) == pytest.approx(0.5 + 3.259444 + 0.8 * complexity, abs=1e-5)


def test_corollary_by_hand():
    # For noise uniform on [-2, 2], t = 2 * 0.95^(1 / 100) = 1.998974.
    fit = replace(some_fit(), loss=0.5)
    deviation = 2.4 * (2 * (9 + 1.998974**2) * 3.688879 / 100) ** 0.5  # log(4 / 0.1)
    bound = fit.risk_bound(stats.uniform(-2, 4), delta=0.1)
    assert bound == pytest.approx(0.5 + deviation + 0.8 * 0.977489, abs=1e-5)


@pytest.mark.parametrize("make_path", PATHS)
@pytest.mark.parametrize("law", [stats.uniform(-1, 2), stats.t(3)], ids=["bounded", "t3"])
def test_bound_holds(make_path, law):
    rng = np.random.default_rng(0)
    noise, exceeded_training_loss = (1.0 if law.support()[1] == 1 else law), 0
    for _ in range(30):
        x = rng.uniform(-2, 2, 2040)
        y = np.exp(-(x**2)) + law.rvs(len(x), random_state=rng)
        fit = make_path(x[:40], y[:40], 0.3, bandwidth=0.3, intercept="penalized").at(2.0)
        residual = y[40:] - fit.predict(x[40:])
        risk = np.mean(residual * (0.3 - (residual < 0)))
        assert risk <= fit.risk_bound(noise)
        exceeded_training_loss += risk > fit.loss
    assert exceeded_training_loss > 15  # so the added terms are what makes it hold


def test_whole_weights_count_rows():
    data = kqpath.datasets.example1(30, random_state=0)
    X, y = data.X, data.y
    weights = np.arange(30) % 3
    weighted = kqpath.solution_path(X, y, sample_weight=weights).at(2.0)
    repeated = kqpath.solution_path(X.repeat(weights, axis=0), y.repeat(weights)).at(2.0)
    assert weighted.risk_bound(1.0) == pytest.approx(repeated.risk_bound(1.0))


def test_more_columns_than_rows_widen_the_bound():
    columns = np.random.default_rng(0).uniform(-1, 1, (10, 499))
    fit = kqpath.solution_path(columns, columns[:, 0], kernel="precomputed").at(0.5)
    # 0.5 * (3 * 0.5 * sqrt(2 log(40) / 10) + 0.5 * sqrt(2 log(1000) / 10))
    assert fit.risk_bound(0.0) - fit.loss == pytest.approx(0.938052, abs=1e-5)


@pytest.mark.parametrize("make_path", PATHS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intercept": "free"}, "penalized"),
        ({"kernel": lambda A, B: A @ B.T}, "at most 1"),
        ({"sample_weight": np.full(100, 0.5)}, "sample_weight"),
    ],
)
def test_refuses_a_fit_outside_the_theorem(make_path, options, message):
    with pytest.raises(ValueError, match=message):
        some_fit(make_path, **options).risk_bound(1.0)


@pytest.mark.parametrize("make_path", PATHS)
def test_refuses_a_signal_far_beyond_the_budget(make_path):
    x = np.linspace(0, 1, 50)
    fit = make_path(x, 1000 * x, intercept="penalized").at(0.1)
    with pytest.raises(ValueError, match="larger s"):
        fit.risk_bound(0.01)


@pytest.mark.parametrize(
    ("noise", "delta", "message"),
    [
        (-1.0, 0.05, "noise"),
        (np.inf, 0.05, "noise"),
        ("normal", 0.05, "noise"),
        (stats.norm(1, 1), 0.05, "symmetric"),
        (stats.expon(-np.log(2)), 0.05, "symmetric"),
        (stats.randint(-1, 2), 0.05, "continuous"),
        (1.0, 1.0, "delta"),
    ],
)
def test_refuses_bad_arguments(noise, delta, message):
    with pytest.raises((ValueError, TypeError), match=message):
        some_fit().risk_bound(noise, delta=delta)
