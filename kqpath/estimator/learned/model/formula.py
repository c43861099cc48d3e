"""What a regression is made of, and its columns on some rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...._types import Floats, Ints
from ....columns.covariance import chunks
from ....threads import stop_if_cancelled
from ..terms.process import Process
from ..terms.protocol import Key, ModelTerm, Variances

# The most entries of a model matrix that is kept between passes (128 MB), and those built at once.
_KEPT_ENTRIES, _BLOCK_ENTRIES = 16_000_000, 2**19
# Levels that may be indicator columns, over all factors. Their time grows with their square.
_DENSE_LEVELS = 160
# These kinds also have one variance for all inputs, since many weak effects show only together.
SHARED_KINDS = ("line", "smooth")


@dataclass(frozen=True, eq=False)
class Formula:
    """What a regression is made of. Its columns are 1, the `free` inputs, terms and indicators.

    Attributes
    ----------
    free : inputs with unpenalised slopes
    small, large : the factors, as rows of (input, number of levels). The next level is unseen.
    processes : those of the dates. They and then the large factors have effects, and no columns.
    least : lower limits of some variances while they are learned, not relative to the noise
    """

    free: Ints
    terms: Sequence[ModelTerm]
    small: Ints
    large: Ints
    processes: Sequence[Process] = ()
    least: Variances = field(default_factory=dict)

    @classmethod
    def of(
        cls, free: Ints, terms: list[ModelTerm], factors: dict[int, int], processes: list[Process]
    ) -> Self:
        table = np.array(sorted(factors.items(), key=lambda pair: pair[1]), np.int64).reshape(-1, 2)
        count = min(np.searchsorted(table[:, 1].cumsum(), _DENSE_LEVELS), len(table))
        return cls(free, tuple(terms), table[:count], table[count:][::-1], processes)

    @cached_property
    def bounds(self) -> Ints:
        """Where the columns of each term, and then of each small factor, start and end."""
        sizes = [1 + len(self.free), *(len(term.spectrum) for term in self.terms)]
        return np.cumsum([*sizes, *self.small[:, 1]])

    @cached_property
    def components(self) -> tuple[list[Key], Floats]:
        """Their keys, and their spectrum over all columns."""
        blocks = [(term.keys, term.spectrum) for term in self.terms]
        blocks += [([Key("factor", index)], np.ones((n, 1))) for index, n in self.small.tolist()]
        keys = [key for own, _ in blocks for key in own]
        spectrum, first = np.zeros((self.bounds[-1], len(keys))), 0
        for start, (own, block) in zip(self.bounds, blocks, strict=False):
            spectrum[start : start + len(block), first : first + len(own)] = block
            first += len(own)
        for kind in SHARED_KINDS:
            members = np.array([key.kind == kind for key in keys], dtype=bool)
            if members.sum() > 1:
                spectrum = np.column_stack([spectrum, spectrum @ members])
                keys.append(Key(kind))
        return keys, spectrum

    @property
    def keys(self) -> list[Key]:
        """Those of the columns' components, and then those of the large factors."""
        return self.components[0] + [Key("factor", index) for index in self.large[:, 0].tolist()]

    @cached_property
    def only_columns(self) -> Self:
        return replace(self, large=self.large[:0], processes=())

    @property
    def n_effects(self) -> list[int]:
        """Those of each process and each large factor."""
        return [len(each.times) for each in self.processes] + (self.large[:, 1] + 1).tolist()

    def on(self, X: Floats) -> Self:
        """With the dates of these rows."""
        return replace(self, processes=[each.on(X) for each in self.processes])

    def within(self, X: Floats) -> Self:
        """With the range of these rows, so that later ones are forecast as new rows would be."""
        return replace(self.on(X), terms=[term.within(X) for term in self.terms])

    def centred(self, X: Floats) -> Floats:
        """With the free inputs at their means, which are 0."""
        if len(self.free):
            X = X.copy(order="K")
            X[:, self.free] = 0
        return X

    def columns(self, X: Floats) -> Floats:
        bounds, out = self.bounds, np.empty((len(X), self.bounds[-1]))
        out[:, 0], out[:, 1 : bounds[0]], out[:, bounds[len(self.terms)] :] = 1, X[:, self.free], 0
        for term, start, stop in zip(self.terms, bounds, bounds[1:], strict=False):
            out[:, start:stop] = term.columns(X)
        for (index, count), start in zip(self.small, bounds[len(self.terms) :], strict=False):
            seen = np.flatnonzero(X[:, index] < count)
            out[seen, start + X[seen, index].astype(np.int64)] = 1
        return out


class ModelMatrix:
    """A formula's columns on some rows. A large one is built again at each pass."""

    def __init__(self, formula: Formula, X: Floats, keep: bool = True):
        self.formula, self.X = formula, X
        self._keeps = keep and len(X) * formula.bounds[-1] <= _KEPT_ENTRIES
        self._kept: dict[int, Floats] = {}
        self.levels = [process.nearest(X) for process in formula.processes]
        self.levels += [X[:, index].astype(np.int64) for index in formula.large[:, 0]]

    def with_dynamics(self, processes: list[Process]) -> Self:
        """The same columns and nodes, which are not built again."""
        other = copy.copy(self)
        other.formula = replace(self.formula, processes=processes)
        return other

    def release(self) -> None:
        """Free the memory of any kept columns."""
        self._kept.clear()

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        width = self.formula.bounds[-1]
        for part in chunks(len(self.X), width, _BLOCK_ENTRIES):
            stop_if_cancelled()
            if (block := self._kept.get(part.start)) is None:
                block = self.formula.columns(self.X[part])
                if self._keeps:
                    self._kept[part.start] = block
            yield part, block

    @cached_property
    def indicators(self) -> list[sparse.csr_array]:
        """Rows by levels, for each process and large factor."""
        starts = np.arange(len(self.X) + 1)
        return [
            sparse.csr_array((np.ones(len(levels)), levels, starts), (len(levels), count))
            for levels, count in zip(self.levels, self.formula.n_effects, strict=True)
        ]

    def product(self, coef: Floats, effects: list[Floats]) -> Floats:
        """With the coefficients of the columns, and the effects. A date has its nearest node's."""
        dense = np.concatenate([block @ coef for _, block in self.blocks()])
        return dense + sum(own[levels] for own, levels in zip(effects, self.levels, strict=True))
