"""The record of the default model. Its paths are not stored, only the rows that give them.

Each part is stored as its class's name here and its fields, so a change to a field of any of these
classes is a change of the format.
"""

from dataclasses import fields, is_dataclass
from typing import Any

from ..columns.covariance import Covariance
from ..columns.terms import Dictionary
from ..estimator.learned.coordinates import Coordinates
from ..estimator.learned.corrections import Corrections, PathRows
from ..estimator.learned.experts import Experts
from ..estimator.learned.formula import Formula
from ..estimator.learned.held_out import HeldOut, HeldOutPairs
from ..estimator.learned.inputs import Inputs
from ..estimator.learned.intervals import Intervals
from ..estimator.learned.joint import Surface
from ..estimator.learned.location import Location
from ..estimator.learned.model import LearnedModel
from ..estimator.learned.monotone import Monotone
from ..estimator.learned.partition import Partition
from ..estimator.learned.regression import Regression
from ..estimator.learned.residuals import Residuals
from ..estimator.learned.response import Response
from ..estimator.learned.scale import Scale
from ..estimator.learned.shape import Shape
from ..estimator.learned.terms import Curve, Season, StraightLines, Warp
from . import dictionaries
from .archive import Record

_PARTS: dict[str, Any] = {
    "model": LearnedModel,
    "inputs": Inputs,
    "response": Response,
    "location": Location,
    "regression": Regression,
    "formula": Formula,
    "lines": StraightLines,
    "curve": Curve,
    "warp": Warp,
    "season": Season,
    "surface": Surface,
    "coordinates": Coordinates,
    "covariance": Covariance,
    "experts": Experts,
    "partition": Partition,
    "scale": Scale,
    "shape": Shape,
    "residuals": Residuals,
    "corrections": Corrections,
    "path_rows": PathRows,
    "monotone": Monotone,
    "held_out": HeldOut,
    "tests": HeldOutPairs,
    "intervals": Intervals,
}
_NAMES = {kind: name for name, kind in _PARTS.items()}


def encode(value: Any) -> Any:
    if isinstance(value, Dictionary):
        return {"part": "dictionary", "terms": dictionaries.encode(value)}
    if type(value) in _NAMES:
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {"part": _NAMES[type(value)]} | {n: encode(getattr(value, n)) for n in names}
    return [encode(item) for item in value] if isinstance(value, list | tuple) else value


def decode(record: Record | Any) -> Any:
    match record:
        case {"part": "dictionary", "terms": terms}:
            return dictionaries.decode(terms, None)
        case {"part": name, **rest}:
            return _PARTS[name](**{str(field): decode(value) for field, value in rest.items()})
        case list():
            return [decode(item) for item in record]
    return record
