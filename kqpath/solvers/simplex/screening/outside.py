"""Whether anything outside a window had an event while the path ran inside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from .metrics import Metric

# On 20,000 rows of California housing, the long chords rule out five rows in six, and most columns.
_POINTS_PER_SHORT_CHORD, _SHORT_CHORDS_PER_LONG = 24, 3
_BLOCK = 2048
_TINY = np.finfo(np.float64).tiny


class OutsideCheck(NamedTuple):
    first_event: int  # the first point that breaks a bound, or the number of points
    end: Floats  # the values at the last point
    spread: Floats  # the range of each value, apart from its fall with the bounds


class _Chords(NamedTuple):
    """Straight lines between some of the points."""

    marks: Ints
    moves: Floats  # at the marks
    lam: Floats  # at the marks, lowered until no point between lies below the chord
    deviation: Floats  # for each chord, how far the moves stray from it in the metric

    def longer(self, stride: int, metric: Metric | None, changed: Ints) -> "_Chords":
        """Chords that span `stride` of these."""
        moves, lam, count = self.moves, self.lam, len(self.marks)
        kept = np.append(np.arange(0, count - 1, stride), count - 1)
        if metric is None or count < 2:  # nothing is outside, or nothing has moved
            return _Chords(self.marks[kept], moves[kept], lam[kept], np.zeros(len(kept) - 1))
        spans = np.minimum(kept[:-1, None] + np.arange(stride), count - 1)
        off, chords = moves[spans], np.diff(moves[kept], axis=0)[:, None]
        off -= moves[kept[:-1], None]
        # Steps differ widely in length, so each point is compared with the nearest on its chord.
        along = off @ chords.swapaxes(1, 2) / ((chords**2).sum(axis=2, keepdims=True) + _TINY)
        share = along.clip(0, 1)
        off -= share * chords
        deviation = (
            metric.norms(changed, off.reshape(spans.size, -1)).reshape(spans.shape).max(axis=1)
        )
        sag = (lam[spans[:, :1]] + share[..., 0] * np.diff(lam[kept])[:, None] - lam[spans]).max(1)
        within = np.maximum.reduceat(self.deviation, kept[:-1])
        sag = np.maximum(np.append(sag, 0.0), np.append(0.0, sag))
        return _Chords(self.marks[kept], moves[kept], lam[kept] - sag, deviation + within)

    def may_cross(self, values: Floats, prices: Floats, dual_norms: Floats) -> np.ndarray:
        """Chords by ids: whether the values at the marks leave room for an event between."""
        slack = _slack(values, prices, self.lam)
        return ~(np.minimum(slack[:-1], slack[1:]) >= np.outer(self.deviation, dual_norms))


def check_outside(
    lines: Callable[[Ints], Floats],
    base: Floats,
    moves: Floats,
    prices: Floats,
    lam: Floats,
    tolerance: float,
    metric: Metric | None,
    changed: Ints,
) -> OutsideCheck:
    """Check that base + moves[p] @ lines stays within lam[p] * prices, above and below 0.

    `lines(block)` gives the matrix of the `changed` by a block of the ids that are checked. Between
    two evaluated points, a value leaves its chord by no more than the move does in the metric.
    Only where that leaves room for an event are the points between evaluated.
    """
    steps = _Chords(np.arange(len(lam)), moves, lam, np.zeros(len(lam) - 1))
    short = steps.longer(_POINTS_PER_SHORT_CHORD, metric, changed)
    long = short.longer(_SHORT_CHORDS_PER_LONG, metric, changed)
    dual_norms = (
        np.ones(len(base)) if metric is None or metric.dual_norms is None else metric.dual_norms
    )
    (end, spread), suspects = np.empty((2, len(base))), []
    # A value that only follows its bound comes no nearer to an event.
    shrinkage = lam[-1] / lam[long.marks, None]
    for block in np.array_split(np.arange(len(base)), len(base) // _BLOCK + 1):
        matrix = lines(block)
        values = long.moves @ matrix + base[block]
        end[block], spread[block] = values[-1], np.ptp(values * shrinkage, axis=0)
        kept = long.may_cross(values, prices.take(block, axis=1), dual_norms[block]).any(axis=0)
        suspects.append((block[kept], matrix.T[kept]))

    ids, matrix = map(np.concatenate, zip(*suspects, strict=True))
    base, prices = base[ids], prices.take(ids, axis=1)
    may_cross = short.may_cross(short.moves @ matrix.T + base, prices, dual_norms[ids])
    for chord in np.flatnonzero(may_cross.any(axis=1)):
        points, some = slice(short.marks[chord], short.marks[chord + 1] + 1), may_cross[chord]
        slack = _slack(moves[points] @ matrix[some].T + base[some], prices[:, some], lam[points])
        if (is_broken := ~(slack >= -tolerance)).any():
            spread[ids[some][is_broken.any(axis=0)]] = (
                spread.max()
            )  # a spike can fall between marks
            return OutsideCheck(int(points.start + is_broken.any(axis=1).argmax()), end, spread)
    return OutsideCheck(len(moves), end, spread)


def _slack(values: Floats, prices: Floats, lam: Floats) -> Floats:
    return np.minimum(lam[:, None] * prices[0] - values, lam[:, None] * prices[1] + values)
