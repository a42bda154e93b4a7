"""A long read's alignments to the genome, and the exons that each of them touches."""

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import (
    DELETION,
    HARD_CLIP,
    INSERTION,
    PAD,
    REVERSE,
    SKIP,
    SOFT_CLIP,
    Cigar,
    cigar_of,
    decode,
    integer_tag,
)
from bitseq_vb.formats.names import UNMATCHED
from bitseq_vb.placement.alignments.hits import OUTSIDE
from bitseq_vb.placement.long.alignments import set_clips, usual_cost
from bitseq_vb.placement.long.bam import NM, fault_of, shape_of
from bitseq_vb.placement.long.errors import USUAL_PRICES
from bitseq_vb.placement.long.records import COUNTS, MISMATCHES, UNEXPLAINED
from bitseq_vb.placement.pairing import sort_keys
from bitseq_vb.placement.scoring import operation_of
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.genome.exon_index import ExonIndex, find_exons

LOCUS = np.dtype(
    [
        *((name, np.int64) for name in ("record", "start", "stop", "reverse")),
        *((name, np.int64) for name in ("first", "last", "read_length")),  # As in an ALIGNMENT.
        ("counts", np.int32, COUNTS),
        ("gain", np.float64),
        ("is_annotated", np.int64),
    ]
)
SEGMENT = np.dtype([(name, np.int64) for name in ("start", "stop", "first", "last")])
"""What lies between two introns: on the genome, and in the read as the genome runs."""
LEAST_OVERLAP = 30
"""Bases that a read must share with a transcript's exons."""
_SHORTEST_END = 45
"""A shorter first or last exon may be an adapter or a tail that the aligner found a home for."""
_CLEAR_LEAD = 40.0
"""In nats. Aligners favour processed pseudogenes, where no short exon has to be clipped."""


@inlined
def take_locus(locus: Item, data: Bytes, at: int, contigs: Records) -> int:
    """Fill a locus from an aligned record, or return a fault."""
    record = decode(data, at)
    shape, contig = shape_of(cigar_of(data, record), locus.counts), contigs[record.transcript]
    if record.position >= contig.length:
        return OUTSIDE
    locus.record, locus.reverse, locus.read_length = at, record.flag & REVERSE != 0, shape.whole
    locus.start = contig.start + record.position
    locus.stop = contig.start + min(record.position + max(shape.span, 1), contig.length)
    if contig.transcript == UNMATCHED:  # Reads on contigs that the FASTA lacks share one place.
        locus.start, locus.stop = contig.start, contig.start + 1
    set_clips(locus, shape.left_clip, shape.right_clip)
    edits = integer_tag(data, record, NM)[1]
    locus.counts[MISMATCHES] = min(max(edits - shape.gap_bases, 0), shape.whole)
    locus.gain = (locus.last - locus.first) * USUAL_PRICES[UNEXPLAINED] - usual_cost(locus.counts)
    return fault_of(record, shape)


@subroutine
def find_segments(cigar: Cigar, locus: Item, segments: Records) -> int:
    """Fill `segments` with those that can be trusted, and count them."""
    at, in_read, count = locus.start + 0, 0, 0
    segments[0].start = at
    segments[0].first = locus.read_length - locus.last if locus.reverse else locus.first
    last = segments[0].first + locus.last - locus.first
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        if operation == SKIP and count + 1 < len(segments):
            segments[count].stop, segments[count].last = min(at, locus.stop), in_read
            count += count > 0 or in_read - segments[0].first >= _SHORTEST_END
            segments[count].start, segments[count].first = at + size, in_read
        in_read += size * (operation not in (DELETION, SKIP, PAD))
        at += size * (operation not in (INSERTION, SOFT_CLIP, HARD_CLIP, PAD))
    segments[count].stop, segments[count].last = locus.stop, last
    return count + (count == 0 or last - segments[count].first >= _SHORTEST_END)


@subroutine
def find_candidates(index: ExonIndex, segments: Records, found: Ints) -> int:
    """Fill `found` with the exons of each transcript that overlaps enough, one after another."""
    count = 0
    for segment in segments:
        if segment.start < segment.stop:
            count += find_exons(index, segment.start, segment.stop, found[count:])
    for number in range(count):
        found[number] |= index.exons[found[number]].chain << 32
    sort_keys(found[:count])
    kept = chain_start = overlap = 0
    for number in range(count):
        chain, listed = found[number] >> 32, found[number] & 0xFFFFFFFF
        is_last = number + 1 == count or found[number + 1] >> 32 != chain
        if kept == chain_start or found[kept - 1] != listed:
            exon, found[kept] = index.exons[listed], listed
            kept += 1
            for segment in segments:
                if overlap >= LEAST_OVERLAP:
                    break
                shared = min(segment.stop, exon.start + exon.size) - max(segment.start, exon.start)
                overlap += max(shared, 0)
        if is_last:
            kept = kept if overlap >= LEAST_OVERLAP else chain_start
            chain_start, overlap = kept, 0
    return kept


@inlined
def is_outdone(locus: Item, loci: Records) -> bool:
    """A gene has the benefit of the doubt against an unannotated locus of the same bases."""
    for other in loci:
        overlap = min(locus.last, other.last) - max(locus.first, other.first)
        compete = 2 * overlap >= min(locus.last - locus.first, other.last - other.first)
        if compete and other.is_annotated != locus.is_annotated:
            lead = other.gain - locus.gain
            if lead > _CLEAR_LEAD if locus.is_annotated else lead >= -_CLEAR_LEAD:
                return True
    return False
