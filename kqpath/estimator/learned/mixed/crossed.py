"""Several processes or factors with many levels, for which one Cholesky factor would cost too much.

Their effects come from conjugate gradients, and the effects' variances from belief propagation.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from ...._types import Floats, Ints
from ....columns.covariance import chunks, inverse_factor

# Set on simulated crossed and nested factors, against the predictions of exact solves.
_TOLERANCE, _MOST_STEPS = 0.005, 100
_SMOOTHED_ENTRIES = 2**25  # at once, which bounds the memory

Sides = list[Floats]
"""An array for the columns, and one for each factor's levels. Responses may be in columns."""


class Conditional(Protocol):
    """The posterior of one factor's levels or one process's nodes, given all other effects."""

    @property
    def variances(self) -> Floats: ...

    def means(self, sums: Floats) -> Floats:
        """From the weighted sums of a response at each level, or of several in columns."""


class IndependentLevels(NamedTuple):
    variances: Floats

    def means(self, sums: Floats) -> Floats:
        return (sums.T * self.variances).T


class Coupling(NamedTuple):
    """What ties the further factors to the columns, to the first factor and to one another.

    Attributes
    ----------
    first, further : the indicators of the levels, with each row scaled by the root of its weight
    cross, totals : at each further level, the weighted sums of the columns and the weight
    """

    first: sparse.csr_array
    further: sparse.csr_array
    cross: list[Floats]
    totals: Floats

    @classmethod
    def of(cls, indicators: list[sparse.csr_array], weights: Floats, cross: list[Floats]) -> Self:
        roots, further = sparse.diags_array(np.sqrt(weights)), sparse.hstack(indicators[1:], "csr")
        scaled = roots @ indicators[0], roots @ further
        return cls(*scaled, cross[1:], further.T @ weights)

    def solve(
        self,
        direct: Callable[[Sides], Sides],
        further: Sequence[Conditional],
        right: Sides,
        guess: Floats | float,
        noise: float,
    ) -> tuple[Sides, Floats]:
        """`direct` solves for the columns and the first factor alone.

        The further effects are the conditional means of some sums, of which there is a `guess`.
        Those sums are returned too. Searching among them needs no inverse of a prior's covariance.
        It ends once a typical effect would move by a small share of its standard error.
        """
        bounds = np.cumsum([len(side) for side in right[2:]])[:-1]
        by_first, by_further = self.first.T, self.further.T

        def means(sums: Floats) -> Floats:
            parts = zip(further, np.split(sums, bounds), strict=True)
            return np.concatenate([each.means(own) for each, own in parts])

        def given(effects: Floats, sides: Sides) -> tuple[Sides, Floats]:
            """The rest of the solution, and what all other effects add to each further level."""
            rows = self.further @ effects
            parts = zip(self.cross, np.split(effects, bounds), strict=True)
            dense = sides[0] - sum(cross.T @ own for cross, own in parts)
            coef, first = direct([dense, sides[1] - by_first @ rows])
            sums = by_further @ (rows + self.first @ first)
            sums += np.concatenate([cross @ coef for cross in self.cross])
            return [coef, first], sums - (self.totals * effects.T).T

        goal, none = np.concatenate(right[2:]), [0 * right[0], 0 * right[1]]
        effects = means(sums := guess + 0 * goal)
        solved, others = given(effects, right)
        direction = step = 0 * goal
        left, last = goal - others - sums, np.inf
        for _ in range(_MOST_STEPS):
            size = np.vecdot(left.T, (smoothed := means(left)).T)
            if (size <= _TOLERANCE**2 * noise * len(goal)).all():
                break
            step, direction = left + size / last * step, smoothed + size / last * direction
            moved, others = given(direction, none)
            length = size / (np.vecdot(direction.T, (step + others).T) + 1e-300)
            solved = [old + length * new for old, new in zip(solved, moved, strict=True)]
            sums, effects = sums + length * step, effects + length * direction
            left, last = left - length * (step + others), size + 1e-300
        return [*solved, *np.split(effects, bounds)], sums


def left_by(gram: Floats, effects: Conditional, cross: Floats) -> Floats:
    """The information on the columns' coefficients, were these effects the only ones."""
    parts = chunks(len(gram), len(cross), _SMOOTHED_ENTRIES)
    return gram - np.hstack([cross.T @ effects.means(cross[:, part]) for part in parts])


def left_by_all(gram: Floats, lefts: list[Floats]) -> Floats:
    """The same under all the effects, each of which adds its own error to least squares.

    That is exact where least squares is as good as its generalised form, as in balanced designs.
    """

    def inverse(matrix: Floats) -> Floats:
        root = inverse_factor(matrix)
        return root @ root.T

    ridge = np.diag(1e-8 * gram.diagonal() + 1e-12)  # the columns may be collinear, or 0
    covariance = sum(inverse(left + ridge) for left in lefts)
    return inverse(covariance - (len(lefts) - 1) * inverse(gram + ridge))


def propagate(
    levels: list[Ints],
    sizes: list[int],
    weights: Floats,
    priors: list[Callable[[Floats], Floats]],
    cavities: Floats,
) -> tuple[list[Floats], list[Floats], Floats]:
    """The posterior variances of each factor's levels, their weights, and their cavity variances.

    `priors` give the variance of each level without its own rows, from the weights of all levels.
    A cavity variance, by factor and row, is that of the row's level had the row been left out. A
    row informs each of its levels through the uncertainty of its other ones. The iteration starts
    from `cavities`, which it overwrites. It is exact where the rows join the levels into a tree.
    Loops, as from nested factors, make it overconfident; in simulations that cost at most 4% of the
    loss.
    """
    variances, totals = [weights] * len(sizes), [weights] * len(sizes)
    for _ in range(_MOST_STEPS):
        before = 1 + weights * (summed := cavities.sum(axis=0))
        for k, at in enumerate(levels):
            others = np.maximum(summed - cavities[k], 0)
            messages = weights / (1 + weights * others)
            totals[k] = np.bincount(at, messages, sizes[k]).astype(np.float64, copy=False)
            precision = 1 / priors[k](totals[k])
            variances[k] = 1 / (totals[k] + precision)
            cavities[k] = 1 / (totals[k][at] - messages + precision[at])
            summed = others + cavities[k]
        change = np.abs(1 - before / (1 + weights * summed))
        if len(levels) < 2 or change.mean() < 2 * _TOLERANCE:
            break
    return variances, totals, cavities
