"""The cases behind tests/fixtures/learned_v2, one for each branch of that model's prediction.

kqpath 0.2.0 wrote them, with `python tests/learned_v2_cases.py FOLDER`. Keep the data as they are.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

import kqpath

LEVELS = [0.001, 0.1, 0.37, 0.5, 0.9, 0.999]


def even(n, step):
    """Well-spread values in [0, 1), which no change to a random generator can move."""
    return (np.arange(1, n + 1) * np.sqrt(step) % 1).round(4)


def noise(n):
    return np.tan(2.6 * (even(n, 7) - 0.5))


def experts(n, reach):
    X = reach * np.column_stack([even(n, 2), even(n, 3)])
    return X, X[:, 0] + np.sin(28 * X[:, 0]) * np.sin(28 * X[:, 1]) + 0.02 * noise(n)


def atoms(n, reach):
    x = reach * even(n, 2)
    y = np.maximum(6 * x - 1.5 + 0.4 * noise(n), 0)
    return x[:, None], np.where(np.abs(y - 2) < 0.5, 2.0, y)


def focus(n, reach):
    x = reach * even(n, 2)
    return x[:, None], 3 * np.exp(-(((x - 0.3) / 0.03) ** 2)) + x + 0.05 * noise(n)


def splits(n, reach):
    X = reach * np.column_stack([np.linspace(0, 1, n), even(n, 3)])
    y = np.exp(2 * X[:, 0] + X[:, 1] + 0.2 * noise(n))
    return X, np.where(np.arange(n) % 37 == 30, 1e6, y)


def linear(n, reach):
    X = pd.DataFrame({"x": reach * even(n, 2), "arm": np.where(even(n, 3) < 0.4, "a", "b")})
    return X, 2 * X["x"] + (X["arm"] == "b") + (0.1 + 0.2 * X["x"]) * noise(n)


def zoned_and_pooled(n, reach):
    hours, site = (300 * reach * even(n, 2)).round(), (3 * reach * even(n, 3)).astype(int)
    site = np.where(even(n, 5) < 0.45, site, 10 + np.arange(n))  # single rows, which were pooled
    start = pd.Timestamp("2021-03-20", tz="Europe/Oslo")
    X = pd.DataFrame({"time": start + pd.to_timedelta(hours, "h"), "site": site.astype(str)})
    return X, hours / 50 + site % 3 + 0.1 * noise(n)


# The data, their rows, and the estimator's options
CASES = {
    "experts": (experts, 900, {}),
    "atoms": (atoms, 80, {}),
    "focus": (focus, 60, {}),
    "splits": (splits, 60, {"cv": TimeSeriesSplit(3)}),
    "linear": (linear, 50, {"linear": ["x", "arm"]}),
    "zoned_and_pooled": (zoned_and_pooled, 70, {}),
}
COMPACT = ("experts", "zoned_and_pooled")


def describe(name, model):
    """The figures that must survive, at new rows of which some lie beyond the data."""
    X, y = CASES[name][0](9, 1.3)
    figures = {
        "predict": model.predict(X, LEVELS),
        "cdf": model.cdf(X, y),
        "z_score": model.z_score(X, y),
        "bandwidth": 1 / model.bandwidth_,
        "s": model.s_,
        "coef": list(getattr(model, "coef_", {}).values()),
    }
    if name not in COMPACT:
        figures["selection"] = list(model.selection_results_.values())[2:]
        figures["path"] = [
            path.at(s).loss for path, s in zip(model.path_, model.s_ / 2, strict=True)
        ]
    return {key: np.ravel(values).tolist() for key, values in figures.items()}


def write(folder):
    lines = []
    for name, (data, n_rows, options) in CASES.items():
        model = kqpath.KernelQuantileRegressor([0.2, 0.9], **options).fit(*data(n_rows, 1.0))
        model = model.compact() if name in COMPACT else model
        model.save(folder / f"{name}.npz")
        lines.append(f"{json.dumps(name)}: {json.dumps(describe(name, model))}")
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
