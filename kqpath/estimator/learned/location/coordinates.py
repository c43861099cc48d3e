"""The choice of the kernels' coordinates."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ....frames.factor import indicator_table
from ....weighted import moments
from ..model.inputs import CALENDAR, FACTOR
from ..model.regression import Regression
from ..terms.coordinates import Coordinates
from ..terms.protocol import Key
from .additive import AdditiveSearch
from .seasons import circles

SIMPLEX_LEVELS = 8
"""Up to this number, the levels of a factor are placed equally far apart, on a simplex."""

# The levels of a larger factor are placed at random on a sphere.
_SPHERE_DIMENSIONS = 4
# A level's fitted effect can be a coordinate too, as in target encoding. It holds the noise of the
# level's own rows, so it must pass two limits, or it would leak a row's y into the kernel.
_RELIABLE = 5.0  # the least variance of the effects, over that of the noise in a typical one
_FEWEST_ROWS = 4  # in the level; set on simulated crossed factors
# The warp that suits an input's own curve need not suit its interactions. So for a kernel, the
# curve's likelihood is tempered to that of this number of rows, which gives the prior more say.
_WARP_ROWS = 200


def choose_coordinates(
    additive: AdditiveSearch, regression: Regression, chosen: Ints
) -> Coordinates:
    """For the chosen inputs, as an additive fit has warped and weighed them."""
    data, inputs = additive.data, additive.inputs
    numbers = chosen[inputs.role[chosen] < CALENDAR].tolist()
    warps = [additive.warp(index, _WARP_ROWS) for index in numbers]
    seasons = [season for season in circles(inputs, data.X) if season.input in chosen]
    factors: list[int] = []
    tables: list[Floats] = []
    weights, counts = data.sums(data.weights), data.sums(data.counts)
    for index in chosen[inputs.role[chosen] >= FACTOR].tolist():
        levels = data.X[:, index].astype(np.int64)
        totals = np.bincount(levels, weights, inputs.factors[index] + 1)
        sizes = np.bincount(levels, counts, len(totals))
        evidence = regression.variances[Key("factor", index)] * np.median(sizes[totals > 0] - 1)
        is_known = (sizes >= _FEWEST_ROWS) & (evidence > _RELIABLE)
        own = _level_tables(totals, regression.effects_of(index) * is_known)
        factors, tables = factors + [index] * len(own), tables + own
    owners = [*numbers, *(season.input for season in seasons), *factors]
    widths = [1] * len(warps) + [2] * len(seasons) + [table.shape[1] for table in tables]
    owner, groups = np.repeat(np.array([owners, range(len(owners))], np.int64), widths, axis=1)
    units = np.zeros(len(owner)), np.ones(len(owner))
    raw = Coordinates(warps, seasons, np.array(factors, np.int64), tables, owner, groups, *units)
    mean, spread = moments(raw(data.X), weights)
    return replace(raw, mean=mean, spread=np.sqrt(np.bincount(groups, spread**2))[groups])


def _level_tables(totals: np.ndarray, effects: Floats) -> list[Floats]:
    """Levels that no row has lie in the middle of the others."""
    seen = np.flatnonzero(totals)
    if len(seen) <= SIMPLEX_LEVELS:
        return [indicator_table(totals / totals.sum())[1]]
    directions = np.random.default_rng(0).standard_normal((len(seen), _SPHERE_DIMENSIONS))
    places = np.zeros((len(totals), _SPHERE_DIMENSIONS))
    places[seen] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return [places, effects[:, None] / np.abs(effects).max()] if np.ptp(effects) else [places]
