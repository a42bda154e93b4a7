"""Where a fragment's reads lie on the genome. Each alignment is anchored at its longest block."""

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.alternatives import parse_alternative
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    DIFFERENT,
    EQUAL,
    HARD_CLIP,
    INSERTION,
    MATCH,
    REVERSE,
    SKIP,
    SOFT_CLIP,
    SUPPLEMENTARY,
    Cigar,
    cigar_of,
    decode,
    mate_of,
)
from bitseq_vb.formats.names import UNMATCHED
from bitseq_vb.limits import LONGEST_READ
from bitseq_vb.placement.alignments.hits import (
    FINE,
    MALFORMED,
    OUTSIDE,
    READ_TOO_LONG,
    TOO_MANY,
    UNKNOWN_ALTERNATIVE,
    Targets,
    listed_alternatives,
)
from bitseq_vb.placement.long.bam import is_aligned
from bitseq_vb.placement.scoring import measure, operation_of
from bitseq_vb.runtime.jit import pasted, subroutine

ANCHOR = np.dtype(
    [
        # The whole alignment and its longest block, with the contigs laid end to end.
        *((name, np.int64) for name in ("start", "stop", "block_start", "block_stop")),
        ("record", np.int64),
        ("edits", np.int64),  # Those that an XA tag lists; ABSENT for the record's own alignment.
        ("read_length", np.int64),
        ("stored_length", np.int64),  # Without the hard clips.
        ("before_block", np.int64),  # Bases of the whole read,
        ("hard_clip", np.int64),  # of which this many are not stored.
        ("candidates", np.int64),  # Where its exons stop in the fragment's list of them.
        ("mate", np.int64),
        ("entry", np.int64),  # Of the header.
        ("reverse", np.bool_),
        ("spliced", np.bool_),
    ],
    align=True,
)


@pasted
def find_anchors(
    data: Bytes, group: Ints, contigs: Targets, anchors: Records, cigar: Bytes
) -> tuple[int, int, int]:
    """Fill `anchors`. Returns their number, any fault, and the header entry that it concerns."""
    count = 0
    for at in group:
        record = decode(data, at)
        # A supplementary record is another part of the read, not another place for it.
        if not is_aligned(record) or record.flag & SUPPLEMENTARY:
            continue
        entry, position, reverse = record.transcript, record.position, record.flag & REVERSE != 0
        own, edits = cigar_of(data, record), ABSENT
        listed, stop = listed_alternatives(data, record)
        while True:
            if count == len(anchors):
                return 0, TOO_MANY, 0
            anchor = anchors[count]
            anchor.record, anchor.edits, anchor.entry = at, edits, entry
            anchor.mate, anchor.reverse = mate_of(record), reverse
            fault = _anchor(anchor, own, contigs.entries[entry], position)
            if edits == ABSENT and record.read_length not in (0, anchor.stored_length):
                fault = fault or MALFORMED
            if fault:
                return 0, fault, entry
            count += anchor.block_start < anchor.block_stop
            if listed >= stop:
                break
            other = parse_alternative(data, listed, stop, contigs.names, cigar)
            if other.transcript == ABSENT:
                return 0, UNKNOWN_ALTERNATIVE, 0
            entry, position, reverse = other.transcript, other.position, other.reverse
            own, edits, listed = Cigar(cigar, 0, other.operations), other.edits, other.stop
    return count, FINE, 0


@subroutine
def _anchor(anchor: Item, cigar: Cigar, contig: Item, position: int) -> int:
    extent = measure(cigar)
    anchor.read_length, anchor.stored_length = extent.whole, extent.stored
    anchor.spliced = extent.spliced
    if not extent.valid:
        return MALFORMED
    if extent.whole > LONGEST_READ:
        return READ_TOO_LONG
    if not 0 <= position < contig.length:
        return OUTSIDE
    at, in_read = position, 0
    block = longest = anchor.hard_clip = anchor.before_block = 0
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        is_match = operation in (MATCH, EQUAL, DIFFERENT)
        if is_match and size > longest:
            block, longest, anchor.before_block = at, size, in_read
        anchor.hard_clip += size * (operation == HARD_CLIP and index == 0)
        in_read += size * (is_match or operation in (INSERTION, SOFT_CLIP, HARD_CLIP))
        at += size * (is_match or operation in (DELETION, SKIP))
    if contig.transcript == UNMATCHED:  # Reads on contigs that the FASTA lacks share one place.
        position, block, longest, at = 0, 0, min(longest, 1), 1
    anchor.start, anchor.stop = contig.start + position, contig.start + at
    anchor.block_start = contig.start + min(block, contig.length - 1)
    anchor.block_stop = min(anchor.block_start + longest, contig.start + contig.length)
    return FINE
