"""Parsing the lines of a .prob: a name, a count, and that many pairs of index and likelihood."""

import math
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints
from bitseq_vb.likelihood.merging import Fragments
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, kernel

LOG_OF_ZERO = -100.0
"""What BitSeq takes for a plain probability of 0."""
FARTHEST_LOG = 1e7

NO_FAULT, BAD_COUNT, BAD_INDEX, UNKNOWN_INDEX, BAD_VALUE, TOO_FEW, TOO_MANY = range(7)

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b"\n +-.09eE"
_SHORTEST_ENTRY = len(" 1 0")
_MOST_DIGITS = 10**17
_POWERS = 10.0 ** np.arange(-300, 301)


class Parsed(NamedTuple):
    fragments: Fragments
    lines: int
    """The lines read, empty ones included, up to any that has a fault."""
    fault: int
    word: str
    """The word at fault."""


def parse_lines(chunk: bytes, transcript_count: int, is_log: bool) -> Parsed:
    """Parse whole lines. Indices come back counted from 0, and in order within a fragment."""
    if not chunk.endswith(b"\n"):
        raise ValueError("every scan relies on a final line end to stop it")
    room = len(chunk) // _SHORTEST_ENTRY + 1
    found = Fragments(
        np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room), np.empty(room)
    )
    count, entries, lines, fault, at = _parse(
        np.frombuffer(chunk, np.uint8), transcript_count, is_log, found
    )
    sizes = count, entries, entries, count
    fragments = Fragments(*(array[:size] for array, size in zip(found, sizes, strict=True)))
    word = b"".join(chunk[at : at + 40].split()[:1]).decode(errors="replace")
    return Parsed(fragments, lines, fault, word)


@kernel
def _parse(
    text: Bytes, transcript_count: int, is_log: bool, found: Fragments
) -> tuple[int, int, int, int, int]:
    """Returns the numbers of fragments, entries and lines, and any fault with its position."""
    count = entries = lines = at = 0
    while at < len(text):
        at = _skip_blanks(text, at)
        if text[at] != _NEWLINE:
            while text[at] > _SPACE:
                at += 1
            start = _skip_blanks(text, at)
            size, at = _whole_number(text, start)
            if size < 1:
                return count, entries, lines, BAD_COUNT, start
            first, log_noise = entries, -np.inf
            for _ in range(size):
                start = _skip_blanks(text, at)
                index, at = _whole_number(text, start)
                if index < 0 or index > transcript_count:
                    fault = BAD_INDEX if index < 0 else UNKNOWN_INDEX
                    return count, entries, lines, _or_too_few(text, start, fault), start
                start = _skip_blanks(text, at)
                value, at = _log_likelihood(text, start, is_log)
                if not abs(value) <= FARTHEST_LOG:
                    return count, entries, lines, _or_too_few(text, start, BAD_VALUE), start
                if index:
                    found.transcripts[entries], found.log_weights[entries] = index - 1, value
                    entries += 1
                else:
                    log_noise = value if log_noise == -np.inf else np.logaddexp(log_noise, value)
            at = _skip_blanks(text, at)
            if text[at] != _NEWLINE:
                return count, entries, lines, TOO_MANY, at
            _sort(found.transcripts[first:entries], found.log_weights[first:entries])
            found.sizes[count], found.log_noise[count] = entries - first, log_noise
            count += 1
        at, lines = at + 1, lines + 1
    return count, entries, lines, NO_FAULT, at


@inlined
def _or_too_few(text: Bytes, at: int, fault: int) -> int:
    return TOO_FEW if text[at] == _NEWLINE else fault


@inlined
def _skip_blanks(text: Bytes, at: int) -> int:
    while text[at] <= _SPACE and text[at] != _NEWLINE:
        at += 1
    return at


@inlined
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int, int]:
    """Append digits to `value`. Returns it, the number that did not fit, and where they end."""
    dropped = 0
    while _ZERO <= text[at] <= _NINE:
        if value < _MOST_DIGITS:
            value = 10 * value + (widen(text[at]) - _ZERO)
        else:
            dropped += 1
        at += 1
    return value, dropped, at


@inlined
def _whole_number(text: Bytes, start: int) -> tuple[int, int]:
    """The value of a word, or −1 if it is not all digits; and where it ends."""
    value, _, at = _digits(text, start, 0)
    return value if at > start and text[at] <= _SPACE else -1, at


@inlined
def _sign(text: Bytes, at: int) -> tuple[int, int]:
    return -1 if text[at] == _MINUS else 1, at + (text[at] == _MINUS or text[at] == _PLUS)


@inlined
def _log_likelihood(text: Bytes, start: int, is_log: bool) -> tuple[float, int]:
    """The log likelihood that a word gives, or NaN; and where it ends."""
    sign, start = _sign(text, start)
    mantissa, power, at = _digits(text, start, 0)
    valid = at > start
    if text[at] == _POINT:
        start = at + 1
        mantissa, dropped, at = _digits(text, start, mantissa)
        power, valid = power + dropped - (at - start), valid or at > start
    if text[at] == _E or text[at] == _CAPITAL_E:
        direction, start = _sign(text, at + 1)
        exponent, _, at = _digits(text, start, 0)
        power, valid = power + direction * exponent, valid and at > start
    if not valid or text[at] > _SPACE:
        return np.nan, at
    if is_log:
        return sign * mantissa * _POWERS[min(max(power, -300), 300) + 300], at
    if mantissa == 0:
        return LOG_OF_ZERO, at
    # Taken apart, so that a probability too small for a float keeps its value.
    return math.log(mantissa) + power * math.log(10) if sign > 0 else np.nan, at


@inlined
def _sort(keys: Ints, values: Floats) -> None:
    """Shell's sort, which is an insertion sort for short lines and not quadratic for long ones."""
    gap = 1
    while 9 * gap < len(keys):
        gap = 3 * gap + 1
    while gap:
        for index in range(gap, len(keys)):
            key, value, at = keys[index], values[index], index
            while at >= gap and keys[at - gap] > key:
                keys[at], values[at] = keys[at - gap], values[at - gap]
                at -= gap
            keys[at], values[at] = key, value
        gap //= 3
