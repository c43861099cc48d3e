"""From the codes of the user's columns to a finite matrix with indicator columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._types import Floats, Ints
from ..columns.covariance import chunks
from .factor import Factor
from .numeric import Numeric, softly_clipped
from .order import column_keys
from .schema import Schema

Encoder = Numeric | Factor


@dataclass(frozen=True, eq=False)
class Encoding:
    """`encode` takes what `Schema.codes` gives.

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
        schema: Schema,
        codes: Floats,
        y: Floats,
        weights: Floats,
        linear: Collection[int],
        clip: bool,
        in_place: bool,
        only_linear: bool = False,
    ) -> Self:
        """Learn from the rows of positive weight. `linear` features are never clipped.

        `in_place` keeps the user's order and the constants, which a user's kernel function expects.
        `only_linear` leaves the other features out.
        """
        used = weights > 0
        codes, y, weights = codes[used], y[used], weights[used]
        encoders: list[Encoder] = [
            Numeric(scale=np.inf)
            if only_linear and index not in linear
            else Factor.of(schema.levels[index], codes[:, index], weights, name, index in linear)
            if schema.kinds[index] == "factor"
            else Numeric.of(codes[:, index], weights, clip and index not in linear)
            for index, name in enumerate(schema.names)
        ]
        encoding = cls.in_order(schema.names, encoders)
        is_kept = in_place | (encoding.column_scales < np.inf)
        owner, part = encoding.owner[is_kept], encoding.part[is_kept]
        if not len(owner):  # the models need a column, if only of zeros
            encoders[0], owner, part = _nothing(encoders[0]), *np.zeros((2, 1), np.int64)
        encoding = cls(schema.names, encoders, owner, part)
        if in_place:
            return encoding
        keys = column_keys(encoding.encode(codes), y, weights)
        order = np.lexsort((owner, *keys[:, owner.searchsorted(owner)]))  # by each first column
        return replace(encoding, owner=owner[order], part=part[order])

    @classmethod
    def in_order(cls, names: list[str], encoders: Sequence[Encoder]) -> Self:
        """Every column of every encoder."""
        owner = np.repeat(np.arange(len(encoders)), [len(each.suffixes) for each in encoders])
        return cls(names, list(encoders), owner, np.arange(len(owner)) - owner.searchsorted(owner))

    def encode(self, codes: Floats) -> Floats:
        out = np.empty((len(codes), len(self.owner)))
        numbers, (mean, scale, fill, low, high) = self._numbers
        for rows in chunks(len(codes), len(numbers)):
            values = codes[rows, self.owner[numbers]]
            values = softly_clipped(np.where(np.isnan(values), fill, values), low, high)
            out[rows, numbers] = (values - mean) / scale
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
    def _indicators(self) -> dict[int, list[int]]:
        columns: dict[int, list[int]] = {}
        for column in np.flatnonzero(self.categorical).tolist():
            columns.setdefault(int(self.owner[column]), []).append(column)
        return columns


def _nothing(encoder: Encoder) -> Encoder:
    if isinstance(encoder, Numeric):
        return encoder
    return replace(encoder, rows=np.zeros((len(encoder.rows), 1)), suffixes=[""])
