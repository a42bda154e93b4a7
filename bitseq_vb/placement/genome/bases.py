"""Taking from the genome the bases that a record leaves out, or writes as '='."""

from typing import NamedTuple

from bitseq_vb.arrays import Bytes, Ints, Item
from bitseq_vb.formats.bam.records import (
    DELETION,
    DIFFERENT,
    EQUAL,
    INSERTION,
    MATCH,
    SKIP,
    SOFT_CLIP,
    cigar_of,
    decode,
)
from bitseq_vb.formats.bases import Sequences, load_bases
from bitseq_vb.placement.scoring import operation_of
from bitseq_vb.runtime.jit import subroutine
from bitseq_vb.targets.genome.exon_index import ExonIndex, find_exons


class Reference(NamedTuple):
    """What kernels need of a `Genome`."""

    exon_index: ExonIndex
    sequences: Sequences
    origins: Ints
    first_stretch: int
    first_window: int


@subroutine
def copy_matches(
    data: Bytes, anchor: Item, reference: Reference, into: Bytes, first_byte: int, one: Ints
) -> None:
    """Overwrite each '=' of a stored read that is aligned near an exon. `one` is scratch space."""
    cigar, at, in_read = cigar_of(data, decode(data, anchor.record)), anchor.start, 0
    sequences = reference.sequences
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        is_match = operation in (MATCH, EQUAL, DIFFERENT)
        if is_match and find_exons(reference.exon_index, at, at + size, one[:1]):
            stretch = reference.exon_index.exons[one[0]].stretch
            first = at - reference.origins[stretch - reference.first_stretch]
            for step in range(max(0, -first), min(size, sequences.lengths[stretch] - first)):
                byte, shift = first_byte + (in_read + step >> 1), 4 * (1 - (in_read + step & 1))
                if into[byte] >> shift & 15 == 0:
                    word = load_bases(sequences.packed, sequences.starts[stretch] + first + step)
                    into[byte] |= (word >> 60 & 15) << shift
        in_read += size * (is_match or operation in (INSERTION, SOFT_CLIP))
        at += size * (is_match or operation in (DELETION, SKIP))
