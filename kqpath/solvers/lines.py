"""A sparse vector for each breakpoint, held in pages."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._types import Floats, Ints
from .packing import EMPTY, pack, unpack


class Page(NamedTuple):
    """Line t holds the entries starts[t]:starts[t + 1]."""

    starts: Ints
    ids: np.ndarray
    values: Floats

    def packed(self, error: float) -> "PackedPage":
        return PackedPage(self.starts, pack(*self, error))


class PackedPage(NamedTuple):
    starts: Ints
    words: Ints


@dataclass(frozen=True, eq=False)
class Lines:
    pages: tuple[Page | PackedPage, ...]
    _opened: dict[int, Page] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        ids = matrix.indices.astype(np.int32)
        return cls((Page(matrix.indptr.astype(np.int64), ids, matrix.data),))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for page in self.pages for array in page)

    def line(self, index: int) -> tuple[np.ndarray, Floats]:
        """The ids and values of one line."""
        number = int(self._firsts.searchsorted(index, side="right")) - 1
        starts, ids, values = self._open(number)
        index -= self._firsts[number]
        entries = slice(starts[index], starts[index + 1])
        held = ids[entries] != EMPTY
        return ids[entries][held], values[entries][held]

    def write(self, indices: Ints, out: Floats) -> Floats:
        """Write the entries of some rising lines into the rows of `out`, and return it."""
        cuts = indices.searchsorted(self._firsts)
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            starts, ids, values = self._open(number)
            rows = np.arange(cuts[number], cuts[number + 1])
            lines = indices[rows] - self._firsts[number]
            counts = starts[lines + 1] - starts[lines]
            entries = np.arange(counts.sum()) + (starts[lines + 1] - counts.cumsum()).repeat(counts)
            held = ids[entries] != EMPTY
            places = (rows * out.shape[1]).repeat(counts) + ids[entries]
            np.put(out, places[held], values[entries[held]])
        return out

    def whole(self) -> Page:
        """The lines of a trace that has one page."""
        (_,) = self.pages
        return self._open(0)

    def take(self, indices: Ints, labels: Ints, width: int) -> sparse.csr_array:
        """Some lines as a matrix, with the id j in the column labels[j]."""
        order = np.argsort(indices, kind="stable")
        parts = np.split(indices[order], indices[order].searchsorted(self._firsts[1:-1]))
        labels, blocks = np.append(labels, width).astype(np.int32), []
        for number, part in enumerate(parts):
            if len(part):
                starts, ids, values = self._open(number)
                entries = values, labels[ids], starts.astype(np.int32)
                page = sparse.csr_array(entries, shape=(len(starts) - 1, width + 1))
                blocks.append(page[part - self._firsts[number]][:, :width])
        matrix = sparse.vstack(blocks or [sparse.csr_array((0, width))], format="csr")
        return matrix if (np.diff(indices) >= 0).all() else matrix[np.argsort(order)]

    def ending_with(self, index: int, ids: np.ndarray, values: Floats) -> Self:
        """The lines before `index`, and then this one."""
        number, (starts, old_ids, old_values) = self._cut_page(index)
        entries = np.append(old_ids, ids), np.append(old_values, values)
        last = Page(np.append(starts, len(entries[0])), *entries)
        return type(self)((*self.pages[:number], last))

    def head(self, count: int) -> Self:
        """The first `count` lines."""
        number, page = self._cut_page(count)
        return type(self)((*self.pages[:number], *[page] * (len(page.starts) > 1)))

    def _cut_page(self, index: int) -> tuple[int, Page]:
        """The number of the page with this line, and its lines before that one."""
        number = int(self._firsts[:-1].searchsorted(index, side="right")) - 1
        starts, ids, values = self._open(number)
        starts = starts[: index - self._firsts[number] + 1]
        return number, Page(starts, ids[: starts[-1]], values[: starts[-1]])

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum([0, *(len(page.starts) - 1 for page in self.pages)])

    def _open(self, number: int) -> Page:
        page = self.pages[number]
        if isinstance(page, Page):
            return page
        if (opened := self._opened.get(number)) is None:
            # Neighbouring lines are often read in turn.
            self._opened.clear()
            opened = self._opened[number] = Page(page.starts, *unpack(*page))
        return opened
