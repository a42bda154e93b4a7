"""Choosing the door that a sample's files come in by."""

from collections.abc import Sequence
from dataclasses import replace

from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.placement.alignments.reader import SampleReader
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.reads.reader import map_reads
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.decoys import transcripts_in


def read_sample(
    sources: Sequence[str] | ReadFiles,
    fasta: Fasta,
    spool: Spool,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Sample:
    if not isinstance(sources, ReadFiles):
        return SampleReader(fasta, spool, workers, reading.temp_dir, progress).read(sources)
    transcriptome, warnings = transcripts_in(fasta)
    sample = map_reads(sources, transcriptome, spool, reading, workers, progress)
    return replace(sample, warnings=warnings + sample.warnings)
