"""The kernel that takes long reads from their alignments to a genome."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Item, Records
from bitseq_vb.formats.bam.batches import Batch, Groups
from bitseq_vb.formats.bam.records import ABSENT, HARD_CLIP, QC_FAILED, Cigar, cigar_of, decode
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.hits import FINE, MALFORMED, SHARED_NAME, TOO_MANY, survey
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.long.alignments import (
    LongOutput,
    LongScratch,
    Source,
    count_all,
    set_clips,
    set_read,
)
from bitseq_vb.placement.long.bam import bases_for, is_aligned
from bitseq_vb.placement.long.loci import (
    LOCUS,
    SEGMENT,
    find_candidates,
    find_segments,
    is_outdone,
    take_locus,
)
from bitseq_vb.placement.long.parts import add_long_read
from bitseq_vb.placement.long.projection import Aligned, Canvas, project, write_cigar
from bitseq_vb.placement.long.realignment import new_table
from bitseq_vb.placement.long.records import COUNTS, UNEXPLAINED
from bitseq_vb.placement.placements import LONGEST_FRAGMENT
from bitseq_vb.placement.scoring import Read, on_strand, operation_of
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.targets.genome.exon_index import ExonIndex
from bitseq_vb.targets.genome.reference import WINDOW_BITS

_MOST_LOCI = 10_000
_CIGAR_WORDS = 32 * LONGEST_READ
_ON_EXONS, _SPLICED, _AT_JUNCTION = 1, 2, 4
"""Signs of whether the annotation fits the alignments."""
_FRAYED = 15
"""An alignment that stops this near a transcript's end, or a junction, has reached it."""


class Places(NamedTuple):
    """What the kernel needs of the header and of the genome."""

    contigs: Records
    exon_index: ExonIndex
    first_window: int


class LongRoom(NamedTuple):
    """One thread's scratch space. The pages that stay unused cost nothing."""

    loci: Records
    segments: Records
    found: Ints
    words: Ints
    """The CIGARs of a read's alignments to transcripts."""
    canvas: Canvas

    @classmethod
    def empty(cls) -> "LongRoom":
        return cls(
            np.empty(_MOST_LOCI, LOCUS),
            np.empty(_MOST_LOCI, SEGMENT),
            np.empty(MOST_ALIGNMENTS_PER_FRAGMENT, np.int64),
            np.empty(_CIGAR_WORDS, np.uint32),
            Canvas(np.empty(LONGEST_READ, np.int32), np.empty((4096, 2), np.int64), new_table()),
        )


@kernel
def project_long_reads(
    batch: Batch,
    groups: Groups,
    places: Places,
    source: Source,
    room: LongRoom,
    scratch: LongScratch,
    output: LongOutput,
) -> tuple[int, int, int]:
    """Fill `output`, until a fault or until it has no more room. `source` has the room's CIGARs.

    Returns the names done, the fault, and the header entry that it concerns.
    """
    data, tally = batch.data, output.tally[0]
    for number, name in enumerate(groups.names):
        group = batch.records[groups.edges[number] : groups.edges[number + 1]]
        is_whole, flags, fullest, _ = survey(data, group, len(places.contigs))
        if not is_whole or len(group) > len(room.loci):
            return number, TOO_MANY if is_whole else MALFORMED, 0
        tally.shared_names += flags & SHARED_NAME != 0
        if flags & QC_FAILED:
            tally.qc_failed += 1
            continue
        loci = 0
        for at in group:
            if is_aligned(decode(data, at)):
                locus, loci = room.loci[loci], loci + 1
                fault = take_locus(locus, data, at, places.contigs)
                if fault:
                    return number, fault, decode(data, at).transcript
                cigar = cigar_of(data, decode(data, at))
                segments = room.segments[: find_segments(cigar, locus, room.segments)]
                locus.is_annotated = find_candidates(places.exon_index, segments, room.found) > 0

        read, count, signs = read_of(data, decode(data, fullest)), widen(0), 0
        for locus in room.loci[:loci]:
            if count != ABSENT and not is_outdone(locus, room.loci[:loci]):
                count, more = _align(locus, read, places, source, room, scratch.alignments, count)
                signs |= more
        if count == ABSENT:
            return number, TOO_MANY, 0
        if output.sizes[1] + 2 * count > len(output.hits):
            return number, FINE, 0
        add_long_read(name, count, source, scratch, output)
        tally.on_transcripts += signs & _ON_EXONS != 0
        tally.spliced += signs & _SPLICED != 0
        tally.spliced_on_exons += signs & (_ON_EXONS | _SPLICED) == _ON_EXONS | _SPLICED
        tally.at_known_junctions += signs & _AT_JUNCTION != 0
    return len(groups.names), FINE, 0


@inlined
def _align(
    locus: Item,
    fullest: Read,
    places: Places,
    source: Source,
    room: LongRoom,
    alignments: Records,
    count: int,
) -> tuple[int, int]:
    """Add a locus's alignments to the first `count`. Returns their number or ABSENT, and signs."""
    record, exons = decode(source.data, locus.record), places.exon_index.exons
    cigar, read = cigar_of(source.data, record), bases_for(record, locus.read_length, fullest)
    segments = room.segments[: find_segments(cigar, locus, room.segments)]
    found = room.found[: find_candidates(places.exon_index, segments, room.found)]
    aligned, before, first = Aligned(cigar, locus.start, read.hard_clipped), count, 0
    signs = _ON_EXONS * (len(found) > 0) | _SPLICED * (len(segments) > 1)
    for last, listed in enumerate(found):
        exon = exons[listed]
        for segment in segments[1:]:
            signs |= _AT_JUNCTION * (abs(segment.start - exon.start) <= _FRAYED)
        if last + 1 < len(found) and exons[found[last + 1]].chain == exon.chain:
            continue
        word = (
            alignments[count - 1].cigar_at // 4 + alignments[count - 1].operations if count else 0
        )
        if count + 1 >= len(alignments) or word + 3 * read.length + 8 > len(room.words):
            return ABSENT, signs
        alignment, chosen, first = alignments[count], found[first : last + 1], last + 1
        if _project(alignment, locus, read, aligned, exons, chosen, source, room, word):
            _note_genome(alignment, locus, segments, exon, places.first_window, source)
            count += 1
    if count == before and count + 1 < len(alignments):
        _place_on_genome(alignments, count, locus, len(segments) > 1, places.first_window)
        count += 1
    return count, signs


@subroutine
def _project(
    alignment: Item,
    locus: Item,
    read: Read,
    aligned: Aligned,
    exons: Records,
    chosen: Ints,
    source: Source,
    room: LongRoom,
    word: int,
) -> bool:
    """Fill in the alignment to the transcript of the `chosen` exons, with its CIGAR at `word`."""
    exon, sequences = exons[chosen[0]], source.sequences
    target = Span(sequences.packed, sequences.starts[exon.target], sequences.lengths[exon.target])
    own = on_strand(read, exon.reverse)
    projected = project(source.data, own, aligned, exons, chosen, target, room.canvas)
    if projected.first == ABSENT:
        return False
    hidden = 0
    if read.hard_clipped:
        kind, size = operation_of(aligned.cigar, (aligned.cigar.operations - 1) * exon.reverse)
        hidden = size * (kind == HARD_CLIP)
    operations = write_cigar(room.canvas.places, projected, hidden, room.words[word:])
    alignment.transcript, alignment.reverse = exon.target, locus.reverse != exon.reverse
    alignment.start, alignment.stop = projected.start, projected.stop
    set_read(alignment, own, Cigar(source.cigars, 4 * word, operations), locus.read_length)
    set_clips(alignment, hidden + projected.first, locus.read_length - hidden - projected.last - 1)
    count_all(source, alignment, alignment.counts)
    return True


@inlined
def _note_genome(
    alignment: Item, locus: Item, segments: Records, exon: Item, first_window: int, source: Source
) -> None:
    """Fill in what only the genome shows of the bases beyond an alignment to a transcript."""
    first, last = alignment.first, alignment.last
    if locus.reverse:
        first, last = locus.read_length - last, locus.read_length - first
    left = right = widen(LONGEST_READ)
    for number in range(1, len(segments)):
        junction = segments[number].first
        left = first - junction + _FRAYED if junction <= first + _FRAYED else left
        right = min(right, junction - last + _FRAYED) if junction >= last - _FRAYED else right
    alignment.leeway[widen(exon.reverse)], alignment.leeway[1 - exon.reverse] = left, right
    alignment.record, alignment.unspliced.window = locus.record, ABSENT
    if len(segments) == 1:
        _set_unspliced(alignment, locus, first_window)
        left, right = max(first - segments[0].first, 0), max(segments[0].last - last, 0)
        flank_5, flank_3 = (right, left) if exon.reverse else (left, right)
        alignment.unspliced.intronic = (
            flank_5 * (alignment.start > _FRAYED)
            + flank_3 * (source.sequences.lengths[exon.target] - alignment.stop > _FRAYED)
            + max(alignment.counts[UNEXPLAINED] - locus.counts[UNEXPLAINED], 0)
        )


@inlined
def _place_on_genome(
    alignments: Records, count: int, locus: Item, is_spliced: bool, first_window: int
) -> None:
    alignment, earlier = alignments[count], alignments[max(count - 1, 0)]
    alignment.cigar_at = earlier.cigar_at + 4 * earlier.operations if count else 0
    alignment.operations, alignment.bases_at, alignment.stored = 0, ABSENT, 0
    alignment.first, alignment.last, alignment.record = locus.first, locus.last, locus.record
    alignment.read_length, alignment.leeway[0], alignment.leeway[1] = locus.read_length, 0, 0
    for kind in range(COUNTS):
        alignment.counts[kind] = locus.counts[kind]
    _set_unspliced(alignment, locus, first_window)
    unspliced = alignment.unspliced
    alignment.transcript, alignment.reverse = unspliced.window, unspliced.reverse
    alignment.start, alignment.stop = unspliced.start, unspliced.stop
    unspliced.window = ABSENT if is_spliced else unspliced.window


@inlined
def _set_unspliced(alignment: Item, locus: Item, first_window: int) -> None:
    unspliced, window = alignment.unspliced, locus.start >> WINDOW_BITS
    unspliced.window, unspliced.reverse = first_window + window, locus.reverse
    unspliced.start = locus.start - (window << WINDOW_BITS)
    unspliced.stop = unspliced.start + min(locus.stop - locus.start, LONGEST_FRAGMENT)
