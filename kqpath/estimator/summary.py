"""A fitted model in words, in the user's columns."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._types import Floats
from .effects import importances
from .sparse import SparseModel
from .sparse.listing import ActiveColumn, active_columns
from .training import Trained

if TYPE_CHECKING:
    from .regressor import KernelQuantileRegressor

_SHOWN = 12
_UNITS = {"date": " (per second)", "duration": " (per second)"}


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it for an overview.

    Attributes
    ----------
    importance : dict
        For each column, from the most important: how far a prediction moves on average, in the
        units of y, when that column takes another row's value. Empty if there are no rows.
        In a wide table, it is 0 for the numbers that the screening set aside.
    coef : dict
        For each column that enters only linearly, its coefficient at each quantile.
    columns : list of ActiveColumn
        Every active column of a sparse model, ready for `pandas.DataFrame`.
    notes : tuple of str
        With censoring: how many rows were read each way, and where it hides a range of y, the
        level from which the quantiles are extrapolated.
    """

    title: str
    quantiles: Floats
    settings: dict[float, str]
    importance: dict[str, float]
    coef: dict[str, Floats]
    columns: list[ActiveColumn]
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [self.title, *(f"  quantile {q:g}: {text}" for q, text in self.settings.items())]
        lines += self.notes
        if self.importance:
            lines.append("Mean change in a prediction when a column takes another row's value:")
            decimals = int(
                np.clip(2 - np.floor(np.log10(max(self.importance.values()) or 1)), 0, 99)
            )
            shown = list(self.importance.items())[:_SHOWN]
            lines += _aligned({name: [f"{value:,.{decimals}f}"] for name, value in shown})
            if len(self.importance) > _SHOWN:
                lines.append(f"  and {len(self.importance) - _SHOWN} more, in .importance")
        if self.coef:
            table = {name: [f"{value:+.4g}" for value in row] for name, row in self.coef.items()}
            header = {"quantile": [f"{quantile:g}" for quantile in self.quantiles]}
            lines += ["Linear coefficients:", *_aligned(header, table)]
        return "\n".join(lines)


def summarise(estimator: "KernelQuantileRegressor", rows: Floats | None) -> Summary:
    trained, quantiles = estimator._trained, estimator.quantiles_
    model, precomputed = trained.model, estimator.kernel == "precomputed"
    importance, coef = {}, _labelled_coef(trained, quantiles)
    if rows is not None and not precomputed:
        moves = importances(trained, rows, quantiles)
        order = np.argsort(-moves, kind="stable")
        importance = {trained.schema.names[index]: float(moves[index]) for index in order}
    title = f"Kernel quantile regression of {trained.y_name}"
    if not isinstance(model, SparseModel):
        levels = ", ".join(f"{quantile:g}" for quantile in quantiles)
        title += f": default model, quantile {levels}"
        return Summary(title, quantiles, {}, importance, coef, [], _censoring_notes(trained, rows))
    settings, columns = {}, []
    for index in estimator._fitted_levels():
        own = active_columns(model, index, precomputed)
        settings[float(model.quantiles[index])] = _describe_curve(model, index, own)
        columns += sorted(own, key=lambda column: (column.term, column.feature or ""))
    rule = estimator.selection if isinstance(estimator.selection, str) else "the given criterion"
    title += f": sparse model, {model.penalty} penalty, selection by {rule}"
    return Summary(title, quantiles, settings, importance, coef, columns)


def _describe_curve(model: SparseModel, index: int, columns: list[ActiveColumn]) -> str:
    width = model.bandwidths[index]
    place = "" if width is None else f"bandwidth {width:.3g}, "
    counts = ", ".join(f"{n} {term}" for term, n in Counter(c.term for c in columns).items())
    content = f"{counts} columns" if columns else "a constant"
    return f"{place}s = {model.budgets[index]:.4g}; {content}"


def _censoring_notes(trained: Trained, rows: Floats | None) -> tuple[str, ...]:
    model, notes = trained.model, []
    if (sample := trained.sample) is not None and sample.censored is not None:
        exact, above, below = (np.sum(sample.censored[sample.weights > 0] == k) for k in (0, 1, -1))
        notes.append(
            f"Rows read as exact: {exact:,}; as at least their value: {above:,}; "
            f"as at most their value: {below:,}."
        )
    for end, side in zip(model.exact_range.tolist(), ("below", "above"), strict=True):
        if np.isfinite(end):
            note = f"Censoring hides all {trained.y_name} {side} {end:.4g}, so quantiles"
            if rows is None:
                notes.append(f"{note} {side} it are extrapolated.")
                continue
            levels = model.cdf(rows, np.full(len(rows), end))
            notes.append(
                f"{note} are extrapolated {side} the level {levels.mean():.2f} on average "
                f"({levels.min():.2f} to {levels.max():.2f}, by row)."
            )
    return tuple(notes)


def _labelled_coef(trained: Trained, quantiles: Floats) -> dict[str, Floats]:
    """`coef_`, with each contrast's reference and each date's unit."""
    schema, notes = trained.schema, {}
    for name, index in trained.linear_features.items():
        levels = schema.levels[index]
        notes[name] = f" (against {levels[0]})" if levels else _UNITS.get(schema.kinds[index], "")
    return {name + notes[name]: values for name, values in trained.coef(quantiles).items()}


def _aligned(*tables: dict[str, list[str]]) -> list[str]:
    rows = [row for table in tables for row in table.items()]
    width = max(len(name) for name, _ in rows)
    return [f"  {name:<{width}}" + "".join(f" {cell:>10}" for cell in row) for name, row in rows]
