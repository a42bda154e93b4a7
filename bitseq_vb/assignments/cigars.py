"""From a placement back to its reads' alignments, of which it kept only the outer edges.

The aligner's own record is taken where it is that placement. Any other read is fitted afresh.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.assignments.coordinates import (
    Coordinates,
    append_operation,
    covers_reference,
    follows_exons,
    position_of,
    project,
)
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    HARD_CLIP,
    INSERTION,
    MATCH,
    REVERSE,
    SOFT_CLIP,
    cigar_of,
    decode,
    mate_of,
)
from bitseq_vb.formats.bases import (
    BASES_PER_WORD,
    NO_SEQUENCE,
    Sequences,
    first_bases,
    load_bases,
)
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.hits import survey
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.extension import MOST_GAPS, Span, fit_read
from bitseq_vb.placement.hits import HIGHEST_COST
from bitseq_vb.placement.long.bam import is_aligned
from bitseq_vb.placement.placements import INWARD, LONGEST_FRAGMENT, MATCHING, SINGLE
from bitseq_vb.placement.scoring import (
    RANDOM_BASE,
    Read,
    measure,
    on_strand,
    operation_of,
    read_bases,
)
from bitseq_vb.runtime.bits import count_ones, widen
from bitseq_vb.runtime.jit import inlined, subroutine

MATE = np.dtype(
    [
        ("source", np.int64),  # The record that has its bases, or ABSENT if it is not placed.
        *((name, np.int64) for name in ("position", "span", "operations", "reverse")),
    ]
)
"""How a read lies on the references."""

_LEFT, _RIGHT = 1, 2
_LEAST_MATCHING = 0.7
_ANY_REFERENCE = 1 << 31


class Reference(NamedTuple):
    coordinates: Coordinates
    sequences: Sequences
    transcripts: int
    records_on_genome: bool
    """Whether the kept records are aligned to contigs, and not to targets."""
    long_reads: bool


class Room(NamedTuple):
    """One thread's scratch space. The pages that stay unused cost nothing."""

    mates: Records
    cigars: Ints
    """A row for each mate, and a spare one."""
    group: Ints
    gaps: Ints

    @classmethod
    def empty(cls) -> "Room":
        return cls(
            np.empty(2, MATE),
            np.empty((3, 2 * LONGEST_READ), np.int64),
            np.empty(2 * MOST_ALIGNMENTS_PER_FRAGMENT, np.int64),
            np.empty((2 * MOST_GAPS, 2), np.int64),
        )


class _Wanted(NamedTuple):
    """What a placement says of one of its reads."""

    mate: int
    reverse: bool
    edges: int
    """The placement's edges that are the read's: _LEFT, _RIGHT or both."""
    target: int
    start: int
    stop: int


@inlined
def align_mates(
    data: Bytes, group: Ints, placement: Item, reference: Reference, room: Room
) -> None:
    """Fill the room's mates and CIGARs, given the fragment's records.

    A placement does not say which of two mates on one strand comes first, nor which way round a
    transcript of unknown strand was read. So if the reads fit badly, the other way is tried.
    """
    _, _, first, second = survey(data, group, widen(_ANY_REFERENCE))
    layout, start, lowest = placement.kind >> 1, widen(placement.start), 0
    column, target = widen(placement.column), widen(placement.target)
    own = column if column < reference.transcripts else target
    edges = reference.coordinates.edges
    exons = reference.coordinates.exons[edges[own] : edges[own + 1]]
    for attempt in range(3):  # The third goes back to the first.
        is_other, cost, bases = attempt == 1, 0, 0
        for mate in range(2):
            fullest, shown = second if mate else first, widen(_LEFT | _RIGHT)
            reverse = (placement.kind & 1 != 0) != (mate == 1 and layout != MATCHING)
            if layout == SINGLE:
                is_placed = min(first, second) == ABSENT or (
                    (reverse == placement.reverse) != is_other
                )
                fullest, reverse = fullest if is_placed else ABSENT, placement.reverse
            elif layout == MATCHING:
                shown = _LEFT if (mate == 0) != is_other else _RIGHT
            else:
                reverse = reverse != is_other
                shown = _RIGHT if reverse == (layout == INWARD) else _LEFT
            room.mates[mate].source = fullest
            if fullest != ABSENT:
                wanted = _Wanted(mate, reverse, shown, target, start, start + placement.length)
                cost += _align(data, group, wanted, exons, reference, room)
                bases += decode(data, fullest).read_length
        if cost < lowest if is_other else layout != MATCHING and _fits_well(cost, bases):
            return
        lowest = cost


@inlined
def _fits_well(cost: int, bases: int) -> bool:
    return 4 * cost <= bases * RANDOM_BASE


@subroutine
def _align(
    data: Bytes, group: Ints, wanted: _Wanted, exons: Records, reference: Reference, room: Room
) -> int:
    """Fill one mate, whose source is its fullest record. Returns the cost of any fresh fit."""
    mate, into, spare = room.mates[wanted.mate], room.cigars[wanted.mate], room.cigars[2]
    read = on_strand(read_of(data, decode(data, mate.source)), wanted.reverse)
    sequences = reference.sequences
    span = Span(sequences.packed, sequences.starts[wanted.target], sequences.lengths[wanted.target])
    can_fit = read.length > 0 and span.origin != NO_SEQUENCE
    at, distance = _nearest_record(data, group, wanted, exons, reference)
    cost, on_genome = 0, False
    if at != ABSENT and can_fit and not reference.long_reads:
        at = at if _is_placement(data, at, distance, wanted, exons, reference) else ABSENT

    if at == ABSENT:
        cost, start, count = _fit(data, read, span, wanted, room.gaps, spare)
    else:
        record, on_genome = decode(data, at), reference.records_on_genome
        cigar, start, count = cigar_of(data, record), record.position, 0
        extent, words = measure(cigar), into if on_genome else spare
        if read.length not in (extent.whole, extent.stored):
            mate.source = at
        for index in range(cigar.operations):
            operation, size = operation_of(cigar, index)
            is_known = operation == HARD_CLIP and read.length == extent.whole
            count = append_operation(words, count, SOFT_CLIP if is_known else operation, size)
    if on_genome:
        record = decode(data, at)
        mate.operations, mate.reverse = count, record.flag & REVERSE != 0
        mate.position = reference.coordinates.origins[record.transcript] + start
    else:
        mate.operations, mate.position, turned = project(exons, start, spare[:count], into)
        mate.reverse = wanted.reverse != turned
    mate.span = 0
    for word in into[: mate.operations]:
        mate.span += (word >> 4) * covers_reference(word & 15)
    return cost


@inlined
def _nearest_record(
    data: Bytes, group: Ints, wanted: _Wanted, exons: Records, reference: Reference
) -> tuple[int, int]:
    """Of the read's records that overlap the placement, the nearest to its edges, and how near."""
    start, stop, reverse, edges = wanted.start, wanted.stop, wanted.reverse, wanted.edges
    is_endless, limit = stop - start == LONGEST_FRAGMENT, reference.sequences.lengths[wanted.target]
    if reference.records_on_genome:
        one, other = position_of(exons, start), position_of(exons, stop - 1)
        start, stop, limit = min(one, other), max(one, other) + 1, 1 << 62
        if exons[0].strand < 0:
            reverse, edges = not reverse, edges >> 1 | edges << 1 & _RIGHT
    nearest, least = ABSENT, 1 << 62
    for at in group:
        record = decode(data, at)
        is_alike = mate_of(record) == wanted.mate and (record.flag & REVERSE != 0) == reverse
        if not is_alike or not is_aligned(record):
            continue
        if not reference.records_on_genome and record.transcript != wanted.target:
            continue
        left, cigar = record.position, cigar_of(data, record)
        if reference.records_on_genome:
            left += reference.coordinates.origins[record.transcript]
        right = left
        for index in range(cigar.operations):
            operation, size = operation_of(cigar, index)
            right = min(right + size * covers_reference(operation), limit)
        distance = abs(left - start) * (edges & _LEFT) + abs(right - stop) * (edges >> 1)
        if (is_endless or (left < stop and start < right)) and distance < least:
            nearest, least = at, distance
    return nearest, least


@inlined
def _is_placement(
    data: Bytes, at: int, distance: int, wanted: _Wanted, exons: Records, reference: Reference
) -> bool:
    """An aligner to the genome knew no transcript, and may have clipped or spliced otherwise."""
    record = decode(data, at)
    distance *= wanted.stop - wanted.start < LONGEST_FRAGMENT
    if not reference.records_on_genome:
        return distance == 0
    cigar = cigar_of(data, record)
    position = reference.coordinates.origins[record.transcript] + record.position
    return distance < measure(cigar).whole and follows_exons(cigar, position, exons)


@inlined
def _fit(
    data: Bytes, read: Read, span: Span, wanted: _Wanted, gaps: Ints, words: Ints
) -> tuple[int, int, int]:
    """Fill `words` with the best alignment from the read's edge. Gives its cost, start and size.

    The read may have been clipped or trimmed at that edge, by any number of bases.
    """
    start, stop = max(wanted.start, 0), min(wanted.stop, span.length)
    from_left = wanted.edges & _LEFT != 0
    first = start if from_left else 0
    last = stop if wanted.edges & _RIGHT else span.length
    inside = Span(span.packed, span.origin + first, last - first)
    size = min(BASES_PER_WORD, stop - start, read.length)
    lowest, position, count = HIGHEST_COST, start, 0
    has_bases = size > 0 and span.origin != NO_SEQUENCE
    depths = min(stop - start, read.length) - size + 1 if has_bases else 0
    # A word of bases at the edge anchors the read. If it holds a gap, words further in are tried.
    for depth in range(0, depths, BASES_PER_WORD):
        in_target = depth if from_left else inside.length - depth - size
        expected = load_bases(span.packed, inside.origin + in_target)
        for skipped in range(read.length - size + 1):
            if (skipped - depth) * RANDOM_BASE >= lowest:
                break
            in_read = skipped if from_left else read.length - skipped - size
            alike = count_ones(first_bases(read_bases(data, read, in_read, size) & expected, size))
            if skipped + depth and alike < _LEAST_MATCHING * size:
                continue
            anchor = in_read if from_left else in_read + size - 1
            fit, gap_count = fit_read(data, read, inside, in_target - in_read, anchor, gaps)
            if fit.cost < lowest and fit.left_clip + fit.right_clip < read.length:
                lowest, position = fit.cost, first + fit.start
                count = _spell(fit.left_clip, read.length - fit.right_clip, gaps[:gap_count], words)
                count = append_operation(words, count, SOFT_CLIP, fit.right_clip)
        if _fits_well(lowest, read.length):
            break
    if count == 0:  # There are no bases to compare.
        size = max(min(read.length, stop - start) if read.length else stop - start, 1)
        position, clipped = start if from_left else stop - size, read.length - size
        count = append_operation(words, count, SOFT_CLIP, 0 if from_left else clipped)
        count = append_operation(words, count, MATCH, size)
        count = append_operation(words, count, SOFT_CLIP, clipped if from_left else 0)
    return lowest, position, count


@inlined
def _spell(first: int, last: int, gaps: Ints, words: Ints) -> int:
    """The CIGAR of a read up to its `last` aligned base. `gaps` are in any order, and used up."""
    count, at = append_operation(words, widen(0), SOFT_CLIP, first), first
    for _ in range(len(gaps)):
        own = 0
        for index in range(len(gaps)):
            own = (
                index if (gaps[index, 0], -gaps[index, 1]) < (gaps[own, 0], -gaps[own, 1]) else own
            )
        base, size, gaps[own, 0] = gaps[own, 0], gaps[own, 1], LONGEST_READ + 1
        count = append_operation(words, count, MATCH, base - at)
        count = append_operation(words, count, DELETION if size > 0 else INSERTION, abs(size))
        at = max(at, base) + max(-size, 0)
    return append_operation(words, count, MATCH, last - at)
