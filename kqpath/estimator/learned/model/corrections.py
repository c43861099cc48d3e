"""Exact L1 paths that correct the residuals' quantiles, place by place.

They follow a shape that changes with x, which one location and one scale cannot, and they give
each linear input its own slope at each level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ...._types import Floats
from ....columns.design import Design
from ....columns.terms import Dictionary
from ....paths import follow
from ....paths.fit import Fit
from ....paths.path import Path
from ....paths.problem import Problem
from ....paths.stages import Stages
from ....weighted import best_constant
from .residuals import Residuals

ANCHORS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])
"""The levels that get a path. All others are interpolated, so none depends on those asked for."""

# The most and the least penalty, in standard errors of the mean of the check loss's slopes.
_MOST_PENALTY, _LEAST_PENALTY = 1.5, 0.3
_MOST_DF = 40  # bounds the time
# The rows that show a slope and lie beyond a level: with fewer, it is penalised at that level.
_ROWS_PER_SLOPE = 5
# The furthest that a path moves all its rows, in units of their loss over its largest column. Rows
# that are as good as equal say nothing of a quantile, and float64 could not follow the way to them.
_MOST_SHIFT = 1e5
_FARTHEST = 1e4  # a quantile does not depend on how far off a row lies, but rounding does


@dataclass(frozen=True, eq=False)
class PathRows:
    """The rows that the paths are fitted on, from which they can be followed again.

    Attributes
    ----------
    places : their features, in single precision; the last are linear inputs over the deviation
    z, residuals : their standardised residuals, and the distribution of those
    size : how many independent rows they are worth
    scale_slopes : how much the log deviation rises with each linear input
    """

    places: np.ndarray
    z: Floats
    weights: Floats
    residuals: Residuals
    size: float
    scale_slopes: Floats

    def follow(
        self, dictionary: Dictionary, level: float, further: bool = False
    ) -> tuple[Path, Fit]:
        """A path and the point on it that the model uses. It can go on `further`, to be looked at.

        The penalty falls as the evidence for a correction rises, as in Breiman's (1995) garrote.
        """
        stages, max_df = self._start(dictionary, level)
        error = float(np.sqrt(level * (1 - level) / self.size) + 1 / self.size)
        penalty = _MOST_PENALTY * error
        if (evidence := (path := stages.run(max_df, min_lam=penalty)).lam[0] / penalty) > 1:
            penalty = max(penalty / evidence, _LEAST_PENALTY * error)
            path = stages.run(max_df, min_lam=penalty)
        fit = path.at(lam=max(penalty, path.lam[-1]))
        return stages.run(max_df, min_lam=penalty / 8) if further else path, fit

    def _start(self, dictionary: Dictionary, level: float) -> tuple[Stages, int]:
        X, usual = self.places.astype(np.float64), self.residuals.at(ndtri(np.array([level])))
        weights = self.weights.astype(np.float64)
        linear = X[:, X.shape[1] - len(self.scale_slopes) :]
        y = self.z - usual - linear @ slopes_from_scale(self.scale_slopes, usual)[0]
        y = y.clip(-_FARTHEST, _FARTHEST)
        best, loss = best_constant(y, level, weights)
        reach = _MOST_SHIFT * loss / np.abs(linear).max(initial=1.0)
        y -= best - np.clip(best, -reach, reach)
        prices = np.ones((2, len(dictionary)))
        is_free = self._slope_rows * min(level, 1 - level) >= _ROWS_PER_SLOPE
        prices[:, len(dictionary) - linear.shape[1] :] = ~is_free
        columns = np.arange(len(dictionary))
        problem = Problem(X, y, weights, level, False, dictionary, columns, prices=prices)
        return follow(problem), int(is_free.sum()) + min(_MOST_DF, len(y) // 4 + 1)

    @cached_property
    def _slope_rows(self) -> Floats:
        """How many rows show each slope: for a rare indicator, twice those that have it."""
        count = len(self.scale_slopes)
        sizes = np.abs(self.places[:, self.places.shape[1] - count :].astype(np.float64))
        shares = sizes.mean(axis=0) ** 2 / ((sizes**2).mean(axis=0) + 1e-300)
        return self.size * np.minimum(shares / 2, 1 / max(count, 1))


@dataclass(frozen=True, eq=False)
class Corrections:
    """For each anchor, the point of its path that the model uses."""

    dictionary: Dictionary
    intercept: Floats
    coef: Floats  # columns by anchors
    n_linear: int

    @property
    def slopes(self) -> Floats:
        """Linear inputs by anchors."""
        return self.coef[len(self.coef) - self.n_linear :]

    def predict(self, places: Floats) -> Floats:
        """Rows by anchors, without the linear inputs."""
        dictionary, coef = self._active
        if not len(coef):
            return np.tile(self.intercept, (len(places), 1))
        return Design.of(dictionary, places).matrix() @ coef + self.intercept

    @cached_property
    def _active(self) -> tuple[Dictionary, Floats]:
        columns = np.flatnonzero(self.coef[: len(self.coef) - self.n_linear].any(axis=1))
        return self.dictionary.take(columns), self.coef[columns]


def slopes_from_scale(scale_slopes: Floats, usual: Floats) -> Floats:
    """Levels by linear inputs: the slope that a quantile owes to a spread that grows linearly."""
    return np.outer(usual.clip(-4, 4), scale_slopes)
