"""Speed and memory of the L1 path at scale. Prints Markdown tables and writes output/scale.png.

    python -m benchmarks.scale [--data FOLDER] [--only PART ...]

Unless a table says otherwise: Example 2, Gaussian kernel, bandwidth 0.7, quantile 0.3, to df = 50,
one thread, compiled code already cached. Needs Linux. FOLDER holds the large sets as
large/<name>.csv, with the response last.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from kqpath.weighted import check_loss

from ..measure import describe_machine, duration, isolated, output_file, print_table, threads, timed
from ..problems import EXAMPLE_2, QUANTILE
from ..real_data import LARGE_SETS, first_rows, half_median_distance
from . import limits, runs
from .runs import Run

CENTERS = 500
SIZES = {
    None: (1000, 3000, 10_000, 20_000, 50_000),
    CENTERS: (1000, 10_000, 100_000, 300_000, 1_000_000),
}
RUN_HEADER = "centres", "n", "breakpoints", "time", "peak memory", "worst gap"


@cache
def run(n: int, centers: int | None, thread_count: int = 1) -> Run:
    return isolated(runs.measure, EXAMPLE_2, EXAMPLE_2.draw(n), thread_count, centers=centers)


def cells(result: Run, centers: int | None) -> list[object]:
    sizes = centers or "every row", f"{result.n:,}", f"{result.breakpoints:,}"
    return [
        *sizes,
        duration(result.seconds),
        f"{result.peak_bytes / 1e6:,.0f} MB",
        f"{result.gap:.0e}",
    ]


def report_ratios() -> None:
    from . import peers

    def row(work: str, theirs: float, ours: float) -> list[str]:
        ratio = max(theirs / ours, ours / theirs)
        verdict = (
            f"{ratio:,.{0 if ratio > 100 else 1}f} times {'faster' if ours < theirs else 'as long'}"
        )
        return [work, duration(ours), duration(theirs), verdict]

    def rows() -> Iterator[list[str]]:
        yield row(
            "n = 1,000, against pyprimal on the same breakpoints", *peers.against_pyprimal(1000)
        )
        work = "n = 50,000, every row a centre, against one blockwise NumPy pass"
        yield row(work, peers.numpy_pass(50_000), run(50_000, None).seconds)
        work = "500 centres, n = 1,000,000 against n = 100,000"
        yield row(work, run(100_000, CENTERS).seconds, run(1_000_000, CENTERS).seconds)
        work = "Example 1, n = 1,000, to interpolation, against one cold HiGHS solve at s = 25"
        yield row(work, *peers.against_one_cold_solve(1000, 25.0))

    print_table(("work", "kqpath", "beside it", "ratio"), rows())
    print(f"\n`python -m kqpath` compiles for {peers.demo_compile_seconds():.1f} s, once.")


def report_single_fits() -> None:
    from . import peers

    solvers = {"scikit-learn `QuantileRegressor`": peers.scikit_learn_fit}
    if peers.has_quantreg():
        solvers["quantreg `rq.fit.lasso`"] = peers.quantreg_fit

    def rows(n: int) -> Iterator[list[str]]:
        sample = EXAMPLE_2.draw(n)
        ours, path = timed(lambda: EXAMPLE_2.follow(sample, intercept="free"), seconds=1.0)
        lam, columns = path.lam[-2:].mean(), EXAMPLE_2.columns(sample)
        best = path.at(lam=lam).loss + lam * path.at(lam=lam).s
        for name, solve in solvers.items():
            theirs, beta = solve(sample, lam)
            objective = (
                check_loss(sample.y - columns @ beta, QUANTILE) + lam * np.abs(beta[1:]).sum()
            )
            peers.require_agreement(name, objective, best)
            times = duration(theirs), duration(ours), f"{theirs / ours:,.0f}x"
            yield [name, f"{n:,}", *times, f"{objective / best - 1:.0e}"]

    header = "peer", "n", "one fit", "the path to df = 50", "ratio", "peer's excess objective"
    print_table(header, (row for n in (500, 1000) for row in rows(n)))


def report_growth() -> None:
    import matplotlib.pyplot as plt

    print_table(RUN_HEADER, (cells(run(n, m), m) for m, sizes in SIZES.items() for n in sizes))
    figure, (time_ax, memory_ax) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for centers, sizes in SIZES.items():
        label = f"{centers} centres" if centers else "every row a centre"
        time_ax.loglog(sizes, [run(n, centers).seconds for n in sizes], "o-", label=label)
        memory_ax.loglog(sizes, [run(n, centers).peak_bytes / 1e6 for n in sizes], "o-")
    rows = np.array([SIZES[None][0], SIZES[None][-1]])
    memory_ax.loglog(rows, 8 * rows**2 / 1e6, ":", color="gray", label="a Gram matrix alone")
    for ax, label in ((time_ax, "seconds to df = 50"), (memory_ax, "peak MB of the process")):
        ax.set(xlabel="rows", ylabel=label)
        ax.grid(alpha=0.3)
        ax.legend()
    figure.savefig(output_file("scale.png"), dpi=110)


def report_threads() -> None:
    def row(n: int, centers: int | None) -> list[object]:
        one, two = (run(n, centers, *count).seconds for count in ((), (2,)))
        return [centers or "every row", f"{n:,}", duration(one), duration(two), f"{one / two:.2f}x"]

    header = "centres", "n", "one thread", "two threads", "speed-up"
    print_table(header, (row(sizes[-1], centers) for centers, sizes in SIZES.items()))


def report_profile() -> None:
    def row(n: int, centers: int | None) -> list[object]:
        shares = isolated(runs.time_shares, n, centers)
        return [centers or "every row", f"{n:,}", *(f"{share:.0%}" for share in shares)]

    cases = (1000, None), (50_000, None), (1_000_000, CENTERS)
    print_table(("centres", "n", *runs.PARTS, "the rest"), (row(*case) for case in cases))


def report_limits() -> None:
    rows = isolated(limits.whole_path, 10_000), isolated(limits.too_large, 1_000_000)
    print_table(("input", "outcome", "time", "peak memory"), rows)


def report_real_data(folder: Path) -> None:
    def rows(name: str) -> Iterator[list[object]]:
        X, y = first_rows(folder, name)
        sample = SimpleNamespace(X=X, y=y)
        example = EXAMPLE_2._replace(bandwidth=half_median_distance(X))
        for centers in SIZES:
            yield [name, *cells(isolated(runs.measure, example, sample, centers=centers), centers)]

    print_table(
        ("standardised data", *RUN_HEADER), (row for name in LARGE_SETS for row in rows(name))
    )


def main() -> None:
    parts = {
        "ratios": report_ratios,
        "fits": report_single_fits,
        "growth": report_growth,
        "threads": report_threads,
        "profile": report_profile,
        "limits": report_limits,
        "real": lambda: options.data and report_real_data(options.data),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, the real sets are left out")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    isolated(runs.load_compiled_code)  # first, so that the fork server starts small
    print(describe_machine("scipy", "scikit-learn", "pyprimal"))
    with threads(1):
        runs.load_compiled_code()
        for part in options.only:
            parts[part]()


if __name__ == "__main__":
    main()
