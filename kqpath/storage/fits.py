"""The record of one point of a path."""

from typing import Any

import numpy as np

from .._types import KernelFunction
from ..paths.fit import Fit
from ..selection import Selection
from . import problems
from .archive import Record
from .codecs import optional, record_of


def _selection(s_range: Any, **others: Any) -> Selection:
    return Selection(s_range=tuple(s_range), **others)


_SELECTION = record_of(
    _selection, "criterion", "value", "index", "first", "last", "s_range", "max_df", "is_at_edge"
)
_FIGURES = ("penalty", "s", "lam", "loss", "df", "intercept")
POINT = record_of(
    Fit, *_FIGURES, "coef", "dual", "linear_coef", "entry_lam", selection=optional(_SELECTION)
)
"""A fit without its problem."""


def encode(fit: Fit) -> Record:
    return POINT.encode(fit) | {"problem": problems.encode(fit.problem)}


def decode(record: Record, kernel: KernelFunction | None) -> Fit:
    return POINT.decode(record, problem=problems.decode(record["problem"], kernel))


def from_version_1(record: Record) -> Record:
    return record | {
        "problem": problems.from_version_1(record["problem"]),
        "linear_coef": np.empty(0),
    }


def from_version_2(record: Record) -> Record:
    return record | {"problem": problems.from_version_2(record["problem"])}


def from_version_3(record: Record) -> Record:
    selection = record["selection"] and record["selection"] | {"is_at_edge": False}
    return record | {"entry_lam": None, "selection": selection}
