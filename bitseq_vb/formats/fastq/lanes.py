"""Reading a file of reads, or a pair of files, in many threads."""

import threading
from collections.abc import Callable, Iterator
from itertools import chain, repeat, takewhile
from typing import TypeVar

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.qualities import lower_qualities, quality_range
from bitseq_vb.formats.fastq.mates import is_interleaved, starts_of_fragments
from bitseq_vb.formats.fastq.records import ALONE, IN_STEP, Layout, Reads, encode
from bitseq_vb.formats.fastq.text import Piece, ReadText
from bitseq_vb.formats.phred import quality_excess
from bitseq_vb.runtime.workers import Workers

Result = TypeVar("Result")


class Lane:
    """Hands out batches of reads to any thread. Two files are inflated at the same time."""

    def __init__(self, files: list[ReadText], marks_seconds: bool, workers: Workers) -> None:
        self._first, self._second = files[0], files[1] if files[1:] else None
        self._marks_seconds, self._workers = marks_seconds, workers
        self._locks = threading.Lock(), threading.Lock()
        self._interleaved: bool | None = None
        self._finished = False
        self._excess: int | None = None
        self.first_title = ""
        """Of a lane that is one file."""
        self.opening = self._next_reads()
        """The first batch, unless there are no reads."""

    def map(self, work: Callable[[Reads], Result]) -> Iterator[Result]:
        """Do `work` on every batch, in no fixed order."""

        def work_on(is_first: bool) -> list[Result]:
            reads = self.opening if is_first else self._next_reads()
            return [work(reads)] if reads else []

        later = takewhile(lambda _: not self._finished, repeat(False))
        for results in self._workers.map(work_on, chain([True], later)):
            yield from results

    def _next_reads(self) -> Reads | None:
        """None once the lane has ended, or another thread has met a fault in it."""
        try:
            reads = self._next_pairs(self._second) if self._second else self._next_of_one_file()
        except InputError:
            self._finished = True
            raise
        if reads and self._excess is None:
            self._excess = quality_excess(*quality_range(*reads.batch)) or 0
        if reads and self._excess:
            lower_qualities(*reads.batch, self._excess)
        return reads

    def _next_pairs(self, mates: ReadText) -> Reads | None:
        with self._locks[0]:
            first = self._take(self._first, None)
            # Taken before the first is let go, so that threads keep their order in both files.
            self._locks[1].acquire()
        try:
            second = first and self._take(mates, len(first.entries) or 1)
            if not first or not second:
                return None
            self._finished = not len(first.entries) or len(first.entries) != len(second.entries)
        finally:
            self._locks[1].release()
        both = np.arange(min(len(first.entries), len(second.entries)))
        reads = encode(first, second, Layout(both, both, False), (self._first.source, mates.source))
        if len(first.entries) != len(second.entries):
            short, long = (mates, self._first) if len(first.entries) else (self._first, mates)
            cause = f"it ends after {first.first + len(both):,} reads, and {long.source} has more"
            raise InputError(short.source, cause, f"Check that it is whole. {IN_STEP}")
        return reads if len(both) else None

    def _next_of_one_file(self) -> Reads | None:
        with self._locks[0]:
            piece = self._take(self._first, None)
            if not piece or not len(piece.entries):
                self._finished = True
                return None
            if self._interleaved is None:
                self._interleaved, self.first_title = is_interleaved(piece), piece.title(0)
            firsts = np.arange(len(piece.entries))
            if self._interleaved:
                firsts = starts_of_fragments(piece)
                if firsts[-1] == len(piece.entries) - 1:  # Its mate may be in the next piece.
                    piece = self._first.give_back_last(piece)
                    firsts = firsts[firsts < len(piece.entries)]
        seconds = np.where(np.diff(firsts, append=len(piece.entries)) == 2, firsts + 1, ALONE)
        layout = Layout(firsts, seconds, self._marks_seconds or self._interleaved)
        return encode(piece, piece, layout, (self._first.source, self._first.source))

    def _take(self, text: ReadText, count: int | None) -> Piece | None:
        try:
            return None if self._finished else text.take(count)
        except InputError:
            self._finished = True  # Before the lock is let go, or others would read past the fault.
            raise
