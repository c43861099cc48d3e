"""The columns that a model may use: kernels at centres, or features as they are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats, Ints, Kernel, KernelFunction

RADIAL_KERNELS = ("gaussian", "laplacian", "matern")

_SHARED_INDICATORS = 32  # two sets of them tell the square of this many levels apart


@dataclass(frozen=True, eq=False)
class Term:
    """A group of columns of one kind.

    With z = (x[features] - centre) / scales, and d the length of z, the kinds are

        "gaussian"   exp(-d^2 / 2)
        "laplacian"  exp(-d)
        "matern"     (1 + sqrt(3) d) exp(-sqrt(3) d)
        "rising"     z[0] / sqrt(1 + z[0]^2), times the Gaussian of z[1:]
        "function"   function(x[features], centre)
        "linear"     one column for each feature, as it is

    Attributes
    ----------
    features : ndarray of int
        The columns of X that the term reads.
    scales : ndarray
        One for each feature. The last two kinds do not use them.
    centers : ndarray of shape (n_columns, n_features)
        Of width 0 for a linear term.
    is_factor : ndarray of bool, optional
        For a radial kernel, the features that number the levels of a factor. Unequal levels are
        sqrt(2) apart, as their indicator columns would be.
    """

    kind: str
    features: Ints
    scales: Floats
    centers: Floats
    function: KernelFunction | None = None
    is_factor: np.ndarray | None = None

    @classmethod
    def of_kernel(
        cls,
        kernel: Kernel,
        centers: Floats,
        scales: ArrayLike | None = None,
        features: ArrayLike | None = None,
    ) -> Self:
        """A named kernel or a function. By default it reads the first features, at scale 1."""
        width = centers.shape[1]
        read = np.arange(width) if features is None else np.asarray(features, dtype=np.int64)
        each = np.ones(width) * (1.0 if scales is None else np.asarray(scales, dtype=np.float64))
        if callable(kernel):
            return cls("function", read, each, centers, kernel)
        return cls(kernel, read, each, centers)

    @classmethod
    def linear(cls, features: ArrayLike) -> Self:
        read = np.asarray(features, dtype=np.int64)
        return cls("linear", read, np.ones(len(read)), np.empty((len(read), 0)))

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def width(self) -> int:
        """The number of features in a centre."""
        return self.centers.shape[1]

    @property
    def is_radial(self) -> bool:
        return self.kind in RADIAL_KERNELS

    def take(self, columns: Ints) -> Self:
        if self.kind == "linear":
            return self.linear(self.features[columns])
        return replace(self, centers=self.centers[columns])


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Terms side by side. `Design.of(dictionary, X)` is their matrix on the rows of X."""

    terms: tuple[Term, ...]

    def __len__(self) -> int:
        return sum(map(len, self.terms))

    @property
    def bounds(self) -> Ints:
        """Term t owns the columns bounds[t]:bounds[t + 1]."""
        return np.cumsum([0, *map(len, self.terms)], dtype=np.int64)

    def take(self, columns: Ints) -> Self:
        """The dictionary of the given columns, which must be in rising order."""
        bounds = self.bounds
        parts = np.split(columns, np.searchsorted(columns, bounds[1:-1]))
        pieces = zip(self.terms, parts, bounds[:-1], strict=True)
        return type(self)(tuple(term.take(part - first) for term, part, first in pieces))


def euclidean(points: Floats, is_factor: np.ndarray | None) -> tuple[Floats, Ints]:
    """Columns in which rows are as far apart as a kernel takes them, and the feature of each.

    A factor has an indicator for each level. Many levels instead share two sets of indicators, in
    which all pairs are sqrt(2) apart but for the few that share one, which are 1 apart.
    """
    if is_factor is None:
        return points, np.arange(points.shape[1])
    pairs = zip(points.T, is_factor, strict=True)
    parts = [_indicators(x.astype(np.int64)) if is_coded else x[:, None] for x, is_coded in pairs]
    return np.hstack(parts), np.arange(len(parts)).repeat([part.shape[1] for part in parts])


def _indicators(codes: Ints) -> Floats:
    if (count := codes.max() + 1) <= 2 * _SHARED_INDICATORS:
        return np.eye(count)[codes]
    each, lap = np.eye(_SHARED_INDICATORS) / 2**0.5, codes // _SHARED_INDICATORS
    return np.hstack([each.take(own, axis=0, mode="wrap") for own in (codes, codes + lap)])


def call_kernel(kernel: KernelFunction, X: Floats, centers: Floats) -> Floats:
    """The checked matrix of a user's kernel function."""
    matrix = np.asarray(kernel(X, centers), dtype=np.float64)
    if matrix.shape != (len(X), len(centers)):
        raise ValueError(
            f"kernel returned shape {matrix.shape} for {len(X)} rows and {len(centers)} centres; "
            f"it must return shape {(len(X), len(centers))}"
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(
            f"kernel returned {matrix[row, column]} between the row {X[row]} and the centre "
            f"{centers[column]}; its values must be finite"
        )
    return matrix
