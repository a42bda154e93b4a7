"""Mapping all of a sample's files of reads into a spool."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.placement.alignments.source import file_size
from bitseq_vb.placement.fragments import Output
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.reads.checks import check_mapping, check_mates_differ
from bitseq_vb.placement.reads.mapper import ShortReadMapper
from bitseq_vb.placement.reads.sources import lanes_of, open_lane
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.seeds.index import build_index
from bitseq_vb.targets.transcriptome import Transcriptome

Mapper = Callable[[Reads], list[Output]]
"""Places a batch of reads. It is called from many threads at once."""

_LONGEST_SHORT_READ = 700


def map_reads(
    files: ReadFiles,
    transcriptome: Transcriptome,
    spool: Spool,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Sample:
    tally, mapper = np.zeros(1, TALLY), None
    lanes = lanes_of(files)
    for sources in lanes:
        name = " and ".join(sources)
        with open_lane(sources, bool(files.first), workers, progress.advance) as lane:
            if lane.opening is None:
                continue
            check_mates_differ(lane.opening, sources)
            mapper = mapper or _mapper_for(lane.opening, name, transcriptome, workers, progress)
            sizes = [file_size(source) for source in sources]
            progress.begin(f"Mapping {name}", sum(filter(None, sizes)) if all(sizes) else None)
            spool.begin_lane(name)
            for outputs in lane.map(mapper, workers):
                for output in outputs:
                    spool.append(output.filled())
                    tally.view(np.int64)[:] += output.tally.view(np.int64)
    name = ", ".join(source for sources in lanes for source in sources)
    sample = Sample(name, transcriptome, spool, tally[0], [])
    return replace(sample, warnings=check_mapping(sample, reading.allow_unmapped, workers))


def _mapper_for(
    opening: Reads, name: str, transcriptome: Transcriptome, workers: Workers, progress: Progress
) -> Mapper:
    """The mapper that suits a sample's first reads."""
    lengths = opening.lengths()
    if lengths[lengths > _LONGEST_SHORT_READ].sum() > 0.1 * lengths.sum():
        raise InputError(name, "these are long reads", "Align them with minimap2, and give the BAM")
    progress.begin("Indexing the transcripts")
    sequences, representative = transcriptome.sequences, transcriptome.representative
    distinct = np.flatnonzero(representative == np.arange(len(representative)))
    index = build_index(sequences, distinct, workers)
    return ShortReadMapper(index, sequences)
