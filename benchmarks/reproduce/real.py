"""Tables 8-10: repeated 10-fold cross-validation on the 21 real sets."""

from pathlib import Path

import numpy as np
import pandas as pd

from kqpath.weighted import check_loss

from ..real_data import N_FOLDS, QUANTILES, folds, load_standardised
from .runner import run_tasks
from .tuning import PAPER_INTERCEPTS, PENALTIES, tune

SMALL_SETS = ("caution", "CobarOre", "mcycle", "topo")


def run(
    folder: Path, names: tuple[str, ...], repeats: int, output: Path, jobs: int
) -> pd.DataFrame:
    """One row for each set, quantile, repeat, fold, penalty and criterion."""
    tasks = []
    for name in names:
        X, y = load_standardised(folder, name)
        splits = list(folds(len(y), repeats))
        for repeat in range(repeats):
            own = splits[repeat * N_FOLDS : (repeat + 1) * N_FOLDS]
            tasks += [(name, X, y, quantile, repeat, own) for quantile in QUANTILES]
    return run_tasks(cross_validate, tasks, output, jobs)


def cross_validate(
    name: str, X: np.ndarray, y: np.ndarray, quantile: float, repeat: int, splits: list[tuple]
) -> list[dict]:
    rows = []
    for fold, (train, test) in enumerate(splits):
        labels = {"dataset": name, "quantile": quantile, "repeat": repeat, "fold": fold}
        for penalty in PENALTIES:
            intercept = PAPER_INTERCEPTS[penalty]
            fits = tune(X[train], y[train], quantile, "gaussian", penalty, intercept)
            for criterion, fit in fits.items():
                loss = 100 * check_loss(y[test] - fit.predict(X[test]), quantile)
                rows.append(labels | {"method": f"{penalty}_{criterion}", "loss": loss})
    return rows
