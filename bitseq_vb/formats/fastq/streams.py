"""Opening a file or pipe of reads, which may be gzipped."""

import io
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from isal import igzip

from bitseq_vb.formats import bgzf
from bitseq_vb.formats.files import GZIP_MAGIC

_PIECE, _PIECES_AHEAD = 1 << 18, 64
_FULL_BLOCK = (0xFF00).to_bytes(4, "little")
"""A gzip member ends with its inflated size. This is that of all but the last that bgzip writes."""


class Stream(io.RawIOBase):
    """A file's bytes as they are stored. `on_read` is told of those consumed."""

    def __init__(self, file: "io.FileIO | _Pipe", source: str, on_read: Callable[[int], object]):
        self._file, self._source, self._on_read = file, source, on_read
        self.head = self._unread = self._tail = file.read(_PIECE)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        size = min(len(view), len(self._unread))
        view[:size], self._unread = self._unread[:size], self._unread[size:]
        if size == 0:
            size = self._file.readinto(view)
            kept = len(_FULL_BLOCK)
            self._tail = self._tail[-kept:] + view[:size][-kept:].tobytes()
        if size == 0:
            self._check_tail(self._tail)
        self._on_read(size)
        return size

    def check_end(self) -> None:
        """For a file that is not going to be read through this stream."""
        self._file.seek(max(self._file.seek(0, io.SEEK_END) - len(_FULL_BLOCK), 0))
        self._check_tail(self._file.read())

    def _check_tail(self, tail: bytes) -> None:
        """Illumina's bcl2fastq writes BGZF with no end-of-file block, so none is required."""
        if bgzf.is_bgzf(self.head) and tail.endswith(_FULL_BLOCK):
            raise bgzf.damaged(self._source, "the file is truncated: it has no end-of-file block")

    def inflated(self) -> BinaryIO:
        """Every member of a gzip file is read, as lanes are often joined with `cat`."""
        return igzip.open(self) if self.head.startswith(GZIP_MAGIC) else self  # type: ignore[return-value]


@contextmanager
def open_file(source: str, is_pipe: bool) -> Iterator["io.FileIO | _Pipe"]:
    """Does not wait for a pipe's writer, who may be about to open another of our pipes first."""
    with (
        _Pipe(source)
        if is_pipe
        else io.FileIO(0 if source == "-" else source, closefd=source != "-") as file
    ):
        yield file


class _Pipe(io.RawIOBase):
    """Reads ahead in a thread. One program may write both mates, and would stall on either pipe."""

    def __init__(self, source: str) -> None:
        self._pieces: queue.Queue[bytes | OSError] = queue.Queue(_PIECES_AHEAD)
        self._rest, self._ended = memoryview(b""), False
        # A daemon, so that a stalled writer cannot keep us from exiting.
        threading.Thread(target=self._drain, args=[source], daemon=True).start()

    def readinto(self, buffer: Any) -> int:
        if not self._rest and not self._ended:
            piece = self._pieces.get()
            if isinstance(piece, OSError):
                raise piece
            self._rest, self._ended = memoryview(piece), not piece
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        super().close()
        while not self._pieces.empty():  # Let the thread go on, to see that we have closed.
            self._pieces.get()

    def _drain(self, source: str) -> None:
        try:
            with open(0 if source == "-" else source, "rb", closefd=source != "-") as pipe:
                while not self.closed and (piece := pipe.read(_PIECE)):
                    self._pieces.put(piece)
            self._pieces.put(b"")
        except OSError as error:
            self._pieces.put(error)
