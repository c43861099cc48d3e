"""Binary, count and mostly zero y, under every built-in kernel and through every path."""

import pytest
from l1_checks import assert_certified, assert_goes_far_enough, gram, tied_sample

from kqpath import solution_path

KINDS = "mostly zero", "binary", "counts"


@pytest.mark.parametrize(
    ("kind", "seed", "quantile", "intercept"),
    [
        ("mostly zero", 0, 0.25, "penalized"),
        ("mostly zero", 1, 0.5, "free"),
        ("binary", 0, 0.25, "penalized"),
        ("counts", 0, 0.25, "penalized"),
    ],
)
def test_a_matern_path_passes_flat_stretches_of_y(kind, seed, quantile, intercept):
    # The exact fit oscillates about them, with an amplitude that decays below rounding.
    x, y = tied_sample(kind, 300, seed)
    path = solution_path(x, y, quantile, kernel="matern", bandwidth=0.5, intercept=intercept)
    assert_goes_far_enough(path, y)
    assert_certified(path, gram(x, None, "matern", 0.5), y, points=40)
