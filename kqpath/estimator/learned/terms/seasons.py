"""A curve that repeats, as a sum of harmonics."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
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
