"""The schema of the learned model. Its paths are not stored, only the rows that give them."""

from typing import Any

import numpy as np

from ..columns.terms import Dictionary
from ..estimator.learned.corrections import Corrections, HeldOut
from ..estimator.learned.experts import Experts
from ..estimator.learned.frame import Frame
from ..estimator.learned.kernel import Covariance
from ..estimator.learned.location import Location
from ..estimator.learned.model import LearnedModel
from ..estimator.learned.partition import Partition
from ..estimator.learned.residuals import Residuals, Standardiser
from ..estimator.learned.response import ResponseMap
from ..estimator.learned.scale import Scale
from ..estimator.learned.smooth import Smooth
from ..estimator.learned.warps import FeatureMap
from . import dictionaries
from .archive import Record, pick

# For each class, its plain fields, and the classes of its parts. A part may be None.
_SCHEMA: dict[type, tuple[tuple[str, ...], dict[str, type]]] = {
    LearnedModel: (
        ("quantiles", "level_range"),
        {
            "frame": Frame,
            "location": Location,
            "scale": Scale,
            "standardiser": Standardiser,
            "residuals": Residuals,
            "corrections": Corrections,
            "held_out": HeldOut,
        },
    ),
    Frame: (
        ("curved", "linear", "linear_mean", "linear_spread", "tame_range"),
        {"features": FeatureMap, "response": ResponseMap},
    ),
    FeatureMap: (("low", "span", "focus", "curvature", "mean", "spread"), {}),
    ResponseMap: (("latent", "values", "slopes", "bounds"), {}),
    Location: (("low", "high"), {"broad": Smooth, "experts": Experts}),
    Smooth: (("centers", "coef", "root"), {"covariance": Covariance}),
    Covariance: (("rates", "signal", "linear", "noise", "smoothness"), {}),
    Experts: (
        ("Z", "rows", "bounds", "coef", "crowding_line"),
        {"covariance": Covariance, "partition": Partition},
    ),
    Partition: (("axes", "cuts", "children", "reach"), {}),
    Scale: (("mean", "spread", "from_splits"), {"smooth": Smooth}),
    Standardiser: (("fence", "typical"), {}),
    Residuals: (("table",), {}),
    Corrections: (("levels", "intercept", "coef", "figures"), {"dictionary": Dictionary}),
    HeldOut: (("places", "n_free", "z", "weights", "size"), {"residuals": Residuals}),
}

# Fields with one line for each training row. A factor makes them far wider than the user's table.
_TABLES = ("Z", "places")


def encode(model: LearnedModel) -> Record:
    return _encode(LearnedModel, model)


def decode(record: Record) -> LearnedModel:
    return _decode(LearnedModel, record)


def _encode(kind: type, value: Any) -> Any:
    if value is None:
        return None
    if kind is Dictionary:
        return dictionaries.encode(value)
    plain, parts = _SCHEMA[kind]
    record = pick(value, plain) | {n: _encode(part, getattr(value, n)) for n, part in parts.items()}
    return record | {name: _pack(record[name]) for name in _TABLES if name in plain}


def _decode(kind: type, record: Any) -> Any:
    if record is None:
        return None
    if kind is Dictionary:
        return dictionaries.decode(record, None)
    plain, parts = _SCHEMA[kind]
    decoded = {name: _decode(part, record[name]) for name, part in parts.items()}
    decoded |= {name: _unpack(record[name]) for name in _TABLES if name in plain}
    return kind(**pick(record, plain) | decoded)


def _pack(table: np.ndarray) -> Record:
    """A column of at most two values takes one bit for each row."""
    low, high = table.min(axis=0), table.max(axis=0)
    is_binary = ((table == low) | (table == high)).all(axis=0)
    bits = np.packbits((table == high)[:, is_binary], axis=0)
    return {
        "low": low,
        "high": high,
        "is_binary": is_binary,
        "bits": bits,
        "rest": table[:, ~is_binary],
    }


def _unpack(record: Record) -> np.ndarray:
    rest, is_binary = record["rest"], record["is_binary"]
    is_high = np.unpackbits(record["bits"], axis=0, count=len(rest))
    table = np.empty((len(rest), len(is_binary)), dtype=rest.dtype)
    table[:, is_binary] = np.where(is_high, record["high"][is_binary], record["low"][is_binary])
    table[:, ~is_binary] = rest
    return table
