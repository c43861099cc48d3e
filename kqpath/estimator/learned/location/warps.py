"""Input warping: the choice of a rising map of each number, before any curve or kernel reads it.

With one smoothness throughout, a steep start or a sharp peak makes the flat parts wiggle. A warp
stretches x there. It is straight, logarithmic from either end, or an asinh that magnifies one
place, whichever gives a smoothing spline the highest posterior probability.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ...._types import Floats
from ....frames.numeric import fences, softly_clipped
from ....weighted import mid_ranks
from ..terms.curves import Warp

# The scores of the quantiles that are knots, and the knots that are spread evenly.
_KNOT_SCORES, _EVEN_KNOTS = np.linspace(-3, 3, 64), 32
# The weight of the distinct values beside that of the rows, so that a pile leaves others room.
_DISTINCT = 0.3
# The widths of the logarithms, and the places and widths of the magnifiers, as shares of the range.
_LOG_WIDTHS = np.geomspace(1, 1e-4, 11)
_PLACES, _WIDTHS = np.linspace(0.05, 0.95, 13), np.geomspace(0.2, 0.01, 4)
# The waves of the spline that judges a warp, and the variances that are tried for it.
_MOST_WAVES, _VARIANCES = 30, np.geomspace(1e-3, 1e9, 25)
# The prior favours warps that make x normal. Its log is this times the correlation of the warped x
# with its normal scores.
_NORMALITY_WEIGHT = 30.0
_MAGNIFIER_COST = 2.0


@dataclass(frozen=True, eq=False)
class WarpCandidates:
    """The warps on offer for one input, as their positions from 0 to 1 at some of its values.

    Attributes
    ----------
    positions : candidates by knots. The first is straight, but for any wild values.
    costs : minus the log of each one's prior chance, which is highest where it makes x most normal
    """

    input: int
    knots: Floats
    positions: Floats
    costs: Floats

    @classmethod
    def of(cls, index: int, x: Floats, weights: Floats) -> Self:
        values, same = np.unique(x, return_inverse=True)
        mass = np.bincount(same, weights / weights.sum()) + _DISTINCT / len(values)
        mass /= mass.sum()
        ranks = mid_ranks(mass)
        evenly = values.searchsorted(np.linspace(values[0], values[-1], _EVEN_KNOTS))
        kept = np.r_[ranks.searchsorted(ndtr(_KNOT_SCORES)), evenly]
        kept = np.unique(kept.clip(0, len(values) - 1))
        shares, ranks = np.diff(mass.cumsum()[kept], prepend=0), ranks[kept]
        straight = softly_clipped(values[kept], *fences(x, weights))
        positions = _positions((straight - straight[0]) / np.ptp(straight), ranks)
        centred = positions - (positions @ shares)[:, None]
        scores = ndtri(ranks) - shares @ ndtri(ranks)
        likeness = centred @ (shares * scores) / np.sqrt(centred**2 @ shares * (shares @ scores**2))
        costs = -_NORMALITY_WEIGHT * likeness
        costs[0] -= 0.15  # straight wins a near tie
        costs[1 + 2 * len(_LOG_WIDTHS) :] += _MAGNIFIER_COST
        return cls(index, values[kept], positions, costs.round(6))

    @property
    def straight(self) -> Warp:
        return Warp(self.input, self.knots, self.positions[0].copy())

    def most_probable(self, misfits: Floats | float) -> Warp:
        best = (misfits + self.costs).round(3).argmin()
        return Warp(self.input, self.knots, self.positions[best].copy())

    def misfits(self, effect: Floats, precision: Floats, edf: float) -> Floats:
        """Minus the log marginal likelihood of a smoothing spline, for noisy values at the knots.

        `edf` is that of the curve that found them.
        """
        roots, waves = np.sqrt(precision), np.arange(1, min(int(6 + 2 * edf), _MOST_WAVES))
        columns = np.cos(np.pi * self.positions[..., None] * waves) / waves**2
        y, unit = roots * effect, roots / np.linalg.norm(roots)
        line = roots * self.positions - np.outer(self.positions @ (roots * unit), unit)
        lengths = np.linalg.norm(line, axis=1) + 1e-12
        # The constant and the line in each warp are free, so they are projected out.
        free = np.stack([np.broadcast_to(unit, line.shape), line / lengths[:, None]], axis=2)
        both = np.concatenate(
            [roots[:, None] * columns, np.broadcast_to(y, line.shape)[..., None]], 2
        )
        both -= free @ (free.mT @ both)
        gram = both.mT @ both
        values, vectors = np.linalg.eigh(gram[:, :-1, :-1])
        scaled = 1 + _VARIANCES[:, None, None] / precision.sum() * np.maximum(values, 0)
        squares = (
            (gram[:, -1:, :-1] @ vectors)[:, 0] ** 2 * _VARIANCES[:, None, None] / precision.sum()
        )
        misfit = gram[:, -1, -1] + (np.log(scaled) - squares / scaled).sum(axis=2).min(axis=0)
        return misfit / 2


def _positions(x: Floats, ranks: Floats) -> Floats:
    least = np.diff(x).min() / 2  # a narrower width would only set the nearest value apart
    logs, widths = (np.maximum(each, least)[:, None] for each in (_LOG_WIDTHS, _WIDTHS))
    magnifiers = np.arcsinh((x - np.interp(_PLACES, ranks, x)[:, None, None]) / widths)
    shapes = np.vstack([x, np.log1p(x / logs), -np.log1p((1 - x) / logs), *magnifiers])
    return (shapes - shapes[:, :1]) / np.ptp(shapes, axis=1, keepdims=True)
