"""The wild values of a column. A heavy tail thins out; wild values lie past a gap."""

import numpy as np

from ._types import Floats
from .weighted import weighted_quantile

# At most this share of a column at each end can be wild, past a gap three times as wide as the
# rest. Real tails, such as those of the cpus data, have gaps as wide as the rest.
_TAIL, _GAP = 0.1, 3.0


def usual_range(values: Floats, weights: Floats) -> tuple[float, float]:
    """The range of a column without its few wild values, where nothing else can vouch for them."""
    return -_last_before_gap(-values, weights), _last_before_gap(values, weights)


def _last_before_gap(values: Floats, weights: Floats) -> float:
    """Only the top share is searched, both of the weight and of the distinct values, so that
    neither a pile of zeros nor a common code such as 9999 misleads it.
    """
    distinct = np.unique(values)
    skipped = int((1 - _TAIL) * (len(distinct) - 1))
    low = weighted_quantile(values, _TAIL, weights)
    start = max(weighted_quantile(values, 1 - _TAIL, weights), distinct[skipped])
    upper = distinct[(distinct >= start) & (distinct > low)]
    gaps = np.diff(upper) > _GAP * (upper[:-1] - low)
    return float(upper[gaps.argmax()] if gaps.any() else distinct[-1])
