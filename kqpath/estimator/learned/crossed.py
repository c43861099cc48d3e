"""Several factors with many levels each, for which a joint Cholesky factor would cost too much.

Their effects come from conjugate gradients, and the effects' variances from belief propagation.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..._types import Floats, Ints

# With these limits, simulated crossed and nested factors were predicted as well as by exact solves.
_TOLERANCE, _MOST_STEPS = 0.02, 100

Sides = list[Floats]
"""An array for the columns, and one for each factor's levels. Responses may be in columns."""


class Coupling(NamedTuple):
    """What ties the further factors to the columns, to the first factor and to one another.

    Attributes
    ----------
    cross : the weighted sums of the columns at each further level
    shared : all levels by the further ones: the weight of the rows that two levels share
    """

    cross: Floats
    shared: sparse.csr_array

    @classmethod
    def of(cls, indicators: list[sparse.csr_array], weights: Floats, cross: list[Floats]) -> Self:
        levels, n_first = sparse.hstack(indicators, "csr"), len(cross[0])
        shared = (levels.T @ (levels[:, n_first:] * weights[:, None])).tocsr()
        shared.setdiag(0, -n_first)
        return cls(np.concatenate(cross[1:]), shared)

    def solve(
        self, direct: Callable[[Sides], Sides], variances: list[Floats], right: Sides, start: Sides
    ) -> Sides:
        """`direct` solves for the columns and the first factor alone.

        `variances` are those of each factor's levels, given all other effects.
        """
        n_first, shape = len(right[1]), (-1, *right[0].shape[1:])
        roots = np.sqrt(np.concatenate(variances[1:])).reshape(-1, *[1] * (len(shape) - 1))
        with_first = self.shared[:n_first].T

        def given(whitened: Floats, sides: Sides) -> tuple[Sides, Floats]:
            """The solution with these further effects, and the left sides of their equations."""
            further = roots * whitened.reshape(shape)
            sums = self.shared @ further
            coef, first = direct([sides[0] - self.cross.T @ further, sides[1] - sums[:n_first]])
            sums = sums[n_first:] + self.cross @ coef + with_first @ first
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
        before = 1 + weights * cavities.sum(axis=0)
        for k, at in enumerate(levels):
            others = np.delete(cavities, k, axis=0).sum(axis=0)
            messages = weights / (1 + weights * others)
            totals = np.bincount(at, messages, len(priors[k]))
            variances[k] = 1 / (totals + 1 / priors[k])
            cavities[k] = 1 / (totals[at] - messages + 1 / priors[k][at])
        change = np.abs(1 - before / (1 + weights * cavities.sum(axis=0)))
        if len(levels) < 2 or change.mean() < _TOLERANCE / 2:
            break
    return variances, cavities
