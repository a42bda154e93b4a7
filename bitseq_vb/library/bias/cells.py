"""The bias tables, and the cell of each that a placement falls in.

All tables lie in one array of log weights. Each end of a fragment has six: its distance from
either end of the transcript, its relative position, and three hexamers around it.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints, Item, edges_of
from bitseq_vb.formats.bases import BASES_PER_WORD, Sequences, first_bases, load_bases
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.runtime.bits import count_ones, prefetch, widen
from bitseq_vb.runtime.jit import inlined

LEFT, RIGHT = range(2)
FROM_5, FROM_3, RELATIVE, OUTER, CORE, INNER = range(6)
TABLES_PER_END = 6
GC = 2 * TABLES_PER_END
TABLES = GC + 1

DISTANCE_BINS = 100
DISTANCE_EDGES = np.arange(8, 8 + DISTANCE_BINS) ** 2 - 64
"""Where each bin begins. They widen from 17 bases, and the last one holds all the rest."""
RELATIVE_BINS = 20
LENGTH_CLASS_EDGES = (700, 1200, 2000, 3200, 5000)
LENGTH_CLASSES = len(LENGTH_CLASS_EDGES) + 1
HEXAMERS = 4**6
OFF_THE_END = HEXAMERS
"""The cell of a hexamer that is not wholly inside the transcript."""
GC_BINS = 64

_END_SIZES = [DISTANCE_BINS, DISTANCE_BINS, LENGTH_CLASSES * RELATIVE_BINS, *[HEXAMERS + 1] * 3]
TABLE_EDGES = edges_of(np.array([*_END_SIZES, *_END_SIZES, GC_BINS]))
UNUSED = int(TABLE_EDGES[-1])
"""A last cell, of log weight 0, for the end that a single read does not show."""
CELLS = UNUSED + 1

# Where each hexamer begins, from the left and the right edge of a fragment.
HEXAMER_OFFSETS = np.array([[-6, 0, 6], [0, -6, -12]])
TWO_BITS = np.array([0, 0, 1, 0, 2, *[0] * 3, 3, *[0] * 7], np.uint8)
_FOUR_BITS = (TWO_BITS[:, None] << 2 | TWO_BITS).ravel()
_LOWEST_BIT_OF_EACH_BASE = 0x1111111111111111


class Bias(NamedTuple):
    log_weights: Floats
    """One for each cell. Empty if there is no bias."""
    paired: bool
    """Weigh both ends of each fragment, and not just the end that a single read shows."""
    usual_length: int
    """Stands for the length of a fragment of which only one end is seen."""
    forward_share: float
    """The share of single reads that show the left end."""
    slopes: Floats
    """Each transcript's own rise in log weight from its 5' end to its 3' end."""


NO_BIAS = Bias(np.zeros(0, np.float32), False, 0, 0.5, np.zeros(0, np.float32))


@inlined
def find_cells(placement: Item, sequences: Sequences, bias: Bias, cells: Ints) -> None:
    """Fill `cells` with one for each table."""
    origin, length = sequences.starts[placement.transcript], sequences.lengths[placement.transcript]
    start, stop = widen(placement.start), placement.start + widen(placement.length)
    if placement.kind >> 1 == SINGLE or not bias.paired:
        if placement.reverse:
            start = max(stop - bias.usual_length, 0)
        else:
            stop = min(start + bias.usual_length, length)

    for end in range(2):
        edge, first = stop if end == RIGHT else start, end * TABLES_PER_END
        if not bias.paired and placement.reverse != (end == RIGHT):
            for table in range(first, first + TABLES_PER_END):
                cells[table] = UNUSED
            continue
        cells[first + FROM_5] = TABLE_EDGES[first + FROM_5] + distance_bin(edge)
        cells[first + FROM_3] = TABLE_EDGES[first + FROM_3] + distance_bin(length - edge)
        cells[first + RELATIVE] = TABLE_EDGES[first + RELATIVE] + relative_bin(edge, length)
        for window in range(3):
            at = edge + HEXAMER_OFFSETS[end, window]
            cell = _hexamer(sequences.packed, origin + at) if 0 <= at <= length - 6 else OFF_THE_END
            cells[first + OUTER + window] = TABLE_EDGES[first + OUTER + window] + cell
    strong = _count_gc(sequences.packed, origin + start, origin + stop)
    cells[GC] = TABLE_EDGES[GC] + gc_bin(strong, gc_scale(stop - start))


@inlined
def log_weight_of(placement: Item, sequences: Sequences, bias: Bias, cells: Ints) -> float:
    """The placement's whole bias. Fills `cells` on the way."""
    find_cells(placement, sequences, bias, cells)
    total = 0.0
    for cell in cells:
        total += bias.log_weights[cell]
    table = RELATIVE + TABLES_PER_END * (cells[RELATIVE] == UNUSED)  # The left end's, if it shows.
    return total + log_slope(bias.slopes[placement.transcript], cells[table] - TABLE_EDGES[table])


@inlined
def log_slope(slope: float, relative: int) -> float:
    return slope * (relative % RELATIVE_BINS / RELATIVE_BINS - 0.5)


@inlined
def prefetch_bases(placement: Item, sequences: Sequences) -> None:
    byte = (sequences.starts[placement.transcript] + placement.start) >> 1
    for offset in (-4, 60, 124):
        prefetch(sequences.packed, byte + offset)


@inlined
def distance_bin(distance: int) -> int:
    return min(int(np.sqrt(np.float32(distance + 64))) - 8, DISTANCE_BINS - 1)


@inlined
def relative_bin(edge: int, length: int) -> int:
    length_class = 0
    for limit in LENGTH_CLASS_EDGES:
        length_class += length >= limit
    along = int(np.float32(edge) * (np.float32(RELATIVE_BINS - 0.01) / np.float32(length)))
    return length_class * RELATIVE_BINS + along


@inlined
def gc_scale(length: int) -> np.float32:
    return np.float32(GC_BINS - 0.01) / np.float32(length)


@inlined
def gc_bin(strong_bases: int | np.int32, scale: np.float32) -> np.uint32:
    return np.uint32(np.int32(np.float32(strong_bases) * scale))


@inlined
def is_gc(bases: int) -> int:
    """A bit for each base of a word that is C or G."""
    return (bases >> 1 ^ bases >> 2) & _LOWEST_BIT_OF_EACH_BASE


@inlined
def _count_gc(packed: Bytes, start: int, stop: int) -> int:
    count = 0
    while start < stop:
        size = min(BASES_PER_WORD, stop - start)
        count += count_ones(is_gc(first_bases(load_bases(packed, start), size)))
        start += size
    return count


@inlined
def _hexamer(packed: Bytes, at: int) -> int:
    word = load_bases(packed, at)
    code = 0
    for shift in (56, 48, 40):
        code = code << 4 | _FOUR_BITS[word >> shift & 255]
    return code
