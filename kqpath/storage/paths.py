"""The schema of the paths in s and in lam."""

from typing import Any

from .._types import KernelFunction
from ..paths.l1 import SolutionPath
from ..paths.path import Path
from ..paths.squared import SquaredNormPath
from ..solvers.status import Status
from . import problems
from .archive import Record, pick

_BREAKPOINTS = ("s", "lam", "loss", "df", "intercept")
_DUALS = ("basis_dual", "start_side", "released_row", "released_side", "n_released")
_PENALTIES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "l1": (SolutionPath, (*_BREAKPOINTS, *_DUALS, "coef")),
    "squared_norm": (SquaredNormPath, (*_BREAKPOINTS, *_DUALS)),
}


def encode(path: Path) -> Record:
    return pick(path, _PENALTIES[path.penalty][1]) | {
        "penalty": path.penalty,
        "status": str(path.status),
        "problem": problems.encode(path.problem),
    }


def decode(record: Record, kernel: KernelFunction | None) -> Path:
    kind, fields = _PENALTIES[record["penalty"]]
    problem = problems.decode(record["problem"], kernel)
    return kind(problem, Status(record["status"]), **pick(record, fields))


def from_version_1(record: Record) -> Record:
    return record | {"problem": problems.from_version_1(record["problem"])}
