"""The choice of the kernels' coordinates."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ....frames.factor import indicator_table
from ....weighted import moments
from ..model.inputs import CALENDAR, FACTOR
from ..terms.coordinates import Coordinates
from .additive import AdditiveSearch

SIMPLEX_LEVELS = 8
"""A factor of at most so many levels is a simplex, with all its levels equally far apart."""

# The levels of a larger one lie at random on a sphere in so many dimensions.
_SPHERE_DIMENSIONS = 4
# The bend that suits an input's own curve need not suit its interactions. So in a kernel, the
# curve's evidence for a bend counts as that of at most so many rows.
_BEND_ROWS = 200


def choose_coordinates(additive: AdditiveSearch, chosen: Ints) -> Coordinates:
    """For the chosen inputs, as the additive search has bent them."""
    data, inputs = additive.data, additive.inputs
    numbers = chosen[inputs.role[chosen] < CALENDAR].tolist()
    warps = [additive.warp(index, _BEND_ROWS) for index in numbers]
    seasons = [season for season in additive.seasons(1) if season.input in chosen]
    factors, weights = chosen[inputs.role[chosen] >= FACTOR], data.sums(data.weights)
    tables = [
        _level_table(data.X[:, index].astype(np.int64), weights, inputs.factors[index])
        for index in factors.tolist()
    ]
    owners = [*numbers, *(season.input for season in seasons), *factors]
    widths = [1] * len(warps) + [2] * len(seasons) + [table.shape[1] for table in tables]
    owner, groups = np.repeat(np.array([owners, range(len(owners))], np.int64), widths, axis=1)
    units = np.zeros(len(owner)), np.ones(len(owner))
    raw = Coordinates(warps, seasons, factors, tables, owner, groups, *units)
    mean, spread = moments(raw(data.X), weights)
    return replace(raw, mean=mean, spread=np.sqrt(np.bincount(groups, spread**2))[groups])


def _level_table(levels: Ints, weights: Floats, count: int) -> Floats:
    """Levels that no row has lie in the middle of the others."""
    totals = np.bincount(levels, weights, count + 1)
    seen = np.flatnonzero(totals)
    if len(seen) <= SIMPLEX_LEVELS:
        return indicator_table(totals / totals.sum())[1]
    directions = np.random.default_rng(0).standard_normal((len(seen), _SPHERE_DIMENSIONS))
    places = np.zeros((len(totals), _SPHERE_DIMENSIONS))
    places[seen] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return places
