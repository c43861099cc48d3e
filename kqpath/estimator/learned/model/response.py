"""The rising map between y and the latent response, with its floors, caps, piles and rounding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats
from ..terms.polylines import polyline
from .intervals import Intervals


@dataclass(frozen=True, eq=False)
class Response:
    """The latent response is a polyline in (y - center) / spread, continued at both ends.

    Attributes
    ----------
    bounds : the least and the greatest y that can be predicted
    atoms, edges : the values that have a chance of their own, and the latent range of each
    """

    center: float
    spread: float
    knots: Floats
    latent: Floats
    bounds: Floats
    atoms: Floats
    edges: Floats

    @property
    def is_binary(self) -> bool:
        return len(self.atoms) == 2 and self.edges[1, 0] == self.edges[0, 1]

    @property
    def without_atoms(self) -> Self:
        return replace(self, atoms=self.atoms[:0], edges=self.edges[:, :0])

    def to_y(self, latent: Floats) -> Floats:
        y = self.center + self.spread * polyline(latent, self.latent, self.knots)
        if len(self.atoms):
            atom = np.maximum(self.edges[0].searchsorted(latent, side="right") - 1, 0)
            is_inside = (latent >= self.edges[0, atom]) & (latent <= self.edges[1, atom])
            y = np.where(is_inside, self.atoms[atom], y)
        return y.clip(*self.bounds, out=y)

    def growth(self, deviation: float) -> float:
        """By how much the log of y's slope rises in one latent `deviation`, in the upper tail."""
        steps = np.diff(polyline(np.arange(1.0, 4.0), self.latent, self.knots))
        return deviation * max(round(float(np.log(steps[1] / steps[0])), 6), 0.0)

    def to_latent(self, y: Floats) -> Floats:
        """The inverse of `to_y` without the atoms."""
        return polyline((y - self.center) / self.spread, self.knots, self.latent)

    def latent_range(self, y: Floats) -> Intervals:
        """Latent values below `low` give less than y, and those above `high` give more."""
        below, above = np.append(-np.inf, self.edges[1]), np.append(self.edges[0], np.inf)
        latent, sides = self.to_latent(y), ("left", "right")
        places = (self.atoms.searchsorted(y, side=side) for side in sides)  # type: ignore[call-overload]
        low, high = (latent.clip(below[place], above[place]) for place in places)
        low[y <= self.bounds[0]], high[y >= self.bounds[1]] = -np.inf, np.inf
        low[y > self.bounds[1]], high[y < self.bounds[0]] = np.inf, -np.inf
        return Intervals(low, high)
