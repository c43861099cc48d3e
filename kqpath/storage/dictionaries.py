"""The record of a dictionary of terms."""

import numpy as np

from .._types import Floats, KernelFunction
from ..columns.terms import Dictionary, Term, call_kernel
from .archive import Record, pick

_TERM = ("kind", "features", "scales", "centers")

_PROBE_ROWS, _PROBE_CENTERS = 128, 8

# Relative to the largest value: well above the rounding by which two machines differ.
_PROBE_TOLERANCE = 1e-9


def encode(dictionary: Dictionary, X: Floats | None = None) -> list[Record]:
    """A kernel function comes with its values at some centres, and some rows of X if given."""
    return [
        pick(term, _TERM)
        | {"function": term.function, "probe": _probe(term, X)}
        | ({} if term.is_factor is None else {"is_factor": term.is_factor})
        for term in dictionary.terms
    ]


def decode(records: list[Record], kernel: KernelFunction | None) -> Dictionary:
    """`kernel` takes the place of each function of which a file kept only the name."""
    terms = (
        Term(
            **pick(record, _TERM),
            function=_function(record, kernel),
            is_factor=record.get("is_factor"),
        )
        for record in records
    )
    return Dictionary(tuple(terms))


def from_version_1(records: list[Record]) -> list[Record]:
    return [_term_from_version_1(**record) for record in records]


def _term_from_version_1(
    kernel: str | Record | KernelFunction,
    centers: np.ndarray,
    bandwidth: float | None,
    first_feature: int,
) -> Record:
    """A term read adjacent features at one bandwidth, and "precomputed" stood for linear."""
    function, probe = None, None
    if kernel == "precomputed":
        kind, features, centers = "linear", centers, np.empty((len(centers), 0))
    else:
        features = first_feature + np.arange(centers.shape[1])
        kind = kernel if isinstance(kernel, str) else "function"
    if kind == "function":
        function, probe = (kernel["name"], kernel) if isinstance(kernel, dict) else (kernel, None)
    scales = np.full(len(features), bandwidth or 1.0)
    term = {"kind": kind, "features": features, "scales": scales, "centers": centers}
    return term | {"function": function, "probe": probe}


def _probe(term: Term, X: Floats | None) -> Record | None:
    if term.function is None:
        return None
    rows, centers = _spaced(term.centers, _PROBE_ROWS), _spaced(term.centers, _PROBE_CENTERS)
    if X is not None:
        rows = np.concatenate([rows, _spaced(X, _PROBE_ROWS)[:, term.features]])
    values = call_kernel(term.function, rows, centers) if len(centers) else np.empty((len(rows), 0))
    return {"rows": rows, "centers": centers, "values": values}


def _spaced(rows: Floats, count: int) -> Floats:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.int64)]


def _function(record: Record, kernel: KernelFunction | None) -> KernelFunction | None:
    name, probe = record["function"], record["probe"]
    if not isinstance(name, str):  # there is none, or a pickle kept the function itself
        return name
    if kernel is None:
        raise ValueError(
            f"this file was fitted with the kernel function {name}, and holds no code; "
            "pass it again, as in kqpath.load(file, kernel=...)"
        )
    if (saved := probe["values"]).size:
        difference = np.abs(call_kernel(kernel, probe["rows"], probe["centers"]) - saved).max()
        if difference > _PROBE_TOLERANCE * np.abs(saved).max():
            raise ValueError(
                f"kernel is not the function that this file was fitted with, {name}: "
                f"their values differ by up to {difference:.3g}"
            )
    return kernel
