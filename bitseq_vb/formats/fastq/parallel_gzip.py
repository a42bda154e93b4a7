"""Inflating one ordinary gzip file in several threads, where one would hold up all the rest."""

import io
from collections.abc import Callable
from typing import Any

import rapidgzip


class ParallelGzip(io.RawIOBase):
    """Raises EOFError for damaged data. `on_read` is told of the file's bytes that are consumed."""

    def __init__(self, path: str, threads: int, on_read: Callable[[int], object]) -> None:
        self._file = rapidgzip.RapidgzipFile(path, parallelization=threads)
        self._on_read, self._consumed = on_read, 0

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._file.readinto(buffer)
        except (ValueError, RuntimeError) as error:
            raise EOFError from error
        before, self._consumed = self._consumed, self._file.tell_compressed() // 8
        self._on_read(self._consumed - before)
        return size

    def close(self) -> None:
        self._file.close()
