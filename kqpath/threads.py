"""Large passes over a matrix, split between threads.

Each thread writes its own part of the output, and the parts do not depend on the number of
threads, so neither do the results. No pool outlives a call, which keeps forking safe.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event, Lock, local

from threadpoolctl import LibController, ThreadpoolController

CANCELLED: ContextVar[Event | None] = ContextVar("cancelled", default=None)
"""In a worker thread, the event that is set once nobody waits for its result."""

# The matrix entries in one task: about a millisecond's work, which repays starting a thread and
# keeps Ctrl-C prompt.
_TASK_WORK = 2_000_000


def thread_count() -> int:
    """OMP_NUM_THREADS, which joblib and Dask set in their workers, or else every core."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # the outermost level
    if requested.isdigit():
        return max(int(requested), 1)
    from joblib import cpu_count

    return cpu_count()


def split(task: Callable[[int, int], None], length: int, work: int, unit: int = 1) -> None:
    """Call task(start, stop) to cover range(length), at `work` entries for each index.

    Every start is a multiple of `unit`.
    """
    size = max(_TASK_WORK // (max(work, 1) * unit), 1) * unit
    starts = range(0, length, size)
    stops = [min(start + size, length) for start in starts]
    if len(starts) < 2 or (threads := thread_count()) == 1:
        for start, stop in zip(starts, stops, strict=True):
            task(start, stop)
        return
    with ThreadPoolExecutor(min(threads, len(starts))) as pool:
        list(pool.map(task, starts, stops))


@cache  # finding them takes milliseconds
def _blas_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """One BLAS thread for as long as any Python thread asks for that.

    Some libraries have one count for the process, which the last user must restore. Others have
    one for each Python thread; a later user tells these by finding them still unlimited.
    """

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0
        self._per_thread: set[LibController] = set()
        self._owed: dict[LibController, int] = {}

    def enter(self) -> dict[LibController, int]:
        """Returns the counts that it lowered."""
        with self._lock:
            libraries = _blas_libraries().lib_controllers
            counts = {each: count for each in libraries if (count := each.num_threads or 1) > 1}
            _set_counts(dict.fromkeys(counts, 1))
            if self._users:
                self._per_thread.update(counts)
            self._users += 1
        return counts

    def leave(self, counts: dict[LibController, int]) -> None:
        with self._lock:
            self._users -= 1
            _set_counts({each: n for each, n in counts.items() if each in self._per_thread})
            self._owed |= {each: n for each, n in counts.items() if each not in self._per_thread}
            if not self._users:
                _set_counts(self._owed)
                self._per_thread, self._owed = set(), {}


def _set_counts(counts: dict[LibController, int]) -> None:
    # From threadpoolctl 3.8, other threads cannot change a count until the thread that set it
    # leaves a limit's block. A limit on no library is such a block, and restores nothing.
    if counts:
        with _blas_libraries().select(user_api=[]).limit():
            for library, count in counts.items():
                library.set_num_threads(count)


_BLAS_LIMIT, _THREAD = _BlasLimit(), local()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's last bits depend on its number of threads, and results must not."""
    held = _held_limits()
    held.append(_BLAS_LIMIT.enter())
    try:
        yield
    finally:
        _BLAS_LIMIT.leave(held.pop())


@contextmanager
def usual_blas_threads() -> Iterator[None]:
    """Lift this thread's limits for a while, as for starting processes.

    OpenBLAS 0.3.28 can crash if a process forks with one thread, and then raises their number.
    """
    depth = len(held := _held_limits())
    while held:
        _BLAS_LIMIT.leave(held.pop())
    try:
        yield
    finally:
        held.extend(_BLAS_LIMIT.enter() for _ in range(depth))


def _held_limits() -> list[dict[LibController, int]]:
    """What each of this thread's nested limits has lowered."""
    return vars(_THREAD).setdefault("limits", [])


def stop_if_cancelled() -> None:
    """Ctrl-C reaches only the main thread, so long work in the others asks now and then."""
    if (event := CANCELLED.get()) is not None and event.is_set():
        raise CancelledError
