"""Putting the alignments of one part of a long read on an equal footing, as its hits.

They are compared over all the bases that any of them covers, so adapters and tails cost nothing.
Bases beyond an end of a transcript are no evidence against it here: the library model weighs ends.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Item, Records
from bitseq_vb.formats.bam.records import ABSENT
from bitseq_vb.formats.bases import BASES_PER_WORD, NO_SEQUENCE, first_bases
from bitseq_vb.placement.long.alignments import (
    COUNTED,
    REPEATED,
    LongOutput,
    LongScratch,
    Source,
    count_all,
    count_between,
    is_better,
    read_in,
    usual_cost,
)
from bitseq_vb.placement.long.errors import LONGEST_GAP, USUAL_PRICES
from bitseq_vb.placement.long.records import (
    COUNTS,
    UNEXPLAINED,
)
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.placement.scoring import read_bases
from bitseq_vb.runtime.bits import count_ones, widen
from bitseq_vb.runtime.jit import inlined, subroutine

_LARGEST_DROP = 60.0
"""Hits that are this many nats behind at the usual prices are behind for good at any."""
_LONGEST_FRAYING = 6
"""An error among a transcript's last few bases leaves them unaligned."""
_LONGEST_ERROR = 20
"""A longer gap is taken for a difference between isoforms."""
_TAIL_AS = 12
"""Of the next word of bases, for a clip to begin with poly(A)."""
_ADENINES = 0x1111_1111_1111_1111


class _Lenders(NamedTuple):
    """The alignments whose errors stand for those of bases that run past a transcript's end.

    The best one lends all that it can. Those that reach furthest may skip much of the read.
    """

    earliest: Item
    leader: Item
    latest: Item


@inlined
def add_part(
    alignments: Records,
    part: int,
    parts: int,
    source: Source,
    scratch: LongScratch,
    output: LongOutput,
) -> None:
    leader = earliest = latest = alignments[scratch.leaders[part]]
    for one in alignments:
        if one.part == part:
            if one.first < earliest.first + is_better(one, earliest):
                earliest = one
            if one.last > latest.last - is_better(one, latest):
                latest = one
    lenders = _Lenders(earliest, leader, latest)

    hits, count, lowest, best = output.hits[output.sizes[1] :], widen(0), np.inf, earliest
    for one in alignments:
        if one.part == part and _fill_hit(hits[count], one, lenders, source, lowest):
            cost = usual_cost(hits[count].counts)
            if cost < lowest or (cost == lowest and is_better(one, best)):
                lowest, best = cost, one
            count = _insert_last(hits[: count + 1])
    entry, tally = output.parts[output.sizes[0]], output.tally[0]
    kept = kinds = 0
    for hit in hits[:count]:
        if hit.transcript == best.transcript:
            entry.best = kept
        if usual_cost(hit.counts) <= lowest + _LARGEST_DROP:
            kinds |= 1 << 2 * SINGLE + hit.reverse
            hits[kept] = hit
            kept += 1
    if best.unspliced.window != ABSENT and best.unspliced.window != best.transcript:
        hits[kept] = hits[entry.best]
        _move_to_genome(hits[kept], best.unspliced)
        kept += 1

    entry.hits, entry.length = kept, latest.last - earliest.first
    entry.stretch, start, stop = count_all(source, best, scratch.counts)
    entry.stretch = min(entry.stretch, LONGEST_GAP)
    entry.stretch_at[0], entry.stretch_at[1] = best.start + start, best.start + stop
    for end in range(2):
        _note_end(entry, end, best, earliest.first, latest.last, source)
    if source.sequences.starts[best.transcript] == NO_SEQUENCE:
        # Only the genome fits. If the read is spliced, it is RNA that the annotation lacks.
        entry.stretch = LONGEST_GAP * (best.unspliced.window == ABSENT)
        entry.rooms[0] = entry.rooms[1] = 0
    for other in range(parts):
        if other != part and scratch.verdicts[other] in (COUNTED, REPEATED):
            follows = alignments[scratch.leaders[other]].first > best.first
            entry.rooms[widen(follows != best.reverse)] = 0  # The clip is accounted for.
    tally.by_kinds[kinds] += 1
    tally.single_bases += entry.length
    tally.several_hits += len(alignments) > parts
    tally.like_noise += lowest > entry.length * USUAL_PRICES[UNEXPLAINED]
    output.sizes[0] += 1
    output.sizes[1] += kept


@inlined
def _fill_hit(hit: Item, alignment: Item, lenders: _Lenders, source: Source, lowest: float) -> bool:
    """Extend an alignment over all of its part. Returns whether it may be within reach."""
    first, last = lenders.earliest.first, lenders.latest.last
    hit.transcript, hit.reverse = alignment.transcript, alignment.reverse
    for kind in range(COUNTS):
        hit.counts[kind] = alignment.counts[kind]
    clip_5, room_5 = _short_of(alignment, 0, first, last, source)
    clip_3, room_3 = _short_of(alignment, 1, first, last, source)
    hit.start, hit.stop = alignment.start - clip_5, alignment.stop + clip_3
    over_5, over_3 = (
        _overhang(clip_5, room_5, alignment.leeway[0]),
        _overhang(clip_3, room_3, alignment.leeway[1]),
    )
    hit.counts[UNEXPLAINED] += clip_5 - over_5 + clip_3 - over_3
    if usual_cost(hit.counts) > lowest + _LARGEST_DROP:
        return False
    # The whole clip takes on errors, or clipping would be a cheap way to be rid of some.
    lent_5, lent_3 = clip_5 * (over_5 > 0), clip_3 * (over_3 > 0)
    before, after = (lent_3, lent_5) if alignment.reverse else (lent_5, lent_3)
    _lend_errors(lenders, first, first + before, source, hit.counts)
    _lend_errors(lenders, last - after, last, source, hit.counts)
    return True


@subroutine
def _lend_errors(lenders: _Lenders, first: int, last: int, source: Source, counts: Ints) -> None:
    """Add the errors among these bases of the read to `counts`."""
    earliest, leader, latest = lenders
    for lender, start, stop in (
        (earliest, first, min(last, leader.first)),
        (leader, max(first, leader.first), min(last, leader.last)),
        (latest, max(first, leader.last), last),
    ):
        if start < stop:
            count_between(source, lender, start, stop, widen(_LONGEST_ERROR), counts)


@inlined
def _overhang(clip: int, room: int, leeway: int) -> int:
    """The bases of a clip that lie past a transcript's end, which is `room` bases away."""
    return min(clip - room * (room > _LONGEST_FRAYING), leeway) if clip > room else 0


@inlined
def _short_of(alignment: Item, end: int, first: int, last: int, source: Source) -> tuple[int, int]:
    """At the 5' (0) or 3' end: bases of the read's range, and of the transcript, that are left."""
    clip = last - alignment.last if end != alignment.reverse else alignment.first - first
    length = source.sequences.lengths[alignment.transcript]
    return clip, length - alignment.stop if end else alignment.start


@inlined
def _note_end(entry: Item, end: int, best: Item, first: int, last: int, source: Source) -> None:
    """Keep what may show that the molecule goes on in an exon that its best transcript lacks."""
    aligned_elsewhere, room = _short_of(best, end, first, last, source)
    clip, _ = _short_of(best, end, widen(0), best.read_length, source)
    entry.clips[end], entry.spare[end] = clip, aligned_elsewhere
    entry.rooms[end] = room if best.leeway[end] >= clip else clip
    read = read_in(best)
    if end and clip >= BASES_PER_WORD and read.bases_at != ABSENT and not read.hard_clipped:
        word = read_bases(source.data, read, read.length - clip, BASES_PER_WORD)
        if count_ones(first_bases(word & _ADENINES, BASES_PER_WORD)) >= _TAIL_AS:
            entry.rooms[end] = 0


@subroutine
def _insert_last(hits: Records) -> int:
    """Keep the hits in order of transcript, with only the best on each. Returns their number."""
    at = last = len(hits) - 1
    while at and hits[at - 1].transcript > hits[last].transcript:
        at -= 1
    if at and hits[at - 1].transcript == hits[last].transcript:
        if _rank(hits[last]) < _rank(hits[at - 1]):
            hits[at - 1] = hits[last]
        return last
    for index in range(last, at, -1):
        _swap(hits[index], hits[index - 1])
    return len(hits)


@inlined
def _rank(hit: Item) -> tuple[float, int, int, int]:
    return usual_cost(hit.counts), hit.start, hit.stop, hit.reverse


@inlined
def _move_to_genome(hit: Item, unspliced: Item) -> None:
    hit.transcript, hit.reverse = unspliced.window, unspliced.reverse
    hit.start, hit.stop = unspliced.start, unspliced.stop
    hit.counts[UNEXPLAINED] -= unspliced.intronic


@inlined
def _swap(one: Item, other: Item) -> None:
    one.transcript, other.transcript = other.transcript, one.transcript
    one.start, other.start, one.stop, other.stop = other.start, one.start, other.stop, one.stop
    one.reverse, other.reverse = other.reverse, one.reverse
    for kind in range(COUNTS):
        one.counts[kind], other.counts[kind] = other.counts[kind], one.counts[kind]
