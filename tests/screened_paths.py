"""Paths that screen or use windows although they are small, and tied problems for them."""

import numpy as np
from hypothesis import strategies as st

from kqpath import solution_path
from kqpath.datasets import example2
from kqpath.solvers.simplex import driver, planner, window
from kqpath.solvers.simplex.screening import levels as screening
from kqpath.solvers.simplex.screening import metrics

SAMPLE = example2(700, random_state=0)
TIED = np.round(SAMPLE.X[:400] * 3) / 3, np.maximum(np.round(SAMPLE.y[:400]), 0)


def screened(monkeypatch, *arguments, follow=solution_path, **options):
    """The path with tiny, deeply nested working sets, after checking that they were used."""
    shares, narrow = [], screening.Screen.narrow

    def spy(screen, *given):
        level = narrow(screen, *given)
        shares.append(len(level.ids) / len(screen.levels[0].ids))
        return level

    with monkeypatch.context() as patch:
        patch.setattr(metrics, "SMALLEST_SCREENED", 50)
        patch.setattr(driver, "FIRST_REVIEW", 16)
        patch.setattr(screening, "SMALLEST_WORKING_SET", 16)
        patch.setattr(screening, "_NESTING", 2)
        patch.setattr(screening, "_SHORT_LIFE", 2)
        patch.setattr(planner.Planner, "after_revised", lambda *_: None)
        patch.setattr(screening.Screen, "narrow", spy)
        path = follow(*arguments, **options)
    assert np.mean(np.array(shares) < 0.5) > 0.3
    return path


def windowed(monkeypatch, *arguments, follow=solution_path, **options):
    """The path on small windows, after checking that they both served and missed events."""
    shares, audit = [], window.Window.audit

    def spy(*given):
        shares.append(audit(*given))
        return shares[-1]

    with monkeypatch.context() as patch:
        patch.setattr(metrics, "SMALLEST_SCREENED", 50)
        patch.setattr(planner, "window_work", lambda *_: 1)
        patch.setattr(planner, "_HYSTERESIS", np.inf)
        patch.setattr(driver, "FIRST_REVIEW", 16)
        patch.setattr(driver, "REVIEW_PIVOTS", 16)
        patch.setattr(planner, "REVIEW_PIVOTS", 16)
        patch.setattr(driver, "LONGEST_STRETCH", 100)
        patch.setattr(window, "_FIRST_SPARE", (70.0, 70.0))
        patch.setattr(window.Window, "audit", spy)
        path = follow(*arguments, **options)
    assert min(shares) < 1
    assert shares.count(1) > 2
    return path


@st.composite
def tied_problems(draw):
    n, width = draw(st.integers(1, 14)), draw(st.integers(1, 2))

    def integers(low, high, count):
        return np.array(draw(st.lists(st.integers(low, high), min_size=count, max_size=count)))

    return integers(0, 3, n * width).reshape(n, width), integers(-2, 2, n), integers(1, 3, n)
