"""The grids along which quantiles are made monotone."""

import numpy as np

from ...._types import Ints
from ..location.additive import AdditiveSearch
from ..model.inputs import TREND
from ..model.monotone import GRID_POINTS, Monotone

_OUTER_POINTS = np.geomspace(0.05, 10, 6)  # in lengths of the training range


def monotone_grids(additive: AdditiveSearch, directions: Ints) -> Monotone | None:
    """`directions` has one entry for each input."""
    inputs, grids = np.flatnonzero(directions), []
    n_outer = len(_OUTER_POINTS) * (additive.inputs.role[inputs] == TREND)
    for index, count in zip(inputs.tolist(), n_outer, strict=True):
        grid, warp = np.unique(additive.data.X[:, index]), additive.warp(index)
        if len(grid) > GRID_POINTS:
            grid = np.interp(np.linspace(0, 1, GRID_POINTS), warp.positions, warp.knots)
        outer = np.ptp(grid) * _OUTER_POINTS[:count]
        grids.append(np.concatenate([grid[0] - outer[::-1], grid, grid[-1] + outer]))
    return Monotone(inputs, directions[inputs], grids, n_outer) if grids else None
