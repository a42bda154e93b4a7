"""The fragments that the mapper is asked to place, wherever their bases are kept."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.records import PAIRED, QC_FAILED, decode, mate_of, name_hash
from bitseq_vb.formats.bases import BASES_PER_WORD
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.scoring import NO_READ, Read, read_bases
from bitseq_vb.runtime.bits import mix, widen
from bitseq_vb.runtime.jit import inlined, kernel

_FLAG_AT = 18
QUERY = np.dtype(
    [
        *((name, np.int64) for name in ("name", "bases_at", "qualities_at")),
        ("length", np.int32),
        *((name, np.bool_) for name in ("flipped", "paired")),
    ],
    align=True,
)


class Queries(NamedTuple):
    data: Bytes
    reads: Records
    """Two for each fragment. A missing mate has no length."""


def queries_of(reads: Reads) -> Queries:
    """All but the fragments that failed the sequencer's quality control."""
    room = np.empty(2 * (len(reads.edges) - 1), QUERY)
    return Queries(reads.batch.data, room[: _list_reads(reads, room)])


def names_of(reads: Reads, queries: Queries) -> Ints:
    """Of every fragment of `reads`. Those that failed quality control have 0."""
    failures = reads.batch.data[reads.batch.records + _FLAG_AT + 1] & QC_FAILED >> 8
    names = np.zeros(len(reads.edges) - 1, np.int64)
    names[np.maximum.reduceat(failures, reads.edges[:-1]) == 0] = queries.reads["name"][::2]
    return names


@inlined
def fill_query(query: Item, name: int, read: Read, paired: bool) -> None:
    query.name, query.bases_at, query.qualities_at = name, read.bases_at, read.qualities_at
    query.length, query.flipped, query.paired = read.length, read.flipped, paired


@inlined
def read_in(query: Item) -> Read:
    return Read(query.bases_at, query.qualities_at, widen(query.length), query.flipped, False)


@inlined
def _opening(data: Bytes, read: Read) -> int:
    count = BASES_PER_WORD
    return read_bases(data, read, 0, count) >> 64 - 4 * count if read.length >= count else 0


@kernel
def _list_reads(reads: Reads, queries: Records) -> int:
    data, count = reads.batch.data, 0
    for number in range(len(reads.edges) - 1):
        group = reads.batch.records[reads.edges[number] : reads.edges[number + 1]]
        first, second, flags = NO_READ, NO_READ, 0
        for at in group:
            record = decode(data, at)
            read, flags = read_of(data, record), flags | record.flag
            first, second = (first, read) if mate_of(record) else (read, second)
        # Hashes must tell fragments apart, and reads' names need not be unique.
        name = mix(name_hash(data, group[0]), _opening(data, first) ^ _opening(data, second) << 4)
        fill_query(queries[count], name, first, flags & PAIRED != 0)
        fill_query(queries[count + 1], name, second, flags & PAIRED != 0)
        count += 2 * (flags & QC_FAILED == 0)
    return count
