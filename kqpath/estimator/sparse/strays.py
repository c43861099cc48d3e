"""Values of y that lie far from all others, wherever x is, and cannot be the quantile."""

from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from ..._types import Floats
from ...paths.problem import Problem
from ..gaps import last_before_gap

# Strays are at most this share at each end, past a gap of this many times the range of the rest.
# Even a Cauchy tail has such a gap only before its last value or two.
_TAIL, _GAP = 0.25, 5.0
_NEIGHBOURS = 10
# Far rows that lie together by less than this chance belong to their x.
_CHANCE = 1e-3
_MOST_EXAMINED = 200


def at_quantile(data: Problem, quantile: float) -> Problem:
    """The problem of one quantile, in which stray values of y stand at the edge of the others.

    A quantile depends only on the side on which a row lies. So values that have nothing to do
    with x, and are too few to reach the quantile, may stand anywhere beyond the rest. Left where
    they are, they drown every score, and a narrow kernel can chase a few that fall together.
    """
    y = data.y
    for side, room in ((1, 1 - quantile), (-1, quantile)):
        edge = last_before_gap(side * data.y, data.sample_weight, _TAIL, _GAP)
        far = side * data.y > edge
        if far.any():
            far &= ~_is_far_in_x(data)
        share = data.sample_weight[far].sum() / data.sample_weight.sum()
        if 0 < share < room and not _lie_together(data.X, far):
            y = np.where(far, side * edge, y)
    return replace(data, y=y, quantile=quantile)


def _is_far_in_x(data: Problem) -> np.ndarray:
    """Such a row's far y may well be right."""
    far = np.zeros(len(data.y), dtype=bool)
    for column in (*data.X.T, *-data.X.T):
        far |= column > last_before_gap(column, data.sample_weight, _TAIL, _GAP)
    return far


def _lie_together(X: Floats, far: np.ndarray) -> bool:
    """Whether far rows are one another's neighbours more often than chance allows."""
    rows = np.flatnonzero(far)
    examined, count = rows[:: len(rows) // _MOST_EXAMINED + 1], min(_NEIGHBOURS, len(X) - 1)
    neighbours = KDTree(X).query(X[examined], count + 1)[1]
    links = np.count_nonzero(far[neighbours] & (neighbours != examined[:, None]))
    expected = len(examined) * count * (len(rows) - 1) / (len(X) - 1)
    # Neighbours are mostly mutual, so a pair counts twice.
    return bool(stats.poisson.sf(links // 2 - 1, expected / 2) < _CHANCE)
