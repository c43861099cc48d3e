"""The paths' speed at a given bandwidth, beside an earlier version's, on one thread.

    python -m benchmarks.speed OLD_TREE DATA_FOLDER [--only whole quantile short]

OLD_TREE is the folder that holds the earlier `kqpath/`. Rows are shuffled and standardised, and the
bandwidth is half the median distance. Times are processor times.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from .measure import duration, print_table
from .problems import EXAMPLE_2
from .real_data import WHOLE_PATH_SETS, first_rows, half_median_distance
from .versions.version import THIS_VERSION, Version, run_parts

# A label, the name of a path function, and its X, y and options.
Case = tuple[str, str, np.ndarray, np.ndarray, dict]


def whole(folder: Path) -> Iterator[Case]:
    for name in WHOLE_PATH_SETS:
        X, y = first_rows(folder, name, 1000)
        options = {"bandwidth": half_median_distance(X), "max_df": None}
        yield f"the whole path, 1,000 rows of {name}", "solution_path", X, y, options


def quantile(folder: Path) -> Iterator[Case]:
    for n in 2000, 5000:
        X, y = first_rows(folder, "california", n)
        options = {"bandwidth": half_median_distance(X), "lam": 3e-4}
        yield f"`quantile_path`, {n:,} rows of california", "quantile_path", X, y, options


def short(folder: Path) -> Iterator[Case]:
    for n, max_df in (200, 8), (2000, 4), (8000, 3):
        X, y = first_rows(folder, "california", n)
        columns = EXAMPLE_2._replace(bandwidth=half_median_distance(X)).gram(X, X[:100])
        options = {"kernel": "precomputed", "intercept": "free", "max_df": max_df}
        yield f"to df = {max_df}, {n:,} rows by 100 columns", "solution_path", columns, y, options


def compare(old: Version, cases: Iterator[Case]) -> Iterator[list[str]]:
    ratios = []
    for label, *job in cases:
        earlier, now = (version.call("path_seconds", *job) for version in (old, THIS_VERSION))
        ratios.append(earlier / now)
        yield [label, duration(earlier), duration(now), f"{ratios[-1]:.2f}"]
    yield ["geometric mean", "", "", f"{gmean(ratios):.2f}"]


def report(cases: Callable[[Path], Iterator[Case]], old: Version, folder: Path) -> None:
    print_table(("work", "earlier", "now", "times faster"), compare(old, cases(folder)))


def main() -> None:
    run_parts(__doc__, {part.__name__: partial(report, part) for part in (whole, quantile, short)})


if __name__ == "__main__":
    main()
