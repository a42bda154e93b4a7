"""From pieces of text to unaligned BAM records."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.batches import Batch
from bitseq_vb.formats.bam.records import FIXED_FIELDS, PAIRED, SECOND_MATE, UNMAPPED
from bitseq_vb.formats.bases import CODES, LETTERS
from bitseq_vb.formats.bgzf import damaged
from bitseq_vb.formats.fastq.mates import (
    LONGEST_NAME,
    STRANGERS,
    is_second_read,
    name_size,
    shared_name_size,
)
from bitseq_vb.formats.fastq.text import Piece
from bitseq_vb.limits import LONGEST_READ
from bitseq_vb.runtime.bits import PADDING, load_u8, load_u16, load_word
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.runtime.text import copy_bytes, find_byte, store_u8, store_u32, store_word

ALONE = -1
IN_STEP = "Give the files as they were sequenced, or trim them together, in the paired mode"

_FIRST_MATE = 0x40
_FINE, _OUT_OF_STEP, _BAD_BASE, _BAD_QUALITY, _TOO_LONG = range(5)
_NEWLINE, _RETURN = b"\n\r"
_EACH_BYTE = 0x0101010101010101
_LOWEST_QUALITY = ord("!")

_INVALID = 0x100
_is_base = np.isin(np.arange(256), list(LETTERS[1:] + LETTERS[1:].lower() + b"Uu.Xx"))
_BASE_PAIRS = np.where(
    _is_base & _is_base[:, None], CODES << 4 | CODES[:, None], np.uint16(_INVALID)
)
_BASE_PAIRS = _BASE_PAIRS.ravel()
"""The packed byte of two letters that were loaded together."""


class Reads(NamedTuple):
    """Fragments, each as one record or as two with the same name."""

    batch: Batch
    edges: Ints
    """Fragment f has the records from edges[f] to edges[f + 1]."""

    def lengths(self) -> Ints:
        """Of every record's read."""
        fields = self.batch.data[self.batch.records[:, None] + np.arange(20, 24)]
        return fields.view("<u4")[:, 0].astype(np.int64)


class Layout(NamedTuple):
    """Which entries of two pieces, which may be the same piece, make each fragment."""

    firsts: Ints
    seconds: Ints
    """ALONE for a single read."""
    marks_seconds: bool
    """Flag a single read as read 2 if its title says so."""


def encode(first: Piece, second: Piece, layout: Layout, sources: tuple[str, str]) -> Reads:
    count = len(layout.firsts) + np.count_nonzero(layout.seconds != ALONE)
    room = 2 * (len(first.text) + len(second.text)) + (FIXED_FIELDS + 2) * count + PADDING
    batch = Batch(np.empty(room, np.uint8), np.empty(count, np.int64))
    edges = np.zeros(len(layout.firsts) + 1, np.int64)
    done, mate, fault = _encode(first, second, layout, batch, edges)
    if fault == _OUT_OF_STEP:
        names = [piece.title(done).partition(" ")[0] for piece in (first, second)]
        cause = (
            f"the mates are out of step: read {first.first + done + 1:,} is named {names[0]!r} "
            f"here and {names[1]!r} in {sources[1]}"
        )
        raise InputError(sources[0], cause, IN_STEP)
    if fault:
        piece, index = (second, layout.seconds[done]) if mate else (first, layout.firsts[done])
        raise _explain(fault, f"read {piece.first + index + 1:,}", sources[mate])
    return Reads(batch, edges)


def _explain(fault: int, read: str, source: str) -> InputError:
    if fault == _TOO_LONG:
        cause = f"{read} is longer than the limit of {LONGEST_READ:,} bases"
        return InputError(source, cause, "Remove such reads")
    what = "base" if fault == _BAD_BASE else "quality"
    return damaged(source, f"the file is corrupt: {read} has a letter that is no {what}")


@kernel
def _encode(
    first: Piece, second: Piece, layout: Layout, batch: Batch, edges: Ints
) -> tuple[int, int, int]:
    """Fill `batch` and `edges`. Returns the fragments done, and the mate and kind of a fault."""
    at = count = 0
    for number, index in enumerate(layout.firsts):
        title, mate_index = first.entries[index].title, layout.seconds[number]
        if mate_index == ALONE:
            size = name_size(first.text, title)
            is_second = layout.marks_seconds and is_second_read(first.text, title)
            flag = (PAIRED | SECOND_MATE) * is_second
        else:
            size = shared_name_size(
                first.text, title, second.text, second.entries[mate_index].title
            )
            if size == STRANGERS:
                return number, 0, _OUT_OF_STEP
            flag = PAIRED | _FIRST_MATE
        name = first.text[title : title + min(size, LONGEST_NAME)]
        for mate in range(1 + (mate_index != ALONE)):
            piece = second if mate else first
            entry = piece.entries[mate_index if mate else index]
            if entry.length > LONGEST_READ:
                return number, mate, _TOO_LONG
            bases = at + FIXED_FIELDS + len(name) + 1
            copy_bytes(first.text, title, len(name), batch.data, at + FIXED_FIELDS)
            qualities = bases + (entry.length + 1) // 2
            _write_fields(batch.data, at, bases, entry.length, flag)
            if not _pack_bases(piece.text, entry, batch.data, bases):
                return number, mate, _BAD_BASE
            if not _copy_qualities(piece.text, entry, batch.data, qualities):
                return number, mate, _BAD_QUALITY
            batch.records[count] = at
            at, count, flag = qualities + entry.length, count + 1, PAIRED | SECOND_MATE
        edges[number + 1] = count
    return len(layout.firsts), 0, _FINE


@inlined
def _write_fields(data: Bytes, at: int, bases: int, length: int, flag: int) -> None:
    """All but the name, bases and qualities. Each place is −1, for none."""
    store_u32(data, at, bases + (length + 1) // 2 + length - at - 4)
    store_word(data, at + 4, -1)
    store_word(data, at + 12, bases - at - FIXED_FIELDS | (flag | UNMAPPED) << 48)
    store_u32(data, at + 20, length)
    store_word(data, at + 24, -1)
    store_u32(data, at + 32, 0)
    store_u8(data, bases - 1, 0)


@inlined
def _pack_bases(text: Bytes, entry: Item, data: Bytes, at: int) -> bool:
    start, length, seen = entry.bases, entry.length, 0
    _unwrap(text, start, length)
    for pair in range(length >> 1):
        packed = _BASE_PAIRS[np.uint64(load_u16(text, start + 2 * pair))]
        store_u8(data, at + pair, packed)
        seen |= packed
    if length & 1:
        packed = _BASE_PAIRS[load_u8(text, start + length - 1) * 0x101]
        store_u8(data, at + (length >> 1), packed & 0xF0)
        seen |= packed
    return seen < _INVALID


@inlined
def _copy_qualities(text: Bytes, entry: Item, data: Bytes, at: int) -> bool:
    start, length, seen = entry.qualities, entry.length, 0
    if start == 0:
        data[at : at + length] = 0xFF
        return True
    _unwrap(text, start, length)
    for offset in range(0, length, 8):
        letters = load_word(text, start + offset)
        qualities = letters - _LOWEST_QUALITY * _EACH_BYTE
        store_word(data, at + offset, qualities)
        seen |= (letters | qualities) << 8 * max(offset + 8 - length, 0)
    return seen & _EACH_BYTE << 7 == 0


@inlined
def _unwrap(text: Bytes, start: int, length: int) -> None:
    if find_byte(text, start, _NEWLINE, _RETURN) < start + length:
        _join_lines(text, start, length)


@subroutine
def _join_lines(text: Bytes, start: int, length: int) -> None:
    at = start
    for place in range(start, start + length):
        while text[at] == _NEWLINE or (text[at] == _RETURN and text[at + 1] == _NEWLINE):
            at += 1
        text[place] = text[at]
        at += 1
