"""Finding the other transcripts that have a fragment's bases.

The bases are taken from the transcript where the fragment fits best. So nothing is kept of the
reads while a file is read, and a pipe can be completed after it has ended.
"""

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Item, Records
from bitseq_vb.formats.bam.records import ABSENT
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.placement.placements import INWARD, LONGEST_FRAGMENT, PLACEMENT, SINGLE, Placed
from bitseq_vb.placement.reads.mapper import ShortReadMapper
from bitseq_vb.placement.reads.queries import QUERY, Queries, fill_query
from bitseq_vb.placement.scoring import Read
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.ragged import join_arrays


def with_other_places(
    placed: Placed, sequences: Sequences, mapper: ShortReadMapper
) -> tuple[Placed, Bools]:
    """The same fragments with more placements, and which of those are new."""
    queries = Queries(sequences.packed, np.empty(2 * len(placed.fragments), QUERY))
    _ask(placed, sequences.starts, queries.reads)
    outputs = [output.filled() for output in mapper.place(queries)]
    found = Placed(*(join_arrays(list(parts)) for parts in zip(*outputs, strict=True)))
    room = len(placed.placements) + len(found.placements)
    placements, is_new = np.empty(room, PLACEMENT), np.empty(room, np.bool_)
    count = _merge(placed, found, placements, is_new)
    return Placed(placed.fragments, placements[:count]), is_new[:count]


@kernel
def _ask(placed: Placed, starts: Ints, queries: Records) -> None:
    """Fill a query for each fragment, named by its number. Those of odd layouts get no bases."""
    stop = 0
    for number, fragment in enumerate(placed.fragments):
        best = _best(placed.placements[stop : stop + fragment.placements])
        stop += fragment.placements
        start, length = starts[best.transcript] + best.start, widen(best.length)
        is_pair = best.kind >> 1 == INWARD and length < LONGEST_FRAGMENT
        for mate in range(2):
            reverse = best.kind & 1 != mate
            size = min(widen(fragment.second_span if mate else fragment.first_span), length)
            size *= is_pair or (best.kind >> 1 == SINGLE and reverse == best.reverse)
            read = Read(start + (length - size) * reverse, ABSENT, size, reverse, False)
            fill_query(queries[2 * number + mate], number, read, is_pair)


@kernel
def _merge(placed: Placed, found: Placed, placements: Records, is_new: Bools) -> int:
    """Fill `placements` and count them. Overwrites each fragment's number of them."""
    count = stop = next_found = found_stop = 0
    for number, fragment in enumerate(placed.fragments):
        own = placed.placements[stop : stop + fragment.placements]
        stop, start, others = stop + len(own), count, found.placements[:0]
        if next_found < len(found.fragments) and found.fragments[next_found].name == number:
            others = found.placements[found_stop:][: found.fragments[next_found].placements]
            next_found, found_stop = next_found + 1, found_stop + len(others)
        best, at = _best(own), 0
        for other in others:
            while at < len(own) and own[at].transcript < other.transcript:
                placements[count], is_new[count] = own[at], False
                at, count = at + 1, count + 1
            is_listed = at < len(own) and own[at].transcript == other.transcript
            if not is_listed and other.kind >> 1 == best.kind >> 1:
                placements[count], is_new[count] = other, True
                placements[count].cost += best.cost
                count += 1
        for rest in own[at:]:
            placements[count], is_new[count] = rest, False
            count += 1
        fragment.placements = count - start
    return count


@inlined
def _best(placements: Records) -> Item:
    best = 0
    for number, placement in enumerate(placements):
        best = number if placement.cost < placements[best].cost else best
    return placements[best]
