"""Random problems with known quantiles, in which the options come in every combination."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kqpath

LEVELS = np.array([0.1, 0.5, 0.9])
NEW_ROWS = 1500
EFFECTS = (np.tanh, np.sin, np.abs, lambda x: 1.0 * (x > 0.3))
LINKS = (lambda u: 20 + 3 * u, np.exp, lambda u: np.maximum(u, -0.3), lambda u: np.round(2 * u))


def problem(seed):
    """The first five bits of the seed switch on linear, groups, weights, censoring and monotony."""
    rng, (linear, grouped, weighted, censored, rising) = (
        np.random.default_rng(seed),
        (seed >> bit & 1 for bit in range(5)),
    )
    n = int(rng.choice([400, 800]))
    rows = n + NEW_ROWS
    x, dose, idle = rng.normal(size=(3, rows))
    site, groups = rng.integers(rng.choice([3, 15]), size=rows), np.arange(rows) // 5
    center = rng.choice(EFFECTS)(1.5 * x) + 0.5 * dose + 0.6 * rng.normal(size=30)[site]
    spread = 0.5 * np.exp(rng.integers(2) * 0.5 * np.tanh(x))
    shared = np.sqrt(0.5 * grouped)
    noise = shared * rng.normal(size=rows)[groups] + np.sqrt(1 - shared**2) * rng.normal(size=rows)
    link = LINKS[rng.choice([0, 2, 3] if linear else 4)]
    y, truth = (
        link(center + spread * noise),
        link(stats.norm.ppf(LEVELS[:, None], center, spread).T),
    )
    limits = rng.permutation(y[:n]) + y.std() if censored else np.inf
    frame = pd.DataFrame({"x": x, "dose": dose, "idle": idle, "site": site.astype(str)})
    options = {"linear": ["dose"] if linear else None, "monotonic_cst": {"dose": rising}}
    model = kqpath.KernelQuantileRegressor(LEVELS, **options).fit(
        frame[:n],
        np.minimum(y[:n], limits),
        sample_weight=rng.uniform(50, 150, n) if weighted else None,
        groups=groups[:n] if grouped else None,
        censored=y[:n] > limits,
    )
    return y[n:, None], model.predict(frame[n:]), truth[n:], n


def loss(y, quantiles):
    return np.maximum(LEVELS * (y - quantiles), (LEVELS - 1) * (y - quantiles)).mean()


@pytest.mark.parametrize("seed", range(32))
def test_the_loss_is_near_the_truths_and_each_level_is_covered(seed):
    y, predicted, truth, n = problem(seed)
    assert loss(y, predicted) < 1.3 * loss(y, truth)
    allowed = 0.03 + 3.5 * np.sqrt(LEVELS * (1 - LEVELS) / n)
    assert ((y < predicted).mean(axis=0) < LEVELS + allowed).all()
    assert ((y <= predicted).mean(axis=0) > LEVELS - allowed).all()
