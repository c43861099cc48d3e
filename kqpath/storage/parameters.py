"""The record of an estimator's parameters, in forms that a file keeps."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import validation
from .archive import Record, pick


def encode(estimator: Any, names: Iterable[str]) -> Record:
    return {name: _listed(value) for name, value in pick(estimator, names).items()}


def decode(record: Record, names: Iterable[str]) -> Record:
    return {
        name: dict(value["pairs"]) if isinstance(value, dict) and "pairs" in value else value
        for name, value in pick(record, names).items()
    }


def _listed(value: Any) -> Any:
    """A file's keys must be text, and it has no sets."""
    if (named := validation.by_name(value)) is not None:
        return {"pairs": list(named.items())}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.tolist()
    is_collection = isinstance(value, set | frozenset | range) or hasattr(value, "to_list")
    return list(value) if is_collection else value
