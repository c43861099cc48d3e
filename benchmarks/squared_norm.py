"""The squared-norm path against one fit of kernlab's kqr, and its growth with n, on one thread.

    python -m benchmarks.squared_norm

Example 2, Gaussian kernel, bandwidth 0.7, quantile 0.3, down to lam = 1e-5. Prints Markdown
tables. The first needs Rscript with kernlab.
"""

import argparse
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kqpath
from kqpath.datasets import Sample
from kqpath.weighted import check_loss

from .measure import describe_machine, duration, fit_in_r, print_table, threads, timed
from .problems import EXAMPLE_2, QUANTILE

MIN_LAM = 1e-5
PEER_ROWS, PEER_LAMS = 1000, (1e-2, 1e-3, 1e-4, 1e-5)
SIZES = (100, 1000, 2000, 5000, 10_000, 20_000)
AGREEMENT = 1e-6  # of the objectives, relative: kqr gives 7 figures at best


def follow(sample: Sample) -> kqpath.SquaredNormPath:
    return kqpath.squared_norm_path(
        sample.X, sample.y, QUANTILE, bandwidth=EXAMPLE_2.bandwidth, min_lam=MIN_LAM, progress=False
    )


def against_kernlab() -> Iterator[list[str]]:
    sample, script = EXAMPLE_2.draw(PEER_ROWS), Path(__file__).with_suffix(".R")
    K = EXAMPLE_2.gram(sample.X, sample.X)

    def objective(lam: float, intercept: float, coef: np.ndarray) -> float:
        return check_loss(sample.y - intercept - K @ coef, QUANTILE) + lam * coef @ K @ coef

    ours, path = timed(lambda: follow(sample), seconds=2.0)
    for lam in PEER_LAMS:
        theirs, values = fit_in_r(script, sample.X, sample.y, EXAMPLE_2.bandwidth, QUANTILE, lam)
        fit = path.at(lam=lam)
        excess = objective(lam, values[0], values[1:]) / objective(lam, fit.intercept, fit.coef) - 1
        if not abs(excess) <= AGREEMENT:
            raise AssertionError(f"the objectives differ by {excess:.1e} at lam = {lam}")
        times = duration(theirs), duration(ours), f"{theirs / ours:.0f}x"
        yield [f"{lam:.0e}", *times, f"{excess:.0e}"]


def growth(n: int) -> list[object]:
    sample = EXAMPLE_2.draw(n)
    seconds, _ = timed(lambda: follow(sample), seconds=2.0)
    tracemalloc.start()  # it sees every array, since the jitted code allocates none
    path = follow(sample)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gap = path.breakpoint(-1).gap / path.problem.constant_loss
    counts = f"{n:,}", f"{len(path):,}", path.df.max()
    return [*counts, duration(seconds), f"{peak / 1e6:,.1f} MB", f"{gap:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=SIZES, help="rows, for the growth")
    parser.add_argument("--no-kernlab", action="store_true", help="skip the comparison with R")
    options = parser.parse_args()
    with threads(1):
        first_call, _ = timed(lambda: follow(EXAMPLE_2.draw(50)))
        print(f"{describe_machine()}. Compiling or loading, left out below: {first_call:.1f} s.")
        if not options.no_kernlab:
            header = (
                "lam",
                "one `kqr` fit",
                "the path to lam = 1e-5",
                "ratio",
                "`kqr`'s excess objective",
            )
            print_table(header, against_kernlab())
        header = "n", "breakpoints", "largest df", "time", "peak of the arrays", "gap at the end"
        print_table(header, map(growth, options.sizes))


if __name__ == "__main__":
    main()
