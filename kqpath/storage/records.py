"""Dictionaries and paths, to and from the trees of plain values that an archive holds."""

from dataclasses import fields
from typing import Any

import numpy as np

from .._types import Floats, KernelFunction
from ..columns.terms import Dictionary, Term, call_kernel
from ..paths.path import Path
from ..paths.problem import Problem
from ..solvers.status import Status
from .archive import Record

_PROBE_ROWS, _PROBE_CENTERS = 128, 8

# Relative to the largest value: well above the rounding by which two machines differ.
_PROBE_TOLERANCE = 1e-9


def encode_dictionary(dictionary: Dictionary, X: Floats | None = None) -> list[Record]:
    """A callable kernel is stored as its values at some centres, and some rows of X if given."""
    return [
        _values(term) | ({"function": _probe(term, X)} if term.function else {})
        for term in dictionary.terms
    ]


def decode_dictionary(records: list[Record], kernel: KernelFunction | None) -> Dictionary:
    """`kernel` takes the place of each callable kernel, and must give the stored values."""
    terms = []
    for record in records:
        if "kernel" in record:
            record = _from_version_1(record)
        if record["function"]:
            record = record | {"function": _checked_kernel(kernel, record["function"])}
        terms.append(_build(Term, record))
    return Dictionary(tuple(terms))


def _from_version_1(record: Record) -> Record:
    kernel, centers = record["kernel"], record["centers"]
    if kernel == "precomputed":
        return _values(Term.linear(centers))
    features = record["first_feature"] + np.arange(centers.shape[1])
    term = _values(Term.of_kernel("function", centers, record["bandwidth"], features))
    return term | {"function" if isinstance(kernel, dict) else "kind": kernel}


def encode_path(path: Path) -> Record:
    problem = path.problem
    dictionary = encode_dictionary(problem.dictionary, problem.X)
    return _values(path) | {
        "penalty": path.penalty,
        "problem": _values(problem) | {"dictionary": dictionary},
    }


def decode_path(record: Record, kernel: KernelFunction | None) -> Path:
    saved = record["problem"]
    names = saved["feature_names"] and tuple(saved["feature_names"])
    dictionary = decode_dictionary(saved["dictionary"], kernel)
    problem = _build(Problem, saved | {"dictionary": dictionary, "feature_names": names})
    path_class = {kind.penalty: kind for kind in Path.__subclasses__()}[record["penalty"]]
    return _build(path_class, record | {"problem": problem, "status": Status(record["status"])})


def _values(instance: Any) -> Record:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _build(kind: Any, record: Record) -> Any:
    return kind(**{field.name: record[field.name] for field in fields(kind)})


def _probe(term: Term, X: Floats | None) -> Record:
    assert term.function is not None
    rows, centers = _spaced(term.centers, _PROBE_ROWS), _spaced(term.centers, _PROBE_CENTERS)
    if X is not None:
        read = X[:, term.features]
        rows = np.concatenate([rows, _spaced(read, _PROBE_ROWS)])
    values = call_kernel(term.function, rows, centers) if len(centers) else np.empty((len(rows), 0))
    name = getattr(term.function, "__name__", None) or repr(term.function)
    return {"name": name, "rows": rows, "centers": centers, "values": values}


def _spaced(rows: Floats, count: int) -> Floats:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.int64)]


def _checked_kernel(kernel: KernelFunction | None, probe: Record) -> KernelFunction:
    name, saved = probe["name"], probe["values"]
    if kernel is None:
        raise ValueError(
            f"this file was fitted with the kernel function {name}, and holds no code; "
            "pass it again, as in kqpath.load(file, kernel=...)"
        )
    if saved.size:
        difference = np.abs(call_kernel(kernel, probe["rows"], probe["centers"]) - saved).max()
        if difference > _PROBE_TOLERANCE * np.abs(saved).max():
            raise ValueError(
                f"kernel is not the function that this file was fitted with, {name}: "
                f"their values differ by up to {difference:.3g}"
            )
    return kernel
