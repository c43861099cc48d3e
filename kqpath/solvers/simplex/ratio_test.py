"""Which constraint stops a step."""

import math

from ...compiled.jit import step
from ...compiled.vectors import EPSILON, bits, from_bits
from .state import Candidates, Record
from .tolerances import STALL_BEFORE_JITTER

INDEX_BITS = 2**32 - 1
_SMALLEST_ROOM = 1e-200
# Added to a float's bit pattern, this multiplies the float by up to 256.
_JITTER_BITS = 2**55 - 1
_MIXER = 0x5851F42D4C957F2D


@step
def first_blocking(
    settings: Record,
    state: Record,
    candidates: Candidates,
    count: int,
    tolerance: float,
    noise: float,
) -> tuple[int, float]:
    """The candidate that blocks the step, or -1 if none does, and the longest step.

    Harris's two passes: find the longest step that breaks no constraint by more than the
    tolerance, then take the fastest candidate within it, which is the most stable pivot. Once
    pivots stall, a fixed pseudo-random factor on the rates breaks any cycle among the ties.
    """
    slack, rate, floor = candidates.slack, candidates.rate, 2 * noise
    fastest = 0
    for i in range(count):
        speed = rate[i] / max(slack[i] + tolerance, _SMALLEST_ROOM)
        fastest = max(fastest, bits(speed) if rate[i] > floor else 0)
    if fastest <= 0:
        return -1, math.inf
    speed = from_bits(fastest) * (1 - 4 * EPSILON)
    salt = 0
    if state.stall > STALL_BEFORE_JITTER or settings.seed:
        salt = (state.pivots * _MIXER + settings.seed + 1) * (state.pivots * _MIXER + _MIXER)
    # The index replaces the key's low bits, so rates that differ by rounding alone count as equal.
    best = 0
    for i in range(count):
        key = (bits(rate[i]) + (i * salt & _JITTER_BITS)) & ~INDEX_BITS | i
        best = max(best, key if (rate[i] > floor) & (slack[i] * speed <= rate[i]) else 0)
    return best & INDEX_BITS, 1 / speed


@step
def step_length(candidates: Candidates, index: int, tolerance: float) -> float:
    """The step to a candidate: exactly 0 for a tie."""
    slack = candidates.slack[index]
    return slack / candidates.rate[index] if slack > tolerance else 0.0
