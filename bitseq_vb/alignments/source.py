"""Opening a file or pipe of any alignment format as a stream of BAM records."""

import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bitseq_vb.alignments import bgzf
from bitseq_vb.alignments.header import ALIGN_FIRST, BAM_MAGIC, Header, split_header
from bitseq_vb.alignments.htslib import Read, cram_as_bam, sam_as_bam
from bitseq_vb.arrays import Bytes
from bitseq_vb.errors import InputError
from bitseq_vb.reference.fasta import Fasta
from bitseq_vb.runtime.files import GZIP_MAGIC
from bitseq_vb.runtime.workers import Workers


def is_pipe(source: str) -> bool:
    return source == "-" or not Path(source).is_file()


@contextmanager
def open_alignments(
    source: str,
    fasta: Fasta,
    workers: Workers,
    temp_dir: Path | None,
    on_read: Callable[[int], object],
) -> Iterator[tuple[Header, Iterator[Bytes]]]:
    """Give the header and the chunks of records. `on_read` is told of the bytes consumed."""
    with ExitStack() as stack:
        descriptor = os.dup(sys.stdin.fileno()) if source == "-" else os.open(source, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        stream = _Stream(descriptor, source, on_read)
        contents = stream.first_contents()
        read: Read = stream.read
        if contents.startswith(b"CRAM"):
            read = stack.enter_context(cram_as_bam(read, source, fasta, workers.threads, temp_dir))
        elif not (contents.startswith(BAM_MAGIC) and bgzf.is_bgzf(stream.head)):
            _refuse_other_formats(contents, source)
            read = stack.enter_context(sam_as_bam(read, source, workers.threads))
        yield split_header(bgzf.inflate(read, source, workers), source)


class _Stream:
    """Bytes whose beginning can be looked at first, and whose end is checked."""

    def __init__(self, descriptor: int, source: str, on_read: Callable[[int], object]) -> None:
        self._descriptor, self._source, self._on_read = descriptor, source, on_read
        self._tail = b""
        self.head = self._unread = self._fill(1 << 16)

    def first_contents(self) -> bytes:
        if not self.head.startswith(GZIP_MAGIC):
            return self.head
        with suppress(zlib.error):
            if contents := zlib.decompressobj(wbits=31).decompress(self.head, 1024):
                return contents
        raise bgzf.damaged(self._source, "the file is truncated or corrupt from its start")

    def read(self, size: int) -> bytes:
        data, self._unread = self._unread or self._fill(size), b""
        if not data:
            self._check_end()
        return data

    def _fill(self, size: int) -> bytes:
        pieces = []
        while size and (piece := os.read(self._descriptor, size)):
            pieces.append(piece)
            size -= len(piece)
        data = b"".join(pieces)
        self._tail = (self._tail + data[-64:])[-64:]
        self._on_read(len(data))
        return data

    def _check_end(self) -> None:
        if bgzf.is_bgzf(self.head) and not self._tail.endswith(bgzf.END_OF_FILE):
            raise bgzf.damaged(self._source, "the file is truncated: it has no end-of-file block")
        if self.head.startswith(b"@") and not self._tail.endswith(b"\n"):
            raise bgzf.damaged(self._source, "the file is truncated: its last line has no line end")


def _refuse_other_formats(contents: bytes, source: str) -> None:
    if re.match(rb"@(HD|SQ|RG|PG|CO)\t", contents) or contents.startswith(BAM_MAGIC):
        return
    if not contents:
        raise InputError(source, "the input is empty", "Check that the aligner ran")
    if contents.startswith((b"@", b">")):
        kind = "FASTQ" if contents.startswith(b"@") else "FASTA"
        raise InputError(source, f"this is a {kind} file, not alignments", ALIGN_FIRST)
    cause = "this is not SAM, BAM or CRAM, or it has no header"
    raise InputError(source, cause, "Give alignments with their header, as from `samtools view -h`")
