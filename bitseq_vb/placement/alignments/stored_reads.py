"""The read in a BAM record, whose bases may be written as '=' after `samtools calmd -e`."""

from bitseq_vb.arrays import Bytes
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    DIFFERENT,
    EQUAL,
    INSERTION,
    MATCH,
    REVERSE,
    SKIP,
    SOFT_CLIP,
    Record,
    cigar_of,
    has_qualities,
)
from bitseq_vb.formats.bases import BASES_PER_WORD, first_bases, load_bases, not_zero
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.scoring import NO_READ, Read, operation_of
from bitseq_vb.runtime.bits import count_ones
from bitseq_vb.runtime.jit import inlined, subroutine


@inlined
def read_of(data: Bytes, record: Record) -> Read:
    """On the strand on which it was sequenced."""
    if record.read_length == 0:
        return NO_READ
    qualities_at = record.qualities_at if has_qualities(data, record) else ABSENT
    flipped = record.flag & REVERSE != 0
    return Read(2 * record.bases_at, qualities_at, record.read_length, flipped, False)


@inlined
def has_equals_signs(data: Bytes, record: Record) -> bool:
    """Every matching base is written so if any is, so a sample along the read tells."""
    found = False
    for first in range(0, record.read_length, 2 * BASES_PER_WORD):
        count = min(BASES_PER_WORD, record.read_length - first)
        bases = first_bases(load_bases(data, 2 * record.bases_at + first), count)
        found |= count_ones(not_zero(bases)) < count
    return found


@subroutine
def spell_out(data: Bytes, record: Record, target: Span) -> None:
    """Overwrite each '=' with the base of the record's own target."""
    cigar, in_read, at = cigar_of(data, record), 0, record.position
    for index in range(cigar.operations if at >= 0 else 0):
        operation, size = operation_of(cigar, index)
        is_aligned = operation in (MATCH, EQUAL, DIFFERENT)
        for step in range(is_aligned * min(size, record.read_length - in_read, target.length - at)):
            byte, shift = record.bases_at + (in_read + step >> 1), 4 * (1 - (in_read + step & 1))
            if data[byte] >> shift & 15 == 0:
                data[byte] |= (
                    load_bases(target.packed, target.origin + at + step) >> 60 & 15
                ) << shift
        in_read += size * (is_aligned or operation in (INSERTION, SOFT_CLIP))
        at += size * (is_aligned or operation in (DELETION, SKIP))
