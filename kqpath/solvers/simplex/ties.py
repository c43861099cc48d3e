"""Ties in the primal step, broken as if y had been moved by an infinitesimal random amount.

A shadow is the infinitesimal part of a slack. It orders the steps of length 0 and changes no
result. Taking the largest pivot instead needs tens of times more of them where many rows tie.
"""

from ..._types import Floats
from ...compiled.jit import step
from ...compiled.vectors import bits
from .ratio_test import INDEX_BITS
from .state import Candidates

_SMALLEST_SHADOW, _LARGEST_SHADOW = 1e-12, 1e30


@step
def first_among_ties(
    of_rows: Floats,
    of_coefs: Floats,
    candidates: Candidates,
    size: int,
    tolerance: float,
    slowest: float,
) -> int:
    """Of the tied candidates with rates above `slowest`, the one whose shadow runs out first."""
    best, first = 0, 0
    for shadow in (of_rows, of_coefs[:size]):
        slack, rate = candidates.slack[first:], candidates.rate[first:]
        for i in range(len(shadow)):
            key = bits(rate[i] / (shadow[i] + _SMALLEST_SHADOW)) & ~INDEX_BITS | first + i
            best = max(best, key if (rate[i] > slowest) & (slack[i] <= tolerance) else 0)
        first += len(shadow)
    return best & INDEX_BITS


@step
def move_shadows(
    of_rows: Floats, of_coefs: Floats, candidates: Candidates, size: int, index: int
) -> None:
    """Take the infinitesimal step to the tied candidate `index`."""
    rate, count = candidates.rate, len(of_rows)
    length = (of_rows[index] if index < count else of_coefs[index - count]) / rate[index]
    for shadow in (of_rows, of_coefs[:size]):
        for i in range(len(shadow)):
            shadow[i] = min(max(shadow[i] - length * rate[i], 0.0), _LARGEST_SHADOW)
        rate = rate[len(shadow) :]
