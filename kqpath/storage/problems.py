"""The record of a path's data and model."""

import numpy as np

from .._types import KernelFunction
from ..paths.problem import Problem
from . import dictionaries, frames
from .archive import Record, pick

_DATA = ("X", "y", "sample_weight")
_FIELDS = (*_DATA, "quantile", "free_intercept", "candidates", "centers", "prices", "linear")


def encode(problem: Problem) -> Record:
    return pick(problem, _FIELDS) | {
        "dictionary": dictionaries.encode(problem.dictionary, problem.X),
        "feature_names": problem.feature_names,
        "is_lasso": problem.is_lasso,
        "coding": frames.CODING.encode(problem.coding),
    }


def decode(record: Record, kernel: KernelFunction | None) -> Problem:
    dictionary, names = dictionaries.decode(record["dictionary"], kernel), record["feature_names"]
    if kernel is not None and all(term.function is None for term in dictionary.terms):
        raise ValueError("this file has a built-in kernel; load it without the kernel argument")
    return Problem(
        **pick(record, _FIELDS),
        dictionary=dictionary,
        feature_names=names and tuple(names),
        coding=frames.CODING.decode(record["coding"]),
        is_lasso=record.get("is_lasso", False),  # from version 4
    )


def from_version_1(record: Record) -> Record:
    dictionary = dictionaries.from_version_1(record["dictionary"])
    return record | {"dictionary": dictionary, "prices": None, "linear": np.empty(0, np.int64)}


def from_version_2(record: Record) -> Record:
    """X held only numbers."""
    return record | {"coding": None}
