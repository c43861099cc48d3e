"""The schema of the learned model. Its paths are not stored, only the rows that give them."""

from typing import Any

from ..columns.terms import Dictionary
from ..estimator.learned.corrections import Corrections, HeldOut
from ..estimator.learned.experts import Experts
from ..estimator.learned.kernel import Covariance
from ..estimator.learned.location import Location
from ..estimator.learned.model import Frame, LearnedModel
from ..estimator.learned.partition import Partition
from ..estimator.learned.residuals import Residuals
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
            "residuals": Residuals,
            "corrections": Corrections,
            "held_out": HeldOut,
        },
    ),
    Frame: (
        ("curved", "linear", "linear_mean", "linear_spread", "tame_range"),
        {"features": FeatureMap, "response": ResponseMap},
    ),
    FeatureMap: (("low", "span", "curvature", "mean", "spread"), {}),
    ResponseMap: (("latent", "values", "slopes", "bounds"), {}),
    Location: (("low", "high"), {"broad": Smooth, "experts": Experts}),
    Smooth: (("centers", "coef", "root"), {"covariance": Covariance}),
    Covariance: (("rates", "signal", "linear", "noise", "smoothness"), {}),
    Experts: (
        ("Z", "rows", "bounds", "coef", "crowding_line"),
        {"covariance": Covariance, "partition": Partition},
    ),
    Partition: (("axes", "cuts", "children", "reach"), {}),
    Scale: (("mean", "spread"), {"smooth": Smooth}),
    Residuals: (("table",), {}),
    Corrections: (("levels", "intercept", "coef", "figures"), {"dictionary": Dictionary}),
    HeldOut: (("places", "z", "weights", "size"), {"residuals": Residuals}),
}


def encode_learned(model: LearnedModel) -> Record:
    return _encode(LearnedModel, model)


def decode_learned(record: Record) -> LearnedModel:
    return _decode(LearnedModel, record)


def _encode(kind: type, value: Any) -> Any:
    if value is None:
        return None
    if kind is Dictionary:
        return dictionaries.encode(value)
    plain, parts = _SCHEMA[kind]
    return pick(value, plain) | {
        name: _encode(part, getattr(value, name)) for name, part in parts.items()
    }


def _decode(kind: type, record: Any) -> Any:
    if record is None:
        return None
    if kind is Dictionary:
        return dictionaries.decode(record, None)
    plain, parts = _SCHEMA[kind]
    decoded = {name: _decode(part, record[name]) for name, part in parts.items()}
    return kind(**pick(record, plain), **decoded)
