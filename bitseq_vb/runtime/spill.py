"""Arrays kept on disk, so that memory does not follow depth.

The files have no names, so the system removes them however the process ends.
"""

import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitseq_vb.errors import InputError


class DiskArray:
    """An array that any thread may append to, and then read."""

    def __init__(self, dtype: DTypeLike, folder: Path | None) -> None:
        self.dtype = np.dtype(dtype)
        self.size = 0
        """Lowering this forgets the latest items."""
        self._folder = folder or tempfile.gettempdir()
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._file.close()

    def append(self, items: NDArray[Any]) -> int:
        """Returns where the items begin."""
        with self._lock:
            self._write(items.view(np.uint8).data, self.size * self.dtype.itemsize)
            self.size += len(items)
            return self.size - len(items)

    def _write(self, rest: memoryview, at: int) -> None:
        try:
            while rest:
                written = os.pwrite(self._file.fileno(), rest, at)
                rest, at = rest[written:], at + written
        except OSError as error:
            cause = f"cannot write temporary data here ({error.strerror})"
            raise InputError(self._folder, cause, "Free some space, or set --temp-dir") from error

    def read(self, start: int, stop: int) -> NDArray[Any]:
        items = np.empty(stop - start, self.dtype)
        os.preadv(self._file.fileno(), [items.view(np.uint8).data], start * self.dtype.itemsize)
        return items


class Buckets(DiskArray):
    """Items filed under bucket numbers, to be read back one bucket at a time."""

    def __init__(self, dtype: DTypeLike, folder: Path | None) -> None:
        super().__init__(dtype, folder)
        self._edges: list[NDArray[np.int64]] = []

    def add(self, items: NDArray[Any], edges: NDArray[Any]) -> None:
        """Add items that are sorted by bucket; bucket b runs from edges[b] to edges[b + 1]."""
        self.enter(self.append(items) + edges)

    def enter(self, edges: NDArray[Any]) -> None:
        """File items that were appended already. Pieces are read in the order of these calls."""
        self._edges.append(edges)

    def pieces(self, bucket: int) -> Iterator[NDArray[Any]]:
        for edges in self._edges:
            start, stop = edges[bucket : bucket + 2].tolist()
            if start < stop:
                yield self.read(start, stop)
