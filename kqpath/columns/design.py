"""A dictionary's matrix on given rows, evaluated on demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._types import Floats, Ints, KernelFunction
from ..compiled import evaluate
from ..compiled.evaluate import CHUNK, Source
from ..compiled.vectors import aligned, plain
from ..threads import split
from .terms import Dictionary, Term, call_kernel

BLOCK_ENTRIES = 2**22
"""Entries (32 MB) of the largest piece of a matrix that is held at once."""
CACHED_ENTRIES = 2**16
"""Those of a piece that stays in the processor's second cache for several passes."""

# Each kind's code, and the factor that turns a scaled distance into the one in its exponent.
_KINDS = {
    "gaussian": (evaluate.GAUSSIAN, 0.5**0.5),
    "laplacian": (evaluate.LAPLACIAN, 1.0),
    "matern": (evaluate.MATERN, 3**0.5),
    "rising": (evaluate.RISING, 0.5**0.5),
    "linear": (evaluate.STORED, 1.0),
    "function": (evaluate.EXTERNAL, 1.0),
}


@dataclass(frozen=True, eq=False)
class Design:
    """A rows-by-columns matrix that holds only the points behind it.

    Attributes
    ----------
    source : Source
        The arrays from which jitted code evaluates entries.
    functions : dict
        The user's kernel functions by term. Python evaluates their entries.
    """

    source: Source
    functions: dict[int, KernelFunction]

    @classmethod
    def of(cls, dictionary: Dictionary, X: Floats) -> Self:
        """The matrix of `dictionary` on the rows of X, which is shared, not copied."""
        terms, bounds = dictionary.terms, dictionary.bounds
        table = np.empty((len(terms), 4), dtype=np.int64)
        column_points = np.zeros((max(term.width for term in terms), bounds[-1]))
        column_ids = np.zeros(bounds[-1], dtype=np.int64)
        features, factors, first = [], [], 0
        for index, term in enumerate(terms):
            kind, factor = _KINDS[term.kind]
            is_factor = np.zeros(term.width, bool) if term.is_factor is None else term.is_factor
            table[index] = kind, first, term.width, term.width - np.count_nonzero(is_factor)
            owned, order = slice(bounds[index], bounds[index + 1]), is_factor.argsort(kind="stable")
            column_points[: term.width, owned] = term.centers.T[order]
            features.append(term.features[order])
            factors.append(factor / term.scales[order] * np.where(is_factor[order], 2**0.5, 1.0))
            first += term.width
            if kind == evaluate.STORED:
                column_ids[owned] = term.features
            elif kind == evaluate.RISING:
                factors[-1][0] /= factor
        source = Source(
            terms=table,
            factors=np.concatenate(factors),
            bounds=bounds,
            row_points=plain(X.T[np.concatenate(features)]),
            column_points=column_points,
            values=plain(X),
            row_ids=np.arange(len(X), dtype=np.int64),
            column_ids=column_ids,
            column_origins=np.zeros(bounds[-1]),
            column_factors=np.ones(bounds[-1]),
        )
        return cls(source, {i: term.function for i, term in enumerate(terms) if term.function})

    @classmethod
    def of_matrix(cls, matrix: Floats) -> Self:
        return cls.of(Dictionary((Term.linear(np.arange(matrix.shape[1])),)), matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.source.row_ids), len(self.source.column_ids)

    @property
    def is_one_kernel(self) -> bool:
        """Whether it is one built-in kernel: positive definite, and 1 at its centre."""
        return len(self.source.terms) == 1 and self.source.terms[0, 0] in evaluate.RADIAL

    @property
    def is_scalable(self) -> np.ndarray:
        """For each column, whether it is the user's own. The others' entries reach 1 at most."""
        kinds, bounds = self.source.terms[:, 0], self.source.bounds
        return ((kinds == evaluate.STORED) | (kinds == evaluate.EXTERNAL)).repeat(
            bounds[1:] - bounds[:-1]
        )

    def take(self, rows: Ints | None = None, columns: Ints | None = None) -> Self:
        """A part of the matrix. With several terms, `columns` must keep the terms' order."""
        source = self.source
        if rows is not None:
            source = source._replace(
                row_points=source.row_points.take(rows, axis=1), row_ids=source.row_ids.take(rows)
            )
        if columns is not None:
            source = source._replace(
                column_points=source.column_points.take(columns, axis=1),
                column_ids=source.column_ids.take(columns),
                column_origins=source.column_origins.take(columns),
                column_factors=source.column_factors.take(columns),
                bounds=columns.searchsorted(source.bounds),
            )
        return type(self)(source, self.functions)

    @property
    def is_linear_model(self) -> bool:
        """Whether it is stored columns and an intercept."""
        return self.source.terms[:, 0].tolist() == [evaluate.STORED, evaluate.CONSTANT]

    def with_intercept(self) -> Self:
        """The matrix with a last column of ones."""
        source = self.source
        padding = np.zeros((len(source.column_points), 1))
        source = source._replace(
            terms=np.concatenate([source.terms, [[evaluate.CONSTANT, 0, 0, 0]]]),
            bounds=np.concatenate([source.bounds, source.bounds[-1:] + 1]),
            column_points=np.concatenate([source.column_points, padding], axis=1),
            column_ids=np.concatenate([source.column_ids, [0]]),
            column_origins=np.concatenate([source.column_origins, [0.0]]),
            column_factors=np.concatenate([source.column_factors, [1.0]]),
        )
        return type(self)(source, self.functions)

    def centred(self, origins: Floats) -> Self:
        """The linear columns less these values, which are taken off before any scaling."""
        source = self.source._replace(column_origins=self.source.column_origins + origins)
        return type(self)(source, self.functions)

    def scaled(self, factors: Floats) -> Self:
        """The columns times these factors, which must be 1 where they are not scalable."""
        source = self.source._replace(column_factors=self.source.column_factors * factors)
        return type(self)(source, self.functions)

    def stored(self) -> Self:
        """The same matrix, evaluated once and for all."""
        return self.of_matrix(self.matrix())

    def matrix(self) -> Floats:
        out = np.empty(self.shape)
        self.write_rows(np.arange(len(out)), out)
        return out

    def write_rows(self, rows: Ints, out: Floats) -> None:
        """Set out[k, :n_columns] to the row rows[k]."""
        self._write(rows, out, are_rows=True)
        for term, function in self.functions.items():
            source = self.source
            _, first, width, _ = source.terms[term]
            owned = slice(source.bounds[term], source.bounds[term + 1])
            if out[:, owned].size:
                X = source.row_points[first : first + width, rows].T.copy()
                centers = source.column_points[:width, owned].T.copy()
                out[:, owned] = call_kernel(function, X, centers) * source.column_factors[owned]

    def write_columns(self, columns: Ints, out: Floats) -> None:
        """Set out[k, :n_rows] to the column columns[k]."""
        if self.functions:
            order = columns.argsort()
            out[order, : self.shape[0]] = self.take(columns=columns[order]).matrix().T
        else:
            self._write(columns, out, are_rows=False)

    def blocks(self, entries: int = BLOCK_ENTRIES) -> Iterator[tuple[Ints, Floats]]:
        """Pairs of row indices and those rows of the matrix."""
        rows, columns = self.shape
        size = max(entries // max(columns, 1), 1)
        for start in range(0, rows, size):
            block = np.arange(start, min(start + size, rows))
            out = np.empty((len(block), columns))
            self.write_rows(block, out)
            yield block, out

    def dot(self, coef: Floats) -> Floats:
        """matrix @ coef, for a vector."""
        if self.functions:
            return np.concatenate([self.of_matrix(part).dot(coef) for _, part in self.blocks()])
        return self._sum(coef, are_rows=False)

    def combination(self, columns: Ints, coef: Floats) -> Floats:
        """matrix[:, columns] @ coef, for columns in any order."""
        order = columns.argsort()
        return self.take(columns=columns[order]).dot(coef[order])

    def tdot(self, weights: np.ndarray) -> Floats:
        """weights @ matrix, for a vector."""
        if self.functions:
            parts = (self.of_matrix(part).tdot(weights[rows]) for rows, part in self.blocks())
            return sum(parts, np.zeros(self.shape[1]))
        return self._sum(weights, are_rows=True)

    def column_sizes(self) -> Floats:
        """An upper bound on the absolute entries of each column."""
        unknown = np.flatnonzero(self.is_scalable)
        sizes = np.ones(self.shape[1])
        if len(unknown):
            largest = np.zeros(len(unknown))
            for _, part in self.take(columns=unknown).blocks(CACHED_ENTRIES):
                np.maximum(largest, np.abs(part, out=part).max(axis=0), out=largest)
            sizes[unknown] = largest
        return sizes

    def _write(self, lines: Ints, out: Floats, *, are_rows: bool) -> None:
        length = self.shape[are_rows]

        def task(start: int, stop: int) -> None:
            evaluate.fill_lines(self.source, are_rows, lines[start:stop], out[start:stop], length)

        split(task, len(lines), length)

    def _sum(self, weights: Floats, *, are_rows: bool) -> Floats:
        weights, out = plain(weights), np.zeros(self.shape[are_rows])

        def task(start: int, stop: int) -> None:
            evaluate.sum_lines(self.source, are_rows, weights, out, aligned(2, CHUNK), start, stop)

        split(task, len(out), len(weights), CHUNK // 2)
        return out


def predict(dictionary: Dictionary, X: Floats, coef: Floats) -> Floats:
    """The function with these coefficients on the rows of X, from its active columns alone."""
    support = np.flatnonzero(coef)
    return Design.of(dictionary.take(support), X).dot(coef[support])
