"""Which inputs a response depends on, each taken alone (Fan and Lv 2008)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from ...._types import Floats, Ints
from ....columns.covariance import chunks
from ..model.inputs import FACTOR
from .observations import Observations

_BINS = 8  # enough to show a wave of a period or two


@dataclass(frozen=True, eq=False)
class InputScreen:
    """Tests of a response against each column of X. Those in a factor's role hold levels."""

    data: Observations
    roles: Ints

    def scores(self, *targets: Floats) -> Floats:
        """For each input, the normal score of its strongest effect on any of the targets.

        It tests both for equal means in the input's bins, and for a trend across them.
        """
        data, scores = self.data, np.zeros(len(self.roles))
        for target in targets:
            centred = target - data.weights @ target / data.weights.sum()
            sums, chance = data.sums(data.weights * centred), data.weights**2 / data.counts
            chance = data.sums(chance) * (chance @ centred**2 / chance.sum() + 1e-300)
            for part in chunks(*self._bins.shape):
                own = _bin_scores(self._bins[part], sums, chance)
                scores[part] = np.maximum(scores[part], own)
        return scores

    @cached_property
    def _bins(self) -> np.ndarray:
        """Inputs by points."""
        X = self.data.X.T
        bins = np.empty(X.shape, np.int32)
        for part in chunks(*X.shape):
            ranks = _BINS * (rankdata(X[part], axis=1) - 0.5) / X.shape[1]
            bins[part] = np.where(self.roles[part, None] >= FACTOR, X[part], ranks)
        return bins


def strongest(scores: Floats, room: int) -> Ints:
    """All positions if there is room. Otherwise the best of those that chance would not reach.

    To fill the room with the next best would flatter the held-out errors.
    """
    if len(scores) <= room:
        return np.arange(len(scores))
    best = np.argsort(-scores.round(6), kind="stable")[:room]
    return np.sort(best[scores[best] > chance_score(len(scores))])


def chance_score(count: int) -> float:
    """About the highest of `count` scores, where no input has any effect."""
    return float(np.sqrt(2 * np.log(4 * count)))


def _bin_scores(bins: np.ndarray, sums: Floats, chance: Floats) -> Floats:
    count, width = len(bins), bins.max() + 1
    flat = (bins + width * np.arange(count)[:, None]).ravel()
    totals, variances = (
        np.bincount(flat, np.tile(values, count), count * width).reshape(count, width)
        for values in (sums, chance)
    )
    edf = np.maximum(np.count_nonzero(variances, axis=1) - 1, 1)
    mean_square = (totals**2 / (variances + 1e-300)).sum(axis=1) / edf
    # The cube root of a chi-squared is nearly normal (Wilson and Hilferty 1931).
    unequal = (np.cbrt(mean_square) - 1 + 2 / (9 * edf)) / np.sqrt(2 / (9 * edf))
    steps = np.arange(width) - (variances @ np.arange(width) / variances.sum(axis=1))[:, None]
    trend = np.vecdot(steps, totals) / np.sqrt(np.vecdot(steps**2, variances) + 1e-300)
    return np.maximum(unequal, np.abs(trend) - 0.3)
