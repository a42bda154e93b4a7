"""Noting a read that runs past an end of its transcript, from which open ends are learned."""

from bitseq_vb.arrays import Item, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.placement.hits import END_SLACK, Fragment, read_of_mate
from bitseq_vb.placement.scoring import on_strand, read_bases
from bitseq_vb.runtime.bits import leading_zeros, widen
from bitseq_vb.runtime.jit import subroutine

SHORTEST_OVERHANG = 8
"""Shorter clips are mostly errors. This many bases are kept, to tell adapters and tails by."""
_POLY_A = 0x11111111


@subroutine
def note_overhang(fragment: Fragment, hits: Records, sequences: Sequences, entry: Item) -> None:
    """Fill the overhang of `entry`, if the best hit of either mate has one.

    Its bases are those next to the end, two bits each, read along the transcript; or those of a
    poly(A) tail, if it ends in one.
    """
    for mate in range(2):
        best = -1
        for index, hit in enumerate(hits):
            if hit.mate == mate and (best < 0 or _is_better(hit, hits[best])):
                best = index
        if best < 0:
            continue
        hit = hits[best]
        read = on_strand(read_of_mate(fragment, mate), hit.reverse)
        short_of_5, short_of_3 = widen(hit.start), sequences.lengths[hit.transcript] - hit.stop
        past_5, past_3 = hit.left_clip - short_of_5, hit.right_clip - short_of_3
        if read.length != hit.read_length:
            continue
        if short_of_5 <= END_SLACK and past_5 >= SHORTEST_OVERHANG:
            size, first = -past_5, past_5 - SHORTEST_OVERHANG
        elif 0 <= short_of_3 <= END_SLACK and past_3 >= SHORTEST_OVERHANG:
            size, first = past_3, read.length - past_3
            # A poly(A) site is often a few bases beyond the annotated end.
            last = read.length - SHORTEST_OVERHANG
            if read_bases(fragment.data, read, last, SHORTEST_OVERHANG) >> 32 == _POLY_A:
                first = last
        else:
            continue
        word, bases = read_bases(fragment.data, read, first, SHORTEST_OVERHANG), 0
        for base in range(SHORTEST_OVERHANG):
            bases = bases << 2 | 63 - leading_zeros(word >> 60 - 4 * base & 15 | 1)
        entry.overhang, entry.overhang_bases = max(-32_000, min(size, 32_000)), bases


@subroutine
def _is_better(hit: Item, other: Item) -> bool:
    """Ties go by place, so that the order of the records cannot matter."""
    return (hit.cost, hit.transcript, hit.start) < (other.cost, other.transcript, other.start)
