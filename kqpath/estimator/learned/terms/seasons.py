"""A curve that repeats, as a sum of harmonics, and its slow change."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from .curves import Warp
from .protocol import Key, ModelTerm


@dataclass(frozen=True, eq=False)
class Season(ModelTerm):
    """The first `size` harmonics of a period, in an input that counts days."""

    input: int
    period: float
    size: int

    @property
    def keys(self) -> list[Key]:
        return [Key("season", self.input, f"{self.period} {power}") for power in (4, 2, 0)]

    @property
    def spectrum(self) -> Floats:
        harmonic = np.arange(1.0, self.size + 1).repeat(2)
        return harmonic[:, None] ** [-4.0, -2.0, 0.0] * [1, 0.1, 0.01]

    def columns(self, X: Floats) -> Floats:
        turn = np.exp(2j * np.pi / self.period * X[:, self.input])
        return np.tile(turn[:, None], self.size).cumprod(axis=1).view(np.float64)

    def used_inputs(self, coef: Floats) -> Ints:
        return np.array([self.input])

    def coarser(self, waves: int) -> Self:
        return replace(self, size=min(self.size, waves))


@dataclass(frozen=True, eq=False)
class SeasonDrift(ModelTerm):
    """A season's harmonics, each times `size` cosines in time, so that they follow random walks.

    Past the data, the season keeps its last shape.
    """

    season: Season
    warp: Warp
    size: int

    @property
    def keys(self) -> list[Key]:
        return [key._replace(kind="drift") for key in self.season.keys]

    @property
    def spectrum(self) -> Floats:
        return np.vstack([0.1 / k**2 * self.season.spectrum for k in range(1, self.size + 1)])

    def columns(self, X: Floats) -> Floats:
        waves = np.cos(np.pi * np.outer(self.warp(X), np.arange(1, self.size + 1)))
        products = waves[:, :, None] * self.season.columns(X)[:, None]
        return products.reshape(len(X), 2 * self.season.size * self.size)

    def used_inputs(self, coef: Floats) -> Ints:
        return np.array([self.warp.input])

    def coarser(self, waves: int) -> Self:
        return replace(self, season=self.season.coarser(1), size=1)

    def within(self, X: Floats) -> Self:
        return replace(self, warp=self.warp.within(X))
