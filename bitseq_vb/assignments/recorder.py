"""Watching a run, and writing its assignments once the abundances are known."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats, edges_of
from bitseq_vb.assignments.bam import staged_bam, write_sorted
from bitseq_vb.assignments.by_name import ByName
from bitseq_vb.assignments.cigars import Reference
from bitseq_vb.assignments.coordinates import coordinates_of
from bitseq_vb.assignments.coverage import expected_coverage
from bitseq_vb.assignments.placements import KeptPlacements
from bitseq_vb.assignments.posteriors import assign
from bitseq_vb.assignments.reads import KeptReads
from bitseq_vb.assignments.records import Tags, bam_records
from bitseq_vb.assignments.summary import SUMMARY, Summary
from bitseq_vb.library.model import Library
from bitseq_vb.likelihood.table import BACKGROUND_KINDS, NO_OWNER
from bitseq_vb.models.abundance.gibbs import sample_counts
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.tables import columns_of_groups
from bitseq_vb.placement.placements import Placed
from bitseq_vb.placement.sample import Sample
from bitseq_vb.placement.scored_reads import KeepReads
from bitseq_vb.read_files import ReadFiles, as_list
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import PathLike
from bitseq_vb.targets.exons import EXON, Exons
from bitseq_vb.targets.gene_groups import group_by_gene
from bitseq_vb.targets.gene_map import GeneMap
from bitseq_vb.targets.mapped_exons import mapped_exons

SAMPLES_FOR_INTERVALS = 100
"""Drawn for `view`, if the user asked for none."""
_LEAST_EXPRESSED = 0.5


@contextmanager
def recording(
    path: Path,
    sources: list[str] | ReadFiles,
    other_inputs: Iterable[PathLike | None],
    output: PathLike | None,
    temp_dir: Path | None,
) -> Iterator["Recorder"]:
    """The BAM file appears if the block succeeds."""
    aligned, inputs = isinstance(sources, list), as_list(filter(None, other_inputs))
    inputs += sources if isinstance(sources, list) else chain(*astuple(sources))
    with ExitStack() as stack:
        stage = stack.enter_context(staged_bam(path, inputs, Path(output) if output else None))
        reads = stack.enter_context(KeptReads(temp_dir))
        placements = stack.enter_context(KeptPlacements(temp_dir))
        yield Recorder(path, stage, temp_dir, aligned, reads, placements)


@dataclass
class Recorder:
    """A `Witness` of the first stage."""

    path: Path
    stage: Path
    temp_dir: Path | None
    aligned: bool
    """Whether the input is alignments, and not reads."""
    reads: KeptReads
    placements: KeptPlacements
    learned: tuple[Sample, Library] | None = None

    summary_name = SUMMARY

    def reads_of(self, lane: int) -> KeepReads:
        return self.reads.keeper(lane)

    def placements_of(
        self, spooled: Placed, sample: Sample, library: Library
    ) -> Callable[[Placed, Floats], None]:
        self.learned = sample, library
        return self.placements.keeper(spooled, sample, library)

    def write_bam(self, result: Quantification, workers: Workers) -> None:
        assert self.learned is not None
        sample, _ = self.learned
        genome, transcriptome = sample.genome, sample.transcriptome
        reference = Reference(
            coordinates_of(sample),
            (genome or transcriptome).sequences,
            len(result.names),
            self.aligned and genome is not None,
            sample.long_reads is not None,
        )
        with ByName(self.temp_dir) as assigned:
            representative, readings = transcriptome.representative, self.reads.readings
            assign(self.placements, result, representative, readings, assigned, workers)
            write_sorted(
                self.stage,
                genome.contigs.names if genome else result.names,
                reference.coordinates.lengths,
                _stamp(result),
                bam_records(self.reads, assigned, reference, _tags(result), workers),
                workers.threads,
                self.temp_dir,
            )

    def write_summary(
        self,
        result: Quantification,
        gene_map: GeneMap | None,
        stage: Path,
        output: Path,
        workers: Workers,
    ) -> None:
        """Write into the `stage` of the folder `output`."""
        assert self.learned is not None
        sample, library = self.learned
        known, counts = result.likelihoods.transcripts, result.counts
        expressed = np.flatnonzero(counts >= _LEAST_EXPRESSED)
        exons = known.exons or mapped_exons(gene_map, known.names, known.lengths)
        exons = exons or Exons([], np.zeros(len(counts) + 1, np.int64), np.zeros(0, EXON))
        path = self.path.parent.resolve() / self.path.name
        coverage = expected_coverage(
            library.protocol,
            self.placements.lengths,
            sample.transcriptome.representative[expressed],
            known.lengths[expressed].astype(np.int64),
            counts[expressed],
            workers,
        )
        Summary(
            [os.path.relpath(path, output.resolve()), str(path)],
            _stamp(result),
            sample.genome is not None,
            known.names,
            result.genes,
            known.symbols,
            known.lengths,
            counts,
            _intervals(result, workers),
            expressed,
            coverage,
            exons.contigs,
            exons.edges,
            exons.table,
        ).write(stage / SUMMARY)


def _stamp(result: Quantification) -> str:
    return hashlib.sha256(result.counts.tobytes() + "".join(result.names).encode()).hexdigest()[:16]


def _tags(result: Quantification) -> Tags:
    tags = [f"ZTZ{name}\0" for name in result.names]
    for kind, owner in result.likelihoods.table.background[["kind", "owner"]].tolist():
        gene = "" if owner == NO_OWNER else f"ZGZ{result.genes[owner] or result.names[owner]}\0"
        tags.append(f"ZBZ{BACKGROUND_KINDS[kind]}\0{gene}")
    encoded = [tag.encode() for tag in tags]
    edges = edges_of(np.fromiter(map(len, encoded), np.int64))
    return Tags(np.frombuffer(bytearray(b"".join(encoded)), np.uint8), edges)


def _intervals(result: Quantification, workers: Workers) -> Floats:
    if not result.samples:
        inference = replace(result.inference, samples=SAMPLES_FOR_INTERVALS)
        samples = sample_counts(result.likelihoods.table, result.fit, inference, workers)
        result = replace(result, samples=samples)
    rows = []
    for group_of in (np.arange(len(result.names)), group_by_gene(result.names, result.genes)[1]):
        columns = columns_of_groups(result, group_of)
        rows += [columns[end].values[group_of] for end in ("count_low", "count_high")]
    return np.array(rows)
