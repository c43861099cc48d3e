"""Where the values end, but for wild ones. A heavy tail thins out; wild values lie past a gap."""

import numpy as np

from .._types import Floats
from ..columns.geometry import weighted_quantile


def last_before_gap(values: Floats, weights: Floats, tail: float, gap: float) -> float:
    """The value before the first empty stretch of `gap` times the range of all below it.

    Only the top share `tail` is searched, both of the weight and of the distinct values, so that
    neither a pile of zeros nor a common code such as 9999 misleads it.
    """
    distinct = np.unique(values)
    skipped = int((1 - tail) * (len(distinct) - 1))
    low = weighted_quantile(values, tail, weights)
    start = max(weighted_quantile(values, 1 - tail, weights), distinct[skipped])
    upper = distinct[(distinct >= start) & (distinct > low)]
    gaps = np.diff(upper) > gap * (upper[:-1] - low)
    return float(upper[gaps.argmax()] if gaps.any() else distinct[-1])
