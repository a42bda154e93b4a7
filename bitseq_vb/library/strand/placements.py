"""Kernels that count the strands of placements, and that put the strand's factor into each."""

from typing import NamedTuple

from bitseq_vb.arrays import Floats, Ints, Item, Records
from bitseq_vb.placement.placements import COST_UNIT, Placed
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import inlined, kernel

EXCESS_UNIT = 720_720
"""A fragment is shared out in this many parts, so that the sums are integers."""
_AS_GOOD = 8 * COST_UNIT
"""Only placements whose bases fit about as well as the best show which way a fragment lies."""


class Lanes(NamedTuple):
    kinds: int
    """Those that the layout allows."""
    transcripts: int
    """Later targets are background, which says nothing of the strand of mature RNA."""
    group_of: Ints


class Factors(NamedTuple):
    """For each group of lanes, and each strand."""

    costs: Ints
    counted: Floats
    """For each transcript too: the share that is counted, of fragments that lie only that way."""


@kernel
def count_strands(placed: Placed, lanes: Lanes, by_lane: Ints, by_transcript: Ints) -> None:
    """Add each fragment that lies one way only to its lane, and to all of its transcripts."""
    stop = 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        strand, limit = _only_strand(fragment, own, lanes)
        if strand >= 0:
            by_lane[fragment.lane, strand] += 1
            counts, last = by_transcript[lanes.group_of[fragment.lane], strand], -1
            for placement in own:
                if _shows_strand(placement, limit, lanes) and placement.transcript != last:
                    last = placement.transcript
                    counts[last] += 1


@kernel
def apply_strands(placed: Placed, lanes: Lanes, factors: Factors, excess: Ints) -> tuple[int, int]:
    """Move what is counted to the front, with each placement's strand added to its cost.

    Adds the antisense fragments that are left out to `excess`. Returns the sizes that remain.
    """
    fragments = placements = stop = 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        group, first = lanes.group_of[fragment.lane], placements
        is_stranded = factors.costs[group, 0] != factors.costs[group, 1]
        if is_stranded and _is_excess(fragment, own, lanes, factors, excess):
            continue
        for placement in own:
            if lanes.kinds >> placement.kind & 1:
                placement.cost += factors.costs[group, placement.kind & 1]
                placed.placements[placements] = placement
                placements += 1
        if placements > first:
            fragment.placements = placements - first
            placed.fragments[fragments] = fragment
            fragments += 1
    return fragments, placements


@inlined
def _is_excess(fragment: Item, own: Records, lanes: Lanes, factors: Factors, excess: Ints) -> bool:
    group = lanes.group_of[fragment.lane]
    strand, limit = _only_strand(fragment, own, lanes)
    is_wrong = strand >= 0 and factors.costs[group, strand] > factors.costs[group, 1 - strand]
    # Where background can take the fragment, the model shares it out.
    if not is_wrong or own[-1].transcript >= lanes.transcripts:
        return False
    counted, shown = 0.0, 0
    for placement in own:
        if _shows_strand(placement, limit, lanes):
            counted, shown = max(counted, factors.counted[group, placement.transcript]), shown + 1
    if mix(1, fragment.name) & 0xFFFFFF < counted * 0x1000000:
        return False
    for placement in own:
        if _shows_strand(placement, limit, lanes):
            excess[placement.transcript] += EXCESS_UNIT // shown
    return True


@inlined
def _only_strand(fragment: Item, own: Records, lanes: Lanes) -> tuple[int, int]:
    """The strand of all its good placements on transcripts or else −1, and their highest cost."""
    limit, strands = fragment.noise_cost + 0, 0
    for placement in own:
        if lanes.kinds >> placement.kind & 1:
            limit = min(limit, placement.cost + _AS_GOOD)
    for placement in own:
        strands |= _shows_strand(placement, limit, lanes) << (placement.kind & 1)
    return strands % 3 - 1, limit


@inlined
def _shows_strand(placement: Item, limit: int, lanes: Lanes) -> bool:
    is_allowed = lanes.kinds >> placement.kind & 1 != 0
    return is_allowed and placement.cost <= limit and placement.transcript < lanes.transcripts
