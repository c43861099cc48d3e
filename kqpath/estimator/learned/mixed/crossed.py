"""Several factors with many levels each, for which a joint Cholesky factor would cost too much.

Their effects come from conjugate gradients, and the effects' variances from belief propagation.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ...._types import Floats, Ints

# Set on simulated crossed and nested factors, against the predictions of exact solves.
_TOLERANCE, _MOST_STEPS = 0.02, 100

Sides = list[Floats]
"""An array for the columns, and one for each factor's levels. Responses may be in columns."""


class Coupling(NamedTuple):
    """What ties the further factors to the columns, to the first factor and to one another.

    Attributes
    ----------
    first, further : the indicators of the levels, with each row scaled by the root of its weight
    cross, totals : at each further level, the weighted sums of the columns and the weight
    """

    first: sparse.csr_array
    further: sparse.csr_array
    cross: Floats
    totals: Floats

    @classmethod
    def of(cls, indicators: list[sparse.csr_array], weights: Floats, cross: list[Floats]) -> Self:
        roots, further = sparse.diags_array(np.sqrt(weights)), sparse.hstack(indicators[1:], "csr")
        scaled = roots @ indicators[0], roots @ further
        return cls(*scaled, np.concatenate(cross[1:]), further.T @ weights)

    def solve(
        self, direct: Callable[[Sides], Sides], variances: list[Floats], right: Sides, start: Sides
    ) -> Sides:
        """`direct` solves for the columns and the first factor alone.

        `variances` are those of each factor's levels, given all other effects.
        """
        shape = (-1, *right[0].shape[1:])
        roots = np.sqrt(np.concatenate(variances[1:])).reshape(-1, *[1] * (len(shape) - 1))
        by_first, by_further = self.first.T, self.further.T

        def given(whitened: Floats, sides: Sides) -> tuple[Sides, Floats]:
            """The solution with these further effects, and the left sides of their equations."""
            further = roots * whitened.reshape(shape)
            rows = self.further @ further
            coef, first = direct([sides[0] - self.cross.T @ further, sides[1] - by_first @ rows])
            sums = by_further @ (rows + self.first @ first) + self.cross @ coef
            sums -= (self.totals * further.T).T  # whitened, a level's own part is the identity
            return [coef, first, further], whitened + (roots * sums).ravel()

        goal, none = (roots * np.concatenate(right[2:])).ravel(), [0 * right[0], 0 * right[1]]
        whitened = cg(
            LinearOperator((len(goal), len(goal)), lambda z: given(z, none)[1], dtype=float),
            goal - given(0 * goal, right)[1],
            (np.concatenate(start[2:]) / roots).ravel(),
            # The less a typical level is shrunk, the flatter the directions that factors share.
            rtol=_TOLERANCE * min(np.median(own) / own.max() for own in variances),
            maxiter=_MOST_STEPS,
        )[0]
        *solved, further = given(whitened, right)[0]
        return [*solved, *np.split(further, np.cumsum([len(side) for side in right[2:]])[:-1])]


def propagate(
    levels: list[Ints], weights: Floats, priors: list[Floats], cavities: Floats
) -> tuple[list[Floats], Floats]:
    """The posterior variances of each factor's levels, and their cavity variances.

    A cavity variance, by factor and row, is that of the row's level had the row been left out. A
    row informs each of its levels through the uncertainty of its other ones. The iteration starts
    from `cavities`. It is exact where the rows join the levels into a tree. Loops, as from nested
    factors, make it overconfident; in simulations that cost at most 4% of the loss.
    """
    cavities, variances = cavities.copy(), list(priors)
    for _ in range(_MOST_STEPS):
        before = 1 + weights * (summed := cavities.sum(axis=0))
        for k, at in enumerate(levels):
            others = np.maximum(summed - cavities[k], 0)
            messages = weights / (1 + weights * others)
            totals = np.bincount(at, messages, len(priors[k]))
            variances[k] = 1 / (totals + 1 / priors[k])
            cavities[k] = 1 / (totals[at] - messages + 1 / priors[k][at])
            summed = others + cavities[k]
        change = np.abs(1 - before / (1 + weights * summed))
        if len(levels) < 2 or change.mean() < _TOLERANCE / 2:
            break
    return variances, cavities
