"""The fitted model: y = response(location + scale * residual), at any level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..._types import Floats, Ints
from ...paths.path import Path
from .corrections import Corrections, HeldOut, describe_places
from .frame import Frame
from .kernel import chunks
from .location import Location
from .residuals import Residuals, Standardiser
from .scale import Scale

# Anchors that cross are sorted, and then kept apart by this share of their usual distance.
_LEAST_GAP = 1e-3


@dataclass(frozen=True, eq=False)
class LearnedModel:
    """The whole conditional distribution.

    Attributes
    ----------
    quantiles : the levels that were asked for in the fit
    level_range : the least and greatest held-out location, without the linear terms
    held_out : the paths' rows, or None once the model is compact
    """

    quantiles: Floats
    frame: Frame
    location: Location
    level_range: Floats
    scale: Scale
    standardiser: Standardiser
    residuals: Residuals
    corrections: Corrections
    held_out: HeldOut | None

    def predict(self, X: Floats, quantiles: ArrayLike) -> Floats:
        """Rows by levels. A value depends only on its own row and level, and rises with it."""
        usual = self.residuals.at(ndtri(np.asarray(quantiles, dtype=np.float64)))
        left, share, beyond = self._among_anchors(usual)
        out = np.empty((len(X), len(usual)))
        for part in _blocks(X):
            mean, deviation, anchors = self._parts(X[part])
            low, high = anchors[:, left], anchors[:, left + 1]
            z = np.minimum(low + share * (high - low), high) + beyond
            u = mean[:, None] + self.standardiser.multiply(z, deviation[:, None])
            out[part] = self.frame.response.to_response(u)
        return out

    def z_score(self, X: Floats, y: Floats) -> Floats:
        """The normal score of y: finite, and strictly rising in y. At an atom, that of its top."""
        out, knots = np.empty(len(X)), self._usual_anchors
        for part in _blocks(X):
            mean, deviation, anchors = self._parts(X[part])
            z = self.standardiser.divide(self.frame.response.to_latent(y[part]) - mean, deviation)
            low, high = anchors[:, :-1], anchors[:, 1:]
            shares = (z[:, None].clip(low, high) - low) / np.where(high > low, high - low, 1)
            beyond = z - np.clip(z, anchors[:, 0], anchors[:, -1])
            out[part] = self.residuals.score(knots[0] + shares @ np.diff(knots) + beyond)
        return out

    def cdf(self, X: Floats, y: Floats) -> Floats:
        """The probability of y or less."""
        floor, cap = self.frame.response.bounds
        return np.where(y >= cap, 1.0, np.where(y < floor, 0.0, ndtr(self.z_score(X, y))))

    def compact(self) -> Self:
        """The model without its paths."""
        return replace(self, held_out=None)

    @cached_property
    def paths(self) -> list[Path]:
        """One for each fitted level, followed again on first use. Empty for a compact model."""
        if self.held_out is None:
            return []
        return [self.held_out.path(self.corrections.dictionary, q) for q in self.quantiles.tolist()]

    @property
    def scales(self) -> Floats:
        """For each column of X, the Matern bandwidth, averaged over its bend."""
        frame, features = self.frame, self.frame.features
        scales = np.full(len(frame.curved) + len(frame.linear), np.inf)
        rates = self.location.broad.covariance.rates
        lengths = np.sqrt(3) * features.span * features.spread / rates
        scales[frame.curved] = lengths[: len(frame.curved)]
        return scales

    @property
    def budgets(self) -> Floats:
        return self.selection_results["s"]

    @property
    def selection_results(self) -> dict[str, Floats]:
        """For each fitted level, the figures of its path's point; interpolated between anchors."""
        corrections, count = self.corrections, len(self.quantiles)
        figures = (
            np.interp(self.quantiles, corrections.levels, row) for row in corrections.figures
        )
        results = {"quantile": self.quantiles, "bandwidth": np.full(count, self.scales.min())}
        return results | dict(zip(("lam", "s", "df", "score"), figures, strict=True))

    def linear_coef_at(self, quantiles: ArrayLike) -> Floats:
        """Levels by linear columns: the change in y for one unit of the column."""
        frame = self.frame
        left, share, _ = self._among_anchors(self.residuals.at(ndtri(np.asarray(quantiles))))
        own = self.corrections.coef[len(self.corrections.coef) - len(frame.linear) :].T
        slopes = own[left] + share[:, None] * (own[left + 1] - own[left])
        slopes += self.location.broad.slopes
        return slopes * frame.response.slopes[0] / frame.linear_spread

    @cached_property
    def _usual_anchors(self) -> Floats:
        return self.residuals.at(ndtri(self.corrections.levels))

    def _among_anchors(self, usual: Floats) -> tuple[Ints, Floats, Floats]:
        """The anchor to the left of each residual, the share of the way on, and any excess."""
        knots = self._usual_anchors
        inside = np.clip(usual, knots[0], knots[-1])
        left = np.minimum(knots.searchsorted(inside, side="right"), len(knots) - 1) - 1
        return left, (inside - knots[left]) / (knots[left + 1] - knots[left]), usual - inside

    def _parts(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """The latent mean and deviation, and the residual's rising quantiles at the anchors."""
        Z, free = self.frame.split(X)
        level, variance, added = self.location.predict(Z)
        Z, near = self.location.inside(Z), level.clip(*self.level_range)
        deviation = self.scale.deviation(np.column_stack([Z, near]), variance, added)
        places = describe_places(Z, near, free, deviation)
        anchors = np.sort(self._usual_anchors + self.corrections.predict(places), axis=1)
        steps = np.maximum(np.diff(anchors), _LEAST_GAP * np.diff(self._usual_anchors))
        anchors[:, 1:] = anchors[:, :1] + steps.cumsum(axis=1)
        return level + free @ self.location.broad.slopes, deviation, anchors


def _blocks(X: Floats) -> list[slice]:
    """Small enough to bound the memory, and large enough to give each expert many rows."""
    return chunks(len(X), X.shape[1] + 16, 2**21)
