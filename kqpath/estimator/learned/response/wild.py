"""Wild responses: those that lie past a gap, where the inputs do not predict them.

They shape no curve, but stay among the residuals, so that extreme quantiles still show them.
"""

import numpy as np

from ...._types import Floats
from ..data.observations import Observations
from .cells import Cells

# On the scale of asinh, a gap to values nearly three times as far from the median.
_GAP = 1.0
# Values past a gap are real if a held-out fit goes this share of the way to them. So are any that
# have this share of the rows, since a constant then does.
_PREDICTED = 0.3
_WILD_WEIGHT = 1e-9  # not 0, since the noise is divided by it


def are_usual(
    everywhere: Floats, sampled: Floats, predicted: Floats, weights: Floats
) -> np.ndarray:
    """Of all responses. Values are the asinh of standardised ones; `predicted` are a sample's."""
    values = np.unique(np.append(everywhere, 0.0))
    gaps = values[:-1][np.diff(values) > _GAP]
    clump, middle = gaps.searchsorted(sampled), gaps.searchsorted(0.0)
    missed, far = (np.bincount(clump, weights * np.abs(v)) for v in (sampled - predicted, sampled))
    real = np.append(np.flatnonzero(missed < (1 - _PREDICTED) * far), middle)
    clump = gaps.searchsorted(everywhere)
    return (clump >= real.min()) & (clump <= real.max())


def without_wild(data: Observations, cells: Cells) -> Observations:
    beyond = np.abs(data.y - data.y.clip(*cells.values[[0, -1]]))
    is_wild = beyond > np.ptp(cells.values) / 100
    return data._replace(weights=np.where(is_wild, _WILD_WEIGHT, 1) * data.weights)
