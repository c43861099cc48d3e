"""What a term is: a block of columns whose coefficients have independent normal priors."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from ...._types import Floats, Ints


class Key(NamedTuple):
    """Names a variance component. Its `input` is None if it belongs to no single one."""

    kind: str
    input: int | None = None
    variant: str = ""


Variances = dict[Key, float]
"""The size of each variance component."""


class ModelTerm(Protocol):
    """X holds the model's inputs. A term inherits from this class, and keeps what defaults suit."""

    @property
    def keys(self) -> list[Key]:
        """One for each variance component."""

    @property
    def spectrum(self) -> Floats:
        """Columns by components. Times the components' sizes, it gives the prior variances."""

    def columns(self, X: Floats) -> Floats: ...

    def used_inputs(self, coef: Floats) -> Ints:
        """Those that matter, under these coefficients."""

    def coarser(self, waves: int) -> Self:
        """For the scale, of which errors say less than responses do of a mean.

        It has fewer columns, with at most `waves` for an input, and is level past the data.
        """

    def within(self, X: Floats) -> Self:
        """The same columns, had the training range been that of these rows."""
        return self

    def drift(self, X: Floats, coef: Floats, squares: Floats) -> Floats:
        """The variance of how far the truth moves on, where a row lies past the training range.

        `squares` are the posterior means of the squared coefficients.
        """
        return np.zeros(len(X))

    def missed_variance(self, X: Floats, variances: Variances) -> Floats:
        """The prior variance that the columns hold at every training row, but miss at these."""
        return np.zeros(len(X))

    def bandwidths(self, edf: float) -> tuple[Ints, Floats]:
        """Some inputs, and the length over which the given degrees of freedom follow each."""
        return np.arange(0), np.empty(0)
