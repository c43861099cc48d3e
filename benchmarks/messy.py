"""The default estimator on twelve frames as they come, and on five series from their dates alone.

    python -m benchmarks.messy DATA_FOLDER [--parts frames series]

Every fifth row of a frame is held out. A series is forecast from its last five origins, a year
apart, or 56 days if it is daily. The loss is summed over the levels 0.1, 0.5 and 0.9.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import make_friedman1

from .measure import clocked, describe_machine, duration, print_table, threads
from .real_data import QUANTILES
from .tables import cover, fit_kqpath, fit_lightgbm, loss

Row = tuple[object, ...]
# By the days between rows: the rows to forecast, and the rows in a season.
HORIZONS = {1: (56, 364), 30: (12, 12), 90: (4, 4)}


def for_lightgbm(X: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, and a date as its day, its day of the year and its weekday."""
    X = X.copy()
    for name in X.select_dtypes("datetime"):
        X[f"{name}_season"], X[f"{name}_weekday"] = X[name].dt.day_of_year, X[name].dt.day_of_week
        X[name] = (X[name] - X[name].min()).dt.days
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))


def frames(folder: Path) -> Iterator[Row]:
    ratios = []
    for file in sorted((folder / "frames").glob("*.csv.gz")):
        table = pd.read_csv(file)
        table = table.apply(lambda v: pd.to_datetime(v) if v.name.endswith("date") else v)
        X, y, test = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float), table.index % 5 == 0
        coded = for_lightgbm(X)

        def run(fit, X, y=y, test=test) -> np.ndarray:
            model = fit(X[~test], y[~test])
            return getattr(model, "predict", model)(X[test])

        (seconds, ours), (peer, theirs) = (
            clocked(run, fit_kqpath, X),
            clocked(run, fit_lightgbm, coded),
        )
        ratios.append([loss(y[test], ours) / loss(y[test], theirs), seconds / peer])
        figures = f"{ratios[-1][0]:.3f}", f"{cover(y[test], ours):.0%}", duration(seconds)
        yield file.name.split(".")[0], *figures, f"{ratios[-1][1]:.2f}"
    losses, times = stats.gmean(ratios)
    yield "geometric mean", f"{losses:.3f}", "", "", f"{times:.2f}"


def series(folder: Path) -> Iterator[Row]:
    """Seasonal naive is the value a season before, plus the quantiles of its past errors."""
    ratios, covers = [], []
    for file in sorted((folder / "series").glob("*.csv")):
        table = pd.read_csv(file, parse_dates=["date"]).tail(2500)
        X, y, step = (
            table[["date"]],
            table.iloc[:, -1].to_numpy(float),
            table["date"].diff().median(),
        )
        horizon, season = HORIZONS[min(HORIZONS, key=lambda days: abs(days - step.days))]
        ours, naive = [], []
        for end in len(y) - horizon * np.arange(5, 0, -1):
            ours.append(fit_kqpath(X[:end], y[:end]).predict(X[end : end + horizon]))
            errors = np.quantile(y[season:end] - y[: end - season], QUANTILES)
            naive.append(y[end - season : end - season + horizon, None] + errors)
        future, ours, naive = y[-5 * horizon :], np.concatenate(ours), np.concatenate(naive)
        ratios.append(loss(future, ours) / loss(future, naive))
        covers.append(cover(future, ours))
        yield file.stem, f"{ratios[-1]:.3f}", f"{covers[-1]:.0%}"
    yield "geometric mean; mean", f"{stats.gmean(ratios):.3f}", f"{np.mean(covers):.0%}"


PARTS = {
    frames: ("frame", "loss / LightGBM's", "80% band covers", "time", "time / LightGBM's"),
    series: ("series", "loss / seasonal naive", "80% band covers"),
}


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    print(describe_machine("lightgbm"))
    with threads(1):
        fit_kqpath(*make_friedman1(9000, noise=1, random_state=0))  # loads the compiled code
        for part in map(parts.get, options.parts):
            print_table(PARTS[part], part(options.folder))


if __name__ == "__main__":
    main()
