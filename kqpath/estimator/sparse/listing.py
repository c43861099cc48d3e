"""The active columns of a sparse model, in the user's terms."""

from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats
from ...columns.terms import Term
from ...frames import Encoding, Numeric
from .model import SparseModel


class ActiveColumn(NamedTuple):
    """One active column of a sparse model.

    Attributes
    ----------
    term : "joint", "additive" or "linear"
    feature : str or None
        The feature, or the level of a factor, that an additive or linear column reads.
    center : ndarray, float, int or None
        In the units of X. For a joint kernel it is a point, with NaN for a factor and for a
        feature that it does not read; for an additive one, a value of its feature. For a
        precomputed kernel it is the index of a training row.
    coef : float
        In the units of y; for a linear column, per unit of its feature. Columns overlap and
        cancel, so one coefficient alone is not a feature's effect.
    """

    quantile: float
    term: str
    feature: str | None
    center: Any
    coef: float


def active_columns(model: SparseModel, index: int, precomputed: bool) -> list[ActiveColumn]:
    """Those of the curve of one quantile."""
    curve, quantile, encoding = model.curves[index], float(model.quantiles[index]), model.encoding
    names, scales = encoding.column_names, encoding.column_scales
    places = ((term, j) for term in curve.dictionary.terms for j in range(len(term)))
    columns = []
    for (term, j), coef in zip(places, (curve.coef * model.inputs.y_scale).tolist(), strict=True):
        read = int(term.features[j if term.kind == "linear" else 0])
        if precomputed:
            columns.append(ActiveColumn(quantile, "joint", None, read, coef))
        elif term.kind == "linear":
            columns.append(
                ActiveColumn(quantile, "linear", names[read], None, coef / scales[read].item())
            )
        elif read < len(names):
            columns.append(ActiveColumn(quantile, "joint", None, _point(encoding, term, j), coef))
        else:
            read -= len(names)
            value = _restored(encoding, read, model.inputs.value_at_rank(read, term.centers[j, 0]))
            columns.append(ActiveColumn(quantile, "additive", names[read], value, coef))
    return columns


def _point(encoding: Encoding, term: Term, index: int) -> Floats:
    point = np.full(len(encoding.names), np.nan)
    for column, value in zip(term.features, term.centers[index], strict=True):
        if not encoding.categorical[column]:
            point[encoding.owner[column]] = _restored(encoding, column, value)
    return point


def _restored(encoding: Encoding, column: int, value: float) -> float:
    encoder = encoding.encoders[encoding.owner[column]]
    assert isinstance(encoder, Numeric)
    return float(encoder.restore(np.array(value)))
