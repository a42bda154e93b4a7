"""From a fragment's anchors to its hits, on transcripts and on the unspliced genome.

Every transcript with an exon at an anchor is a candidate, and the whole read is scored against it.
The CIGAR is not asked whether the two are compatible: aligners clip a short overhang or run it into
the intron, and those reads are the evidence about junctions.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import ABSENT, decode, integer_tag, tag_key
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.extension import Span, fit_read
from bitseq_vb.placement.fragments import Scratch
from bitseq_vb.placement.genome.anchors import ANCHOR
from bitseq_vb.placement.genome.bases import Reference, copy_matches
from bitseq_vb.placement.hits import HIGHEST_COST, Fragment, fill_hit, read_of_mate
from bitseq_vb.placement.placements import COST_UNIT, LONGEST_FRAGMENT
from bitseq_vb.placement.scoring import Alignment, Read, on_strand
from bitseq_vb.runtime.bits import PADDING, widen
from bitseq_vb.runtime.jit import inlined, pasted, subroutine
from bitseq_vb.targets.genome.exon_index import find_exons
from bitseq_vb.targets.genome.reference import WINDOW_BITS

TOO_MANY_HITS, DISCORDANT = -1, -2
_FARTHEST_UNSPLICED_MATE = 2_000
_LEAST_IN_GENE = 25
"""A read that runs past a gene's end may be the gene's if it has this many bases inside."""
_COST_PER_POINT, _POINTS_PER_EDIT = 2 * COST_UNIT, 5
"""Of alignment scores, for a locus whose bases we do not keep."""
_AS, _NM = tag_key("AS"), tag_key("NM")


class Room(NamedTuple):
    """One thread's scratch space."""

    anchors: Records
    candidates: Ints
    """The exons at each anchor, one anchor after another."""
    chosen: Ints
    """Those of one anchor that are scored."""
    mates: Bytes
    """For each target, a bit for each mate that proposes it. Zero between fragments."""
    bases: Bytes
    one: Ints

    @classmethod
    def empty(cls, targets: int) -> "Room":
        most = MOST_ALIGNMENTS_PER_FRAGMENT
        return cls(
            np.empty(most, ANCHOR),
            np.empty(most, np.int32),
            np.empty(most, np.int32),
            np.zeros(targets, np.uint8),
            np.empty(LONGEST_READ // 2 + PADDING, np.uint8),
            np.empty(1, np.int32),
        )


@pasted
def project(
    fragment: Fragment, count: int, reference: Reference, room: Room, scratch: Scratch
) -> int:
    """Fill the hits of the first `count` anchors, and count them; or say why not."""
    anchors, exons, hits = room.anchors[:count], reference.exon_index.exons, scratch.hits
    listed = all_mates = exonic_mates = 0
    for anchor in anchors:
        first = listed
        rest = room.candidates[first:]
        listed += find_exons(reference.exon_index, anchor.block_start, anchor.block_stop, rest)
        anchor.candidates = listed
        all_mates |= 1 << anchor.mate
        exonic_mates |= (listed > first) << anchor.mate
        for exon in room.candidates[first:listed]:
            room.mates[exons[exon].target] |= 1 << anchor.mate

    # Each anchor's hit on the genome comes first, and those on transcripts follow.
    hit_count, first = count, 0
    fits = listed + count < len(hits)
    for number in range(count * fits):
        anchor = anchors[number]
        kept = 0
        for exon in room.candidates[first : anchor.candidates]:
            # A transcript that one mate rules out is not worth scoring for the other.
            if room.mates[exons[exon].target] == all_mates:
                room.chosen[kept] = exon
                kept += 1
        window = _window(anchors, anchor)
        chosen = room.chosen[:kept]
        on_genome = Alignment(anchor.start, anchor.stop, ABSENT, 0, 0)
        if len(chosen):
            on_genome = _score(fragment, anchor, chosen, reference, room, scratch, hit_count)
            hit_count += len(chosen)
        _fill_genome_hit(hits[number], anchor, on_genome, window, reference.first_window)
        first = anchor.candidates
    for exon in room.candidates[:listed]:
        room.mates[exons[exon].target] = 0
    if not fits:
        return TOO_MANY_HITS

    _cost_unscored(fragment.data, anchors, hits[:hit_count])
    if hit_count == count == 2 and all_mates == 3 and _are_apart(anchors, exonic_mates == 3):
        return DISCORDANT
    return hit_count


@subroutine
def _score(
    fragment: Fragment,
    anchor: Item,
    candidates: Ints,
    reference: Reference,
    room: Room,
    scratch: Scratch,
    first_hit: int,
) -> Alignment:
    """Fill a hit for each candidate exon. Returns the read's unspliced alignment to the genome."""
    exons, sequences = reference.exon_index.exons, reference.sequences
    data, read = fragment.data, on_strand(read_of_mate(fragment, anchor.mate), anchor.reverse)
    if read.length not in (anchor.read_length, anchor.stored_length):
        # No record has the bases, so the aligner's word is taken for them.
        data, read = room.bases, Read(0, ABSENT, anchor.stored_length, False, False)
        for byte in range((read.length + 1) // 2):
            data[byte] = 0
        if anchor.edits == ABSENT:
            copy_matches(fragment.data, anchor, reference, data, 0, room.one)
    before = anchor.before_block - anchor.hard_clip * (read.length != anchor.read_length)
    first_base = anchor.block_start - before

    stretch = exons[candidates[0]].stretch
    origin = reference.origins[stretch - reference.first_stretch]
    middle = (anchor.block_start + anchor.block_stop) // 2 - first_base
    span = Span(sequences.packed, sequences.starts[stretch], sequences.lengths[stretch])
    fit, _ = fit_read(data, read, span, first_base - origin, middle, scratch.gaps)
    fit = Alignment(fit.start + origin, fit.stop + origin, fit.cost, fit.left_clip, fit.right_clip)

    for number, index in enumerate(candidates):
        exon, hit = exons[index], scratch.hits[first_hit + number]
        if _is_within(fit, exon):
            alignment = _moved(fit, exon)
        else:
            start = max(anchor.block_start, exon.start)
            at = (start + min(anchor.block_stop, exon.start + exon.size)) // 2
            in_read, in_exon = at - first_base, at - exon.start
            if exon.reverse:
                in_read, in_exon = read.length - 1 - in_read, exon.size - 1 - in_exon
            target = exon.target
            span = Span(sequences.packed, sequences.starts[target], sequences.lengths[target])
            diagonal, own = exon.offset + in_exon - in_read, on_strand(read, exon.reverse)
            alignment, _ = fit_read(data, own, span, diagonal, in_read, scratch.gaps)
        reverse = anchor.reverse != exon.reverse
        fill_hit(hit, widen(exon.target), alignment, read.length, anchor.mate, reverse)
    return fit


@inlined
def _is_within(fit: Alignment, exon: Item) -> bool:
    """Whether the read meets the same bases in the exon's transcript as on the genome.

    Past its gene's end it does, if the RNA goes on: an operon's, or one with an unannotated UTR.
    """
    start, stop = fit.start - fit.left_clip, fit.stop + fit.right_clip
    exon_stop = exon.start + exon.size
    if exon.start <= start and stop <= exon_stop:
        return True
    return bool(
        (exon.start <= start or exon.starts_gene)
        and (stop <= exon_stop or exon.stops_gene)
        and min(fit.stop, exon_stop) - max(fit.start, exon.start) >= _LEAST_IN_GENE
    )


@inlined
def _moved(fit: Alignment, exon: Item) -> Alignment:
    """An alignment to the genome, as one to the exon's transcript."""
    start, stop = max(fit.start - exon.start, 0), min(fit.stop - exon.start, widen(exon.size))
    left = fit.left_clip + start + exon.start - fit.start
    right = fit.right_clip + fit.stop - exon.start - stop
    if exon.reverse:
        start, stop, left, right = exon.size - stop, exon.size - start, right, left
    return Alignment(exon.offset + start, exon.offset + stop, fit.cost, left, right)


@inlined
def _window(anchors: Records, anchor: Item) -> int:
    """An anchor shares the window of a mate that lies just before it, so that the two can pair."""
    window = anchor.start >> WINDOW_BITS
    if anchor.start - (window << WINDOW_BITS) < LONGEST_FRAGMENT and len(anchors) <= 1_000:
        for other in anchors:
            if other.mate != anchor.mate and 0 < anchor.start - other.start < LONGEST_FRAGMENT:
                window = min(window, other.start >> WINDOW_BITS)
    return window


@inlined
def _fill_genome_hit(hit: Item, anchor: Item, fit: Alignment, window: int, first: int) -> None:
    origin, last = window << WINDOW_BITS, (2 << WINDOW_BITS) - 2
    start = max(0, min(fit.start - origin, last))
    stop = max(start + 1, min(fit.stop - origin, start + LONGEST_FRAGMENT))
    moved = Alignment(start, stop, fit.cost, 0, 0)
    fill_hit(hit, first + window, moved, anchor.read_length, anchor.mate, anchor.reverse)


@subroutine
def _cost_unscored(data: Bytes, anchors: Records, hits: Records) -> None:
    """A locus that was not scored costs what the read's best does, less any lead in its score."""
    for mate in range(2):
        loci, best_score, lowest = 0, -HIGHEST_COST, HIGHEST_COST
        for anchor in anchors:
            loci += anchor.mate == mate
        for hit in hits if loci > 1 else hits[:0]:
            if hit.mate == mate and hit.cost != ABSENT:
                lowest = min(lowest, hit.cost)
        is_scored = lowest < HIGHEST_COST
        for number, anchor in enumerate(anchors):
            if loci > 1 and anchor.mate == mate and is_scored == (hits[number].cost != ABSENT):
                best_score = max(best_score, _points(data, anchor))
        for number, anchor in enumerate(anchors):
            if anchor.mate == mate and hits[number].cost == ABSENT:
                lag = best_score - _points(data, anchor) if loci > 1 else 0
                cost = lowest * is_scored + lag * _COST_PER_POINT
                hits[number].cost = max(0, min(cost, HIGHEST_COST))


@subroutine
def _points(data: Bytes, anchor: Item) -> int:
    record = decode(data, anchor.record)
    points = integer_tag(data, record, _AS)[1]
    if anchor.edits != ABSENT:
        points -= _POINTS_PER_EDIT * (anchor.edits - integer_tag(data, record, _NM)[1])
    return points


@inlined
def _are_apart(anchors: Records, both_on_exons: bool) -> bool:
    """Whether two mates cannot be background. Exons that lie far apart were spliced together."""
    one, other = anchors[0], anchors[1]
    gap = max(one.start - other.stop, other.start - one.stop)
    return bool(one.entry != other.entry or (both_on_exons and gap > _FARTHEST_UNSPLICED_MATE))
