"""Keeping a copy of the reads' records as the doors see them, for a pipe cannot be read again."""

from functools import partial
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Records
from bitseq_vb.assignments.by_name import ENTRY, ByName
from bitseq_vb.formats.bam.batches import Batch
from bitseq_vb.formats.bam.records import ABSENT, cigar_of, decode
from bitseq_vb.placement.scored_reads import KeepReads, ScoredReads
from bitseq_vb.runtime.bits import PADDING, hash_bytes
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.text import copy_bytes, store_u32


class KeptReads(ByName):
    """An entry's items are BAM records, which name our targets or contigs and have no tags."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        self._lanes: list[int] = []

    def keeper(self, lane: int) -> KeepReads:
        """For a new pass over a lane. Any earlier one was given up, and its reads match nothing."""
        self._lanes.append(lane)
        return partial(self._keep, len(self._lanes) - 1)

    @property
    def readings(self) -> Ints:
        """The last pass over each lane."""
        return np.cumsum(np.bincount(self._lanes)) - 1

    def _keep(self, reading: int, reads: ScoredReads) -> None:
        # A further part of a long read has a name of its own, and follows the read's first part.
        is_extra = ~np.isin(reads.parts, reads.names)
        first_parts = np.maximum.accumulate(np.where(is_extra, 0, np.arange(len(is_extra))))
        order = np.argsort(reads.names) if is_extra.any() else np.zeros(0, np.int64)
        owners = order[np.searchsorted(reads.names[order], reads.parts[first_parts[is_extra]])]

        groups = np.append(np.arange(len(reads.names)), owners)
        entries = np.zeros(len(groups), ENTRY)
        entries["name"], entries["reading"] = np.append(reads.names, reads.parts[is_extra]), reading
        entries["is_extra"][len(reads.names) :] = True
        copy = partial(_copy, reads.batch, reads.edges, groups, reads.references.astype(np.int64))
        copy(entries, np.zeros(0, np.uint8))
        data = np.empty(4 * entries["words"].sum() + PADDING, np.uint8)
        copy(entries, data)
        self.add(entries, data.view(np.int32))


@kernel
def _copy(
    batch: Batch, edges: Ints, groups: Ints, references: Ints, entries: Records, into: Bytes
) -> None:
    """Fill in the entries' sizes, and copy their records too unless `into` is empty."""
    size = 0
    for number, group in enumerate(groups):
        entry, start = entries[number], size
        for at in batch.records[edges[group] : edges[group + 1]]:
            record = decode(batch.data, at)
            has_cigar_in_tag = cigar_of(batch.data, record).at != record.cigar_at
            kept = (record.stop if has_cigar_in_tag else record.tags_at) - at
            if len(into):
                copy_bytes(batch.data, at, kept, into, size)
                store_u32(into, size, kept - 4)
                is_listed = 0 <= record.transcript < len(references)
                store_u32(into, size + 4, references[record.transcript] if is_listed else ABSENT)
            size += kept
        entry.digest = hash_bytes(into, start, size) if len(into) else 0
        size += -size % 4
        entry.words, entry.items = (size - start) // 4, edges[group + 1] - edges[group]
