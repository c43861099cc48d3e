"""A sparse vector for each breakpoint, held in pages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._types import Floats, Ints
from ..compiled.jit import entry
from .packing import EMPTY, pack, unpack

# A line is found by reading its page from the start, so a packed page is short. But its first line
# takes twice the room of the others.
_PACKED_ENTRIES, _FEWEST_PACKED_LINES = 2**13, 24


class Page(NamedTuple):
    """Line t holds the entries starts[t]:starts[t + 1]."""

    starts: Ints
    ids: np.ndarray
    values: Floats

    def packed(self, error: float) -> list["PackedPage"]:
        starts, ids, values = self
        count = len(starts) - 1
        size, pages = max(_PACKED_ENTRIES * count // max(starts[-1], 1), _FEWEST_PACKED_LINES), []
        for first in range(0, count, size):
            own = starts[first : first + size + 1]
            entries, own = slice(own[0], own[-1]), own - own[0]
            pages.append(PackedPage(own, pack(own, ids[entries], values[entries], error)))
        return pages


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

    def write(self, indices: Ints, out: Floats, places: Ints | None = None) -> Floats:
        """Write some rising lines into the rows of `out`, with the id j in the column places[j]."""
        places = np.arange(out.shape[1]) if places is None else places
        for rows, page, lines in self._pages_with(indices):
            _scatter(*page, lines, places, out[rows])
        return out

    def ids_in(self, indices: Ints, n_ids: int) -> Ints:
        """The rising ids in some rising lines."""
        return np.flatnonzero(_used(self._pages_with(indices), n_ids))

    def dense(self, indices: Ints, n_ids: int) -> tuple[Ints, Floats]:
        """The rising ids in some rising lines, and those lines as a matrix on these ids alone."""
        parts = list(self._pages_with(indices))
        is_used = _used(parts, n_ids)
        places, out = is_used.cumsum() - 1, np.zeros((len(indices), np.count_nonzero(is_used)))
        for rows, page, lines in parts:
            _scatter(*page, lines, places, out[rows])
        return np.flatnonzero(is_used), out

    def dot(self, vector: Floats) -> Floats:
        """For each line, the sum of its values times the entries of `vector` at their ids."""
        vector, parts = np.append(vector, 0.0), []  # for EMPTY
        for starts, ids, values in map(self._open, range(len(self.pages))):
            sums = np.add.reduceat(np.append(values * vector.take(ids), 0.0), starts[:-1])
            parts.append(np.where(starts[1:] > starts[:-1], sums, 0.0))
        return np.concatenate(parts)

    def first_lines(self, n_ids: int) -> Ints:
        """For each id, the first line that holds it, or else the number of lines."""
        first = np.full(n_ids + 1, self._firsts[-1])
        for number in range(len(self.pages)):
            starts, ids, _ = self._open(number)
            new = np.flatnonzero(first[ids] == self._firsts[-1])
            line = self._firsts[number] + starts.searchsorted(new, side="right") - 1
            np.minimum.at(first, ids[new], line)
        return first[:-1]

    def take(self, indices: Ints, labels: Ints, width: int) -> sparse.csr_array:
        """Some lines as a matrix, with the id j in the column labels[j]."""
        order = np.argsort(indices, kind="stable")
        parts = [(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))]
        for _, (starts, ids, values), lines in self._pages_with(indices[order]):
            counts = starts[lines + 1] - starts[lines]
            entries = np.arange(counts.sum()) + (starts[lines + 1] - counts.cumsum()).repeat(counts)
            parts.append((counts, ids[entries], values[entries]))
        counts, ids, values = map(np.concatenate, zip(*parts, strict=True))
        held = ids != EMPTY
        starts = np.append(0, held.cumsum())[counts.cumsum()]
        matrix = sparse.csr_array((values[held], labels[ids[held]], starts), (len(indices), width))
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

    def _pages_with(self, indices: Ints) -> Iterator[tuple[slice, Page, Ints]]:
        """For each page's share of some rising lines: a page that holds them, and where."""
        cuts = indices.searchsorted(self._firsts).tolist()
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            rows, page = slice(cuts[number], cuts[number + 1]), self.pages[number]
            lines = indices[rows] - self._firsts[number]
            # A page that is read alone is kept open, since its other lines often come next.
            if isinstance(page, Page) or len(lines) == len(indices):
                yield rows, self._open(number), lines
            else:
                yield rows, Page(*unpack(*page, lines)), np.arange(len(lines))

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
            opened = self._opened[number] = Page(*unpack(*page, np.arange(len(page.starts) - 1)))
        return opened


def _used(parts: Iterable[tuple[slice, Page, Ints]], n_ids: int) -> np.ndarray:
    is_used = np.zeros(n_ids, bool)
    for _, (starts, ids, _), lines in parts:
        _mark(starts, ids, lines, is_used)
    return is_used


@entry
def _mark(starts: Ints, ids: np.ndarray, lines: Ints, is_used: np.ndarray) -> None:
    for row in range(len(lines)):
        for place in range(starts[lines[row]], starts[lines[row] + 1]):
            if 0 <= ids[place] < len(is_used):  # neither EMPTY, nor from a damaged file
                is_used[ids[place]] = True


@entry
def _scatter(
    starts: Ints, ids: np.ndarray, values: Floats, lines: Ints, places: Ints, out: Floats
) -> None:
    for row in range(len(lines)):
        for place in range(starts[lines[row]], starts[lines[row] + 1]):
            if 0 <= ids[place] < len(places) and places[ids[place]] >= 0:
                out[row, places[ids[place]]] = values[place]
