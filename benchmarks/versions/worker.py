"""One job, in a process that imports the version of kqpath under test, by its public names.

python worker.py JOB.pickle RESULT.pickle
"""

import pickle
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import kqpath

REPEAT_SECONDS = 1.0


def follow(X: np.ndarray, y: np.ndarray, options: dict, cold: bool, save: bool) -> dict:
    if not cold:  # compile or load the code, of large bases and of screening too
        for n, max_df in (400, None), (3000, 5):
            data = kqpath.datasets.example2(n, random_state=0)
            kqpath.solution_path(data.X, data.y, kernel="laplacian", bandwidth=1, max_df=max_df)
    times = []
    with warnings.catch_warnings(record=True) as caught:
        while not times or (sum(times) < REPEAT_SECONDS and not cold):
            path, start = None, time.process_time()
            path = kqpath.solution_path(X, y, progress=False, **options)
            times.append(time.process_time() - start)
        chosen = path.select()
    result = {"seconds": statistics.median(times), "warnings": len(caught), "peak": peak_bytes()}
    result |= {"breakpoints": len(path), "status": str(path.status), "chosen_s": chosen.s}
    result |= {"last_s": path.s[-1], "df": int(path.df.max())}
    if save:
        with tempfile.TemporaryDirectory() as folder:
            path.save(Path(folder, "path"))
            result["size"] = Path(folder, "path").stat().st_size
    return result


def path_seconds(function: str, X: np.ndarray, y: np.ndarray, options: dict) -> float:
    """The least time of some calls of a path function. The first compiles or loads the code."""
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < REPEAT_SECONDS:
        start = time.process_time()
        getattr(kqpath, function)(X, y, progress=False, **options)
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes() -> int:
    """getrusage would count the parent's peak too."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def test_losses(tasks: list) -> list[float]:
    """The default call's test loss, summed over each task's splits (X, y, new X, new y)."""
    losses = []
    for splits, quantile in tasks:
        residual = np.concatenate(
            [
                y_new - kqpath.solution_path(X, y, quantile, progress=False).select().predict(X_new)
                for X, y, X_new, y_new in splits
            ]
        )
        losses.append(residual @ (quantile - (residual < 0)))
    return losses


def sparse_seconds(samples: list, quantiles: tuple) -> list[float]:
    """For each (X, y), the time to fit the sparse model at each quantile alone."""

    def seconds(X: np.ndarray, y: np.ndarray) -> float:
        start = time.process_time()
        for quantile in quantiles:
            kqpath.KernelQuantileRegressor(quantile, kernel="gaussian", progress=False).fit(X, y)
        return time.process_time() - start

    for sample in samples[0], samples[-1]:  # compile or load the code
        seconds(*sample)
    return [seconds(*sample) for sample in samples]


if __name__ == "__main__":
    job, result = map(Path, sys.argv[1:])
    name, arguments = pickle.loads(job.read_bytes())
    result.write_bytes(pickle.dumps(globals()[name](*arguments)))
