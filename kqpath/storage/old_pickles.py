"""Pickles from 0.1.0, which name classes that no longer exist.

Their fields are nearly those of a version 1 file, so each is read as one.
"""

import pickle
import re
from typing import IO, Any

import numpy as np

import kqpath

from ..solvers.status import Status
from .archive import File, Record
from .kinds import decode

_OLD_MODULES = re.compile(
    r"kqpath\.(l1_path|squared_path|fit|problem|kernels|selection|status|estimator\.\w+)"
)
_PENALTIES = {"SolutionPath": "l1", "SquaredNormPath": "squared_norm"}
_TUPLES = ("Merged", "Sample")


def load_pickle(file: File) -> Any:
    """Read a pickle that kqpath 0.1.0 wrote: a path, a fit, a model, or anything that holds them.

    Save or pickle the result again, and it opens in the usual way. Like `pickle.load`, this can
    run any code, so use it only on files that you trust.
    """
    with open(file, "rb") as stream:
        return _Unpickler(stream).load()


class _Unpickler(pickle.Unpickler):
    """Gives each old class a stand-in, which takes the fields of its objects."""

    def __init__(self, stream: IO[bytes]):
        super().__init__(stream)
        self._records: dict[int, Any] = {}  # by the stand-ins' ids, which pickle keeps alive

    def find_class(self, module: str, name: str) -> Any:
        if not _OLD_MODULES.fullmatch(module):
            return super().find_class(module, name)
        if name in _TUPLES:
            return type(name, (), {"__new__": lambda _, *items: list(items)})
        if name == "Status":
            return Status
        bases = (getattr(kqpath, name),) if name in kqpath.__all__ else ()
        return type(name, bases, {"__setstate__": lambda *arguments: self._fill(*arguments)})

    def _fill(self, stand_in: Any, state: Record) -> None:
        name, record = type(stand_in).__name__, self._plain(state)
        if name in _PENALTIES:
            record["penalty"] = _PENALTIES[name]
            _become(stand_in, _decode("path", record))
        elif name == "Fit":
            return _become(stand_in, _decode("fit", record))
        elif name == "KernelQuantileRegressor":
            return _become(stand_in, _model(record))
        self._records[id(stand_in)] = record["terms"] if name == "Dictionary" else record

    def _plain(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return type(value)(map(self._plain, value))
        return self._records.get(id(value), value)


def _become(stand_in: Any, instance: Any) -> None:
    """In place, since whatever holds the stand-in may already have been read."""
    vars(stand_in).update(vars(instance))
    object.__setattr__(stand_in, "__class__", type(instance))


def _decode(kind: str, content: Record, kernel: Any = None) -> Any:
    return decode({"version": 1, "kind": kind, "content": content}, kernel)


def _model(state: Record) -> Any:
    parameters = {key: value for key, value in state.items() if "_" not in (key[0], key[-1])}
    if "predictor_" not in state:
        return kqpath.KernelQuantileRegressor(**parameters)
    content = {key: value for key, value in state.items() if key not in parameters}
    kernel = parameters["kernel"] if callable(parameters["kernel"]) else None
    content |= {"parameters": parameters, "has_kernel_function": kernel is not None}
    content["predictor"] = content.pop("predictor_")
    for key in {"bandwidth_", "feature_names_in_"} & content.keys():
        content[key] = np.asarray(content[key]).tolist()
    if paths := content.pop("path_", None):
        content["paths"] = paths if isinstance(paths, list) else [paths]
        content["sample"] = content.pop("_sample")
    return _decode("model", content, kernel)
