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


def problem(seed, effect_of_dose=lambda dose: 0.5 * dose):
    """The first five bits of the seed switch on linear, groups, weights, censoring and monotony."""
    rng, (linear, grouped, weighted, censored, rising) = (
        np.random.default_rng(seed),
        (seed >> bit & 1 for bit in range(5)),
    )
    n = int(rng.choice([400, 800]))
    rows = n + NEW_ROWS
    x, dose, idle = rng.normal(size=(3, rows))
    site, groups = rng.integers(rng.choice([3, 15]), size=rows), np.arange(rows) // 5
    center = rng.choice(EFFECTS)(1.5 * x) + effect_of_dose(dose) + 0.6 * rng.normal(size=30)[site]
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
    return model, frame[n:], y[n:, None], truth[n:], n


def loss(y, quantiles):
    return np.maximum(LEVELS * (y - quantiles), (LEVELS - 1) * (y - quantiles)).mean()


def steps_along_dose(model, frame):
    """Rows by steps by levels, as the dose rises through the data and past both ends."""
    doses = np.linspace(-5, 5, 101)
    rows = frame.loc[frame.index.repeat(len(doses))].assign(dose=np.tile(doses, len(frame)))
    return np.diff(model.predict(rows).reshape(len(frame), len(doses), -1), axis=1)


@pytest.mark.parametrize("seed", range(32))
def test_a_fit_is_near_the_truth_covers_each_level_and_keeps_its_constraint(seed):
    model, frame, y, truth, n = problem(seed)
    predicted = model.predict(frame)
    assert loss(y, predicted) < 1.3 * loss(y, truth)
    allowed = 0.03 + 3.5 * np.sqrt(LEVELS * (1 - LEVELS) / n)
    assert ((y < predicted).mean(axis=0) < LEVELS + allowed).all()
    assert ((y <= predicted).mean(axis=0) > LEVELS - allowed).all()
    if model.monotonic_cst["dose"]:
        assert (steps_along_dose(model, frame[:10]) > -1e-9).all()


@pytest.mark.parametrize("seed", range(16, 32, 2))
def test_a_monotone_fit_rises_even_where_the_data_fall(seed):
    """A fit to a rising effect would rise without the constraint too."""
    model, frame, _, _, _ = problem(seed, effect_of_dose=lambda dose: 0.5 * dose - np.sin(2 * dose))
    steps = steps_along_dose(model, frame[:10])
    assert (steps > -1e-9).all()
    assert steps.sum(axis=1).max() > 0.5
