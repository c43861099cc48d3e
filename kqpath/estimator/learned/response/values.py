"""The values that y takes, and the range of the true y for which each one stands."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...._types import Floats
from ....weighted import rounded
from ..data.observations import Observations
from ..model.intervals import Intervals
from ..model.response import Response
from ..terms.polylines import polyline

# Half the step to which a standardised y is rounded in any case.
_FINEST = 2.0**-21
# The least or greatest y is a floor or a cap if the rows on it pass either of two tests.
_LEAST_PILE = 0.005  # their share is above this by two standard errors
_BY_CHANCE = 1e-4  # their tie has a p-value below this, given how seldom other values tie
# A prediction snaps to a value that can have this chance. A smaller step hardly moves a quantile.
_SNAP_CHANCE = 0.06


class Outcomes(NamedTuple):
    """The distinct values of y, and the range for which each stands.

    Attributes
    ----------
    values, standard : in the units of y, and standardised
    low, high : the standardised ends of each range. That of an untied value has no real width.
    shares : of the weight, on the rows that are not censored
    is_bound : whether the first value is a floor, and the last a cap
    is_open : whether the fit takes the rows on each as lying anywhere past it. A few rows are not,
        since an effect that they alone show, such as a flag's, would have nothing to hold it.
    """

    values: Floats
    standard: Floats
    low: Floats
    high: Floats
    shares: Floats
    is_tied: np.ndarray
    is_bound: np.ndarray
    is_open: np.ndarray

    @classmethod
    def of(cls, data: Observations, standard: Floats) -> Self:
        y, censored, counts, weights = data.y, data.censored, data.counts, data.weights
        standard, first, same = np.unique(standard, return_index=True, return_inverse=True)
        exact, gaps = np.bincount(same, counts * (censored == 0)), np.diff(standard)
        finest = np.maximum(_FINEST, 1e-12 * np.abs(standard))
        low, high = standard - finest, standard + finest
        is_binary = len(standard) == 2 and counts.sum() > 2
        is_tied = exact >= 2  # equal limits show no rounding, and give their value no chance
        ends = exact[[0, -1]]
        is_pile = is_binary | (ends - 2 * np.sqrt(ends) >= _LEAST_PILE * counts.sum())
        is_rare_tie = is_tied.mean() ** np.maximum(ends - 1, 0) < _BY_CHANCE
        is_passed = [
            (censored[same == end] == side).any() for end, side in ((0, -1), (len(gaps), 1))
        ]
        is_bound = (is_pile | is_rare_tie) & ~np.array(is_passed) & (len(gaps) > 0)
        is_open = is_bound & is_pile
        if len(gaps):  # a tie shows rounding, to no more than the step between most neighbours
            step = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
            half = np.minimum(step, np.quantile(gaps, 0.25, method="lower")) / 2
            low, high = np.where(is_tied, [standard - half, standard + half], [low, high])
        reach = np.where(exact > 0, 0.5, 1.0)  # half way to an exact neighbour, or up to a limit
        if is_open[0]:
            low[0], high[0] = standard[0] - finest[0], standard[0] + gaps[0] * reach[1]
        if is_open[1]:
            low[-1], high[-1] = standard[-1] - gaps[-1] * reach[-2], standard[-1] + finest[-1]
        shares = np.bincount(same, weights * (censored == 0)) / weights.sum()
        return cls(y[first], standard, low, high, shares, is_tied, is_bound, is_open)

    def intervals(self, standard: Floats, censored: Floats) -> Intervals:
        """On the standardised scale."""
        outcome = self.standard.searchsorted(standard)
        on_floor = self.is_open[0] & (outcome == 0)
        on_cap = self.is_open[1] & (outcome == len(self.standard) - 1)
        low, high = self.low[outcome], self.high[outcome]
        # As for Kaplan and Meier, a limit that ties with exact values lies just past them.
        is_strict = self.shares[outcome] > 0
        low, high = (
            np.where(is_strict & (censored > 0), high, low),
            np.where(is_strict & (censored < 0), low, high),
        )
        low[on_floor & (censored == 0) | (censored < 0)] = -np.inf
        high[on_cap & (censored == 0) | (censored > 0)] = np.inf
        return Intervals(low, high)

    def latent_intervals(self, response: Response, data: Observations) -> Intervals:
        ends = self.intervals(standardised(data.y, response.center, response.spread), data.censored)
        return Intervals(*(polyline(end, response.knots, response.latent) for end in ends))

    def with_atoms(self, response: Response, deviation: float) -> Response:
        """The response, with the values that have a chance of their own under this noise."""
        edges = polyline(np.array([self.low, self.high]), response.knots, response.latent)
        # Where the noise is far below its usual size, only a value's share shows its chance.
        chances = np.maximum((edges[1] - edges[0]) / deviation / np.sqrt(2 * np.pi), self.shares)
        is_atom = self.is_tied & (chances > _SNAP_CHANCE)
        if self.is_bound[0]:
            is_atom[0], edges[0, 0] = True, -np.inf
        if self.is_bound[1]:
            is_atom[-1], edges[1, -1] = True, np.inf
        return replace(response, atoms=self.values[is_atom], edges=edges[:, is_atom])


def standardised(y: Floats, center: float, spread: float) -> Floats:
    return rounded(np.clip((y - center) / spread, -1e100, 1e100))
