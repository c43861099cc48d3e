"""The response on a scale where its noise is nearer to normal, and the way back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from .rows import moments, rounded
from .warps import bend, polyline, shares_of_range, unbend

_KNOTS = 257  # even at the strongest bend, the slope changes by under 5% at each
# A value is an atom if it clearly holds this share of the weight. The least or the greatest value
# needs less, and is then a bound. Rounded measurements stay below both.
_ATOM_SHARE, _BOUND_SHARE = 0.1, 0.005
# The part of the way between two atoms that is left to join them continuously.
_RAMP = 0.1


@dataclass(frozen=True, eq=False)
class ResponseMap:
    """A rising polyline from the latent response u to y, which goes on at `slopes` past its ends.

    It is flat at each atom of y, so a quantile of u can give that value exactly. Quantiles are
    cut off at the `bounds`.
    """

    latent: Floats
    values: Floats
    slopes: Floats
    bounds: Floats

    @classmethod
    def smooth(cls, y: Floats, weights: Floats, curvature: float) -> Self:
        """The bend over the range of y that gives u a mean of 0 and a variance of 1."""
        shares, low, span = shares_of_range(y)
        mean, spread = moments(bend(shares, curvature), weights)
        grid = np.linspace(0, 1, _KNOTS)
        # A constant has no unit, and a step of 1 could be lost in its rounding.
        span = span if y.max() > low else np.maximum(abs(low), 1.0)
        values, first = np.unique(low + span * unbend(grid, curvature), return_index=True)
        latent = (grid[first] - mean) / spread
        slopes = (np.diff(values) / np.diff(latent))[[0, -1]]
        bounds = np.array([-np.inf, np.inf]) if y.max() > low else np.array([low, low])
        return cls(latent, values, slopes, bounds)

    def with_atoms(self, y: Floats, weights: Floats) -> Self:
        """With the values on which y piles up. Zero is a bound too, if y never passes it."""
        distinct, shares = _piles(y, weights)
        signs = np.where([y.min() >= 0, y.max() <= 0], 0.0, [-np.inf, np.inf])
        bounds = np.where(shares[[0, -1]] >= _BOUND_SHARE, distinct[[0, -1]], signs)
        atoms = np.flatnonzero(shares >= _ATOM_SHARE)
        if not len(atoms) or len(distinct) == 1:
            return replace(self, bounds=bounds)
        return type(self)(*self._flattened(distinct, atoms, shares[atoms]), self.slopes, bounds)

    @property
    def span(self) -> float:
        """Of the tame rows' u."""
        return float(self.latent[-1] - self.latent[0])

    def to_latent(self, y: Floats) -> Floats:
        """The greatest u that gives y, but for the bounds."""
        return polyline(y, self.values, self.latent, 1 / self.slopes)

    def interval(self, y: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest u that give y, but for the bounds."""
        mirrored = -self.values[::-1], -self.latent[::-1], 1 / self.slopes[::-1]
        high = self.to_latent(y)
        return np.minimum(-polyline(-y, *mirrored), high), high

    def limits(self, y: Floats) -> tuple[Floats, Floats]:
        """The interval, which has no end beyond a bound."""
        low, high = map(rounded, self.interval(y))
        low[y <= self.bounds[0]], high[y >= self.bounds[1]] = -np.inf, np.inf
        return low, high

    def width(self, u: Floats, radius: Floats | float) -> Floats:
        """In the units of y, of the band around u."""
        return self.to_response(u + radius) - self.to_response(u - radius)

    def to_response(self, u: Floats) -> Floats:
        return polyline(u, self.latent, self.values, self.slopes).clip(*self.bounds)

    def _flattened(self, distinct: Floats, atoms: Ints, shares: Floats) -> tuple[Floats, Floats]:
        """New knots. An atom takes most of the way to its neighbours, and room by its share."""
        at = self.to_latent(distinct)
        gaps = np.diff(at, prepend=-np.inf, append=np.inf)
        half = np.minimum(gaps[atoms], gaps[atoms + 1]) / 2
        at, before = at[atoms], np.cumsum(shares) - shares
        starts, ends = at - (1 - _RAMP) * half + before, at + (1 - _RAMP) * half + before + shares
        others = np.concatenate([self.latent, at - half, at + half])
        others = others[(np.abs(others[:, None] - at) > (1 - _RAMP / 2) * half).all(axis=1)]
        latent = np.concatenate([others + (others[:, None] > at) @ shares, starts, ends])
        between = polyline(others, self.latent, self.values, self.slopes)
        values = np.concatenate([between, distinct[atoms], distinct[atoms]])
        order = np.argsort(latent)
        return latent[order] - shares.sum() / 2, np.maximum.accumulate(values[order])


def has_atoms(y: Floats, weights: Floats) -> bool:
    return bool(_piles(y, weights)[1].max() >= _ATOM_SHARE)


def is_censored(y: Floats, weights: Floats) -> bool:
    """Whether y piles up at an end. With only two values, nothing would tell its spread."""
    shares = _piles(y, weights)[1]
    return len(shares) > 2 and bool(shares[[0, -1]].max() >= _BOUND_SHARE)


def _piles(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and the share of the weight on each less two standard errors."""
    distinct, group, counts = np.unique(y, return_inverse=True, return_counts=True)
    two_errors = 2 * np.sqrt((1 - counts / len(y)) / counts)
    return distinct, np.bincount(group, weights) / weights.sum() * (1 - two_errors)
