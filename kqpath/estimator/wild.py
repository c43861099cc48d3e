"""Wild responses: those that lie past a gap, and that the features do not foretell.

A heavy tail thins out, and is not wild. Both models fit the other rows, and give the wild ones
their share of the distribution.
"""

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from .._types import Floats, Ints

# On the scale of asinh, a step to values nearly three times as far from the median.
_GAP = 1.0
# Far values with a p-value below this, in either test of independence from x, are no outliers.
_SIGNIFICANCE = 1e-3
# The test by neighbours looks at the nearest rows to a sample of the far ones, to bound the time.
_NEIGHBOURS, _MOST_EXAMINED = 10, 200


def clumps(standard: Floats) -> Ints:
    """For each y, given about the median and in its spread, the signed count of gaps from there."""
    logs = np.arcsinh(standard)
    values = np.unique(np.append(logs, 0.0))
    gaps = values[:-1][np.diff(values) > _GAP]
    return gaps.searchsorted(logs) - gaps.searchsorted(0.0)


def depends_on_features(X: Floats, far: np.ndarray) -> bool:
    """Whether the rows that are `far` in y also differ from the others in X."""
    return bool(far.any()) and (_are_clustered(X, far) or _differ_in_a_feature(X, far))


def _differ_in_a_feature(X: Floats, far: np.ndarray) -> bool:
    """A rank-sum test of each feature. With many features, nearest neighbours show little."""
    if not (varying := X[:, np.ptp(X, axis=0) > 0]).size:
        return False
    p_values = stats.mannwhitneyu(varying[far], varying[~far], method="asymptotic").pvalue
    return bool((p_values * len(p_values) < _SIGNIFICANCE).any())


def _are_clustered(X: Floats, far: np.ndarray) -> bool:
    """Whether far rows are one another's neighbours more often than chance allows."""
    rows = np.flatnonzero(far)
    # Equal rows get random neighbours, and not those next to them in the order of y.
    X = np.column_stack([X, 1e-9 * np.random.default_rng(0).random(len(X))])
    examined, count = rows[:: len(rows) // _MOST_EXAMINED + 1], min(_NEIGHBOURS, len(X) - 1)
    neighbours = KDTree(X).query(X[examined], count + 1)[1]
    links = np.count_nonzero(far[neighbours] & (neighbours != examined[:, None]))
    expected = len(examined) * count * (len(rows) - 1) / (len(X) - 1)
    # Neighbours are mostly mutual, so a pair counts twice.
    return bool(stats.poisson.sf(links // 2 - 1, expected / 2) < _SIGNIFICANCE)
