"""Opening a file or pipe of any alignment format as a stream of BAM records."""

import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bitseq_vb.arrays import Bytes
from bitseq_vb.errors import InputError
from bitseq_vb.formats import bgzf
from bitseq_vb.formats.bam.header import BAM_MAGIC, GIVE_AS_READS, Header, split_header
from bitseq_vb.formats.files import GZIP_MAGIC
from bitseq_vb.placement.alignments import cram
from bitseq_vb.placement.alignments.htslib import Read, converted_to_bam
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers

STANDARD_INPUT = "-"
_HEAD, _TAIL, _PIECE = 1 << 16, 64, 2 << 20


def file_size(source: str) -> int | None:
    """None for a pipe, which can be read only once."""
    status = _status(source)
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def check_sources(sources: Sequence[str]) -> None:
    """Refuse what can be seen from the two ends of each file, before any is read through."""
    if not sources:
        raise ValueError("at least one alignment file is needed")
    refuse_repeats(sources)
    for source in sources:
        if (size := file_size(source)) is not None:
            with _open(source) as file:
                head = os.pread(file.fileno(), _HEAD, 0)
                tail = os.pread(file.fileno(), _TAIL, max(size - _TAIL, 0))
            _format_of(head, source)
            _check_end(head, tail, source)


def refuse_repeats(sources: Sequence[str]) -> None:
    seen = set()
    for source in sources:
        status = _status(source)
        if (status.st_dev, status.st_ino) in seen:
            raise InputError(source, "this file is given twice", "Give each file once")
        seen.add((status.st_dev, status.st_ino))


@contextmanager
def open_alignments(
    source: str,
    bases_for: Callable[[Header], cram.Bases],
    workers: Workers,
    temp_dir: Path | None,
    on_read: Callable[[int], object],
) -> Iterator[tuple[Header, Iterator[Pending[Bytes]]]]:
    """Give the header and the chunks of records. `on_read` is told of the bytes consumed."""
    with ExitStack() as stack:
        file, size = stack.enter_context(_open(source)), file_size(source)
        stream = _Stream(file, source, on_read)
        read: Read = stream.read
        kind = _format_of(stream.head, source)
        # htslib would take a BAM file in ordinary gzip for a truncated one, but not in a pipe.
        regular = None if size is None or stream.head.startswith(GZIP_MAGIC) else file
        if kind == "CRAM":
            decoded = cram.as_bam(read, source, bases_for, workers.threads, temp_dir, regular)
            read = stack.enter_context(decoded)
        elif kind == "SAM":
            parsed = converted_to_bam(read, source, workers.threads, temp_dir, file=regular)
            read = stack.enter_context(parsed)
        elif size is not None:
            stream.read_ahead(size, workers)
        if regular and kind != "BAM":
            read = stream.following(read)
        yield split_header(bgzf.inflate(read, source), source)


def _status(source: str) -> os.stat_result:
    return os.fstat(0) if source == STANDARD_INPUT else Path(source).stat()


def _open(source: str) -> io.FileIO:
    file = io.FileIO(0, closefd=False) if source == STANDARD_INPUT else io.FileIO(source)
    if file.seekable():  # Standard input may be a file that we have read before.
        file.seek(0)
    return file


class _Stream:
    """Bytes whose beginning can be looked at first, and whose end is checked."""

    def __init__(self, file: io.FileIO, source: str, on_read: Callable[[int], object]) -> None:
        self._file, self._source, self._on_read = file, source, on_read
        self._tail, self._told = b"", 0
        self._next: Read = self._read_on
        self.head = self._unread = self._fill(_HEAD)

    def read(self, size: int) -> bytes:
        data, self._unread = self._unread or self._fill(size), b""
        if not data:
            _check_end(self.head, self._tail, self._source)
        return data

    def read_ahead(self, size: int, workers: Workers) -> None:
        """Have the threads read the rest of a regular file of this size."""
        descriptor = self._file.fileno()

        def piece(start: int) -> bytes:
            data = b""
            while more := os.pread(descriptor, _PIECE - len(data), start + len(data)):
                data += more
            return data

        pieces = workers.map(piece, range(len(self.head), size, _PIECE))
        self._next = lambda _: next(pieces, b"")

    def following(self, converted: Read) -> Read:
        """Keep telling of progress, where another process reads the file and moves its offset."""

        def read(size: int) -> bytes:
            self._tell(max(self._file.tell() - self._told, 0))
            return converted(size)

        return read

    def _fill(self, size: int) -> bytes:
        data = self._next(size)
        self._tail = (self._tail + data[-_TAIL:])[-_TAIL:]
        self._tell(len(data))
        return data

    def _read_on(self, size: int) -> bytes:
        pieces = []
        while size and (piece := os.read(self._file.fileno(), size)):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _tell(self, byte_count: int) -> None:
        self._told += byte_count
        self._on_read(byte_count)


def _format_of(head: bytes, source: str) -> str:
    """BAM, CRAM, or SAM for anything else that htslib can convert."""
    if head.startswith(cram.MAGIC):
        return "CRAM"
    contents = _inflated(head, source) if head.startswith(GZIP_MAGIC) else head
    if contents.startswith(BAM_MAGIC) and bgzf.is_bgzf(head):
        return "BAM"
    if contents.startswith(BAM_MAGIC) or re.match(rb"@(HD|SQ|RG|PG|CO)\t", contents):
        return "SAM"
    if not contents:
        raise InputError(source, "the input is empty", "Check that the aligner ran")
    if contents.startswith((b"@", b">")):
        kind = "FASTQ" if contents.startswith(b"@") else "FASTA"
        raise InputError(source, f"this is a {kind} file, not alignments", GIVE_AS_READS)
    cause = "this is not SAM, BAM or CRAM, or it does not begin with its header"
    raise InputError(source, cause, "Give alignments with their header, as from `samtools view -h`")


def _inflated(head: bytes, source: str) -> bytes:
    with suppress(zlib.error):
        inflater = zlib.decompressobj(wbits=31)
        contents = inflater.decompress(head, 1024)
        if contents or inflater.eof:
            return contents
    raise bgzf.damaged(source, "the file is truncated or corrupt from its start")


def _check_end(head: bytes, tail: bytes, source: str) -> None:
    bgzf_is_cut = bgzf.is_bgzf(head) and not tail.endswith(bgzf.END_OF_FILE)
    if bgzf_is_cut or cram.is_cut(head, tail):
        raise bgzf.damaged(source, "the file is truncated: it has no end-of-file block")
    if head.startswith(b"@") and not tail.endswith(b"\n"):
        raise bgzf.damaged(source, "the file is truncated: its last line has no line end")
