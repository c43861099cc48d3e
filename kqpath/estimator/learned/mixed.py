"""A linear mixed model: penalised least squares whose prior variances are learned by REML.

The variances follow the multiplicative update of Fellner and Schall, as in Wood and Fasiolo
(2017), which needs no search. All are relative to the noise of an observation of weight 1.

Small factors are indicator columns beside the terms. The precision of a large factor is diagonal:
the first is eliminated exactly, and any others are solved by backfitting.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._types import Floats
from ...columns.covariance import inverse_factor
from .formula import ModelMatrix, Variances
from .regression import Regression

# Updates of the variances in one fit. A model is fitted several times, each from the last.
_UPDATES = 7
# Each degree of freedom of a weak component is charged up to this share more, so that idle ones
# fade. With 3, small simulations lost 9%; with 0.6, small real sets lost 1%.
_CAUTION = 1.0
# A column whose prior variance times its sum of squares is below this has faded, and is left out.
_FADED = 2e-3
# The greatest prior deviation of a standardised slope. Without it, a line and a curve's straight
# part can cancel at huge sizes, to fit the data with the rounding between them.
_STEEPEST = 5.0
_FIRST_VARIANCE, _FLAT_PRIOR, _LEAST_NOISE = 0.1, 1e7, 1e-11
# Of backfitting: between two updates, and at the end.
_FEW_SWEEPS, _SWEEPS = 2, 8
# Of the Student's law that stands for a prior whose variance is itself uncertain.
_PRIOR_FREEDOM = 6


class Fitted(NamedTuple):
    """With the effective degrees of freedom of each term, and the effective number of variances."""

    regression: Regression
    noise: float
    edf: Floats
    n_variances: float


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Those of a model matrix with one weight for each row.

    Attributes
    ----------
    totals, cross : for each large factor, the weight of each level and its sums of the columns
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
        right: list[Floats],
        squares: float,
        size: float,
        dispersion: float,
        start: Variances,
        updates: int = _UPDATES,
        most: float = 1e12,
    ) -> Fitted:
        """The fit to `size` observations, after so many updates of the variances.

        `right` is from `right_sides`, and `squares` is their weighted sum of squares.
        Each adds `dispersion` times the noise to that sum, which is less than 1 where many are deep
        inside their intervals. No variance exceeds `most`.
        """
        formula, keys = self.matrix.formula, self.matrix.formula.keys
        leading = (formula.components[1] * self.gram.diagonal()[:, None]).max(axis=0, initial=0)
        faded = _FADED / np.append(leading, [each.max() for each in self.totals]).clip(min=1)
        is_line = np.array(["line" in key.split() for key in keys], dtype=bool)
        least = np.maximum(faded, [formula.least.get(key, 0.0) for key in keys])
        caution = _CAUTION * np.array([not key.startswith("shared") for key in keys])
        variances = np.array([start.get(key, _FIRST_VARIANCE) for key in keys])
        if updates:  # what faded under other weights may return
            variances = np.maximum(variances, 100 * faded)
        effects = [np.zeros(len(totals)) for totals in self.totals]
        for step in range(updates + 1):
            fit, prior = self._factorised(variances)
            coef, effects = self._solve(
                fit, right, effects, _FEW_SWEEPS if step < updates else _SWEEPS
            )
            fit = replace(fit, coef=coef, effects=effects)
            used, edf, penalty = _shares(fit, prior, variances)
            explained = sum(map(np.dot, right, [coef, *effects])) + penalty.sum()
            left = max(size * dispersion - edf.sum() - formula.bounds[0], dispersion)
            noise = max((squares - explained) / left, _LEAST_NOISE)
            charged = edf * (1 + caution / (1 + edf / 2))
            limits = np.where(is_line, min(most, _STEEPEST**2 / noise), most)
            variances = np.clip(variances * penalty / noise / (charged + 1e-300), least, limits)
        by_term = np.diff(used.cumsum()[formula.bounds[: len(formula.terms) + 1] - 1])
        return Fitted(fit, noise, by_term, float((edf / (1 + edf)).sum()))

    def smooth(self, fit: Regression, sums: Floats) -> Floats:
        """The fitted values of other responses, in columns, under the same variances."""
        return self.matrix.product(*self._solve_afresh(fit, self.right_sides(sums)))

    def perturb(
        self, fit: Regression, sums: Floats, noise: float, rng: np.random.Generator
    ) -> list[Regression]:
        """Copies of the fit, one for each column of sums.

        Each moves by its fit to those sums, and by what it would miss of a truth drawn from the
        prior. That is most at peaks, edges and rare levels.
        """
        keys, spectrum = fit.formula.components
        priors = [spectrum @ [fit.variances[key] for key in keys]]
        priors += [np.full(n + 1, fit.variances[f"factor {j}"]) for j, n in fit.formula.large]
        # The variances were learned too, so the truth has Student's tails.
        stretch = np.sqrt(_PRIOR_FREEDOM / rng.chisquare(_PRIOR_FREEDOM, sums.shape[1]))
        right = self.right_sides(sums)
        for side, prior in zip(right, priors, strict=True):
            pull = np.sqrt(noise / np.where(prior > 0, prior, np.inf))
            side += np.outer(pull, stretch) * rng.standard_normal(side.shape)
        coef, effects = self._solve_afresh(fit, right)
        return [
            replace(
                fit,
                coef=fit.coef + coef[:, j],
                effects=[old + new[:, j] for old, new in zip(fit.effects, effects, strict=True)],
            )
            for j in range(sums.shape[1])
        ]

    def _factorised(self, variances: Floats) -> tuple[Regression, Floats]:
        """A fit that lacks only its coefficients, and the prior variance of each column."""
        formula, spectrum = self.matrix.formula, self.matrix.formula.components[1]
        prior = spectrum @ variances[: spectrum.shape[1]]
        prior[: formula.bounds[0]] = _FLAT_PRIOR
        active = np.flatnonzero((prior * self.gram.diagonal() > _FADED) | (prior == _FLAT_PRIOR))
        pairs = zip(self.totals, variances[spectrum.shape[1] :], strict=True)
        fit_variance = [1 / (totals + 1 / variance) for totals, variance in pairs]
        schur, means = self.gram[np.ix_(active, active)], np.empty((0, len(active)))
        if fit_variance:
            roots = np.sqrt(fit_variance[0])[:, None]
            cross = self.cross[0][:, active] * roots
            schur, means = schur - cross.T @ cross, cross * roots
        schur.flat[:: len(active) + 1] += 1 / prior[active]
        named, root = (
            dict(zip(formula.keys, variances.tolist(), strict=True)),
            inverse_factor(schur),
        )
        return Regression(formula, named, 0 * prior, [], active, root, means, fit_variance), prior

    def _solve_afresh(self, fit: Regression, right: list[Floats]) -> tuple[Floats, list[Floats]]:
        return self._solve(fit, right, [np.zeros_like(side) for side in right[1:]], _SWEEPS)

    def right_sides(self, sums: Floats) -> list[Floats]:
        """From the weighted sums of a response at each row."""
        dense = np.sum([block.T @ sums[part] for part, block in self.matrix.blocks()], axis=0)
        return [dense, *(indicators.T @ sums for indicators in self.matrix.indicators)]

    def _solve(
        self, fit: Regression, right: list[Floats], effects: list[Floats], sweeps: int
    ) -> tuple[Floats, list[Floats]]:
        """By block Gauss-Seidel from these effects. With at most one large factor it is direct."""
        matrix, coef, effects = self.matrix, np.zeros_like(right[0]), list(effects)
        total = sum(own[levels] for own, levels in zip(effects, matrix.levels, strict=True))

        def unexplained(factor: int) -> Floats:
            others = total - effects[factor][matrix.levels[factor]]
            return right[1 + factor] - matrix.indicators[factor].T @ (others.T * self.weights).T

        for _ in range(sweeps if len(effects) > 1 else 1):
            dense = right[0] - sum(
                c.T @ e for c, e in zip(self.cross[1:], effects[1:], strict=True)
            )
            dense = dense[fit.active] - (fit.level_means.T @ unexplained(0) if effects else 0)
            coef[fit.active] = fit.root @ (fit.root.T @ dense)
            for factor, levels in enumerate(matrix.levels):
                rest = unexplained(factor) - self.cross[factor] @ coef
                updated = (rest.T * fit.level_variances[factor]).T
                total, effects[factor] = total + (updated - effects[factor])[levels], updated
        return coef, effects


def _shares(fit: Regression, prior: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
    """The degrees of freedom of each column; those of each component, and its penalty."""
    spectrum, used = fit.formula.components[1], np.zeros(len(prior))
    dense, large = np.split(variances, [spectrum.shape[1]])
    used[fit.active] = np.maximum(1 - np.vecdot(fit.root, fit.root) / prior[fit.active], 0)
    fit_variance = np.array([each.sum() for each in fit.level_variances])
    fit_variance[:1] += np.square(fit.level_means @ fit.root).sum()
    precision = 1 / np.where(prior > 0, prior, np.inf)
    edf = (
        dense * (used * precision @ spectrum),
        [len(e) for e in fit.effects] - fit_variance / large,
    )
    penalty = dense * ((fit.coef * precision) ** 2 @ spectrum), [e @ e for e in fit.effects] / large
    return used, np.concatenate(edf).clip(min=0), np.concatenate(penalty)
