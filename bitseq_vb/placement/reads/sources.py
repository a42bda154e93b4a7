"""A sample's files of reads, as lanes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

from bitseq_vb.errors import InputError
from bitseq_vb.formats.fastq.lanes import Lane
from bitseq_vb.formats.fastq.parallel_gzip import ParallelGzip
from bitseq_vb.formats.fastq.streams import Stream, open_file
from bitseq_vb.formats.fastq.text import ReadText
from bitseq_vb.formats.fastq.unaligned_bam import BamLane, is_bam
from bitseq_vb.formats.files import GZIP_MAGIC
from bitseq_vb.placement.alignments.source import STANDARD_INPUT, file_size
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.workers import Workers

_THREADS_PER_INFLATER = 4
_FEWEST_INFLATERS = 3
"""Inflating in parallel is more work, so fewer threads would be no faster than one."""


def lanes_of(files: ReadFiles) -> list[tuple[str, ...]]:
    """The pairs of files, and then the single ones."""
    return [*zip(files.first, files.second, strict=True), *((path,) for path in files.single)]


@contextmanager
def open_lane(
    sources: tuple[str, ...], leftovers: bool, workers: Workers, on_read: Callable[[int], object]
) -> Iterator[Lane | BamLane]:
    """`leftovers` says that single reads here have lost their mates, and may be read 2s."""
    with ExitStack() as stack:
        files = [stack.enter_context(open_file(path, file_size(path) is None)) for path in sources]
        texts, spare = [], workers.threads
        inflaters = workers.threads // _THREADS_PER_INFLATER
        for path, file in zip(sources, files, strict=True):
            stream = Stream(file, path, on_read)
            if is_bam(stream.head) and len(sources) > 1:
                raise InputError(path, "this is BAM, which holds both mates", "Give it with -r")
            if is_bam(stream.head):
                yield BamLane(stream, path, workers)
                return
            is_seekable = path != STANDARD_INPUT and file_size(path) is not None
            if (
                is_seekable
                and stream.head.startswith(GZIP_MAGIC)
                and inflaters >= _FEWEST_INFLATERS
            ):
                stream.check_end()
                text = cast(BinaryIO, stack.enter_context(ParallelGzip(path, inflaters, on_read)))
                spare -= inflaters
            else:
                text = stream.inflated()
            texts.append(ReadText(text, path))
        own = workers if spare == workers.threads else stack.enter_context(Workers(spare))
        yield Lane(texts, leftovers, own)
