"""The header of a BAM stream."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bgzf import HEADROOM, damaged
from bitseq_vb.formats.names import repeated
from bitseq_vb.limits import MOST_TRANSCRIPTS
from bitseq_vb.runtime.bits import PADDING, load_u32
from bitseq_vb.runtime.jit import kernel

BAM_MAGIC = b"BAM\1"
GIVE_AS_READS = "Give reads with -1 and -2, or with -r"
RENAME_TRANSCRIPTS = "Mend the annotation or FASTA, and align again"

_INTEGER = struct.Struct("<I")
_LONGEST_NAME = 1 << 16


@dataclass(frozen=True)
class Header:
    names: list[str]
    lengths: Ints
    sorted_by_position: bool
    """What the header claims. The records may say otherwise."""

    def check(self, source: str) -> None:
        if not self.names:
            raise InputError(
                source, "the header lists no transcripts (no @SQ lines)", GIVE_AS_READS
            )
        if twice := repeated(self.names):
            cause = f"the header has {len(twice):,} repeated names, such as {twice[0]!r}"
            raise InputError(source, cause, RENAME_TRANSCRIPTS)


def split_header(
    chunks: Iterator[Bytes], source: str, aligned: bool = True
) -> tuple[Header, Iterator[Bytes]]:
    """Read the header, and return it with the chunks of records that follow."""
    data = bytearray()

    def fill(stop: int) -> None:
        while len(data) < stop:
            chunk = next(chunks, None)
            if chunk is None:
                raise damaged(source, "the file is truncated or corrupt: its header does not end")
            data.extend(chunk[HEADROOM:-PADDING].data)

    def integer(at: int) -> int:
        fill(at + 4)
        return int(_INTEGER.unpack_from(data, at)[0])

    at = 8 + integer(len(BAM_MAGIC))
    count = integer(at)
    sorted_by_position = bool(re.match(rb"@HD[^\n]*\tSO:coordinate", data[8:1024]))
    if count > MOST_TRANSCRIPTS:
        cause = f"the header lists {count:,} transcripts, and the limit is {MOST_TRANSCRIPTS:,}"
        raise InputError(source, cause, "Align to a smaller set")
    at += 4
    lengths, done, pieces = np.empty(count, np.int64), 0, []
    while done < count:
        text = np.empty(len(data) - at, np.uint8)
        entries, used, size = _read_entries(
            np.frombuffer(data[at:], np.uint8), lengths[done:], text
        )
        if entries < 0:
            raise damaged(source, "the header is corrupt")
        pieces.append(text[:size].tobytes())
        done, at = done + entries, at + used
        fill(len(data) + (done < count))

    names = b"".join(pieces).decode(errors="replace").split("\0")[:-1]
    header = Header(names, lengths, sorted_by_position)
    if aligned:
        header.check(source)
    rest = np.frombuffer(bytearray(HEADROOM) + data[at:] + bytes(PADDING), np.uint8)
    return header, chain([rest], chunks)


@kernel
def _read_entries(data: Bytes, lengths: Ints, names: Bytes) -> tuple[int, int, int]:
    """Fill `lengths`, and `names` with a zero after each, from the whole entries in `data`.

    Returns their number (−1 if one is corrupt), and the bytes read and written.
    """
    count = at = written = 0
    while count < len(lengths) and at + 4 <= len(data):
        size = load_u32(data, at)
        if not 1 < size < _LONGEST_NAME:
            return -1, 0, 0
        if at + 8 + size > len(data):
            break
        for index, byte in enumerate(data[at + 4 : at + 4 + size]):
            if (byte == 0) != (index == size - 1):
                return -1, 0, 0
            names[written + index] = byte
        lengths[count] = load_u32(data, at + 4 + size)
        count, at, written = count + 1, at + 8 + size, written + size
    return count, at, written
