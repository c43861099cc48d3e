"""The joint, additive and linear columns at each bandwidth, and the signs that they may take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..._types import Floats, Ints, Kernel
from ...columns.bandwidth import median_distance
from ...columns.centers import farthest_first
from ...columns.terms import Dictionary, Term
from ...paths.problem import Problem

Bandwidth = float | None

_ADDITIVE_CENTERS = 20  # one for each 5% of a feature's ranks
# Gaussians closer than this many bandwidths add pivots, but hardly any new functions.
_SPACING = 0.35
# On ranks in [0, 1], at a joint bandwidth of the median distance. Set on simulations.
_ADDITIVE_WIDTH = 0.3
# Bandwidths are the median distance times one of these powers of 2.
_POWERS = np.arange(5, -13, -1)
_FIRST_POWERS = (1, -1, -3)

_EITHER_SIGN, _POSITIVE, _NEGATIVE = (1.0, 1.0), (1.0, np.inf), (np.inf, 1.0)


class Columns(NamedTuple):
    """A dictionary, and the prices of its columns as `Problem` takes them."""

    dictionary: Dictionary
    prices: Floats | None = None

    def on(self, data: Problem) -> Problem:
        candidates = np.arange(len(self.dictionary))
        return replace(data, dictionary=self.dictionary, candidates=candidates, prices=self.prices)


@dataclass(frozen=True, eq=False)
class Terms:
    """The kinds of column in a model.

    Attributes
    ----------
    data : Problem
        Its rows hold the features, then their ranks if there are additive terms.
    centers : ndarray of int
        The rows that may be centres of the joint kernel; for a precomputed one, the columns.
    categorical, unpenalised : ndarray of bool
    directions : ndarray of int
        For each feature, 1 if the fit must rise with it, -1 if it must fall, and otherwise 0.
    thin : bool
        Whether a wide kernel takes only as many centres as it can tell apart.
    """

    kinds: tuple[str, ...]
    kernel: Kernel
    data: Problem
    centers: Ints
    categorical: np.ndarray
    unpenalised: np.ndarray
    directions: Ints
    thin: bool

    @cached_property
    def grid(self) -> list[float]:
        """All the automatic bandwidths, from the widest."""
        return (self._unit * 2.0**_POWERS).tolist()

    def first_bandwidths(self) -> list[float]:
        """Every other one, as far as the centres resolve: a fast wave is noise to a wide kernel."""
        points = self.data.X[self.centers][:, self._curved]
        distances = cdist(points[:: len(points) // 100 + 1], points)
        spacing = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
        probes = (_FIRST_POWERS[-1] > _POWERS) & (_POWERS % 2 == 1) & (self.grid > 2 * spacing)
        return np.array(self.grid)[probes | np.isin(_POWERS, _FIRST_POWERS)].tolist()

    def columns(self, bandwidth: Bandwidth) -> Columns:
        if self.kernel == "precomputed":
            return Columns(Dictionary((Term.linear(self.centers),)))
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
            return Columns(Dictionary(tuple(terms)))
        return Columns(Dictionary(tuple(terms)), np.vstack(list(map(self._prices, terms))).T.copy())

    @cached_property
    def _curved(self) -> Ints:
        return np.flatnonzero(~self.unpenalised)

    @cached_property
    def _unit(self) -> float:
        return median_distance(self.data.X[:, self._curved], self.data.sample_weight)

    def _joint(self, bandwidth: Bandwidth) -> list[Term]:
        """A kernel on the unconstrained features, and its product with a step in each other one."""
        points, free = self.data.X[self.centers], self._curved[self.directions[self._curved] == 0]
        if self.thin and bandwidth is not None and self.kernel == "gaussian":
            kept = farthest_first(points[:, self._curved], _ADDITIVE_CENTERS, _SPACING * bandwidth)
            points = points[np.sort(kept)]
        terms = [Term.of_kernel(self.kernel, points[:, free], bandwidth, free)] if len(free) else []
        for feature in np.setdiff1d(self._curved, free):
            read = np.array([feature, *free])
            scales = np.append(self.directions[feature], np.ones(len(free)))
            scales *= bandwidth or self._unit
            terms.append(Term("rising", read, scales, np.unique(points[:, read], axis=0)))
        return terms

    def _additive(self, feature: int, bandwidth: Bandwidth) -> Term:
        width = _ADDITIVE_WIDTH * (bandwidth / self._unit if bandwidth else 1.0)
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
