"""Whether anything outside a window had an event while the path ran inside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from .metrics import Metric

# Shorter chords rule out more, but each costs a product. On diamonds, txhousing and a wide lasso,
# 24 to 48 did about as well.
_POINTS_PER_CHORD = 32
_BLOCK = 1024  # ids, whose lines then stay in the processor's cache
_TINY = np.finfo(np.float64).tiny


class OutsideCheck(NamedTuple):
    first_event: int  # the first point that breaks a bound, or the number of points
    end: Floats  # the values at the last point
    spread: Floats  # the range of each value, apart from its fall with the bounds
    work: int  # the multiplications for what the chords did not rule out


def check_outside(
    lines: Callable[[Ints], Floats],
    base: Floats,
    moves: Floats,
    prices: Floats,
    lam: Floats,
    tolerance: float,
    metric: Metric,
    changed: Ints,
) -> OutsideCheck:
    """Check that base + moves[p] @ lines stays within lam[p] * prices, above and below 0.

    `lines(block)` gives the matrix of the `changed` by a block of the ids that are checked. Between
    two evaluated points, a value leaves its chord by no more than the move does in the metric.
    Only where that leaves room for an event are the points between evaluated.
    """
    marks = np.append(np.arange(0, len(lam) - 1, _POINTS_PER_CHORD), len(lam) - 1)
    at_marks, blocks = moves[marks], np.array_split(np.arange(len(base)), len(base) // _BLOCK + 1)
    values = np.hstack([at_marks @ lines(block) for block in blocks])
    values += base
    # A value that only follows its bound comes no nearer to an event.
    end, spread = values[-1].copy(), np.ptp(values * (lam[-1] / lam[marks, None]), axis=0)
    if len(marks) < 2:  # nothing has moved
        return OutsideCheck(len(lam), end, spread, 0)

    deviation, lowered = _chords(moves, lam, marks, metric, changed)
    slack = _slack(values, prices, lowered)
    if metric.dual_norms is not None:
        slack /= metric.dual_norms
    may_cross = ~(np.minimum(slack[:-1], slack[1:]) >= deviation[:, None])
    suspects = np.flatnonzero(may_cross.any(axis=0))
    matrix, base, prices = lines(suspects).T.copy(), base[suspects], prices[:, suspects]
    work = np.count_nonzero(may_cross) * _POINTS_PER_CHORD * moves.shape[1]
    for chord in np.flatnonzero(may_cross.any(axis=1)):
        points, some = slice(marks[chord], marks[chord + 1] + 1), may_cross[chord, suspects]
        slack = _slack(moves[points] @ matrix[some].T + base[some], prices[:, some], lam[points])
        if (is_broken := ~(slack >= -tolerance)).any():
            # A spike can fall between marks.
            spread[suspects[some][is_broken.any(axis=0)]] = spread.max()
            event = int(points.start + is_broken.any(axis=1).argmax())
            return OutsideCheck(event, end, spread, work)
    return OutsideCheck(len(lam), end, spread, work)


def _chords(
    moves: Floats, lam: Floats, marks: Ints, metric: Metric, changed: Ints
) -> tuple[Floats, Floats]:
    """How far the moves stray in the metric from each straight line between two marks.

    Also lam at the marks, lowered until no point between lies below its chord.
    """
    spans = np.minimum(marks[:-1, None] + np.arange(_POINTS_PER_CHORD), len(lam) - 1)
    off, chords = moves[spans], np.diff(moves[marks], axis=0)[:, None]
    off -= moves[marks[:-1], None]
    # Steps differ widely in length, so each point is compared with the nearest on its chord.
    along = off @ chords.swapaxes(1, 2) / ((chords**2).sum(axis=2, keepdims=True) + _TINY)
    share = along.clip(0, 1)
    off -= share * chords
    deviation = metric.norms(changed, off.reshape(spans.size, -1)).reshape(spans.shape).max(axis=1)
    sag = (lam[spans[:, :1]] + share[..., 0] * np.diff(lam[marks])[:, None] - lam[spans]).max(
        axis=1
    )
    return deviation, lam[marks] - np.maximum(np.append(sag, 0.0), np.append(0.0, sag))


def _slack(values: Floats, prices: Floats, lam: Floats) -> Floats:
    return np.minimum(lam[:, None] * prices[0] - values, lam[:, None] * prices[1] + values)
