"""Large passes over a matrix, split between threads.

Each thread writes its own part of the output, and the parts do not depend on the number of
threads, so neither do the results. No pool outlives a call, which keeps forking safe.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event, Lock

from threadpoolctl import ThreadpoolController

CANCELLED: ContextVar[Event | None] = ContextVar("cancelled", default=None)
"""In a worker thread, the event that is set once nobody waits for its result."""

# Entries: about a millisecond, which repays starting a thread and keeps Ctrl-C prompt.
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


_libraries = cache(ThreadpoolController)  # finding them takes milliseconds
_blas_lock, _blas_limit, _blas_users = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's last bits depend on its threads. The limit is global, so its last user lifts it."""
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def stop_if_cancelled() -> None:
    """Ctrl-C reaches only the main thread, so long work in the others asks now and then."""
    if (event := CANCELLED.get()) is not None and event.is_set():
        raise CancelledError
