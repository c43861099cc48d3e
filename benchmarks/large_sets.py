"""Loss, time, memory and model size on four large real sets, beside two tree ensembles.

    python -m benchmarks.large_sets DATA_FOLDER [--sets dbbmi ...] [--methods kqpath ...]

The 5th, 10th, ... rows are held out. Each method fits the quantiles 0.1, 0.5 and 0.9 in
a process of its own, on one thread, after a small fit that loads its code.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss

from kqpath import KernelQuantileRegressor

from .measure import isolated, output_file, peak_bytes, threads, timed
from .real_data import QUANTILES, read_table

SETS = ("dbbmi", "elecdemand", "california", "diamonds")
METHODS = ("kqpath", "forest", "boosting")
QGAM_LOSSES = np.array([0.2777, 0.7216, 0.3904])
QGAM_TIME_IN_BOOSTING_FITS = 12


def fit(method: str, X: np.ndarray, y: np.ndarray) -> list:
    """The models that prediction needs; their columns side by side are the quantiles."""
    if method == "kqpath":
        return [KernelQuantileRegressor(QUANTILES, progress=False).fit(X, y).compact()]
    if method == "forest":
        options = {"min_samples_leaf": 5, "default_quantiles": list(QUANTILES), "random_state": 0}
        return [RandomForestQuantileRegressor(**options).fit(X, y)]
    return [
        HistGradientBoostingRegressor(loss="quantile", quantile=quantile, random_state=0).fit(X, y)
        for quantile in QUANTILES
    ]


def measure(method: str, file: Path) -> dict[str, float]:
    X, y = read_table(file)
    test = np.arange(len(y)) % 5 == 4
    with threads(1):
        fit(method, X[~test][::100], y[~test][::100])
        before = peak_bytes()
        seconds, models = timed(lambda: fit(method, X[~test], y[~test]))
    memory = (peak_bytes() - before) / 1e6
    columns = np.column_stack([model.predict(X[test]) for model in models]).T
    losses = {
        f"loss {quantile}": mean_pinball_loss(y[test], values, alpha=quantile)
        for quantile, values in zip(QUANTILES, columns, strict=True)
    }
    size = len(pickle.dumps(models)) / 1000
    return losses | {"fit s": seconds, "added MB": memory, "model kB": size}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    rows = {
        (name, method): isolated(measure, method, options.folder / "large" / f"{name}.csv")
        for name in options.sets
        for method in options.methods
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.to_csv(output_file("large_sets.csv"), index_label=["set", "method"])
    print(table.to_string(float_format="{:.5g}".format))
    if {("dbbmi", "kqpath"), ("dbbmi", "boosting")} <= rows.keys():
        ours, boosting = table.loc["dbbmi", "kqpath"], table.loc["dbbmi", "boosting"]
        print(
            f"\ndbbmi: loss over qgam's {(ours.to_numpy()[:3] / QGAM_LOSSES).round(4)} (target "
            f"1.01); time over boosting's {ours['fit s'] / boosting['fit s']:.1f} (target "
            f"{QGAM_TIME_IN_BOOSTING_FITS})"
        )


if __name__ == "__main__":
    main()
