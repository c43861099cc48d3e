"""The columns that a model may use: kernels at centres, or features as they are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._types import Floats, Ints, Kernel

RADIAL_KERNELS = ("gaussian", "laplacian")


@dataclass(frozen=True, eq=False)
class Term:
    """A group of columns of one kind.

    Attributes
    ----------
    kernel : "gaussian", "laplacian", "precomputed" or callable
    centers : ndarray of shape (n_columns, n_features_read)
        The kernel's centres. For "precomputed", whose columns are features of X as they are,
        the indices of those features, of shape (n_columns,).
    bandwidth : float or None
        For the two built-in kernels.
    first_feature : int
        The kernel reads X[:, first_feature : first_feature + n_features_read].
    """

    kernel: Kernel
    centers: np.ndarray
    bandwidth: float | None = None
    first_feature: int = 0

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def width(self) -> int:
        """The number of features that the kernel reads."""
        return self.centers.shape[1] if self.centers.ndim == 2 else 0

    @property
    def is_radial(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel in RADIAL_KERNELS

    @property
    def decay(self) -> float:
        """The factor on the (squared) distance in a built-in kernel's exponent."""
        if self.bandwidth is None:
            return 0.0
        return 1 / self.bandwidth if self.kernel == "laplacian" else 0.5 / self.bandwidth**2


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
        terms = (
            replace(term, centers=term.centers[part - first])
            for term, part, first in zip(self.terms, parts, bounds[:-1], strict=True)
        )
        return type(self)(tuple(terms))


def call_kernel(kernel: Kernel, X: Floats, centers: Floats) -> Floats:
    """The checked matrix of a user's kernel function."""
    assert callable(kernel)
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
