"""The features of a fragment's end, and the weight that they give it.

Each feature picks a cell of its own table, and all tables lie in one array. The weight of an end is
the product of its cells, and that of a fragment the product of the ends that its reads show.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints, Item, edges_of
from bitseq_vb.formats.bases import Sequences, load_bases
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.runtime.bits import count_ones, load_word, widen
from bitseq_vb.runtime.jit import inlined

LEFT, RIGHT = range(2)
FROM_5, FROM_3, OUTER, CORE, INNER, GC = range(6)
FEATURES = 6
HEXAMER_FEATURES = OUTER, CORE, INNER

NEAR_END = 64
"""Within this distance of a transcript's end, coverage need not be smooth."""
DISTANCE_EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, *np.arange(8, 108) ** 2])
"""Where each bin of distance begins. The last one holds all the rest."""
HEXAMERS = 4**6
OFF_THE_END = HEXAMERS
"""The cell of a hexamer that is not wholly inside the transcript."""
HEXAMER_OFFSETS = np.array([[-6, 0, 6], [0, -6, -12]])
"""Where each hexamer begins, from the left and from the right end of a fragment."""
GC_BINS = 64

TABLE_SIZES = np.array([*[len(DISTANCE_EDGES)] * 2, *[HEXAMERS + 1] * 3, GC_BINS])
TABLE_STARTS = edges_of(np.tile(TABLE_SIZES, 2))[:-1].reshape(2, FEATURES).astype(np.uint16)
TABLE_STARTS[RIGHT, GC] = TABLE_STARTS[LEFT, GC]  # Both ends see much the same bases.
CELLS = int(TABLE_STARTS[RIGHT, INNER] + TABLE_SIZES[INNER])

_TWO_BITS = np.array([0, 0, 1, 0, 2, *[0] * 3, 3, *[0] * 7], np.uint8)
FOUR_BITS = (_TWO_BITS[:, None] << 2 | _TWO_BITS).ravel()
"""The two bases of a packed byte, at two bits each."""
_DISTANCE_BINS = np.repeat(
    np.arange(len(DISTANCE_EDGES), dtype=np.uint8), [*np.diff(DISTANCE_EDGES), 1]
)
_LOWEST_BIT_OF_EACH_BASE = 0x1111111111111111

Cells = tuple[int, ...]


class Weights(NamedTuple):
    of_cells: Floats
    slopes: Floats
    """Each transcript's own trend in log weight, from its 5' end to its 3' end."""
    paired: bool
    """Weigh both ends of each fragment, and not just the end that a single read shows."""
    window: int
    """GC is counted over this many bases, inwards from each end."""
    forward_share: float
    """The share of single reads that show the left end."""


def room_for_cells(weights: Weights, fragments: int) -> Ints:
    return np.empty((fragments, FEATURES * (1 + weights.paired)), np.uint16)


def table(end: int, feature: int) -> slice:
    start = int(TABLE_STARTS[end, feature])
    return slice(start, start + int(TABLE_SIZES[feature]))


@inlined
def position_cells(end: int, edge: int, length: int) -> Cells:
    last = len(_DISTANCE_BINS) - 1
    return (
        TABLE_STARTS[end, FROM_5] + _DISTANCE_BINS[np.uint64(min(edge, last))],
        TABLE_STARTS[end, FROM_3] + _DISTANCE_BINS[np.uint64(min(length - edge, last))],
    )


@inlined
def sequence_cells(end: int, outer: int, core: int, inner: int, gc: int | np.int32) -> Cells:
    return (
        TABLE_STARTS[end, OUTER] + np.uint16(outer),
        TABLE_STARTS[end, CORE] + np.uint16(core),
        TABLE_STARTS[end, INNER] + np.uint16(inner),
        TABLE_STARTS[end, GC] + np.uint16(gc),
    )


@inlined
def product(weights: Floats, cells: Cells | Ints) -> float:
    result = weights[cells[0]]
    for index in range(1, len(cells)):
        result *= weights[cells[index]]
    return result


@inlined
def along(edge: float, length: int) -> float:
    """What a transcript's slope multiplies."""
    return edge / length - 0.5


@inlined
def find_cells(placement: Item, sequences: Sequences, weights: Weights, cells: Ints) -> float:
    """Fill `cells` with those of each end that is weighed. Returns the fragment's `along`."""
    origin, length = sequences.starts[placement.transcript], sequences.lengths[placement.transcript]
    start, stop = widen(placement.start), placement.start + widen(placement.length)
    if weights.paired and placement.kind >> 1 == SINGLE:
        # The unseen end is guessed, short of the transcript's own, where weights are extreme.
        if placement.reverse:
            start = min(start, max(stop - weights.window, stop // 4))
        else:
            stop = max(stop, min(start + weights.window, length - (length - start) // 4))

    window, edge = min(weights.window, length), start
    for number in range(1 + weights.paired):
        end = number if weights.paired else widen(placement.reverse)
        edge = stop if end == RIGHT else start
        # A window that would leave the transcript slides back inside it.
        first = origin + (max(edge - window, 0) if end == RIGHT else min(edge, length - window))
        found = position_cells(end, edge, length) + sequence_cells(
            end,
            _hexamer(sequences.packed, origin, length, edge + HEXAMER_OFFSETS[end, 0]),
            _hexamer(sequences.packed, origin, length, edge + HEXAMER_OFFSETS[end, 1]),
            _hexamer(sequences.packed, origin, length, edge + HEXAMER_OFFSETS[end, 2]),
            gc_bin(_count_gc(sequences.packed, first, first + window), window),
        )
        for feature in range(FEATURES):
            cells[number * FEATURES + feature] = found[feature]
    return along(edge, length)


@inlined
def gc_bin(strong_bases: int | np.int32, window: int) -> np.int32:
    return np.int32(np.float32(strong_bases) * (np.float32(GC_BINS - 0.01) / np.float32(window)))


@inlined
def is_gc(bases: int) -> int:
    """A bit for each base of a word that is C or G."""
    return (bases >> 1 ^ bases >> 2) & _LOWEST_BIT_OF_EACH_BASE


@inlined
def _count_gc(packed: Bytes, start: int, stop: int) -> int:
    """By whole bytes, less the half of the first and of the last that may lie outside."""
    first, last = start >> 1, (stop + 1) >> 1
    count = -(start & 1) * is_gc(widen(packed[first]) >> 4)
    count -= (stop & 1) * is_gc(widen(packed[last - 1]) & 15)
    while last - first >= 8:
        count += count_ones(is_gc(load_word(packed, first)))
        first += 8
    return count + count_ones(is_gc(load_word(packed, first)) & (1 << 8 * (last - first)) - 1)


@inlined
def _hexamer(packed: Bytes, origin: int, length: int, at: int) -> int:
    if not 0 <= at <= length - 6:
        return OFF_THE_END
    word, code = load_bases(packed, origin + at), 0
    for shift in (56, 48, 40):
        code = code << 4 | FOUR_BITS[word >> shift & 255]
    return code
