"""Which centres and features a fitted model uses."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._types import Floats
from .predictor import Curve, Predictor

if TYPE_CHECKING:
    from .regressor import KernelQuantileRegressor

_SHOWN = 8


class Column(NamedTuple):
    """One active column of a model.

    Attributes
    ----------
    term : "joint", "additive" or "linear"
    feature : str or None
        The feature that an additive or linear column reads.
    center : ndarray, float, int or None
        In the units of X: a point for a joint kernel, a value of the feature for an additive
        one. For a precomputed kernel it is the index of a training row.
    coef : float
        In the units of y; for a linear column, per unit of its feature.
    """

    quantile: float
    term: str
    feature: str | None
    center: Any
    coef: float


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it for an overview. `pandas.DataFrame(summary.columns)` lists every active column."""

    title: str
    settings: dict[float, str]
    columns: list[Column]

    def __repr__(self) -> str:
        lines = [self.title]
        for quantile, setting in self.settings.items():
            lines.append(f"quantile {quantile:g}: {setting}")
            lines += _overview([column for column in self.columns if column.quantile == quantile])
        return "\n".join(lines)


def summarise(model: "KernelQuantileRegressor") -> Summary:
    predictor, names = model.predictor_, feature_names(model)
    quantiles = predictor.quantiles.tolist()
    rule = model.selection if isinstance(model.selection, str) else "the given criterion"
    title = f"Kernel quantile regression, {model.penalty} penalty, selection by {rule}"
    settings, columns = {}, []
    chosen = zip(
        quantiles, predictor.curves, *np.atleast_1d(model.bandwidth_, model.s_), strict=True
    )
    for quantile, curve, bandwidth, s in chosen:
        width = "" if bandwidth is None else f"bandwidth {bandwidth:.3g}, "
        settings[quantile] = f"{width}s = {s:.4g}, {len(curve.coef):,} active columns"
        columns += _columns(predictor, quantile, curve, names, model.kernel == "precomputed")
    return Summary(title, settings, columns)


def feature_names(model: "KernelQuantileRegressor") -> list[str]:
    default = [f"x{index}" for index in range(model.n_features_in_)]
    return list(getattr(model, "feature_names_in_", default))


def _columns(
    predictor: Predictor, quantile: float, curve: Curve, names: list[str], precomputed: bool
) -> list[Column]:
    features, columns = predictor.features, []
    places = (
        (term, center)
        for term in curve.dictionary.terms
        for center in (term.features if term.kind == "linear" else term.centers)
    )
    for (term, center), coef in zip(places, (curve.coef * predictor.y_scale).tolist(), strict=True):
        if precomputed:
            columns.append(Column(quantile, "joint", None, int(center), coef))
        elif term.kind == "linear":
            slope = float(coef / features.scale[center])
            columns.append(Column(quantile, "linear", names[center], None, slope))
        elif term.features[0] == 0:
            columns.append(Column(quantile, "joint", None, features.restore(center), coef))
        else:
            feature = term.features[0] - len(names)
            value = features.value_at_rank(feature, center[0])
            columns.append(Column(quantile, "additive", names[feature], value, coef))
    return columns


def _overview(columns: list[Column]) -> list[str]:
    joint, additive, linear = (
        [column for column in columns if column.term == term]
        for term in ("joint", "additive", "linear")
    )
    slopes: dict[str | None, float] = {}
    counts: dict[str | None, int] = {}
    for column in linear:
        slopes[column.feature] = slopes.get(column.feature, 0.0) + column.coef
    for column in additive:
        counts[column.feature] = counts.get(column.feature, 0) + 1
    largest = sorted(joint, key=lambda column: -abs(column.coef))
    entries = {
        "linear slopes": [f"{feature} {slope:+.4g}" for feature, slope in slopes.items()],
        "additive centres": [f"{feature} {count}" for feature, count in counts.items()],
        f"{len(joint)} joint centres": [_point(column.center) for column in largest],
    }
    lines = [f"  {label}: {_listed(items)}" for label, items in entries.items() if items]
    return lines or ["  a constant"]


def _point(center: Floats | int) -> str:
    values = [f"{value:.4g}" for value in np.ravel(center)]
    if len(values) == 1:
        return values[0]
    return f"({', '.join(values[:3])}{', ...' if len(values) > 3 else ''})"


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
