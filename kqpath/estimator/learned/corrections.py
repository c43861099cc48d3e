"""Exact L1 paths that correct a few quantiles of the residuals, place by place.

They find the skew, floors and caps that one location and one scale cannot.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from ..._types import Floats, Ints
from ...columns.design import Design
from ...columns.geometry import weighted_sample
from ...columns.terms import Dictionary, Term
from ...paths import follow
from ...paths.path import Path
from ...paths.problem import Problem
from ..workers import Workers
from .kernel import distances
from .residuals import Residuals
from .rows import effective_size
from .smooth import place_centers
from .threads import one_thread

_ANCHORS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# lam is this many standard errors of the mean of a column of ones times the loss's slopes.
_CAUTION = 0.5
_MOST_ROWS, _MOST_DF = 8000, 40
_CENTERS, _LEVEL_CENTERS = 40, 9


def anchor_levels(quantiles: Floats) -> Floats:
    """The levels that get a path: each usual one gives way to the nearest wanted level by it."""
    gaps = np.abs(ndtri(quantiles)[:, None] - ndtri(_ANCHORS))
    gaps[gaps.argmin(axis=1)[:, None] != np.arange(len(_ANCHORS))] = np.inf
    return np.where(np.isfinite(gaps.min(axis=0)), quantiles[gaps.argmin(axis=0)], _ANCHORS)


def describe_places(A: Floats, level: Floats, free: Floats, deviation: Floats) -> Floats:
    """The paths' features. A slope in the response is one of free / deviation in the residual."""
    return np.column_stack([A, np.tanh(level / 2), free / deviation[:, None]])


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that the paths are fitted on, from which they can be followed again."""

    places: np.ndarray
    z: Floats
    weights: Floats
    residuals: Residuals
    size: float  # how many independent rows they are worth

    @classmethod
    def of(
        cls, places: Floats, z: Floats, weights: Floats, widths: Floats, folds: Ints | None
    ) -> Self:
        residuals, importance = Residuals.of(z, weights), weights * widths
        rows = weighted_sample(importance, _MOST_ROWS)
        if len(rows) < len(z):
            importance = _after_sampling(importance)
        size = effective_size(importance[rows])
        if folds is not None:
            size /= _design_effect(
                np.sign(z - residuals.at(np.zeros(1)))[rows], importance[rows], folds[rows]
            )
        return cls(
            places[rows].astype(np.float32),
            z[rows],
            importance[rows] / importance[rows].mean(),
            residuals,
            size,
        )

    def penalty(self, level: float) -> float:
        return float(_CAUTION * np.sqrt(level * (1 - level) / self.size))

    def path(self, dictionary: Dictionary, level: float) -> Path:
        y = self.z - self.residuals.at(ndtri(np.array([level])))
        X, columns = self.places.astype(np.float64), np.arange(len(dictionary))
        problem = Problem(X, y, self.weights, level, False, dictionary, columns)
        return follow(problem).run(
            max_df=min(_MOST_DF, len(y) // 4 + 1), min_lam=self.penalty(level)
        )


@dataclass(frozen=True, eq=False)
class Corrections:
    """For each anchor level, the point of its path that the model uses."""

    dictionary: Dictionary
    levels: Floats
    intercept: Floats
    coef: Floats  # columns by levels
    figures: Floats  # lam, s, df and loss, by levels

    @classmethod
    def fit(cls, held_out: HeldOut, n_free: int, levels: Floats, pool: Workers) -> Self:
        dictionary = _dictionary(held_out.places.astype(np.float64), held_out.weights, n_free)
        rest = replace(held_out, places=held_out.places[:0])
        tasks = ((held_out.places, rest, dictionary, level) for level in levels.tolist())
        intercept, coef, figures = map(np.array, zip(*pool.run(_solve, tasks), strict=True))
        return cls(dictionary, levels, intercept, coef.T, figures.T)

    def predict(self, places: Floats) -> Floats:
        """Rows by anchor levels."""
        return Design.of(self.dictionary, places).matrix() @ self.coef + self.intercept


@one_thread
def _solve(
    places: np.ndarray, held_out: HeldOut, dictionary: Dictionary, level: float
) -> tuple[float, Floats, tuple[float, ...]]:
    path = replace(held_out, places=places).path(dictionary, level)
    fit = path.at(lam=max(held_out.penalty(level), path.lam[-1]))
    return fit.intercept, fit.coef, (fit.lam, fit.s, fit.df, fit.loss)


def _dictionary(places: Floats, weights: Floats, n_free: int) -> Dictionary:
    width = places.shape[1] - 1 - n_free
    centers = place_centers(places[:, :width], weights, _CENTERS)
    if len(centers) > _CENTERS:
        centers = centers[::2]
    bandwidth = np.sqrt(np.mean(distances(centers, centers) ** 2)) * 0.5 + 1e-6
    grid = np.linspace(-0.8, 0.8, _LEVEL_CENTERS)[:, None]
    terms = [
        Term.of_kernel("gaussian", centers, bandwidth),
        Term.of_kernel("gaussian", grid, 0.2, [width]),
        Term.linear(np.arange(width, places.shape[1])),
    ]
    return Dictionary(tuple(terms))


def _after_sampling(weights: Floats) -> Floats:
    """Weights over their chances of being drawn by `weighted_sample`."""
    rate = _MOST_ROWS / weights.sum()
    for _ in range(20):
        rate *= _MOST_ROWS / -np.expm1(-rate * weights).sum()
    return weights / -np.expm1(-rate * weights)


def _design_effect(signs: Floats, weights: Floats, folds: Ints) -> float:
    """How much more the folds' sums vary than those of independent rows would."""
    sums = np.bincount(folds, weights * signs)
    return max(float(sums @ sums / (weights @ weights)), 1.0)
