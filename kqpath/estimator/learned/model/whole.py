"""The fitted model: y = response(location + scale * residual), unless it is wild."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from ...._types import Floats, Ints
from ....columns.covariance import chunks
from ....frames import Encoding
from ....paths.fit import Fit
from ....paths.path import Path
from .corrections import ANCHORS, slopes_from_scale
from .held_out import HeldOut
from .inputs import FACTOR, LINEAR, MISSING, NUMBER, Inputs, with_linear_columns
from .location import Location
from .monotone import Monotone
from .response import Response
from .scale import Scale
from .shape import Shape
from .wild import WildValues

# Each row's quantiles are computed at these normal scores, and interpolated between them.
_TAIL_SCORES = np.array([2.7, 3.1, 3.6, 4.2, 5.0])
_KNOTS = np.concatenate([-_TAIL_SCORES[::-1], ndtri(ANCHORS), _TAIL_SCORES])
_ANCHOR_OF_KNOT = (np.arange(len(_KNOTS)) - len(_TAIL_SCORES)).clip(0, len(ANCHORS) - 1)
# Quantiles that would cross are kept apart by this many typical deviations for each normal score.
_LEAST_GAP = 1e-4
_FIGURES = ("lam", "s", "df", "score")


@dataclass(frozen=True, eq=False)
class LearnedModel:
    """The whole conditional distribution. See `estimator.protocol.Model` for its methods.

    Attributes
    ----------
    quantiles : the levels that were asked for in the fit; no prediction depends on them
    encoding : of the linear features
    directions : for each input, 1 if the quantiles must rise with it, -1 if fall, and otherwise 0
    bandwidths : for each input, the length over which the model follows it
    exact_range : the values of y past which censoring left no exact one
    held_out : what `bootstrap` needs; None once the model is compact
    kept_figures : those of the paths' points, in a compact model
    """

    quantiles: Floats
    encoding: Encoding | None
    inputs: Inputs
    wild: WildValues
    response: Response
    location: Location
    scale: Scale
    shape: Shape
    directions: Ints
    monotone: Monotone | None
    bandwidths: Floats
    exact_range: Floats
    held_out: HeldOut | None
    kept_figures: Floats | None = None
    has_distribution: ClassVar[bool] = True

    def predict(self, codes: Floats, quantiles: ArrayLike, smooth: bool = False) -> Floats:
        """Rows by levels, which may differ by row. A value depends only on its row and level."""
        levels = np.atleast_2d(np.asarray(quantiles, dtype=np.float64))
        response = self.response.without_atoms if smooth else self.response
        out = np.empty((len(codes), levels.shape[1]))
        for block in _blocks(codes):
            knots = self._knots(codes[block])
            for part in chunks(len(knots), levels.shape[1]):
                own = levels if len(levels) == 1 else levels[block][part]
                usual = partial(self._usual_quantiles, response, knots[part])
                out[block][part] = self.wild.quantiles(own, usual, len(knots[part]))
        return out

    def cdf(self, codes: Floats, y: Floats) -> Floats:
        """The probability of y or less."""
        usual = self._scores(codes, self.response.latent_range(y).high[:, None])[:, 0]
        return ndtr(self.wild.scores(y, usual, "right"))

    def z_score(self, codes: Floats, y: Floats) -> Floats:
        """The normal score of y, which is finite. At an atom, that of the middle of its jump."""
        response = self.response
        inside = y.clip(*response.bounds)
        ends, latent = np.column_stack(response.latent_range(inside)), response.to_latent(inside)
        # A bound that is no atom has no chance of its own, and a constant y has no score.
        is_atom = np.isin(inside, response.atoms)[:, None]
        scores = self._scores(codes, np.where(is_atom | np.isfinite(ends), ends, latent[:, None]))
        usual = _middle_score(*scores.T) + (response.to_latent(y) - latent) / self.scale.typical
        return _middle_score(
            self.wild.scores(y, usual, "left"), self.wild.scores(y, usual, "right")
        )

    def compact(self) -> Self:
        """The model without its training rows."""
        shape = replace(self.shape, path_rows=None)
        return replace(self, shape=shape, held_out=None, kept_figures=self._figures)

    @property
    def paths(self) -> list[Path]:
        """One for each fitted level, followed on first use. Empty for a compact model."""
        return [path for path, _ in self._followed]

    @property
    def used_features(self) -> Ints:
        """The user's columns that have terms of their own, or weigh most in the components."""
        regression, inputs = self.location.regression, self.inputs
        is_used = ~np.isin(inputs.role, (NUMBER, MISSING))
        is_used[self.location.coordinates.owner] = True
        for term in regression.formula.terms:
            is_used[term.used_inputs(regression.coef_of(term))] = True
        linear = np.arange(0) if self.encoding is None else self.encoding.owner
        return np.union1d(linear, inputs.source[is_used & inputs.are_features])

    def bandwidths_of(self, n_features: int) -> Floats:
        lengths, own = np.full(n_features, np.inf), self.inputs.are_features
        np.minimum.at(lengths, self.inputs.source[own], self.bandwidths[own])
        return lengths

    @property
    def budgets(self) -> Floats:
        return self.selection_results["s"]

    @property
    def selection_results(self) -> dict[str, Floats]:
        """For each fitted level, the figures of its path's point."""
        shortest = np.full(len(self.quantiles), self.bandwidths.min(initial=np.inf))
        results = {"quantile": self.quantiles, "bandwidth": shortest}
        return results | dict(zip(_FIGURES, self._figures, strict=True))

    def linear_coef_at(self, quantiles: ArrayLike) -> Floats | None:
        """Levels by linear columns: the change in y for one unit of the column."""
        if self.response.is_binary:
            return None  # its quantiles jump, and the latent slopes have no unit
        levels = self.wild.usual_levels(np.atleast_2d(np.asarray(quantiles)))
        is_usual = (levels > 0) & (levels < 1)  # a wild quantile is the same everywhere
        (left,), (share,), _ = self._among_knots(np.where(is_usual, levels, 0.5))
        slopes = self._slopes[left] + share[:, None] * np.diff(self._slopes, axis=0)[left]
        response, linear = self.response, self.inputs.having(LINEAR)
        slopes *= is_usual.T * response.spread * np.ptp(response.knots) / np.ptp(response.latent)
        return (slopes / self.inputs.spread[linear])[:, np.argsort(self.inputs.source[linear])]

    @cached_property
    def _followed(self) -> list[tuple[Path, Fit]]:
        rows, dictionary = self.shape.path_rows, self.shape.corrections.dictionary
        levels = self.quantiles.tolist()
        return [rows.follow(dictionary, level, further=True) for level in levels] if rows else []

    @property
    def _figures(self) -> Floats:
        if self.kept_figures is not None:
            return self.kept_figures
        return np.transpose([(fit.lam, fit.s, fit.df, fit.loss) for _, fit in self._followed])

    @cached_property
    def _usual(self) -> Floats:
        """The residuals' quantiles at the knots."""
        return self.shape.residuals.at(_KNOTS)

    @cached_property
    def _slopes(self) -> Floats:
        """Knots by linear inputs."""
        own = slopes_from_scale(self.scale.regression.slopes, self._usual)
        own += self.shape.corrections.slopes.T[_ANCHOR_OF_KNOT]
        slopes = self.location.regression.slopes + self.scale.typical * own
        return np.where(slopes * self.directions[self.inputs.having(LINEAR)] < 0, 0.0, slopes)

    def _usual_quantiles(self, response: Response, knots: Floats, levels: Floats) -> Floats:
        """Those of y if it is not wild."""
        left, share, beyond = self._among_knots(levels)
        low, high = (np.take_along_axis(knots, left + k, axis=1) for k in (0, 1))
        return response.to_y(np.minimum(low + share * (high - low), high) + beyond)

    def _among_knots(self, levels: Floats) -> tuple[Ints, Floats, Floats]:
        """The knot to the left of each level, the share of the way on, and any latent excess."""
        usual, knots = self.shape.residuals.at(ndtri(levels)), self._usual
        inside = np.clip(usual, knots[0], knots[-1])
        left = np.minimum(knots.searchsorted(inside, side="right"), len(knots) - 1) - 1
        share = (inside - knots[left]) / (knots[left + 1] - knots[left])
        return left, share, (usual - inside) * self.scale.typical

    def _scores(self, codes: Floats, latent: Floats) -> Floats:
        """The normal scores of latent values, of which each row has some."""
        usual = np.empty(latent.shape)
        for block in _blocks(codes):
            knots, values = self._knots(codes[block])[:, None], latent[block]
            low, high = knots[..., :-1], knots[..., 1:]
            shares = (values[..., None].clip(low, high) - low) / np.where(high > low, high - low, 1)
            beyond = (values - values.clip(low[..., 0], high[..., -1])) / self.scale.typical
            usual[block] = self._usual[0] + shares @ np.diff(self._usual) + beyond
        return self.shape.residuals.score(usual)

    def _knots(self, codes: Floats) -> Floats:
        """Rows by knots: the latent quantiles, which rise."""
        X = self.inputs.read(with_linear_columns(codes, self.encoding))
        knots = self.monotone(self._curved, ndtr(_KNOTS), X) if self.monotone else self._curved(X)
        knots += X[:, self.inputs.having(LINEAR)] @ self._slopes.T
        # Where two would cross, the one nearer to the median stands.
        gaps, middle = _LEAST_GAP * self.scale.typical * _KNOTS, len(_KNOTS) // 2
        knots -= gaps
        knots[:, middle:] = np.maximum.accumulate(knots[:, middle:], axis=1)
        knots[:, middle::-1] = np.minimum.accumulate(knots[:, middle::-1], axis=1)
        return knots + gaps

    def _curved(self, X: Floats) -> Floats:
        """The latent quantiles at the knots, where the linear inputs are at their means."""
        prediction = self.location.predict(X)
        deviation, ahead = self.scale.deviations(X, prediction)
        Z = self.location.coordinates(X)[:, self.shape.chosen]
        places = np.column_stack([Z, self.scale.standard_center(prediction.center)])
        z = self._usual + self.shape.corrections.predict(places)[:, _ANCHOR_OF_KNOT]
        offsets = self.scale.multiply(z, deviation[:, None])
        # However quiet the known levels are at x, they say nothing of how far a new one lies.
        unseen = self.location.regression.variance_of_unseen(X, self.inputs.having(FACTOR))
        least = np.outer(np.sqrt(self.location.noise * unseen), _KNOTS)
        median = offsets[:, [len(_KNOTS) // 2]]
        offsets = np.where(least * (offsets - median) < least**2, median + least, offsets)
        near = np.abs(offsets - median)
        offsets += np.sign(_KNOTS) * (np.hypot(near, np.outer(ahead, _KNOTS)) - near)
        return prediction.center[:, None] + offsets


def _middle_score(low: Floats, high: Floats) -> Floats:
    """The normal score of the mean of the chances that two scores stand for."""
    side = np.where(low > -high, -1.0, 1.0)  # the lower tail keeps its digits
    middle = side * ndtri_exp(np.logaddexp(log_ndtr(side * low), log_ndtr(side * high)) - np.log(2))
    return np.where(low == high, low, middle)


def _blocks(codes: Floats) -> list[slice]:
    """Small enough to bound the memory, and large enough to give each expert many rows."""
    return chunks(len(codes), codes.shape[1] + 48, 2**21)
