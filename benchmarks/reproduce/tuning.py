"""The paper's tuning: the bandwidth and the point of the path with the smallest criterion."""

import numpy as np
from scipy.spatial.distance import pdist

import kqpath

PENALTIES = {"squared_norm": kqpath.squared_norm_path, "l1": kqpath.solution_path}
CRITERIA = ("gacv", "sic")
METHODS = [f"{penalty}_{criterion}" for penalty in PENALTIES for criterion in CRITERIA]
PAPER_INTERCEPTS = {"squared_norm": "free", "l1": "penalized"}

WIDTHS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
"""Bandwidths, in median distances between unequal rows. The paper does not state its grid."""


def tune(
    X: np.ndarray,
    y: np.ndarray,
    quantile: float,
    kernel: str,
    penalty: str,
    intercept: str,
    **limits: float,
) -> dict[str, kqpath.Fit]:
    """The chosen fit for each criterion, within the default range of `select`."""
    distances = pdist(X)
    median = np.median(distances[distances > 0])
    unsearched = {"max_df": int(0.8 * len(y)) + 2}  # `select` never looks this far
    options = {"kernel": kernel, "intercept": intercept, "progress": False} | unsearched | limits
    paths = [PENALTIES[penalty](X, y, quantile, bandwidth=w * median, **options) for w in WIDTHS]
    return {
        criterion: min((path.select(criterion) for path in paths), key=lambda f: f.selection.value)
        for criterion in CRITERIA
    }
