"""The log of breakpoints: buffers that a jitted loop writes, and the store that owns them.

A full buffer of lines is packed into pages, so the log is never copied as it grows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..compiled.jit import step
from ..compiled.vectors import enlarged, record
from .lines import Lines, PackedPage, Page
from .trace import Duals, Trace

COEF, THETA = 0, 1
"""The two lines of a point."""

_FIGURES = "s", "lam", "quantile", "loss", "df", "intercept"
POINT = np.dtype(
    [(name, "i8" if name == "df" else "f8") for name in _FIGURES]
    + [(name, "i8") for name in ("n_released", "coef_start", "coef_end", "dual_start", "dual_end")]
)
_COUNTS = np.dtype([("n_points", "i8"), ("n_released", "i8")])

# Of the buffers, in entries and in lines. A short path fits in the first, and is never packed.
_SMALLEST_PAGE, _LINES_PER_PAGE = 2**17, 768
_FIRST_POINTS = 1024


class Log(NamedTuple):
    """The last point may be written over. A point's lines are ranges of `ids` and `values`."""

    counts: np.ndarray
    points: np.ndarray
    ids: np.ndarray  # COEF or THETA, by entries
    values: Floats
    released_row: np.ndarray
    released_side: np.ndarray


@step
def has_room(log: Log, width: int) -> bool:
    """Whether two more points, with lines of this width, and a release can be logged."""
    counts = log.counts[0]
    last = log.points[counts.n_points - 1]
    return (
        (counts.n_points + 2 <= len(log.points))
        & (counts.n_released < len(log.released_row))
        & (max(last.coef_end, last.dual_end) + 2 * width <= log.ids.shape[1])
    )


@step
def add_point(log: Log) -> None:
    counts = log.counts[0]
    last, new = log.points[counts.n_points - 1], log.points[counts.n_points]
    new.coef_start = new.coef_end = last.coef_end
    new.dual_start = new.dual_end = last.dual_end
    counts.n_points += 1


@step
def add_release(log: Log, row: int, side: float) -> None:
    counts = log.counts[0]
    log.released_row[counts.n_released], log.released_side[counts.n_released] = row, side
    counts.n_released += 1


Errors = Callable[[float, float, int], tuple[float, float]]
"""From a page's least s but 0, its largest and its width: the rounding allowed in each line."""


class LogStore:
    """A log that starts with one blank point."""

    def __init__(self, start_side: np.ndarray, errors: Errors = lambda *_: (0.0, 0.0)):
        self._start_side, self._errors = start_side.astype(np.int8), errors
        self._pages: tuple[list[Page | PackedPage], ...] = [], []
        self._n_packed = self._packed_bytes = 0
        releases = (np.empty(_FIRST_POINTS, kind) for kind in (np.int32, np.int8))
        points = record(POINT, _FIRST_POINTS)
        self.log = Log(record(_COUNTS), points, *_buffers(_SMALLEST_PAGE), *releases)
        self._counts = self.log.counts[0]
        self._counts["n_points"] = 1

    def __len__(self) -> int:
        return int(self._counts["n_points"])

    @property
    def last(self) -> np.void:
        return self.log.points[len(self) - 1]

    @property
    def n_released(self) -> int:
        return int(self._counts["n_released"])

    @property
    def nbytes(self) -> int:
        """With the copies that a trace makes of all but the pages."""
        entries, counts = self.last["coef_end"] + self.last["dual_end"], self._counts
        return self._packed_bytes + 2 * int(
            12 * entries + POINT.itemsize * len(self) + 5 * counts["n_released"]
        )

    def make_room(self, width: int) -> None:
        """Leave room for hundreds of points with lines of this width."""
        log, last = self.log, self.last
        if len(self) + _FIRST_POINTS // 2 > len(log.points):
            log = log._replace(points=enlarged(log.points, 2 * len(log.points)))
        if self._counts["n_released"] + _FIRST_POINTS // 2 > (length := len(log.released_row)):
            log = log._replace(
                released_row=enlarged(log.released_row, 2 * length),
                released_side=enlarged(log.released_side, 2 * length),
            )
        self.log = log
        used, capacity = max(last["coef_end"], last["dual_end"]), log.ids.shape[1]
        if used + _LINES_PER_PAGE // 2 * width > capacity:
            if used > capacity // 2:
                self._close_page()
            if _LINES_PER_PAGE * width > capacity:
                self._widen(_LINES_PER_PAGE * width * 5 // 4)

    def repeat_last(self) -> None:
        """Add a copy of the last point."""
        self.make_room(int(self.last["coef_end"] - self.last["coef_start"]) + 1)
        log, last, lines = self.log, self.last, self._last_lines()
        log.points[len(self)] = last
        self._counts["n_points"] += 1
        self.set_last_lines(lines, (last["coef_end"], last["dual_end"]))

    def bookmark(self) -> Callable[[], None]:
        """A function that undoes whatever is logged from now on, until a page is closed."""
        counts, last, lines = self._counts.copy(), self.last.copy(), self._last_lines()

        def rewind() -> None:
            self.log.counts[0] = counts
            self.log.points[len(self) - 1] = last
            self.set_last_lines(lines, (last["coef_start"], last["dual_start"]))

        return rewind

    def open_trace(self) -> Trace:
        """A view of the points that are not yet packed."""
        pages = [[self._open_page(kind, len(self))] for kind in (COEF, THETA)]
        return self._trace(self.log.points[self._n_packed : len(self)], pages)

    def trace(self) -> Trace:
        """The path so far, which later steps leave as it is."""
        tails: list[list]
        if self._n_packed:
            tails = self._packed(len(self))
        else:
            tails = [
                [Page(*map(np.copy, self._open_page(kind, len(self))))] for kind in (COEF, THETA)
            ]
        pages = [full + tail for full, tail in zip(self._pages, tails, strict=True)]
        return self._trace(self.log.points[: len(self)], pages, np.copy)

    def _trace(self, points: np.ndarray, pages: list, keep: Callable = np.asarray) -> Trace:
        count, (coefs, thetas) = self._counts["n_released"], (Lines(tuple(p)) for p in pages)
        releases = self.log.released_row[:count], self.log.released_side[:count]
        duals = Duals(thetas, self._start_side, *map(keep, (*releases, points["n_released"])))
        return Trace._make([*(keep(points[name]) for name in _FIGURES), coefs, duals])

    def _ranges(self, kind: int, indices: slice) -> tuple[Ints, Ints]:
        name, points = ("coef", "dual")[kind], self.log.points
        return points[f"{name}_start"][indices], points[f"{name}_end"][indices]

    def _open_page(self, kind: int, stop: int) -> Page:
        starts = np.append(0, self._ranges(kind, slice(self._n_packed, stop))[1])
        return Page(starts, self.log.ids[kind, : starts[-1]], self.log.values[kind, : starts[-1]])

    def _packed(self, stop: int) -> list[list[PackedPage]]:
        pages = [self._open_page(kind, stop) for kind in (COEF, THETA)]
        width = max(int(np.diff(page.starts).max()) for page in pages)
        s = self.log.points["s"][self._n_packed : stop]
        errors = self._errors(float(s.min(where=s > 0, initial=s.max())), float(s.max()), width)
        return [page.packed(error) for page, error in zip(pages, errors, strict=True)]

    def _close_page(self) -> None:
        """Pack every point but the last."""
        if len(self) - 1 > self._n_packed:
            for pages, new in zip(self._pages, self._packed(len(self) - 1), strict=True):
                pages.extend(new)
                self._packed_bytes += Lines(tuple(new)).nbytes
        self._n_packed, lines = len(self) - 1, self._last_lines()
        self.set_last_lines(lines, (0, 0))

    def _widen(self, capacity: int) -> None:
        (ids, values), used = _buffers(capacity), max(self.last["coef_end"], self.last["dual_end"])
        ids[:, :used], values[:, :used] = self.log.ids[:, :used], self.log.values[:, :used]
        self.log = self.log._replace(ids=ids, values=values)

    def _last_lines(self) -> list[tuple[np.ndarray, Floats]]:
        last, log = self.last, self.log
        ranges = (slice(last[f"{name}_start"], last[f"{name}_end"]) for name in ("coef", "dual"))
        return [
            (log.ids[k, part].copy(), log.values[k, part].copy()) for k, part in enumerate(ranges)
        ]

    def set_last_lines(self, lines: list[tuple[np.ndarray, Floats]], starts: tuple) -> None:
        for kind, name in enumerate(("coef", "dual")):
            part = slice(starts[kind], starts[kind] + len(lines[kind][0]))
            self.log.ids[kind, part], self.log.values[kind, part] = lines[kind]
            self.last[f"{name}_start"], self.last[f"{name}_end"] = part.start, part.stop


def _buffers(capacity: int) -> tuple[np.ndarray, Floats]:
    return np.empty((2, capacity), np.int32), np.empty((2, capacity))
