"""The squared-norm path against one fit of kernlab's kqr, and its growth with n.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.squared_norm

Example 2, Gaussian kernel, bandwidth 0.7, quantile 0.3, down to lam = 1e-5. Prints Markdown
tables. The first needs Rscript with kernlab.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import kqpath
from kqpath.datasets import example2
from kqpath.problem import check_loss
from kqpath.threads import thread_count

BANDWIDTH, QUANTILE, MIN_LAM = 0.7, 0.3, 1e-5
PEER_ROWS, PEER_LAMS = 1000, (1e-2, 1e-3, 1e-4, 1e-5)
SIZES = (100, 1000, 2000, 5000, 10_000, 20_000)


def follow(X: np.ndarray, y: np.ndarray) -> kqpath.SquaredNormPath:
    return kqpath.squared_norm_path(
        X, y, QUANTILE, bandwidth=BANDWIDTH, min_lam=MIN_LAM, progress=False
    )


def median_seconds(X: np.ndarray, y: np.ndarray) -> float:
    """Of up to seven runs; no new run starts after two seconds."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 2:
        start = time.perf_counter()
        follow(X, y)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def kernlab_fit(X: np.ndarray, y: np.ndarray, lam: float) -> tuple[float, float, np.ndarray]:
    """Seconds, intercept and coefficients of one call of kqr."""
    with tempfile.TemporaryDirectory() as folder:
        data, result = Path(folder, "data.csv"), Path(folder, "result.txt")
        np.savetxt(data, np.column_stack([X, y]), delimiter=",")
        arguments = (Path(__file__).with_suffix(".R"), data, BANDWIDTH, QUANTILE, lam, result)
        subprocess.run(["Rscript", *map(str, arguments)], check=True)
        values = np.loadtxt(result)
    return values[0], values[1], values[2:]


def compare_with_kernlab() -> None:
    sample = example2(PEER_ROWS, random_state=0)
    X, y = sample.X, sample.y
    K = np.exp(-cdist(X, X, "sqeuclidean") / (2 * BANDWIDTH**2))

    def objective(lam: float, intercept: float, coef: np.ndarray) -> float:
        return check_loss(y - intercept - K @ coef, QUANTILE) + lam * coef @ K @ coef

    path, ours = follow(X, y), median_seconds(X, y)
    print(f"\nn = {PEER_ROWS:,}: the whole path, {len(path):,} breakpoints, takes {ours:.4f} s.\n")
    print("| lam | one kqr fit (s) | over the whole path | kqpath's objective | kqr's excess |")
    print("| --- | --- | --- | --- | --- |")
    for lam in PEER_LAMS:
        seconds, intercept, coef = kernlab_fit(X, y, lam)
        fit = path.at(lam=lam)
        best = objective(lam, fit.intercept, fit.coef)
        excess = objective(lam, intercept, coef) / best - 1
        print(f"| {lam:.0e} | {seconds:.2f} | {seconds / ours:.0f}x | {best:.8f} | {excess:.1e} |")


def measure_growth(sizes: list[int]) -> None:
    print("\n| n | breakpoints | largest df | seconds | peak MB | Gram matrix MB | gap at end |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for n in sizes:
        sample = example2(n, random_state=0)
        seconds = median_seconds(sample.X, sample.y)
        tracemalloc.start()  # it sees every array, since the jitted code allocates none
        path = follow(sample.X, sample.y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        gap = path.breakpoint(-1).gap / path.problem.constant_loss
        print(
            f"| {n:,} | {len(path):,} | {path.df.max()} | {seconds:.3g} | {peak / 1e6:,.1f} | "
            f"{8 * n**2 / 1e6:,.1f} | {gap:.0e} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=SIZES, help="rows, for the growth")
    parser.add_argument("--no-kernlab", action="store_true", help="skip the comparison with R")
    options = parser.parse_args()
    sample, start = example2(50, random_state=0), time.perf_counter()
    follow(sample.X, sample.y)
    print(f"Threads: {thread_count()}. Compiling or loading: {time.perf_counter() - start:.1f} s.")
    if not options.no_kernlab:
        compare_with_kernlab()
    measure_growth(options.sizes)


if __name__ == "__main__":
    main()
