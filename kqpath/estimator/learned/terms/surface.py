"""Interactions: a Matern kernel on all coordinates, through a few centres (Nystrom's method)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from ....columns.covariance import Covariance
from .coordinates import Coordinates
from .protocol import Key, ModelTerm, Variances

# The number of leading eigenfunctions that the regression for the scale gets.
_COARSE_COLUMNS = 120


@dataclass(frozen=True, eq=False)
class Surface(ModelTerm):
    """`rotation` turns the kernel at each centre into its eigenfunctions, the largest last.

    It `is_exact` if every training point is a centre.
    """

    coordinates: Coordinates
    covariance: Covariance
    centers: Floats
    rotation: Floats
    is_exact: bool

    @property
    def keys(self) -> list[Key]:
        return [Key("joint")]

    @property
    def spectrum(self) -> Floats:
        return np.ones((self.rotation.shape[1], 1))

    def columns(self, X: Floats) -> Floats:
        A = self.coordinates(X) * self.covariance.inverse_scales
        return self.covariance.correlation(A, self.centers) @ self.rotation

    def used_inputs(self, coef: Floats) -> Ints:
        return self.coordinates.owner

    def coarser(self, waves: int) -> Self:
        return replace(self, rotation=self.rotation[:, -_COARSE_COLUMNS:])

    def within(self, X: Floats) -> Self:
        return replace(self, coordinates=self.coordinates.within(X))

    def missed_variance(self, X: Floats, variances: Variances) -> Floats:
        """That which lies between the centres."""
        if not self.is_exact:
            return np.zeros(len(X))
        columns = self.columns(X)
        return variances[Key("joint")] * np.maximum(1 - np.vecdot(columns, columns), 0)

    def bandwidths(self, edf: float) -> tuple[Ints, Floats]:
        warps = self.coordinates.warps
        lengths = np.sqrt(3) * self.coordinates.spread / self.covariance.inverse_scales
        lengths[: len(warps)] *= [np.ptp(warp.knots) for warp in warps]
        return self.coordinates.owner, lengths
