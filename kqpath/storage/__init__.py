"""Saving, loading and pickling. All three hold the same versioned content.

Each kind's module has `encode(object) -> Record` and `decode(record, kernel) -> object`. They name
each field, so the classes in memory can change without the files doing so. Where version n + 1
changed a kind's record, its module also has `from_version_n(record) -> Record`.
"""

from .kinds import decode, encode, load, save
from .old_pickles import load_pickle

__all__ = ["decode", "encode", "load", "load_pickle", "save"]
