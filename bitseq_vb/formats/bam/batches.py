"""Cutting a stream of BAM bytes into batches of whole records."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.lost_names import refuse_lost_names
from bitseq_vb.formats.bam.qualities import lower_qualities, quality_range
from bitseq_vb.formats.bam.records import FIXED_FIELDS, name_hash, record_stop
from bitseq_vb.formats.bam.suffixes import ENOUGH_RECORDS, has_mate_suffixes, standardise_suffixes
from bitseq_vb.formats.bgzf import HEADROOM, damaged
from bitseq_vb.formats.phred import quality_excess
from bitseq_vb.limits import LARGEST_RECORD, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.runtime.bits import PADDING, load_u8, prefetch
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.pending import Pending


class Batch(NamedTuple):
    data: Bytes
    records: Ints
    """Where each record begins. Each lies within the data, and holds its fixed fields and name."""

    def name_hashes(self) -> Ints:
        hashes = np.empty(len(self.records), np.int64)
        _hash_names(self.data, self.records, hashes)
        return hashes

    def groups(self) -> "Groups":
        """The runs of records that share a name."""
        names, edges = np.empty((2, len(self.records) + 1), np.int64)
        count = _group_by_name(self.data, self.records, names, edges)
        return Groups(names[:count].copy(), edges[: count + 1])


class Groups(NamedTuple):
    """Fragments, each a range of a batch's records."""

    names: Ints
    edges: Ints


def too_many_alignments(source: str) -> InputError:
    cause = f"one read name has more than {MOST_ALIGNMENTS_PER_FRAGMENT:,} alignments, the limit"
    return InputError(source, cause, "Keep the reads' names, and cap the aligner's hits per read")


def bundles(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    """Neighbouring batches, as few at a time as have `size` bytes."""
    bundle, total = [], 0
    for batch in batches:
        bundle.append(batch)
        total += len(batch.data)
        if total >= size:
            yield bundle
            bundle, total = [], 0
    if bundle:
        yield bundle


def cut_batches(chunks: Iterable[Pending[Bytes]], source: str) -> Iterator[Pending[Batch]]:
    """Batches that never part neighbouring records of one name, with Phred qualities.

    Some may be empty. Any thread may ask for any of them: it inflates that chunk, and waits only
    for the one before to be cut.
    """
    cutter = _Cutter(source)

    def cut(chunk: Pending[Bytes], before: Pending[Batch] | None, is_last: bool) -> Batch:
        data = chunk()
        if before:
            before()
        return cutter.cut(data, is_last)

    batch = None
    for chunk in chunks:
        yield (batch := Pending(partial(cut, chunk, batch, False)))
    ending = Pending(lambda: np.zeros(HEADROOM + PADDING, np.uint8))
    yield Pending(partial(cut, ending, batch, True))


class _Cutter:
    """Takes a file's chunks in order, and carries the last name of each over to the next."""

    def __init__(self, source: str) -> None:
        self._source, self._carried, self._batches = source, np.zeros(0, np.uint8), 0
        self._suffixed: bool | None = None
        self._excess: int | None = None

    def cut(self, chunk: Bytes, is_last: bool) -> Batch:
        carried = self._carried
        if len(carried) <= HEADROOM:
            data = chunk[HEADROOM - len(carried) :]
            data[: len(carried)] = carried
        else:
            data = np.concatenate([carried, chunk[HEADROOM:]])
        records, stop = find_records(data, self._source)
        if self._suffixed is None and (len(records) >= ENOUGH_RECORDS or is_last):
            self._suffixed = has_mate_suffixes(data, records)
        if self._suffixed:
            standardise_suffixes(data, records)
        if is_last:
            if stop < len(carried):
                cause = "the file is truncated or corrupt: it ends inside a record"
                raise damaged(self._source, cause)
            return self._checked(Batch(data, records))

        cut = 0 if self._suffixed is None else _start_of_last_name(data, records)
        if len(records) - cut > MOST_ALIGNMENTS_PER_FRAGMENT:
            raise too_many_alignments(self._source)
        batch = self._checked(Batch(data, records[:cut]))
        self._carried = data[records[cut] if len(records) else stop : -PADDING]
        return batch

    def _checked(self, batch: Batch) -> Batch:
        # Other threads wait for this, and a file that has lost its names has lost them all.
        if self._batches < 16 or self._batches % 16 == 0:
            refuse_lost_names(*batch, self._source)
        self._batches += 1
        if self._excess is None:
            self._excess = quality_excess(*quality_range(*batch))
        if self._excess:
            lower_qualities(*batch, self._excess)
        return batch


def find_records(data: Bytes, source: str) -> tuple[Ints, int]:
    """Where the whole records of padded data begin, and where the last one stops."""
    records = np.empty(len(data) // FIXED_FIELDS, np.int64)
    count, stop = _walk_records(data, records)
    if stop < 0:
        raise damaged(source, "the file is corrupt: a record has an impossible size")
    return records[:count], stop


@kernel
def _walk_records(data: Bytes, records: Ints) -> tuple[int, int]:
    at = count = 0
    end = len(data) - PADDING
    while at + FIXED_FIELDS <= end:
        stop, name_size = record_stop(data, at), load_u8(data, at + 12)
        if name_size == 0 or not FIXED_FIELDS + name_size <= stop - at <= LARGEST_RECORD:
            return count, -1
        if stop > end:
            break
        prefetch(data, at + 8 * (stop - at))  # Records are much of a size.
        records[count] = at
        at, count = stop, count + 1
    return count, at


@kernel
def _start_of_last_name(data: Bytes, records: Ints) -> int:
    first = max(len(records) - 1, 0)
    while first and name_hash(data, records[first - 1]) == name_hash(data, records[first]):
        first -= 1
    return first


@kernel
def _group_by_name(data: Bytes, records: Ints, names: Ints, edges: Ints) -> int:
    count = last = 0
    for index, at in enumerate(records):
        prefetch(data, records[min(index + 16, len(records) - 1)] + FIXED_FIELDS)
        names[count], edges[count] = name_hash(data, at), index
        count, last = count + ((index == 0) | (names[count] != last)), names[count]
    edges[count] = len(records)
    return count


@kernel
def _hash_names(data: Bytes, records: Ints, hashes: Ints) -> None:
    for index, at in enumerate(records):
        hashes[index] = name_hash(data, at)
