"""What changes at each breakpoint of a path."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._types import Ints
from ..columns.design import Design
from ..threads import one_blas_thread
from . import residuals
from .fit import is_inside_bounds, rounding_of_fit
from .l1 import SolutionPath
from .path import Path
from .squared import SquaredNormPath
from .table import ColumnTable

# In the order in which a breakpoint lists them
_EVENTS = np.array(["column leaves", "column enters", "row leaves", "row joins"])


class _Segments(NamedTuple):
    """The segments after some breakpoints. The last breakpoint stands for its own fit."""

    support: sparse.csr_array  # segments by centres
    interpolated: sparse.csr_array  # segments by merged rows


@one_blas_thread()
def events(path: Path) -> ColumnTable:
    problem = path.problem
    if isinstance(path, SolutionPath):
        segments = _l1_segments(path)
    else:
        assert isinstance(path, SquaredNormPath)
        segments = _squared_norm_segments(path)
    of_columns, of_rows = _changes(segments)
    # Each copy of a merged row has that row's events.
    used = np.flatnonzero(problem.merged.group >= 0)
    copies = np.ones(len(used), np.int8), (problem.merged.group[used], used)
    of_rows = of_rows @ sparse.csr_array(copies, shape=(of_rows.shape[1], len(problem.y)))
    changes = sparse.hstack([of_columns, of_rows], format="coo")

    n_columns = len(problem.dictionary)
    kind = 2 * (changes.col >= n_columns) + (changes.data > 0)
    order = np.lexsort((changes.col, kind, changes.row))
    at, ids = changes.row[order].astype(np.int64), changes.col[order].astype(np.int64)
    distinct, place = np.unique(ids, return_inverse=True)
    names = np.append(
        problem.column_names(distinct[distinct < n_columns]),
        [f"row {row}" for row in (distinct[distinct >= n_columns] - n_columns).tolist()],
    )
    return ColumnTable(
        breakpoint=at,
        s=path.s[at],
        lam=path.lam[at],
        df=path.df[at],
        event=_EVENTS[kind[order]],
        index=ids - n_columns * (ids >= n_columns),
        name=names.astype(str)[place],
    )


def _changes(runs: Iterator[_Segments]) -> list[sparse.csr_array]:
    """For both sets, breakpoints by members: 1 where one comes, and -1 where one goes."""
    changes: tuple[list, list] = [], []
    before = None
    for run in runs:
        before = before or [sparse.csr_array((1, each.shape[1]), dtype=bool) for each in run]
        for found, last, members in zip(changes, before, run, strict=True):
            earlier = sparse.vstack([last, members[:-1]], format="csr")
            found.append(members.astype(np.int8) - earlier.astype(np.int8))
        before = [members[-1:] for members in run]
    return [sparse.vstack(found, format="csr") for found in changes]


def _l1_segments(path: SolutionPath) -> Iterator[_Segments]:
    problem, merged = path.problem, path.problem.merged
    design, y = problem.design_on(merged.rows).with_intercept(), problem.y[merged.rows]
    solved, n_centers = problem.solved_columns, len(problem.dictionary)
    sizes = Design.of(problem.columns, problem.X).take(columns=solved).column_sizes()
    for run in path.runs():
        following = np.minimum(run + 1, len(path) - 1)
        columns, ends = path.centred_coef(np.append(run, following[-1]))
        coef, ids = (ends[:-1] + ends[1:]) / 2, columns[:-1]
        intercept = (path.intercept[run] + path.intercept[following]) / 2
        noise = rounding_of_fit(np.abs(coef[:, :-1]) @ sizes[ids], intercept)

        # With ties, rows outside the basis are on the curve too.
        fits, rows = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for block, is_far in residuals.blocks(design.take(columns=columns), y, coef, noise.max()):
            if not is_far:
                fit, row = np.nonzero(np.abs(block.residuals()) <= noise[block.fits, None])
                fits.append(fit + block.fits.start)
                rows.append(block.rows[row])
        on_curve = _marks(np.concatenate(fits), np.concatenate(rows), (len(run), len(y)))
        theta = path.duals.lines.take(run, np.arange(len(y)), len(y))
        theta.data = is_inside_bounds(theta.data, path.quantile)
        is_exact = sparse.csr_array(path.loss[run, None] == 0)
        everything = is_exact @ sparse.csr_array(np.ones((1, len(y)), bool))

        fit, place = np.nonzero((coef[:, :-1] != 0) & (solved[ids] < n_centers))
        support = _marks(fit, solved[ids][place], (len(run), n_centers))
        yield _Segments(support, on_curve + theta + everything)


def _squared_norm_segments(path: SquaredNormPath) -> Iterator[_Segments]:
    problem, merged = path.problem, path.problem.merged
    high, low = path.lam, np.append(path.lam[1:], path.lam[-1])
    middles = np.where(high < np.inf, (high + low) / 2, 2 * low + (low == 0))
    sizes = Design.of(problem.dictionary, problem.X).column_sizes()
    for part, fits in path.fitted(problem.X[merged.rows], middles):
        intercept, coef, theta = path.solutions(middles[part])
        noise = rounding_of_fit(np.abs(coef) @ sizes, intercept)
        on_curve = np.abs(problem.y[merged.rows] - fits) <= noise[:, None]
        on_curve |= is_inside_bounds(theta, path.quantile)
        yield _Segments(sparse.csr_array(coef != 0), sparse.csr_array(on_curve))


def _marks(lines: Ints, ids: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(lines), bool), (lines, ids)), shape=shape)
