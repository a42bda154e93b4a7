"""Aligning a whole read to a target, outwards from one base that a door has placed there.

Each side follows its diagonal through mismatches, changes diagonal at a short gap, and is clipped
where that costs less than going on. The costs are those of `scoring.py`.
"""

from typing import NamedTuple

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.formats.bases import BASES_PER_WORD, first_bases, load_bases
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.placement.scoring import (
    Alignment,
    Read,
    clip_cost,
    gap_cost,
    read_bases,
    substitution_cost,
)
from bitseq_vb.runtime.bits import count_ones, leading_zeros, reverse_bits
from bitseq_vb.runtime.jit import inlined, subroutine

MOST_GAPS = 8
"""On each side of the anchor. `gaps` needs twice as many rows of two."""
LONGEST_GAP = 15
_RUN_WITHOUT_GAP = 8
"""A mismatch that is followed by this many matches is not the start of a gap."""
_RUN_AFTER_GAP = 6
_MOST_TRIES = 6
"""A gap is tried at this many mismatches after such a run, as an error may lie beside the gap."""
_LARGEST_DROP = 35 * COST_UNIT
"""A side is given up once it costs this much more than its best clip: the X-drop of BLAST."""


class Span(NamedTuple):
    """A target's bases."""

    packed: Bytes
    origin: int
    length: int


class _Side(NamedTuple):
    """Bases are counted outwards from the anchor."""

    step: int
    """1 for the side to the right, and −1 for the left."""
    read_edge: int
    read_room: int
    target_edge: int
    target_room: int


class _Reach(NamedTuple):
    cost: int
    read_bases: int
    target_bases: int
    gaps: int


@subroutine
def fit_read(
    data: Bytes, read: Read, target: Span, diagonal: int, anchor: int, gaps: Ints
) -> tuple[Alignment, int]:
    """The best alignment in which base `anchor` of the read lies at `diagonal + anchor`.

    The read must overlap the target on that diagonal. Also returns the number of gaps, and fills
    a row of `gaps` for each: the read's base that it comes before, and its size, which is negative
    for an insertion.
    """
    anchor = max(0, -diagonal, min(anchor, read.length - 1, target.length - diagonal - 1))
    at = diagonal + anchor
    leftwards = _Side(-1, anchor, anchor, target.origin + at, at)
    rightwards = _Side(1, anchor, read.length - anchor, target.origin + at, target.length - at)
    left = _extend(data, read, target.packed, leftwards, gaps)
    right = _extend(data, read, target.packed, rightwards, gaps[left.gaps :])
    start = at - left.target_bases
    alignment = Alignment(
        start,
        max(at + right.target_bases, start + 1),
        left.cost + right.cost,
        leftwards.read_room - left.read_bases,
        rightwards.read_room - right.read_bases,
    )
    return alignment, left.gaps + right.gaps


@subroutine
def _extend(data: Bytes, read: Read, packed: Bytes, side: _Side, gaps: Ints) -> _Reach:
    best = _Reach(clip_cost(side.read_room), 0, 0, 0)
    cost = gap_count = tries = 0
    in_read = in_target = run = _matches(data, read, packed, side, 0, 0)
    while True:
        total = cost + clip_cost(side.read_room - in_read)
        if total < best.cost:
            best = _Reach(total, in_read, in_target, gap_count)
        has_ended = in_read == side.read_room or in_target == side.target_room
        if has_ended or total > best.cost + _LARGEST_DROP:
            return best

        tries = 1 if run >= _RUN_WITHOUT_GAP else tries + 1
        run = _matches(data, read, packed, side, in_read + 1, in_target + 1)
        size = 0
        may_be_gap = run < _RUN_WITHOUT_GAP and in_read + 1 + run < side.read_room
        if may_be_gap and tries <= _MOST_TRIES and gap_count < MOST_GAPS:
            size, run = _best_gap(data, read, packed, side, in_read, in_target, run)
        if size:
            inserted = max(-size, 0)
            base = side.read_edge + (in_read if side.step > 0 else -in_read - inserted)
            gaps[gap_count, 0], gaps[gap_count, 1] = base, size
            cost, gap_count = cost + gap_cost(data, read, base, size), gap_count + 1
            in_read, in_target = in_read + inserted, in_target + max(size, 0)
        else:
            base = _first_base(side, side.read_edge, in_read, 1)
            expected = load_bases(packed, _first_base(side, side.target_edge, in_target, 1))
            called = read_bases(data, read, base, 1)
            cost += substitution_cost(data, read, base, called >> 60 & 15, expected >> 60 & 15)
            in_read, in_target = in_read + 1, in_target + 1
        in_read, in_target = in_read + run, in_target + run


@inlined
def _best_gap(
    data: Bytes, read: Read, packed: Bytes, side: _Side, in_read: int, in_target: int, run: int
) -> tuple[int, int]:
    """The size of the gap that most matches follow, and their number; or else 0 and `run`."""
    best_size, best_run, best_merit = 0, run, max(_RUN_AFTER_GAP, run + 3) - 2
    sizes = _possible_gaps(data, read, packed, side, in_read, in_target)
    while sizes:
        size, sizes = count_ones(~sizes & sizes - 1) - LONGEST_GAP, sizes & sizes - 1
        after = _matches(
            data, read, packed, side, in_read + max(-size, 0), in_target + max(size, 0)
        )
        if after - abs(size) > best_merit:
            best_size, best_run, best_merit = size, after, after - abs(size)
    return best_size, best_run


@inlined
def _possible_gaps(
    data: Bytes, read: Read, packed: Bytes, side: _Side, in_read: int, in_target: int
) -> int:
    """A bit for each size, from the longest insertion up, that the fewest matches would follow."""
    count, sizes = _RUN_AFTER_GAP, 0
    read_room, target_room = side.read_room - in_read - count, side.target_room - in_target - count
    if min(read_room, target_room) < 0:
        return 0
    in_read = _first_base(side, side.read_edge, in_read, count)
    in_target = _first_base(side, side.target_edge, in_target, count)
    called, expected = read_bases(data, read, in_read, count), load_bases(packed, in_target)
    for size in range(1, min(LONGEST_GAP, target_room) + 1):
        later = load_bases(packed, in_target + side.step * size)
        sizes |= (first_bases(later ^ called, count) == 0) << LONGEST_GAP + size
    for size in range(1, min(LONGEST_GAP, read_room) + 1):
        later = read_bases(data, read, in_read + side.step * size, count)
        sizes |= (first_bases(later ^ expected, count) == 0) << LONGEST_GAP - size
    return sizes


@inlined
def _matches(
    data: Bytes, read: Read, packed: Bytes, side: _Side, in_read: int, in_target: int
) -> int:
    """How many bases in a row match from here outwards."""
    room, run = min(side.read_room - in_read, side.target_room - in_target), 0
    while run < room:
        count = min(BASES_PER_WORD, room - run)
        called = read_bases(
            data, read, _first_base(side, side.read_edge, in_read + run, count), count
        )
        expected = load_bases(packed, _first_base(side, side.target_edge, in_target + run, count))
        differences = first_bases(called ^ expected, count)
        if differences:
            if side.step < 0:
                differences = reverse_bits(differences) << 64 - 4 * count
            return run + (leading_zeros(differences) >> 2)
        run += count
    return run


@inlined
def _first_base(side: _Side, edge: int, distance: int, count: int) -> int:
    """The leftmost of `count` bases that begin `distance` from the edge."""
    return edge + distance if side.step > 0 else edge - distance - count
