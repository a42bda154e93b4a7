"""The layout of a BAM record. Nothing is read from a record until `decode` has found it whole."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes
from bitseq_vb.runtime.bits import hash_bytes, load_i32, load_u8, load_u16, load_u32, widen
from bitseq_vb.runtime.jit import inlined, subroutine

PAIRED, UNMAPPED, REVERSE, SECOND_MATE = 0x1, 0x4, 0x10, 0x80
SECONDARY, QC_FAILED, SUPPLEMENTARY = 0x100, 0x200, 0x800
MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP, HARD_CLIP, PAD, EQUAL, DIFFERENT = range(9)

FIXED_FIELDS = 36
"""Bytes before the name, the record's own size included."""
ABSENT = -1

_SLASH, _ONE, _TWO = b"/12"
_ARRAY, _TEXT, _HEX = b"BZH"
_INTEGERS = tuple(b"csi")
_VALUE_SIZES = np.zeros(256, np.int64)
_VALUE_SIZES[list(b"AcCsSiIf")] = 1, 1, 1, 2, 2, 4, 4, 4


class Record(NamedTuple):
    """A record's fields, and where its parts begin."""

    flag: int
    transcript: int
    position: int
    operations: int
    read_length: int
    cigar_at: int
    bases_at: int
    qualities_at: int
    tags_at: int
    stop: int


class Cigar(NamedTuple):
    data: Bytes
    at: int
    operations: int


def tag_key(name: str) -> int:
    """Not a Python integer, for each of which Numba would compile `find_tag` again."""
    return widen(int.from_bytes(name.encode(), "little"))


_CG, _AS, _XS = tag_key("CG"), tag_key("AS"), tag_key("XS")


@inlined
def record_stop(data: Bytes, at: int) -> int:
    return at + 4 + load_u32(data, at)


@inlined
def decode(data: Bytes, at: int) -> Record:
    """The record at `at`. It is whole if `tags_at <= stop`."""
    operations, read_length = load_u16(data, at + 16), load_u32(data, at + 20)
    cigar_at = at + FIXED_FIELDS + load_u8(data, at + 12)
    bases_at = cigar_at + 4 * operations
    qualities_at = bases_at + (read_length + 1) // 2
    return Record(
        load_u16(data, at + 18),
        load_i32(data, at + 4),
        load_i32(data, at + 8),
        operations,
        read_length,
        cigar_at,
        bases_at,
        qualities_at,
        qualities_at + read_length,
        record_stop(data, at),
    )


@inlined
def cigar_of(data: Bytes, record: Record) -> Cigar:
    at, operations = record.cigar_at, record.operations
    # BAM has room for 65,535 operations. More go in a tag, and leave a clip and a skip here.
    if operations == 2 and load_u8(data, at + 4) & 15 == SKIP:
        tag_at, stop = find_tag(data, record, _CG)
        if tag_at != ABSENT and load_u8(data, tag_at) == _ARRAY and stop >= tag_at + 10:
            at, operations = tag_at + 6, (stop - tag_at - 6) // 4
    return Cigar(data, at, operations)


@inlined
def mate_of(record: Record) -> int:
    return int(record.flag & (PAIRED | SECOND_MATE) == PAIRED | SECOND_MATE)


@inlined
def has_qualities(data: Bytes, record: Record) -> bool:
    return record.read_length > 0 and load_u8(data, record.qualities_at) != 0xFF


@inlined
def name_hash(data: Bytes, at: int) -> int:
    """Equal for the records of one fragment, whether or not their names end in /1 and /2."""
    start = at + FIXED_FIELDS
    stop = start + load_u8(data, at + 12) - 1
    if stop - start > 2 and load_u8(data, stop - 2) == _SLASH:
        digit = load_u8(data, stop - 1)
        # Mates that were aligned as single reads stay two reads.
        if digit == _ONE or (digit == _TWO and load_u16(data, at + 18) & PAIRED):
            stop -= 2
    return hash_bytes(data, start, stop)


@subroutine
def find_tag(data: Bytes, record: Record, key: int) -> tuple[int, int]:
    """Where a tag's type letter is and where its value stops, or ABSENT twice."""
    at = record.tags_at
    while at + 4 <= record.stop:
        kind = load_u8(data, at + 2)
        stop = at + 3 + _VALUE_SIZES[kind]
        if kind in (_TEXT, _HEX):
            while stop < record.stop and load_u8(data, stop):
                stop += 1
            stop += 1
        elif kind == _ARRAY and at + 8 <= record.stop:
            stop = at + 8 + _VALUE_SIZES[load_u8(data, at + 3)] * load_u32(data, at + 4)
        if stop == at + 3 or stop > record.stop:
            break
        if load_u16(data, at) == key:
            return at + 2, stop
        at = stop
    return ABSENT, ABSENT


@subroutine
def integer_tag(data: Bytes, record: Record, key: int) -> tuple[bool, int]:
    """Whether the record has this tag as an integer, and its value."""
    at, stop = find_tag(data, record, key)
    if at == ABSENT or load_u8(data, at) | 0x20 not in _INTEGERS:
        return False, 0
    bits = 8 * (stop - at - 1)
    value = load_u32(data, at + 1) & ((1 << bits) - 1)
    if load_u8(data, at) & 0x20 and value >> bits - 1:  # Lower-case types are signed.
        value -= 1 << bits
    return True, value


@inlined
def ties_with_another_hit(data: Bytes, at: int) -> bool:
    """Whether the aligner says that this read fits as well elsewhere: MAPQ 0, and XS equals AS."""
    if load_u8(data, at + 13):
        return False
    record = decode(data, at)
    second_best = integer_tag(data, record, _XS)
    return second_best[0] and second_best == integer_tag(data, record, _AS)
