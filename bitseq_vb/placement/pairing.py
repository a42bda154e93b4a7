"""From a fragment's hits to its placements.

Mates are paired by transcript and position alone. Aligners disagree on the order of records and on
what the mate fields of a secondary record mean, and the fragment length model can tell a likely
pairing from an unlikely one.
"""

from bitseq_vb.arrays import Ints, Item, Records
from bitseq_vb.limits import START_BITS
from bitseq_vb.placement.placements import (
    INWARD,
    LONGEST_FRAGMENT,
    MATCHING,
    OUTWARD,
    SINGLE,
)
from bitseq_vb.runtime.jit import inlined, subroutine

PARTNERS = 8
"""In a repeat, a hit is paired with this many of its mate's nearest hits."""

_INDEX_BITS = 18
_FEW_KEYS = 20


@inlined
def order_hits(hits: Records, order: Ints) -> int:
    """Fill `order` with the hits' indices by transcript, mate and start, and count them.

    Of several hits at one place, only the best is kept.
    """
    keys = order[: len(hits)]
    for index, hit in enumerate(hits):
        place = ((hit.transcript * 2 + hit.mate << START_BITS) + hit.start) * 2 + hit.reverse
        keys[index] = place << _INDEX_BITS | index
    sort_keys(keys)

    count, last_place = 0, -1
    for key in keys:
        place, index = key >> _INDEX_BITS, key & (1 << _INDEX_BITS) - 1
        if place != last_place:
            order[count] = index
            count, last_place = count + 1, place
        else:
            kept, hit = hits[order[count - 1]], hits[index]
            if hit.cost < kept.cost or (hit.cost == kept.cost and hit.stop < kept.stop):
                order[count - 1] = index
    return count


@inlined
def place(hits: Records, order: Ints, placements: Records) -> int:
    """Fill `placements` and count them. There are none if the mates share no transcript."""
    second_mates = 0
    for index in order:
        second_mates += hits[index].mate
    if second_mates in (0, len(order)):
        for number, index in enumerate(order):
            _place_single(hits[index], placements[number])
        return len(order)

    count = start = 0
    while start < len(order):
        transcript, middle, stop = hits[order[start]].transcript, start, start
        while stop < len(order) and hits[order[stop]].transcript == transcript:
            middle += hits[order[stop]].mate == 0
            stop += 1
        nearest = middle
        for first in order[start:middle]:
            while (
                nearest + PARTNERS < stop
                and hits[order[nearest + PARTNERS // 2]].start < hits[first].start
            ):
                nearest += 1
            for second in order[nearest : min(nearest + PARTNERS, stop)]:
                _place_pair(hits[first], hits[second], placements[count])
                count += 1
        start = stop
    return count


@inlined
def _place_single(hit: Item, placement: Item) -> None:
    placement.transcript, placement.start, placement.cost = hit.transcript, hit.start, hit.cost
    placement.length = min(hit.stop - hit.start, LONGEST_FRAGMENT)
    placement.kind = 2 * SINGLE + (hit.reverse != (hit.mate == 1))
    placement.reverse = hit.reverse


@inlined
def _place_pair(first: Item, second: Item, placement: Item) -> None:
    forward, reverse = (second, first) if first.reverse else (first, second)
    start, stop = min(first.start, second.start), max(first.stop, second.stop)
    if first.reverse == second.reverse:
        layout = MATCHING
    elif forward.start < reverse.stop:
        # Reads that run past a short insert's ends still face each other.
        layout, start, stop = INWARD, forward.start, reverse.stop
    else:
        layout = OUTWARD
    placement.transcript, placement.start = first.transcript, start
    placement.cost = first.cost + second.cost
    placement.length = min(stop - start, LONGEST_FRAGMENT)
    placement.kind = 2 * layout + first.reverse
    placement.reverse = False


@inlined
def sort_keys(keys: Ints) -> None:
    """In place. A few are sorted without branches, which could not be foreseen."""
    if len(keys) > _FEW_KEYS:
        _shell_sort(keys)
        return
    for last in range(1, len(keys)):
        key = keys[last]
        for index in range(last):
            keys[index], key = min(keys[index], key), max(keys[index], key)
        keys[last] = key


@subroutine
def _shell_sort(keys: Ints) -> None:
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 | 1
        for index in range(gap, len(keys)):
            key, hole = keys[index], index
            while hole >= gap and keys[hole - gap] > key:
                keys[hole] = keys[hole - gap]
                hole -= gap
            keys[hole] = key
