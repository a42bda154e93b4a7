"""The step that all doors share for a long read: from its alignments to parts and their hits.

Alignments that cover the same bases of the read compete, and make one part. They are compared over
all the bases that any of them covers, so adapters and tails cost nothing. Bases that lie beyond an
end of a transcript are no evidence against it here: the library model weighs the ends.
"""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import ABSENT, Cigar
from bitseq_vb.formats.bases import BASES_PER_WORD, NO_SEQUENCE, Sequences, first_bases
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.long.errors import LONGEST_GAP, USUAL_PRICES, Stretch, count_errors
from bitseq_vb.placement.long.records import (
    COUNTS,
    DELETIONS,
    INSERTIONS,
    LONG_HIT,
    MISMATCHES,
    PART,
    UNEXPLAINED,
)
from bitseq_vb.placement.placements import SINGLE, Placed
from bitseq_vb.placement.sample import TALLY
from bitseq_vb.placement.scoring import Read, read_bases
from bitseq_vb.runtime.bits import count_ones, mix, widen
from bitseq_vb.runtime.jit import inlined, subroutine

_UNSPLICED = np.dtype(
    [(name, np.int64) for name in ("window", "start", "stop", "reverse", "intronic")]
)
"""Where an unspliced read lies on the genome, and its bases there that a transcript lacks."""
ALIGNMENT = np.dtype(
    [
        *((name, np.int64) for name in ("transcript", "start", "stop", "reverse")),
        # The read's bases that it covers, numbered as they were sequenced.
        *((name, np.int64) for name in ("first", "last", "read_length")),
        *((name, np.int64) for name in ("cigar_at", "operations")),
        *((name, np.int64) for name in ("bases_at", "stored", "flipped", "hard_clipped")),
        # How far the read may run past the 5' and the 3' end and still be this isoform.
        ("leeway", np.int64, 2),
        ("unspliced", _UNSPLICED),  # Its window is ABSENT for any other read.
        ("record", np.int64),  # The same for those that one alignment to the genome gives.
        ("counts", np.int32, COUNTS),
        ("gain", np.float64),
        ("part", np.int64),
    ]
)
MOST_PARTS = 200
_SHORTEST_PART = 50
_LARGEST_DROP = 60.0
"""Hits that are this many nats behind at the usual prices are behind for good at any."""
_LONGEST_FRAYING = 6
"""An error among a transcript's last few bases leaves them unaligned."""
_LONGEST_ERROR = 20
"""A longer gap is taken for a difference between isoforms."""
_TAIL_AS = 12
"""Of the next word of bases, for a clip to begin with poly(A)."""
_ADENINES = 0x1111_1111_1111_1111
_UNASSIGNED = -1
_COUNTED, _SAME_MOLECULE, _REPEATED, _SPURIOUS = range(4)


class LongScratch(NamedTuple):
    alignments: Records
    """A door fills the first of these, in any order, up to their `counts`."""
    leaders: Ints
    """Each part's best alignment."""
    verdicts: Ints
    counts: Ints


class LongScratchPerThread(threading.local):
    def __init__(self) -> None:
        self.own = LongScratch(
            np.empty(MOST_ALIGNMENTS_PER_FRAGMENT, ALIGNMENT),
            *np.empty((2, MOST_PARTS), np.int64),
            np.empty(COUNTS, np.int32),
        )


class LongOutput(NamedTuple):
    parts: Records
    hits: Records
    sizes: Ints
    """How much of those two is filled."""
    tally: Records

    @classmethod
    def empty(cls, hits: int) -> "LongOutput":
        room = np.empty(hits, PART), np.empty(hits, LONG_HIT)
        return cls(*room, np.zeros(2, np.int64), np.zeros(1, TALLY))

    def filled(self) -> Placed:
        return Placed(self.parts[: self.sizes[0]], self.hits[: self.sizes[1]])


class Source(NamedTuple):
    """What alignments point into."""

    data: Bytes
    cigars: Bytes
    sequences: Sequences
    genes: Ints
    """A number for each transcript."""


@inlined
def set_read(alignment: Item, read: Read, cigar: Cigar, read_length: int) -> None:
    alignment.bases_at, alignment.stored = read.bases_at, read.length
    alignment.flipped, alignment.hard_clipped = read.flipped, read.hard_clipped
    alignment.cigar_at, alignment.operations = cigar.at, cigar.operations
    alignment.read_length = read_length


@inlined
def set_clips(alignment: Item, left: int, right: int) -> None:
    """Left and right along the transcript."""
    before, after = (right, left) if alignment.reverse else (left, right)
    alignment.first, alignment.last = before, alignment.read_length - after


@subroutine
def count_between(
    source: Source, alignment: Item, first: int, last: int, longest_gap: int, counts: Ints
) -> Stretch:
    """`count_errors` of an alignment, between two of the read's bases as they were sequenced."""
    if alignment.reverse:
        first, last = alignment.read_length - last, alignment.read_length - first
    origin, cigar = source.sequences.starts[alignment.transcript], _cigar_of(source, alignment)
    target = origin + alignment.start, origin + alignment.stop
    read, packed = _read_of(alignment), source.sequences.packed
    return count_errors(
        source.data, read, cigar, packed, target, (first, last), longest_gap, counts
    )


@inlined
def count_all(source: Source, alignment: Item, counts: Ints) -> Stretch:
    for kind in range(COUNTS):
        counts[kind] = 0
    return count_between(
        source, alignment, widen(0), alignment.read_length, widen(LONGEST_READ), counts
    )


@subroutine
def add_long_read(
    name: int, count: int, source: Source, scratch: LongScratch, output: LongOutput
) -> None:
    """Add the read whose `count` alignments are in `scratch`. It may give twice as many hits."""
    alignments, tally = scratch.alignments[:count], output.tally[0]
    for alignment in alignments:
        explained = (alignment.last - alignment.first) * USUAL_PRICES[UNEXPLAINED]
        alignment.gain, alignment.part = explained - usual_cost(alignment.counts), _UNASSIGNED
    parts = 0
    while parts < MOST_PARTS and _gather_part(alignments, parts, scratch.leaders):
        scratch.verdicts[parts] = _judge_part(alignments, parts, source.genes, scratch)
        parts += 1
    for part in range(parts):
        if scratch.verdicts[part] == _COUNTED:
            entry = output.parts[output.sizes[0]]
            entry.name = mix(name, part) if part else name
            _add_part(alignments, part, parts, source, scratch, output)
            tally.extra_parts += part > 0
    tally.unaligned += count == 0


@inlined
def _gather_part(alignments: Records, part: int, leaders: Ints) -> bool:
    """Make a part of the best alignment that is left, and of those that mostly overlap it."""
    best = -1
    for index, alignment in enumerate(alignments):
        is_left = alignment.part == _UNASSIGNED
        if is_left and (best < 0 or _is_better(alignment, alignments[best])):
            best = index
    if best < 0:
        return False
    leaders[part], leader = best, alignments[best]
    for alignment in alignments:
        overlap = min(alignment.last, leader.last) - max(alignment.first, leader.first)
        shorter = min(alignment.last - alignment.first, leader.last - leader.first)
        if alignment.part == _UNASSIGNED and 2 * overlap >= shorter:
            alignment.part = part
    return True


@subroutine
def _is_better(one: Item, other: Item) -> bool:
    """Ties go by place, so that the order of the records cannot matter."""
    if one.gain != other.gain:
        return one.gain > other.gain
    if one.transcript != other.transcript:
        return one.transcript < other.transcript
    return _place(one) < _place(other)


@inlined
def _place(alignment: Item) -> int:
    return (
        (alignment.start << 41) + (alignment.first << 21) + 2 * alignment.last + alignment.reverse
    )


@inlined
def _judge_part(alignments: Records, part: int, genes: Ints, scratch: LongScratch) -> int:
    """A further part counts if it is on another gene, and is no mere likeness such as a repeat."""
    own, main = alignments[scratch.leaders[part]], alignments[scratch.leaders[0]]
    # A molecule that runs on over a gene of the other strand is not that gene's RNA.
    is_antisense = own.record == main.record and own.reverse != main.reverse
    if part and (is_antisense or own.last - own.first < _SHORTEST_PART or _diverges(own, main)):
        return _SPURIOUS
    for earlier in range(part):
        leader = alignments[scratch.leaders[earlier]]
        for other in alignments if scratch.verdicts[earlier] == _COUNTED else alignments[:0]:
            # Where genes are not known, a transcript that fits both parts shows them to be of one.
            if other.part == part and _is_rival(other, own, leader, genes):
                return _SAME_MOLECULE if _continues(other, leader) else _REPEATED
            if other.part == earlier and _is_rival(other, leader, own, genes):
                return _SAME_MOLECULE if _continues(other, own) else _REPEATED
    return _COUNTED


@inlined
def _diverges(alignment: Item, best: Item) -> bool:
    """Whether it has more errors than the read's `best` alignment shows the read to have."""
    length = alignment.last - alignment.first
    expected = length * _edits(best) / (best.last - best.first)
    return _edits(alignment) > 1.25 * expected + 3 * np.sqrt(expected + 1) + 0.01 * length


@inlined
def _edits(alignment: Item) -> int:
    return alignment.counts[MISMATCHES] + alignment.counts[INSERTIONS] + alignment.counts[DELETIONS]


@inlined
def _is_rival(alignment: Item, leader: Item, elsewhere: Item, genes: Ints) -> bool:
    """Whether it fits about as well as its leader, on the gene of the alignment `elsewhere`."""
    same_gene = genes[alignment.transcript] == genes[elsewhere.transcript]
    return same_gene and 2 * alignment.gain >= leader.gain and not _diverges(alignment, leader)


@inlined
def _continues(one: Item, other: Item) -> bool:
    """Whether two parts can be one pass over a molecule, and not a hairpin or a second copy."""
    overlap = min(one.stop, other.stop) - max(one.start, other.start)
    repeats = one.transcript == other.transcript and 4 * overlap > one.stop - one.start
    return one.reverse == other.reverse and not repeats


@inlined
def _add_part(
    alignments: Records,
    part: int,
    parts: int,
    source: Source,
    scratch: LongScratch,
    output: LongOutput,
) -> None:
    # The alignments that reach furthest lend their errors to those that overhang.
    earliest = latest = alignments[scratch.leaders[part]]
    for one in alignments:
        if one.part == part:
            if one.first < earliest.first + _is_better(one, earliest):
                earliest = one
            if one.last > latest.last - _is_better(one, latest):
                latest = one

    hits, count, lowest, best = output.hits[output.sizes[1] :], widen(0), np.inf, earliest
    for one in alignments:
        if one.part == part and _fill_hit(hits[count], one, earliest, latest, source, lowest):
            cost = usual_cost(hits[count].counts)
            if cost < lowest or (cost == lowest and _is_better(one, best)):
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
        if other != part and scratch.verdicts[other] in (_COUNTED, _REPEATED):
            follows = alignments[scratch.leaders[other]].first > best.first
            entry.rooms[widen(follows != best.reverse)] = 0  # The clip is accounted for.
    tally.by_kinds[kinds] += 1
    tally.single_bases += entry.length
    tally.several_hits += len(alignments) > parts
    tally.like_noise += lowest > entry.length * USUAL_PRICES[UNEXPLAINED]
    output.sizes[0] += 1
    output.sizes[1] += kept


@inlined
def _fill_hit(
    hit: Item, alignment: Item, earliest: Item, latest: Item, source: Source, lowest: float
) -> bool:
    """Extend an alignment over all of its part. Returns whether it may be within reach."""
    hit.transcript, hit.reverse = alignment.transcript, alignment.reverse
    for kind in range(COUNTS):
        hit.counts[kind] = alignment.counts[kind]
    clip_5, room_5 = _short_of(alignment, 0, earliest.first, latest.last, source)
    clip_3, room_3 = _short_of(alignment, 1, earliest.first, latest.last, source)
    hit.start, hit.stop = alignment.start - clip_5, alignment.stop + clip_3
    over_5, over_3 = (
        _overhang(clip_5, room_5, alignment.leeway[0]),
        _overhang(clip_3, room_3, alignment.leeway[1]),
    )
    hit.counts[UNEXPLAINED] += clip_5 - over_5 + clip_3 - over_3
    if usual_cost(hit.counts) > lowest + _LARGEST_DROP:
        return False
    # The whole clip takes the lender's errors, or it would be a cheap way to shed the nearest.
    lent_5, lent_3 = clip_5 * (over_5 > 0), clip_3 * (over_3 > 0)
    before, after = (lent_3, lent_5) if alignment.reverse else (lent_5, lent_3)
    longest = widen(_LONGEST_ERROR)
    if before:
        count_between(
            source, earliest, earliest.first, earliest.first + before, longest, hit.counts
        )
    if after:
        count_between(source, latest, latest.last - after, latest.last, longest, hit.counts)
    return True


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
    read = _read_of(best)
    if end and clip >= BASES_PER_WORD and read.bases_at != ABSENT and not read.hard_clipped:
        word = read_bases(source.data, read, read.length - clip, BASES_PER_WORD)
        if count_ones(first_bases(word & _ADENINES, BASES_PER_WORD)) >= _TAIL_AS:
            entry.rooms[end] = 0


@inlined
def usual_cost(counts: Ints) -> float:
    cost = 0.0
    for kind in range(COUNTS):
        cost += counts[kind] * USUAL_PRICES[kind]
    return cost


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


@inlined
def _read_of(alignment: Item) -> Read:
    flipped, hard_clipped = alignment.flipped != 0, alignment.hard_clipped != 0
    return Read(alignment.bases_at, widen(ABSENT), alignment.stored, flipped, hard_clipped)


@inlined
def _cigar_of(source: Source, alignment: Item) -> Cigar:
    return Cigar(source.cigars, alignment.cigar_at, alignment.operations)
