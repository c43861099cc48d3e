"""How far the share of rows below a calibrated curve strays by chance."""

import numpy as np

from .._types import Floats, Ints


def share_errors(levels: Floats, values: Floats, weights: Floats, groups: Ints | None) -> Floats:
    """The standard error of the share of the weight below each level.

    `values` rank the rows against the model, as z-scores do. Where the rows of a group err
    together, they are worth fewer independent ones, by the design effect at that level.
    """
    shares = weights / weights.sum()
    variances = levels * (1 - levels) * (shares @ shares)
    if groups is None or (count := len(np.unique(groups))) < 2:
        return np.sqrt(variances)
    order, reached = np.argsort(values), np.empty(len(shares))
    reached[order] = shares[order].cumsum() - shares[order] / 2
    sums = [np.bincount(groups, shares * ((reached < level) - level)) for level in levels]
    return np.sqrt(np.maximum(np.square(sums).sum(axis=1) * count / (count - 1), variances))
