"""What every default fit must satisfy, on awkward responses and with the options in pairs."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from model_checks import LEVELS
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

import kqpath
from kqpath.weighted import check_loss

ROWS = 400
OPTIONS = ("linear", "monotone", "splitter", "groups", "weights", "censored")
RESPONSES = {
    "plain": lambda u, rng: 20 + 3 * u,
    "skewed": lambda u, rng: np.exp(u / 2),
    "tail past a pile": lambda u, rng: np.where(
        rng.random(len(u)) < 0.05, rng.uniform(200, 600, len(u)), u.round().clip(-1, 1)
    ),
    "zeros far below": lambda u, rng: (30 + u) * (rng.random(len(u)) > 0.2),
    "strays below a floor": lambda u, rng: np.where(rng.random(len(u)) < 0.04, -99, u.clip(0)),
    "heavy tails": lambda u, rng: u + rng.standard_t(2, len(u)),
}
# Each pair of options meets one response, and each response meets several pairs.
CASES = [
    pytest.param(seed, response, options, id=f"{response}-{'-'.join(options)}")
    for seed, options in enumerate([(), *combinations(OPTIONS, 2)])
    for response in [list(RESPONSES)[seed % len(RESPONSES)]]
]
EACH_CASE = pytest.mark.parametrize(("seed", "response", "options"), CASES)


def table(seed, response, n):
    """The features, then the true y, and what the options need."""
    rng = np.random.default_rng(seed)
    (x, dose), site, group = rng.normal(size=(2, n)), rng.integers(12, size=n), np.arange(n) // 4
    latent = np.sin(x) + 0.7 * dose + 0.5 * rng.normal(size=12)[site] + 0.6 * rng.normal(size=n)
    y = RESPONSES[response](latent, rng)
    limit = np.where(rng.random(n) < 0.1, np.quantile(y, 0.8, method="lower"), np.inf)
    frame = pd.DataFrame({"x": x, "dose": dose, "site": pd.Categorical(site), "y": y})
    return frame.assign(limit=limit, group=group, weight=rng.integers(1, 4, n) * 1.0)


def features(rows):
    return rows[["x", "dose", "site"]]


def fitted(rows, options):
    model = kqpath.KernelQuantileRegressor(
        LEVELS,
        linear=["dose"] if "linear" in options else None,
        monotonic_cst={"dose": 1} if "monotone" in options else None,
        cv=KFold(3) if "splitter" in options and "groups" not in options else 3,
    )
    is_censored = (rows["y"] > rows["limit"]) & ("censored" in options)
    return model.fit(
        features(rows),
        rows["y"].mask(is_censored, rows["limit"]),
        sample_weight=rows["weight"] if "weights" in options else None,
        groups=rows["group"] if "groups" in options else None,
        censored=is_censored,
    )


@EACH_CASE
def test_rows_lie_beyond_each_quantile_as_often_as_they_should(seed, response, options):
    """A fit follows its own rows, so fewer of those may lie beyond it. More may not."""
    rows, tails = table(seed, response, ROWS + 2000), np.array([0.001, 0.02, 0.25])
    quantiles = fitted(rows[:ROWS], options).predict(features(rows), [*tails, *1 - tails])
    (low, high), y = np.split(quantiles, 2, axis=1), rows[["y"]].to_numpy()
    allowed = 0.005 + 3 * np.sqrt(tails * (1 - tails) / ROWS)
    for beyond in (low - y, y - high):
        assert ((beyond[:ROWS] > 0).mean(axis=0) < tails + allowed).all()
        assert ((beyond[ROWS:] > 0).mean(axis=0) < tails + allowed).all()
        assert ((beyond[ROWS:] >= 0).mean(axis=0) > tails - allowed).all()


@EACH_CASE
def test_rounding_errors_units_and_names_change_nothing(seed, response, options):
    rows, rng = table(seed, response, ROWS // 2), np.random.default_rng(0)
    noise = 1 + np.outer([1e-15, 1e-10], rng.normal(size=len(rows)))
    other = rows.assign(
        x=1e6 * rows["x"] - 3,
        site=pd.Categorical(rng.permutation(12)[rows["site"]]),
        y=1000 * rows["y"] * noise[0],
        limit=1000 * rows["limit"],
        group=rng.permutation(len(rows))[rows["group"]],
        weight=rows["weight"] * noise[1],
    )
    other["limit"] *= 1 + 1e-14 * np.sign(other["limit"])  # or noise would censor its ties
    before, after = (fitted(each, options).predict(features(each)) for each in (rows, other))
    np.testing.assert_allclose(after / 1000, before, atol=1e-5 * rows["y"].std())
    assert np.ptp(before[:, 1]) > 0.5


@EACH_CASE
def test_it_is_never_much_worse_than_ridge_regression(seed, response, options):
    rows = table(seed, response, ROWS + 2000)
    X, y = pd.get_dummies(features(rows)).to_numpy(float), rows["y"].to_numpy()
    mean = RidgeCV(np.logspace(-2, 4, 13)).fit(X[:ROWS], y[:ROWS]).predict(X)
    ridge = mean[ROWS:, None] + np.quantile((y - mean)[:ROWS], LEVELS)
    ours = fitted(rows[:ROWS], options).predict(features(rows[ROWS:]))
    best_constant = np.quantile(y[ROWS:], [LEVELS])
    own, peer, constant = (
        sum(check_loss(y[ROWS:] - each[:, k], level) for k, level in enumerate(LEVELS))
        for each in (ours, ridge, best_constant)
    )
    assert own < 1.1 * peer
    assert own < constant  # which wild values would let pass the line above
