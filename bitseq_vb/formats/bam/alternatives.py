"""The hits that bwa lists in an XA tag (`name,+position,CIGAR,NM;` each) instead of as records."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, edges_of
from bitseq_vb.formats.bam.records import ABSENT
from bitseq_vb.runtime.bits import PADDING, hash_bytes, load_u8
from bitseq_vb.runtime.jit import inlined, kernel, subroutine

_COMMA, _SEMICOLON, _MINUS, _PLUS, _ZERO = b",;-+0"
_OPERATIONS = np.full(256, 15, np.int64)
_OPERATIONS[list(b"MIDNSHP=X")] = range(9)
_LARGEST_NUMBER = (1 << 28) - 1


class NameIndex(NamedTuple):
    hashes: Ints
    """Of the header's names, sorted."""
    transcripts: Ints


class Alternative(NamedTuple):
    transcript: int
    """ABSENT if the text is malformed, or names no transcript of the header."""
    position: int
    reverse: bool
    operations: int
    edits: int
    stop: int


def index_names(names: list[str]) -> NameIndex:
    text = np.frombuffer("\0".join(names).encode() + bytes(1 + PADDING), np.uint8)
    sizes = np.diff(np.flatnonzero(text == 0)[: len(names)], prepend=-1)
    hashes = np.empty(len(names), np.int64)
    _hash_names(text, edges_of(sizes), hashes)
    order = np.argsort(hashes)
    return NameIndex(hashes[order], order)


@kernel
def _hash_names(text: Bytes, edges: Ints, hashes: Ints) -> None:
    for index in range(len(hashes)):
        hashes[index] = hash_bytes(text, edges[index], edges[index + 1] - 1)


@subroutine
def parse_alternative(
    data: Bytes, at: int, stop: int, index: NameIndex, cigar: Bytes
) -> Alternative:
    """Read the hit at `at`, and write its CIGAR into `cigar` as BAM would store it."""
    name_start = at
    while at + 1 < stop and not (data[at] == _COMMA and load_u8(data, at + 1) in (_MINUS, _PLUS)):
        at += 1
    transcript = _look_up(index, hash_bytes(data, name_start, at))
    reverse = data[at + 1] == _MINUS
    position, at = _number(data, at + 2, stop)
    at += 1
    operations = 0
    while at < stop and data[at] != _COMMA and 4 * operations < len(cigar):
        size, at = _number(data, at, stop)
        word = size << 4 | _OPERATIONS[data[at]]
        for byte in range(4):
            cigar[4 * operations + byte] = word >> 8 * byte & 255
        at, operations = at + 1, operations + 1
    edits, at = _number(data, at + 1, stop)
    if operations == 0 or at > stop or (at < stop and data[at] != _SEMICOLON):
        transcript = ABSENT
    return Alternative(transcript, position - 1, reverse, operations, edits, at + 1)


@inlined
def _number(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    value = 0
    while at < stop and 0 <= load_u8(data, at) - _ZERO <= 9:
        value, at = min(10 * value + load_u8(data, at) - _ZERO, _LARGEST_NUMBER), at + 1
    return value, at


@inlined
def _look_up(index: NameIndex, name: int) -> int:
    low, high = 0, len(index.hashes) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if index.hashes[middle] < name else (low, middle)
    return index.transcripts[low] if index.hashes[low] == name else ABSENT
