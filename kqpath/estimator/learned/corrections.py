"""Exact L1 paths that correct a few quantiles of the residuals, place by place.

They find the skew, floors and caps that one location and one scale cannot.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from ..._types import Floats, Ints
from ...columns.design import Design
from ...columns.terms import Dictionary, Term
from ...paths import follow
from ...paths.path import Path
from ...paths.problem import Problem
from ...threads import one_blas_thread
from ...weighted import best_constant, reweighted_sample
from ..workers import Workers
from .residuals import Residuals, independent_size
from .smooth import place_centers

# The usual levels that get a path. All others are interpolated, and so cost nothing.
_ANCHORS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# lam is this many standard errors of the mean of the check loss's slopes.
_CAUTION = 0.3
# These bound a path's time, whatever the size of the table.
_MOST_ROWS, _MOST_DF = 8000, 40
# The furthest that a path moves all its rows, in units of their loss. Rows that are as good as
# equal say nothing of a quantile, and float64 could not follow the way to them.
_MOST_SHIFT = 1e5
# Gaussians on the features, half as wide as their centres are apart, and on a grid of levels.
_CENTERS, _LEVEL_GRID = 40, np.linspace(-0.8, 0.8, 9)


def anchor_levels(quantiles: Floats) -> Floats:
    """The levels that get a path: each usual one gives way to the nearest wanted level by it."""
    gaps = np.abs(ndtri(quantiles)[:, None] - ndtri(_ANCHORS))
    gaps[gaps.argmin(axis=1)[:, None] != np.arange(len(_ANCHORS))] = np.inf
    return np.where(np.isfinite(gaps.min(axis=0)), quantiles[gaps.argmin(axis=0)], _ANCHORS)


def describe_places(Z: Floats, level: Floats, free: Floats, deviation: Floats) -> Floats:
    """The paths' features. A slope in the response is one of free / deviation in the residual."""
    return np.column_stack([Z, np.tanh(level / 2), free / deviation[:, None]])


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that the paths are fitted on, from which they can be followed again.

    Attributes
    ----------
    places : their features, in single precision; the last `n_free` are unpenalised columns
    z, residuals : their standardised residuals, and the distribution of those
    size : how many independent rows they are worth
    """

    places: np.ndarray
    n_free: int
    z: Floats
    weights: Floats
    residuals: Residuals
    size: float

    @classmethod
    def of(
        cls, places: Floats, n_free: int, z: Floats, weights: Floats, folds: Ints | None
    ) -> Self:
        residuals = Residuals.of(z, weights)
        rows, weights = reweighted_sample(weights, _MOST_ROWS)
        z, weights = z[rows], weights / weights.mean()
        size = independent_size(z, weights, None if folds is None else folds[rows])
        return cls(places[rows].astype(np.float32), n_free, z, weights, residuals, size)

    def penalty(self, level: float) -> float:
        return float(_CAUTION * np.sqrt(level * (1 - level) / self.size))

    def path(self, dictionary: Dictionary, level: float) -> Path:
        X, y = self.places.astype(np.float64), self.z - self.residuals.at(ndtri(np.array([level])))
        best, loss = best_constant(y, level, self.weights)
        reach = _MOST_SHIFT * loss
        y -= best - np.clip(best, -reach, reach)
        columns = np.arange(len(dictionary))
        prices = np.ones((2, 1)) * (columns < len(columns) - self.n_free)
        problem = Problem(X, y, self.weights, level, False, dictionary, columns, prices=prices)
        max_df = self.n_free + min(_MOST_DF, len(y) // 4 + 1)
        return follow(problem).run(max_df=max_df, min_lam=self.penalty(level))


@dataclass(frozen=True, eq=False)
class Corrections:
    """For each anchor level, the point of its path that the model uses."""

    dictionary: Dictionary
    levels: Floats
    intercept: Floats
    coef: Floats  # columns by levels
    figures: Floats  # lam, s, df and loss, by levels

    @classmethod
    def fit(cls, held_out: HeldOut, rates: Floats, levels: Floats, pool: Workers) -> Self:
        dictionary = _dictionary(held_out, rates)
        rest = replace(held_out, places=held_out.places[:0])
        tasks = ((held_out.places, rest, dictionary, level) for level in levels.tolist())
        intercept, coef, figures = map(np.array, zip(*pool.run(_solve, tasks), strict=True))
        return cls(dictionary, levels, intercept, coef.T, figures.T)

    def predict(self, places: Floats) -> Floats:
        """Rows by anchor levels."""
        dictionary, coef = self._active
        return Design.of(dictionary, places).matrix() @ coef + self.intercept

    @cached_property
    def _active(self) -> tuple[Dictionary, Floats]:
        columns = np.flatnonzero(self.coef.any(axis=1))
        return self.dictionary.take(columns), self.coef[columns]


@one_blas_thread()
def _solve(
    places: np.ndarray, rest: HeldOut, dictionary: Dictionary, level: float
) -> tuple[float, Floats, tuple[float, ...]]:
    """The places come as an argument of their own, so that Dask sends them only once."""
    path = replace(rest, places=places).path(dictionary, level)
    fit = path.at(lam=max(rest.penalty(level), path.lam[-1]))
    return fit.intercept, fit.coef, (fit.lam, fit.s, fit.df, fit.loss)


def _dictionary(held_out: HeldOut, rates: Floats) -> Dictionary:
    width, places = len(rates), held_out.places
    centers = place_centers(places[:, :width] * rates, held_out.weights, _CENTERS)
    bandwidth = np.sqrt(centers.var(axis=0).sum() / 2) or 1.0
    step = _LEVEL_GRID[1] - _LEVEL_GRID[0]
    terms = (
        Term.of_kernel("gaussian", centers / rates, bandwidth / rates),
        Term.of_kernel("gaussian", _LEVEL_GRID[:, None], step, [width]),
        Term.linear(np.arange(width, places.shape[1])),
    )
    return Dictionary(terms)
