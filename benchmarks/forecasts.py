"""Forecasts from dates alone: their loss on real and simulated series, and their cost at scale.

    python -m benchmarks.forecasts accuracy GENERATOR FOLDER FIRST LAST
    python -m benchmarks.forecasts scale

GENERATOR is a Python file, not shipped, whose `run(folder, seeds)` returns tables of each group's
loss over its baseline's, and of its coverage. See docs/accuracy.md.
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
import pandas as pd

from kqpath import KernelQuantileRegressor

from .measure import clocked, describe_machine, duration, isolated, peak_bytes, print_table, threads

SHAPES = (10_000, 1), (100_000, 1), (1_000, 100), (1_000, 1_000)  # dates by series


def walks(n_dates: int, n_series: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Each series has its own random walk. A single one is hourly, and several are daily."""
    rng, (step, period) = np.random.default_rng(0), ("h", 24) if n_series == 1 else ("D", 365.25)
    dates = pd.date_range("2000", periods=n_dates, freq=step)
    seasons = np.sin(2 * np.pi * np.arange(n_dates) / period) + (dates.day_of_week > 4)
    steps, noise = rng.normal(size=(2, n_dates, n_series))
    y = seasons[:, None] + 3 * rng.normal(size=n_series) + 0.1 * steps.cumsum(axis=0) + noise
    names = pd.Categorical(np.tile(np.arange(n_series), n_dates))
    return pd.DataFrame({"date": dates.repeat(n_series), "series": names}), y.ravel()


def cost(n_dates: int, n_series: int) -> tuple[str, ...]:
    """Of the fit, and of forecasting each series for four weeks' worth of rows."""
    (X, y), n = walks(n_dates + 28, n_series), n_dates * n_series
    model = KernelQuantileRegressor([0.1, 0.5, 0.9], progress=False)
    with threads(1):
        model.fit(*walks(100, 3)).predict(X[:1])  # loads the compiled code
        seconds = clocked(model.fit, X[:n], y[:n])[0], clocked(model.predict, X[n:])[0]
    return f"{n_dates:,}", f"{n_series:,}", *map(duration, seconds), f"{peak_bytes() / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("scale")
    accuracy = parts.add_parser("accuracy")
    accuracy.add_argument("generator")
    accuracy.add_argument("folder", type=Path)
    accuracy.add_argument("seeds", type=int, nargs=2, help="the first, and one past the last")
    options = parser.parse_args()
    print(describe_machine())
    if options.part == "scale":
        header = "dates", "series", "fit", "predict", "peak memory"
        print_table(header, (isolated(cost, *shape) for shape in SHAPES))
        return
    with threads(1):
        tables = runpy.run_path(options.generator)["run"](options.folder, range(*options.seeds))
    print(*(table.round(3) for table in tables), sep="\n\n")


if __name__ == "__main__":
    main()
