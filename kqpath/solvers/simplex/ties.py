"""Ties in the primal step, broken as if y had been moved by an infinitesimal random amount.

A shadow is the infinitesimal part of a slack. It orders the steps of length 0 and changes no
result. Taking the largest pivot instead needs tens of times more of them where many rows tie.
"""

from ...compiled.jit import step
from ...compiled.vectors import bits
from .ratio_test import INDEX_BITS
from .state import Basis, Candidates, Side

# A tied candidate this much slower than the fastest is too poor a pivot.
_SLOWEST = 1e-3
_SMALLEST_SHADOW, _LARGEST_SHADOW = 1e-12, 1e30


@step
def first_among_ties(
    basis: Basis, rows: Side, candidates: Candidates, size: int, tolerance: float, fastest: int
) -> int:
    """The tied candidate whose shadow runs out first."""
    slack, rate, count = candidates.slack, candidates.rate, len(rows.ids)
    floor, best = _SLOWEST * rate[fastest], fastest
    for i in range(count):
        key = bits(rate[i] / (rows.shadow[i] + _SMALLEST_SHADOW)) & ~INDEX_BITS | i
        best = max(best, key if (rate[i] > floor) & (slack[i] <= tolerance) else 0)
    for slot in range(size):
        i = count + slot
        if rate[i] > floor and slack[i] <= tolerance:
            key = bits(rate[i] / (basis.coef_shadow[slot] + _SMALLEST_SHADOW)) & ~INDEX_BITS | i
            best = max(best, key)
    return best & INDEX_BITS


@step
def move_shadows(basis: Basis, rows: Side, candidates: Candidates, size: int, index: int) -> None:
    """Take the infinitesimal step to the tied candidate `index`."""
    rate, shadow, count = candidates.rate, rows.shadow, len(rows.ids)
    length = (shadow[index] if index < count else basis.coef_shadow[index - count]) / rate[index]
    for i in range(count):
        shadow[i] = min(max(shadow[i] - length * rate[i], 0.0), _LARGEST_SHADOW)
    for slot in range(size):
        moved = basis.coef_shadow[slot] - length * rate[count + slot]
        basis.coef_shadow[slot] = min(max(moved, 0.0), _LARGEST_SHADOW)
