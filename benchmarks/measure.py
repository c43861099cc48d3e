"""Time, memory, threads and tables, for all benchmarks."""

import multiprocessing
import os
import platform
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

OUTPUT = Path(__file__).parent / "output"


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Hold kqpath, BLAS, OpenMP and child processes to this many threads."""
    variables = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(count))
    with mock.patch.dict(os.environ, variables), threadpool_limits(count):
        yield


def timed(work: Callable[[], Result], seconds: float = 0.0) -> tuple[float, Result]:
    """The median time of as many runs as start within `seconds`, and the last result."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def clocked(work: Callable, *arguments, repeats: int = 1):
    """The least processor time of so many runs, and the last result."""
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), work(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def isolated(work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    # A child of this process would start with this process's peak memory as its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments, **options).result()


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts kilobytes


def fit_in_r(
    script: Path, X: np.ndarray, y: np.ndarray, *settings: object, limit: float | None = None
) -> tuple[float, np.ndarray]:
    """Run `Rscript script data.csv *settings result.txt`, which writes its seconds and its fit."""
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder, "data.csv"), Path(folder, "result.txt")
        np.savetxt(data, np.column_stack([X, y]), delimiter=",")
        command = ["Rscript", *map(str, (script, data, *settings, result))]
        subprocess.run(command, check=True, timeout=limit)
        values = np.loadtxt(result)
    return values[0], values[1:]


def describe_machine(*packages: str) -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, {versions}"
    )


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """A Markdown table, printed as its rows arrive."""
    header = list(header)
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    return f"{float(f'{seconds:.3g}'):,g} s"


def output_file(name: str) -> Path:
    OUTPUT.mkdir(exist_ok=True)
    return OUTPUT / name
