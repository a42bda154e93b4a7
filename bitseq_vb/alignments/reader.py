"""Reading all of a sample's alignment files into a spool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bitseq_vb.alignments.alternatives import index_names
from bitseq_vb.alignments.batches import cut_batches
from bitseq_vb.alignments.checks import check_early, check_sample
from bitseq_vb.alignments.fragments import TALLY, Scored, Scorer
from bitseq_vb.alignments.header import Header
from bitseq_vb.alignments.hits import TARGET, Targets
from bitseq_vb.alignments.placements import Spool
from bitseq_vb.alignments.regroup import Disorder, SeenNames, map_regrouped
from bitseq_vb.alignments.source import is_pipe, open_alignments
from bitseq_vb.arrays import Records
from bitseq_vb.errors import InputError
from bitseq_vb.progress import Progress
from bitseq_vb.reference.fasta import Fasta
from bitseq_vb.reference.transcriptome import Transcriptome, match_transcriptome
from bitseq_vb.runtime.workers import Workers


@dataclass(frozen=True)
class Sample:
    name: str
    """For messages."""
    transcriptome: Transcriptome
    spool: Spool
    tally: Records
    warnings: list[str]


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
        _refuse_repeated_files(sources)
        tally = sum(self._read_file(source) for source in sources)
        assert self._transcriptome is not None
        name, totals = ", ".join(sources), np.asarray(tally).view(TALLY)[0]
        warnings = check_sample(name, self._transcriptome, totals)
        return Sample(name, self._transcriptome, self._spool, totals, warnings)

    def _read_file(self, source: str) -> Records:
        mark = self._spool.mark()
        try:
            return self._spool_file(source, regroup=False)
        except Disorder:
            if is_pipe(source):
                cause = "the records of a read are not together, and a pipe cannot be read again"
                remedy = "Pipe it through `samtools collate -O -u -` first, or give it as a file"
                raise InputError(source, cause, remedy) from None
        self._spool.rewind(mark)
        return self._spool_file(source, regroup=True)

    def _spool_file(self, source: str, regroup: bool) -> Records:
        self._progress.begin(
            f"Reading {source}", None if is_pipe(source) else Path(source).stat().st_size
        )
        tally = np.zeros(1, TALLY).view(np.int64)
        for scored in self._score_file(source, regroup):
            self._spool.append(scored.placed)
            tally += scored.tally.view(np.int64)
            check_early(source, self._fasta, tally.view(TALLY)[0])
        return tally

    def _score_file(self, source: str, regroup: bool) -> Iterator[Scored]:
        workers, temp_dir = self._workers, self._temp_dir
        with open_alignments(source, self._fasta, workers, temp_dir, self._progress.advance) as (
            header,
            chunks,
        ):
            scorer = Scorer(self._targets(header, source), header.names, source)
            batches = cut_batches(chunks, source)
            if regroup or header.sorted_by_position:
                yield from map_regrouped(scorer, batches, source, workers, temp_dir)
                return
            with SeenNames(temp_dir) as seen:
                for scored in workers.map(scorer, batches):
                    seen.note(scored.names)
                    yield scored
                seen.finish()

    def _targets(self, header: Header, source: str) -> Targets:
        if self._transcriptome is None:
            self._transcriptome = match_transcriptome(
                header.names, header.lengths, self._fasta, source
            )
        first = self._transcriptome
        order = np.arange(len(header.names))
        if header.names != first.names:
            index = {name: number for number, name in enumerate(first.names)}
            order = np.array([index.get(name, -1) for name in header.names])
        same_names = len(order) == len(first.names) and order.min() >= 0
        if not same_names or (first.sequences.lengths[order] != header.lengths).any():
            cause = "its header lists other transcripts than the first file's"
            raise InputError(source, cause, "Align all of a sample's files to one reference")
        entries = np.empty(len(order), TARGET)
        entries["start"], entries["length"] = first.sequences.starts[order], header.lengths
        entries["transcript"] = first.first_twin[order]
        return Targets(first.sequences.packed, entries, index_names(header.names))


def _refuse_repeated_files(sources: Sequence[str]) -> None:
    if not sources:
        raise ValueError("at least one alignment file is needed")
    seen = set()
    for source in sources:
        identity = source if source == "-" else Path(source).stat()[1:3]  # Inode and device.
        if identity in seen:
            raise InputError(source, "this file is given twice", "Give each file once")
        seen.add(identity)
