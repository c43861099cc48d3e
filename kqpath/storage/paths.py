"""The record of the paths in s, in lam and in the quantile."""

from typing import Any

import numpy as np
from scipy import sparse

from .._types import KernelFunction
from ..paths.l1 import SolutionPath
from ..paths.path import Solved
from ..paths.process import QuantilePath
from ..paths.squared import SquaredNormPath
from ..solvers.lines import Lines, PackedPage, Page
from ..solvers.packing import EMPTY
from ..solvers.status import Status
from ..solvers.trace import Duals
from . import problems
from .archive import Record, pick

_FIGURES = ("s", "df", "intercept", "lam")
_RELEASES = ("start_side", "released_row", "released_side", "n_released")
_KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "l1": (SolutionPath, (*_FIGURES, "loss")),
    "squared_norm": (SquaredNormPath, (*_FIGURES, "loss")),
    "l1_in_quantile": (QuantilePath, (*_FIGURES, "quantile", "points")),
}
_PAGE, _PACKED_PAGE = ("starts", "ids", "values"), ("starts", "words")


def encode(path: Solved) -> Record:
    (penalty,) = (name for name, (kind, _) in _KINDS.items() if isinstance(path, kind))
    record = pick(path, _KINDS[penalty][1]) | pick(path.duals, _RELEASES)
    if isinstance(path, SolutionPath | QuantilePath):
        record["coefs"] = _encode_lines(path.coefs)
    return record | {
        "penalty": penalty,
        "status": str(path.status),
        "problem": problems.encode(path.problem),
        "thetas": _encode_lines(path.duals.lines),
    }


def decode(record: Record, kernel: KernelFunction | None) -> Any:
    kind, names = _KINDS[record["penalty"]]
    fields, problem = pick(record, names), problems.decode(record["problem"], kernel)
    n_lines, n_rows = len(record["n_released"]), len(record["start_side"])
    if kind is not SquaredNormPath:
        n_columns = len(problem.solved_columns) + 1  # with the intercept
        fields["coefs"] = _decode_lines(record["coefs"], n_lines, n_columns)
    duals = Duals(_decode_lines(record["thetas"], n_lines, n_rows), **pick(record, _RELEASES))
    return kind(problem, Status(record["status"]), duals=duals, **fields)


def from_version_1(record: Record) -> Record:
    problem = problems.from_version_1(record["problem"])
    record = record | {"problem": problem, "thetas": _encode_lines(Lines.of(record["basis_dual"]))}
    if record["penalty"] == "l1":  # its columns were centres, and not places among the candidates
        coef = record["coef"]
        places = np.zeros(coef.shape[1], np.int32)
        places[problem["candidates"]] = np.arange(len(problem["candidates"]))
        coef = sparse.csr_array((coef.data, places[coef.indices], coef.indptr), shape=coef.shape)
        record["coefs"] = _encode_lines(Lines.of(coef))
    return record


def from_version_2(record: Record) -> Record:
    return record | {"problem": problems.from_version_2(record["problem"])}


def _encode_lines(lines: Lines) -> list[Record]:
    return [pick(page, _PAGE if isinstance(page, Page) else _PACKED_PAGE) for page in lines.pages]


def _decode_lines(pages: list[Record], n_lines: int, n_ids: int) -> Lines:
    """Checked, since compiled code trusts the offsets."""
    if sum(len(page["starts"]) - 1 for page in pages) != n_lines:
        raise IndexError(f"the pages do not hold {n_lines} lines")
    return Lines(tuple(_decode_page(page, n_ids) for page in pages))


def _decode_page(page: Record, n_ids: int) -> Page | PackedPage:
    starts = page["starts"]
    is_sound = starts[0] == 0 and (np.diff(starts) >= 0).all()
    if "words" in page:  # an entry takes several bits
        is_sound &= len(page["words"]) >= 2 and starts[-1] <= 64 * len(page["words"])
    else:
        is_sound &= starts[-1] == len(page["ids"]) == len(page["values"])
        is_sound &= ((page["ids"] >= EMPTY) & (page["ids"] < n_ids)).all()
    if not is_sound:
        raise IndexError("a page points outside its arrays")
    return PackedPage(**pick(page, _PACKED_PAGE)) if "words" in page else Page(**pick(page, _PAGE))
