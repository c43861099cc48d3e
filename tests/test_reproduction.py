import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.reproduce import runner, simulations, tables
from benchmarks.reproduce.tuning import CRITERIA


def test_replicates_do_not_depend_on_their_batch():
    setting = simulations.SETTINGS[0]
    together = pd.DataFrame(simulations.simulate(setting, "t3", range(2)))
    alone = pd.DataFrame(simulations.simulate(setting, "t3", range(1, 2)))
    assert together["loss"].tolist()[4:] == alone["loss"].tolist()
    assert (together["loss"] > together["best_loss"]).all()


def draw(label):
    return [{"label": label, "value": np.random.default_rng().random()}]


def test_a_second_run_reuses_finished_tasks(tmp_path):
    first = runner.run_tasks(draw, [("a",)], tmp_path, jobs=1)
    second = runner.run_tasks(draw, [("a",), ("b",)], tmp_path, jobs=1)
    assert second["value"][0] == first["value"][0] != second["value"][1]


@pytest.mark.parametrize("shift", [-1, -0.4, -0.1, 0.1, 0.3, 0.5, 1])
def test_paired_verdict_agrees_with_scipy(shift):
    gains = np.random.default_rng(0).normal(shift, 1, (5, 10))
    rows = [
        {"repeat": repeat, "fold": fold, "method": f"{penalty}_{criterion}", "loss": loss}
        for (repeat, fold), gain in np.ndenumerate(gains)
        for penalty, loss in [("l1", 10), ("squared_norm", 10 + gain)]
        for criterion in CRITERIA
    ]
    verdict = tables.paired_tests(pd.DataFrame(rows).assign(dataset="a", quantile=0.5))
    significant = stats.ttest_rel(gains.mean(axis=1), np.zeros(5)).pvalue < 0.05
    assert verdict["paired"].item() == ("L1" if shift > 0 else "squared") * int(significant)
