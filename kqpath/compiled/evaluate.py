"""Rows, columns and products of a design matrix that is never stored."""

import math
from typing import NamedTuple

from numpy.polynomial import Chebyshev, Polynomial

from .._types import Floats, Ints
from .jit import entry, step
from .reference import by_reference
from .vectors import FIRST, add_scaled, bits, from_bits

GAUSSIAN, LAPLACIAN, MATERN, RISING, STORED, CONSTANT, EXTERNAL = range(7)
RADIAL = (GAUSSIAN, LAPLACIAN, MATERN)
CHUNK = 512
"""Entries that a product evaluates at once, so that its buffers stay in the first cache."""

_LINES_PER_PARTIAL_SUM = 64
# Smaller values become 0: far below rounding, yet their products would be slow subnormals.
_SMALLEST_EXPONENT = -230.0
_LOG2_E = 1 / math.log(2)
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_FLAT_SIGMOID = 1e100  # its square is still finite
_ROUNDER = 1.5 * 2.0**52
# (exp(r) - 1 - r) / r^2 within log(2) / 2 of 0. Chebyshev's basis saves two of Taylor's terms.
_TAYLOR = Polynomial([1 / math.factorial(power) for power in range(2, 16)])
_NEAR_BEST = _TAYLOR.convert(kind=Chebyshev, domain=[-math.log(2) / 2, math.log(2) / 2]).cutdeg(9)
_SERIES = tuple(_NEAR_BEST.convert(kind=Polynomial).coef.tolist())


class Source(NamedTuple):
    """What jitted code needs to evaluate a design matrix. Columns are grouped by term."""

    terms: Ints  # per term: kind, first line of row_points, lines, and those before its factors
    factors: Floats  # per line of row_points: what its differences are multiplied by
    bounds: Ints  # term t owns the columns bounds[t]:bounds[t + 1]
    row_points: Floats  # each term's features in turn, by rows
    column_points: Floats  # a term's features by columns
    values: Floats  # a STORED entry is values[row_ids[i], column_ids[j]]
    row_ids: Ints
    column_ids: Ints
    column_origins: Floats  # taken off STORED entries
    column_factors: Floats  # then on STORED and EXTERNAL entries


@step
def _squared_distances(
    factors: Floats, points: Floats, start: int, center: Floats, has_first: bool, out: Floats
) -> None:
    """Scaling the differences, not the points, loses no digits far from 0."""
    # Four features to a pass: the loads and stores of `out` would otherwise dominate.
    for k in range(0, len(center) - 3, 4):
        xa, xb = points[k, start:], points[k + 1, start:]
        xc, xd = points[k + 2, start:], points[k + 3, start:]
        za, zb, zc, zd = center[k], center[k + 1], center[k + 2], center[k + 3]
        fa = factors[k] if k or has_first else 0.0
        fb, fc, fd = factors[k + 1], factors[k + 2], factors[k + 3]
        for i in range(len(out)):
            a, b, c, d = (xa[i] - za) * fa, (xb[i] - zb) * fb, (xc[i] - zc) * fc, (xd[i] - zd) * fd
            out[i] = (out[i] if k else 0.0) + a * a + b * b + c * c + d * d
    for k in range(len(center) // 4 * 4, len(center)):
        xa, za, fa = points[k, start:], center[k], factors[k] if k or has_first else 0.0
        for i in range(len(out)):
            a = (xa[i] - za) * fa
            out[i] = (out[i] if k else 0.0) + a * a


@step
def _kernel(
    term: Ints,
    factors: Floats,
    points: Floats,
    start: int,
    center: Floats,
    sign: float,
    out: Floats,
) -> None:
    """Set out[i] to the kernel between `center` and the column start + i of `points`.

    `sign` is 1 if the points are rows, and -1 if they are centres.
    """
    length, kind, n_numbers = len(out), term[0], term[3]
    _squared_distances(factors, points, start, center[:n_numbers], kind != RISING, out)
    for k in range(n_numbers, len(center)):  # two levels are equal, or a fixed distance apart
        codes, own, apart = points[k, start:], center[k], factors[k] * factors[k]
        for i in range(length):
            out[i] = (out[i] if k else 0.0) + (0.0 if codes[i] == own else apart)
    if kind in (LAPLACIAN, MATERN):
        for i in range(length):
            out[i] = math.sqrt(out[i])
    # libm's exp stays scalar. This is 2^m exp(r) with abs(r) <= log(2) / 2, good to one ulp.
    for i in range(length):
        exponent = -out[i]
        shifted = exponent * _LOG2_E + _ROUNDER
        power = shifted - _ROUNDER
        r = exponent - power * _LN2_HIGH - power * _LN2_LOW
        # Estrin's scheme: one chain of dependent steps would leave the processor idle.
        c, r2 = _SERIES, r * r
        r4 = r2 * r2
        low = (c[0] + c[1] * r) + r2 * (c[2] + c[3] * r)
        middle = (c[4] + c[5] * r) + r2 * (c[6] + c[7] * r)
        series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * (c[8] + c[9] * r))))
        value = from_bits(bits(series) + (bits(shifted) << 52))
        if kind == MATERN:
            value -= exponent * value
        out[i] = value if exponent > _SMALLEST_EXPONENT else 0.0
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
        origin, factor = source.column_origins[column], source.column_factors[column]
        for i in range(len(out)):
            out[i] = (stored[ids[i]] - origin) * factor
    elif kind != EXTERNAL:
        center = source.column_points[:width, column]
        points = source.row_points[first:]
        _kernel(source.terms[term], source.factors[first:], points, start, center, 1.0, out)


@step
def _is_range(ids: Ints, length: int) -> bool:
    strays = 0
    for j in range(length):
        strays |= ids[j] - ids[0] - j
    return strays == 0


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
            origins, factors = source.column_origins[low:], source.column_factors[low:]
            if _is_range(ids, len(part)):  # a gather is several times slower
                stored = stored[ids[0] :]
                for j in range(len(part)):
                    part[j] = (stored[j] - origins[j]) * factors[j]
            else:
                for j in range(len(part)):
                    part[j] = (stored[ids[j]] - origins[j]) * factors[j]
        elif kind != EXTERNAL:
            center = source.row_points[first : first + width, row]
            points = source.column_points
            _kernel(source.terms[term], source.factors[first:], points, low, center, -1.0, part)


@step
def fill_line(source: Source, is_row: bool, index: int, start: int, out: Floats) -> None:
    if is_row:
        fill_row(source, index, start, out)
    else:
        fill_column(source, index, start, out)


@entry
def fill_lines(source: Source, are_rows: bool, indices: Ints, out: Floats, length: int) -> None:
    """Set out[k, :length] to the row or column indices[k]."""
    source = by_reference(source)
    for k in range(len(indices)):
        fill_line(source, are_rows, indices[k], FIRST, out[k, :length])


@entry
def sum_lines(
    source: Source,
    are_rows: bool,
    weights: Floats,
    out: Floats,
    scratch: Floats,
    start: int,
    stop: int,
) -> None:
    """Add the weighted sum of all rows, or of all columns, to out[start:stop].

    The sum is compensated: a correlation's error is multiplied by the budget in the duality gap.
    """
    source = by_reference(source)
    for low in range(start, stop, CHUNK):
        length = min(CHUNK, stop - low)
        line, partial, total = scratch[0, :length], scratch[1], out[low:]
        for j in range(length):
            partial[j] = 0.0
        for index in range(len(weights)):
            fill_line(source, are_rows, index, low, line)
            add_scaled(partial, weights[index], line, length)
            if (index + 1) % _LINES_PER_PARTIAL_SUM == 0 or index + 1 == len(weights):
                for j in range(length):
                    rounded = total[j] + partial[j]
                    partial[j] -= rounded - total[j]
                    total[j] = rounded
