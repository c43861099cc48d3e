"""The 21 real data sets of Zhang, Liu and Wu (2016), their folds and the published losses.

The data folder holds <name>.csv with the response last, and variants/GAGurine_age.csv.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kqpath.columns.bandwidth import median_distance

NAMES = (
    "baseball", "caution", "ftcollinssnow", "highway", "heights", "sniffer", "snowgeese",
    "ufc", "birthwt", "crabs", "GAGurine", "geyser", "gilgais", "topo", "BostonHousing",
    "CobarOre", "engel", "mcycle", "BigMac2003", "UN3", "cpus",
)  # fmt: skip
LARGE_SETS = ("dbbmi", "elecdemand", "california", "diamonds")
WHOLE_PATH_SETS = ("california", "kin8nm", "power_plant", "protein")
QUANTILES = (0.1, 0.5, 0.9)
N_FOLDS = 10


def read_table(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """X and y of a CSV file whose last column is the response."""
    table = pd.read_csv(file).to_numpy(dtype=np.float64)
    return table[:, :-1], table[:, -1]


def load_standardised(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """X and y of one set, each column with mean 0 and standard deviation 1."""
    # The published losses for GAGurine are reproduced only with Age as the response.
    file = "variants/GAGurine_age.csv" if name == "GAGurine" else f"{name}.csv"
    X, y = (
        (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
        for values in read_table(Path(folder) / file)
    )
    return X, y


def first_rows(folder: Path, name: str, n: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """X and y of the first n shuffled rows of a set in large/ or tables/, standardised."""
    file = Path(folder, "large" if name in LARGE_SETS else "tables", f"{name}.csv")
    table = np.column_stack(read_table(file))
    table = table[np.random.default_rng(0).permutation(len(table))[:n]]
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    return table[:, :-1], table[:, -1]


def half_median_distance(X: np.ndarray) -> float:
    """The bandwidth of the speed benchmarks on real data."""
    return median_distance(X, np.ones(len(X))) / 2


def folds(n: int, repeats: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows of repeated 10-fold splits: by default two repeats if n < 120."""
    for repeat in range(repeats or (2 if n < 120 else 1)):
        fold_of_row = np.random.default_rng(repeat).permutation(n) % N_FOLDS
        for fold in range(N_FOLDS):
            yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def published_real() -> pd.DataFrame:
    """100 times the test loss in the paper's Tables 8-10, by (dataset, quantile) and method."""
    return pd.read_csv(Path(__file__).parent / "reproduce" / "published_real.csv", index_col=[0, 1])
