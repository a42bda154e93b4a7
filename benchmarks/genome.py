"""Lay an annotation's exons over random sequence, for real isoform structure without a genome."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.annotation import Isoform, read_bed
from benchmarks.sequences import LETTERS, spell, write_fasta

LONGEST_GAP = 60
LINE_WIDTH = 60


def write_genome(annotation: Path, folder: Path, shrink: bool = True, seed: int = 1) -> None:
    """Write genome.fa, annotation.gtf and transcripts.fa from a gzipped BED12 with gene names.

    Shrinking the stretches that no exon covers keeps an aligner's index small.
    """
    random = np.random.default_rng(seed)
    transcripts = []
    with (folder / "annotation.gtf").open("w") as gtf, (folder / "genome.fa").open("wb") as fasta:
        for chromosome, isoforms in read_bed(annotation).items():
            if shrink:
                isoforms = shrink_gaps(isoforms)
            length = max(isoform.exons[-1, 1] for isoform in isoforms) + LONGEST_GAP
            bases = random.integers(4, size=length, dtype=np.uint8)
            fasta.write(f">{chromosome}\n".encode() + in_lines(bases))
            for isoform in isoforms:
                transcripts.append((isoform.name, spell(splice(bases, isoform))))
                gtf.writelines(
                    f"{chromosome}\t.\texon\t{start + 1}\t{end}\t.\t{isoform.strand}\t.\t"
                    f'gene_id "{isoform.gene}"; transcript_id "{isoform.name}";\n'
                    for start, end in isoform.exons.tolist()
                )
    write_fasta(folder / "transcripts.fa", transcripts)


def in_lines(bases: NDArray[np.uint8]) -> bytes:
    letters = bases.tobytes().translate(LETTERS.tobytes().ljust(256))
    starts = range(0, len(letters), LINE_WIDTH)
    return b"\n".join([letters[start : start + LINE_WIDTH] for start in starts]) + b"\n"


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
