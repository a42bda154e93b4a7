"""Noticing that a fragment's records are apart, and bringing them together in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import lz4.block
import numpy as np

from bitseq_vb.arrays import Bytes, Ints, edges_of
from bitseq_vb.formats.bam.batches import Batch, bundles, find_records, too_many_alignments
from bitseq_vb.formats.bam.records import record_stop
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.spill import Buckets
from bitseq_vb.runtime.workers import Workers

Result = TypeVar("Result")

BUCKETS = 256
LARGEST_BUCKET = 96 << 20
"""Bytes of records that a thread sorts in memory. A larger bucket is split again."""
NAMES_IN_MEMORY = 1 << 18
"""Few enough to sort before the other threads run out of work."""
_BATCH = 2 << 20
_DEAL = 8 << 20
"""Bytes that are dealt at once: enough for each bucket's share to compress well."""


class Disorder(Exception):
    """A read name came back after other names."""


class SeenNames(Buckets):
    """The name hashes of one file. Raises Disorder on a repeat, in `finish` at the latest."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(np.int64, folder)
        self._recent: list[Ints] = []
        self._recent_count = 0

    def note(self, hashes: Ints) -> None:
        self._recent.append(hashes)
        self._recent_count += len(hashes)
        # The first check comes early, as most disorder shows at once.
        if self._recent_count >= (NAMES_IN_MEMORY if self.size else NAMES_IN_MEMORY // 8):
            self._spill()

    def finish(self, workers: Workers) -> None:
        buckets = range(BUCKETS if self.size else 0)
        self._spill()
        workers.run(lambda bucket: _sorted_without_repeats(self.pieces(bucket)), buckets)

    def _spill(self) -> None:
        hashes = _sorted_without_repeats(self._recent)
        self.add(hashes, np.searchsorted(hashes >> 56, np.arange(BUCKETS + 1) - BUCKETS // 2))
        self._recent, self._recent_count = [], 0


def _sorted_without_repeats(pieces: Iterable[Ints]) -> Ints:
    hashes = np.sort(np.concatenate([np.zeros(0, np.int64), *pieces]))
    if (hashes[1:] == hashes[:-1]).any():
        raise Disorder
    return hashes


def map_regrouped(
    work: Callable[[Batch], Result],
    batches: Iterable[Batch],
    source: str,
    workers: Workers,
    temp_dir: Path | None,
    depth: int = 0,
) -> Iterator[Result]:
    """Deal the records into buckets on disk by name, then do `work` on each bucket, sorted."""
    with Buckets(np.uint8, temp_dir) as buckets:
        sizes = np.zeros(BUCKETS, np.int64)
        for edges, added in workers.map(partial(_deal, buckets, depth), bundles(batches, _DEAL)):
            buckets.enter(edges)
            sizes += added

        def work_on(bucket: int) -> Result:
            [batch] = _load(buckets, bucket, source, LARGEST_BUCKET)
            return work(Batch(batch.data, batch.records[np.argsort(batch.name_hashes())]))

        yield from workers.map(
            work_on, np.flatnonzero((sizes > 0) & (sizes <= LARGEST_BUCKET)).tolist()
        )
        for bucket in np.flatnonzero(sizes > LARGEST_BUCKET).tolist():
            if depth == 7:  # The hash is used up, so these records share one name.
                raise too_many_alignments(source)
            smaller = _load(buckets, bucket, source, _BATCH)
            yield from map_regrouped(work, smaller, source, workers, temp_dir, depth + 1)


def _deal(buckets: Buckets, depth: int, batches: list[Batch]) -> tuple[Ints, Ints]:
    """Append the records by bucket, compressed. Returns the buckets' edges and plain sizes."""
    buckets_of = [(batch.name_hashes() >> 8 * depth) & (BUCKETS - 1) for batch in batches]
    sizes = np.zeros(BUCKETS, np.int64)
    for batch, bucket_of in zip(batches, buckets_of, strict=True):
        _add_sizes(batch, bucket_of, sizes)
    edges = edges_of(sizes)
    dealt, cursors = np.empty(edges[-1], np.uint8), edges[:-1].copy()
    for batch, bucket_of in zip(batches, buckets_of, strict=True):
        _copy_records(batch, bucket_of, cursors, dealt)
    pieces = [
        lz4.block.compress(dealt[start:stop].data) if start < stop else b""
        for start, stop in pairwise(edges.tolist())
    ]
    compressed = np.frombuffer(b"".join(pieces), np.uint8)
    return buckets.append(compressed) + edges_of(np.array(list(map(len, pieces)))), sizes


def _load(buckets: Buckets, bucket: int, source: str, batch_size: int) -> Iterator[Batch]:
    data = bytearray()
    for piece in buckets.pieces(bucket):
        if len(data) > batch_size:
            yield _as_batch(data, source)
            data = bytearray()
        data += lz4.block.decompress(piece.data)
    yield _as_batch(data, source)


def _as_batch(data: bytearray, source: str) -> Batch:
    data += bytes(PADDING)
    array = np.frombuffer(data, np.uint8)
    return Batch(array, find_records(array, source)[0])


@kernel
def _add_sizes(batch: Batch, bucket_of: Ints, sizes: Ints) -> None:
    for index, at in enumerate(batch.records):
        sizes[bucket_of[index]] += record_stop(batch.data, at) - at


@kernel
def _copy_records(batch: Batch, bucket_of: Ints, cursors: Ints, dealt: Bytes) -> None:
    """Copy each record to its bucket's cursor in `dealt`, and move that on."""
    for index, at in enumerate(batch.records):
        record = batch.data[at : record_stop(batch.data, at)]
        copy = dealt[cursors[bucket_of[index]] :]
        for byte in range(len(record)):
            copy[byte] = record[byte]
        cursors[bucket_of[index]] += len(record)
