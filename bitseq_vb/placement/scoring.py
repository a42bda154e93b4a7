"""The cost of one alignment: how much less likely the read is than if it had matched perfectly."""

import math
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes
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
from bitseq_vb.formats.bases import BASES_PER_WORD, first_bases, load_bases, skip_equal_bases
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.runtime.bits import count_ones, leading_zeros, load_u8, load_u32, reverse_bits
from bitseq_vb.runtime.jit import inlined

ASSUMED_QUALITY = 20
"""For reads that come without qualities."""

# Variants and copying errors put a floor under the error rate, and at 0.75 a base says nothing.
_ERROR = np.clip(10 ** (-np.arange(256) / 10), 1e-4, 0.75)
MISMATCH_COSTS = np.rint(COST_UNIT * np.log(3 * (1 - _ERROR) / _ERROR)).astype(np.int64)
RANDOM_BASE = round(COST_UNIT * math.log(4))
"""A base that the transcript does not explain: clipped, inserted, or in a read of noise."""
_CLIP_OPENING = int(MISMATCH_COSTS.max())
_LEAST_GAP_OPENING = 3 * COST_UNIT
_LONGEST_COSTED_DELETION = 30


class Read(NamedTuple):
    """Where an alignment's bases are, which may be in another record of the same read."""

    bases_at: int
    """In bases from the start of the data, or ABSENT."""
    qualities_at: int
    length: int
    flipped: bool
    """The bases are stored for the opposite strand."""
    hard_clipped: bool
    """The bases leave out the alignment's hard clips."""


NO_READ = Read(ABSENT, ABSENT, 0, False, False)


class Alignment(NamedTuple):
    """Where a read lies on a target, and what that costs."""

    start: int
    stop: int
    cost: int
    left_clip: int
    right_clip: int


class Extent(NamedTuple):
    """What a CIGAR adds up to."""

    stored: int
    """Bases of the read, without those that are hard-clipped."""
    whole: int
    gaps: int
    """Inserted and deleted bases."""
    spliced: bool
    valid: bool


@inlined
def measure(cigar: Cigar) -> Extent:
    stored = hard = gaps = 0
    spliced, valid = False, True
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        if operation in (MATCH, INSERTION, SOFT_CLIP, EQUAL, DIFFERENT):
            stored += size
        hard += size * (operation == HARD_CLIP)
        gaps += size * (operation in (INSERTION, DELETION))
        spliced |= operation == SKIP
        valid &= operation <= DIFFERENT
    return Extent(stored, stored + hard, gaps, spliced, valid)


@inlined
def score(
    data: Bytes, read: Read, cigar: Cigar, reference: Bytes, origin: int, start: int, length: int
) -> Alignment:
    """Follow a CIGAR from base `start` of a target that has `length` bases from `origin` on.

    Bases that hang over the target's end count as clipped. The read must be as long as the CIGAR.
    """
    cost = clipped = left_clip = in_read = 0
    at = start
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        if operation in (MATCH, EQUAL, DIFFERENT):
            inside = min(size, length - at)
            cost += clip_cost(clipped) if inside else 0
            left_clip = clipped if at == start else left_clip
            clipped = (0 if inside else clipped) + size - inside
            if read.bases_at != ABSENT:
                cost += _compare(data, read, in_read, reference, origin + at, inside)
            in_read, at = in_read + size, at + inside
        elif operation in (SOFT_CLIP, HARD_CLIP):
            clipped += size
            in_read += 0 if operation == HARD_CLIP and read.hard_clipped else size
        elif operation == INSERTION and size:
            cost += gap_cost(data, read, in_read, -size)
            in_read += size
        elif operation in (DELETION, SKIP) and size:
            cost += gap_cost(data, read, in_read, size)
            at = min(at + size, length)
    return Alignment(start, max(at, start + 1), cost + clip_cost(clipped), left_clip, clipped)


@inlined
def operation_of(cigar: Cigar, index: int) -> tuple[int, int]:
    word = load_u32(cigar.data, cigar.at + 4 * index)
    return word & 15, word >> 4


@inlined
def on_strand(read: Read, reverse: bool) -> Read:
    """The same read, reverse-complemented if it lies on a target's reverse strand."""
    flipped = read.flipped != reverse
    return Read(read.bases_at, read.qualities_at, read.length, flipped, read.hard_clipped)


@inlined
def read_bases(data: Bytes, read: Read, first: int, count: int) -> int:
    """A word that begins with `count` of the read's bases, from number `first` on."""
    if read.flipped:  # In this code, reversing the bits reverses and complements the bases.
        mirrored = load_bases(data, read.bases_at + read.length - first - count)
        return reverse_bits(mirrored) << 64 - 4 * count
    return load_bases(data, read.bases_at + first)


@inlined
def _compare(data: Bytes, read: Read, in_read: int, reference: Bytes, at: int, size: int) -> int:
    """Compare a word of bases at a time, and look at qualities only where they differ."""
    cost = 0
    stop = in_read + size
    while in_read < stop:
        if not read.flipped:
            equal = skip_equal_bases(data, read.bases_at + in_read, reference, at)
            in_read, at = in_read + equal, at + equal
            if in_read >= stop:
                break
        count = min(BASES_PER_WORD, stop - in_read)
        called, expected = read_bases(data, read, in_read, count), load_bases(reference, at)
        differences = first_bases(called ^ expected, count)
        while differences:
            base = leading_zeros(differences) >> 2
            shift = 60 - 4 * base
            differences &= ~(15 << shift)
            cost += substitution_cost(
                data, read, in_read + base, called >> shift & 15, expected >> shift & 15
            )
        in_read, at = in_read + count, at + count
    return cost


@inlined
def substitution_cost(data: Bytes, read: Read, base: int, called: int, expected: int) -> int:
    """Of the read's base number `base`, whose code differs from the target's."""
    if called == 0:  # Written as '=', the same as the target.
        return 0
    if count_ones(called) == count_ones(expected) == 1:
        return _mismatch_cost(data, read, base)
    return RANDOM_BASE


@inlined
def gap_cost(data: Bytes, read: Read, base: int, size: int) -> int:
    """Of a deletion before the read's base number `base`, or an insertion if `size` is negative."""
    opening = max(_mismatch_cost(data, read, min(base, read.length - 1)), _LEAST_GAP_OPENING)
    return opening + abs(min(size, _LONGEST_COSTED_DELETION)) * RANDOM_BASE


@inlined
def clip_cost(size: int) -> int:
    """A clip begins where the read stops matching, so it costs at least the worst mismatch."""
    return _CLIP_OPENING + (size - 1) * RANDOM_BASE if size else 0


@inlined
def _mismatch_cost(data: Bytes, read: Read, base: int) -> int:
    if read.qualities_at == ABSENT:
        return MISMATCH_COSTS[ASSUMED_QUALITY]
    stored = read.length - 1 - base if read.flipped else base
    return MISMATCH_COSTS[load_u8(data, read.qualities_at + stored)]
