"""Reading all of a sample's genome alignments into a spool."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Item
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.alternatives import index_names
from bitseq_vb.formats.bam.batches import Batch
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.regroup import map_regrouped
from bitseq_vb.formats.bam.windows import join_nearby
from bitseq_vb.formats.genome_fasta import RIGHT_GENOME, read_contigs
from bitseq_vb.formats.names import UNMATCHED
from bitseq_vb.placement.alignments.cram import Bases
from bitseq_vb.placement.alignments.fragments import Scorer
from bitseq_vb.placement.alignments.hits import TARGET, Targets
from bitseq_vb.placement.alignments.reader import AlignmentReader, Keep, Score
from bitseq_vb.placement.alignments.source import file_size
from bitseq_vb.placement.genome import checks
from bitseq_vb.placement.genome.fragments import GenomeScorer
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.genome.reference import Genome

_MOST_NAMES_PER_RECORD = 0.55


class GenomeReader(AlignmentReader):
    def __init__(
        self,
        genome: Genome,
        spool: Spool,
        workers: Workers,
        temp_dir: Path | None,
        progress: Progress,
    ) -> None:
        super().__init__(spool, workers, temp_dir, progress)
        self._genome = genome
        self._warnings: list[str] = []

    def _scorer(self, header: Header, source: str) -> Scorer:
        genome = self._genome
        found = checks.match_contigs(header, genome, source)
        self._warnings += checks.header_warnings(header, found, genome, source)
        entries = np.empty(len(found), TARGET)
        entries["start"], entries["length"] = genome.contigs.origins[found], header.lengths
        entries["transcript"] = found
        contigs = Targets(genome.sequences.packed, entries, index_names(header.names))
        return GenomeScorer(contigs, genome, header, source)

    def _bases(self, header: Header, source: str) -> Bases:
        found = checks.match_contigs(header, self._genome, source).tolist()
        names = {contig: name for name, contig in zip(header.names, found, strict=True)}
        names.pop(UNMATCHED, None)
        path = self._genome.contigs.path
        if not path.is_file():
            cause = f"a pipe cannot be read again, to decode the CRAM {source}"
            raise InputError(path, cause, "Give the genome as a file, which may be gzipped")
        sequences = (
            (names[contig], letters.upper().encode())
            for contig, (_, letters) in enumerate(read_contigs(path))
            if contig in names
        )
        return Bases(sequences, path, RIGHT_GENOME)

    def _score_sorted(
        self, score: Score, batches: Iterable[Pending[Batch]], source: str, keep: Keep
    ) -> None:
        """Most mates lie near each other, and need not go through the buckets."""
        if file_size(source) is None:  # A pipe cannot be read again if its NH tags mislead.
            self._score_regrouped(score, batches, source, keep)
            return
        with self._each_name_once(keep) as keep_once:
            rest = join_nearby(score, batches, keep_once, self._workers)
            for spooled in map_regrouped(score, rest, source, self._workers, self._temp_dir):
                keep_once(spooled)

    def _score_in_order(
        self, score: Score, batches: Iterable[Pending[Batch]], source: str, keep: Keep
    ) -> None:
        """A pipe is taken as it comes only if it begins with its mates side by side."""
        batches = iter(batches)
        first = next((batch for batch in batches if len(batch().records)), None)
        if not first:
            return
        changes_of_name = len(first().groups().names) - 1
        is_grouped = changes_of_name < _MOST_NAMES_PER_RECORD * len(first().records)
        is_trusted = is_grouped or file_size(source) is not None
        read = super()._score_in_order if is_trusted else self._score_regrouped
        read(score, chain([first], batches), source, keep)

    def _check_early(self, source: str, tally: Item) -> None:
        checks.check_early(source, self._genome, tally)

    def _sample(self, name: str, tally: Item) -> Sample:
        genome = self._genome
        of_reads = checks.check_sample(name, genome, tally, self._spool, self._workers)
        warnings = list(dict.fromkeys([*genome.warnings, *self._warnings, *of_reads]))
        return Sample(name, genome.transcriptome, self._spool, tally, warnings, genome)
