"""A shortcut for a penalised intercept that has far to go before it meets the data.

Every rounding error in a correlation is multiplied by s, and so by the level of y. But while the
intercept keeps its sign, a shift of y only shifts it and s. So the solver follows the path of a y
that is nearer to 0, whose first segment is shorter and whose other segments are the same.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats
from ...columns.design import Design
from ...weighted import best_constant
from ..trace import Trace
from .tolerances import PROMISED_BUDGET

# On noisy sines, paths broke down at a level of 30 million times the best constant's loss, and not
# at 10 million.
_MOST_LOSSES = 5.0


class Shortcut(NamedTuple):
    """The solver's y is less by `shift`. Its first segment still spends the budget `kept`."""

    shift: float
    kept: float

    @classmethod
    def of(
        cls, design: Design, y: Floats, weights: Floats, quantile: float, prices: Floats
    ) -> Self | None:
        """None unless all of y is far from 0, and the intercept alone leads there."""
        nearest = float(np.clip(0.0, y.min(), y.max()))
        if abs(nearest) <= np.ptp(y) or not np.ptp(y) or not prices.all():
            return None
        # The intercept can then move as far as a path is promised to, and keep its sign. At an
        # extreme quantile the promised gap is too small for that.
        spread = (
            float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)) ** 0.5
        )
        kept = PROMISED_BUDGET * min(spread, _MOST_LOSSES * best_constant(y, quantile, weights)[1])
        if abs(nearest) <= kept:
            return None
        gain = np.sign(nearest) * design.tdot(weights)
        gain = np.abs(gain) / np.where(gain > 0, *prices)
        shift = nearest - math.copysign(kept, nearest)
        return cls(shift, abs(nearest - shift)) if gain[-1] >= gain.max() else None

    def solver_s(self, s: float) -> float:
        """The solver's budget for one of the caller's."""
        return max(s - abs(self.shift), s * self.kept / (self.kept + abs(self.shift)))

    def n_shared(self, trace: Trace) -> int:
        """The solver's points that are the caller's too: up to where its intercept is 0 again."""
        has_left = np.sign(self.shift) * trace.intercept[1:] <= 0
        return int(has_left.argmax()) + 2 if has_left.any() else len(trace.s)

    def undone(self, trace: Trace, max_s: float) -> Trace:
        """The caller's path, which ends exactly at its `max_s` if it met that limit."""
        trace = trace.head(self.n_shared(trace), trace.n_released)
        share, steps = np.minimum(trace.s / self.kept, 1.0), np.arange(len(trace.s))
        s = np.where(trace.s == self.solver_s(max_s), max_s, trace.s + share * abs(self.shift))
        # Budgets that the shift rounds together are set one float apart, so that s still rises.
        patterns = s.view(np.int64)
        return trace._replace(
            s=(np.maximum.accumulate(patterns - steps) + steps).view(np.float64),
            loss=trace.loss + (1 - share) * trace.lam[0] * abs(self.shift),
            intercept=trace.intercept + share * self.shift,
        )
