"""The L1 path beside an earlier version's, in one run on one thread. Prints Markdown tables.

    python -m benchmarks.versions OLD_TREE DATA_FOLDER [--only PART ...] [--limit SECONDS]

OLD_TREE is the folder that holds the earlier `kqpath/`. Real rows are shuffled and standardised.
Outside the part "default", both versions get the same bandwidth. Times are
processor times. Needs Linux.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

from ..measure import describe_machine, duration, print_table, threads
from ..problems import EXAMPLE_2, MAX_DF, QUANTILE
from ..real_data import LARGE_SETS, WHOLE_PATH_SETS, first_rows, half_median_distance
from .version import THIS_VERSION, Version, tree

TIMES = "earlier", "now", "times faster"


@dataclass
class Comparison:
    old: Version
    new: Version
    folder: Path

    def both(self, X: np.ndarray, y: np.ndarray, **options: Any) -> tuple[Any, Any]:
        options = {"bandwidth": half_median_distance(X)} | options
        return self.old.follow(X, y, **options), self.new.follow(X, y, **options)

    def times(self, old: dict | None, new: dict) -> list[str]:
        if old is None:
            return [f"stopped at {self.old.limit:g} s", duration(new["seconds"]), ""]
        ratio = old["seconds"] / new["seconds"]
        return [duration(old["seconds"]), duration(new["seconds"]), f"{ratio:.2f}"]

    def whole(self) -> None:
        ratios = []

        def row(name: str) -> list[str]:
            old, new = self.both(*first_rows(self.folder, name, 1000), max_df=None, save=True)
            if old is None:
                return [name, f"{new['breakpoints']:,}", *self.times(old, new)]
            ratios.append(old["seconds"] / new["seconds"])
            ends = (f"{run['last_s']:.2g}, {run['status']}" for run in (old, new))
            sizes = (megabytes(run["size"]) for run in (old, new))
            return [name, f"{new['breakpoints']:,}", *self.times(old, new), *ends, *sizes]

        ends = "last s, earlier", "now", "saved, earlier", "now"
        header = "whole path, 1,000 rows", "breakpoints", *TIMES, *ends
        print_table(header, map(row, WHOLE_PATH_SETS))
        print(f"\nGeometric mean: {gmean(ratios):.1f} times faster.")

    def long(self) -> None:
        old, new = self.both(*first_rows(self.folder, "california", 2000), max_df=None)
        cells = [f"{new['breakpoints']:,}", new["status"], megabytes(new["peak"])]
        header = "whole path", *TIMES, "breakpoints", "status", "peak memory", "earlier status"
        row = ["california, 2,000 rows", *self.times(old, new), *cells, old and old["status"]]
        print_table(header, [row])

    def default(self) -> None:
        def row(n: int) -> list[object]:
            X, y = first_rows(self.folder, "california", n)
            run = self.new.follow(X, y)
            longer = self.new.follow(X, y, max_df=int(1.5 * run["df"]))
            same = np.isclose(run["chosen_s"], longer["chosen_s"], rtol=1e-6)
            cost = duration(run["seconds"]), megabytes(run["peak"])
            return [f"{n:,}", *cost, run["df"], run["status"], run["warnings"], same]

        header = "default call, rows of california", "time", "peak memory", "df", "status"
        same = "same choice as to 1.5 times the df"
        print_table((*header, "warnings", same), map(row, (2000, 5000, 20_000)))

    def deep(self) -> None:
        runs = self.both(*first_rows(self.folder, "california", 20_000), max_df=300)
        print_table(("to df = 300", *TIMES), [["california, 20,000 rows", *self.times(*runs)]])

    def zeros(self) -> None:
        sample = EXAMPLE_2.draw(3200)
        sizes, kept = np.abs(sample.y), np.random.default_rng(0).random(3200) > 0.71
        options = {"quantile": 0.1, "kernel": "laplacian", "max_df": 40}
        cases = {"no zeros": sizes, "71% zeros": sizes * kept}
        rows = ([k, *self.times(*self.both(sample.X, y, **options))] for k, y in cases.items())
        print_table(("3,200 rows, Laplacian, quantile 0.1, to df = 40", *TIMES), rows)

    def compiling(self) -> None:
        sample = EXAMPLE_2.draw(100)
        runs = self.both(sample.X, sample.y, cold=True)
        print_table(("first call", *TIMES), [["100 rows, compiling included", *self.times(*runs)]])

    def short(self) -> None:
        def cases() -> Iterator[tuple[str, Any, Any, dict]]:
            for n, centers in (1000, None), (50_000, None), (100_000, 500), (1_000_000, 500):
                sample, options = EXAMPLE_2.draw(n), {"bandwidth": EXAMPLE_2.bandwidth}
                yield EXAMPLE_2.name, sample.X, sample.y, options | {"centers": centers}
            for name in LARGE_SETS:
                for centers in None, 500:
                    yield name, *first_rows(self.folder, name), {"centers": centers}

        def row(name: str, X: np.ndarray, y: np.ndarray, options: dict) -> list[object]:
            runs = self.both(X, y, quantile=QUANTILE, max_df=MAX_DF, **options)
            return [name, f"{len(y):,}", options["centers"] or "every row", *self.times(*runs)]

        print_table(("to df = 50", "n", "centres", *TIMES), (row(*case) for case in cases()))


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def main() -> None:
    parts = "whole", "long", "default", "deep", "zeros", "compiling", "short"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old_tree", type=tree)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--limit", type=float, help="seconds for each run of the earlier version")
    options = parser.parse_args()
    old, new = Version(options.old_tree, options.limit), THIS_VERSION
    print(f"{describe_machine()}. One thread.")
    with threads(1):
        for part in options.only:
            getattr(Comparison(old, new, options.folder), part)()


if __name__ == "__main__":
    main()
