"""Tables 2-7: the simulated examples."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kqpath import datasets
from kqpath.weighted import check_loss

from .runner import run_tasks
from .tuning import PAPER_INTERCEPTS, PENALTIES, tune

EXAMPLES = {
    1: (datasets.example1, "laplacian"),
    2: (datasets.example2, "gaussian"),
    3: (datasets.example3, "laplacian"),
}
LARGE = 1000
LARGE_LIMITS = {"max_df": 200, "max_s": 1e4}
"""Where the paths of 1,000 rows stop. Their slow remainder lies well past the searched range."""
TEST_ROWS = 10_000


class Setting(NamedTuple):
    """Half of a table. `intercept` None is the paper's usual pair of forms."""

    table: int
    side: str
    example: int
    quantile: float
    n: int
    intercept: str | None


SETTINGS = [
    Setting(2, "left", 1, 0.1, 30, "penalized"),
    Setting(2, "right", 1, 0.1, 30, "free"),
    Setting(3, "left", 1, 0.3, 30, None),
    Setting(3, "right", 1, 0.3, LARGE, None),
    Setting(4, "left", 2, 0.3, 50, "penalized"),
    Setting(4, "right", 2, 0.3, 50, "free"),
    Setting(5, "left", 2, 0.5, 50, None),
    Setting(5, "right", 2, 0.5, LARGE, None),
    Setting(6, "left", 3, 0.5, 30, "penalized"),
    Setting(6, "right", 3, 0.5, 30, "free"),
    Setting(7, "left", 3, 0.1, 30, None),
    Setting(7, "right", 3, 0.1, LARGE, None),
]


def run(replicates: int, large_replicates: int, output: Path, jobs: int) -> pd.DataFrame:
    """One row for each setting, noise, replicate, penalty and criterion."""
    tasks = []
    for setting in SETTINGS:
        count, batch = (large_replicates, 1) if setting.n == LARGE else (replicates, 50)
        for noise in datasets.NOISES:
            tasks += [(setting, noise, range(count)[i : i + batch]) for i in range(0, count, batch)]
    return run_tasks(simulate, tasks, output, jobs)


def simulate(setting: Setting, noise: str, replicates: range) -> list[dict]:
    (generate, kernel), quantile, rows = EXAMPLES[setting.example], setting.quantile, []
    limits = LARGE_LIMITS if setting.n == LARGE else {}
    for replicate in replicates:
        # The seed leaves out the model, so penalties and intercept forms meet the same data.
        seed = [setting.example, datasets.NOISES.index(noise), setting.n, replicate]
        rng = np.random.default_rng(seed)
        train, test = generate(setting.n, noise, rng), generate(TEST_ROWS, noise, rng)
        truth = test.true_quantile(test.X, quantile)
        labels = setting._asdict() | {"noise": noise, "replicate": replicate}
        labels["best_loss"] = check_loss(test.y - truth, quantile)
        for penalty in PENALTIES:
            intercept = setting.intercept or PAPER_INTERCEPTS[penalty]
            fits = tune(train.X, train.y, quantile, kernel, penalty, intercept, **limits)
            for criterion, fit in fits.items():
                predicted = fit.predict(test.X)
                measures = {
                    "loss": check_loss(test.y - predicted, quantile),
                    "distance": np.abs(predicted - truth).mean(),
                    "df": fit.df,
                    "active": 100 * len(fit.support) / setting.n,
                }
                rows.append(labels | {"method": f"{penalty}_{criterion}"} | measures)
    return rows
