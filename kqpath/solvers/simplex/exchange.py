"""Many pivots on a dense tableau at once, by matrix products."""

import numpy as np
from scipy.linalg.blas import dgemm, dtrsm
from scipy.linalg.lapack import dgeequb, dgeqp3, dlaswp

from ..._types import Floats, Ints
from .form import factorise

_NEGLIGIBLE = 1e-100  # products of smaller entries would be slow subnormals
_QR_WORK = 64  # for each column: with less room, LAPACK would not work in blocks


def exchange(table: Floats, rows: Ints, columns: Ints, lines: Floats) -> None:
    """With x = b - table @ z, let x[rows] and z[columns] change places.

    `lines` holds those columns of the table as its rows, and is overwritten.
    """
    if not len(rows):
        return
    right, identity, block = table[rows], np.eye(len(rows)), lines[:, rows].T
    right[:, columns], lines[:, rows] = identity, -identity
    table[rows] = table[:, columns] = 0.0
    left, right = _share_inverse(lines, block, right)
    right[np.abs(right) < _NEGLIGIBLE] = left[np.abs(left) < _NEGLIGIBLE] = 0.0
    dgemm(-1.0, right.T, left, 1.0, table.T, trans_b=True, overwrite_c=True)


def _share_inverse(lines: Floats, block: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Two factors of lines.T @ inv(block) @ right.

    The primal steps need accurate columns of that product, and the dual steps accurate rows. A
    solve gives only one of the two. Pivoting on rows and columns, with a triangle for each side,
    gives both.
    """
    row_scale, column_scale = dgeequb(block)[:2]
    block = block * row_scale[:, None] * column_scale
    # A pivoted QR orders the columns about as complete pivoting would, several times sooner.
    order = dgeqp3(block, _QR_WORK * len(block))[1] - 1
    factors, swaps = factorise(block[:, order])
    row_order = dlaswp(np.arange(len(block), dtype=np.float64)[:, None], swaps)[:, 0].astype(int)
    lines, right = lines[order], right[row_order]
    lines *= column_scale[order, None]
    right *= row_scale[row_order, None]
    left = dtrsm(1.0, factors, lines.T, side=1, overwrite_b=True)
    options = {"side": 1, "lower": 1, "trans_a": 1, "diag": 1, "overwrite_b": True}
    return left, dtrsm(1.0, factors, right.T, **options).T


def bring_forward(lines: Floats, variables: Ints, is_first: np.ndarray) -> None:
    """Swap the marked lines, with their variables, to the front."""
    count = np.count_nonzero(is_first)
    early, late = np.flatnonzero(~is_first[:count]), count + np.flatnonzero(is_first[count:])
    for array in lines, variables:
        array[early], array[late] = array[late], array[early]
