"""Lines of (id, value) entries as a stream of bits. docs/file-format.md describes the stream.

From one breakpoint to the next, nearly every id keeps its place and its value changes little.
So an entry is stored as its change, in whole steps of a size that the solver can afford.
"""

import math

import numpy as np

from .._types import Floats, Ints
from ..compiled.jit import entry, step
from ..compiled.vectors import FIRST, bits, from_bits

EMPTY = -1
"""The id of a place that holds nothing, and keeps the entries after it in theirs."""

_WORD = 63  # bits in use, so that no shift meets a sign
_WORD_MASK = 2**_WORD - 1  # in jitted code this would overflow, and LLVM may then drop its uses
_CODE, _HALF = 6, 32
_NEW_ID, _VERBATIM = 62, 63  # smaller codes give the length of a change
_MOST_BITS = 3 * (_CODE + _HALF)
_LARGEST_CHANGE = 2.0**52


def pack(starts: Ints, ids: np.ndarray, values: Floats, error: float) -> Ints:
    """The words for these lines, with each value within `error`, which may be 0."""
    words = np.empty(len(ids) * _MOST_BITS // _WORD + 3, np.int64)
    words[0] = np.float64(math.ldexp(1.0, math.frexp(error)[1]) if error else 0).view("i8")
    return words[: _pack(starts, ids, values, words, *_blank_line(starts))].copy()


def unpack(starts: Ints, words: Ints) -> tuple[np.ndarray, Floats]:
    ids, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    _unpack(starts, ids, values, words, *_blank_line(starts))
    return ids, values


def _blank_line(starts: Ints) -> tuple[Ints, Floats]:
    width = np.diff(starts).max()
    return np.full(width, EMPTY), np.zeros(width)


@step
def _put(
    words: Ints, cursor: tuple[int, int, int], value: int, length: int
) -> tuple[int, int, int]:
    """The cursor holds the open word's place, its bits so far and their number."""
    word, held, shift = cursor
    words[word] = held = held | (value << shift) & _WORD_MASK
    is_full = shift + length >= _WORD
    held = value >> (_WORD - shift) if is_full else held
    return word + is_full, held, shift + length - _WORD * is_full


@step
def _peek(words: Ints, position: int) -> int:
    # A damaged stream must not lead past the array.
    word, shift = min(position // _WORD, len(words) - 2), position % _WORD
    return words[word] >> shift | words[word + 1] << (_WORD - shift)


@entry
def _pack(
    starts: Ints, ids: np.ndarray, values: Floats, words: Ints, held: Ints, last: Floats
) -> int:
    unit, cursor = from_bits(words[0]), (FIRST + 1, FIRST, FIRST)
    per_unit = 1 / unit
    for line in range(len(starts) - 1):
        members, entries = ids[starts[line] :], values[starts[line] :]
        for place in range(starts[line + 1] - starts[line]):
            member, value = FIRST + members[place], entries[place]
            if member != held[place]:
                held[place] = member
                cursor = _put(words, cursor, _NEW_ID | (member + 1) << _CODE, FIRST + _CODE + _HALF)
            change = np.rint((value - last[place]) * per_unit) if member != EMPTY else 0.0
            # A value so near 0 could lose its sign.
            if (abs(change) < _LARGEST_CHANGE) & ((abs(value) > unit) | (member == EMPTY)):
                last[place] += change * unit
                folded = int(change) << 1 ^ int(change) >> 63
                length = max((bits(float(folded)) >> 52) - 1022, 0)
                cursor = _put(words, cursor, length | folded << _CODE, _CODE + length)
            else:
                last[place], low = value, bits(value) & (2**_HALF - 1)
                cursor = _put(words, cursor, _VERBATIM | low << _CODE, FIRST + _CODE + _HALF)
                cursor = _put(words, cursor, bits(value) >> _HALF & (2**_HALF - 1), FIRST + _HALF)
    words[cursor[0]], words[cursor[0] + 1] = cursor[1], 0
    return cursor[0] + 2


@entry
def _unpack(
    starts: Ints, ids: np.ndarray, values: Floats, words: Ints, held: Ints, last: Floats
) -> None:
    unit, position = from_bits(words[0]), _WORD
    for line in range(len(starts) - 1):
        for place in range(starts[line + 1] - starts[line]):
            ahead = _peek(words, position)
            if ahead & (2**_CODE - 1) == _NEW_ID:
                held[place] = (ahead >> _CODE & (2**_HALF - 1)) - 1
                position += _CODE + _HALF
                ahead = _peek(words, position)
            code = ahead & (2**_CODE - 1)
            if code == _VERBATIM:
                high = _peek(words, position + _CODE + _HALF) << _HALF
                last[place] = from_bits(high | ahead >> _CODE & (2**_HALF - 1))
                position += _CODE + 2 * _HALF
            else:
                folded = ahead >> _CODE & ((1 << code) - 1)
                last[place] += (folded >> 1 ^ -(folded & 1)) * unit
                position += _CODE + code
            ids[starts[line] + place], values[starts[line] + place] = held[place], last[place]
