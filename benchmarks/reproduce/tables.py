"""Our results beside the published ones, as Markdown."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import stats

from kqpath.datasets import NOISES

from ..real_data import N_FOLDS, published_real
from .runner import HERE
from .simulations import SETTINGS
from .tuning import CRITERIA, METHODS

HEADINGS = ["Squared norm, GACV", "Squared norm, SIC", "L1, GACV", "L1, SIC"]
MEASURES = {
    "loss": ("Loss", 3),
    "distance": ("Distance", 3),
    "df": ("df", 1),
    "active": ("Active %", 1),
}
LEVEL = 0.05


def published_simulations() -> pd.DataFrame:
    return pd.read_csv(HERE / "published_simulations.csv", index_col=[0, 1, 2, 3]).sort_index()


def markdown(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def simulation_tables(results: pd.DataFrame) -> str:
    """Cells are "mean ± standard error (published)"."""
    published, parts = published_simulations(), []
    for setting in SETTINGS:
        own = results[(results["table"] == setting.table) & (results["side"] == setting.side)]
        rows = _simulation_rows(own, published.xs((setting.table, setting.side)))
        title = (
            f"Table {setting.table}, {setting.side}: Example {setting.example}, "
            f"quantile {setting.quantile}, n = {setting.n}"
        ) + (f", {setting.intercept} intercept" if setting.intercept else "")
        parts.append(f"### {title}\n\n{markdown(['Measure', 'Noise', *HEADINGS], rows)}")
    return "\n".join(parts)


def _simulation_rows(results: pd.DataFrame, published: pd.DataFrame) -> Iterator[list[str]]:
    summary = results.groupby(["noise", "method"])[list(MEASURES)].agg(["mean", "sem"])
    best = results.groupby("noise")["best_loss"].mean()
    for measure, (name, digits) in MEASURES.items():
        for noise in NOISES:
            cells = [
                _cell(*summary.loc[(noise, method), measure], digits, theirs)
                for method, theirs in published.loc[(measure, noise), METHODS].items()
            ]
            label = f"{name} (best {best[noise]:.3f})" if measure == "loss" else name
            yield [label, noise.replace("heteroscedastic_", "het. "), *cells]


def real_tables(results: pd.DataFrame) -> str:
    """Cells are "mean ± standard deviation over repeats (published)"."""
    by_repeat = results.groupby(["quantile", "dataset", "method", "repeat"])["loss"].mean()
    published, tests, parts = published_real(), paired_tests(results), []
    for number, quantile in enumerate(sorted(results["quantile"].unique()), start=8):
        rows = []
        for name in sorted(results["dataset"].unique(), key=str.lower):
            theirs, losses = published.loc[name, quantile], by_repeat[quantile, name]
            cells = [_cell(losses[m].mean(), losses[m].std(), 2, theirs[m]) for m in METHODS]
            verdicts = [*tests.loc[name, quantile], published_winner(theirs)]
            rows.append([name, *cells, *verdicts])
        headings = ["Set", *HEADINGS, "Paired", "Corrected", "Paper"]
        parts.append(f"### Table {number}: quantile {quantile}\n\n{markdown(headings, rows)}")
    return "\n".join(parts)


def paired_tests(results: pd.DataFrame) -> pd.DataFrame:
    """The penalty that is significantly better under both criteria, by two two-sided t-tests.

    "paired" pairs the repeats' mean losses, so it sees only the noise of splitting. "corrected"
    pairs the folds, and widens the variance for their overlap (Nadeau and Bengio, 2003).
    """
    losses = results.pivot(
        index=["dataset", "quantile", "repeat", "fold"], columns="method", values="loss"
    )
    gains = pd.DataFrame({c: losses[f"squared_norm_{c}"] - losses[f"l1_{c}"] for c in CRITERIA})
    verdicts = {
        cell: {
            "paired": _winner(folds.groupby("repeat").mean(), overlap=0),
            "corrected": _winner(folds, overlap=1 / (N_FOLDS - 1)),
        }
        for cell, folds in gains.groupby(["dataset", "quantile"])
    }
    return pd.DataFrame.from_dict(verdicts, orient="index")


def published_winner(row: pd.Series) -> str:
    if not row["significant"]:
        return ""
    gains = [row[f"squared_norm_{c}"] - row[f"l1_{c}"] for c in CRITERIA]
    return "L1" if min(gains) > 0 else "squared" if max(gains) < 0 else "mixed"


def _winner(gains: pd.DataFrame, overlap: float) -> str:
    errors = gains.std() * np.sqrt(1 / len(gains) + overlap)
    margin, mean = stats.t.isf(LEVEL / 2, len(gains) - 1) * errors, gains.mean()
    return "L1" if (mean > margin).all() else "squared" if (mean < -margin).all() else ""


def _cell(mean: float, spread: float, digits: int, published: float) -> str:
    ours = f"{mean:.{digits}f} ± {spread:.{digits}f}"
    return ours if np.isnan(published) else f"{ours} ({published:.{digits}f})"
