"""Finding the exons at a place on the genome."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records, edges_of, runs
from bitseq_vb.runtime.jit import inlined

PLACED_EXON = np.dtype(
    [
        ("start", np.int64),  # With the contigs laid end to end.
        ("size", np.int32),
        ("offset", np.int32),  # The bases of its transcript that come before it.
        ("target", np.int32),
        ("stretch", np.int32),  # The target that holds it unspliced, with its flanks.
        ("chain", np.int32),
        ("reverse", np.bool_),
        ("starts_gene", np.bool_),  # No exon of its gene reaches further left,
        ("stops_gene", np.bool_),  # or right.
    ],
    align=True,
)
_BIN_BITS = 9


class ExonIndex(NamedTuple):
    exons: Records
    """In order of their starts."""
    bin_edges: Ints
    listed: Ints
    """The exons that overlap each bin of the genome."""


def index_exons(exons: Records, genome_size: int) -> ExonIndex:
    exons = np.take(exons, np.argsort(exons["start"], kind="stable"))
    firsts = exons["start"] >> _BIN_BITS
    counts = (exons["start"] + exons["size"] - 1 >> _BIN_BITS) - firsts + 1
    bins = runs(firsts, counts)
    listed = np.repeat(np.arange(len(exons), dtype=np.int32), counts)
    sizes = np.bincount(bins, minlength=(genome_size >> _BIN_BITS) + 1)
    return ExonIndex(
        exons, edges_of(sizes).astype(np.int32), listed[np.argsort(bins, kind="stable")]
    )


@inlined
def find_exons(index: ExonIndex, start: int, stop: int, found: Ints) -> int:
    """Fill `found` with the exons that overlap an interval, as far as it has room. Counts them."""
    count = 0
    for number in range(
        start >> _BIN_BITS, min(stop - 1 >> _BIN_BITS, len(index.bin_edges) - 2) + 1
    ):
        for listed in index.listed[index.bin_edges[number] : index.bin_edges[number + 1]]:
            exon = index.exons[listed]
            first = max(start, exon.start)
            overlaps = first < min(stop, exon.start + exon.size)
            if overlaps and first >> _BIN_BITS == number and count < len(found):
                found[count] = listed
                count += 1
    return count
