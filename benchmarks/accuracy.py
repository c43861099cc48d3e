"""Test loss on the 63 cells of the paper's Tables 8-10, beside two tree ensembles.

    python -m benchmarks.accuracy DATA_FOLDER [--settings defaults average ...] [--jobs 2]

A cell is a data set and a quantile. Its ratio is the test loss over the paper's "data sparsity,
GACV" figure, and a setting's score is the geometric mean of its ratios. Each quantile is fitted
alone. A setting that has finished is kept in benchmarks/output/accuracy/, and is not run again
without --again.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss

from kqpath import KernelQuantileRegressor

from .measure import output_file
from .real_data import NAMES, QUANTILES, folds, load_standardised, published_real

OUTPUT = output_file("accuracy")
SETTINGS = {
    "defaults": {},
    "sparse": {"kernel": "gaussian"},
    "average": {"selection": "average"},
    "joint_gacv": {"terms": "joint", "selection": "gacv"},
    "joint_sic": {"terms": "joint", "selection": "sic"},
    "squared_norm": {"penalty": "squared_norm"},
}
PEERS = ("forest", "boosting")
OTHER_SETS = NAMES[1::2]  # the default model's constants were set on the rest


def predictions(setting: str, X: np.ndarray, y: np.ndarray, X_new: np.ndarray) -> np.ndarray:
    """Quantiles by new rows."""
    if setting == "forest":
        forest = RandomForestQuantileRegressor(min_samples_leaf=5, random_state=0).fit(X, y)
        return forest.predict(X_new, list(QUANTILES)).T
    models = (
        HistGradientBoostingRegressor(loss="quantile", quantile=quantile, random_state=0)
        if setting == "boosting"
        else KernelQuantileRegressor(quantile, progress=False, **SETTINGS[setting])
        for quantile in QUANTILES
    )
    return np.array([model.fit(X, y).predict(X_new) for model in models])


def measure(setting: str, folder: Path, name: str) -> pd.DataFrame:
    """100 times the mean test loss over the folds, and the processor time, for each quantile."""
    X, y = load_standardised(folder, name)
    losses, start = [], time.process_time()
    for train, test in folds(len(y)):
        pairs = zip(predictions(setting, X[train], y[train], X[test]), QUANTILES, strict=True)
        losses.append([mean_pinball_loss(y[test], values, alpha=q) for values, q in pairs])
    seconds = (time.process_time() - start) / np.size(losses)
    loss = 100 * np.mean(losses, axis=0)
    return pd.DataFrame({"dataset": name, "tau": QUANTILES, "loss": loss, "seconds": seconds})


def results(setting: str, folder: Path, jobs: int, again: bool) -> pd.DataFrame:
    file = OUTPUT / f"{setting}.csv"
    if again or not file.exists():
        print(f"running {setting}", flush=True)
        parts = Parallel(jobs)(delayed(measure)(setting, folder, name) for name in NAMES)
        OUTPUT.mkdir(parents=True, exist_ok=True)
        pd.concat(parts).to_csv(file, index=False)
    return pd.read_csv(file, index_col=["dataset", "tau"])


def overview(tables: dict[str, pd.DataFrame], published: pd.Series) -> pd.DataFrame:
    rows = {}
    for setting, table in tables.items():
        ratios = table["loss"] / published
        score, worst = np.exp(np.log(ratios).mean()), ratios.max()
        rows[setting] = {
            "score": score,
            "score, other sets": np.exp(np.log(ratios[list(OTHER_SETS)]).mean()),
            "worst": worst,
            "worst cell": "{} at {}".format(*ratios.idxmax()),
            "ms a fit": round(1000 * table["seconds"].median()),
            **{
                f"lost to {peer}": int((table["loss"] > tables[peer]["loss"]).sum())
                for peer in PEERS
                if peer in tables
            },
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    known = [*SETTINGS, *PEERS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--settings", nargs="+", choices=known, default=known)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--again", action="store_true", help="discard the kept results")
    options = parser.parse_args()
    tables = {
        setting: results(setting, options.folder, options.jobs, options.again)
        for setting in options.settings
    }
    published = published_real()["l1_gacv"].rename_axis(["dataset", "tau"])
    losses = pd.DataFrame({"paper": published} | {s: t["loss"] for s, t in tables.items()})
    losses.to_csv(OUTPUT / "cells.csv")
    print(losses.round(2).to_string(), end="\n\n")
    print(overview(tables, published).round(3).to_string(na_rep=""))
    for peer in PEERS:
        if {peer, "defaults"} <= tables.keys():
            ratios = (losses["defaults"] / losses[peer]).sort_values(ascending=False)
            lost = (f"{name} {tau} ({r:.2f})" for (name, tau), r in ratios[ratios > 1].items())
            print(f"\ncells that the defaults lose to {peer}: {', '.join(lost)}")


if __name__ == "__main__":
    main()
