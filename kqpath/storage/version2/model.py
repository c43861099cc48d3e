"""The default model of kqpath 0.2, which can predict but is no longer fitted.

It is y = response(location(x) + scale(x) * residual), where exact paths correct the residual's
quantiles at five anchor levels. Every function here reads a part of the saved record. The
constants belong to the format: a change to one would change what old files predict.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ..._types import Floats, Ints
from ...columns.covariance import chunks
from ...columns.design import Design
from ...columns.terms import Dictionary
from ...frames import Encoding
from ...paths import follow
from ...paths.path import Path
from ...paths.problem import Problem
from ...weighted import best_constant
from .. import dictionaries
from ..archive import Record
from .smooths import SavedLocation, deviation, slopes

_SCORES = np.linspace(-5, 5, 501)  # the normal scores at which residual quantiles are tabled
_LEAST_GAP = 1e-3  # between anchors that crossed, as a share of their usual distance
# A path ran to lam = _PENALTY standard errors or to _MOST_DF, and moved at most _MOST_SHIFT losses.
_PENALTY, _MOST_DF, _MOST_SHIFT = 0.3, 40, 1e5


@dataclass(frozen=True, eq=False)
class Version2Model:
    """An `estimator.protocol.Model`. Saving it writes `record` again."""

    record: Record
    encoding: Encoding
    has_distribution: ClassVar[bool] = True
    exact_range: ClassVar[Floats] = np.array([-np.inf, np.inf])

    @property
    def used_features(self) -> Ints:
        return np.unique(self.encoding.owner)

    def bandwidths_of(self, n_features: int) -> Floats:
        lengths = np.full(n_features, np.inf)
        np.minimum.at(lengths, self.encoding.owner, self.scales * self.encoding.column_scales)
        return lengths

    @property
    def quantiles(self) -> Floats:
        return self.record["quantiles"]

    def predict(self, codes: Floats, quantiles: ArrayLike, smooth: bool = False) -> Floats:
        """Rows by levels, which may differ by row."""
        X, levels = self.encoding.encode(codes), np.atleast_2d(np.asarray(quantiles))
        response, (fence, typical) = self.record["frame"]["response"], self._fence
        out = np.empty((len(X), levels.shape[1]))
        for part in _blocks(X):
            mean, scale, anchors = self._parts(X[part])
            left, share, beyond = self._among_anchors(levels if len(levels) == 1 else levels[part])
            low, high = (np.take_along_axis(anchors, left + k, axis=1) for k in (0, 1))
            scale = scale[:, None]
            z = np.minimum(low + share * (high - low), high) + beyond
            inside = z.clip(-fence / scale, fence / scale)
            latent = mean[:, None] + (inside * scale + (z - inside) * typical)
            out[part] = _polyline(
                latent, response["latent"], response["values"], response["slopes"]
            )
        return out.clip(*response["bounds"], out=out)

    def z_score(self, codes: Floats, y: Floats) -> Floats:
        """The normal score of y. At an atom, that of its top."""
        response, (fence, typical) = self.record["frame"]["response"], self._fence
        latent = _polyline(y, response["values"], response["latent"], 1 / response["slopes"])
        X = self.encoding.encode(codes)
        usual, knots = np.empty(len(X)), self._usual_anchors
        for part in _blocks(X):
            mean, scale, anchors = self._parts(X[part])
            residual = latent[part] - mean
            inside = residual.clip(-fence, fence)
            z = inside / scale + (residual - inside) / typical
            low, high = anchors[:, :-1], anchors[:, 1:]
            shares = (z[:, None].clip(low, high) - low) / np.where(high > low, high - low, 1)
            beyond = z - np.clip(z, anchors[:, 0], anchors[:, -1])
            usual[part] = knots[0] + shares @ np.diff(knots) + beyond
        return _polyline(usual, self.record["residuals"]["table"], _SCORES)

    def cdf(self, codes: Floats, y: Floats) -> Floats:
        floor, cap = self.record["frame"]["response"]["bounds"]
        return np.where(y >= cap, 1.0, np.where(y < floor, 0.0, ndtr(self.z_score(codes, y))))

    def compact(self) -> Self:
        """The model without the rows of its paths."""
        return replace(self, record=self.record | {"held_out": None})

    @cached_property
    def paths(self) -> list[Path]:
        """One for each fitted level, followed again on first use. Empty for a compact model."""
        if (rows := self.record["held_out"]) is None:
            return []
        return [_path(rows, self._dictionary, level) for level in self.quantiles.tolist()]

    @property
    def scales(self) -> Floats:
        """For each encoded column, the Matern bandwidth, averaged over its bend."""
        frame = self.record["frame"]
        features, curved = frame["features"], frame["curved"]
        rates = self.record["location"]["broad"]["covariance"]["rates"]
        scales = np.full(len(curved) + len(frame["linear"]), np.inf)
        scales[curved] = (np.sqrt(3) * features["span"] * features["spread"] / rates)[: len(curved)]
        return scales

    @property
    def budgets(self) -> Floats:
        return self.selection_results["s"]

    @property
    def selection_results(self) -> dict[str, Floats]:
        """For each fitted level, the figures of its path's point; interpolated between anchors."""
        levels, figures = (self.record["corrections"][name] for name in ("levels", "figures"))
        columns = (np.interp(self.quantiles, levels, row) for row in figures)
        bandwidth = np.full(len(self.quantiles), self.scales.min())
        results = {"quantile": self.quantiles, "bandwidth": bandwidth}
        return results | dict(zip(("lam", "s", "df", "score"), columns, strict=True))

    def linear_coef_at(self, quantiles: ArrayLike) -> Floats:
        """Levels by linear columns: the change in y for one unit of the column."""
        frame, coef = self.record["frame"], self.record["corrections"]["coef"]
        left, share, _ = self._among_anchors(quantiles)
        own = coef[len(coef) - len(frame["linear"]) :].T
        total = own[left] + share[:, None] * (own[left + 1] - own[left])
        total += slopes(self.record["location"]["broad"])
        return total * frame["response"]["slopes"][0] / frame["linear_spread"]

    @property
    def _fence(self) -> tuple[float, float]:
        """The size past which a residual is in a typical scale, not the local one; that scale."""
        return self.record["standardiser"]["fence"], self.record["standardiser"]["typical"]

    @cached_property
    def _dictionary(self) -> Dictionary:
        return dictionaries.decode(self.record["corrections"]["dictionary"], None)

    @cached_property
    def _location(self) -> SavedLocation:
        saved = self.record["location"]
        return SavedLocation(saved, saved["experts"] and _unpack(saved["experts"]["Z"]))

    @cached_property
    def _usual_anchors(self) -> Floats:
        return _residual_at(self.record["residuals"], self.record["corrections"]["levels"])

    def _among_anchors(self, quantiles: ArrayLike) -> tuple[Ints, Floats, Floats]:
        """The anchor to the left of each level, the share of the way on, and any excess."""
        usual, knots = _residual_at(self.record["residuals"], quantiles), self._usual_anchors
        inside = np.clip(usual, knots[0], knots[-1])
        left = np.minimum(knots.searchsorted(inside, side="right"), len(knots) - 1) - 1
        return left, (inside - knots[left]) / (knots[left + 1] - knots[left]), usual - inside

    def _parts(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """The latent mean and scale, and the residual's rising quantiles at the anchors."""
        frame, location = self.record["frame"], self.record["location"]
        linear = (X[:, frame["linear"]] - frame["linear_mean"]) / frame["linear_spread"]
        curved = X[:, frame["curved"]] if len(frame["curved"]) else np.zeros((len(X), 1))
        Z = _warped(frame["features"], curved)
        level, variance, added = self._location.predict(Z)
        Z, near = Z.clip(location["low"], location["high"]), level.clip(*self.record["level_range"])
        scale = deviation(self.record["scale"], np.column_stack([Z, near]), variance, added)
        shifts = self._corrections(np.column_stack([Z, np.tanh(near / 2), linear / scale[:, None]]))
        anchors = np.sort(self._usual_anchors + shifts, axis=1)
        steps = np.maximum(np.diff(anchors), _LEAST_GAP * np.diff(self._usual_anchors))
        anchors[:, 1:] = anchors[:, :1] + steps.cumsum(axis=1)
        return level + linear @ slopes(location["broad"]), scale, anchors

    def _corrections(self, rows: Floats) -> Floats:
        saved = self.record["corrections"]
        active = np.flatnonzero(saved["coef"].any(axis=1))
        matrix = Design.of(self._dictionary.take(active), rows).matrix()
        return matrix @ saved["coef"][active] + saved["intercept"]


def _blocks(X: Floats) -> list[slice]:
    return chunks(len(X), X.shape[1] + 16, 2**21)


def _polyline(x: Floats, knots: Floats, values: Floats, ends: ArrayLike = (1.0, 1.0)) -> Floats:
    """Linear interpolation, which goes on at the slopes `ends` beyond the knots."""
    first, last = np.asarray(ends)
    below, above = np.minimum(x - knots[0], 0), np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + first * below + last * above


def _residual_at(residuals: Record, levels: ArrayLike) -> Floats:
    return _polyline(ndtri(np.asarray(levels, dtype=np.float64)), _SCORES, residuals["table"])


def _warped(features: Record, X: Floats) -> Floats:
    """Within its range, a column is magnified around a focus and bent towards a logarithm."""
    shares, bent = (X - features["low"]) / features["span"], np.flatnonzero(features["curvature"])
    inside = magnified = shares[:, bent].clip(0, 1)
    if len(features["focus"]):
        place, width = features["focus"]
        low, high = np.arcsinh((np.array([0, 1]) - place) / width)
        magnified = ((np.arcsinh((inside - place) / width) - low) / (high - low)).clip(0, 1)
    curvature = features["curvature"][bent]
    curvature = np.where(np.abs(curvature) < 1e-9, 1e-9, curvature)
    shares[:, bent] += np.log1p(np.expm1(curvature) * magnified) / curvature - inside
    return (shares - features["mean"]) / features["spread"]


def _path(rows: Record, dictionary: Dictionary, level: float) -> Path:
    """Of the held-out, standardised residuals. Its last `n_free` columns are unpenalised."""
    X, weights = _unpack(rows["places"]).astype(np.float64), rows["weights"]
    y = rows["z"] - _residual_at(rows["residuals"], [level])
    best, loss = best_constant(y, level, weights)
    y -= best - np.clip(best, -_MOST_SHIFT * loss, _MOST_SHIFT * loss)
    columns = np.arange(len(dictionary))
    prices = np.ones((2, 1)) * (columns < len(columns) - rows["n_free"])
    problem = Problem(X, y, weights, level, False, dictionary, columns, prices=prices)
    lam = float(_PENALTY * np.sqrt(level * (1 - level) / rows["size"]))
    return follow(problem).run(max_df=rows["n_free"] + min(_MOST_DF, len(y) // 4 + 1), min_lam=lam)


def _unpack(packed: Record) -> np.ndarray:
    """A matrix whose columns of two values were stored as bits."""
    rest, is_binary = packed["rest"], packed["is_binary"]
    is_high = np.unpackbits(packed["bits"], axis=0, count=len(rest))
    table = np.empty((len(rest), len(is_binary)), dtype=rest.dtype)
    table[:, is_binary] = np.where(is_high, packed["high"][is_binary], packed["low"][is_binary])
    table[:, ~is_binary] = rest
    return table
