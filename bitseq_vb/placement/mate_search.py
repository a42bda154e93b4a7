"""Looking for a read near its mate, on a target that has a hit for only one of the two.

Aligners that place mates separately leave such gaps, and each would rule its target out.
"""

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bases import Sequences, load_bases
from bitseq_vb.placement.extension import Span, fit_read
from bitseq_vb.placement.hits import HIGHEST_COST, Fragment, explains_read, fill_hit, read_of_mate
from bitseq_vb.placement.scoring import Read, on_strand, read_bases
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, pasted, subroutine

# Where a door wants missing mates looked for.
NOWHERE = 0
IF_UNPAIRED = 1
"""Only when no target has both mates. For a door that finds all of a read's hits, or none."""
ON_EVERY_TARGET = 2
"""When both mates have a hit somewhere. An aligner has already tried those that have none."""

FARTHEST_MATE = 1_000
_SEED = 12


@subroutine
def add_missing_mates(
    fragment: Fragment, hits: Records, count: int, order: Ints, sequences: Sequences, gaps: Ints
) -> int:
    """Add hits after the first `count`, which `order` lists by target. Returns their new count."""
    start = 0
    while start < len(order):
        target, mates, stop = hits[order[start]].transcript, 0, start
        while stop < len(order) and hits[order[stop]].transcript == target:
            mates, stop = mates | 1 << hits[order[stop]].mate, stop + 1
        span = Span(sequences.packed, sequences.starts[target], sequences.lengths[target])
        if mates != 3 and span.origin >= 0:
            for index in order[start:stop]:
                if count < len(hits):
                    count += _find_mate(fragment, hits[index], span, gaps, hits[count])
        start = stop
    return count


@pasted
def _find_mate(fragment: Fragment, hit: Item, span: Span, gaps: Ints, found: Item) -> bool:
    """Fill `found` if the other mate faces this hit, and most of it fits."""
    mate, reverse = 1 - widen(hit.mate), not hit.reverse
    read = on_strand(read_of_mate(fragment, mate), reverse)
    if read.length < _SEED:
        return False
    start, stop = widen(hit.start), hit.start + FARTHEST_MATE
    if hit.reverse:
        start, stop = hit.stop - FARTHEST_MATE, widen(hit.stop)
    step = (read.length - _SEED) // 3
    first, second = _seed(fragment.data, read, 0), _seed(fragment.data, read, step)
    third, fourth = _seed(fragment.data, read, 2 * step), _seed(fragment.data, read, 3 * step)

    lowest = HIGHEST_COST
    tried = -2 * FARTHEST_MATE
    for at in range(max(start, 0), min(stop, span.length) - _SEED + 1):
        word = load_bases(span.packed, span.origin + at) >> 64 - 4 * _SEED
        if not ((word == first) | (word == second) | (word == third) | (word == fourth)):
            continue
        anchor = step * (0 if word == first else 1 if word == second else 2 if word == third else 3)
        if at - anchor != tried:
            tried = at - anchor
            alignment, _ = fit_read(fragment.data, read, span, tried, anchor, gaps)
            if alignment.cost < lowest and explains_read(alignment, read.length, span.length):
                lowest = alignment.cost
                fill_hit(found, hit.transcript, alignment, read.length, mate, reverse)
    return lowest < HIGHEST_COST


@inlined
def _seed(data: Bytes, read: Read, at: int) -> int:
    return read_bases(data, read, at, _SEED) >> 64 - 4 * _SEED
