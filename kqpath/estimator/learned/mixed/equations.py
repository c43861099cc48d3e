"""A linear mixed model: penalised least squares whose prior variances are learned by REML.

The variances follow the multiplicative update of Fellner and Schall, as in Wood and Fasiolo
(2017), which needs no search. All are relative to the noise of an observation of weight 1.

Small factors are indicator columns beside the terms. The precision of a large factor is diagonal,
and that of a process is inverted by a Kalman smoother. The first of these is eliminated exactly,
and `crossed` deals with any others. A process's variances are held here, and learned in `dynamics`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ...._types import Floats
from ....columns.covariance import inverse_factor
from ..model.formula import SHARED_KINDS, Formula, ModelMatrix
from ..model.regression import Regression
from ..terms.kalman import Smoother
from ..terms.protocol import Key, Variances
from .crossed import (
    Conditional,
    Coupling,
    IndependentLevels,
    Sides,
    left_by,
    left_by_all,
    propagate,
)

# Updates of the variances in one fit. A model is fitted several times, each from the last.
_UPDATES = 7
# Each degree of freedom of a weak component is charged up to this share more, so that idle ones
# shrink to 0. With 3, small simulations lost 9%; with 0.6, small real sets lost 1%.
_EXTRA_CHARGE = 1.0
# A column whose prior variance times its sum of squares is below this is left out of the fit.
_NEGLIGIBLE = 2e-3
# The greatest prior deviation of a standardised slope. Without it, a line and a curve's straight
# part can cancel at huge sizes, to fit the data with the rounding between them.
_STEEPEST = 5.0
_FIRST_VARIANCE, _FLAT_PRIOR = 0.1, 1e7
# Of the Student's law that stands for a prior whose variance is itself uncertain.
_PRIOR_FREEDOM = 6

LEAST_NOISE = 1e-8
"""Of a response of variance 1. With less, float64 could not tell a leverage from 1."""


class Fitted(NamedTuple):
    """With the effective degrees of freedom of each term, and the effective number of variances.

    `cavities` has the variance of each of a row's effects, had the row been left out.
    """

    regression: Regression
    noise: float
    edf: Floats
    n_variances: float
    cavities: Floats


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Those of a model matrix with one weight for each row.

    Attributes
    ----------
    totals, cross : for each process and large factor, its levels' weights and sums of the columns
    """

    matrix: ModelMatrix
    weights: Floats
    gram: Floats
    totals: list[Floats]
    cross: list[Floats]

    @classmethod
    def of(cls, matrix: ModelMatrix, weights: Floats) -> Self:
        width = matrix.formula.bounds[-1]
        totals = [indicators.T @ weights for indicators in matrix.indicators]
        gram, cross = np.zeros((width, width)), [np.zeros((len(own), width)) for own in totals]
        for part, block in matrix.blocks():
            roots = np.sqrt(weights[part])
            block = block * roots[:, None]
            gram += block.T @ block
            for levels, sums in zip(matrix.levels, cross, strict=True):
                present, level = np.unique(levels[part], return_inverse=True)
                sums[present] += sparse.csc_array((roots, level, np.arange(len(roots) + 1))) @ block
        return cls(matrix, weights, gram, totals, cross)

    def fit(
        self,
        right: Sides,
        squares: float,
        size: float,
        start: Variances,
        noise_gain: float = 1.0,
        known_noise: float = 0.0,
        updates: int = _UPDATES,
        most: float = 1e12,
    ) -> Fitted:
        """The fit to `size` observations, after `updates` updates of the variances.

        `right` is from `right_sides`, and `squares` is their weighted sum of squares. The noise is
        `noise_gain` times the residual variance, plus `known_noise`. No variance exceeds `most`.
        """
        formula, keys = self.matrix.formula, self.matrix.formula.keys
        leading = (formula.components[1] * self.gram.diagonal()[:, None]).max(axis=0, initial=0)
        of_levels = [each.max() for each in self.totals[len(formula.processes) :]]
        floor = _NEGLIGIBLE / np.append(leading, of_levels).clip(min=1)
        is_line = np.array([key.kind == "line" for key in keys], dtype=bool)
        least = np.array([formula.least.get(key, 0.0) for key in keys])
        extra = _EXTRA_CHARGE * np.array([key not in map(Key, SHARED_KINDS) for key in keys])
        variances = np.array([start.get(key, _FIRST_VARIANCE) for key in keys])
        if updates:  # a block that was left out under other weights may return
            variances = np.maximum(variances, 100 * floor)
        information = self._information(dict(zip(keys, variances.tolist(), strict=True)))
        guess: Floats | float = 0.0
        cavities, noise = np.zeros((len(self.totals), len(self.weights))), squares / size
        for _ in range(updates + 1):
            fit, prior = self._factorised(variances)
            levels = self.matrix.levels, formula.n_effects, self.weights
            level_variances, totals, cavities = propagate(*levels, self._priors(fit), cavities)
            node_weights = totals[: len(formula.processes)]
            fit = replace(fit, level_variances=level_variances, node_weights=node_weights)
            fit, guess = self._solve(fit, right, guess, noise)
            used, edf, penalty = _shares(fit, prior, variances, information)
            left = max(size - edf.sum() - formula.bounds[0], 1.0)
            residual = max(squares - self._explained(fit, right), 0.0) / left
            noise = max(noise_gain * residual + known_noise, LEAST_NOISE)
            charged = edf * (1 + extra / (1 + edf / 2))
            limits = np.where(is_line, min(most, _STEEPEST**2 / noise), most)
            variances = np.maximum(variances * penalty / (charged + 1e-300), least) / noise
            variances = variances.clip(floor, limits)
        if formula.processes:
            fit = replace(fit, level_means=self._smoothers[0].means(self.cross[0][:, fit.active]))
        by_term = np.diff(used.cumsum()[formula.bounds[: len(formula.terms) + 1] - 1])
        return Fitted(fit, noise, by_term, float((edf / (1 + edf)).sum()), cavities)

    def precision_without(self, fitted: Fitted, of_columns: Floats) -> Floats:
        """That of each row's mean had the row been left out, from its columns' part in the fit."""
        first = self._conditional(fitted.regression.variances)[:1]
        own = self.weights * (first[0].variances[self.matrix.levels[0]] if first else 0.0)
        left = np.maximum(1 - own - self.weights * of_columns, 1e-12)
        return 1 / (of_columns / left / np.maximum(1 - own, 1e-12) + fitted.cavities.sum(axis=0))

    def fitted_values(self, fit: Regression, sums: Floats, noise: float) -> Floats:
        """The fitted values of other responses, in columns, under the same variances."""
        return self._solve(fit, self.right_sides(sums), 0.0, noise)[0].mean(self.matrix)

    def perturb(
        self, fit: Regression, sums: Floats, noise: float, rng: np.random.Generator
    ) -> list[Regression]:
        """Copies of the fit, one for each column of sums.

        Each moves by its fit to those sums, and by what it would miss of a truth drawn from the
        prior. That is most at peaks, edges and rare levels.
        """
        keys, spectrum = fit.formula.components
        priors = [spectrum @ [fit.variances[key] for key in keys]]
        priors += _level_priors(fit.formula, fit.variances)
        # The variances were learned too, so the truth has Student's tails.
        stretch = np.sqrt(_PRIOR_FREEDOM / rng.chisquare(_PRIOR_FREEDOM, sums.shape[1]))
        processes = fit.formula.processes
        truths = [np.sqrt(noise) * each.draws(sums.shape[1], rng) for each in processes]
        of_time = sum(truth[at] for truth, at in zip(truths, self.matrix.levels, strict=False))
        right = self.right_sides(sums + self.weights[:, None] * of_time)
        for side, prior in zip([right[0], *right[1 + len(processes) :]], priors, strict=True):
            pull = np.sqrt(noise / np.where(prior > 0, prior, np.inf))
            side += np.outer(pull, stretch) * rng.standard_normal(side.shape)
        moves = self._solve(fit, right, 0.0, noise + LEAST_NOISE)[0]
        for effects, truth in zip(moves.effects, truths, strict=False):
            effects -= truth
        return [
            replace(
                fit,
                coef=fit.coef + moves.coef[:, j],
                effects=[a + b[:, j] for a, b in zip(fit.effects, moves.effects, strict=True)],
            )
            for j in range(sums.shape[1])
        ]

    def _factorised(self, variances: Floats) -> tuple[Regression, Floats]:
        """A fit with no coefficients, and the prior variances of the columns."""
        formula, spectrum = self.matrix.formula, self.matrix.formula.components[1]
        prior = spectrum @ variances[: spectrum.shape[1]]
        prior[: formula.bounds[0]] = _FLAT_PRIOR
        active = np.flatnonzero(
            (prior * self.gram.diagonal() > _NEGLIGIBLE) | (prior == _FLAT_PRIOR)
        )
        named = dict(zip(formula.keys, variances.tolist(), strict=True))
        schur, means = self._gram_left[np.ix_(active, active)], np.empty((0, len(active)))
        if self.totals and not formula.processes:
            roots = np.sqrt(self._conditional(named)[0].variances)[:, None]
            cross = self.cross[0][:, active] * roots
            schur, means = schur - cross.T @ cross, cross * roots
        root = _posterior_root(schur, prior[active])
        return Regression(formula, named, 0 * prior, [], active, root, means, []), prior

    @cached_property
    def _smoothers(self) -> list[Smoother]:
        pairs = zip(self.matrix.formula.processes, self.totals, strict=False)
        return [process.smoother(totals) for process, totals in pairs]

    @cached_property
    def _gram_left(self) -> Floats:
        """What a first process leaves of it. Unlike a factor's, that is the same at each update."""
        if not self._smoothers:
            return self.gram
        return left_by(self.gram, self._smoothers[0], self.cross[0])

    def _information(self, variances: Variances) -> Floats | None:
        """What all the effects leave of the gram, unless a fit's root allows for them all."""
        if len(self.totals) < 2:
            return None
        lefts = [self._gram_left] if self._smoothers else []
        pairs = list(zip(self._conditional(variances), self.cross, strict=True))[len(lefts) :]
        return left_by_all(self.gram, lefts + [left_by(self.gram, *pair) for pair in pairs])

    def right_sides(self, sums: Floats) -> Sides:
        """From the weighted sums of a response at each row."""
        dense = np.sum([block.T @ sums[part] for part, block in self.matrix.blocks()], axis=0)
        return [dense, *(indicators.T @ sums for indicators in self.matrix.indicators)]

    def _solve(
        self, fit: Regression, right: Sides, guess: Floats | float, noise: float
    ) -> tuple[Regression, Floats | float]:
        """The guess matters only to `Coupling.solve`, and a better one is returned."""
        conditionals = self._conditional(fit.variances)

        def direct(sides: Sides) -> Sides:
            coef, first = np.zeros_like(sides[0]), conditionals[:1]
            dense = sides[0] - sum(self.cross[0].T @ each.means(sides[1]) for each in first)
            coef[fit.active] = fit.root @ (fit.root.T @ dense[fit.active])
            return [coef, *(each.means(sides[1] - self.cross[0] @ coef) for each in first)]

        if len(conditionals) < 2:
            coef, *effects = direct(right)
        else:
            further = conditionals[1:]
            (coef, *effects), guess = self._coupling.solve(direct, further, right, guess, noise)
        return replace(fit, coef=coef, effects=effects), guess

    def _conditional(self, variances: Variances) -> list[Conditional]:
        formula = self.matrix.formula
        totals = self.totals[len(formula.processes) :]
        pairs = zip(totals, _level_priors(formula, variances), strict=True)
        of_factors = [IndependentLevels(1 / (own + 1 / prior)) for own, prior in pairs]
        return [*self._smoothers, *of_factors]

    def _priors(self, fit: Regression) -> list[Callable[[Floats], Floats]]:
        """As `propagate` takes them."""
        of_levels = _level_priors(fit.formula, fit.variances)
        of_nodes = [process.variances_without for process in fit.formula.processes]
        return [*of_nodes, *(partial(np.full_like, fill_value=own[0]) for own in of_levels)]

    @cached_property
    def _coupling(self) -> Coupling:
        return Coupling.of(self.matrix.indicators, self.weights, self.cross)

    def _explained(self, fit: Regression, right: Sides) -> float:
        """The fall in the weighted sum of squares, whether or not the solve was exact.

        Processes count as noise, so their penalty is taken off.
        """
        levels, explained = self.matrix.levels, fit.coef @ (2 * right[0] - self.gram @ fit.coef)
        total = self.weights * sum(own[at] for own, at in zip(fit.effects, levels, strict=True))
        for k, (effects, cross) in enumerate(zip(fit.effects, self.cross, strict=True)):
            sums, of_effects = (
                effects @ (right[k + 1] - cross @ fit.coef),
                total @ effects[levels[k]],
            )
            explained += sums if k < len(fit.formula.processes) else 2 * sums - of_effects
        return float(explained)


def _posterior_root(information: Floats, prior: Floats) -> Floats:
    """That of the covariance of some columns' coefficients. It overwrites their `information`."""
    information.flat[:: len(prior) + 1] += 1 / prior
    return inverse_factor(information)


def _level_priors(formula: Formula, variances: Variances) -> list[Floats]:
    """The prior variance of each large factor's levels, and of an unseen one."""
    return [np.full(count + 1, variances[Key("factor", index)]) for index, count in formula.large]


def _shares(
    fit: Regression, prior: Floats, variances: Floats, information: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """The degrees of freedom of each column; those of each component, and its penalty.

    The fit's root takes further effects as known. By that root, a term that they could mimic would
    be charged for freedom that it does not have, and shrink to 0.
    """
    spectrum, used = fit.formula.components[1], np.zeros(len(prior))
    dense, large = np.split(variances, [spectrum.shape[1]])
    root, active = fit.root, fit.active
    if information is not None:
        root = _posterior_root(information[np.ix_(active, active)], prior[active])
    used[active] = np.maximum(1 - np.vecdot(root, root) / prior[active], 0)
    count = len(fit.formula.processes)
    effects = fit.effects[count:]
    fit_variance = np.array([each.sum() for each in fit.level_variances[count:]])
    if not count:
        fit_variance[:1] += np.square(fit.level_means @ fit.root).sum()
    precision = 1 / np.where(prior > 0, prior, np.inf)
    # These are approximate. One that came out as 0 would send its variance to the limit.
    of_large = np.maximum([len(e) for e in effects] - fit_variance / large, _NEGLIGIBLE)
    edf = dense * (used * precision @ spectrum), of_large
    penalty = dense * ((fit.coef * precision) ** 2 @ spectrum), [e @ e for e in effects] / large
    return used, np.concatenate(edf), np.concatenate(penalty)
