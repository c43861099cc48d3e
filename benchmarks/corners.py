"""The calls that are slowest for their size, beside an earlier version's, on one thread.

    python -m benchmarks.corners OLD_TREE DATA_FOLDER [--only PART ...]

OLD_TREE is the folder that holds the earlier `kqpath/`. Times are processor times.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kqpath

from .measure import duration, print_table
from .problems import LASSO_QUANTILE, lasso_sample
from .versions.version import THIS_VERSION, Version, run_parts

HEADER = "earlier", "now", "times faster"


def frame(file: Path, n: int | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """The complete rows as they come, or a sample of them. The response is last."""
    table = pd.read_csv(file).dropna()
    table = table if n is None else table.sample(n, random_state=0)
    return table.iloc[:, :-1], table.iloc[:, -1]


def times(earlier: float, now: float) -> list[str]:
    return [duration(earlier), duration(now), f"{earlier / now:.2f}"]


def compare_paths(old: Version, cases: Iterator[tuple[str, tuple, tuple]]) -> None:
    """Each case has a label, and each version's function, X, y and options."""

    def row(label: str, old_job: tuple, new_job: tuple) -> list[str]:
        runs = old.call("warm_path", *old_job), THIS_VERSION.call("warm_path", *new_job)
        ends = (f"{run['breakpoints']:,}, to s = {run['last_s']:.4g}" for run in runs)
        return [label, *times(*(run["seconds"] for run in runs)), *ends]

    print_table(("work", *HEADER, "breakpoints, earlier", "now"), (row(*case) for case in cases))


def default_calls(old: Version, samples: dict[str, tuple]) -> None:
    jobs = {name: ("solution_path", X, y, {}) for name, (X, y) in samples.items()}
    compare_paths(old, ((f"{name}, {len(job[2]):,} rows", job, job) for name, job in jobs.items()))


def kernels(old: Version, folder: Path) -> None:
    samples = {
        "seals": frame(folder / "variants/seals.csv"),
        "txhousing": frame(folder / "frames/txhousing.csv.gz", 3500),
        "diamonds": frame(folder / "large/diamonds.csv", 10_000),
        "california": frame(folder / "large/california.csv"),
    }
    default_calls(old, samples)


def longest(old: Version, folder: Path) -> None:
    default_calls(old, {"txhousing": frame(folder / "frames/txhousing.csv.gz")})


def levels(old: Version, folder: Path) -> None:
    def case(count: int) -> tuple[str, tuple, tuple]:
        rng = np.random.default_rng(0)
        X = pd.DataFrame({"x": rng.normal(size=10_000), "site": np.arange(10_000) % count})
        y = np.sin(2 * X["x"]) + rng.normal(size=count)[X["site"]] + rng.normal(size=10_000)
        job = "solution_path", X.astype({"site": "category"}), y, {"max_df": 30}
        return f"{count:,} levels in 10,000 rows, to df = 30", job, job

    compare_paths(old, map(case, (5, 50, 500)))


def lassos(old: Version, folder: Path) -> None:
    def case(shape: tuple[int, int]) -> tuple[str, tuple, tuple]:
        X, y, (_, least) = lasso_sample(*shape)
        max_s = kqpath.lasso_path(X, y, LASSO_QUANTILE, min_lam=least).s[-1]
        options = {"quantile": LASSO_QUANTILE, "max_s": max_s}
        by_hand = "solution_path", X, y, options | {"kernel": "precomputed", "intercept": "free"}
        return f"a lasso, {shape[0]:,} by {shape[1]:,}", by_hand, ("lasso_path", X, y, options)

    compare_paths(old, map(case, ((20_000, 100), (200_000, 30), (1000, 10_000))))


def reading(old: Version, folder: Path) -> None:
    X, y = frame(folder / "large/california.csv", 1000)
    ames = pd.read_csv(folder / "tables/ames.csv")
    jobs = ("predict_seconds", X, y), ("effects_seconds", ames.iloc[:, :-1], ames.iloc[:, -1])
    for job in jobs:
        earlier, now = old.call(*job), THIS_VERSION.call(*job)
        print_table(("work", *HEADER), ([name, *times(earlier[name], now[name])] for name in now))


def main() -> None:
    parts = kernels, longest, levels, lassos, reading
    run_parts(__doc__, {part.__name__: part for part in parts})


if __name__ == "__main__":
    main()
