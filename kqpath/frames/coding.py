"""The path functions' model matrix: numbers as they are, and factors as codes or indicators."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import validation
from .._types import Floats, Ints
from .encoding import Encoding
from .factor import Factor
from .numeric import Numeric
from .schema import Schema
from .table import MOST_DENSE_BYTES, Table, read_table

# In a linear model each level is a dense column, and a kernel needs centres for each.
_MOST_LEVELS = 1000
_ESTIMATOR = "KernelQuantileRegressor"


@dataclass(frozen=True, eq=False)
class FeatureCoding:
    """The map from the user's features to the columns of a finite matrix.

    Attributes
    ----------
    methods : list of str
        For each feature: "value" is one column, less the feature's origin. "indicators" is one for
        each level, and "contrasts" is that without the first level. "codes" is one column of the
        levels' numbers, which a radial kernel compares. Files before version 4 have "distances"
        there: indicators among which a new level has a place too.
    origins : ndarray of shape (n_features,)
        A date's earliest value, and otherwise 0. From 1970, a trend would need a huge intercept.
    is_named : bool
        Whether the names are a frame's, which new frames must then match.
    """

    schema: Schema
    methods: list[str]
    origins: Floats
    is_named: bool

    @classmethod
    def of(
        cls,
        schema: Schema,
        codes: Floats,
        weights: Floats,
        linear: Collection[int],
        is_radial: bool,
        is_named: bool,
    ) -> Self:
        """`linear` are the features that are columns of the model, not inputs of a kernel."""
        methods, origins = ["value"] * len(schema.names), np.zeros(len(schema.names))
        for index, kind in enumerate(schema.kinds):
            if kind == "date":
                origins[index] = codes[weights > 0, index].min()
            elif kind == "factor":
                in_kernel = "codes" if is_radial else "indicators"
                method = "contrasts" if index in linear else in_kernel
                methods[index] = method if len(schema.levels[index]) > 1 else "indicators"
                _check_levels(schema.names[index], schema.levels[index])
        coding = cls(schema, methods, origins, is_named)
        if 8 * len(codes) * len(coding.owner) > max(MOST_DENSE_BYTES, codes.nbytes):
            widest = schema.names[np.bincount(coding.owner).argmax()]
            raise ValueError(
                f"the levels of X, most of all in column {widest!r}, make {len(coding.owner):,} "
                f"columns, too many for {len(codes):,} rows; merge levels, or use {_ESTIMATOR}"
            )
        return coding

    @classmethod
    def of_numbers(cls, names: tuple[str, ...] | None, count: int) -> Self:
        """The map that changes nothing."""
        labels = list(names or (f"x{index}" for index in range(count)))
        schema = Schema(labels, ["number"] * count, [()] * count, [None] * count, [False] * count)
        return cls(schema, ["value"] * count, np.zeros(count), names is not None)

    @property
    def owner(self) -> Ints:
        """For each column, its feature."""
        return self._encoding.owner

    @cached_property
    def names(self) -> tuple[str, ...]:
        """For each column, a label such as "age" or "arm=placebo"."""
        return tuple(self._encoding.column_names)

    def columns_of(self, features: Ints) -> Ints:
        """The columns of the given features, in their order."""
        starts, stops = self.owner.searchsorted(features), self.owner.searchsorted(features + 1)
        widths = stops - starts
        return np.arange(widths.sum()) + np.repeat(stops - widths.cumsum(), widths)

    def read(self, X: Any) -> Floats:
        """The matrix of new rows, which are checked against those that were fitted."""
        table, expected = read_rows(X), self.schema.names
        if len(table.names) != len(expected):
            raise ValueError(
                f"X has {len(table.names)} columns, but the path was fitted on {len(expected)}"
            )
        if self.is_named and validation.column_names(X) and table.names != expected:
            raise ValueError(
                f"X has the columns {table.names}, but the path was fitted on {expected}"
            )
        codes = complete_codes(self.schema, table)
        for index, method in enumerate(self.methods):
            if method in ("indicators", "contrasts"):
                self._refuse_new_levels(index, codes[:, index], table)
        return self.encode(codes)

    def encode(self, codes: Floats) -> Floats:
        """From what `Schema.codes` gives."""
        if not self._factors and not self.origins.any():
            return np.ascontiguousarray(codes)
        return self._encoding.encode(codes)

    def decode(self, matrix: Floats) -> Floats:
        """The codes of rows that were fitted."""
        codes = matrix[:, self.owner.searchsorted(np.arange(len(self.methods)))] + self.origins
        for index, factor in self._factors.items():
            codes[:, index] = factor.decode(matrix[:, self.owner == index])
        return codes

    @cached_property
    def _factors(self) -> dict[int, Factor]:
        """The features that have indicator columns."""
        return {
            index: Factor.of_every_level(self.schema.levels[index], method == "contrasts")
            for index, method in enumerate(self.methods)
            if method not in ("value", "codes")
        }

    @cached_property
    def _encoding(self) -> Encoding:
        origins = self.origins.tolist()
        shifts = {origin: Numeric(origin, fill=np.nan) for origin in set(origins)}
        encoders = [self._factors.get(index) or shifts[each] for index, each in enumerate(origins)]
        return Encoding.in_order(self.schema.names, encoders)

    def _refuse_new_levels(self, index: int, codes: Floats, table: Table) -> None:
        if len(rows := np.flatnonzero(codes == len(self.schema.levels[index]))):
            column = table.columns[index]
            value = float(column.values[rows[0]])
            raise ValueError(
                f"column {self.schema.names[index]!r} of X has the new level "
                f"{column.labels[int(value)] if column.labels else value!r} at row {rows[0]}, for "
                f"which the path has no coefficient; {_ESTIMATOR} predicts for new levels"
            )


def read_rows(X: Any) -> Table:
    """As `read_table`, but a vector or a series is one feature."""
    if (frame := validation.as_frame(X, or_series=True)) is not None:
        return read_table(frame)
    shape = _shape(X)
    if len(shape) == 1:
        X = [[value] for value in X] if isinstance(X, list) else np.asanyarray(X)[:, None]
    if len(shape) and not shape[0]:
        raise ValueError("X has no rows")
    return read_table(X)


def require_table(X: Any) -> int:
    """The number of rows. Unlike a path, a scikit-learn estimator refuses a vector."""
    shape = _shape(X if (frame := validation.as_frame(X)) is None else frame)
    return shape[0] if len(shape) == 2 and all(shape) else len(read_table(X).values)


def _shape(X: Any) -> tuple[int, ...]:
    return X.shape if hasattr(X, "shape") else validation.as_array(X, "X").shape


def complete_codes(schema: Schema, table: Table) -> Floats:
    codes = schema.codes(table)
    if np.isnan(codes).any():
        row, index = np.argwhere(np.isnan(codes))[0]
        raise ValueError(
            f"column {schema.names[index]!r} of X has a missing value at row {row}; drop or fill "
            f"the incomplete rows, or use {_ESTIMATOR}, which takes NaN"
        )
    return codes


def _check_levels(name: str, levels: tuple[str, ...]) -> None:
    if len(levels) > _MOST_LEVELS:
        raise ValueError(
            f"column {name!r} of X has {len(levels):,} levels, and a path takes at most "
            f"{_MOST_LEVELS:,}; leave it out, merge its rare levels, or use {_ESTIMATOR}"
        )
