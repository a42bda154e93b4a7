"""Simulate a whole library: its reads, and the truth behind them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import Transcripts
from benchmarks.simulator.background import Genome, draw_dna, draw_unspliced
from benchmarks.simulator.bias import BIASES
from benchmarks.simulator.fragments import Fragments, draw_fragments, length_frequencies
from benchmarks.simulator.long_reads import draw_molecules, write_long_reads
from benchmarks.simulator.short_reads import write_short_reads
from benchmarks.simulator.variants import add_variants
from benchmarks.tables import Abundances, Floats

FORWARD_SHARES = {"unstranded": 0.5, "forward": 1.0, "reverse": 0.0}
ORIGINS = "origins.npy"  # the transcript of each fragment, by the number in its name, or else:
UNSPLICED, DNA = -1, -2
UNSPLICED_TRUTH = "unspliced.tsv"
SHORTEST_INSERT = 30


@dataclass(frozen=True)
class Library:
    fragments: int  # of mature RNA; background comes on top
    layout: str = "paired"  # or single, or long
    bias: str = "none"
    strand: str = "unstranded"
    read_length: int = 76
    fragment_mean: int = 250
    fragment_sd: int = 50
    seed: int = 1
    unspliced: float = 0.0  # this and the next are shares of all fragments
    dna: float = 0.0
    snps: float = 0.0  # this and the next are rates per base
    indels: float = 0.0
    adapters: bool = False  # whether fragments may be shorter than their reads

    @property
    def has_background(self) -> bool:
        return self.unspliced + self.dna > 0

    @property
    def forward_share(self) -> float:
        return FORWARD_SHARES[self.strand]

    @property
    def length_frequencies(self) -> Floats:
        shortest = SHORTEST_INSERT if self.adapters else self.read_length
        return length_frequencies(self.fragment_mean, self.fragment_sd, shortest)

    def fastq_files(self, folder: Path) -> list[Path]:
        mates = (1, 2) if self.layout == "paired" else (1,)
        return [folder / f"reads_{mate}.fq" for mate in mates]


@dataclass
class Pool:
    """The fragments to be sequenced."""

    sources: Transcripts
    fragments: Fragments
    origins: NDArray[np.int64]
    forward_shares: Floats  # the chance that read 1 is on the source's strand


def simulate(
    transcripts: Transcripts,
    profile: Floats,
    library: Library,
    folder: Path,
    genome: Genome | None = None,
) -> Abundances:
    """Write the library's FASTQ files, given molar abundances, and return what they hold.

    Background is drawn from the genome, if there is one. Neither it nor variants change the
    mature fragments that a seed gives.
    """
    random = np.random.default_rng(library.seed)
    paths = library.fastq_files(folder)
    forward_share = library.forward_share
    if library.layout == "long":
        fragments = draw_molecules(transcripts, profile, library.fragments, random)
        effective_lengths, origins = np.ones(len(profile)), fragments.transcript
        write_long_reads(paths[0], transcripts, fragments, forward_share, random)
    else:
        bias = BIASES[library.bias](len(profile), random)
        fragments, effective_lengths = draw_fragments(
            transcripts, profile, library.fragments, library.length_frequencies, bias, random
        )
        shares = np.full(library.fragments, forward_share)
        pool = Pool(transcripts, fragments, fragments.transcript, shares)
        if genome:
            pool = with_background(pool, genome, profile, library, folder, random)
        if library.snps or library.indels:
            pool.sources, pool.fragments = add_variants(
                pool.sources, pool.fragments, library.snps, library.indels, random
            )
        origins = pool.origins
        write_short_reads(
            paths, pool.sources, pool.fragments, library.read_length, pool.forward_shares, random
        )
    np.save(folder / ORIGINS, origins.astype(np.int32))
    counts = np.bincount(fragments.transcript, minlength=len(profile)).astype(np.float64)
    return Abundances.from_counts(transcripts.names, counts, effective_lengths)


def with_background(
    mature: Pool,
    genome: Genome,
    profile: Floats,
    library: Library,
    folder: Path,
    random: np.random.Generator,
) -> Pool:
    """Shuffle unspliced RNA and DNA into the pool, and write each gene's unspliced count."""
    total = library.fragments / (1 - library.unspliced - library.dna)
    molarities = dict(zip(mature.sources.names, profile, strict=True))
    unspliced, isoforms = draw_unspliced(
        genome, molarities, round(total * library.unspliced), library.length_frequencies, random
    )
    dna = draw_dna(genome, round(total * library.dna), library.length_frequencies, random)
    by_gene = Counter(isoform.gene for isoform in isoforms)
    lines = (f"{gene}\t{count}\n" for gene, count in sorted(by_gene.items()))
    (folder / UNSPLICED_TRUTH).write_text("gene\tcount\n" + "".join(lines))

    on_contigs = np.c_[np.array(unspliced), np.array(dna)]
    on_contigs[0] += len(mature.sources.names)
    forward = library.forward_share
    shares = [forward if isoform.strand == "+" else 1 - forward for isoform in isoforms]
    origins = np.r_[mature.origins, np.repeat([UNSPLICED, DNA], [len(isoforms), len(dna.start)])]
    order = random.permutation(len(origins))
    return Pool(
        mature.sources.followed_by(genome.contigs),
        Fragments(*np.c_[np.array(mature.fragments), on_contigs][:, order]),
        origins[order],
        np.r_[mature.forward_shares, shares, np.full(len(dna.start), 0.5)][order],
    )
