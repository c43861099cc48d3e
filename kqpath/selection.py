"""GACV and SIC along a path, and the range in which their minimum can be trusted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from . import validation
from ._types import Floats, Ints
from .solvers.status import PROMISED_GAP
from .weighted import independent_count

if TYPE_CHECKING:
    from .paths.fit import Fit
    from .paths.path import Path
    from .paths.problem import Problem

Criterion = str | Callable[[Floats, Ints, float], ArrayLike]

# On the samples of columns/length_scales.py, the real tables gained under 1% from any other value
# of these three.
_SAFE_AMPLITUDE = 4.0  # `select` searches fits of small df up to this `_amplitude`
_AMPLITUDE_CHARGE = 0.06  # what `estimated_risk` adds for each factor of e in the amplitude
_KERNEL_DF_FACTOR = 1.4  # the `df_factor` of `estimated_risk` that sets a kernel path's range
# A rise of `estimated_risk` over its minimum that shows overfitting. Past df = 64, on 30 paths of
# ten real tables, it never came back to a new minimum from a rise of more than 0.022.
_CLEAR_RISE = 0.05
# Beyond this share of interpolated rows, too few residuals are left to judge a fit by.
_MOST_USED = 0.8
# Enough rows to tell the size of a kernel's entries.
_SIZED_ROWS = 100


def gacv(loss: Floats, df: Ints, n: float) -> Floats:
    return np.divide(loss, n - df, out=np.full(len(loss), np.inf), where=df < n)


def sic(loss: Floats, df: Ints, n: float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(loss) + df * np.log(n) / n


CRITERIA = {"gacv": gacv, "sic": sic}
CROSS_VALIDATION = "cross-validation"
RULE_OF: dict[Criterion, str] = {"cv": "min", "1se": "1se"}
"""The choices of `select` that cross-validate, and the rule of each."""


@dataclass(frozen=True)
class Selection:
    """How a fit was chosen: the breakpoints first to last, inclusive, were searched.

    `is_at_edge` says that the last of them was chosen, and that the path could go further.
    """

    criterion: str
    value: float
    index: int
    first: int
    last: int
    s_range: tuple[float, float]
    max_df: int
    is_at_edge: bool = False

    @classmethod
    def of(
        cls, path: Path, name: str, value: float, index: int, first: int, last: int, at_edge: bool
    ) -> Self:
        s_range = float(path.s[first]), float(path.s[last])
        max_df = int(path.df[first : last + 1].max())
        return cls(name, float(value), index, first, last, s_range, max_df, bool(at_edge))

    def __str__(self) -> str:
        text = (
            f"chosen by {self.criterion} = {self.value:.6g} among {self.last - self.first + 1:,} "
            f"breakpoints: s from {self.s_range[0]:.4g} to {self.s_range[1]:.4g}, "
            f"df up to {self.max_df}"
        )
        if not self.is_at_edge:
            return text
        remedy = 'cross-validation, by select("cv"), can look further'
        if self.criterion.startswith(CROSS_VALIDATION):
            remedy = "a longer path may hold a better fit"
        return f"{text}. It is the last point searched, at the edge of the range: {remedy}"


def checked_rule(criterion: Criterion, name: str) -> Criterion:
    """A criterion, or one of the rules of cross-validation."""
    if callable(criterion):
        return criterion
    return validation.check_choice(criterion, name, (*CRITERIA, *map(str, RULE_OF)))


def criterion_values(criterion: Criterion, loss: Floats, df: Ints, n: float) -> Floats:
    if not callable(criterion):
        criterion = CRITERIA[validation.check_choice(criterion, "criterion", CRITERIA)]
    values = np.asarray(criterion(loss, df, n), dtype=np.float64)
    if values.shape != loss.shape or np.isnan(values).any():
        raise ValueError("criterion must return one value, not NaN, for each breakpoint")
    return values


def select(path: Path, criterion: Criterion, limit: int | None) -> Fit:
    """The least criterion up to the breakpoint `limit`, or else in the trusted range."""
    values = path.criterion(criterion, winsorized=True)
    first, last = trusted_range(path) if limit is None else (0, limit)
    index = first + int(np.argmin(values[first : last + 1]))
    name = criterion.upper() if isinstance(criterion, str) else "the given criterion"
    is_at_edge = index == last and path.lam[last] > 0
    selection = Selection.of(path, name, values[index], index, first, last, is_at_edge)
    return replace(path.breakpoint(index), selection=selection)


def last_within(path: Path, max_df: float | None = None, max_s: float | None = None) -> int | None:
    """The last breakpoint before either of the user's limits is passed, if there is a limit."""
    if max_df is None and max_s is None:
        return None
    allowed = path.df <= validation.check_limit(max_df, "max_df")
    return _last_of_run(allowed & (path.s <= validation.check_limit(max_s, "max_s")), 0)


def trusted_range(path: Path) -> tuple[int, int]:
    """The first and last breakpoints between which a criterion's minimum can be trusted.

    Small limits on df and on the coefficients are always safe. The range goes beyond them only
    as far as the loss falls by more than overfitting would explain.
    """
    return _range_and_risk(path)[0]


def _range_and_risk(path: Path) -> tuple[tuple[int, int], Floats]:
    amplitude, first = _amplitude(path), _first_useful(path)
    risk = _risk(path, _df_factor(path.problem), amplitude)
    safe = (path.df <= _safe_df(path.problem)) & (amplitude <= _SAFE_AMPLITUDE)
    return (first, max(_last_of_run(safe, first), int(np.argmin(risk)))), risk


def is_past_range(path: Path, max_df: float) -> bool:
    """Whether a path that ended at `max_df` is so far past its trusted range that it cannot grow.

    If ties used up that limit, the next breakpoint will have about that df, and no lower loss.
    """
    problem, ((_, last), risk) = path.problem, _range_and_risk(path)
    df = np.array([path.df[-1], max(path.df[-1], max_df)])
    has_left = last < len(path) - 1 or df[1] > max(df[0], _safe_df(problem))
    rise = risk[-1] + _df_factor(problem) * np.diff(_optimism(problem, df))[0]
    return bool(has_left and (rise > risk.min() + _CLEAR_RISE or df[1] > _most_df(problem)))


def clear_overfit(path: Path) -> int:
    """The breakpoint from which the estimated risk stays clearly above its least value."""
    risk = estimated_risk(path, 1.0)
    return min(int(np.flatnonzero(risk <= risk.min() + _CLEAR_RISE)[-1]) + 1, len(path) - 1)


def _df_factor(problem: Problem) -> float:
    """A lasso's df already counts its choice of columns (Zou, Hastie and Tibshirani, 2007)."""
    return 1.0 if problem.is_lasso else _KERNEL_DF_FACTOR


def estimated_risk(path: Path, df_factor: float) -> Floats:
    """An estimate of the log test loss at each breakpoint, in the manner of Akaike's criterion.

    It is relative to the best constant's loss, and infinite near interpolation.

    With normal noise, the test loss exceeds the training loss by a share of about
    df / n * q (1 - q) / density^2. That is 1.6 df / n at the median, and more in the tails, where
    GACV still charges only df / n. `df_factor` multiplies it, since the path chooses its columns
    after seeing y. Huge coefficients that cancel on the training rows pay a further charge.
    """
    return _risk(path, df_factor, _amplitude(path))


def _risk(path: Path, df_factor: float, amplitude: Floats) -> Floats:
    problem = path.problem
    relative = path.winsorized_loss / (problem.winsorized_constant_loss or 1.0)
    risk = np.log(np.maximum(relative, PROMISED_GAP))
    risk += df_factor * _optimism(problem, path.df) + _AMPLITUDE_CHARGE * np.log1p(amplitude)
    risk[: _first_useful(path)] = risk[np.maximum.accumulate(path.df) > _most_df(problem)] = np.inf
    return risk


def _optimism(problem: Problem, df: Floats | Ints) -> Floats:
    """The expected log of the test loss over the training loss, for normal noise."""
    quantile, density = problem.quantile, _normal_density_at(problem.quantile)
    used = _MOST_USED * np.minimum(df / _most_df(problem), 1)
    return quantile * (1 - quantile) / density / density * -np.log1p(-used)


def _most_df(problem: Problem) -> float:
    return _MOST_USED * max(independent_rows(problem) - 1, 1)


def _safe_df(problem: Problem) -> float:
    n, quantile = independent_rows(problem), problem.quantile
    unpenalised = np.count_nonzero(problem.column_prices.min(axis=0) == 0)
    # The margin keeps rounding from giving q and 1 - q different limits.
    return int(unpenalised) + max(np.sqrt(4 * quantile * (1 - quantile) * n) + 1e-9, 1)


def independent_rows(problem: Problem) -> float:
    """How many independent observations the rows amount to."""
    rows = problem.merged.rows
    if problem.n_samples <= len(rows):
        return problem.n_samples
    return independent_count(problem.X[rows], problem.y[rows], problem.n_samples)


def _first_useful(path: Path) -> int:
    """The first fit as good as the best constant, which a penalised intercept must first reach."""
    return int(np.argmax(path.loss <= path.problem.constant_loss * (1 + PROMISED_GAP)))


def _amplitude(path: Path) -> Floats:
    """The size of the kernel part of each fit, in units of sqrt(n) standard deviations of y."""
    problem, size = path.problem, path.s
    if not problem.free_intercept:
        size = np.maximum(size - np.abs(path.intercept), 0)
        if path.penalty == "squared_norm":
            size = np.sqrt(size) * np.sqrt(path.s + np.abs(path.intercept))
        size = np.maximum(size - size[_first_useful(path)], 0)
    rows = problem.merged.rows[:: len(problem.merged.rows) // _SIZED_ROWS + 1]
    prices = problem.column_prices[:, problem.solved_columns].min(axis=0)
    entries = problem.design_on(rows).column_sizes() / np.where(prices > 0, prices, np.inf)
    largest = entries.max() ** (1 if path.penalty == "l1" else 0.5)
    deviation = problem.winsorized_constant_loss / _normal_density_at(path.quantile) or np.inf
    return size / deviation * largest / np.sqrt(independent_rows(problem))


def _normal_density_at(quantile: float) -> float:
    """It is also the best constant's check loss for standard normal y."""
    return NormalDist().pdf(NormalDist().inv_cdf(quantile))


def _last_of_run(allowed: np.ndarray, first: int) -> int:
    """The end of the run of allowed breakpoints from `first`, which itself is always allowed."""
    return first + int(np.logical_and.accumulate(allowed[first + 1 :]).sum())
