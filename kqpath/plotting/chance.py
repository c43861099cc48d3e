"""How far the share of rows below a calibrated curve strays by chance."""

import numpy as np

from .._types import Floats, Ints
from ..weighted import design_effect, mid_ranks


def share_errors(levels: Floats, values: Floats, weights: Floats, groups: Ints | None) -> Floats:
    """The standard error of the share of the weight below each level.

    `values` rank the rows against the model, as z-scores do. Where the rows of a group err
    together, they are worth fewer independent ones, by the design effect at that level.
    """
    shares = weights / weights.sum()
    deviations, effects = np.sqrt(levels * (1 - levels)), np.ones(len(levels))
    if groups is not None:
        order, reached = np.argsort(values), np.empty(len(shares))
        reached[order] = mid_ranks(shares[order])
        for at in np.flatnonzero(deviations):
            scores = ((reached < levels[at]) - levels[at]) / deviations[at]
            effects[at] = design_effect(scores, shares, groups)
    return deviations * np.sqrt(effects * (shares @ shares))
