"""Outliers: values of y that lie far from all others, and have nothing to do with x."""

from dataclasses import replace

import numpy as np

from ...gaps import usual_range
from ...paths.problem import Problem
from ..wild import clumps, depends_on_features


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
    far = side * clumps(data.y) > 0
    if far.any():
        far &= ~_is_far_in_x(data)
    if depends_on_features(data.X, far):
        far[:] = False
    return far


def _is_far_in_x(data: Problem) -> np.ndarray:
    """Rows with an extreme feature, which may well explain an extreme y."""
    far = np.zeros(len(data.y), dtype=bool)
    for column in data.X.T:
        far |= column != column.clip(*usual_range(column, data.sample_weight))
    return far
