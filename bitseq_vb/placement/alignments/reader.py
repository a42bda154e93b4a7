"""Reading all of a sample's alignment files into a spool."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Item, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.alternatives import index_names
from bitseq_vb.formats.bam.batches import Batch, cut_batches
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.regroup import Disorder, SeenNames, map_regrouped
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.formats.genome_fasta import read_contigs
from bitseq_vb.formats.names import match_names
from bitseq_vb.placement.alignments.cram import Bases
from bitseq_vb.placement.alignments.fragments import Scorer
from bitseq_vb.placement.alignments.hits import TARGET, Targets
from bitseq_vb.placement.alignments.source import file_size, open_alignments
from bitseq_vb.placement.checks import check_early, check_sample
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.progress import Progress
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.gene_map import GeneMap
from bitseq_vb.targets.transcriptome import RIGHT_FASTA, Transcriptome, match_transcriptome


class Spooled(NamedTuple):
    """What is left of `Scored` once its placements are in the spool."""

    names: Ints
    tally: Ints


Score = Callable[[Batch], Spooled]
"""Adds a batch to the spool, in any thread."""
Keep = Callable[[Spooled], None]


class AlignmentReader(ABC):
    """What alignments to transcripts and to a genome have in common."""

    def __init__(
        self, spool: Spool, workers: Workers, temp_dir: Path | None, progress: Progress
    ) -> None:
        self._spool, self._workers = spool, workers
        self._temp_dir, self._progress = temp_dir, progress

    def read(self, sources: Sequence[str]) -> Sample:
        """Read the files of one sample, which have passed `check_sources`."""
        tally = sum(self._read_file(source) for source in sources)
        sample = self._sample(", ".join(sources), np.asarray(tally).view(TALLY)[0])
        return sample.with_long_reads(self._workers)

    @abstractmethod
    def _scorer(self, header: Header, source: str) -> Scorer: ...

    @abstractmethod
    def _bases(self, header: Header, source: str) -> Bases:
        """What a CRAM with this header is decoded against."""

    @abstractmethod
    def _check_early(self, source: str, tally: Item) -> None: ...

    @abstractmethod
    def _sample(self, name: str, tally: Item) -> Sample: ...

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
        self._workers.wait()  # Or batches of the first pass might yet be added.
        self._spool.rewind(marks[0])
        self._spool.long_reads.rewind(marks[1])
        return self._spool_file(source, regroup=True)

    def _spool_file(self, source: str, regroup: bool) -> Records:
        """Add a file's fragments to the spool, and return its tally as plain integers."""
        workers, temp_dir, progress = self._workers, self._temp_dir, self._progress
        progress.begin(f"Reading {source}", file_size(source))
        tally = np.zeros(1, TALLY).view(np.int64)

        def keep(spooled: Spooled) -> None:
            tally[:] += spooled.tally
            self._check_early(source, tally.view(TALLY)[0])

        bases_for = partial(self._bases, source=source)
        opened = open_alignments(source, bases_for, workers, temp_dir, progress.advance)
        with opened as (header, chunks):
            scorer, batches = self._scorer(header, source), cut_batches(chunks, source)
            scorer.keep_reads = self._spool.reads_keeper()

            def score(batch: Batch) -> Spooled:
                scored = scorer(batch)
                for placed in scored.placed:
                    self._spool.append(placed)
                return Spooled(scored.names, scored.tally)

            if regroup:
                self._score_regrouped(score, batches, source, keep)
            elif header.sorted_by_position:
                self._score_sorted(score, batches, source, keep)
            else:
                self._score_in_order(score, batches, source, keep)
        return tally

    def _score_regrouped(
        self, score: Score, batches: Iterable[Pending[Batch]], source: str, keep: Keep
    ) -> None:
        made = self._workers.map(call, batches)
        for spooled in map_regrouped(score, made, source, self._workers, self._temp_dir):
            keep(spooled)

    def _score_sorted(
        self, score: Score, batches: Iterable[Pending[Batch]], source: str, keep: Keep
    ) -> None:
        self._score_regrouped(score, batches, source, keep)

    def _score_in_order(
        self, score: Score, batches: Iterable[Pending[Batch]], source: str, keep: Keep
    ) -> None:
        with self._each_name_once(keep) as keep_once:
            for spooled in self._workers.map(lambda batch: score(batch()), batches):
                keep_once(spooled)

    @contextmanager
    def _each_name_once(self, keep: Keep) -> Iterator[Keep]:
        """Raises Disorder if a name is kept twice, as its records were then not together."""
        with SeenNames(self._temp_dir) as seen:

            def keep_once(spooled: Spooled) -> None:
                seen.note(spooled.names)
                keep(spooled)

            yield keep_once
            seen.finish(self._workers)


class SampleReader(AlignmentReader):
    """For alignments to transcripts. The first file's header gives the transcripts' order."""

    def __init__(
        self,
        fasta: Fasta,
        spool: Spool,
        workers: Workers,
        temp_dir: Path | None,
        progress: Progress,
        gene_map: GeneMap | None = None,
    ) -> None:
        super().__init__(spool, workers, temp_dir, progress)
        self._fasta, self._gene_map = fasta, gene_map
        self._transcriptome: Transcriptome | None = None

    def _scorer(self, header: Header, source: str) -> Scorer:
        if known := self._transcriptome:
            numbers = _numbers_in(known, header, source)
        else:
            found, numbers = match_transcriptome(header.names, header.lengths, self._fasta, source)
            known = self._transcriptome = replace(found, gene_map=self._gene_map)
        targets = targets_of(header, known, numbers)
        return Scorer(targets, known.sequences, lambda: known.gene_numbers, header, source)

    def _bases(self, header: Header, source: str) -> Bases:
        found, _ = match_transcriptome(header.names, header.lengths, self._fasta, source)
        known = np.flatnonzero(found.sequences.starts != NO_SEQUENCE).tolist()
        sequences = ((found.names[index], found.sequences.letters(index)) for index in known)
        path = self._fasta.path
        if not path.is_file():
            remedy = f"If it has U or X, give it as a file and not a pipe. {RIGHT_FASTA}"
            return Bases(sequences, path, remedy)
        return Bases(sequences, path, RIGHT_FASTA, self._as_written(header))

    def _as_written(self, header: Header) -> Iterator[tuple[str, bytes]]:
        entries = match_names(header.names, self._fasta.names).tolist()
        names = dict(zip(entries, header.names, strict=True))
        for entry, (_, letters) in enumerate(read_contigs(self._fasta.path)):
            if entry in names:
                yield names[entry], "".join(letters.split()).upper().encode()

    def _check_early(self, source: str, tally: Item) -> None:
        check_early(source, self._fasta, tally)

    def _sample(self, name: str, tally: Item) -> Sample:
        assert self._transcriptome is not None
        warnings = check_sample(name, self._transcriptome, tally)
        return Sample(name, self._transcriptome, self._spool, tally, warnings)


def targets_of(header: Header, transcriptome: Transcriptome, numbers: Ints) -> Targets:
    """What a header's entries stand for, given their `numbers` in the transcriptome."""
    entries = np.empty(len(numbers), TARGET)
    entries["start"], entries["length"] = transcriptome.sequences.starts[numbers], header.lengths
    entries["transcript"] = transcriptome.representative[numbers]
    return Targets(transcriptome.sequences.packed, entries, index_names(header.names))


def _numbers_in(transcriptome: Transcriptome, header: Header, source: str) -> Ints:
    """A later lane may list the transcripts in another order."""
    index = {name: number for number, name in enumerate(transcriptome.names)}
    numbers = np.array([index.get(name, -1) for name in header.names])
    same_names = len(numbers) == len(index) and numbers.min() >= 0
    if not same_names or (transcriptome.sequences.lengths[numbers] != header.lengths).any():
        cause = "its header lists other transcripts than the first file's"
        raise InputError(source, cause, "Align all of a sample's files to one reference")
    return numbers
