"""Setting wild responses aside. They shape no curve, but keep their share of the distribution."""

import numpy as np

from ...._types import Floats
from ...wild import clumps, depends_on_features
from ..data.observations import Observations
from ..model.wild import WildValues
from .values import standardised

# Values past a gap are foretold if a held-out fit goes this share of the way to them. So are any
# that have this share of the rows, since a constant then does.
_PREDICTED = 0.3
# A new value may pass the farthest, so that one's share is spread as in a Pareto law of index 2,
# over these multiples of its distance from the median. A y of one sign keeps it.
_FURTHER = 2.0 ** np.arange(9)


def find_wild(
    whole: Observations, sample: Observations, center: float, spread: float, predicted: Floats
) -> WildValues:
    """`predicted` has the asinh of the sample's standardised y, as a held-out fit gives it."""
    standard = standardised(whole.y, center, spread)
    if not (clump := clumps(standard)).any():
        return WildValues.none()
    order, logs = np.argsort(whole.y), np.arcsinh(standardised(sample.y, center, spread))
    sampled = clump[order[whole.y.searchsorted(sample.y, sorter=order)]]
    exact = clump[whole.censored == 0]
    usual = [0, exact[np.abs(exact).argmin()]]
    for own in np.unique(sampled[sampled != 0]):
        rows = sampled == own
        missed, far = (sample.weights[rows] @ np.abs(v[rows]) for v in (logs - predicted, logs))
        if missed < (1 - _PREDICTED) * far or depends_on_features(sample.X[sample.point], rows):
            usual.append(own)
    is_usual = (clump >= min(usual)) & (clump <= max(usual))
    return WildValues.none() if is_usual.all() else _mixture(whole, is_usual, center)


def _mixture(data: Observations, is_usual: np.ndarray, center: float) -> WildValues:
    """A far limit stands for a value just past it, or says nothing if it faces the usual ones."""
    is_wild = ~is_usual & (data.censored * np.sign(data.y - center) >= 0)
    y = np.where(data.censored, np.nextafter(data.y, np.copysign(np.inf, data.censored)), data.y)
    shares = data.weights / data.weights[is_wild | is_usual].sum()
    is_farthest = is_wild & np.isin(y, [y.min(), y.max()])
    for end in (y.min(), y.max()):  # one that repeats is a code, such as 9999
        is_farthest[y == end] &= data.counts[y == end].sum() < 2
    further = y[is_farthest, None] + np.outer(y[is_farthest] - center, _FURTHER - 1)
    further = further.clip(0 if y.min() >= 0 else -np.inf, 0 if y.max() <= 0 else np.inf)
    tails = np.outer(shares[is_farthest], _FURTHER**-2 / (_FURTHER**-2).sum())
    values, same = np.unique(np.append(y[is_wild & ~is_farthest], further), return_inverse=True)
    totals: np.ndarray = np.bincount(same, np.append(shares[is_wild & ~is_farthest], tails))
    usual_range = np.array([data.y[is_usual].min(), data.y[is_usual].max()])
    return WildValues(values, totals, usual_range, data.size)
