"""The default estimator on 17 tables, beside tuned LightGBM and CatBoost.

    python -m benchmarks.tables DATA_FOLDER [--parts accuracy ...] [--tables ames ...]

Each table is shuffled and cut to 20,000 rows, and every fifth row is held out. The loss is summed
over the quantiles 0.1, 0.5 and 0.9. Times are processor seconds, on one thread.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from scipy import stats
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import TimeSeriesSplit

from kqpath import KernelQuantileRegressor

from .measure import clocked, describe_machine, isolated, output_file, peak_bytes, threads
from .real_data import LARGE_SETS, QUANTILES, read_table

TUNING_TABLES = (
    "abalone", "airfoil", "ames", "california", "diamonds", "gss_wages", "power_plant", "tobacco",
    "wine_quality",
)  # fmt: skip
OTHER_TABLES = (
    "bike", "birth_weight", "car_insurance", "dbbmi", "elecdemand", "elevators", "kin8nm",
    "protein",
)  # fmt: skip
MOST_ROWS = 20_000
MOST_TIES = 0.05  # a response is continuous if no value has this share of the rows

Predictor = Callable[[pd.DataFrame], np.ndarray]


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


@cache
def load(folder: Path, name: str) -> Split:
    """Text becomes categories, which all three methods read."""
    table = pd.read_csv(folder / ("large" if name in LARGE_SETS else "tables") / f"{name}.csv")
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]]
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(dtype=np.float64)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    test = np.arange(len(y)) % 5 == 0
    return Split(X[~test], y[~test], X[test], y[test])


def fit_kqpath(X, y, quantiles=QUANTILES, **options) -> KernelQuantileRegressor:
    return KernelQuantileRegressor(list(quantiles), progress=False, **options).fit(X, y)


def fit_lightgbm(X, y, quantiles=QUANTILES, tuned=True) -> Predictor:
    """Tuned, it stops after 50 idle rounds on every eighth training row."""
    models, check = [], np.arange(len(y)) % 8 == 7
    for quantile in quantiles:
        model = lightgbm.LGBMRegressor(objective="quantile", alpha=quantile, n_jobs=1, verbose=-1)
        if tuned:
            model.set_params(n_estimators=1500, learning_rate=0.05, colsample_bytree=0.9)
            model.set_params(subsample=0.8, subsample_freq=1)
            stop = lightgbm.early_stopping(50, verbose=False)
            model.fit(X[~check], y[~check], eval_X=X[check], eval_y=y[check], callbacks=[stop])
        else:
            model.fit(X, y)
        models.append(model)
    return lambda rows: np.column_stack([model.predict(rows) for model in models])


def fit_catboost(X, y) -> Predictor:
    """On the codes of categories: its own handling of them is several times slower."""

    def coded(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.apply(lambda v: v.cat.codes if v.dtype == "category" else v)

    objective = "MultiQuantile:alpha=" + ",".join(map(str, QUANTILES))
    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    model = CatBoostRegressor(loss_function=objective, **options).fit(coded(X), y)
    return lambda rows: model.predict(coded(rows), thread_count=1)


def loss(y: np.ndarray, predictions: np.ndarray, quantiles=QUANTILES) -> float:
    pairs = zip(predictions.T, quantiles, strict=True)
    return sum(mean_pinball_loss(y, values, alpha=quantile) for values, quantile in pairs)


def cover(y: np.ndarray, band: np.ndarray) -> float:
    return float(np.mean((band[:, 0] <= y) & (y <= band[:, -1])))


@cache
def fitted(folder: Path, name: str, method: Callable):
    """The seconds of the fit, and its result, which several parts share."""
    return clocked(method, *load(folder, name)[:2])


def accuracy(folder: Path, name: str) -> dict[str, float]:
    data, losses, seconds = load(folder, name), {}, {}
    for method in (fit_kqpath, fit_lightgbm, fit_catboost):
        fitting, model = fitted(folder, name, method)
        predicting, values = clocked(getattr(model, "predict", model), data.X_test)
        losses[method], seconds[method] = loss(data.y_test, values), fitting + predicting
    return {
        "loss / LightGBM": losses[fit_kqpath] / losses[fit_lightgbm],
        "CatBoost's / LightGBM": losses[fit_catboost] / losses[fit_lightgbm],
        "seconds": seconds[fit_kqpath],
        "time / LightGBM": seconds[fit_kqpath] / seconds[fit_lightgbm],
        "time / CatBoost": seconds[fit_kqpath] / seconds[fit_catboost],
    }


def prediction(folder: Path, name: str) -> dict[str, float]:
    X, row = load(folder, name).X_test, {}
    ours, theirs = fitted(folder, name, fit_kqpath)[1], fitted(folder, name, fit_lightgbm)[1]
    many = X.iloc[np.arange(2000) % len(X)]
    for label, rows, repeats in (("1 row", X[:1], 20), ("2,000 rows", many, 2)):
        own, peer = (clocked(f, rows, repeats=repeats)[0] for f in (ours.predict, theirs))
        row |= {f"{label}, ms": 1000 * own, f"{label} / LightGBM": own / peer}
    return row


def size(folder: Path, name: str) -> dict[str, float]:
    """The data count 8 bytes for each cell."""
    X, model = load(folder, name).X, fitted(folder, name, fit_kqpath)[1]
    row = {"data, MB": 8e-6 * len(X) * (X.shape[1] + 1)}
    with tempfile.TemporaryDirectory() as scratch:
        for label, each in (("saved, MB", model), ("compact, MB", model.compact())):
            each.save(file := Path(scratch, "model.npz"))
            row[label] = 1e-6 * file.stat().st_size
    return row


def levels(folder: Path, name: str) -> dict[str, float]:
    """The time to fit and predict 99 quantiles, over that of three."""
    data = load(folder, name)

    def run(quantiles) -> np.ndarray:
        return fit_kqpath(data.X, data.y, quantiles).predict(data.X_test)

    few, many = (clocked(run, quantiles)[0] for quantiles in (QUANTILES, np.arange(1, 100) / 100))
    return {"99 levels, seconds": many, "time / three levels": many / few}


def uniformity(folder: Path, name: str) -> dict[str, float] | None:
    """The held-out cdf values' largest distance from uniform, and its 95% limit by chance.

    Rows on a cap have the value 1, so even the true cdf is as far from uniform as their share.
    The randomised values, drawn evenly within each jump, are uniform for any true cdf.
    """
    data = load(folder, name)
    if np.unique(data.y, return_counts=True)[1].max() >= MOST_TIES * len(data.y):
        return None
    model, y = fitted(folder, name, fit_kqpath)[1], data.y_test
    below, values = (model.cdf(data.X_test, each) for each in (np.nextafter(y, -np.inf), y))
    drawn = below + np.random.default_rng(0).random(len(y)) * (values - below)
    return {
        "distance": stats.kstest(values, "uniform").statistic,
        "randomised": stats.kstest(drawn, "uniform").statistic,
        "by chance": stats.kstwo.ppf(0.95, len(y)),
    }


def distribution(folder: Path, name: str) -> dict[str, float] | None:
    """The loss over 19 levels, from the fit at three, against a LightGBM for each."""
    if uniformity(folder, name) is None:
        return None
    data, quantiles = load(folder, name), np.arange(1, 20) / 20
    ours = fitted(folder, name, fit_kqpath)[1].predict(data.X_test, quantiles)
    theirs = fit_lightgbm(data.X, data.y, quantiles)(data.X_test)
    own, peer = (loss(data.y_test, values, quantiles) for values in (ours, theirs))
    return {"loss / LightGBM": own / peer}


def forecast(folder: Path, end: int) -> dict[str, float]:
    """Four weeks of elecdemand from row `end`, against LightGBM's defaults."""
    (X, y), quantiles = read_table(folder / "large" / "elecdemand.csv"), (0.05, 0.5, 0.95)
    past, future, row = slice(end), slice(end, end + 1344), {}
    peer = fit_lightgbm(X[past], y[past], quantiles, tuned=False)(X[future])
    for label, options in (("", {}), (", split", {"cv": TimeSeriesSplit()})):
        ours = fit_kqpath(X[past], y[past], quantiles, **options).predict(X[future])
        own, theirs = (loss(y[future], values, quantiles) for values in (ours, peer))
        row |= {
            f"loss / LightGBM{label}": own / theirs,
            f"90% cover{label}": cover(y[future], ours),
        }
    return row


def scaling(_: Path, n: int) -> dict[str, float]:
    return isolated(_fit_simulated, n)


def _fit_simulated(n: int) -> dict[str, float]:
    """Friedman's first function of 8 features, with bumps so fine that the experts are used."""
    X, y = make_friedman1(n, 8, noise=1.0, random_state=0)
    y += 2 * np.sin(40 * X[:, 0]) * np.sin(40 * X[:, 1])
    with threads(1):
        fit_kqpath(X[:9000], y[:9000])
        return {"seconds": clocked(fit_kqpath, X, y)[0], "peak, GB": peak_bytes() / 1e9}


PARTS = (accuracy, prediction, size, levels, uniformity, distribution, forecast, scaling)


def report(part: Callable, folder: Path, cases: tuple) -> None:
    rows = {case: row for case in cases if (row := part(folder, case)) is not None}
    table = pd.DataFrame.from_dict(rows, orient="index")
    groups = {"all": table.index}
    if part is accuracy:
        groups = {"tuning tables": TUNING_TABLES, "other tables": OTHER_TABLES} | groups
    for label, names in groups.items():
        if part is not scaling and (present := [name for name in names if name in rows]):
            table.loc[f"geometric mean, {label}"] = stats.gmean(table.loc[present])
    table.to_csv(output_file(f"tables_{part.__name__}.csv"))
    print(f"\n{part.__name__}\n{table.round(3).to_string()}", flush=True)


def main() -> None:
    parts, tables = {part.__name__: part for part in PARTS}, TUNING_TABLES + OTHER_TABLES
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--rows", nargs="+", type=int, default=(100_000, 1_000_000))
    options = parser.parse_args()
    print(describe_machine("lightgbm", "catboost"))
    cases = {"forecast": (9_000, 12_000, 15_000), "scaling": options.rows}
    with threads(1):
        fit_kqpath(*make_friedman1(9000, noise=1, random_state=0))  # loads the compiled code
        for name in options.parts:
            report(parts[name], options.folder, cases.get(name, options.tables))


if __name__ == "__main__":
    main()
