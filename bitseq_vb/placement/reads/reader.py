"""Mapping all of a sample's files of reads into a spool."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.placement.alignments.source import file_size
from bitseq_vb.placement.fragments import Output
from bitseq_vb.placement.long.alignments import LongOutput
from bitseq_vb.placement.long.mapper import LongReadMapper, are_long
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.reads.checks import check_mapping, check_mates_differ, check_not_mates
from bitseq_vb.placement.reads.mapper import mapper_for
from bitseq_vb.placement.reads.sources import lanes_of, open_lane
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.placement.scored_reads import KeepReads
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.genome.reference import Genome
from bitseq_vb.targets.transcriptome import Transcriptome

Mapper = Callable[[KeepReads | None, Reads], Sequence[Output | LongOutput]]
"""Places a batch of reads. It is called from many threads at once."""

_REACH = 250
"""The exons' flanks are indexed, and hold the middles of fragments up to about this far out."""


def map_reads(
    files: ReadFiles,
    reference: Transcriptome | Genome,
    spool: Spool,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Sample:
    tally, mapper, lanes = np.zeros(1, TALLY), None, lanes_of(files)
    name = ", ".join(source for sources in lanes for source in sources)
    if isinstance(reference, Genome):
        warnings = reference.warnings
        sample = Sample(name, reference.transcriptome, spool, tally[0], warnings, reference, _REACH)
    else:
        sample = Sample(name, reference, spool, tally[0], [])
    titles: dict[str, str] = {}
    doubts: list[str] = []
    for sources in lanes:
        name = " and ".join(sources)
        has_leftovers = len(sources) == 1 and bool(files.first)
        spool.begin_lane(name, has_leftovers)
        with open_lane(sources, has_leftovers, workers, progress.advance) as lane:
            if lane.opening is None:
                continue
            check_mates_differ(lane.opening, sources)
            if lane.first_title:
                doubts += check_not_mates(name, lane.first_title, titles)
                titles[name] = lane.first_title
            # A run's first file may hold only a few short reads, so any later one can be long.
            is_long = isinstance(mapper, LongReadMapper) or _are_long(lane.opening, reading)
            if mapper is None or is_long != isinstance(mapper, LongReadMapper):
                progress.begin("Indexing the transcripts")
                mapper = _mapper_for(is_long, name, sample, reading, workers)
            sizes = [file_size(source) for source in sources]
            progress.begin(f"Mapping {name}", sum(filter(None, sizes)) if all(sizes) else None)
            for counts in lane.map(partial(_spool_reads, mapper, spool, spool.reads_keeper())):
                tally.view(np.int64)[:] += counts
    sample = sample.with_long_reads(workers)
    warnings = check_mapping(sample, reading.allow_unmapped, workers)
    return replace(sample, warnings=sample.warnings + doubts + warnings)


def _spool_reads(mapper: Mapper, spool: Spool, keep: KeepReads | None, reads: Reads) -> Ints:
    """Returns their tally, as plain integers."""
    outputs = mapper(keep, reads)
    for output in outputs:
        spool.append(output.filled())
    return np.sum([output.tally.view(np.int64) for output in outputs], axis=0)


def _are_long(opening: Reads, reading: Reading) -> bool:
    are_single = len(opening.batch.records) == len(opening.edges) - 1
    return are_single and (reading.protocol == "long" or are_long(opening))


def _mapper_for(
    is_long: bool, name: str, sample: Sample, reading: Reading, workers: Workers
) -> Mapper:
    transcriptome, reference = sample.transcriptome, sample.genome or sample.transcriptome
    if is_long:
        genes = reference.gene_numbers
        return LongReadMapper(transcriptome, genes, name, workers.threads, reading.temp_dir)
    # Repeats deep in introns are not indexed, and would pass for their copies in exons.
    doubts_lone_mates = sample.genome is not None
    return mapper_for(reference.sequences, transcriptome.representative, workers, doubts_lone_mates)
