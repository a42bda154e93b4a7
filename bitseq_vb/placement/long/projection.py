"""From a long read's alignment to the genome to one on a transcript.

Each aligned base takes its place in the transcript's exons. Wherever the read's junctions and the
transcript's disagree, the bases around are aligned afresh to the transcript. So a junction that
the aligner misplaced, or a small exon that it missed, costs nothing, and a true difference remains.
"""

from typing import NamedTuple

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import (
    ABSENT,
    DELETION,
    DIFFERENT,
    EQUAL,
    HARD_CLIP,
    INSERTION,
    MATCH,
    SKIP,
    SOFT_CLIP,
    Cigar,
)
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.long.realignment import UNALIGNED, WIDEST, Run, realign
from bitseq_vb.placement.scoring import Read, operation_of
from bitseq_vb.runtime.jit import inlined, subroutine

_MARGIN = 14
"""Bases on each side of a disagreement that are aligned afresh."""
_LARGEST_MISTAKE = 30
"""A read and a transcript that differ by more bases than this do so in any alignment."""
_EXTENSION = 48


class Aligned(NamedTuple):
    """An alignment to the genome."""

    cigar: Cigar
    start: int
    hard_clipped: bool
    """The read's stored bases leave out its hard clips."""


class Canvas(NamedTuple):
    """One thread's scratch space."""

    places: Ints
    """Of each stored base of the read, along the transcript."""
    doubts: Ints
    """Pairs of aligned bases, between which the junctions disagree."""
    table: Ints


class Projected(NamedTuple):
    """Along the transcript. The first two are the outermost stored bases that are aligned."""

    first: int
    last: int
    start: int
    stop: int


@subroutine
def project(
    data: Bytes,
    read: Read,
    aligned: Aligned,
    exons: Records,
    chosen: Ints,
    target: Span,
    canvas: Canvas,
) -> Projected:
    """Fill the canvas's places. The `chosen` exons are one transcript's, in the genome's order.

    The read lies along that transcript. If none of it is in the exons, `first` is ABSENT.
    """
    places = canvas.places[: read.length]
    doubts = _place_bases(aligned, exons, chosen, places, canvas.doubts)
    first, last = _next_aligned(places, 0, 1), _next_aligned(places, len(places) - 1, -1)
    if first == ABSENT or read.bases_at == ABSENT:
        return Projected(first, last, places[first], places[last] + 1)
    reach_5, reach_3 = first, last
    for one, other in canvas.doubts[:doubts]:
        left = _next_aligned(places, min(one, other) - _MARGIN, -1)
        right = _next_aligned(places, max(one, other) + _MARGIN, 1)
        if left == ABSENT:
            reach_5 = max(reach_5, one, other)
        elif right == ABSENT:
            reach_3 = min(reach_3, one, other)
        else:
            _bridge(data, read, target, left, right, canvas.table, places)
    # The aligner may have clipped an exon, or run a short piece of one into the intron.
    for step, reach in ((-1, reach_5), (1, reach_3)):
        anchor = _next_aligned(places, reach - step * _MARGIN, -step)
        if anchor != ABSENT:
            limits = (len(places), target.length + 0) if step > 0 else (-1, -1)
            _extend(data, read, target, anchor, limits, canvas.table, places)
    first, last = _next_aligned(places, 0, 1), _next_aligned(places, len(places) - 1, -1)
    return Projected(first, last, places[first], places[last] + 1)


@inlined
def _place_bases(aligned: Aligned, exons: Records, chosen: Ints, places: Ints, doubts: Ints) -> int:
    """Fill `places` as the aligner has them, and `doubts`, which it counts."""
    for base in range(len(places)):
        places[base] = UNALIGNED
    at, in_read, number, count = aligned.start, 0, 0, 0
    previous, gap = ABSENT, 0  # The last base placed, and the genome's bases deleted since.
    is_broken = False  # Some base since then lies outside the exons.
    for index in range(aligned.cigar.operations):
        operation, size = operation_of(aligned.cigar, index)
        is_match = operation in (MATCH, EQUAL, DIFFERENT)
        left = size * is_match
        while left:
            while number < len(chosen) and _stop_of(exons[chosen[number]]) <= at:
                number += 1
            exon = exons[chosen[min(number, len(chosen) - 1)]]
            if number == len(chosen) or at < exon.start:
                run = left if number == len(chosen) else min(left, exon.start - at)
                is_broken = True
            else:
                run, step = min(left, _stop_of(exon) - at), -1 if exon.reverse else 1
                base = len(places) - 1 - in_read if exon.reverse else in_read
                place = exon.offset + (_stop_of(exon) - 1 - at if exon.reverse else at - exon.start)
                if previous != ABSENT and (place - places[previous]) * step <= 0:
                    return count  # The exons are out of order, as in trans-splicing.
                if previous != ABSENT and (is_broken or abs(place - places[previous]) != gap + 1):
                    doubts[count, 0], doubts[count, 1] = previous, base
                    count = min(count + 1, len(doubts) - 1)
                for offset in range(0, step * run, step):
                    places[base + offset] = place + offset
                previous, gap, is_broken = base + step * (run - 1), 0, False
            at, in_read, left = at + run, in_read + run, left - run
        is_stored = operation in (INSERTION, SOFT_CLIP)
        in_read += size * (is_stored or (operation == HARD_CLIP and not aligned.hard_clipped))
        at += size * (operation in (DELETION, SKIP))
        gap += size * (operation == DELETION)
    return count


@inlined
def _stop_of(exon: Item) -> int:
    return exon.start + exon.size


@subroutine
def _next_aligned(places: Ints, base: int, step: int) -> int:
    while 0 <= base < len(places):
        if places[base] != UNALIGNED:
            return base
        base += step
    return ABSENT


@inlined
def _bridge(
    data: Bytes, read: Read, target: Span, left: int, right: int, table: Ints, places: Ints
) -> None:
    """Align the read afresh between two aligned bases."""
    if not _is_bridgeable(left, right, places):
        if min(right - left, places[right] - places[left]) < 3 * _MARGIN:
            return  # One of the two simply lacks what the other has.
        left = _extend(data, read, target, left, (right, places[right] + 0), table, places)
        right = _extend(data, read, target, right, (left, places[left] + 0), table, places)
    if _is_bridgeable(left, right, places):
        run = Run(left, 1, right - left - 1, places[right] - places[left] - 1, False)
        realign(data, read, target, run, table, places)


@inlined
def _is_bridgeable(left: int, right: int, places: Ints) -> bool:
    in_read, in_target = right - left, places[right] - places[left]
    return max(in_read, in_target) <= WIDEST and abs(in_read - in_target) <= _LARGEST_MISTAKE


@subroutine
def _extend(
    data: Bytes,
    read: Read,
    target: Span,
    anchor: int,
    limits: tuple[int, int],
    table: Ints,
    places: Ints,
) -> int:
    """Align the read afresh from an aligned base for as long as it matches, and return the last.

    It goes towards the `limits`, a base of the read and one of the target, and stops short of them.
    """
    step = 1 if limits[0] > anchor else -1
    for base in range(anchor + step, limits[0], step):
        places[base] = UNALIGNED
    while True:
        in_read, in_target = abs(limits[0] - anchor) - 1, abs(limits[1] - places[anchor]) - 1
        run = Run(anchor, step, min(in_read, _EXTENSION), min(in_target, _EXTENSION), True)
        used = realign(data, read, target, run, table, places)
        anchor += step * used
        if used < _MARGIN + 4:
            return anchor


@subroutine
def write_cigar(places: Ints, projected: Projected, hidden: int, words: Ints) -> int:
    """Spell the places as a CIGAR, after `hidden` hard-clipped bases. Counts its operations."""
    words[0], words[1] = hidden << 4 | HARD_CLIP, projected.first << 4 | SOFT_CLIP
    count, previous, run = 2, projected.first, 1
    for base in range(projected.first + 1, projected.last + 1):
        if places[base] == UNALIGNED:
            continue
        inserted, deleted = base - previous - 1, places[base] - places[previous] - 1
        if inserted or deleted:
            words[count], words[count + 1] = run << 4 | MATCH, inserted << 4 | INSERTION
            count += 1 + (inserted > 0)
            words[count] = deleted << 4 | DELETION
            count, run = count + (deleted > 0), 0
        previous, run = base, run + 1
    words[count] = run << 4 | MATCH
    return count + 1
