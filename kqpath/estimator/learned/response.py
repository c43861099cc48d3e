"""The response on a scale where its noise is nearer to normal, and the way back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._types import Floats
from .rows import moments
from .warps import bend, unbend

_KNOTS = 257
# A value is an atom if it holds this share of the weight; the least or the greatest value needs
# less, and is then a bound. Rounded measurements stay below both.
_ATOM_SHARE, _BOUND_SHARE = 0.1, 0.01
_FEWEST_TIES = 4
# The part of the way between two atoms that is left to join them continuously.
_RAMP = 0.1


@dataclass(frozen=True, eq=False)
class ResponseMap:
    """A rising polyline from the latent response u to y, straight beyond its ends.

    It is flat at each atom of y, so a quantile of u can give that value exactly. Quantiles are
    cut off at the `bounds`.
    """

    latent: Floats
    values: Floats
    slopes: Floats
    bounds: Floats

    @classmethod
    def of(cls, y: Floats, weights: Floats, tame: Floats, curvature: float, straight: bool) -> Self:
        """`tame` are the weights without the wild rows. A `straight` map has no atoms or bounds."""
        kept = y[tame > 1e-6 * weights]
        low, span = kept.min(), np.ptp(kept) or 1.0
        grid = np.linspace(0, 1, _KNOTS)
        values = low + span * unbend(grid, curvature)
        values[[0, -1]] = low, max(kept.max(), low + span / 2)
        values, first = np.unique(values, return_index=True)
        mean, spread = moments(bend(np.clip((y - low) / span, 0, 1), curvature), tame)
        latent = (grid[first] - mean) / spread
        if len(values) < 2:  # a constant so large that a step of 1 is lost in rounding
            latent, values = np.array([0.0, 1.0]), np.array([low, low + abs(low)])
        slopes = (np.diff(values) / np.diff(latent))[[0, -1]]
        if straight:
            return cls(latent, values, slopes, np.array([-np.inf, np.inf]))
        distinct, group, counts = np.unique(y, return_inverse=True, return_counts=True)
        shares = np.bincount(group, weights) / weights.sum() * (counts >= min(_FEWEST_TIES, len(y)))
        bounds = np.array([0 if y.min() >= 0 else -np.inf, 0 if y.max() <= 0 else np.inf])
        bounds = np.where(shares[[0, -1]] >= _BOUND_SHARE, distinct[[0, -1]], bounds)
        plain = cls(latent, values, slopes, bounds)
        atoms = np.flatnonzero(
            (shares >= _ATOM_SHARE) & (distinct > bounds[0]) & (distinct < bounds[1])
        )
        return plain._flattened(distinct, atoms, shares[atoms]) if len(atoms) else plain

    def to_latent(self, y: Floats) -> Floats:
        """The greatest u that gives y, but for the bounds."""
        return polyline(y, self.values, self.latent, 1 / self.slopes)

    def interval(self, y: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest u that give y, but for the bounds."""
        mirrored = -self.values[::-1], -self.latent[::-1], 1 / self.slopes[::-1]
        high = self.to_latent(y)
        return np.minimum(-polyline(-y, *mirrored), high), high

    def to_response(self, u: Floats) -> Floats:
        return np.clip(polyline(u, self.latent, self.values, self.slopes), *self.bounds)

    def _flattened(self, distinct: Floats, atoms: np.ndarray, shares: Floats) -> Self:
        """Each atom takes most of the way to its neighbours, and further room by its share."""
        at = self.to_latent(distinct)
        gaps = np.diff(at, prepend=-np.inf, append=np.inf)
        half = np.minimum(gaps[atoms], gaps[atoms + 1]) / 2
        at, before = at[atoms], np.cumsum(shares) - shares
        starts, ends = at - (1 - _RAMP) * half, at + (1 - _RAMP) * half
        outer = np.concatenate([self.latent, at - half, at + half])
        outer = outer[(np.abs(outer[:, None] - at) >= half * (1 - 1e-9)).all(axis=1)]
        latent = np.concatenate(
            [outer + (outer[:, None] > at) @ shares, starts + before, ends + before + shares]
        )
        outer_values = polyline(outer, self.latent, self.values, self.slopes)
        values = np.concatenate([outer_values, distinct[atoms], distinct[atoms]])
        order = np.argsort(latent)
        values = np.maximum.accumulate(values[order])
        return type(self)(latent[order] - shares.sum() / 2, values, self.slopes, self.bounds)


def polyline(x: Floats, knots: Floats, values: Floats, slopes: Floats) -> Floats:
    """Linear interpolation, which goes on at the two slopes beyond the knots."""
    below, above = np.minimum(x - knots[0], 0), np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + slopes[0] * below + slopes[1] * above
