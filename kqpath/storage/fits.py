"""The record of one point of a path."""

import numpy as np

from .._types import KernelFunction
from ..paths.fit import Fit
from ..paths.problem import Problem
from ..selection import Selection
from . import problems
from .archive import Record, pick

_FIGURES = ("penalty", "s", "lam", "loss", "df", "intercept")
_FIELDS = (*_FIGURES, "coef", "dual", "linear_coef", "entry_lam")
_SELECTION = ("criterion", "value", "index", "first", "last", "s_range", "max_df", "is_at_edge")


def encode(fit: Fit) -> Record:
    return encode_point(fit) | {"problem": problems.encode(fit.problem)}


def decode(record: Record, kernel: KernelFunction | None) -> Fit:
    return decode_point(record, problems.decode(record["problem"], kernel))


def encode_point(fit: Fit) -> Record:
    """Without the problem."""
    return pick(fit, _FIELDS) | {"selection": fit.selection and pick(fit.selection, _SELECTION)}


def decode_point(record: Record, problem: Problem) -> Fit:
    selection = None
    if how := record["selection"]:
        selection = Selection(**pick(how | {"s_range": tuple(how["s_range"])}, _SELECTION))
    return Fit(problem, **pick(record, _FIELDS), selection=selection)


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
