"""The schema of the estimator's feature handling."""

import numpy as np

from ..estimator.features import Factor, Features, Numeric
from .archive import Record, pick

_NUMERIC = ("kind", "mean", "scale", "fill", "low", "high", "marks_missing")
_FACTOR = ("kind", "levels", "rows", "suffixes")


def encode(features: Features) -> Record:
    encoders = [pick(e, _FACTOR if e.kind == "factor" else _NUMERIC) for e in features.encoders]
    columns = np.array([features.owner, features.part])
    return {"names": features.names, "encoders": encoders, "columns": columns}


def decode(record: Record) -> Features:
    encoders: list[Numeric | Factor] = [
        Factor(tuple(each["levels"]), each["rows"], each["suffixes"])
        if each["kind"] == "factor"
        else Numeric(**pick(each, _NUMERIC))
        for each in record["encoders"]
    ]
    return Features(record["names"], encoders, *record["columns"])


def from_version_1(record: Record, names: list[str]) -> Record:
    """Every feature was a number, standardised and neither tamed nor reordered."""
    pairs = zip(record["mean"].tolist(), record["scale"].tolist(), strict=True)
    encoders = [Numeric("number", mean, scale, fill=mean) for mean, scale in pairs]
    return encode(Features.as_they_are(names, [*encoders]))
