"""The SNPs and indels by which a donor differs from the reference. All are homozygous.

Whether a base varies depends on the sequence around it alone. So isoforms that share an exon,
and the genome under them, get the same variants without an annotation to say so.
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import Transcripts
from benchmarks.simulator.fragments import Fragments

FLANK = 12
# Most indels are of one base, and a few are long.
INDEL_LENGTHS = np.array([1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 9])


def add_variants(
    sources: Transcripts,
    fragments: Fragments,
    snp_rate: float,
    indel_rate: float,
    random: np.random.Generator,
) -> tuple[Transcripts, Fragments]:
    """Return the donor's sequences, and where the same fragments lie on them."""
    hashes = context_hashes(sources.bases, random)
    bases = sources.bases.copy()
    snps = np.flatnonzero(hashes < snp_rate * 2**32)
    bases[snps] ^= (1 + hashes[snps] % 3).astype(np.uint8)

    copies = np.ones(len(bases), np.uint8)
    indels = np.flatnonzero(hashes >= (1 - indel_rate) * 2**32)
    for position, value in zip(indels.tolist(), hashes[indels].tolist(), strict=True):
        length = INDEL_LENGTHS[value % len(INDEL_LENGTHS)]
        if value % 2:
            copies[position : position + length] = 0
        else:
            copies[position] += length  # slippage: the base is repeated

    moved = np.r_[0, np.cumsum(copies, dtype=np.int64)]
    before = sources.offsets[fragments.transcript]
    start, end = (moved[before + at] - moved[before] for at in (fragments.start, fragments.end))
    donor = Transcripts(sources.names, np.repeat(bases, copies), moved[sources.offsets])
    return donor, Fragments(fragments.transcript, start, end)


def context_hashes(bases: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint32]:
    """A uniform random number for each base with its flanks, the same on either strand."""
    terms = random.integers(2**32, size=(2 * FLANK + 1, 4), dtype=np.uint32)
    terms[FLANK + 1 :] = terms[:FLANK][::-1, ::-1]
    terms[FLANK, 2:] = terms[FLANK, 1::-1]
    padded = np.pad(bases, FLANK)
    hashes = np.zeros(len(bases), np.uint32)
    for shift, by_base in enumerate(terms):
        hashes += by_base[padded[shift : shift + len(bases)]]
    return hashes
