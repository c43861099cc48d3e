"""The figures on which the paper's claims stand or fall, from our cells and from its own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import gmean

from ..real_data import published_real
from .simulations import LARGE, SETTINGS, Setting
from .tables import (
    HEADINGS,
    MEASURES,
    markdown,
    paired_tests,
    published_simulations,
    published_winner,
)
from .tuning import METHODS

COLUMNS = ["Ratio", "Cells", "Here", "Paper"]


def simulation_claims(results: pd.DataFrame) -> str:
    keys = ["table", "side", "noise", "method"]
    ours = results.groupby(keys)[list(MEASURES)].mean()
    theirs = published_simulations().rename_axis(columns="method").stack().unstack("measure")
    here, paper = (dict(_simulation_ratios(_labelled(cells))) for cells in (ours, theirs))
    rows = [[*name, _summary(here[name]), _summary(paper[name])] for name in here]
    against = _labelled(ours[["loss"]] / theirs[["loss"]]).groupby(["example", "n", "method"])
    levels = against["loss"].agg(gmean).unstack()[METHODS].iterrows()
    versus = [[f"Example {e}, n = {n}", *(f"{v:.2f}" for v in row)] for (e, n), row in levels]
    return markdown(COLUMNS, rows) + "\n" + markdown(["Our loss / published", *HEADINGS], versus)


def _labelled(cells: pd.DataFrame) -> pd.DataFrame:
    settings = pd.DataFrame(SETTINGS, columns=Setting._fields)
    cells = cells.reset_index().merge(settings).sort_values(["table", "side", "noise", "method"])
    cells[["penalty", "criterion"]] = cells["method"].str.rsplit("_", n=1, expand=True)
    return cells


def _simulation_ratios(cells: pd.DataFrame) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    def ratio(part: pd.DataFrame, measure: str, column: str, top: str, bottom: str) -> np.ndarray:
        first, second = (part.loc[part[column] == value, measure] for value in (top, bottom))
        return first.to_numpy() / second.to_numpy()

    moderate = cells[cells["n"] < LARGE]
    groups = {
        "Examples 1, 2, moderate n": moderate[moderate["example"] < 3],
        "Example 3, moderate n": moderate[moderate["example"] == 3],
        f"n = {LARGE}": cells[cells["n"] == LARGE],
    }
    for measure in ("loss", "df"):
        for name, part in groups.items():
            values = ratio(part, measure, "penalty", "l1", "squared_norm")
            yield (f"L1 / squared norm, {measure}", name), values
    yield ("SIC / GACV, df", "all"), ratio(cells, "df", "criterion", "sic", "gacv")
    for name, part in groups.items():
        yield ("GACV / SIC, loss", name), ratio(part, "loss", "criterion", "gacv", "sic")
    forms = ratio(cells, "loss", "intercept", "penalized", "free")
    yield ("Penalized / free intercept, loss", "moderate n"), forms
    # The left halves all have the same L1 model, at two quantiles for each example.
    l1 = moderate[(moderate["penalty"] == "l1") & (moderate["side"] == "left")]
    nearer = [ratio(l1, "distance", "table", *tables) for tables in [(3, 2), (5, 4), (6, 7)]]
    yield ("Quantile nearer 0.5 / further, distance", "L1, moderate n"), np.concatenate(nearer)


def real_claims(results: pd.DataFrame) -> str:
    ours = results.groupby(["dataset", "quantile", "method"])["loss"].mean().unstack()
    theirs, rows = published_real().loc[ours.index], []
    for name, top, bottom in [
        ("L1 / squared norm, GACV", "l1_gacv", "squared_norm_gacv"),
        ("L1 / squared norm, SIC", "l1_sic", "squared_norm_sic"),
        ("GACV / SIC, L1", "l1_gacv", "l1_sic"),
    ]:
        rows.append([name, "real sets", *(_summary(t[top] / t[bottom]) for t in (ours, theirs))])
    ratios = (ours / theirs)[METHODS]
    versus = [
        [name, *(f"{value:.2f}" for value in ratios.agg(statistic))]
        for name, statistic in [("Geometric mean", gmean), ("Median", "median"), ("Worst", "max")]
    ]
    tests = paired_tests(results).assign(paper=theirs.apply(published_winner, axis=1))
    wins = [[name, *((tests == name).sum().astype(str))] for name in ("L1", "squared")]
    return "\n".join(
        [
            markdown(COLUMNS, rows),
            markdown(["Our loss / published", *HEADINGS], versus),
            markdown(["Cells won by", "Paired", "Corrected", "Paper"], wins),
        ]
    )


def _summary(ratios: np.ndarray) -> str:
    return f"{gmean(ratios):.2f} ({np.sum(ratios < 1)} of {len(ratios)})"
