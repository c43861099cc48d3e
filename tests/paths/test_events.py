"""Replaying a path's events gives the support and the interpolated rows of each segment."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kqpath import lasso_path, solution_path, squared_norm_path
from kqpath.paths import l1
from kqpath.solvers import log

KINDS = {
    "lasso": lasso_path,
    "laplacian": lambda *data, **more: solution_path(
        *data, kernel="laplacian", bandwidth=2, **more
    ),
    "gaussian": lambda *data, **more: solution_path(*data, bandwidth=1, max_s=1e3, **more),
    "squared": lambda *data, **more: squared_norm_path(*data, kernel="matern", bandwidth=1, **more),
}


def fit_after(path, index):
    if index == len(path) - 1:
        return path.breakpoint(index)
    if path.penalty == "l1":
        return path.at(0.6 * path.s[index] + 0.4 * path.s[index + 1])
    high, low = path.lam[index : index + 2]
    return path.at(lam=0.6 * high + 0.4 * low if high < np.inf else 3 * low + 1)


def assert_replays(path, stride=1):
    events, members = pd.DataFrame(path.events()), {"column": set(), "row": set()}
    assert events["breakpoint"].is_monotonic_increasing
    for name in "s", "lam", "df":
        assert (events[name] == getattr(path, name)[events["breakpoint"]]).all()
    listed = list(events[["breakpoint", "event", "index"]].itertuples(False))[::-1]
    for index in range(len(path)):
        while listed and listed[-1][0] == index:
            _, event, member = listed.pop()
            kind, verb = event.split()
            assert (member in members[kind]) == (verb == "leaves")
            members[kind] ^= {member}
        if index % stride == 0:
            fit = fit_after(path, index)
            assert members == {"column": set(fit.support), "row": set(fit.interpolated)}
    assert not listed


@pytest.mark.parametrize("path_of", KINDS.values(), ids=KINDS)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(1, 30), st.booleans(), st.booleans())
def test_replay(path_of, seed, n, is_tied, is_weighted):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, 3)), rng.normal(size=n)
    X, y = (X.round(), y.round()) if is_tied else (X, y)
    weights = rng.integers(0, 3, n) + np.eye(n)[0] if is_weighted else None
    assert_replays(path_of(X, y, rng.choice([0.2, 0.5]), sample_weight=weights))


def test_replay_over_many_pages_and_runs_with_ties(monkeypatch):
    monkeypatch.setattr(log, "_SMALLEST_PAGE", 256)
    monkeypatch.setattr(log, "_LINES_PER_PAGE", 16)
    monkeypatch.setattr(l1, "BLOCK_ENTRIES", 3000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6)).round(1)
    path = lasso_path(X, (X[:, 0] + X[:, 1] + rng.normal(size=1500)).round(1))
    assert len(path) > 600
    assert len(path.coefs.pages) > 2
    assert_replays(path, stride=3)


def test_a_path_worked_by_hand():
    # From the median 3, the line turns about (2, 3) until it meets the other rows on y = 1 + x.
    events = lasso_path(pd.DataFrame({"dose": [0, 1, 2, 3, 4]}), [1, 2, 3, 4, 5]).events()
    assert list(zip(events["breakpoint"], events["event"], events["name"], strict=True)) == [
        (0, "column enters", "dose"),
        (0, "row joins", "row 2"),
        *((1, "row joins", f"row {row}") for row in (0, 1, 3, 4)),
    ]
    assert events["s"][-1] == pytest.approx(np.sqrt(2))
    assert repr(events).split()[:7] == ["breakpoint", "s", "lam", "df", "event", "index", "name"]


@pytest.mark.parametrize("path_of", KINDS.values(), ids=KINDS)
def test_at_df_is_the_first_breakpoint_that_reaches_it(path_of):
    X = np.random.default_rng(0).normal(size=(40, 6))
    path = path_of(X[:, 1:], X[:, 0], max_df=5)
    first = np.flatnonzero(path.df >= 4)[0]
    assert (path.at(df=4).s, path.at(df=4).df) == (path.s[first], path.df[first])
    with pytest.raises(ValueError, match=r"df = 9 is past the end.*raise max_df"):
        path.at(df=9)
    with pytest.raises(TypeError, match="either s or lam or df"):
        path.at(1.0, df=2)
