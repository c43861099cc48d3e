"""The covariance of a Gaussian process, and the dense algebra that goes with it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from .._types import Floats

# Entries of the temporary matrices that are worked on at once: they then stay in the cache.
_CHUNK_ENTRIES = 2**16
# More than the rounding of a squared distance, so that equal rows are exactly 0 apart.
_CANCELLATION = 1e-13
# Shares of a diagonal that are added to it in turn, until a factorisation succeeds.
_JITTERS = np.logspace(-12, 0, 7)
# Up to this size, halving a triangular matrix costs more in calls than it saves.
_SMALL_TRIANGLE = 64


@dataclass(frozen=True, eq=False)
class Covariance:
    """signal * correlation(r) + linear * a'b, and noise / weight for a row.

    a and b are two rows times `inverse_scales`, and r is their distance. The correlation is
    (1 + smoothness * r) exp(-r), which is the Laplacian at 0 and Matern 3/2 at 1. An infinite
    smoothness stands for the Gaussian, exp(-r^2 / 2).
    """

    inverse_scales: Floats
    signal: float
    linear: float
    noise: float
    smoothness: float

    def correlation(self, A: Floats, B: Floats) -> Floats:
        """Between rows that are already scaled."""
        return self.at(distances(A, B))

    def at(self, r: Floats) -> Floats:
        """The correlation at these distances, which are overwritten."""
        for part in chunks(len(r), r[:1].size):
            if self.smoothness == np.inf:
                r[part] = np.exp(-(r[part] ** 2) / 2)
                continue
            decay = np.exp(-r[part])
            r[part] *= self.smoothness
            r[part] += 1
            r[part] *= decay
        return r


def distances(A: Floats, B: Floats, out: Floats | None = None) -> Floats:
    squared = squared_distances(A, B, out)
    return np.sqrt(squared, out=squared)


def squared_distances(A: Floats, B: Floats, out: Floats | None = None) -> Floats:
    """By one matrix product. With hundreds of columns that is many times faster than cdist."""
    left, right = np.ones((len(A), A.shape[1] + 2)), np.ones((len(B), B.shape[1] + 2))
    left[:, 2:], right[:, 2:] = A, -2 * B
    left[:, 0], right[:, 1] = np.einsum("ij,ij->i", A, A), np.einsum("ij,ij->i", B, B)
    left[:, 0] *= 1 - _CANCELLATION
    squared = np.matmul(left, right.T, out=out)
    return squared.clip(0, np.inf, out=squared)


def chunks(length: int, width: int, entries: int = _CHUNK_ENTRIES) -> list[slice]:
    """Slices of the rows of a matrix, each with about `entries` entries."""
    size = max(entries // max(width, 1), 1)
    return [slice(start, start + size) for start in range(0, length, size)]


def cholesky(matrix: Floats) -> Floats:
    """The lower factor, with as little more on the diagonal as makes up for rounding."""
    diagonal = matrix.diagonal().copy()
    for jitter in _JITTERS:
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
        factor, failed = dpotrf(matrix.T, lower=1, clean=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("a covariance matrix is not positive definite")


def inverse_factor(matrix: Floats) -> Floats:
    """The upper triangular R with R R' equal to the matrix's inverse."""
    return _invert_lower(cholesky(matrix)).T


def _invert_lower(L: Floats) -> Floats:
    """In place, by halves. Matrix products then do the work, at twice the speed of dtrtri."""
    if len(L) <= _SMALL_TRIANGLE:
        L[:] = dtrtri(L, lower=1)[0]
        return L
    half = len(L) // 2
    first, second = _invert_lower(L[:half, :half]), _invert_lower(L[half:, half:])
    L[half:, :half] = -(second @ L[half:, :half]) @ first
    return L
