"""The choice of the kernels' coordinates."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ....weighted import moments
from ..mixed.weighted_fit import WeightedFit
from ..model.inputs import CALENDAR, FACTOR
from ..terms.coordinates import Coordinates
from ..terms.protocol import Key
from .additive import AdditiveSearch

SIMPLEX_LEVELS = 8
"""A factor of at most so many levels is a simplex, with all its levels equally far apart."""
# A level's fitted effect holds its own rows' noise. It is a coordinate only if the effects'
# variance is so many times that noise, and the level has so many rows: the effect of a level with
# fewer would hand the kernel a row's own y. The count was set on simulated crossed factors.
_RELIABLE, _FEWEST_ROWS = 5.0, 4
# An additive effect says only so much of how an input interacts: as much as so many rows.
_BEND_ROWS = 200
_ODD_NUMBERS = np.array([0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35, 0x27D4EB2F], np.uint64)


def choose_coordinates(additive: AdditiveSearch, smooth: WeightedFit, chosen: Ints) -> Coordinates:
    """For the chosen inputs, as an additive fit has bent and weighed them."""
    data, inputs, regression = additive.data, additive.inputs, smooth.regression
    numbers = chosen[inputs.role[chosen] < CALENDAR].tolist()
    warps = [additive.warp(index, _BEND_ROWS) for index in numbers]
    seasons = [season for season in additive.seasons(1) if season.input in chosen]
    factors: list[int] = []
    tables: list[Floats] = []
    weights, counts = data.sums(data.weights), data.sums(data.counts)
    for index in chosen[inputs.role[chosen] >= FACTOR].tolist():
        hashes, levels = inputs.factors[index], data.X[:, index].astype(np.int64)
        totals = np.bincount(levels, weights, len(hashes) + 1)
        sizes = np.bincount(levels, counts, len(totals))
        evidence = regression.variances[Key("factor", index)] * np.median(sizes[totals > 0] - 1)
        is_known = (sizes >= _FEWEST_ROWS) & (evidence > _RELIABLE)
        own = _level_tables(totals, hashes, regression.effects_of(index) * is_known)
        factors, tables = factors + [index] * len(own), tables + own
    owners = [*numbers, *(season.input for season in seasons), *factors]
    widths = [1] * len(warps) + [2] * len(seasons) + [table.shape[1] for table in tables]
    owner, groups = np.repeat(np.array([owners, range(len(owners))], np.int64), widths, axis=1)
    units = np.zeros(len(owner)), np.ones(len(owner))
    raw = Coordinates(warps, seasons, np.array(factors, np.int64), tables, owner, groups, *units)
    mean, spread = moments(raw(data.X), weights)
    return replace(raw, mean=mean, spread=np.sqrt(np.bincount(groups, spread**2))[groups])


def _level_tables(totals: np.ndarray, hashes: np.ndarray, effects: Floats) -> list[Floats]:
    """Levels that no row has lie in the middle of the others."""
    seen = np.flatnonzero(totals)
    if len(seen) <= SIMPLEX_LEVELS:
        own = seen[1:] if len(seen) == 2 else seen
        table = (np.arange(len(totals))[:, None] == own) * 1.0
        table[totals == 0] = totals[own] / totals.sum()
        return [table]
    # Places on a sphere tell the levels apart. They follow the labels, and not their order.
    mixed = hashes[seen, None] * _ODD_NUMBERS % 2**32
    directions = (mixed ^ mixed >> 15) * _ODD_NUMBERS % 2**32 / 2**32 - 0.5
    places = np.zeros((len(totals), len(_ODD_NUMBERS)))
    places[seen] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    if not np.ptp(effects):
        return [places]
    return [places, effects[:, None] / np.abs(effects).max()]
