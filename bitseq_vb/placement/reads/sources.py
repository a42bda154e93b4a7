"""A sample's files of reads, as lanes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from bitseq_vb.errors import InputError
from bitseq_vb.formats.fastq.lanes import Lane
from bitseq_vb.formats.fastq.streams import Stream, open_file
from bitseq_vb.formats.fastq.text import ReadText
from bitseq_vb.formats.fastq.unaligned_bam import BamLane, is_bam
from bitseq_vb.placement.alignments.source import file_size
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.workers import Workers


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
        streams = {
            path: Stream(file, path, on_read) for path, file in zip(sources, files, strict=True)
        }
        for path, stream in streams.items():
            if is_bam(stream.head) and len(sources) > 1:
                raise InputError(path, "this is BAM, which holds both mates", "Give it with -r")
        if is_bam(streams[sources[0]].head):
            yield BamLane(streams[sources[0]], sources[0], workers)
        else:
            yield Lane(
                [ReadText(stream.inflated(), path) for path, stream in streams.items()], leftovers
            )
