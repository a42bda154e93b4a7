"""Joining fragments' placements to their reads, and writing a BAM record for each mate of each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records, edges_of, runs
from bitseq_vb.assignments.by_name import BUCKETS, ByName, Filed, Share
from bitseq_vb.assignments.cigars import Reference, Room, align_mates
from bitseq_vb.assignments.coordinates import reference_at
from bitseq_vb.assignments.placements import WEIGHED
from bitseq_vb.formats.bam.records import (
    ABSENT,
    FIXED_FIELDS,
    PAIRED,
    REVERSE,
    SECOND_MATE,
    SECONDARY,
    SKIP,
    SOFT_CLIP,
    UNMAPPED,
    decode,
    record_stop,
    tag_key,
)
from bitseq_vb.formats.bases import first_bases
from bitseq_vb.placement.alignments.stored_reads import read_of
from bitseq_vb.placement.scoring import Read, on_strand, read_bases
from bitseq_vb.runtime.bits import load_u8, swap_bytes
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.text import copy_bytes, store_u8, store_u32, store_word
from bitseq_vb.runtime.workers import Workers

LARGEST_SHARE = 128 << 20
"""Bytes of reads that are joined at a time."""
_PLACEMENTS_PER_JOB, _ROOM = 4096, 32 << 20
_HIGHEST_MAPQ, _MOST_OPERATIONS, _UNPLACED_BIN = 100, 0xFFFF, 4680
_PROPER, _MATE_UNMAPPED, _MATE_REVERSE, _FIRST_MATE = 0x2, 0x8, 0x20, 0x40
_ZW, _NH, _HI, _CG = (tag_key(tag) for tag in ("ZWf", "NHi", "HIi", "CGBI"))
_SLASH, _ONE, _TWO = b"/12"

_JOINED = np.dtype(
    [(name, np.int64) for name in ("at", "records", "rank", "hits", "flag", "mapq", "posterior")]
)
"""Where a placement's reads are, and what its records will say of it."""


class Tags(NamedTuple):
    """Those of each column, as BAM stores them."""

    data: Bytes
    edges: Ints


class _Job(NamedTuple):
    data: Bytes
    placements: Records
    joined: Records


def bam_records(
    reads: ByName, assigned: ByName, reference: Reference, tags: Tags, workers: Workers
) -> Iterator[Bytes]:
    """In the order of the names' hashes, whatever the order of the input."""
    rooms = PerThread(Room.empty)

    def jobs() -> Iterator[_Job]:
        for bucket in range(BUCKETS):
            parts = -(-int(reads.sizes[bucket]) // LARGEST_SHARE)
            for share in (Share(bucket, part, parts) for part in range(parts)):
                data, placements, joined = _join(reads.load(share), assigned.load(share))
                for start in range(0, len(joined), _PLACEMENTS_PER_JOB):
                    own = slice(start, start + _PLACEMENTS_PER_JOB)
                    yield _Job(data, placements[own], joined[own])

    def write(job: _Job) -> list[Bytes]:
        written = []
        while len(job.joined):
            into = np.empty(_ROOM, np.uint8)
            done, size = _write(job, reference, tags, rooms.own(), into)
            written.append(into[:size])
            job = _Job(job.data, job.placements[done:], job.joined[done:])
        return written

    for written in workers.map(write, jobs()):
        yield from written


def _join(reads: Filed, assigned: Filed) -> _Job:
    names = np.unique(reads.entries["name"])
    offered, wanted = (
        np.searchsorted(names, entries["name"]) << 32 | entries["reading"]
        for entries in (reads.entries, assigned.entries)
    )
    # Reads that share their name and their first bases are dealt out to their fragments in turn.
    turns = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    sizes = assigned.entries["items"].astype(np.int64)
    found = np.repeat(np.searchsorted(offered, wanted) + turns, sizes)
    assert np.array_equal(reads.entries["name"][found], assigned.entries["name"].repeat(sizes))
    placements = assigned.words[runs(assigned.starts, assigned.entries["words"])].view(WEIGHED)

    joined = np.empty(len(found), _JOINED)
    joined["at"], joined["records"] = 4 * reads.starts[found], reads.entries["items"][found]
    joined["rank"] = np.arange(len(found)) - np.repeat(edges_of(sizes)[:-1], sizes)
    joined["hits"], joined["posterior"] = sizes.repeat(sizes), placements["weight"].view(np.int32)
    joined["flag"] = SECONDARY * (joined["rank"] + reads.entries["is_extra"][found] > 0)
    wrong = np.maximum(1 - placements["weight"].astype(np.float64), 10 ** (-_HIGHEST_MAPQ / 10))
    joined["mapq"] = np.rint(-10 * np.log10(wrong))
    return _Job(reads.words.view(np.uint8), placements, joined)


@kernel
def _write(job: _Job, reference: Reference, tags: Tags, room: Room, into: Bytes) -> tuple[int, int]:
    """Fill `into` for as long as it has room. Returns the placements done, and the size."""
    size, data = 0, job.data
    for number, joined in enumerate(job.joined):
        group, at, placement = room.group[: joined.records], joined.at, job.placements[number]
        for index in range(len(group)):
            group[index], at = at, record_stop(data, at)
        align_mates(data, group, placement, reference, room)
        own_tags = tags.data[tags.edges[placement.column] : tags.edges[placement.column + 1]]
        before = size
        for mate in range(2):
            own = room.mates[mate]
            if own.source == ABSENT:
                continue
            most = 2 * decode(data, own.source).read_length + 4 * own.operations + len(own_tags)
            if size + most + 1024 > len(into):
                return number, before
            size = _write_record(data, joined, mate, reference, room, own_tags, into, size)
    return len(job.joined), size


@inlined
def _write_record(
    data: Bytes,
    joined: Item,
    mate: int,
    reference: Reference,
    room: Room,
    tags: Bytes,
    into: Bytes,
    start: int,
) -> int:
    """Returns where the record stops."""
    own, other, origins = room.mates[mate], room.mates[1 - mate], reference.coordinates.origins
    source, contig = decode(data, own.source), reference_at(reference.coordinates, own.position)
    flag = joined.flag | (UNMAPPED if contig < 0 else REVERSE * own.reverse)
    mate_contig = ABSENT
    if other.source != ABSENT:
        mate_contig = reference_at(reference.coordinates, other.position)
    if source.flag & PAIRED:
        flag |= PAIRED | (SECOND_MATE if mate else _FIRST_MATE)
        flag |= _MATE_UNMAPPED if mate_contig < 0 else _MATE_REVERSE * other.reverse
    length = 0
    if contig == mate_contig >= 0:
        stop = max(own.position + own.span, other.position + other.span)
        length, flag = stop - min(own.position, other.position), flag | _PROPER
        length *= 1 if (own.position, mate) < (other.position, 1 - mate) else -1

    name, name_size = joined.at + FIXED_FIELDS, load_u8(data, joined.at + 12) - 1
    if flag & PAIRED and name_size > 2 and load_u8(data, name + name_size - 2) == _SLASH:
        name_size -= 2 * (load_u8(data, name + name_size - 1) in (_ONE, _TWO))
    cigar = room.cigars[mate][: own.operations if contig >= 0 else 0]
    is_in_tag = len(cigar) > _MOST_OPERATIONS
    store_u32(into, start + 4, contig)
    store_u32(into, start + 8, own.position - origins[contig] if contig >= 0 else ABSENT)
    # htslib works out the bin of a record that has a place.
    store_u32(
        into, start + 12, name_size + 1 | joined.mapq * (contig >= 0) << 8 | _UNPLACED_BIN << 16
    )
    store_u32(into, start + 16, (2 if is_in_tag else len(cigar)) | flag << 16)
    store_u32(into, start + 20, source.read_length)
    store_u32(into, start + 24, mate_contig)
    store_u32(into, start + 28, other.position - origins[mate_contig] if mate_contig >= 0 else -1)
    store_u32(into, start + 32, length)
    copy_bytes(data, name, name_size, into, start + FIXED_FIELDS)
    store_u8(into, start + FIXED_FIELDS + name_size, 0)

    at = start + FIXED_FIELDS + name_size + 1
    if is_in_tag:
        store_word(into, at, source.read_length << 4 | SOFT_CLIP | (own.span << 4 | SKIP) << 32)
    at = at + 8 if is_in_tag else _write_words(cigar, into, at)
    at = _write_read(data, on_strand(read_of(data, source), flag & REVERSE != 0), into, at)
    for key, value in ((_ZW, joined.posterior), (_NH, joined.hits), (_HI, joined.rank + 1)):
        store_word(into, at, key | value << 24)
        at += 7
    for index, byte in enumerate(tags):
        into[at + index] = byte
    at += len(tags)
    if is_in_tag:
        store_word(into, at, _CG | len(cigar) << 32)
        at = _write_words(cigar, into, at + 8)
    store_u32(into, start, at - start - 4)
    return at


@inlined
def _write_words(words: Ints, into: Bytes, at: int) -> int:
    for index, word in enumerate(words):
        store_u32(into, at + 4 * index, word)
    return at + 4 * len(words)


@inlined
def _write_read(data: Bytes, read: Read, into: Bytes, at: int) -> int:
    for first in range(0, read.length, 14):
        count = min(14, read.length - first)
        bases = first_bases(read_bases(data, read, first, count), count)
        store_word(into, at + first // 2, swap_bytes(bases))
    at += (read.length + 1) // 2
    for base in range(read.length):
        stored = read.qualities_at + (read.length - 1 - base if read.flipped else base)
        store_u8(into, at + base, 0xFF if read.qualities_at == ABSENT else load_u8(data, stored))
    return at + read.length
