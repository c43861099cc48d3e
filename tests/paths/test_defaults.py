"""The default end of a path."""

import numpy as np
import pytest
from l1_checks import mostly_zero
from numpy.testing import assert_array_equal

import kqpath
from kqpath.datasets import example2
from kqpath.paths import extent

DATA = example2(80, random_state=0)
BOTH = pytest.mark.parametrize("make_path", [kqpath.solution_path, kqpath.squared_norm_path])


@BOTH
def test_a_dear_path_ends_early_with_the_choice_of_a_longer_one(make_path, monkeypatch):
    monkeypatch.setattr(extent, "_SMALL_MATRIX", 0)
    monkeypatch.setattr(extent, "_AFFORDABLE_WORK", 0)
    data = example2(400, random_state=0)
    short, whole = (
        make_path(data.X, data.y, kernel="laplacian", max_df=max_df) for max_df in ("auto", None)
    )
    assert (short.status, whole.status) == ("max_df", "complete")
    for criterion in ("gacv", "sic"):
        assert short.select(criterion).selection == whole.select(criterion).selection
    assert "max_df=None" in repr(short)
    with pytest.raises(ValueError, match="max_df=None"):
        short.at(whole.s[-1])
    asked = make_path(data.X, data.y, kernel="laplacian", max_s=0.9 * whole.s[-1])
    assert asked.status == "max_s"


@BOTH
def test_a_cheap_path_is_whole_even_on_many_rows(make_path, monkeypatch):
    monkeypatch.setattr(extent, "_SMALL_MATRIX", 40**2)
    staged, whole = (
        make_path(DATA.X, DATA.y, kernel="laplacian", max_df=max_df) for max_df in ("auto", None)
    )
    assert staged.status == "complete"
    assert_array_equal(staged.s, whole.s)


@pytest.mark.parametrize("wild", [0, 1e6])
def test_a_dear_path_waits_for_a_clean_signal(monkeypatch, wild):
    monkeypatch.setattr(extent, "_SMALL_MATRIX", 0)
    monkeypatch.setattr(extent, "_AFFORDABLE_WORK", 0)
    monkeypatch.setattr(extent, "_FIRST_STAGE", 24)
    x = np.linspace(0, 1, 600)
    y = np.sin(120 * x) + wild * (np.arange(600) % 100 == 50)
    path = kqpath.solution_path(x, y, bandwidth=0.04)
    assert path.winsorized_loss[np.argmax(path.df >= 24)] > 0.9 * path.winsorized_loss[0]
    assert np.abs(path.select().predict(x) - np.sin(120 * x)).mean() < 0.05


def test_a_dear_path_ends_once_ties_have_used_up_the_range():
    X, y = mostly_zero(1100, 0)
    path, longer = (
        kqpath.solution_path(X, y, 0.1, kernel="laplacian", max_df=df) for df in ("auto", None)
    )
    assert (path.status, len(path)) == ("max_df", 1)
    assert len(longer) > 1
    assert path.select().s == longer.select().s == 0


def test_another_word_for_max_df_is_refused():
    with pytest.raises(ValueError, match=r"max_df.*'auto'"):
        kqpath.solution_path(DATA.X, DATA.y, max_df="all")
