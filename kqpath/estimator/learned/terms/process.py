"""Time as a stochastic process: one for all rows, or one for each series that some inputs name."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...._types import Floats, Ints
from ....frames.numeric import fences
from ....weighted import rounded
from .kalman import Dynamics, Smoother, simulate

# New dates are read off the fitted ones as if those had this share of their own variance.
_EXACT = 1e-6
# The search for the dynamics tables the steps to this precision in their logarithm.
_STEP_ROUNDING = 0.1
# Dynamics change, as from a wild summer to a calm winter, and a forecast needs the present ones. So
# they are learned from each series' latest nodes. With 1,000, chance misled it on hourly weather.
_LATEST_NODES = 3000


@dataclass(frozen=True, eq=False)
class Process:
    """A random effect for each node, which is one date of one series. It has no columns.

    Attributes
    ----------
    keys, places : the inputs whose levels name a series, and the place value of each in its number
    series, times : of the nodes, in order
    shifts : for each node, the further variance of the level's step into it
    belief : while the dynamics are learned, where the search for them stands
    """

    input: int
    keys: Ints
    places: Floats
    dynamics: Dynamics
    series: Floats
    times: Floats
    shifts: Floats
    belief: tuple[Floats, Floats] | None = None

    def on(self, X: Floats) -> Self:
        """With the nodes of these rows. A shift moves to the next node of its series."""
        nodes = np.unique(self._nodes_of(X))
        moved = np.flatnonzero(self.shifts)
        to = nodes.searchsorted(self._nodes[moved]).clip(max=len(nodes) - 1)
        is_kept = (nodes[to].real == self.series[moved]) & (nodes[to].imag >= self.times[moved])
        shifts = np.zeros(len(nodes))
        np.add.at(shifts, to, self.shifts[moved] * is_kept)
        series, times = nodes.real.copy(), nodes.imag.copy()
        return replace(self, series=series, times=times, shifts=shifts, belief=None)

    @cached_property
    def steps(self) -> Floats:
        """The time since each node's last, which is infinite for the first of a series."""
        return _steps(self._nodes)

    @cached_property
    def series_numbers(self) -> Ints:
        """For each node, from 0."""
        return np.isinf(self.steps).cumsum() - 1

    @cached_property
    def are_latest(self) -> np.ndarray:
        return self._last[self.series_numbers] - np.arange(len(self.times)) < _LATEST_NODES

    @cached_property
    def step(self) -> float:
        """The usual one."""
        return float(np.median(finite)) if len(finite := self.steps[self.steps < np.inf]) else 1.0

    @cached_property
    def extent(self) -> Floats:
        """The first and the last date, but for any far placeholders."""
        return np.array(fences(self.times, np.ones(len(self.times))))

    @property
    def n_steps(self) -> float:
        return max(np.ptp(self.extent) / self.step, 2)

    @cached_property
    def step_table(self) -> tuple[Floats, Ints]:
        """A few lengths of step, and the one that each is nearest to."""
        marks = np.round(np.log(self.steps / self.step) / _STEP_ROUNDING)
        step_of = np.unique(marks, return_inverse=True)[1]
        return np.bincount(step_of, self.steps) / np.bincount(step_of), step_of

    def smoother(self, totals: Floats) -> Smoother:
        return Smoother(self._moves, self.dynamics.shock, totals)

    def variances_without(self, totals: Floats) -> Floats:
        """That of each node, given the rows of all the others."""
        variances = self.smoother(totals).variances
        return variances / np.maximum(1 - totals * variances, 1e-12)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Nodes by draws from the prior."""
        return simulate(self._moves, self.dynamics.shock, count, rng)

    def nearest(self, X: Floats) -> Ints:
        """Each row's node, or else the last before it in its series, or else a neighbour."""
        return self._nearest(self._nodes_of(X))[0]

    def mean(self, X: Floats, effects: Floats, variances: Floats) -> Floats:
        """At any rows, from the posterior of the nodes.

        A new series lies where the known ones end, on average.
        """
        node, is_new = self._nearest(nodes := self._nodes_of(X))
        mean, totals = effects[node], 1 / (_EXACT * variances + 1e-12)
        mean[is_new] = effects[self._last].mean()
        later = np.where(is_new, 0, nodes.imag - self.times[node])
        for rows, smoother, known, places in self._between(nodes, later, totals):
            mean[rows] = smoother.means(np.append(totals * effects, 0)[known])[places]
        return mean

    def variance(self, X: Floats, totals: Floats, variances: Floats) -> Floats:
        """At any rows. A new series has that of the known one that goes on longest."""
        node, is_new = self._nearest(nodes := self._nodes_of(X))
        nodes.real[is_new] = self.series[self.times.argmax()]
        node[is_new] = self._nearest(nodes[is_new])[0]
        variance, later = variances[node], nodes.imag - self.times[node]
        for rows, smoother, _, places in self._between(nodes, later, totals):
            variance[rows] = smoother.variances[places]
        return variance

    def lines(self, effects: Floats) -> Floats:
        """The straight line through the effects of each series."""
        series, times = self.series_numbers, self.times.clip(*self.extent)

        def means(values: Floats) -> Floats:
            return (np.bincount(series, values) / np.bincount(series))[series]

        times = times - means(times)
        return means(effects) + times * means(times * effects) / (means(times**2) + 1e-300)

    def bandwidth(self, totals: Floats) -> float:
        """The time over which it follows a series, where two degrees of freedom follow one wave."""
        edf = totals @ self.smoother(totals).variances / len(self._last)
        return float(2 * np.ptp(self.extent) / edf)

    def spread_of_series(self, X: Floats, effects: Floats) -> Floats:
        """The variance between the known series, at the rows of new ones."""
        is_new = self._nearest(self._nodes_of(X))[1]
        return is_new * effects[self._last].var()

    @cached_property
    def _moves(self) -> Floats:
        return self.dynamics.moves(self.steps, self.shifts)

    @cached_property
    def _nodes(self) -> np.ndarray:
        return self.series + 1j * self.times  # complex numbers sort by both parts

    @cached_property
    def _shift_rates(self) -> Floats:
        """The variance that shifts add in a unit of time, before each node and after the last.

        Past the end of a series they come as they did of late, but one alone need not recur.
        """
        shifts, steps = self.shifts[self.are_latest], self.steps[self.are_latest]
        usual = (shifts.sum() - shifts.max()) / (self.step * np.isfinite(steps).sum() + 1e-300)
        return np.append(np.where(np.isinf(self.steps), usual, self.shifts / self.steps), usual)

    @cached_property
    def _last(self) -> Ints:
        return np.flatnonzero(np.isinf(np.roll(self.steps, -1)))

    def _nodes_of(self, X: Floats) -> np.ndarray:
        return X[:, self.keys] @ self.places + 1j * rounded(X[:, self.input])

    def _nearest(self, nodes: np.ndarray) -> tuple[Ints, np.ndarray]:
        """Also whether each belongs to a new series."""
        before = self._nodes.searchsorted(nodes, side="right") - 1
        is_first = (before < 0) | (self.series[before] != nodes.real)
        node = np.minimum(before + is_first, len(self.times) - 1)
        return node, self.series[node] != nodes.real

    def _between(
        self, nodes: np.ndarray, later: Floats, totals: Floats
    ) -> Iterator[tuple[Ints, Smoother, Ints, Ints]]:
        """Rows that lie `later` than their nearest nodes, or earlier, and `_through` for them.

        A filter must start at a fitted node, so it runs backwards to any dates before the first.
        """
        if len(rows := np.flatnonzero(later > 0)):
            yield rows, *self._through(nodes[rows], totals)
        if len(rows := np.flatnonzero(later < 0)):
            series, times, shifts = -self.series[::-1], -self.times[::-1], self.shifts[::-1]
            mirrored = replace(self, series=series, times=times, shifts=np.roll(shifts, 1))
            smoother, known, places = mirrored._through(-nodes[rows], totals[::-1])
            yield rows, smoother, np.where(known < 0, -1, len(times) - 1 - known), places

    def _through(self, wanted: np.ndarray, totals: Floats) -> tuple[Smoother, Ints, Ints]:
        """A smoother with these new nodes among those of their series, and no weight on them.

        Also the fitted node, or -1, that each of its own stands for; and the places of the new.
        """
        fitted = np.flatnonzero(np.isin(self.series, np.unique(wanted.real)))
        nodes, place = np.unique(np.append(self._nodes[fitted], wanted), return_inverse=True)
        known, steps = np.full(len(nodes), -1), _steps(nodes)
        known[place[: len(fitted)]] = fitted
        rates = self._shift_rates[self._nodes.searchsorted(nodes)]
        moves = self.dynamics.moves(steps, rates * np.where(np.isinf(steps), 0, steps))
        smoother = Smoother(moves, self.dynamics.shock, np.append(totals, 0)[known])
        return smoother, known, place[len(fitted) :]


def _steps(nodes: np.ndarray) -> Floats:
    changes = np.diff(nodes, prepend=np.nan)
    return np.where(changes.real == 0, changes.imag, np.inf)
