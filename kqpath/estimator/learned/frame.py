"""The scales on which the model works, learned together with its broad covariance."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...weighted import median_and_spread
from .kernel import Covariance
from .response import ResponseMap, has_atoms
from .rows import Rows, moments, rounded
from .screening import first_rates, tame_range, weights_within
from .tuning import learn_broad, refocus
from .warps import FeatureMap


class Latent(NamedTuple):
    """Training rows on the model's scales. Rows with a wild y have all but no weight."""

    Z: Floats  # the kernel's features
    free: Floats  # the columns with unpenalised slopes
    u: Floats
    weights: Floats

    def take(self, rows: Ints) -> "Latent":
        return Latent(*(values[rows] for values in self))


@dataclass(frozen=True, eq=False)
class Frame:
    """Maps from X and y to the model's scales.

    Attributes
    ----------
    curved, linear : the columns of X that enter the kernel, and those with free slopes
    tame_range : outside it, a y is wild
    """

    curved: Ints
    linear: Ints
    features: FeatureMap
    linear_mean: Floats
    linear_spread: Floats
    response: ResponseMap
    tame_range: Floats

    @classmethod
    def learn(
        cls, rows: Rows, owner: Ints, categorical: np.ndarray, linear: Ints
    ) -> tuple[Self, Covariance, Ints]:
        """The frame, the broad covariance, and for each column of Z the number of its rate."""
        curved = np.setdiff1d(np.arange(len(owner)), linear)
        X, categorical = _columns(rows.X, curved), _columns(categorical, curved)
        groups = np.unique(2 * _columns(owner, curved) + categorical, return_inverse=True)[1]
        linear_mean, linear_spread = moments(rows.X[:, linear], rows.weights)
        free = (rows.X[:, linear] - linear_mean) / linear_spread
        center, spread = median_and_spread(rows.y, rows.weights)
        y = rounded((rows.y - center) / spread)

        Z = FeatureMap.of(X, rows.weights, np.zeros(X.shape[1]), categorical)(X)
        rates = first_rates(Z, y, rows.weights, groups)
        low, high = tame_range(np.column_stack([Z * np.exp(rates)[groups], free]), y, rows.weights)
        tame_y = rows.y[(y >= low) & (y <= high)]
        limits = np.array([tame_y.min(), tame_y.max()])
        weights, y = weights_within(limits, rows.y, rows.weights), np.clip(y, low, high)

        learn = partial(learn_broad, X, free, y, weights, groups, categorical, rates)
        shape = learn()
        # A curve that is flat along a pile of y still has quantiles that move there.
        if X.shape[1] == 1 and shape.features.curvature.any() and not has_atoms(y, weights):
            shape = refocus(shape, learn, X, free, y, weights)
        broad, features, y_bend, _ = shape
        response = _response(rows, limits, y_bend, has_slopes=len(linear) > 0)
        frame = cls(curved, linear, features, linear_mean, linear_spread, response, limits)
        return frame, broad, groups

    def is_tame(self, y: Floats) -> np.ndarray:
        return y == y.clip(*self.tame_range)

    def with_bend(self, rows: Rows, curvature: float) -> Self:
        return replace(self, response=_response(rows, self.tame_range, curvature, has_slopes=False))

    def split(self, X: Floats) -> tuple[Floats, Floats]:
        """The kernel's features Z, and the columns with free slopes."""
        free = (X[:, self.linear] - self.linear_mean) / self.linear_spread
        return self.features(_columns(X, self.curved)), free

    def latent(self, rows: Rows) -> Latent:
        Z, free = self.split(rows.X)
        u = np.mean(self.response.interval(np.clip(rows.y, *self.tame_range)), axis=0)
        weights = weights_within(self.tame_range, rows.y, rows.weights)
        # The experts keep their rows in single precision.
        return Latent(Z.astype(np.float32).astype(np.float64), free, rounded(u), weights)


def _response(rows: Rows, limits: Floats, curvature: float, has_slopes: bool) -> ResponseMap:
    """A slope in y needs a straight map, and must be free to extrapolate."""
    weights = weights_within(limits, rows.y, rows.weights)
    response = ResponseMap.smooth(np.clip(rows.y, *limits), weights, curvature)
    return response if has_slopes else response.with_atoms(rows.y, rows.weights)


def _columns(values: np.ndarray, chosen: Ints) -> np.ndarray:
    """A kernel needs one column, if only of zeros."""
    return values[..., chosen] if len(chosen) else np.zeros_like(values[..., :1])
