"""Independent tasks, spread through whichever joblib backend the user has chosen."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .progress import SILENT, Progress
from .threads import CANCELLED, stop_if_cancelled, usual_blas_threads


@dataclass(eq=False)
class Shared:
    """Marks an argument that many tasks take. They receive the value itself."""

    value: Any

    def __sizeof__(self) -> int:
        return 2**20  # Dask sends an argument only once if it seems large


@dataclass
class Workers:
    """Runs tasks through joblib, and counts them on one bar."""

    n_jobs: int | None
    bar: Progress
    done: int = 0

    def run(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> list[Any]:
        """function(*task) for each task, in order.

        Dask sends an array to a worker only once if it is an argument of its own, or `Shared`.
        """
        cancelled, results = threading.Event(), []
        stream = self._results(function, tasks, cancelled)
        try:
            for result in stream:
                results.append(result)
                self.done += 1
                self.bar.show(self.done)
        finally:
            cancelled.set()
            stream.close()
        return results

    def _results(
        self,
        function: Callable[..., Any],
        tasks: Iterable[tuple[Any, ...]],
        cancelled: threading.Event,
    ) -> Generator[Any, None, None]:
        if self.n_jobs == 1:  # Dask's backend would use the whole cluster all the same
            yield from (_call(None, function, *task) for task in tasks)
            return
        # The solvers release the GIL, but asking for threads would reset a configured n_jobs.
        n_jobs = effective_n_jobs(self.n_jobs)
        backend = get_active_backend(prefer="threads")[0]
        in_threads = getattr(backend, "uses_threads", False) and backend.supports_sharedmem
        watched = cancelled if in_threads and n_jobs > 1 else None
        parallel = Parallel(
            n_jobs,
            prefer="threads",
            return_as="generator" if backend.supports_return_generator else "list",
            max_nbytes=None,  # memory maps are read-only, so numba would compile again
        )
        with nullcontext() if in_threads or n_jobs == 1 else usual_blas_threads():
            yield from parallel(delayed(_call)(watched, function, *task) for task in tasks)


@contextmanager
def workers(
    n_jobs: int | None, progress: bool, description: str, total: int | None = None
) -> Iterator[Workers]:
    with Progress(progress, description, "fits", total) as bar:
        yield Workers(n_jobs, bar)


def serial() -> Workers:
    """For work that is itself one task of many."""
    return Workers(1, SILENT)


def _call(cancelled: threading.Event | None, function: Callable[..., Any], *arguments: Any) -> Any:
    token = CANCELLED.set(cancelled or CANCELLED.get())
    try:
        stop_if_cancelled()
        return function(*(each.value if isinstance(each, Shared) else each for each in arguments))
    finally:
        CANCELLED.reset(token)
