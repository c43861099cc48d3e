"""The cases behind tests/fixtures: `python tests/saved_cases.py FOLDER` writes them.

Run it once for each new format version. Files of an earlier version are never written again.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold

import kqpath

KERNEL = rbf_kernel  # importable anywhere, so that pickles can name it

_ROWS = np.arange(24.0)
X = np.column_stack([2 * np.sin(1.7 * _ROWS), 10 + 30 * np.cos(0.6 * _ROWS)]).round(2)
Y = (X[:, 0] ** 2 + X[:, 1] / 20 + 0.4 * np.sin(11 * _ROWS)).round(2)
WEIGHTS = _ROWS % 3
NEW = np.array([[-1.5, -5.0], [0.1, 12.0], [1.2, 33.0], [2.5, 45.0]])
SHARES = (0.0, 0.3, 0.8, 1.0)  # of a path's last s

_WIDE = {"bandwidth": 8.0, "max_df": 6}
PATHS = {
    "l1": ("solution_path", _WIDE),
    "l1_whole": ("solution_path", {"kernel": "laplacian", "bandwidth": 8.0, "max_df": None}),
    "l1_weights": ("solution_path", _WIDE | {"sample_weight": WEIGHTS, "intercept": "free"}),
    "l1_centers": ("solution_path", {"bandwidth": 8.0, "centers": [7, 2, 11, 2, 20], "max_s": 9}),
    "l1_frame": ("solution_path", _WIDE | {"centers": 8}),
    "l1_precomputed": ("solution_path", {"kernel": "precomputed", "max_df": 6}),
    "l1_callable": ("solution_path", {"kernel": KERNEL, "max_df": 6}),
    "squared": ("squared_norm_path", {"bandwidth": 8.0, "min_lam": 1e-3}),
    "squared_whole": ("squared_norm_path", {"kernel": "laplacian", "bandwidth": 8.0}),
    "squared_weights": (
        "squared_norm_path",
        _WIDE | {"sample_weight": WEIGHTS, "intercept": "penalized"},
    ),
    "squared_precomputed": ("squared_norm_path", {"kernel": "precomputed", "max_df": 6}),
    "squared_callable": ("squared_norm_path", {"kernel": KERNEL, "max_df": 6}),
}

_QUICK = {"kernel": "gaussian", "bandwidth": 1.5, "cv": 3}
MODELS = {
    "model": {"cv": 3},
    "model_frame": _QUICK | {"quantile": [0.75, 0.25]},
    "model_weights": _QUICK | {"centers": 8, "cv": KFold(3), "terms": "joint"},
    "model_average": _QUICK | {"selection": "average", "bandwidth": [1.0, 2.0]},
    "model_additive": _QUICK | {"kernel": "laplacian", "terms": ["additive", "linear"]},
    "model_squared": _QUICK | {"penalty": "squared_norm", "selection": "gacv"},
    "model_precomputed": {"kernel": "precomputed", "s": 4.0},
    "model_callable": {"kernel": KERNEL, "selection": "sic"},
    "model_compact": _QUICK | {"quantile": [0.1, 0.5, 0.9]},
}

PICKLED = ("l1_frame", "l1_callable", "squared_weights", "model_frame", "model_weights")
PICKLED += ("model_callable", "model_compact")


def inputs(name, rows):
    """The rows in the form that the case was fitted on."""
    if "precomputed" in name:
        return rbf_kernel(rows, X, gamma=0.02)
    return pd.DataFrame(rows, columns=["dose", "größe"]) if "frame" in name else rows


def kernel_of(name):
    return KERNEL if "callable" in name else None


def describe_fit(name, fit):
    figures = [fit.s, fit.loss, fit.df, fit.intercept]
    return [*figures, *fit.predict(inputs(name, NEW)), *fit.coef, *fit.dual]


def describe(name, saved):
    """The figures that must survive, as a flat list."""
    if name.startswith("model"):
        return np.ravel(saved.predict(inputs(name, NEW))).tolist()
    fits = [saved.at(share * saved.s[-1]) for share in SHARES]
    return [len(saved), *(value for fit in fits for value in describe_fit(name, fit))]


def build(name):
    rows = inputs(name, X)
    if name in PATHS:
        function, options = PATHS[name]
        return getattr(kqpath, function)(rows, Y, 0.3, **options)
    y = pd.Series(Y, name="yield") if "frame" in name else Y
    weights = WEIGHTS if "weights" in name else None
    model = kqpath.KernelQuantileRegressor(**MODELS[name]).fit(rows, y, weights)
    return model.compact() if "compact" in name else model


def write(folder):
    expected = {}
    for name in PATHS | MODELS:
        saved = build(name)
        saved.save(folder / f"{name}.npz")
        expected[name] = describe(name, saved)
        if name in PICKLED:
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(saved))
        if name in PICKLED and name in PATHS:
            fit = saved.select("sic")
            expected[f"{name}_fit"] = describe_fit(name, fit)
            assert fit.gap < 1e-7  # the pickle then holds cached values too
            (folder / f"{name}_fit.pickle").write_bytes(pickle.dumps(fit))
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
