"""The default bandwidth and the default end of a path."""

import numpy as np
import pytest
from l1_checks import mostly_zero
from numpy.testing import assert_allclose, assert_array_equal

import kqpath
from kqpath.datasets import example2, load_engel
from kqpath.paths import extent

DATA = example2(80, random_state=0)
BOTH = pytest.mark.parametrize("make_path", [kqpath.solution_path, kqpath.squared_norm_path])


def bandwidth(X, **options):
    return kqpath.solution_path(X, np.arange(len(X)), max_df=1, **options).bandwidth


@pytest.mark.parametrize("options", [{}, {"centers": 20}])
def test_the_units_of_each_feature_do_not_matter(options):
    units = np.array([1e-6, 3e4])
    fit, rescaled = (
        kqpath.solution_path(X, DATA.y, **options).select() for X in (DATA.X, DATA.X * units + 5)
    )
    assert_allclose(rescaled.residual, fit.residual, atol=1e-6)


def test_one_even_feature_gets_half_its_median_distance():
    unwidened = bandwidth(np.linspace(0, 1, 300)) / (1 + 10 / 300)
    assert unwidened == pytest.approx((1 - 0.5**0.5) / 2, rel=0.02)


def test_few_rows_widen_the_bandwidth():
    # Of the 4,950 distances between 100 whole numbers, 2,465 are below 30.
    assert bandwidth(np.arange(100)) == pytest.approx((1 + 10 / 100) * 30 / 2)


def test_a_wild_value_hardly_moves_the_bandwidth():
    X = example2(400, random_state=0).X
    clean, X[7, 0] = bandwidth(X), 9999.0
    assert_allclose(bandwidth(X), clean, rtol=0.15)


def test_a_constant_but_for_rounding_has_no_effect():
    X = np.column_stack([DATA.X, np.resize([0.3, 0.1 + 0.2, 0.7 - 0.4], 80)])
    fit, plain = (kqpath.solution_path(rows, DATA.y).select() for rows in (X, DATA.X))
    assert_allclose(fit.predict(X.astype(np.float32)), plain.predict(DATA.X), atol=1e-4)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_no_sag_between_engels_two_richest_households(quantile):
    data = load_engel()
    curve = kqpath.solution_path(data.X, data.y, quantile).select().predict(range(2800, 4958, 50))
    assert curve.min() == min(curve[0], curve[-1])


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
def test_a_cheap_path_is_whole_however_many_rows_it_has(make_path, monkeypatch):
    monkeypatch.setattr(extent, "_SMALL_MATRIX", 0)
    staged, whole = (
        make_path(DATA.X, DATA.y, kernel="laplacian", max_df=max_df) for max_df in ("auto", None)
    )
    assert staged.status == "complete"
    assert_array_equal(staged.s, whole.s)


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
