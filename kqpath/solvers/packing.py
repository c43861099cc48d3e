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

_Reader = tuple[int, int, int, int]  # a word's place, the bits read of it, that word and the next


def pack(starts: Ints, ids: np.ndarray, values: Floats, error: float) -> Ints:
    """The words for these lines, with each value within `error`, which may be 0."""
    words = np.empty(len(ids) * _MOST_BITS // _WORD + 3, np.int64)
    words[0] = np.float64(math.ldexp(1.0, math.frexp(error)[1]) if error else 0).view("i8")
    held, last = _blank_line(starts)
    return words[: _pack(starts, ids, values, words, held.copy(), held, last)].copy()


def unpack(starts: Ints, words: Ints, lines: Ints) -> tuple[Ints, np.ndarray, Floats]:
    """The starts, ids and values of some rising lines. The stream is read as far as the last."""
    own_starts = np.zeros(len(lines) + 1, np.int64)
    (starts[lines + 1] - starts[lines]).cumsum(out=own_starts[1:])
    ids, values = np.empty(own_starts[-1], np.int32), np.empty(own_starts[-1])
    _unpack(starts, lines, ids, values, words, *_blank_line(starts))
    return own_starts, ids, values


def _blank_line(starts: Ints) -> tuple[Ints, Floats]:
    width = (starts[1:] - starts[:-1]).max()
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
def _peek(cursor: _Reader) -> int:
    _, shift, low, high = cursor
    return low >> shift | high << (_WORD - shift)


@step
def _skip(words: Ints, cursor: _Reader, length: int) -> _Reader:
    """Each entry waits for the last one's length, so no division or load may lie between."""
    word, shift, low, high = cursor
    following = words[min(word + 2, len(words) - 1)]  # a damaged stream must not lead past the end
    shift += min(length, _WORD)
    is_past = shift >= _WORD
    low, high = high if is_past else low, following if is_past else high
    return word + is_past, shift - _WORD if is_past else shift, low, high


@step
def _encode(members: np.ndarray, values: Floats, unit: float, last: Floats, fields: Ints) -> None:
    """Set each entry's code and change, apart from the stream so that the loop vectorises."""
    per_unit = 1 / unit
    for place in range(len(members)):
        value, old, is_empty = values[place], last[place], members[place] == EMPTY
        change = 0.0 if is_empty else np.rint((value - old) * per_unit)
        # A value within a step of 0 could lose its sign.
        is_change = (abs(change) < _LARGEST_CHANGE) & ((abs(value) > unit) | is_empty)
        whole = int(change if is_change else 0.0)
        folded = whole << 1 ^ whole >> 63
        length = max((bits(float(folded)) >> 52) - 1022, 0)
        fields[place] = length | folded << _CODE if is_change else _VERBATIM
        last[place] = old + change * unit if is_change else value


@entry
def _pack(
    starts: Ints,
    ids: np.ndarray,
    values: Floats,
    words: Ints,
    fields: Ints,
    held: Ints,
    last: Floats,
) -> int:
    unit, cursor = from_bits(words[0]), (FIRST + 1, FIRST, FIRST)
    for line in range(len(starts) - 1):
        members, entries = ids[starts[line] : starts[line + 1]], values[starts[line] :]
        _encode(members, entries, unit, last, fields)
        for place in range(len(members)):
            member, field = FIRST + members[place], fields[place]
            if member != held[place]:
                held[place] = member
                cursor = _put(words, cursor, _NEW_ID | (member + 1) << _CODE, FIRST + _CODE + _HALF)
            if field != _VERBATIM:
                cursor = _put(words, cursor, field, _CODE + (field & (2**_CODE - 1)))
            else:
                high, low = bits(entries[place]) >> _HALF, bits(entries[place]) & (2**_HALF - 1)
                cursor = _put(words, cursor, _VERBATIM | low << _CODE, FIRST + _CODE + _HALF)
                cursor = _put(words, cursor, high & (2**_HALF - 1), FIRST + _HALF)
    words[cursor[0]], words[cursor[0] + 1] = cursor[1], 0
    return cursor[0] + 2


@entry
def _unpack(
    starts: Ints,
    lines: Ints,
    ids: np.ndarray,
    values: Floats,
    words: Ints,
    held: Ints,
    last: Floats,
) -> None:
    unit, n_lines, n_entries = from_bits(words[0]), 0, 0
    cursor = _skip(words, (FIRST, FIRST, words[0], words[1]), FIRST + _WORD)
    for line in range(lines[-1] + 1):
        width = starts[line + 1] - starts[line]
        for place in range(width):
            ahead = _peek(cursor)
            if ahead & (2**_CODE - 1) == _NEW_ID:
                held[place] = (ahead >> _CODE & (2**_HALF - 1)) - 1
                cursor = _skip(words, cursor, FIRST + _CODE + _HALF)
                ahead = _peek(cursor)
            code = ahead & (2**_CODE - 1)
            if code == _VERBATIM:
                cursor = _skip(words, cursor, FIRST + _CODE + _HALF)
                last[place] = from_bits(_peek(cursor) << _HALF | ahead >> _CODE & (2**_HALF - 1))
                cursor = _skip(words, cursor, FIRST + _HALF)
            else:
                folded = ahead >> _CODE & ((1 << code) - 1)
                last[place] += (folded >> 1 ^ -(folded & 1)) * unit
                cursor = _skip(words, cursor, _CODE + code)
        while n_lines < len(lines) and lines[n_lines] == line:
            for place in range(width):
                ids[n_entries + place], values[n_entries + place] = held[place], last[place]
            n_lines, n_entries = n_lines + 1, n_entries + width
