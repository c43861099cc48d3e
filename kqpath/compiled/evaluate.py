"""Rows, columns and products of a design matrix that is never stored."""

import math
from typing import NamedTuple

from .._types import Floats, Ints
from .jit import entry, step
from .vectors import FIRST, add_scaled, bits, from_bits

GAUSSIAN, LAPLACIAN, MATERN, RISING, STORED, CONSTANT, EXTERNAL = range(7)
RADIAL = (GAUSSIAN, LAPLACIAN, MATERN)
CHUNK = 512
"""Entries that a product evaluates at once, so that its buffers stay in the first cache."""

_ROWS_PER_PARTIAL_SUM = 64
# Smaller values become 0: far below rounding, yet their products would be slow subnormals.
_SMALLEST_EXPONENT = -230.0
_LOG2_E = 1 / math.log(2)
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_FLAT_SIGMOID = 1e100  # its square is still finite
_ROUNDER = 1.5 * 2.0**52
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))


class Source(NamedTuple):
    """What jitted code needs to evaluate a design matrix. Columns are grouped by term."""

    terms: Ints  # per term: kind, first line of row_points, number of lines
    factors: Floats  # per line of row_points: what its differences are multiplied by
    bounds: Ints  # term t owns the columns bounds[t]:bounds[t + 1]
    row_points: Floats  # each term's features in turn, by rows
    column_points: Floats  # a term's features by columns
    values: Floats  # a STORED entry is values[row_ids[i], column_ids[j]]
    row_ids: Ints
    column_ids: Ints
    column_factors: Floats  # on STORED and EXTERNAL entries


@step
def _kernel(
    kind: int, factors: Floats, points: Floats, start: int, center: Floats, sign: float, out: Floats
) -> None:
    """Set out[i] to the kernel between `center` and the column start + i of `points`.

    `sign` is 1 if the points are rows, and -1 if they are centres.
    """
    length = len(out)
    # Scaling the difference, not the points, loses no digits far from 0.
    line, origin, factor = points[0, start:], center[0], 0.0 if kind == RISING else factors[0]
    for i in range(length):
        difference = (line[i] - origin) * factor
        out[i] = difference * difference
    for feature in range(1, len(center)):
        line, origin, factor = points[feature, start:], center[feature], factors[feature]
        for i in range(length):
            difference = (line[i] - origin) * factor
            out[i] += difference * difference
    if kind in (LAPLACIAN, MATERN):
        for i in range(length):
            out[i] = math.sqrt(out[i])
    slope = 1.0 if kind == MATERN else 0.0
    # libm's exp stays scalar. This is 2^m exp(r) with abs(r) <= log(2) / 2, good to one ulp.
    for i in range(length):
        exponent = -out[i]
        shifted = exponent * _LOG2_E + _ROUNDER
        power = shifted - _ROUNDER
        r = exponent - power * _LN2_HIGH - power * _LN2_LOW
        # Estrin's scheme: one chain of 13 dependent steps would leave the processor idle.
        c, r2 = _TAYLOR, r * r
        r4 = r2 * r2
        low = (c[2] + c[3] * r) + r2 * (c[4] + c[5] * r)
        middle = (c[6] + c[7] * r) + r2 * (c[8] + c[9] * r)
        high = (c[10] + c[11] * r) + r2 * (c[12] + c[13] * r)
        series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
        value = series * from_bits((bits(shifted) + 1023) << 52)
        out[i] = value - slope * exponent * value if exponent > _SMALLEST_EXPONENT else 0.0
    if kind == RISING:
        line, origin, factor = points[0, start:], center[0], sign * factors[0]
        for i in range(length):
            z = min(max((line[i] - origin) * factor, -_FLAT_SIGMOID), _FLAT_SIGMOID)
            out[i] *= z / math.sqrt(1 + z * z)


@step
def fill_column(source: Source, column: int, start: int, out: Floats) -> None:
    """Set out[i] to the entry (start + i, column). EXTERNAL entries are left to Python."""
    term = 0
    while column >= source.bounds[term + 1]:
        term += 1
    kind, first, width = source.terms[term, 0], source.terms[term, 1], source.terms[term, 2]
    if kind == CONSTANT:
        for i in range(len(out)):
            out[i] = 1.0
    elif kind == STORED:
        ids, stored = source.row_ids[start:], source.values[:, source.column_ids[column]]
        factor = source.column_factors[column]
        for i in range(len(out)):
            out[i] = stored[ids[i]] * factor
    elif kind != EXTERNAL:
        center = source.column_points[:width, column]
        _kernel(kind, source.factors[first:], source.row_points[first:], start, center, 1.0, out)


@step
def fill_row(source: Source, row: int, start: int, out: Floats) -> None:
    """Set out[j] to the entry (row, start + j). EXTERNAL entries are left to Python."""
    for term in range(len(source.terms)):
        low = max(source.bounds[term], start)
        high = min(source.bounds[term + 1], start + len(out))
        if low >= high:
            continue
        part = out[low - start : high - start]
        kind, first, width = source.terms[term, 0], source.terms[term, 1], source.terms[term, 2]
        if kind == CONSTANT:
            for j in range(len(part)):
                part[j] = 1.0
        elif kind == STORED:
            ids, stored = source.column_ids[low:], source.values[source.row_ids[row]]
            factors = source.column_factors[low:]
            for j in range(len(part)):
                part[j] = stored[ids[j]] * factors[j]
        elif kind != EXTERNAL:
            center = source.row_points[first : first + width, row]
            _kernel(kind, source.factors[first:], source.column_points, low, center, -1.0, part)


@entry
def fill_rows(source: Source, rows: Ints, out: Floats) -> None:
    for k in range(len(rows)):
        fill_row(source, rows[k], FIRST, out[k, : len(source.column_ids)])


@entry
def fill_columns(source: Source, columns: Ints, out: Floats) -> None:
    for k in range(len(columns)):
        fill_column(source, columns[k], FIRST, out[k, : len(source.row_ids)])


@entry
def multiply(
    source: Source, coef: Floats, out: Floats, scratch: Floats, start: int, stop: int
) -> None:
    """Add the rows start:stop of matrix @ coef to `out`."""
    for low in range(start, stop, CHUNK):
        line = scratch[0, : min(CHUNK, stop - low)]
        for column in range(len(coef)):
            fill_column(source, column, low, line)
            add_scaled(out[low:], coef[column], line, len(line))


@entry
def multiply_transposed(
    source: Source, weights: Floats, out: Floats, scratch: Floats, start: int, stop: int
) -> None:
    """Add the columns start:stop of weights @ matrix to `out`.

    The sum is compensated: its error is multiplied by the budget s in the duality gap.
    """
    for low in range(start, stop, CHUNK):
        length = min(CHUNK, stop - low)
        line, partial, total = scratch[0, :length], scratch[1], out[low:]
        for j in range(length):
            partial[j] = 0.0
        for row in range(len(weights)):
            fill_row(source, row, low, line)
            add_scaled(partial, weights[row], line, length)
            if (row + 1) % _ROWS_PER_PARTIAL_SUM == 0 or row + 1 == len(weights):
                for j in range(length):
                    rounded = total[j] + partial[j]
                    partial[j] -= rounded - total[j]
                    total[j] = rounded
