"""Well-spread centres. A weight of 2 equals a repeated row, and the rows' order is ignored."""

import numpy as np
from scipy.spatial.distance import cdist

from .._types import Floats, Ints
from ..weighted import distinct_rows, weighted_sample

_CANDIDATES_PER_CENTER = 10


def spread_centers(X: Floats, weights: Floats, count: int) -> Ints:
    """Rising indices of `count` distinct rows that cover the data, or of all if fewer.

    Each is the farthest from those before it, within a weighted sample. The sample keeps the
    cost independent of the number of rows, and keeps outliers from taking all the centres.
    """
    rows, totals, _ = distinct_rows(X, weights)
    if count < len(rows):
        rows = rows[weighted_sample(totals, _CANDIDATES_PER_CENTER * count)]
        rows = rows[farthest_first(X[rows], count)]
    return np.sort(rows)


def farthest_first(points: Floats, count: int, radius: float = np.inf) -> Ints:
    """Positions of points, each the farthest from those before it.

    There are `count` of them, or more if that leaves some point beyond `radius` from them all.
    """
    chosen, distance = [len(points) // 2], np.full(len(points), np.inf)
    while len(chosen) < len(points):
        distance = np.minimum(distance, cdist(points[chosen[-1:]], points, "sqeuclidean")[0])
        distance[chosen[-1]] = -1.0
        if len(chosen) >= count and distance.max() <= radius**2:
            break
        chosen.append(int(distance.argmax()))
    return np.array(chosen)
