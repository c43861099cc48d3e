"""Dense products, written so that LLVM vectorises them.

Loops start at 0 and run over one-dimensional views: an index that could be negative needs a
wraparound test, which keeps the loop scalar.
"""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats
from .jit import reduction, step

EPSILON = float(np.finfo(np.float64).eps)
FIRST = cast(int, np.int64(0))
"""Index 0 as an argument. For a literal 0, numba would compile the callee once more."""


def plain(array: ArrayLike) -> Floats:
    """The array as writable, C-ordered float64, since numba compiles again for any other kind."""
    return np.require(array, np.float64, ["C", "A", "W", "E"])


def aligned(lines: int, length: int) -> Floats:
    """An uninitialised matrix whose lines, at least `length` long, start on cache lines."""
    width = -(-length // 8) * 8
    buffer = np.empty(lines * width + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + lines * width].reshape(lines, width)


def record(fields: np.dtype, count: int = 1) -> np.ndarray:
    """Zeroed records, whose fields are attributes with or without the compiler."""
    return np.zeros(count, (np.record, fields))


def enlarged(array: np.ndarray, length: int) -> np.ndarray:
    """A longer copy. Its tail takes no memory until it is written."""
    out = np.empty(length, array.dtype)
    out[: len(array)] = array
    return out


@step
def bits(value: float) -> int:
    """An integer that orders positive floats, since only integer maxima vectorise."""
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@step
def from_bits(pattern: int) -> float:
    return np.int64(pattern).view(np.float64)


@reduction
def dot(left: Floats, right: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@step
def add_scaled(target: Floats, factor: float, source: Floats, length: int) -> None:
    for i in range(length):
        target[i] += factor * source[i]


@step
def combine(lines: Floats, factors: Floats, count: int, out: Floats, length: int) -> None:
    """Set out[:length] to factors[:count] @ lines[:count, :length]."""
    for i in range(length):
        out[i] = 0.0
    # Four lines to a pass: the loads and stores of `out` would otherwise dominate.
    last = count - 1
    for line in range(0, count, 4):
        second, third, fourth = min(line + 1, last), min(line + 2, last), min(line + 3, last)
        a, b, c, d = lines[line], lines[second], lines[third], lines[fourth]
        fa, fb = factors[line], factors[second] * (second > line)
        fc, fd = factors[third] * (third > second), factors[fourth] * (fourth > third)
        for i in range(length):
            out[i] = out[i] + fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]


@reduction
def weighted_norm(vector: Floats, scale: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += abs(vector[i] * scale[i])
    return total


@step
def largest(vector: Floats, length: int) -> float:
    """The largest absolute entry, or NaN if there is one."""
    pattern = 0
    for i in range(length):
        pattern = max(pattern, bits(abs(vector[i])))
    return from_bits(pattern)


@reduction
def norm(vector: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += abs(vector[i])
    return total
