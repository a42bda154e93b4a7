"""Choosing the door that a sample's files come in by."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.placement.alignments.reader import SampleReader
from bitseq_vb.placement.alignments.source import check_sources
from bitseq_vb.placement.genome.reader import GenomeReader
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.reads.reader import map_reads
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.reference_files import GenomeFiles
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.decoys import transcripts_in
from bitseq_vb.targets.genome.reference import read_genome


def read_sample(
    sources: Sequence[str] | ReadFiles,
    reference: Path | GenomeFiles,
    spool: Spool,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Sample:
    if isinstance(reference, GenomeFiles):
        if isinstance(sources, ReadFiles):
            raise ValueError("reads are mapped to a FASTA of transcripts")
        check_sources(sources)  # Before the genome, which takes a while.
        genome = read_genome(*reference, workers, progress)
        return GenomeReader(genome, spool, workers, reading.temp_dir, progress).read(sources)
    progress.begin(f"Reading {reference}")
    fasta = read_fasta(reference, workers)
    if not isinstance(sources, ReadFiles):
        return SampleReader(fasta, spool, workers, reading.temp_dir, progress).read(sources)
    transcriptome, warnings = transcripts_in(fasta)
    sample = map_reads(sources, transcriptome, spool, reading, workers, progress)
    return replace(sample, warnings=warnings + sample.warnings)
