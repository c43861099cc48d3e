"""What the default bandwidths give, beside an earlier version, in one run on one thread.

    python -m benchmarks.bandwidth OLD_TREE DATA_FOLDER [--only examples real time sparse]

The first three parts measure `solution_path(X, y, q).select()`. The last times the sparse model,
whose loss is in `benchmarks.accuracy`.

OLD_TREE is the folder that holds the earlier `kqpath/`. Losses are ratios of now over earlier.
"""

from pathlib import Path

import numpy as np
from scipy.stats import gmean

from kqpath.datasets import example1, example2, example3

from .measure import duration, print_table
from .real_data import NAMES, first_rows, load_standardised
from .versions.version import THIS_VERSION, Version, run_parts

QUANTILES, SPARSE_QUANTILES = (0.5, 0.9), (0.1, 0.5, 0.9)
DRAWS, TEST_ROWS = 10, 2000
FOLDS, MOST_ROWS = 4, 600


def examples(old: Version, _: Path) -> None:
    cases = {}
    for example in example1, example2, example3:
        test = example(TEST_ROWS, random_state=DRAWS)
        for n in 100, 400:
            samples = (example(n, random_state=seed) for seed in range(DRAWS))
            cases[f"{example.__name__}, {n} rows"] = [(s.X, s.y, test.X, test.y) for s in samples]
    compare_losses(old, cases)


def real(old: Version, folder: Path) -> None:
    cases = {}
    for name in NAMES:
        X, y = load_standardised(folder, name)
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
        splits = ((np.setdiff1d(rows, test), test) for test in np.array_split(rows, FOLDS))
        cases[name] = [(X[train], y[train], X[test], y[test]) for train, test in splits]
    compare_losses(old, cases)


def compare_losses(old: Version, cases: dict[str, list]) -> None:
    tasks = [(splits, quantile) for splits in cases.values() for quantile in QUANTILES]
    earlier, now = (version.call("test_losses", tasks) for version in (old, THIS_VERSION))
    ratios = np.divide(now, earlier).reshape(len(cases), -1)
    both = gmean(ratios, axis=1)
    rows = zip(cases, *ratios.T.round(2), both.round(2), strict=True)
    print_table(("test loss", *map(str, QUANTILES), "both"), rows)
    print(f"\nGeometric mean {gmean(both):.3f}; worst {both.max():.2f}.")


def time(old: Version, folder: Path) -> None:
    def row(n: int) -> list[object]:
        X, y = first_rows(folder, "california", n)
        runs = [version.follow(X, y) for version in (old, THIS_VERSION)]
        return [f"{n:,}", *(f"{duration(run['seconds'])}, to df {run['df']}" for run in runs)]

    print_table(("rows of california", "earlier", "now"), map(row, (2000, 20_000)))


def sparse(old: Version, folder: Path) -> None:
    samples = [load_standardised(folder, name) for name in NAMES]
    samples += [first_rows(folder, "california", n) for n in (1000, 5000)]
    earlier, now = (
        np.array(version.call("sparse_seconds", samples, SPARSE_QUANTILES))
        for version in (old, THIS_VERSION)
    )
    parts = {"the 21 sets": slice(-2), "california, 1,000 rows": -2, "california, 5,000 rows": -1}
    times = ((name, earlier[part].sum(), now[part].sum()) for name, part in parts.items())
    rows = ([name, duration(a), duration(b), f"{a / b:.1f}"] for name, a, b in times)
    print_table(("sparse model, three quantiles", "earlier", "now", "times faster"), rows)


def main() -> None:
    parts = {part.__name__: part for part in (examples, real, time, sparse)}
    run_parts(__doc__.splitlines()[0], parts)


if __name__ == "__main__":
    main()
