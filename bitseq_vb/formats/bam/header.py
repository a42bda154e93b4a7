"""The header of a BAM stream."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.opening import Opening, open_with_pysam
from bitseq_vb.formats.bgzf import HEADROOM, damaged
from bitseq_vb.formats.names import repeated
from bitseq_vb.limits import MOST_TRANSCRIPTS
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.runtime.pending import Pending

BAM_MAGIC = b"BAM\1"
GIVE_AS_READS = "Give reads with -1 and -2, or with -r"
RENAME_TRANSCRIPTS = "Mend the annotation or FASTA, and align again"

_LONG_READS = re.compile(
    r"\tPL:(ONT|PACBIO)|\tPN:(pbmm2|dorado)|minimap2.* -\w*x ?(map-|lr:|splice(?!:sr))"
)


@dataclass(frozen=True)
class Header:
    names: list[str]
    lengths: Ints
    sorted_by_position: bool
    """What the header claims. The records may say otherwise."""
    has_long_reads: bool = False
    """It names a long-read sequencer, or an aligner's settings for one."""

    @classmethod
    def of(cls, opening: Opening) -> Self:
        names = opening.names
        if not "".join(names).isascii():  # Spell them as the FASTA's reader does.
            names = [
                name.encode(errors="surrogateescape").decode(errors="replace") for name in names
            ]
        is_sorted = bool(re.match(r"@HD[^\n]*\tSO:coordinate", opening.text))
        lines = re.findall(r"@(?:PG|RG)\t[^\n]*", opening.text)
        return cls(names, opening.lengths, is_sorted, any(map(_LONG_READS.search, lines)))

    def check(self, source: str) -> None:
        if not self.names:
            raise InputError(
                source, "the header lists no transcripts (no @SQ lines)", GIVE_AS_READS
            )
        if twice := repeated(self.names):
            cause = f"the header has {len(twice):,} repeated names, such as {twice[0]!r}"
            raise InputError(source, cause, RENAME_TRANSCRIPTS)


def split_header(
    chunks: Iterator[Pending[Bytes]], source: str, aligned: bool = True
) -> tuple[Header, Iterator[Pending[Bytes]]]:
    """Have pysam read the header, and return it with the chunks of records that follow."""
    taken: list[Bytes] = []

    def contents() -> Iterator[memoryview]:
        for chunk in chunks:
            taken.append(chunk())
            yield taken[-1][HEADROOM:-PADDING].data

    def integer(at: int) -> int:
        """0 beyond the bytes that were taken."""
        data = b""
        for chunk in taken:
            own = chunk[HEADROOM:-PADDING]
            data, at = data + own[at : at + 4].tobytes(), max(at - len(own), 0)
        return int.from_bytes(data[:4], "little")

    try:
        opening = open_with_pysam(contents(), source)
    finally:
        _require_few_enough(integer(8 + integer(len(BAM_MAGIC))), source)
    header = Header.of(opening)
    if aligned:
        header.check(source)

    # Each entry has two integers, and a zero after its name.
    names = "".join(opening.names).encode(errors="surrogateescape")
    size = 12 + integer(len(BAM_MAGIC)) + 9 * len(opening.names) + len(names)
    if opening.names and integer(size - 4) != opening.lengths[-1]:  # A name has a zero within it.
        raise damaged(source, "the header is corrupt")
    while len(taken) > 1 and size > (first := len(taken[0]) - HEADROOM - PADDING):
        size -= first
        del taken[0]
    taken[0] = taken[0][size:]
    return header, chain((Pending(chunk.view) for chunk in taken), chunks)


def _require_few_enough(count: int, source: str) -> None:
    if count > MOST_TRANSCRIPTS:
        cause = f"the header lists {count:,} transcripts, and the limit is {MOST_TRANSCRIPTS:,}"
        raise InputError(source, cause, "Align to a smaller set")
