"""All the features together: their codes, and the models' matrix."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._types import Floats, Ints
from .factor import Factor
from .numeric import Numeric, tamed_values
from .table import Table

Encoder = Numeric | Factor


@dataclass(frozen=True, eq=False)
class Features:
    """Two steps from X: `codes` has one number for each cell, and `encode` gives the matrix.

    Attributes
    ----------
    names, encoders : one for each of the user's columns
    owner, part : ndarray of int
        Column j of the matrix is the column part[j] of the encoder owner[j].
    """

    names: list[str]
    encoders: list[Encoder]
    owner: Ints
    part: Ints

    @classmethod
    def of(
        cls,
        table: Table,
        y: Floats,
        weights: Floats,
        linear: Collection[int],
        tame: bool,
        in_place: bool,
    ) -> Self:
        """Learn from the rows of positive weight. `linear` features are never tamed.

        `in_place` keeps the user's order and the constants, for a kernel that knows their places.
        """
        used = weights > 0
        table, y, weights = table._replace(values=table.values[used]), y[used], weights[used]
        encoders: list[Encoder] = [
            Factor.of(table.column(index), weights, table.names[index], index in linear)
            if kind == "factor"
            else Numeric.of(kind, table.values[:, index], weights, tame and index not in linear)
            for index, kind in enumerate(table.kinds)
        ]
        columns = [
            (index, part)
            for index, encoder in enumerate(encoders)
            for part in range(len(encoder.suffixes))
            if in_place or part or isinstance(encoder, Factor) or encoder.scale < np.inf
        ]
        if not columns:  # the models need a column, if only of zeros
            encoders[0], columns = _nothing(encoders[0]), [(0, 0)]
        owner, part = np.array(columns, dtype=np.int64).T
        features = cls(table.names, encoders, owner, part)
        if in_place:
            return features
        order = _order_by_content(features.encode(features.codes(table)), owner, y, weights)
        return replace(features, owner=owner[order], part=part[order])

    @classmethod
    def as_they_are(cls, names: list[str], encoders: list[Encoder] | None = None) -> Self:
        """One column for each numeric feature, in their order; by default unchanged."""
        owner = np.arange(len(names))
        return cls(names, encoders or [Numeric("number")] * len(names), owner, 0 * owner)

    def codes(self, table: Table) -> Floats:
        """Rows by the user's columns: numbers as they are, levels as codes, and NaN if missing."""
        codes = table.values
        for index, encoder in enumerate(self.encoders):
            kind = table.kinds[index]
            if isinstance(encoder, Factor):
                codes = codes.copy(order="K") if codes is table.values else codes
                codes[:, index] = encoder.codes(table.column(index))
            elif kind == "number" and not table.is_frame:
                continue  # they may stand for anything: MAPIE probes a model with a row of zeros
            elif kind != encoder.kind and not {kind, encoder.kind} <= {"number", "boolean"}:
                self._refuse_other_kind(index, table)
        return codes

    def encode(self, codes: Floats) -> Floats:
        out = np.empty((len(codes), len(self.owner)))
        numbers, (mean, scale, fill, low, high) = self._numbers
        values = codes[:, self.owner[numbers]]
        values = tamed_values(np.where(np.isnan(values), fill, values), low, high)
        out[:, numbers] = (values - mean) / scale
        for index, columns in self._indicators.items():
            encoder, column = self.encoders[index], codes[:, index]
            if isinstance(encoder, Factor):
                out[:, columns] = encoder.encode(column)
            else:
                out[:, columns] = np.isnan(column)[:, None]
        return out

    @cached_property
    def categorical(self) -> np.ndarray:
        """Which columns of the matrix are 0/1 indicators."""
        is_factor = np.array([isinstance(encoder, Factor) for encoder in self.encoders])
        return is_factor[self.owner] | (self.part > 0)

    @property
    def column_names(self) -> list[str]:
        pairs = zip(self.owner, self.part, strict=True)
        return [self.names[index] + self.encoders[index].suffixes[part] for index, part in pairs]

    @property
    def column_scales(self) -> Floats:
        """One unit of each column of the matrix, in the units of X."""
        scales, (numbers, (_, scale, *_)) = np.ones(len(self.owner)), self._numbers
        scales[numbers] = scale
        return scales

    def columns_of(self, features: Collection[int]) -> Ints:
        return np.flatnonzero(np.isin(self.owner, list(features)))

    @cached_property
    def _numbers(self) -> tuple[Ints, Floats]:
        """The numeric columns with their encoders' figures, so that all are encoded at once."""
        columns = np.flatnonzero(~self.categorical)
        encoders = (self.encoders[index] for index in self.owner[columns])
        rows = [
            (e.mean, e.scale, e.fill, e.low, e.high) for e in encoders if isinstance(e, Numeric)
        ]
        return columns, np.reshape(rows, (-1, 5)).T

    @cached_property
    def _indicators(self) -> dict[int, Ints]:
        owners = np.unique(self.owner[self.categorical]).tolist()
        return {index: np.flatnonzero(self.categorical & (self.owner == index)) for index in owners}

    def _refuse_other_kind(self, index: int, table: Table) -> None:
        if index in self.owner and not np.isnan(table.values[:, index]).all():
            found, fitted = table.kinds[index], self.encoders[index].kind
            raise ValueError(
                f"column {self.names[index]!r} of X held {fitted}s in fit, but now holds "
                f"{'text or categories' if found == 'factor' else found + 's'}"
            )


def _nothing(encoder: Encoder) -> Encoder:
    if isinstance(encoder, Numeric):
        return encoder
    return replace(encoder, rows=np.zeros((len(encoder.rows), 1)), suffixes=[""])


def _order_by_content(matrix: Floats, owner: Ints, y: Floats, weights: Floats) -> Ints:
    """An order of the columns that depends on neither the user's order nor the units.

    Rounding and ties in a solver follow the order of its columns, and a search magnifies them.
    """
    ranks = np.unique(y, return_inverse=True)[1]
    ranks, shares = ranks / max(ranks.max(), 1), weights / weights.sum()
    leading = np.unique(owner, return_index=True)[1]
    keys = np.zeros((owner.max() + 1, 3))
    for first in leading:
        column = np.ascontiguousarray(matrix[:, first])
        weighted = shares * column
        moments = weighted * column * column, weighted * column * ranks, weighted * ranks
        keys[owner[first]] = [moment.sum().round(8) for moment in moments]
    return np.lexsort((owner, *keys[owner].T))
