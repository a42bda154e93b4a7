"""The step that all doors share for a long read: from its alignments to its parts.

Alignments that cover the same bases of the read compete, and make one part.
"""

import numpy as np

from bitseq_vb.arrays import Ints, Item, Records
from bitseq_vb.placement.long.alignments import (
    COUNTED,
    MOST_PARTS,
    REPEATED,
    SAME_MOLECULE,
    SPURIOUS,
    LongOutput,
    LongScratch,
    Source,
    is_better,
    usual_cost,
)
from bitseq_vb.placement.long.comparison import add_part
from bitseq_vb.placement.long.errors import USUAL_PRICES
from bitseq_vb.placement.long.records import (
    DELETIONS,
    INSERTIONS,
    MISMATCHES,
    UNEXPLAINED,
)
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import inlined, subroutine

_SHORTEST_PART = 50
_UNASSIGNED = -1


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
        if scratch.verdicts[part] == COUNTED:
            entry = output.parts[output.sizes[0]]
            entry.name = mix(name, part) if part else name
            add_part(alignments, part, parts, source, scratch, output)
            tally.extra_parts += part > 0
    tally.unaligned += count == 0


@inlined
def _gather_part(alignments: Records, part: int, leaders: Ints) -> bool:
    """Make a part of the best alignment that is left, and of those that mostly overlap it."""
    best = -1
    for index, alignment in enumerate(alignments):
        is_left = alignment.part == _UNASSIGNED
        if is_left and (best < 0 or is_better(alignment, alignments[best])):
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


@inlined
def _judge_part(alignments: Records, part: int, genes: Ints, scratch: LongScratch) -> int:
    """A further part counts if it is on another gene, and is no mere likeness such as a repeat."""
    own, main = alignments[scratch.leaders[part]], alignments[scratch.leaders[0]]
    # A molecule that runs on over a gene of the other strand is not that gene's RNA.
    is_antisense = own.record == main.record and own.reverse != main.reverse
    if part and (is_antisense or own.last - own.first < _SHORTEST_PART or _diverges(own, main)):
        return SPURIOUS
    for earlier in range(part):
        if scratch.verdicts[earlier] != COUNTED:
            continue
        leader = alignments[scratch.leaders[earlier]]
        for other in alignments:
            # Where genes are not known, a transcript that fits both parts shows them to be of one.
            if other.part == part and _is_rival(other, own, leader, genes):
                return SAME_MOLECULE if _continues(other, leader) else REPEATED
            if other.part == earlier and _is_rival(other, leader, own, genes):
                return SAME_MOLECULE if _continues(other, own) else REPEATED
    return COUNTED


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
