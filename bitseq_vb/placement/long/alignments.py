"""What a door hands over for a long read: its alignments to transcripts, with their errors."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import ABSENT, Cigar
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.long.errors import USUAL_PRICES, Stretch, count_errors
from bitseq_vb.placement.long.records import (
    COUNTS,
    LONG_HIT,
    PART,
)
from bitseq_vb.placement.placements import Placed
from bitseq_vb.placement.sample import TALLY
from bitseq_vb.placement.scoring import Read
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, subroutine

_UNSPLICED = np.dtype(
    [(name, np.int64) for name in ("window", "start", "stop", "reverse", "intronic")]
)
"""Where an unspliced read lies on the genome, and its bases there that a transcript lacks."""
ALIGNMENT = np.dtype(
    [
        *((name, np.int64) for name in ("transcript", "start", "stop", "reverse")),
        # The read's bases that it covers, numbered as they were sequenced.
        *((name, np.int64) for name in ("first", "last", "read_length")),
        *((name, np.int64) for name in ("cigar_at", "operations")),
        *((name, np.int64) for name in ("bases_at", "stored", "flipped", "hard_clipped")),
        # How far the read may run past the 5' and the 3' end and still be this isoform.
        ("leeway", np.int64, 2),
        ("unspliced", _UNSPLICED),  # Its window is ABSENT for any other read.
        ("record", np.int64),  # The same for those that one alignment to the genome gives.
        ("counts", np.int32, COUNTS),
        ("gain", np.float64),
        ("part", np.int64),
    ]
)
MOST_PARTS = 200
COUNTED, SAME_MOLECULE, REPEATED, SPURIOUS = range(4)
"""A part counts, goes on from an earlier one, repeats one, or is a mere likeness."""


class LongScratch(NamedTuple):
    alignments: Records
    """A door fills the first of these, in any order, up to their `counts`."""
    leaders: Ints
    """Each part's best alignment."""
    verdicts: Ints
    counts: Ints

    @classmethod
    def empty(cls) -> "LongScratch":
        return cls(
            np.empty(MOST_ALIGNMENTS_PER_FRAGMENT, ALIGNMENT),
            np.empty(MOST_PARTS, np.int64),
            np.empty(MOST_PARTS, np.int64),
            np.empty(COUNTS, np.int32),
        )


class LongOutput(NamedTuple):
    parts: Records
    hits: Records
    sizes: Ints
    """How much of those two is filled."""
    tally: Records

    @classmethod
    def empty(cls, hits: int) -> "LongOutput":
        room = np.empty(hits, PART), np.empty(hits, LONG_HIT)
        return cls(*room, np.zeros(2, np.int64), np.zeros(1, TALLY))

    def filled(self) -> Placed:
        return Placed(self.parts[: self.sizes[0]], self.hits[: self.sizes[1]])


class Source(NamedTuple):
    """What alignments point into."""

    data: Bytes
    cigars: Bytes
    sequences: Sequences
    genes: Ints
    """A number for each transcript."""


@inlined
def set_read(alignment: Item, read: Read, cigar: Cigar, read_length: int) -> None:
    alignment.bases_at, alignment.stored = read.bases_at, read.length
    alignment.flipped, alignment.hard_clipped = read.flipped, read.hard_clipped
    alignment.cigar_at, alignment.operations = cigar.at, cigar.operations
    alignment.read_length = read_length


@inlined
def set_clips(alignment: Item, left: int, right: int) -> None:
    """Left and right along the transcript."""
    before, after = (right, left) if alignment.reverse else (left, right)
    alignment.first, alignment.last = before, alignment.read_length - after


@subroutine
def count_between(
    source: Source, alignment: Item, first: int, last: int, longest_gap: int, counts: Ints
) -> Stretch:
    """`count_errors` of an alignment, between two of the read's bases as they were sequenced."""
    if alignment.reverse:
        first, last = alignment.read_length - last, alignment.read_length - first
    origin, cigar = source.sequences.starts[alignment.transcript], _cigar_of(source, alignment)
    target = origin + alignment.start, origin + alignment.stop
    read, packed = read_in(alignment), source.sequences.packed
    return count_errors(
        source.data, read, cigar, packed, target, (first, last), longest_gap, counts
    )


@inlined
def count_all(source: Source, alignment: Item, counts: Ints) -> Stretch:
    for kind in range(COUNTS):
        counts[kind] = 0
    return count_between(
        source, alignment, widen(0), alignment.read_length, widen(LONGEST_READ), counts
    )


@subroutine
def is_better(one: Item, other: Item) -> bool:
    """Ties go by place, so that the order of the records cannot matter."""
    if one.gain != other.gain:
        return one.gain > other.gain
    if one.transcript != other.transcript:
        return one.transcript < other.transcript
    return _place(one) < _place(other)


@inlined
def _place(alignment: Item) -> int:
    return (
        (alignment.start << 41) + (alignment.first << 21) + 2 * alignment.last + alignment.reverse
    )


@inlined
def usual_cost(counts: Ints) -> float:
    cost = 0.0
    for kind in range(COUNTS):
        cost += counts[kind] * USUAL_PRICES[kind]
    return cost


@inlined
def read_in(alignment: Item) -> Read:
    flipped, hard_clipped = alignment.flipped != 0, alignment.hard_clipped != 0
    return Read(alignment.bases_at, widen(ABSENT), alignment.stored, flipped, hard_clipped)


@inlined
def _cigar_of(source: Source, alignment: Item) -> Cigar:
    return Cigar(source.cigars, alignment.cigar_at, alignment.operations)
