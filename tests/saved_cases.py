"""The cases behind tests/fixtures: `python tests/saved_cases.py FOLDER` writes them.

Run it once for each new format version. Files of an earlier version are never written again;
those of version 1 came from kqpath 0.1.0, with the cases that it had.
"""

import json
import pickle
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold

import kqpath
from kqpath.solvers import log

KERNEL = rbf_kernel  # importable anywhere, so that pickles can name it

_ROWS = np.arange(24.0)
X = np.column_stack([2 * np.sin(1.7 * _ROWS), 10 + 30 * np.cos(0.6 * _ROWS)]).round(2)
Y = (X[:, 0] ** 2 + X[:, 1] / 20 + 0.4 * np.sin(11 * _ROWS)).round(2)
WEIGHTS = _ROWS % 3
NEW = np.array([[-1.5, -5.0], [0.1, 12.0], [1.2, 33.0], [2.5, 45.0]])
SHARES = (0.0, 0.3, 0.8, 1.0)  # of a path's last s, or of the quantiles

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

# From version 2
PATHS |= {
    "l1_linear_frame": (
        "solution_path",
        {"kernel": "matern", "linear": ["dose"], "penalty_factor": 1 + WEIGHTS, "max_df": 8},
    ),
    "l1_packed": ("solution_path", {"kernel": "matern", "bandwidth": [1.0, 20.0], "max_df": None}),
    "squared_packed": ("squared_norm_path", {"kernel": "matern", "max_df": None}),
    "process": ("quantile_path", {"bandwidth": [1.0, 20.0], "sample_weight": WEIGHTS}),
    "process_linear_frame": ("quantile_path", {"linear": ["größe"], "intercept": "free"}),
}
MODELS |= {
    "model_sparse": {"kernel": "gaussian", "cv": 3},
    "model_sparse_monotone": _QUICK | {"monotonic_cst": [0, 1]},
    "model_mixed_frame": {"quantile": [0.1, 0.5, 0.9], "linear": ["größe"]},
    "model_mixed_frame_compact": {"quantile": [0.25, 0.75]},
    "model_monotone": {"monotonic_cst": [0, 1]},
}

# From version 3
PATHS |= {
    "l1_factor_frame": ("solution_path", {"linear": ["site"], "max_df": 8}),
    "process_factor_frame": ("quantile_path", {}),
}
MODELS |= {
    "model_censored_groups": {"quantile": [0.25, 0.75], "linear": [0]},
    "model_dated_experts_frame": {"quantile": [0.1, 0.9], "monotonic_cst": {"größe": 1}},
}

# From version 4
MODELS |= {"model_wild": {"quantile": [0.5, 0.97]}, "model_wide_compact": {"quantile": [0.1, 0.9]}}
PATHS |= {"lasso_factor_frame": ("lasso_path", {"penalty_factor": {"site": 0}})}
MODELS |= {"model_lasso_factor_frame": {"quantile": [0.75, 0.25], "penalty_factor": {"dose": 2}}}
MODELS |= {"model_series_frame_compact": {"quantile": [0.1, 0.9]}}

PICKLED = ("l1_frame", "l1_callable", "squared_weights", "model_frame", "model_weights")
PICKLED += ("model_callable", "model_compact", "process", "model_mixed_frame")
PICKLED += ("lasso_factor_frame", "model_lasso_factor_frame")


def inputs(name, rows):
    """The rows in the form that the case was fitted on."""
    if "precomputed" in name:
        return rbf_kernel(rows, X, gamma=0.02)
    if "wide" in name:
        return np.sin(rows @ np.sin(np.arange(120.0)).reshape(2, -1) ** 3 + np.arange(60))
    if "series" in name:  # the second column is a month, which may lie between or past the fitted
        months = np.datetime64("2020-01") + rows[:, 1].astype(int)
        return pd.DataFrame(
            {"month": months.astype("M8[s]"), "shop": rows[:, 0].round().astype(str)}
        )
    frame = pd.DataFrame(rows, columns=["dose", "größe"])
    if "mixed" in name or "factor" in name or "dated" in name:
        frame["site"] = np.where(frame["dose"].abs() > 1.3, "outer", "inner")
        frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows[:, 0] ** 3, "D")
    if "mixed" in name:
        frame.loc[1, "dose"] = np.nan
    return frame if "frame" in name else rows


def kernel_of(name):
    return KERNEL if "callable" in name else None


def describe_fit(name, fit):
    figures = [fit.s, fit.loss, fit.df, fit.intercept]
    return [*figures, *fit.predict(inputs(name, NEW)), *fit.coef, *fit.dual]


def describe(name, saved):
    """The figures that must survive, as a flat list."""
    if name.startswith("model"):
        return np.ravel(saved.predict(inputs(name, NEW))).tolist()
    end = 1.0 if name.startswith("process") else saved.s[-1]
    fits = [saved.at(share * end) for share in SHARES]
    return [len(saved), *(value for fit in fits for value in describe_fit(name, fit))]


def build(name):
    rows = inputs(name, X)
    if name in PATHS:
        function, options = PATHS[name]
        small_pages = mock.patch.multiple(log, _SMALLEST_PAGE=256, _LINES_PER_PAGE=16)
        with small_pages if "packed" in name else nullcontext():
            level = 0.01 if name.startswith("process") else 0.3  # a penalty, or a quantile
            return getattr(kqpath, function)(rows, Y, level, **options)
    if "experts" in name:  # more rows and detail, for every part that a default model can have
        steps = np.arange(500.0)
        rows = np.column_stack([2 * np.sin(1.7 * steps), 10 + 30 * np.cos(0.6 * steps)])
        y = np.sin(5 * rows[:, 0]) * np.sin(rows[:, 1] / 3) + rows[:, 1] / 20
        model = kqpath.KernelQuantileRegressor(**MODELS[name]).fit(inputs(name, rows), y)
        assert model._trained.model.location.experts is not None
        return model.compact()
    if "series" in name:  # three shops with their own trends, a season, and a shift
        shop, month = np.tile([-2.0, 0, 1], 40), np.arange(40.0).repeat(3)
        y = (
            shop * month / 5
            + np.sin(np.pi * month / 6)
            + 9 * (month > 20)
            + np.sin(month**2 + shop) / 9
        )
        rows = inputs(name, np.column_stack([shop, month]))
        model = kqpath.KernelQuantileRegressor(**MODELS[name]).fit(rows, y)
        assert len(model._trained.model.location.regression.formula.processes) == 2
        return model.compact()
    others = {"censored": WEIGHTS == 2, "groups": _ROWS // 4} if "censored" in name else {}
    y = pd.Series(Y, name="yield") if "frame" in name else Y
    y = np.where(_ROWS == 5, 999, Y) if "wild" in name else y
    y = rows.sum(axis=1) if "wide" in name else y
    weights = WEIGHTS if "weights" in name else None
    kind = kqpath.QuantileLasso if "lasso" in name else kqpath.KernelQuantileRegressor
    model = kind(**MODELS[name]).fit(rows, y, weights, **others)
    return model.compact() if "compact" in name else model


def write(folder):
    expected = {}
    for name in PATHS | MODELS:
        saved = build(name)
        saved.save(folder / f"{name}.npz")
        expected[name] = describe(name, saved)
        if name in PICKLED:
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(saved))
        if name in PICKLED and hasattr(saved, "select"):
            fit = saved.select("sic")
            expected[f"{name}_fit"] = describe_fit(name, fit)
            assert fit.gap < 1e-7  # the pickle then holds cached values too
            (folder / f"{name}_fit.pickle").write_bytes(pickle.dumps(fit))
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
