"""The header of a BAM stream."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bitseq_vb.alignments.bgzf import HEADROOM, damaged
from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.limits import LONGEST_TRANSCRIPT, MOST_TRANSCRIPTS
from bitseq_vb.reference.names import repeated
from bitseq_vb.runtime.bits import PADDING

BAM_MAGIC = b"BAM\1"
ALIGN_FIRST = "Align the reads to the transcripts first, for example with `bowtie2 -k 100`"
ALIGN_TO_TRANSCRIPTS = (
    "Align to the transcripts, or use the file that STAR writes with --quantMode TranscriptomeSAM"
)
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
            raise InputError(source, "the header lists no transcripts (no @SQ lines)", ALIGN_FIRST)
        if twice := repeated(self.names):
            cause = f"the header has {len(twice):,} repeated names, such as {twice[0]!r}"
            raise InputError(source, cause, RENAME_TRANSCRIPTS)
        longest = int(self.lengths.argmax())
        if self.lengths[longest] > LONGEST_TRANSCRIPT:
            cause = (
                f"this looks aligned to a genome: {self.names[longest]} has "
                f"{self.lengths[longest]:,} bases, and the limit is {LONGEST_TRANSCRIPT:,}"
            )
            raise InputError(source, cause, ALIGN_TO_TRANSCRIPTS)


def split_header(chunks: Iterator[Bytes], source: str) -> tuple[Header, Iterator[Bytes]]:
    """Read the header, and return it with the chunks of records that follow."""
    data = bytearray()

    def fill(stop: int) -> None:
        while len(data) < stop:
            chunk = next(chunks, None)
            if chunk is None:
                raise damaged(source, "the file is truncated or corrupt: its header does not end")
            data.extend(chunk[HEADROOM:-PADDING].data)

    def integer(at: int) -> int:
        if at + 4 > len(data):
            fill(at + 4)
        return int(_INTEGER.unpack_from(data, at)[0])

    at = 8 + integer(len(BAM_MAGIC))
    count = integer(at)
    sorted_by_position = bool(re.match(rb"@HD[^\n]*\tSO:coordinate", data[8:1024]))
    if count > MOST_TRANSCRIPTS:
        cause = f"the header lists {count:,} transcripts, and the limit is {MOST_TRANSCRIPTS:,}"
        raise InputError(source, cause, "Align to a smaller set")
    at += 4
    names, lengths = [], []
    for _ in range(count):
        size = integer(at)
        if not 1 < size < _LONGEST_NAME:
            raise damaged(source, "the header is corrupt")
        lengths.append(integer(at + 4 + size))
        names.append(data[at + 4 : at + 3 + size].decode(errors="replace"))
        at += 8 + size

    header = Header(names, np.array(lengths, np.int64), sorted_by_position)
    header.check(source)
    rest = np.frombuffer(bytearray(HEADROOM) + data[at:] + bytes(PADDING), np.uint8)
    return header, chain([rest], chunks)
