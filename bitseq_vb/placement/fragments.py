"""The step that all doors share: from one fragment's hits to its placements and the tally."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.limits import MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.extension import MOST_GAPS
from bitseq_vb.placement.hits import HIT, Fragment
from bitseq_vb.placement.mate_search import IF_UNPAIRED, ON_EVERY_TARGET, add_missing_mates
from bitseq_vb.placement.overhangs import SHORTEST_OVERHANG, note_overhang
from bitseq_vb.placement.pairing import PARTNERS, order_hits, place
from bitseq_vb.placement.placements import FRAGMENT, LONGEST_FRAGMENT, PLACEMENT, SINGLE, Placed
from bitseq_vb.placement.sample import TALLY
from bitseq_vb.placement.scoring import RANDOM_BASE
from bitseq_vb.runtime.jit import inlined, pasted

NO_ROOM = -1


class Scratch(NamedTuple):
    hits: Records
    """A door fills the first of these with one fragment's hits, in any order."""
    order: Ints
    gaps: Ints
    cigar: Bytes

    @classmethod
    def empty(cls) -> "Scratch":
        most = MOST_ALIGNMENTS_PER_FRAGMENT
        return cls(
            np.empty(most, HIT),
            np.empty(most, np.int64),
            np.empty((2 * MOST_GAPS, 2), np.int64),
            np.empty(4 << 16, np.uint8),
        )


class Output(NamedTuple):
    """Room for what one batch yields."""

    fragments: Records
    placements: Records
    sizes: Ints
    """How much of those two is filled."""
    tally: Records
    """Of one item."""

    @classmethod
    def empty(cls, fragments: int, placements: int) -> "Output":
        room = np.empty(fragments, FRAGMENT), np.empty(placements, PLACEMENT)
        return cls(*room, np.zeros(2, np.int64), np.zeros(1, TALLY))

    def filled(self) -> Placed:
        return Placed(self.fragments[: self.sizes[0]], self.placements[: self.sizes[1]])


@pasted
def add_fragment(
    fragment: Fragment,
    hit_count: int,
    mate_search: int,
    sequences: Sequences,
    scratch: Scratch,
    output: Output,
) -> int:
    """Pair the hits in `scratch`, and add the fragment to `output`.

    Returns its number of placements; or NO_ROOM, and then `output` is as it was.
    """
    tally, hits = output.tally[0], scratch.hits
    if hit_count == 0:
        tally.unaligned += 1
        return 0
    for attempt in range(2):  # The second is for any mates that the search added.
        order = scratch.order[: order_hits(hits[:hit_count], scratch.order)]
        if attempt or not fragment.paired or not _lacks_mates(hits, order, mate_search):
            break
        hit_count = add_missing_mates(fragment, hits, hit_count, order, sequences, scratch.gaps)
    placements = output.placements[output.sizes[1] :]
    if PARTNERS * len(order) > len(placements):
        return NO_ROOM
    count = place(hits, order, placements)
    if count == 0:
        tally.discordant += 1
        return 0

    entry = output.fragments[output.sizes[0]]
    entry.name, entry.placements, entry.overhang, entry.overhang_bases = fragment.name, count, 0, 0
    entry.novel = entry.umi = 0
    longest_clip = _tally(hits[:hit_count], placements[:count], fragment.paired, entry, tally)
    if longest_clip >= SHORTEST_OVERHANG:
        note_overhang(fragment, hits[:hit_count], sequences, entry)
    output.sizes[0] += 1
    output.sizes[1] += count
    return count


@inlined
def _lacks_mates(hits: Records, order: Ints, mate_search: int) -> bool:
    targets = paired_targets = second_mates = 0
    for number, index in enumerate(order):
        hit, before = hits[index], hits[order[max(number - 1, 0)]]
        is_new = number == 0 or hit.transcript != before.transcript
        targets += is_new
        paired_targets += not is_new and hit.mate != before.mate
        second_mates += hit.mate
    if mate_search == ON_EVERY_TARGET:
        return paired_targets < targets and 0 < second_mates < len(order)
    return mate_search == IF_UNPAIRED and paired_targets == 0


@inlined
def _tally(hits: Records, placements: Records, paired: bool, entry: Item, tally: Item) -> int:
    """Count a placed fragment, and fill in its cost as noise. Returns its hits' longest clip."""
    first_length = second_length = first_span = second_span = longest_clip = 0
    mates = unspliced_mates = 0  # A bit for each.
    for hit in hits:
        first_length = max(first_length, 0 if hit.mate else hit.read_length)
        second_length = max(second_length, hit.read_length if hit.mate else 0)
        first_span = max(first_span, 0 if hit.mate else hit.stop - hit.start)
        second_span = max(second_span, hit.stop - hit.start if hit.mate else 0)
        longest_clip = max(longest_clip, hit.left_clip, hit.right_clip)
        mates |= 1 << hit.mate
        unspliced_mates |= (not hit.spliced) << hit.mate
    entry.noise_cost = (first_length + second_length) * RANDOM_BASE
    entry.first_span = min(first_span, LONGEST_FRAGMENT)
    entry.second_span = min(second_span, LONGEST_FRAGMENT)

    kinds, lowest = 0, placements[0].cost
    for placement in placements:
        kinds, lowest = kinds | 1 << placement.kind, min(lowest, placement.cost)
    single = placements[0].kind >> 1 == SINGLE
    tally.by_kinds[kinds] += 1
    tally.orphans += single and paired
    tally.single_bases += (first_length + second_length) * single
    tally.spliced += unspliced_mates != mates
    tally.like_noise += lowest > entry.noise_cost
    return longest_clip
