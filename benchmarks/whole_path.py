"""The whole Gaussian path on real data, against HiGHS and pyprimal, on one thread.

    python -m benchmarks.whole_path DATA_FOLDER [--sets california ...] [--rows 1000]

HiGHS solves the LP at 100 budgets from 0.1 to the path's end, evenly spaced in log s, each from
the last basis. pyprimal follows the same breakpoints. Each peer is stopped at its time limit, and
its time leaves out the kernel matrix. The rows are shuffled and standardised, the quantile is 0.5,
and the bandwidth is half the median distance.
"""

import argparse
import multiprocessing
import time
from pathlib import Path
from types import SimpleNamespace

import highspy
import numpy as np
import pyprimal

import kqpath

from .linear_program import LinearProgram
from .measure import describe_machine, duration, print_table, threads, timed
from .problems import EXAMPLE_2
from .real_data import WHOLE_PATH_SETS, first_rows, half_median_distance

QUANTILE, SOLVES = 0.5, 100


def highs(path: kqpath.SolutionPath, columns: np.ndarray, ours: float, limit: float) -> list[str]:
    program = LinearProgram(columns, path.problem.y, QUANTILE)
    solver, errors, start = program.warm_solver(), [], time.perf_counter()
    solver.setOptionValue("time_limit", limit)  # over all of its runs
    for s in np.geomspace(0.1, path.s[-1], SOLVES):
        loss = program.sweep(solver, [s])[0]
        if solver.getModelStatus() == highspy.HighsModelStatus.kTimeLimit:
            break
        if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            errors.append(abs(loss - np.interp(s, path.s, path.loss)))
    seconds = time.perf_counter() - start
    error = max(errors, default=np.nan) / path.problem.constant_loss
    return [*_against(seconds, ours, limit), f"{len(errors)}", f"{error:.0e}"]


def _pyprimal_seconds(columns: np.ndarray, y: np.ndarray, breakpoints: int) -> float:
    options = {"max_it": breakpoints, "lambda_threshold": 0, "tau": QUANTILE}
    return timed(lambda: pyprimal.quantile_regression_solver(columns, y, **options))[0]


def primal(path: kqpath.SolutionPath, columns: np.ndarray, ours: float, limit: float) -> list[str]:
    with multiprocessing.Pool(1) as pool:  # pyprimal has no limit of its own
        pending = pool.apply_async(_pyprimal_seconds, (columns, path.problem.y, len(path)))
        pending.wait(limit)
        return _against(pending.get() if pending.ready() else limit, ours, limit)


def _against(theirs: float, ours: float, limit: float) -> list[str]:
    if theirs >= limit:
        return [f"stopped at {limit:g} s", f"over {limit / ours:,.0f}x"]
    return [duration(theirs), f"{theirs / ours:,.0f}x"]


def race(name: str, options: argparse.Namespace) -> list[str]:
    X, y = first_rows(options.folder, name, options.rows)
    bandwidth = half_median_distance(X)
    settings = {"bandwidth": bandwidth, "max_df": None, "progress": False}
    kqpath.solution_path(X, y, QUANTILE, **settings)  # compiles or loads the code
    ours, path = timed(lambda: kqpath.solution_path(X, y, QUANTILE, **settings), seconds=3.0)
    columns = EXAMPLE_2._replace(bandwidth=bandwidth).columns(SimpleNamespace(X=X, y=y))
    return [
        *(name, f"{len(path):,}", duration(ours)),
        *highs(path, columns, ours, options.highs_limit),
        *primal(path, columns, ours, options.pyprimal_limit),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=WHOLE_PATH_SETS)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--highs-limit", type=float, default=300.0, help="seconds")
    parser.add_argument("--pyprimal-limit", type=float, default=60.0, help="seconds")
    options = parser.parse_args()
    print(f"{describe_machine('highspy', 'pyprimal')}. One thread, {options.rows:,} rows.")
    header = "data", "breakpoints", "whole path", f"{SOLVES} warm HiGHS solves", "ratio"
    header += "solved", "losses differ by", "pyprimal", "ratio"
    with threads(1):
        print_table(header, (race(name, options) for name in options.sets))


if __name__ == "__main__":
    main()
