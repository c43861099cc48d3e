"""The arrays that grow along the path, within a limit on their bytes."""

import numpy as np

from .state import POINT, Basis, Log

_FIRST_BASIS = 32
_FIRST_POINTS = 1024
_GROWTH = 1.5


def allocate(n_rows: int) -> tuple[Basis, Log]:
    capacity = min(n_rows, _FIRST_BASIS)
    log = _empty_log(_FIRST_POINTS, _FIRST_POINTS * capacity, _FIRST_POINTS)
    return _empty_basis(capacity, n_rows), log


def grow(basis: Basis, log: Log, now: np.void, max_memory: float) -> tuple[Basis, Log] | None:
    """Enlarge whatever is full, or return None if that would pass max_memory."""
    size, (capacity, n_rows) = int(now["n_basis"]), basis.lines.shape
    entries = int(log.points[max(now["n_points"] - 1, 0)]["n_entries"]) + size
    wider = min(_enlarged(capacity, size), n_rows)
    lengths = (
        _enlarged(len(log.points), now["n_points"]),
        _enlarged(len(log.rows), entries),
        _enlarged(len(log.releases), now["n_released"]),
    )
    # The log counts twice, since the path that is returned holds a copy.
    log_bytes = np.dot(lengths, (POINT.itemsize, 12, 8))
    if 8 * wider * (n_rows + wider) + 2 * log_bytes > max_memory:
        return None
    if wider > capacity:
        old, basis = basis, _empty_basis(wider, n_rows)
        basis.rows[:capacity], basis.slots[:capacity] = old.rows, old.slots
        basis.lines[:capacity], basis.factor[:capacity, :capacity] = old.lines, old.factor
    points, rows, releases = lengths
    return basis, Log(*map(_extended, log, (points, rows, rows, releases)))


def _enlarged(capacity: int, used: int) -> int:
    return capacity if used < capacity else int(_GROWTH * used) + 1


def _extended(array: np.ndarray, length: int) -> np.ndarray:
    if length == len(array):
        return array
    longer = np.empty(length, array.dtype)
    longer[: len(array)] = array
    return longer


def _empty_basis(capacity: int, n_rows: int) -> Basis:
    return Basis(
        rows=np.zeros(capacity, dtype=np.int64),
        slots=np.arange(capacity, dtype=np.int64),
        lines=np.empty((capacity, n_rows)),
        factor=np.zeros((capacity, capacity)),
        slope=np.zeros(capacity),
        work=np.zeros((2, capacity)),
    )


def _empty_log(points: int, entries: int, releases: int) -> Log:
    return Log(
        np.zeros(points, POINT),
        np.empty(entries, np.int32),
        np.empty(entries),
        np.empty(releases, np.int64),
    )
