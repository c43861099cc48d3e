"""Whether anything outside a window had an event while the path ran inside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Ints
from .metrics import Metric

_POINTS_PER_CHORD = 32
_BLOCK = 1024


class Survey(NamedTuple):
    first_event: int  # the first point that breaks a bound, or the number of points
    end: Floats  # the values at the last point
    swing: Floats  # how far each ranged


def survey(
    lines: Callable[[Ints], Floats],
    base: Floats,
    moves: Floats,
    prices: Floats,
    lam: Floats,
    tolerance: float,
    metric: Metric | None,
    movers: Ints,
) -> Survey:
    """Check that base + moves[p] @ lines stays within lam[p] * prices, above and below 0.

    `lines(block)` gives the matrix of the `movers` by a block of the ids that are checked. Between
    two evaluated points, a value leaves its chord by no more than the move does in the metric.
    Only where that leaves room for an event are the points between evaluated.
    """
    marks = np.append(np.arange(0, len(moves) - 1, _POINTS_PER_CHORD), len(moves) - 1)
    bulge, sag = _off_chords(moves, lam, marks, metric, movers)
    reach = np.ones(len(base)) if metric is None or metric.reach is None else metric.reach
    (end, swing), marked, doubts = np.empty((2, len(base))), moves[marks], []
    for block in np.array_split(np.arange(len(base)), len(base) // _BLOCK + 1):
        matrix = lines(block)
        values = marked @ matrix + base[block]
        end[block], swing[block] = values[-1], np.ptp(values, axis=0)
        slack = _slack(values, prices.take(block, axis=1), lam[marks] - sag)
        is_doubtful = ~(np.minimum(slack[:-1], slack[1:]) >= np.outer(bulge, reach[block]))
        kept = is_doubtful.any(axis=0)
        doubts.append((block[kept], matrix.T[kept], is_doubtful.T[kept]))

    ids, matrix, is_doubtful = map(np.concatenate, zip(*doubts, strict=True))
    for chord, some in enumerate(is_doubtful.T):
        points = slice(marks[chord], marks[chord + 1] + 1)
        values = moves[points] @ matrix[some].T + base[ids[some]]
        slack = _slack(values, prices.take(ids[some], axis=1), lam[points])
        if not (is_sound := (slack >= -tolerance).all(axis=1)).all():
            return Survey(int(marks[chord] + is_sound.argmin()), end, swing)
    return Survey(len(moves), end, swing)


def _slack(values: Floats, prices: Floats, lam: Floats) -> Floats:
    return np.minimum(lam[:, None] * prices[0] - values, lam[:, None] * prices[1] + values)


def _off_chords(
    moves: Floats, lam: Floats, marks: Ints, metric: Metric | None, movers: Ints
) -> tuple[Floats, Floats]:
    """How far the moves stray from each chord, and lam below the chords beside each mark."""
    if metric is None or len(marks) < 2:  # nothing is outside, or nothing has moved
        return np.zeros(len(marks) - 1), np.zeros(len(marks))
    chord = marks.searchsorted(np.arange(len(moves)), side="right").clip(max=len(marks) - 1)
    left, right = marks[chord - 1], marks[chord]
    share = (np.arange(len(moves)) - left) / (right - left)
    off = moves - moves[left] - share[:, None] * np.diff(moves[marks], axis=0)[chord - 1]
    strays = [metric.norms(movers, off), lam[left] + share * (lam[right] - lam[left]) - lam]
    bulge, sag = np.maximum.reduceat(strays, marks[:-1], axis=1)
    return bulge, np.maximum(np.append(sag, 0.0), np.append(0.0, sag))
