"""Reads that come as BAM already."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats import bgzf
from bitseq_vb.formats.bam.batches import Batch, cut_batches
from bitseq_vb.formats.bam.header import BAM_MAGIC, split_header
from bitseq_vb.formats.bam.records import (
    PAIRED,
    SECONDARY,
    SUPPLEMENTARY,
    decode,
    mate_of,
    name_hash,
)
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.formats.fastq.streams import Stream
from bitseq_vb.limits import LONGEST_READ
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers

Result = TypeVar("Result")

_ENOUGH_MATES = 100


def is_bam(head: bytes) -> bool:
    with suppress(zlib.error):
        return bgzf.is_bgzf(head) and zlib.decompressobj(wbits=31).decompress(head, 4) == BAM_MAGIC
    return False


class BamLane:
    """Like `Lane`. Any alignments in the file are ignored."""

    def __init__(self, stream: Stream, source: str, workers: Workers) -> None:
        self._source, self._workers, self.first_title = source, workers, ""
        chunks = bgzf.inflate(lambda size: stream.read(size) or b"", source)
        self._batches = cut_batches(split_header(chunks, source, aligned=False)[1], source)
        self.opening = next(filter(None, map(self._group, self._batches)), None)

    def map(self, work: Callable[[Reads], Result]) -> Iterator[Result]:
        def work_on(batch: Pending[Batch]) -> list[Result]:
            reads = self._group(batch)
            return [work(reads)] if reads else []

        yield from [work(self.opening)] if self.opening else []
        for results in self._workers.map(work_on, self._batches):
            yield from results

    def _group(self, pending: Pending[Batch]) -> Reads | None:
        batch = pending()
        kept, edges = np.empty_like(batch.records), np.zeros(len(batch.records) + 1, np.int64)
        fragments, lone_mates = _group_mates(batch, kept, edges)
        if fragments < 0:
            raise bgzf.damaged(self._source, "the file is corrupt: a record is malformed")
        if lone_mates > max(_ENOUGH_MATES, 0.9 * fragments):
            cause = "its reads are paired, but mates do not follow one another"
            raise InputError(self._source, cause, "Pass it through `samtools collate` first")
        reads = Reads(Batch(batch.data, kept[: edges[fragments]]), edges[: fragments + 1])
        return reads if fragments else None


@kernel
def _group_mates(batch: Batch, kept: Ints, edges: Ints) -> tuple[int, int]:
    """Fill `kept` and `edges`. Returns the fragments (−1 if corrupt), and the lone mates."""
    count = fragments = lone_mates = 0
    awaited = -1
    for at in batch.records:
        record = decode(batch.data, at)
        if record.tags_at > record.stop or record.read_length > LONGEST_READ:
            return -1, 0
        if record.flag & (SECONDARY | SUPPLEMENTARY):
            continue
        is_paired = record.flag & PAIRED != 0
        joins = is_paired and mate_of(record) == awaited
        joins = joins and name_hash(batch.data, at) == name_hash(batch.data, kept[count - 1])
        awaited = 1 - mate_of(record) if is_paired and not joins else -1
        kept[count], count, fragments = at, count + 1, fragments + (not joins)
        edges[fragments] = count
        lone_mates += is_paired - 2 * joins
    return fragments, lone_mates
