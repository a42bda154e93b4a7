"""Choosing the door that a sample's files come in by."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.placement.alignments.reader import SampleReader
from bitseq_vb.placement.alignments.source import check_sources, refuse_repeats
from bitseq_vb.placement.completion.completing import completed
from bitseq_vb.placement.genome.reader import GenomeReader
from bitseq_vb.placement.genome_signs import refuse_small_genome
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.reads.reader import map_reads
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.reference_files import GenomeFiles
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.decoys import transcripts_in
from bitseq_vb.targets.gene_map import GeneMap
from bitseq_vb.targets.genome.reference import read_genome


def read_sample(
    sources: Sequence[str] | ReadFiles,
    reference: Path | GenomeFiles,
    spool: Spool,
    reading: Reading,
    workers: Workers,
    progress: Progress,
    gene_map: GeneMap | None,
) -> Sample:
    # The files are checked before the reference is read, which can take a while.
    if isinstance(sources, ReadFiles):
        refuse_repeats([*sources.first, *sources.second, *sources.single])
    else:
        check_sources(sources)
    if isinstance(reference, GenomeFiles):
        genome = read_genome(*reference, workers, progress)
        if isinstance(sources, ReadFiles):
            return map_reads(sources, genome, spool, reading, workers, progress)
        return GenomeReader(genome, spool, workers, reading.temp_dir, progress).read(sources)
    progress.begin(f"Reading {reference}")
    fasta = read_fasta(reference, workers)
    if not isinstance(sources, ReadFiles):
        reader = SampleReader(fasta, spool, workers, reading.temp_dir, progress, gene_map)
        sample = reader.read(sources)
        refuse_small_genome(sample, workers)
        return completed(sample, reading, workers, progress)
    transcriptome, warnings = transcripts_in(fasta)
    transcriptome = replace(transcriptome, gene_map=gene_map)
    sample = map_reads(sources, transcriptome, spool, reading, workers, progress)
    refuse_small_genome(sample, workers)
    return replace(sample, warnings=warnings + sample.warnings)
