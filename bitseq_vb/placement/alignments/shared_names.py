"""Noticing two different reads under one name, which would otherwise count as one."""

from bitseq_vb.arrays import Bytes
from bitseq_vb.formats.bam.records import Record, cigar_of, decode
from bitseq_vb.formats.bases import BASES_PER_WORD, first_bases, load_bases, not_zero
from bitseq_vb.placement.scoring import measure
from bitseq_vb.runtime.bits import reverse_bits
from bitseq_vb.runtime.jit import inlined, subroutine


@subroutine
def are_different_reads(data: Bytes, one_at: int, other_at: int) -> bool:
    """Judged by a word of bases, on either strand. Records without all their bases cannot tell."""
    one, other = decode(data, one_at), decode(data, other_at)
    count = min(BASES_PER_WORD, one.read_length, other.read_length)
    if count == 0:
        return False
    start = first_bases(load_bases(data, 2 * one.bases_at), count)
    if _agree(start, load_bases(data, 2 * other.bases_at)):
        return False
    end = load_bases(data, 2 * other.bases_at + other.read_length - count)
    if _agree(start, reverse_bits(end) << 64 - 4 * count):
        return False
    return not (_is_hard_clipped(data, one) or _is_hard_clipped(data, other))


@inlined
def _agree(bases: int, others: int) -> bool:
    """A base of 0, which is written '=', agrees with any."""
    return not_zero(bases ^ others) & not_zero(bases) & not_zero(others) == 0


@inlined
def _is_hard_clipped(data: Bytes, record: Record) -> bool:
    extent = measure(cigar_of(data, record))
    return extent.whole > extent.stored
