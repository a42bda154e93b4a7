"""Lay an annotation's exons over random sequence, to get real isoform structure without a genome.

Every stretch that no exon covers is shrunk, which keeps the aligner's index small.
"""

import gzip
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import spell, write_fasta

LONGEST_GAP = 60


class Isoform(NamedTuple):
    name: str
    gene: str
    strand: str
    exons: NDArray[np.int64]  # one row of (start, end) per exon, zero-based and half-open


def write_genome(annotation: Path, folder: Path, seed: int = 1) -> None:
    """Write genome.fa, annotation.gtf and transcripts.fa from a gzipped BED12 with gene names."""
    random = np.random.default_rng(seed)
    chromosomes, transcripts = [], []
    with (folder / "annotation.gtf").open("w") as gtf:
        for chromosome, isoforms in read_bed(annotation).items():
            isoforms = shrink_gaps(isoforms)
            length = max(isoform.exons[-1, 1] for isoform in isoforms) + LONGEST_GAP
            bases = random.integers(4, size=length, dtype=np.uint8)
            chromosomes.append((chromosome, spell(bases)))
            for isoform in isoforms:
                transcripts.append((isoform.name, spell(splice(bases, isoform))))
                gtf.writelines(
                    f"{chromosome}\t.\texon\t{start + 1}\t{end}\t.\t{isoform.strand}\t.\t"
                    f'gene_id "{isoform.gene}"; transcript_id "{isoform.name}";\n'
                    for start, end in isoform.exons.tolist()
                )
    write_fasta(folder / "genome.fa", chromosomes)
    write_fasta(folder / "transcripts.fa", transcripts)


def read_bed(path: Path) -> dict[str, list[Isoform]]:
    isoforms = defaultdict(list)
    with gzip.open(path, "rt") as lines:
        for line in lines:
            chromosome, start, _, name, _, strand, *_, sizes, offsets, gene = line.split()
            starts = int(start) + np.fromstring(offsets, dtype=np.int64, sep=",")
            ends = starts + np.fromstring(sizes, dtype=np.int64, sep=",")
            isoforms[chromosome].append(Isoform(name, gene, strand, np.c_[starts, ends]))
    return isoforms


def shrink_gaps(isoforms: list[Isoform]) -> list[Isoform]:
    """Move one chromosome's exons left until no uncovered stretch exceeds LONGEST_GAP."""
    exons = np.concatenate([isoform.exons for isoform in isoforms])
    starts, ends = exons[np.argsort(exons[:, 0])].T
    gaps = starts - np.r_[0, np.maximum.accumulate(ends)[:-1]]
    shifts = np.cumsum(np.maximum(gaps - LONGEST_GAP, 0))
    return [
        isoform._replace(exons=isoform.exons - shifts[starts.searchsorted(isoform.exons[:, :1])])
        for isoform in isoforms
    ]


def splice(chromosome: NDArray[np.uint8], isoform: Isoform) -> NDArray[np.uint8]:
    bases = np.concatenate([chromosome[start:end] for start, end in isoform.exons.tolist()])
    return bases if isoform.strand == "+" else 3 - bases[::-1]
