"""The choice of additive terms: a line and a curve for each number, dates, and factors."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...._types import Floats, Ints
from ....frames.numeric import fences
from ....weighted import moments, weighted_sample
from ..data.observations import Observations
from ..data.screening import InputScreen, strongest
from ..mixed.weighted_fit import WeightedFit
from ..model.formula import Formula
from ..model.inputs import DAY_OF_MONTH, DAY_OF_YEAR, GROUP, LINEAR, MISSING, NUMBER, TREND, Inputs
from ..terms.curves import Curve, Warp
from ..terms.lines import StraightLines
from ..terms.process import Process
from ..terms.protocol import Key, ModelTerm, Variances
from .seasons import season_drifts, seasons
from .series import own_processes, shared_processes
from .warps import WarpCandidates

# The most lines and curves. With more numbers than that, a screening picks those that get one.
_MOST_LINES, _MOST_CURVES = 200, 40
# All the numbers then share a ridge regression on their principal components, which are found from
# a sample of this size. The time grows with its cube.
_RIDGE_ROWS = 1000
# A wave is one basis function of a curve. Their total over all curves bounds the time.
_FIRST_WAVES = 160  # the total in the first fit, of which one curve may have a quarter
_WAVES = 320  # the total in later fits, of which one curve may have half
_FEWEST_WAVES = 5  # of one curve
# Waves for each effective degree of freedom: enough that the prior, not the basis, limits a curve.
_WAVES_PER_EDF = 3
# How far a line goes on past the data, in standard deviations of its input. `refine` extends that
# where the effect is nearly straight. Set on 104 frames of Rdatasets, each cut off at one end.
_MARGIN = 0.15


class AdditiveSearch:
    """Proposes a `first` formula for a response, and learns from its fit how to warp numbers."""

    def __init__(self, inputs: Inputs, data: Observations, response: Floats):
        self.inputs, self.data = inputs, data
        self._candidates: dict[int, WarpCandidates] = {}
        self._misfits: dict[int, Floats] = {}
        lines, curves = self._screened(response)
        size = max(_FIRST_WAVES // max(len(curves), 4), _FEWEST_WAVES + 1)
        self._first_lines = self._lines(lines)
        self._first_curves = [self._curve(index, size) for index in curves.tolist()]
        self._ridge = [self._components()] if len(lines) < len(self._numbers) else []
        self._unchanging = seasons(inputs, data.X)
        self.first = self._formula(
            [self._first_lines, *self._first_curves, *self._ridge, *self._unchanging],
            shared_processes(inputs, data.X),
        )

    def refine(self, smoother: WeightedFit) -> tuple[Formula, Variances]:
        """With curves warped and sized as this fit of the first formula needed them.

        Numbers that only its residuals show to matter join too.
        """
        edf = dict(zip(self.first.terms, smoother.edf, strict=True))
        more_lines, more_curves = self._screened(smoother.target - smoother.held_out.mean)
        sizes = dict.fromkeys(more_curves.tolist(), float(_FEWEST_WAVES))
        for curve in self._first_curves:
            index = curve.warp.input
            self._misfits[index] = self._warp_misfits(smoother, curve, edf[curve])
            # A curve that used nearly all its waves may need many more.
            sizes[index] = _WAVES_PER_EDF * edf[curve] / (1.2 - edf[curve] / curve.size)
        lines = self._lines(np.union1d(self._first_lines.inputs, more_lines))
        margin = lines.margin * (1 + self._straightness(smoother)[lines.inputs])
        terms: list[ModelTerm] = [replace(lines, margin=margin)]
        # Idle components would fill the file. Of k, chance seldom uses over 2 sqrt(2 k).
        for ridge in (term for term in self._ridge if term in smoother.busy_terms):
            is_needed = edf[ridge] > 2 * np.sqrt(2 * len(ridge.spectrum))
            terms.append(ridge if is_needed else ridge.leading())
        terms += self._unchanging
        terms += season_drifts(self.inputs, self.data.X)
        share = min(_WAVES / (sum(sizes.values()) + 1), 1)
        variances = dict(smoother.regression.variances)
        for index, size in sorted(sizes.items()):
            terms.append(self._curve(index, min(_FEWEST_WAVES + round(share * size), _WAVES // 2)))
            # Once warped, a curve starts as a smooth one, and turns rough only if it must.
            if Key("rough", index) in variances:
                variances[Key("smooth", index)] += 3 * variances[Key("rough", index)]
                variances[Key("rough", index)] = 0.0
        processes = [*smoother.regression.formula.processes, *own_processes(self.inputs, smoother)]
        return self._formula(terms, processes), variances

    def _formula(self, terms: list[ModelTerm], processes: list[Process]) -> Formula:
        return Formula.of(self.inputs.having(LINEAR), terms, self.inputs.factors, processes)

    def _lines(self, chosen: Ints) -> StraightLines:
        X, weights = self.data.X[:, chosen], self._weights
        low, high = np.reshape([fences(column, weights) for column in X.T], (-1, 2)).T
        mean, spread = moments(X.clip(low, high), weights)
        return StraightLines(chosen, low, high, _MARGIN * spread, mean, spread)

    def _straightness(self, smoother: WeightedFit) -> Floats:
        """For each input, the variance of its line over that of its curve and the noise."""
        regression, lines = smoother.regression, self._first_lines
        straight, curved = np.zeros((2, len(self.inputs)))
        straight[lines.inputs] = regression.coef_of(lines) ** 2
        for curve in self._first_curves:
            curved[curve.warp.input] = np.square(regression.coef_of(curve)).sum()
        return straight / (curved + smoother.held_out.noise)

    def _curve(self, index: int, size: int) -> Curve:
        size = min(size, int(self._n_values[index]) + 1, max(len(self.data.X) // 2, 8))
        return Curve(self.warp(index), size)

    def warp(self, index: int, rows: float = np.inf) -> Warp:
        """The most probable warp, with the likelihood tempered to that of at most `rows` rows."""
        if self.inputs.role[index] != NUMBER:
            return self._candidates_of(index).straight
        share = min(rows / self.data.size, 1)
        return self._candidates_of(index).most_probable(share * self._misfits.get(index, 0.0))

    def _candidates_of(self, index: int) -> WarpCandidates:
        if index not in self._candidates:
            self._candidates[index] = WarpCandidates.of(index, self.data.X[:, index], self._weights)
        return self._candidates[index]

    @cached_property
    def screen(self) -> InputScreen:
        return InputScreen(self.data, self.inputs.role)

    def interacting(self, formula: Formula) -> Ints:
        """The inputs that may have coordinates in a kernel.

        Time gets one only beside a column that its processes do not read. A kernel would take over
        part of their trends, and could not continue them.
        """
        role, source = self.inputs.role, self.inputs.source
        usable = ~np.isin(role, (LINEAR, DAY_OF_YEAR, DAY_OF_MONTH, GROUP)) & (self._n_values > 1)
        read = [index for each in formula.processes for index in (each.input, *each.keys)]
        has_others = not np.isin(source[usable], source[read]).all()
        return np.flatnonzero(usable & (has_others | (role != TREND)))

    @cached_property
    def _weights(self) -> Floats:
        return self.data.sums(self.data.weights)

    @cached_property
    def _n_values(self) -> Ints:
        return 1 + np.count_nonzero(np.diff(np.sort(self.data.X.T), axis=1), axis=1)

    @cached_property
    def _numbers(self) -> Ints:
        return self.inputs.having(NUMBER, MISSING)

    def _screened(self, response: Floats) -> tuple[Ints, Ints]:
        """The inputs that get a line, and those that get a curve."""
        lines, room = self._numbers, int(np.clip(len(self.data.y) // 2, _MOST_CURVES, _MOST_LINES))
        curves = lines[self._n_values[lines] > 2]
        if len(lines) <= room and len(curves) <= _MOST_CURVES:
            return lines, curves
        scores = self.screen.scores(response)
        curves = curves[strongest(scores[curves], _MOST_CURVES)]
        return lines[strongest(scores[lines], room)], curves

    def _components(self) -> StraightLines:
        """The principal components of all numbers, for effects that are spread over many."""
        lines = self._lines(self._numbers)
        rows = lines.columns(self.data.X[weighted_sample(self._weights, _RIDGE_ROWS)])
        squares, vectors = np.linalg.eigh(rows @ rows.T)
        kept = np.flatnonzero(squares > 1e-9 * squares[-1])[::-1]  # the others are lost in rounding
        loadings = rows.T @ (vectors[:, kept] * np.sqrt(len(rows) / squares[-1] / squares[kept]))
        is_exact = len(rows) == len(self.data.X)
        return replace(lines, loadings=loadings.astype(np.float32), is_exact=is_exact)

    def _warp_misfits(self, smoother: WeightedFit, curve: Curve, edf: float) -> Floats:
        """On the partial residuals of a curve of the first formula."""
        regression, lines, index = smoother.regression, self._first_lines, curve.warp.input
        candidates = self._candidates[index]
        effect = curve.at(curve.warp.positions) @ regression.coef_of(curve)
        for line in np.flatnonzero(lines.inputs == index):
            slope = regression.coef_of(lines)[line] / lines.spread[line]
            effect += slope * candidates.knots.clip(lines.low[line], lines.high[line])
        data, knots = smoother.data, candidates.knots
        nearest = ((knots[1:] + knots[:-1]) / 2).searchsorted(data.X[data.point, index])
        residual = smoother.weights * (smoother.target - smoother.fitted[data.point])
        totals, sums = (np.bincount(nearest, v, len(knots)) for v in (smoother.weights, residual))
        return candidates.misfits(
            effect + sums / (totals + 1e-9), (totals + 1e-9) / smoother.held_out.noise, edf
        )
