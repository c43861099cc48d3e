"""Ties in the primal step, broken as if y had been moved by an infinitesimal random amount.

This is symbolic perturbation: each slack carries an infinitesimal part, which orders the steps of
length 0 and changes no result. Where many rows tie, taking the largest pivot instead needs tens of
times more such steps.
"""

from ..._types import Floats
from ...compiled.jit import step
from ...compiled.vectors import bits
from .ratio_test import INDEX_BITS
from .state import Candidates

_SMALLEST_PERTURBATION, _LARGEST_PERTURBATION = 1e-12, 1e30


@step
def first_among_ties(
    of_rows: Floats,
    of_coefs: Floats,
    candidates: Candidates,
    size: int,
    tolerance: float,
    slowest: float,
) -> int:
    """The tied candidate, with a rate above `slowest`, whose perturbation runs out first."""
    best, first = 0, 0
    for perturbation in (of_rows, of_coefs[:size]):
        slack, rate = candidates.slack[first:], candidates.rate[first:]
        for i in range(len(perturbation)):
            key = (
                bits(rate[i] / (perturbation[i] + _SMALLEST_PERTURBATION)) & ~INDEX_BITS | first + i
            )
            best = max(best, key if (rate[i] > slowest) & (slack[i] <= tolerance) else 0)
        first += len(perturbation)
    return best & INDEX_BITS


@step
def move_perturbations(
    of_rows: Floats, of_coefs: Floats, candidates: Candidates, size: int, index: int
) -> None:
    """Take the infinitesimal step to the tied candidate `index`."""
    rate, count = candidates.rate, len(of_rows)
    length = (of_rows[index] if index < count else of_coefs[index - count]) / rate[index]
    for perturbation in (of_rows, of_coefs[:size]):
        for i in range(len(perturbation)):
            perturbation[i] = min(
                max(perturbation[i] - length * rate[i], 0.0), _LARGEST_PERTURBATION
            )
        rate = rate[len(perturbation) :]
