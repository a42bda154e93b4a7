"""Reading all of a sample's alignment files into a spool."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.alternatives import index_names
from bitseq_vb.formats.bam.batches import Batch, cut_batches
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.regroup import Disorder, SeenNames, map_regrouped
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.placement.alignments.fragments import Scored, Scorer
from bitseq_vb.placement.alignments.hits import TARGET, Targets
from bitseq_vb.placement.alignments.source import check_sources, file_size, open_alignments
from bitseq_vb.placement.checks import check_early, check_sample
from bitseq_vb.placement.long.pricing import place_within_transcripts
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.progress import Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.transcriptome import Transcriptome, match_transcriptome


class SampleReader:
    def __init__(
        self,
        fasta: Fasta,
        spool: Spool,
        workers: Workers,
        temp_dir: Path | None,
        progress: Progress,
    ) -> None:
        self._fasta, self._spool, self._workers = fasta, spool, workers
        self._temp_dir, self._progress = temp_dir, progress
        self._transcriptome: Transcriptome | None = None

    def read(self, sources: Sequence[str]) -> Sample:
        """Read the files of one sample. The first one's header gives the transcripts' order."""
        check_sources(sources)
        tally = sum(self._read_file(source) for source in sources)
        assert self._transcriptome is not None
        name, totals = ", ".join(sources), np.asarray(tally).view(TALLY)[0]
        warnings = check_sample(name, self._transcriptome, totals)
        place_within_transcripts(self._spool, self._transcriptome.sequences.lengths, self._workers)
        return Sample(name, self._transcriptome, self._spool, totals, warnings)

    def _read_file(self, source: str) -> Records:
        """Spool a file as it comes. If that shows it to be out of order, start again."""
        self._spool.begin_lane(source)
        marks = self._spool.mark(), self._spool.long_reads.mark()
        try:
            return self._spool_file(source, regroup=False)
        except Disorder:
            if file_size(source) is None:
                cause = "the records of a read are not together, and a pipe cannot be read again"
                remedy = (
                    "Give it as a file, or pipe it through `samtools collate -O -u -` first "
                    "(`samtools sort -n -u` if names end in /1 and /2)"
                )
                raise InputError(source, cause, remedy) from None
        self._spool.rewind(marks[0])
        self._spool.long_reads.rewind(marks[1])
        return self._spool_file(source, regroup=True)

    def _spool_file(self, source: str, regroup: bool) -> Records:
        """Add a file's fragments to the spool, and return its tally as plain integers."""
        workers, temp_dir, progress = self._workers, self._temp_dir, self._progress
        progress.begin(f"Reading {source}", file_size(source))
        tally = np.zeros(1, TALLY).view(np.int64)
        opened = open_alignments(source, self._fasta, workers, temp_dir, progress.advance)
        with opened as (header, chunks):
            self._transcriptome = self._transcriptome or match_transcriptome(
                header.names, header.lengths, self._fasta, source
            )
            targets = targets_of(header, self._transcriptome, source)
            scorer = Scorer(targets, self._transcriptome.sequences, header.names, source)
            batches = cut_batches(chunks, source)
            if regroup or header.sorted_by_position:
                results = map_regrouped(scorer, batches, source, workers, temp_dir)
            else:
                results = self._score_in_order(scorer, batches)
            for scored in results:
                for placed in scored.placed:
                    self._spool.append(placed)
                tally += scored.tally
                check_early(source, self._fasta, tally.view(TALLY)[0])
        return tally

    def _score_in_order(self, scorer: Scorer, batches: Iterable[Batch]) -> Iterator[Scored]:
        """Raises Disorder unless the records of each fragment are together."""
        with SeenNames(self._temp_dir) as seen:
            for scored in self._workers.map(scorer, batches):
                seen.note(scored.names)
                yield scored
            seen.finish()


def targets_of(header: Header, transcriptome: Transcriptome, source: str) -> Targets:
    """What a header's entries stand for. A later lane may list them in another order."""
    order = np.arange(len(header.names))
    if header.names != transcriptome.names:
        index = {name: number for number, name in enumerate(transcriptome.names)}
        order = np.array([index.get(name, -1) for name in header.names])
    sequences = transcriptome.sequences
    same_names = len(order) == len(transcriptome.names) and order.min() >= 0
    if not same_names or (sequences.lengths[order] != header.lengths).any():
        cause = "its header lists other transcripts than the first file's"
        raise InputError(source, cause, "Align all of a sample's files to one reference")
    entries = np.empty(len(order), TARGET)
    entries["start"], entries["length"] = sequences.starts[order], header.lengths
    entries["transcript"] = transcriptome.representative[order]
    return Targets(sequences.packed, entries, index_names(header.names))
