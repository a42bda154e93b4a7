"""Long reads in BAM records: telling them from short ones, and taking their alignments."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Item, edges_of
from bitseq_vb.formats.bam.batches import Batch, Groups
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    HARD_CLIP,
    INSERTION,
    PAIRED,
    QC_FAILED,
    REVERSE,
    SKIP,
    SOFT_CLIP,
    UNMAPPED,
    Cigar,
    Record,
    cigar_of,
    decode,
    integer_tag,
    tag_key,
)
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.hits import (
    FINE,
    MALFORMED,
    OUTSIDE,
    READ_TOO_LONG,
    SHARED_NAME,
    TOO_MANY,
    WITHOUT_SEQUENCE,
    Targets,
    as_sequenced,
    listed_alternatives,
    survey,
)
from bitseq_vb.placement.long.alignments import (
    LongOutput,
    LongScratch,
    Source,
    count_all,
    set_clips,
    set_read,
)
from bitseq_vb.placement.long.errors import LONGEST_GAP, SPANS
from bitseq_vb.placement.long.parts import add_long_read
from bitseq_vb.placement.long.records import (
    DELETION_SPANS,
    DELETIONS,
    INSERTION_SPANS,
    INSERTIONS,
    MISMATCHES,
    UNEXPLAINED,
)
from bitseq_vb.placement.scoring import Read, measure, operation_of
from bitseq_vb.runtime.bits import load_u16, widen
from bitseq_vb.runtime.jit import inlined, kernel

LONGEST_SHORT_READ = 310
"""No Illumina read is longer. This chooses how a read is scored, and not the protocol."""

NM = tag_key("NM")
# By CIGAR operation: whether it uses up bases of the read, and of the target.
_IN_READ, _IN_TARGET, _VALID = 0b110010011, 0b110001101, 0b111111111


class Shape(NamedTuple):
    """What a CIGAR adds up to."""

    left_clip: int
    right_clip: int
    stored: int
    whole: int
    span: int
    gap_bases: int
    spliced: bool
    valid: bool


def split_by_length(
    batch: Batch, groups: Groups, all_long: bool
) -> list[tuple[Batch, Groups] | None]:
    """The short reads and the long ones, if any. `all_long` says that length need not be asked."""
    is_long = np.zeros(len(groups.names), np.bool_)
    count = _mark_long_reads(batch, groups.edges, -1 if all_long else LONGEST_SHORT_READ, is_long)
    if count in (0, len(is_long)):
        return [None, (batch, groups)] if count else [(batch, groups), None]
    sizes = np.diff(groups.edges)
    return [
        (
            Batch(batch.data, batch.records[np.repeat(chosen, sizes)]),
            Groups(groups.names[chosen], edges_of(sizes[chosen])),
        )
        for chosen in (~is_long, is_long)
    ]


@kernel
def _mark_long_reads(batch: Batch, edges: Ints, longest_short: int, is_long: Bools) -> int:
    """Reads with hits in bwa's XA tag count as short, since only that kernel reads the tag."""
    data, count = batch.data, 0
    for number in range(len(is_long)):
        if load_u16(data, batch.records[edges[number]] + 18) & PAIRED:
            continue
        group, longest = batch.records[edges[number] : edges[number + 1]], 0
        for at in group:
            longest = max(longest, decode(data, at).read_length)
        if not longest:  # No record has the bases.
            for at in group:
                record = decode(data, at)
                if record.tags_at <= record.stop:
                    longest = max(longest, measure(cigar_of(data, record)).whole)
        if longest <= longest_short:
            continue
        is_long[number] = True
        for at in group:
            record = decode(data, at)
            if record.flag & PAIRED or listed_alternatives(data, record)[1]:
                is_long[number] = False
        count += is_long[number]
    return count


@kernel
def score_long_reads(
    batch: Batch,
    groups: Groups,
    targets: Targets,
    source: Source,
    scratch: LongScratch,
    output: LongOutput,
) -> tuple[int, int, int]:
    """Fill `output`. Returns the names done, any fault, and the header entry that it concerns."""
    data, tally = batch.data, output.tally[0]
    for number, name in enumerate(groups.names):
        group = batch.records[groups.edges[number] : groups.edges[number + 1]]
        if len(group) > MOST_ALIGNMENTS_PER_FRAGMENT:
            return number, TOO_MANY, 0
        is_whole, flags, fullest, _ = survey(data, group, len(targets.entries))
        if not is_whole:
            return number, MALFORMED, 0
        tally.shared_names += flags & SHARED_NAME != 0
        if flags & QC_FAILED:
            tally.qc_failed += 1
            continue
        read, count, spliced = as_sequenced(data, fullest, targets), 0, 0
        # Comparing bases is most of the work, so NM stands in for it once it has proved right.
        has_true_edits = False
        for index in range(-1, len(group)):
            at = fullest if index < 0 else group[index]
            record = decode(data, at)
            if not is_aligned(record) or (index >= 0 and at == fullest):
                continue
            alignment = scratch.alignments[count]
            cigar = cigar_of(data, record)
            shape = shape_of(cigar, alignment.counts)
            fault = _take(alignment, record, cigar, shape, read, targets)
            if fault:
                return number, fault, record.transcript
            has_edits, edits = integer_tag(data, record, NM)
            mismatches = max(edits - shape.gap_bases, 0)
            spliced += shape.spliced
            if has_edits and not shape.spliced and (has_true_edits or alignment.bases_at == ABSENT):
                alignment.counts[MISMATCHES] = mismatches
            else:
                count_all(source, alignment, alignment.counts)
                has_true_edits |= index < 0 and alignment.counts[MISMATCHES] == mismatches
            count += 1
        tally.spliced += 0 < spliced == count
        add_long_read(name, count, source, scratch, output)
    return len(groups.names), FINE, 0


@inlined
def is_aligned(record: Record) -> bool:
    is_placed = min(record.transcript, record.position) >= 0 and record.operations > 0
    return is_placed and not record.flag & UNMAPPED


@inlined
def _take(
    alignment: Item, record: Record, cigar: Cigar, shape: Shape, fullest: Read, targets: Targets
) -> int:
    """Fill in all but the counts, or return a fault."""
    target = targets.entries[record.transcript]
    fault = fault_of(record, shape)
    if fault:
        return fault
    if target.start == NO_SEQUENCE:
        return WITHOUT_SEQUENCE
    if record.position >= target.length:
        return OUTSIDE
    alignment.transcript, alignment.reverse = target.transcript, record.flag & REVERSE != 0
    alignment.start = record.position
    alignment.stop = min(record.position + max(shape.span, 1), target.length)
    alignment.leeway[0] = alignment.leeway[1] = LONGEST_READ
    alignment.unspliced.window, alignment.record = ABSENT, record.cigar_at
    set_read(alignment, bases_for(record, shape.whole, fullest), cigar, shape.whole)
    set_clips(alignment, shape.left_clip, shape.right_clip)
    return FINE


@inlined
def fault_of(record: Record, shape: Shape) -> int:
    if not shape.valid or record.read_length not in (0, shape.stored):
        return MALFORMED
    return READ_TOO_LONG if shape.whole > LONGEST_READ else FINE


@inlined
def bases_for(record: Record, whole: int, fullest: Read) -> Read:
    """The whole read if any record has it, along the record's target."""
    if fullest.length == whole and fullest.bases_at != ABSENT:
        flipped = fullest.flipped != (record.flag & REVERSE != 0)
        return Read(fullest.bases_at, widen(ABSENT), fullest.length, flipped, False)
    if record.read_length:
        return Read(2 * record.bases_at, widen(ABSENT), record.read_length, False, True)
    return Read(widen(ABSENT), widen(ABSENT), whole, False, False)


@inlined
def shape_of(cigar: Cigar, counts: Ints) -> Shape:
    """Also fills in the counts of gaps. It avoids branches, which would often be mispredicted."""
    in_read = span = insertions = inserted = deletions = deleted = kinds = 0
    insertion_spans = deletion_spans = hard = 0
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        is_insertion, is_deletion = widen(operation == INSERTION), widen(operation == DELETION)
        gap_span = SPANS[min(size, LONGEST_GAP)]
        kinds, hard = kinds | 1 << operation, hard + size * (operation == HARD_CLIP)
        in_read += size * (_IN_READ >> operation & 1)
        span += size * (_IN_TARGET >> operation & 1)
        insertions, inserted = insertions + is_insertion, inserted + size * is_insertion
        deletions, deleted = deletions + is_deletion, deleted + size * is_deletion
        insertion_spans += gap_span * is_insertion
        deletion_spans += gap_span * is_deletion
    counts[UNEXPLAINED] = inserted
    counts[INSERTIONS], counts[INSERTION_SPANS] = insertions, insertion_spans
    counts[DELETIONS], counts[DELETION_SPANS] = deletions, deletion_spans
    left, hard_left, skipped = _clip(cigar, 0, 1, cigar.operations)
    right, hard_right, _ = _clip(cigar, cigar.operations - 1, -1, cigar.operations - skipped)
    spliced, valid = kinds >> SKIP & 1 != 0, kinds & ~_VALID == 0 and hard == hard_left + hard_right
    return Shape(left, right, in_read, in_read + hard, span, inserted + deleted, spliced, valid)


@inlined
def _clip(cigar: Cigar, first: int, step: int, most: int) -> tuple[int, int, int]:
    """The bases clipped at one end, those of them that are hard-clipped, and their operations."""
    clipped = hard = count = 0
    while count < most:
        operation, size = operation_of(cigar, first + step * count)
        if operation not in (SOFT_CLIP, HARD_CLIP):
            break
        clipped, hard, count = clipped + size, hard + size * (operation == HARD_CLIP), count + 1
    return clipped, hard, count
