"""Fragments of unspliced RNA and of DNA, which belong to no transcript."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.annotation import Annotation, Isoform
from benchmarks.sequences import Transcripts
from benchmarks.simulator.fragments import Fragments
from benchmarks.tables import Floats

# Standard deviations of the logarithm of unspliced RNA's level, relative to mature RNA's.
BETWEEN_GENES, BETWEEN_INTRONS = 1.0, 0.7


class Genome(NamedTuple):
    contigs: Transcripts
    gaps: NDArray[np.int64]  # the positions in contigs.bases that are N in the FASTA
    annotation: Annotation


def draw_unspliced(
    genome: Genome,
    molarities: dict[str, float],
    total: int,
    frequencies: Floats,
    random: np.random.Generator,
) -> tuple[Fragments, list[Isoform]]:
    """Return fragments on contigs, and the isoform whose precursor gave each.

    Coverage is uneven, as in real total RNA: each intron has a level of its own, which falls
    threefold from its 5' end to its 3' end.
    """
    isoforms, pieces, levels = [], [], []
    for contig, name in enumerate(genome.contigs.names):
        on_contig = genome.annotation.get(name, [])
        genes = {isoform.gene: random.lognormal(0, BETWEEN_GENES) for isoform in on_contig}
        for isoform in on_contig:
            first, last = isoform.exons[0, 0], isoform.exons[-1, 1]
            for five_prime, three_prime in exons_with_introns(isoform):
                isoforms.append(isoform)
                pieces.append((contig, first, last, five_prime, three_prime - five_prime))
                levels.append(molarities[isoform.name] * genes[isoform.gene])
    columns = np.array(pieces).T
    yields = np.abs(columns[-1]) * levels * random.lognormal(0, BETWEEN_INTRONS, len(levels))
    chosen = random.choice(len(yields), total, p=yields / yields.sum())
    contigs, first, last, five_prime, extent = columns[:, chosen]
    along = 1.5 - np.sqrt(2.25 - 2 * random.random(total))  # its density is 1.5 - along
    lengths = np.minimum(random.choice(len(frequencies), total, p=frequencies), last - first)
    middles = five_prime + (along * extent).astype(np.int64)
    starts = np.clip(middles - lengths // 2, first, last - lengths)
    return Fragments(contigs, starts, starts + lengths), [isoforms[piece] for piece in chosen]


def exons_with_introns(isoform: Isoform) -> NDArray[np.int64]:
    """The 5' and 3' ends of each exon together with the intron that follows it."""
    exons = isoform.exons if isoform.strand == "+" else isoform.exons[::-1, ::-1]
    return np.c_[exons[:, 0], np.r_[exons[1:, 0], exons[-1, 1]]]


def draw_dna(
    genome: Genome, total: int, frequencies: Floats, random: np.random.Generator
) -> Fragments:
    """Fragments spread evenly over the contigs, apart from their gaps."""
    offsets = genome.contigs.offsets
    spans = np.empty((0, 2), np.int64)
    while len(spans) < total:
        starts = random.integers(offsets[-1], size=total)
        ends = starts + random.choice(len(frequencies), total, p=frequencies)
        whole = genome.gaps.searchsorted(starts) == genome.gaps.searchsorted(ends)
        whole &= ends <= offsets[offsets.searchsorted(starts, "right")]
        spans = np.r_[spans, np.c_[starts, ends][whole]][:total]
    contigs = offsets.searchsorted(spans[:, 0], "right") - 1
    return Fragments(contigs, *(spans.T - offsets[contigs]))
