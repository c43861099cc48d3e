"""A smooth curve in one input, which it reads through a rising map."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from ...._types import Floats, Ints
from .polylines import change_past_ends
from .protocol import Key, ModelTerm

# A curve's waves are tabled on an even grid, and interpolated.
_STEPS_PER_WAVE = 16
# The wave past which the third spectrum falls away. Clean waves and peaks need such a flat start.
_CUTOFF = 12


@dataclass(frozen=True, eq=False)
class Warp:
    """A rising polyline from one input onto [0, 1], which is flat past the training range."""

    input: int
    knots: Floats
    positions: Floats

    @classmethod
    def even(cls, input: int, ends: Floats) -> Self:
        return cls(input, ends, np.arange(2.0))

    def __call__(self, X: Floats) -> Floats:
        return np.interp(X[:, self.input], self.knots, self.positions)

    def beyond(self, X: Floats) -> Floats:
        """The signed distance past the training range, at the slope with which the warp ends."""
        return change_past_ends(X[:, self.input], self.knots, self.positions)

    def within(self, X: Floats) -> "Warp":
        """The same, had the training range been that of these rows."""
        x = X[:, self.input]
        knots = np.unique(self.knots.clip(x.min(), x.max() + 1e-9))
        if len(knots) < 2:
            return self
        return Warp(self.input, knots, np.interp(knots, self.knots, self.positions))


@dataclass(frozen=True, eq=False)
class Curve(ModelTerm):
    """The first `size` waves of a cubic spline in a warped input. Wave 1 is a line."""

    warp: Warp
    size: int

    @property
    def keys(self) -> list[Key]:
        return [Key(kind, self.warp.input) for kind in ("smooth", "rough", "wavy")]

    @property
    def spectrum(self) -> Floats:
        """Variances that fall as for a smoothing spline, as for a random walk, or past a cutoff."""
        k = self.waves
        spectra = k**-4, 0.1 * k**-2, 0.03 * (1 + (k / _CUTOFF) ** 2) ** -4
        return np.column_stack(spectra)

    @property
    def waves(self) -> Floats:
        return np.arange(1.0, self.size + 1)

    def columns(self, X: Floats) -> Floats:
        return self.at(self.warp(X))

    def at(self, positions: Floats) -> Floats:
        table, steps = _waves(self.size)
        left = (positions := positions * (len(table) - 1)).astype(np.int64)
        values = steps.take(left, axis=0)
        values *= (positions - left)[:, None]
        return np.add(values, table.take(left, axis=0), out=values)

    def used_inputs(self, coef: Floats) -> Ints:
        return np.array([self.warp.input])

    def coarser(self, waves: int) -> Self:
        return replace(self, size=min(self.size, waves))

    def within(self, X: Floats) -> Self:
        return replace(self, warp=self.warp.within(X))

    def drift(self, X: Floats, coef: Floats, squares: Floats) -> Floats:
        """Past the data a curve stays level, while the truth moves on as it did within them."""
        drift = np.zeros(len(X))
        rows = np.flatnonzero(beyond := self.warp.beyond(X))
        phases = np.pi * np.outer(np.minimum(np.abs(beyond[rows]), 1), self.waves)
        drift[rows] = np.minimum(phases**2 / 2, 1) @ squares
        return drift

    def bandwidths(self, edf: float) -> tuple[Ints, Floats]:
        """Two degrees of freedom follow one wave."""
        length = 2 * np.ptp(self.warp.knots) / edf if edf > 0 else np.inf
        return np.array([self.warp.input]), np.array([length])


@cache
def _waves(size: int) -> tuple[Floats, Floats]:
    """Cubic P-splines in the eigenvectors of their penalty, from the straight line on.

    They resemble cosines, but are not flat at the ends. Returns a table and its steps.
    """
    grid, count = np.linspace(0, 1, _STEPS_PER_WAVE * size + 1), max(size + 1, 4)
    differences = np.diff(np.eye(count), 2, axis=0)
    vectors = np.linalg.eigh(differences.T @ differences)[1]
    table = BSpline(np.arange(-3, count + 1) / (count - 3), vectors[:, 1 : size + 1], 3)(grid)
    table *= np.sqrt(count / 2) * np.sign(vectors[0, 1 : size + 1])
    table -= table.mean(axis=0)
    table[:, 0] = np.sqrt(6) * (grid - 0.5)
    return table, np.diff(table, axis=0, append=table[-1:])
