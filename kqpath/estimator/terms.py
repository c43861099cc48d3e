"""The dictionary of joint, additive and linear columns at each bandwidth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from .._types import Floats, Kernel
from ..columns.geometry import farthest_first, median_distance
from ..columns.terms import Dictionary, Term

KINDS = ("joint", "additive", "linear")

MOST_AUTO_CENTERS = 500
_FEWEST_AUTO_CENTERS = 24
# Gaussians closer than this many bandwidths add pivots, but hardly any new functions.
_CENTER_SPACING = 0.35
_ADDITIVE_CENTERS = 20
# On ranks in [0, 1], at a joint bandwidth of the median distance.
_ADDITIVE_WIDTH = 0.3


@dataclass(frozen=True, eq=False)
class Terms:
    """The kinds of column in a model, over distinct rows of transformed features.

    Attributes
    ----------
    rows : ndarray
        The standardised features, then their ranks if there are additive terms.
    centers : ndarray
        The points that may be centres of the joint kernel, as `Term` takes them.
    thin : bool
        Whether a wide kernel takes only as many of those centres as it can tell apart.
    """

    kinds: tuple[str, ...]
    kernel: Kernel
    n_features: int
    rows: Floats
    weights: Floats
    centers: np.ndarray
    thin: bool = False

    @cached_property
    def median_distance(self) -> float:
        return median_distance(self.rows[:, : self.n_features], self.weights)

    @cached_property
    def center_spacing(self) -> float:
        """The median distance from a centre to the next."""
        distances = cdist(self.centers[:: len(self.centers) // 100 + 1], self.centers)
        return float(np.median(np.where(distances > 0, distances, np.inf).min(axis=1)))

    def dictionary(self, bandwidth: float | None) -> Dictionary:
        terms = []
        if "joint" in self.kinds:
            terms.append(self._joint(bandwidth))
        if "additive" in self.kinds:
            terms += [self._additive(feature, bandwidth) for feature in range(self.n_features)]
        if "linear" in self.kinds:
            terms.append(Term.linear(np.arange(self.n_features)))
        return Dictionary(tuple(terms))

    def _joint(self, bandwidth: float | None) -> Term:
        if bandwidth is not None and self.thin and self.kernel == "gaussian":
            kept = farthest_first(self.centers, _FEWEST_AUTO_CENTERS, _CENTER_SPACING * bandwidth)
            return Term.of_kernel(self.kernel, self.centers[np.sort(kept)], bandwidth)
        if self.kernel == "precomputed":
            return Term.linear(self.centers)
        return Term.of_kernel(self.kernel, self.centers, bandwidth)

    def _additive(self, feature: int, bandwidth: float | None) -> Term:
        width = _ADDITIVE_WIDTH * (bandwidth / self.median_distance if bandwidth else 1.0)
        ranks = np.unique(self.rows[:, self.n_features + feature])
        if len(ranks) > _ADDITIVE_CENTERS:
            ranks = np.linspace(0, 1, _ADDITIVE_CENTERS)
        kernel = "gaussian" if callable(self.kernel) else self.kernel
        return Term.of_kernel(kernel, ranks[:, None], width, [self.n_features + feature])
