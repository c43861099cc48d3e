"""The records of how the user's columns are read and encoded."""

from typing import Any

import numpy as np

from ..frames import Encoding, Factor, FeatureCoding, Numeric, Schema
from .archive import Record, pick
from .codecs import optional, record_of


def _schema(levels: list[list[str]], **others: Any) -> Schema:
    return Schema(levels=list(map(tuple, levels)), **others)


_SCHEMA = record_of(_schema, "names", "kinds", "levels", "zones", "blank")
CODING = optional(record_of(FeatureCoding, "methods", "origins", "is_named", schema=_SCHEMA))
_NUMERIC = ("mean", "scale", "fill", "low", "high", "marks_missing")
_FACTOR = ("kept", "rows", "suffixes")


def encode(schema: Schema, encoding: Encoding | None) -> Record:
    return {"schema": _SCHEMA.encode(schema), "encoding": encoding and _encode_encoding(encoding)}


def decode(record: Record) -> tuple[Schema, Encoding | None]:
    schema = _SCHEMA.decode(record["schema"])
    if record["encoding"] is None:
        return schema, None
    encoders: list[Numeric | Factor] = [
        Factor(**pick(each, _FACTOR)) if "rows" in each else Numeric(**pick(each, _NUMERIC))
        for each in record["encoding"]["encoders"]
    ]
    return schema, Encoding(schema.names, encoders, *record["encoding"]["columns"])


def from_version_1(record: Record, names: list[str]) -> Record:
    """Every feature was a number, standardised and neither clipped nor reordered."""
    same = {"kind": "number", "low": -np.inf, "high": np.inf, "marks_missing": False}
    pairs = zip(record["mean"].tolist(), record["scale"].tolist(), strict=True)
    encoders = [same | {"mean": mean, "scale": scale, "fill": mean} for mean, scale in pairs]
    owner = np.arange(len(names))
    return {"names": names, "encoders": encoders, "columns": np.array([owner, 0 * owner])}


def from_version_2(record: Record) -> Record:
    """Dates were in UTC, pooled levels had no labels, and an unread column could hold anything."""
    encoders, read = record["encoders"], set(record["columns"][0].tolist())
    schema = {
        "names": record["names"],
        "kinds": [each["kind"] for each in encoders],
        "levels": [each.get("levels", ()) for each in encoders],
        "zones": ["UTC" if each["kind"] == "date" else None for each in encoders],
        "blank": [index not in read for index in range(len(encoders))],
    }
    encoders = [each | {"kept": list(range(len(each.get("levels", ()))))} for each in encoders]
    return {"schema": schema, "encoding": {"encoders": encoders, "columns": record["columns"]}}


def _encode_encoding(encoding: Encoding) -> Record:
    encoders = [pick(e, _FACTOR if isinstance(e, Factor) else _NUMERIC) for e in encoding.encoders]
    return {"encoders": encoders, "columns": np.array([encoding.owner, encoding.part])}
