"""The joint, additive and linear columns at each bandwidth, and the signs that they may take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Ints, Kernel
from ...columns.bandwidth import median_distance
from ...columns.centers import farthest_first
from ...columns.terms import Dictionary, Term
from ...paths.problem import Problem

Bandwidth = float | None

_ADDITIVE_CENTERS = 20  # one for each 5% of a feature's ranks
# Gaussians closer than this many bandwidths add pivots, but hardly any new functions.
_SPACING = 0.35
# An additive term's bandwidth, on ranks in [0, 1], when the joint bandwidth is the median distance
# between rows. Set on simulations.
_ADDITIVE_WIDTH = 0.3

_EITHER_SIGN, _POSITIVE, _NEGATIVE = (1.0, 1.0), (1.0, np.inf), (np.inf, 1.0)


class PricedDictionary(NamedTuple):
    """A dictionary, and the prices of its columns as `Problem` takes them."""

    dictionary: Dictionary
    prices: Floats | None = None

    def on(self, data: Problem) -> Problem:
        candidates = np.arange(len(self.dictionary))
        return replace(data, dictionary=self.dictionary, candidates=candidates, prices=self.prices)


@dataclass(frozen=True, eq=False)
class TermBuilder:
    """Builds the model's columns at any common bandwidth.

    Attributes
    ----------
    data : Problem
        Its rows hold the features, then their ranks if there are additive terms.
    centers : ndarray of int
        The rows that may be centres of the joint kernel; for a precomputed one, the columns.
    categorical, unpenalised : ndarray of bool
    directions : ndarray of int
        For each feature, 1 if the fit must rise with it, -1 if it must fall, and otherwise 0.
    proportions : ndarray
        Each feature's own bandwidth is the common one times this.
    thin : bool
        Whether a wide Gaussian kernel drops centres that lie close together.
    """

    kinds: tuple[str, ...]
    kernel: Kernel
    data: Problem
    centers: Ints
    categorical: np.ndarray
    unpenalised: np.ndarray
    directions: Ints
    proportions: Floats
    thin: bool

    def columns(self, bandwidth: Bandwidth) -> PricedDictionary:
        if self.kernel == "precomputed":
            return PricedDictionary(Dictionary((Term.linear(self.centers),)))
        terms = self._joint(bandwidth) if "joint" in self.kinds else []
        if "additive" in self.kinds:
            numeric = self._curved[~self.categorical[self._curved]]
            terms += [self._additive(feature, bandwidth) for feature in numeric]
        # A 0/1 column is its own additive term.
        straight = self.unpenalised | ("linear" in self.kinds)
        straight |= self.categorical & ("additive" in self.kinds)
        if straight.any():
            terms.append(Term.linear(np.flatnonzero(straight)))
        if not (self.unpenalised.any() or self.directions.any()):
            return PricedDictionary(Dictionary(tuple(terms)))
        return PricedDictionary(
            Dictionary(tuple(terms)), np.vstack(list(map(self._prices, terms))).T.copy()
        )

    @cached_property
    def _curved(self) -> Ints:
        return np.flatnonzero(~self.unpenalised)

    @cached_property
    def _median_distance(self) -> float:
        return median_distance(self.data.X[:, self._curved], self.data.sample_weight)

    def _joint(self, bandwidth: Bandwidth) -> list[Term]:
        """A kernel on the unconstrained features, and its product with a step in each other one."""
        points, free = self.data.X[self.centers], self._curved[self.directions[self._curved] == 0]
        widths = (bandwidth or self._median_distance) * self.proportions
        if self.thin and bandwidth is not None and self.kernel == "gaussian":
            scaled = points[:, self._curved] / widths[self._curved]
            points = points[np.sort(farthest_first(scaled, _ADDITIVE_CENTERS, _SPACING))]
        kernel = Term.of_kernel(self.kernel, points[:, free], bandwidth and widths[free], free)
        terms = [kernel] if len(free) else []
        for feature in np.setdiff1d(self._curved, free):
            read = np.array([feature, *free])
            scales = np.append(self.directions[feature], np.ones(len(free))) * widths[read]
            terms.append(Term("rising", read, scales, np.unique(points[:, read], axis=0)))
        return terms

    def _additive(self, feature: int, bandwidth: Bandwidth) -> Term:
        width = _ADDITIVE_WIDTH * (bandwidth / self._median_distance if bandwidth else 1.0)
        width *= self.proportions[feature]
        read = len(self.directions) + feature
        ranks = np.unique(self.data.X[:, read])
        if len(ranks) > _ADDITIVE_CENTERS:
            ranks = np.linspace(0, 1, _ADDITIVE_CENTERS)
        if direction := self.directions[feature]:
            return Term.of_kernel("rising", ranks[:, None], direction * width, [read])
        kernel = "gaussian" if callable(self.kernel) else self.kernel
        return Term.of_kernel(kernel, ranks[:, None], width, [read])

    def _prices(self, term: Term) -> Floats:
        """Columns by signs. A sum of rising columns with no negative weight rises everywhere."""
        if term.kind != "linear":
            return np.tile(_POSITIVE if term.kind == "rising" else _EITHER_SIGN, (len(term), 1))
        prices = np.array([_EITHER_SIGN, _POSITIVE, _NEGATIVE])[self.directions[term.features]]
        return np.where(self.unpenalised[term.features, None] & (prices < np.inf), 0.0, prices)
