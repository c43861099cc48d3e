"""The record of one point of a path, which only pickles hold."""

import numpy as np

from .._types import KernelFunction
from ..paths.fit import Fit
from ..selection import Selection
from . import problems
from .archive import Record, pick

_FIELDS = ("penalty", "s", "lam", "loss", "df", "intercept", "coef", "dual", "linear_coef")
_SELECTION = ("criterion", "value", "index", "first", "last", "s_range", "max_df")


def encode(fit: Fit) -> Record:
    selection = fit.selection and pick(fit.selection, _SELECTION)
    return pick(fit, _FIELDS) | {"problem": problems.encode(fit.problem), "selection": selection}


def decode(record: Record, kernel: KernelFunction | None) -> Fit:
    selection = record["selection"] and Selection(**pick(record["selection"], _SELECTION))
    problem = problems.decode(record["problem"], kernel)
    return Fit(problem, **pick(record, _FIELDS), selection=selection)


def from_version_1(record: Record) -> Record:
    return record | {
        "problem": problems.from_version_1(record["problem"]),
        "linear_coef": np.empty(0),
    }


def from_version_2(record: Record) -> Record:
    return record | {"problem": problems.from_version_2(record["problem"])}
