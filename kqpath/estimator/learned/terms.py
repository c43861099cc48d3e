"""Blocks of columns whose coefficients have independent normal priors.

A term's `spectrum` has a row for each of its columns, and a column for each of its variance
components: the prior variances are the spectrum times the components' learned sizes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import BSpline

from ..._types import Floats, Ints
from .polylines import change_past_ends

# A curve's waves are tabled at so many steps each, and interpolated.
_STEPS_PER_WAVE = 16
# The wave past which the third spectrum falls away. Clean waves and peaks need such a flat start.
_CUTOFF = 12


@dataclass(frozen=True, eq=False)
class StraightLines:
    """Standardised inputs, which level off softly past their training range `low` to `high`.

    With `loadings`, the columns are principal components of them, and share one variance.
    """

    inputs: Ints
    low: Floats
    high: Floats
    margin: Floats
    mean: Floats
    spread: Floats
    loadings: Floats | None = None

    @property
    def keys(self) -> list[str]:
        if self.loadings is not None:
            return ["components"]
        return [f"line {index}" for index in self.inputs.tolist()]

    @property
    def spectrum(self) -> Floats:
        if self.loadings is None:
            return np.eye(len(self.inputs))
        return np.ones((self.loadings.shape[1], 1))

    def columns(self, X: Floats) -> Floats:
        values = X[:, self.inputs]
        inside = values.clip(self.low, self.high)
        values = (inside + self.margin * np.tanh((values - inside) / self.margin)) - self.mean
        values /= self.spread
        return values if self.loadings is None else values @ self.loadings

    def leading_inputs(self, coef: Floats) -> Ints:
        """All of them, or for principal components a few with the steepest slopes."""
        if self.loadings is None:
            return self.inputs
        return self.inputs[np.argsort(-np.abs(self.loadings @ coef))[: len(coef) // 4 + 1]]

    def not_followed(self, X: Floats) -> Floats:
        """How far each input lies past where its line levels off, up to its training range."""
        values = X[:, self.inputs]
        beyond = np.abs(values - values.clip(self.low, self.high))
        beyond -= self.margin * np.tanh(beyond / self.margin)
        return np.minimum(beyond, self.high - self.low) / self.spread


@dataclass(frozen=True, eq=False)
class Warp:
    """A rising polyline from one input onto [0, 1], which is flat past the training range."""

    input: int
    knots: Floats
    positions: Floats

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
class Curve:
    """The waves `first` to `size` of a cubic spline in a warped input. Wave 1 is a line."""

    warp: Warp
    size: int
    first: int = 1

    @property
    def keys(self) -> list[str]:
        return [f"{kind} {self.warp.input}" for kind in ("smooth", "rough", "wavy")]

    @property
    def spectrum(self) -> Floats:
        """Variances that fall as for a smoothing spline, as for a random walk, or past a cutoff."""
        k = self.waves
        spectra = k**-4, 0.1 * k**-2, 0.03 * (1 + (k / _CUTOFF) ** 2) ** -4
        return np.column_stack(spectra) * (k >= self.first)[:, None]

    @property
    def waves(self) -> Floats:
        return np.arange(1.0, self.size + 1)

    def columns(self, X: Floats) -> Floats:
        return self.at(self.warp(X))

    def at(self, positions: Floats) -> Floats:
        table, steps = _waves(self.size)
        cell = (positions := positions * (len(table) - 1)).astype(np.int64)
        values = steps.take(cell, axis=0)
        values *= (positions - cell)[:, None]
        return np.add(values, table.take(cell, axis=0), out=values)


@dataclass(frozen=True, eq=False)
class Season:
    """The first `size` harmonics of a period, in an input that counts days."""

    input: int
    period: float
    size: int

    @property
    def keys(self) -> list[str]:
        return [f"season {self.input} {self.period} {power}" for power in (4, 2, 0)]

    @property
    def spectrum(self) -> Floats:
        harmonic = np.arange(1.0, self.size + 1).repeat(2)
        return harmonic[:, None] ** [-4.0, -2.0, 0.0] * [1, 0.1, 0.01]

    def columns(self, X: Floats) -> Floats:
        turn = np.exp(2j * np.pi / self.period * X[:, self.input])
        return np.tile(turn[:, None], self.size).cumprod(axis=1).view(np.float64)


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
