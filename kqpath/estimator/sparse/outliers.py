"""Outliers: values of y that lie far from all others, and have nothing to do with x."""

from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from ..._types import Floats
from ...gaps import is_apart, usual_range
from ...paths.problem import Problem

# Far values with a p-value below this, in either test of independence from x, are no outliers.
_SIGNIFICANCE = 1e-3
# So many neighbours of so many far rows are examined, which bounds the time.
_NEIGHBOURS, _MOST_EXAMINED = 10, 200


def at_quantile(data: Problem, quantile: float) -> Problem:
    """The problem of one quantile, on either the ordinary rows or the outliers of one side.

    If 5% of the rows lie far above, wherever x is, the 0.9 quantile of all is the 0.9 / 0.95
    quantile of the others, and the 0.99 quantile is the 0.8 quantile of the far rows. Fitted
    together, the outliers would dominate every loss, and a narrow kernel could fit a few of them.
    """
    layer = 1 + _outliers(data, 1).astype(np.int64) - _outliers(data, -1)
    shares = np.bincount(layer, data.sample_weight) / data.sample_weight.sum()
    own = int(np.searchsorted(shares.cumsum()[:-1], quantile))
    level = (quantile - shares[:own].sum()) / shares[own]
    # A quantile on the border between two layers belongs to neither.
    if (layer == 1).all() or not 1e-9 < level < 1 - 1e-9:
        return replace(data, quantile=quantile)
    return replace(data, sample_weight=data.sample_weight * (layer == own), quantile=float(level))


def _outliers(data: Problem, side: int) -> np.ndarray:
    """The far rows on one side, unless they depend on x."""
    far = is_apart(data.y) & (side * data.y > 0)
    if far.any():
        far &= ~_is_far_in_x(data)
    if far.any() and (_are_clustered(data.X, far) or _differ_in_a_feature(data.X, far)):
        far[:] = False
    return far


def _is_far_in_x(data: Problem) -> np.ndarray:
    """Rows with an extreme feature, which may well explain an extreme y."""
    far = np.zeros(len(data.y), dtype=bool)
    for column in data.X.T:
        far |= column != column.clip(*usual_range(column, data.sample_weight))
    return far


def _differ_in_a_feature(X: Floats, far: np.ndarray) -> bool:
    """A rank-sum test of each feature. With many features, nearest neighbours show little."""
    varying = X[:, np.ptp(X, axis=0) > 0]
    p_values = stats.mannwhitneyu(varying[far], varying[~far], method="asymptotic").pvalue
    return bool((p_values * len(p_values) < _SIGNIFICANCE).any())


def _are_clustered(X: Floats, far: np.ndarray) -> bool:
    """Whether far rows are one another's neighbours more often than chance allows."""
    rows = np.flatnonzero(far)
    examined, count = rows[:: len(rows) // _MOST_EXAMINED + 1], min(_NEIGHBOURS, len(X) - 1)
    neighbours = KDTree(X).query(X[examined], count + 1)[1]
    links = np.count_nonzero(far[neighbours] & (neighbours != examined[:, None]))
    expected = len(examined) * count * (len(rows) - 1) / (len(X) - 1)
    # Neighbours are mostly mutual, so a pair counts twice.
    return bool(stats.poisson.sf(links // 2 - 1, expected / 2) < _SIGNIFICANCE)
