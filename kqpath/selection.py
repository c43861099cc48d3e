"""GACV and SIC along a path, and the range in which their minimum can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from . import validation
from ._types import Floats, Ints
from .fit import Fit
from .path import Path

Criterion = str | Callable[[Floats, Ints, float], ArrayLike]


def gacv(loss: Floats, df: Ints, n: float) -> Floats:
    return np.divide(loss, n - df, out=np.full(len(loss), np.inf), where=df < n)


def sic(loss: Floats, df: Ints, n: float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(loss) + df * np.log(n) / n


CRITERIA = {"gacv": gacv, "sic": sic}


@dataclass(frozen=True)
class Selection:
    """How a fit was chosen: the breakpoints first to last, inclusive, were searched."""

    criterion: str
    value: float
    index: int
    first: int
    last: int
    s_range: tuple[float, float]
    max_df: int

    def __str__(self) -> str:
        return (
            f"chosen by {self.criterion} = {self.value:.6g} among {self.last - self.first + 1:,} "
            f"breakpoints: s from {self.s_range[0]:.4g} to {self.s_range[1]:.4g}, "
            f"df up to {self.max_df}"
        )


def evaluate_criterion(path: Path, criterion: Criterion) -> Floats:
    if not callable(criterion):
        criterion = CRITERIA[validation.check_choice(criterion, "criterion", CRITERIA)]
    values = np.asarray(criterion(path.loss, path.df, path.problem.n_samples), dtype=np.float64)
    if values.shape != path.s.shape or np.isnan(values).any():
        raise ValueError("criterion must return one value, not NaN, for each breakpoint")
    return values


def select(path: Path, criterion: Criterion, max_df: float | None, max_s: float | None) -> Fit:
    values = evaluate_criterion(path, criterion)
    if max_df is None and max_s is None:
        max_df = max(path.problem.n_samples / 3, 1)
    allowed = path.df <= validation.check_limit(max_df, "max_df")
    allowed &= path.s <= validation.check_limit(max_s, "max_s")
    last = max(int(np.logical_and.accumulate(allowed).sum()) - 1, 0)
    index = int(np.argmin(values[: last + 1]))
    name = criterion.upper() if isinstance(criterion, str) else "the given criterion"
    s_range, top_df = (0.0, float(path.s[last])), int(path.df[: last + 1].max())
    selection = Selection(name, float(values[index]), index, 0, last, s_range, top_df)
    return replace(path.breakpoint(index), selection=selection)
