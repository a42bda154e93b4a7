"""Joining the records of a read that lie near each other in a file sorted by position."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, edges_of
from bitseq_vb.formats.bam.batches import Batch, bundles
from bitseq_vb.formats.bam.records import (
    ABSENT,
    PAIRED,
    SECONDARY,
    SUPPLEMENTARY,
    UNMAPPED,
    decode,
    find_tag,
    integer_tag,
    mate_of,
    record_stop,
    tag_key,
)
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers

Result = TypeVar("Result")

_WINDOW = 8 << 20
"""Bytes of the records left over from batches that are searched together for their mates."""
_NH, _SA = tag_key("NH"), tag_key("SA")


def join_nearby(
    work: Callable[[Batch], Result],
    batches: Iterable[Pending[Batch]],
    keep: Callable[[Result], None],
    workers: Workers,
) -> Iterator[Batch]:
    """Do `work` on the fragments that are found whole, and `keep` its results. Yields the rest.

    The NH tag says when a fragment is whole. The caller must check that no name comes twice.
    """

    def join(batch: Pending[Batch]) -> tuple[Result, Batch]:
        whole, rest = _split(batch())
        return work(whole), _compacted(rest)

    def leftovers(windows: Iterable[Pending[Batch]]) -> Iterator[Batch]:
        for result, rest in workers.map(join, windows):
            keep(result)
            yield rest

    windows = bundles(leftovers(batches), _WINDOW)
    return leftovers(Pending(partial(_joined, window)) for window in windows)


def _joined(batches: list[Batch]) -> Batch:
    starts = edges_of(np.array([len(batch.data) for batch in batches]))
    records = [batch.records + start for batch, start in zip(batches, starts, strict=False)]
    return Batch(np.concatenate([batch.data for batch in batches]), np.concatenate(records))


def _split(batch: Batch) -> tuple[Batch, Batch]:
    count = len(batch.records)
    slots, ordered = np.full(2 << count.bit_length(), -1, np.int32), np.empty(count, np.int64)
    links = np.empty((2, count), np.int32)
    whole = _order_records(batch, batch.name_hashes(), slots, links, ordered)
    return Batch(batch.data, ordered[:whole]), Batch(batch.data, ordered[whole:][::-1].copy())


def _compacted(batch: Batch) -> Batch:
    data, records = np.empty(len(batch.data), np.uint8), np.empty_like(batch.records)
    size = _copy_records(batch, data, records)
    return Batch(data[: size + PADDING].copy(), records)


@kernel
def _order_records(batch: Batch, hashes: Ints, slots: Ints, links: Ints, ordered: Ints) -> int:
    """Fill `ordered` with whole fragments from the front, and count their records.

    The other records fill it from the back.
    """
    following, last = links[0], links[1]
    for index, name in enumerate(hashes):
        slot = name & len(slots) - 1
        while slots[slot] >= 0 and hashes[slots[slot]] != name:
            slot = slot + 1 & len(slots) - 1
        following[index], last[index] = -1, -1
        if slots[slot] < 0:
            slots[slot] = index
        else:
            following[last[slots[slot]]] = index
        last[slots[slot]] = index

    front, back = 0, len(ordered)
    for first in range(len(hashes)):
        if last[first] < 0:
            continue
        is_whole, index = _is_whole(batch, following, first), first
        while index >= 0:
            back -= not is_whole
            ordered[front if is_whole else back] = batch.records[index]
            front, index = front + is_whole, following[index]
    return front


@inlined
def _is_whole(batch: Batch, following: Ints, index: int) -> bool:
    """Whether the name has one record for each mate, and each says that it is the only one."""
    mates, paired = 0, False
    while index >= 0:
        record = decode(batch.data, batch.records[index])
        is_extra = record.flag & (SECONDARY | SUPPLEMENTARY) or mates >> mate_of(record) & 1
        if is_extra or record.tags_at > record.stop:
            return False
        if not record.flag & UNMAPPED and (
            integer_tag(batch.data, record, _NH)[1] != 1
            or find_tag(batch.data, record, _SA)[0] != ABSENT
        ):
            return False
        mates, paired = mates | 1 << mate_of(record), record.flag & PAIRED != 0
        index = following[index]
    return mates == (3 if paired else 1)


@kernel
def _copy_records(batch: Batch, data: Bytes, records: Ints) -> int:
    size = 0
    for index, at in enumerate(batch.records):
        record, copy = batch.data[at : record_stop(batch.data, at)], data[size:]
        for byte in range(len(record)):
            copy[byte] = record[byte]
        records[index], size = size, size + len(record)
    return size
