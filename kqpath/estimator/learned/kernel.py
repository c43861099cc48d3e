"""The covariance of a smooth: Matern in scaled features, plus a linear part and noise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ..._types import Floats

# Entries of the temporary matrices that are worked on at once: they then stay in the cache.
_CHUNK_ENTRIES = 2**16
# More than the rounding of a squared distance, so that equal rows are exactly 0 apart.
_CANCELLATION = 1e-13
# Columns of a triangle that are multiplied at once. Narrower bands skip more, but run slower.
_BAND = 32
# Shares of a diagonal that are added to it in turn, until a factorisation succeeds.
_JITTERS = np.logspace(-10, 0, 6)

FREE_VARIANCE = 1e4
"""The prior variance of a slope that is as good as unpenalised."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """signal * (1 + smoothness * r) exp(-r) + linear * a'b + 1, and noise / weight for a row.

    a and b are the features times `rates`, and r is their distance. A smoothness of 1 is Matern
    3/2, and 0 is the Laplacian.
    """

    rates: Floats
    signal: float
    linear: float
    noise: float
    smoothness: float

    def times(self, factor: float) -> Self:
        signal, linear, noise = factor * self.signal, factor * self.linear, factor * self.noise
        return replace(self, signal=signal, linear=linear, noise=noise)

    def correlation(self, A: Floats, B: Floats) -> Floats:
        """The Matern factor between rows that are already scaled."""
        return self.at(distances(A, B))

    def at(self, r: Floats) -> Floats:
        """The Matern factor at these distances, which are overwritten."""
        for part in chunks(len(r), r[:1].size):
            decay = np.exp(-r[part])
            r[part] *= self.smoothness
            r[part] += 1
            r[part] *= decay
        return r


def distances(A: Floats, B: Floats, out: Floats | None = None) -> Floats:
    """By one matrix product. With hundreds of columns that is many times faster than cdist."""
    left, right = np.ones((len(A), A.shape[1] + 2)), np.ones((len(B), B.shape[1] + 2))
    left[:, 2:], right[:, 2:] = A, -2 * B
    left[:, 0], right[:, 1] = np.einsum("ij,ij->i", A, A), np.einsum("ij,ij->i", B, B)
    left[:, 0] *= 1 - _CANCELLATION
    squared = np.matmul(left, right.T, out=out)
    return np.sqrt(squared.clip(0, np.inf, out=squared), out=squared)


def chunks(length: int, width: int, entries: int = _CHUNK_ENTRIES) -> list[slice]:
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


def squared_lengths(F: Floats, upper: Floats) -> Floats:
    """Of the rows of F @ upper, skipping most zeros. Unlike dtrmm, it lets other threads run."""
    total = np.zeros(len(F))
    for band in chunks(len(upper), 1, _BAND):
        product = F[:, : band.stop] @ upper[: band.stop, band]
        total += np.vecdot(product, product)
    return total


def inverse_factor(matrix: Floats) -> Floats:
    """The upper triangular R with R R' equal to the matrix's inverse."""
    return dtrtri(cholesky(matrix), lower=1, overwrite_c=1)[0].T
