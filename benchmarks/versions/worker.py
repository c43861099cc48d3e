"""One job, in a process that imports the version of kqpath under test, by its public names.

python worker.py JOB.pickle RESULT.pickle
"""

import pickle
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import kqpath

REPEAT_SECONDS = 1.0


def warm_up() -> None:
    """Compile or load the code, of large bases and of screening too."""
    for n, max_df in (400, None), (3000, 5):
        data = kqpath.datasets.example2(n, random_state=0)
        kqpath.solution_path(data.X, data.y, kernel="laplacian", bandwidth=1, max_df=max_df)


def least_seconds(work: Callable[[], Any], seconds: float = REPEAT_SECONDS) -> tuple[float, Any]:
    """The least time of the runs that start within so many seconds, and the last result."""
    times: list[float] = []
    while sum(times) < seconds:
        result, start = None, time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def warm_path(function: str, X: np.ndarray, y: np.ndarray, options: dict) -> dict:
    warm_up()
    follow = getattr(kqpath, function)
    seconds, path = least_seconds(lambda: follow(X, y, progress=False, **options), 8.0)
    return {"seconds": seconds, "breakpoints": len(path), "last_s": path.s[-1]}


def predict_seconds(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Of 100 rows at 200 values, spread over a short path and over a whole one."""
    found = {}
    for label, max_df in ("to df = 50", 50), ("the whole path", None):
        path = kqpath.solution_path(X, y, max_df=max_df)
        for name in "s", "lam":
            values = np.geomspace(*getattr(path, name)[[1, -2]], 200)
            work = partial(path.predict, X[:100], **{name: values})
            found[f"`predict` at 200 values of {name}, {label}"] = least_seconds(work)[0]
    return found


def effects_seconds(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    import matplotlib  # it would add to the other jobs' memory

    matplotlib.use("agg")
    fit_seconds, model = least_seconds(lambda: kqpath.KernelQuantileRegressor().fit(X, y), 6.0)
    return {"`fit`": fit_seconds, "`plot_effects`": least_seconds(model.plot_effects, 4.0)[0]}


def follow(X: np.ndarray, y: np.ndarray, options: dict, cold: bool, save: bool) -> dict:
    if not cold:
        warm_up()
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
    work = partial(getattr(kqpath, function), X, y, progress=False, **options)
    work()
    return least_seconds(work, 3 * REPEAT_SECONDS)[0]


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
