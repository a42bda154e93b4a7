"""Cutting adapters and tails off a read. Only reads that do not map as they are come here."""

import numpy as np

from bitseq_vb.arrays import Bytes
from bitseq_vb.formats.bam.records import ABSENT
from bitseq_vb.formats.bases import BASES_PER_WORD, CODES, first_bases
from bitseq_vb.placement.scoring import Read, on_strand, read_bases
from bitseq_vb.runtime.bits import count_ones
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.seeds.ranks import WINDOW

ADAPTERS = (
    b"AGATCGGAAGAGC",  # Illumina TruSeq, and the kits that copy it
    b"CTGTCTCTTATAC",  # Nextera
    b"TGGAATTCTCGGG",  # Illumina small RNA
    b"AAGTCGGAGGCCA",  # MGI, read 1
    b"AAGTCGGATCGTA",  # MGI, read 2
    b"ATCACCGACTGCC",  # Ion Torrent P1
    b"GTACTCTGCGTTG",  # The SMART primer, which ends each cDNA of Smart-seq
)
_ADAPTER_LENGTH = 13
_ADAPTER_WORDS = np.array(
    [int("".join(f"{CODES[base]:x}" for base in bases).ljust(16, "0"), 16) for bases in ADAPTERS],
    np.uint64,
).view(np.int64)
_SHORTEST_ADAPTER, _SHORTEST_WITH_ERROR, _SHORTEST_TAIL = 3, 10, 5
_LONGEST_CHANCE_TAIL = 12
_MOST_OVERLAP_ERRORS = 4
_TAIL_ERROR = 3
"""Another base within a tail must be made up for by this many of the tail's own."""
_A, _G = (int(CODES[base]) for base in b"AG")


@subroutine
def trim(data: Bytes, read: Read, mate: Read) -> Read:
    """Without its adapter, a poly(G) or poly(A) tail, or the poly(T) that a tail reads as."""
    insert = _insert_length(data, read, mate)
    if insert == read.length:
        insert = _adapter_start(data, read)
    stop = _tail_start(data, _part(read, 0, insert), _G)
    stop = _tail_start(data, _part(read, 0, stop), _A)
    after_head = _tail_start(data, on_strand(_part(read, 0, stop), True), _A)
    if after_head < WINDOW <= insert <= after_head + _LONGEST_CHANCE_TAIL:
        return _part(read, 0, insert)  # It could not be seeded without what may be its own bases.
    return _part(read, stop - after_head, stop)


@inlined
def _insert_length(data: Bytes, read: Read, mate: Read) -> int:
    """Mates that run through their insert begin with each other's last bases, whatever follows."""
    if min(read.length, mate.length) < 2 * BASES_PER_WORD:
        return read.length
    size = BASES_PER_WORD
    last_of_read = read_bases(data, on_strand(mate, True), mate.length - size, size)
    last_of_mate = read_bases(data, on_strand(read, True), read.length - size, size)
    for stop in range(min(read.length, mate.length), 2 * size - 1, -1):
        errors = _errors(read_bases(data, read, stop - size, size), last_of_read, size)
        if errors <= _MOST_OVERLAP_ERRORS:
            errors += _errors(read_bases(data, mate, stop - size, size), last_of_mate, size)
            if errors <= _MOST_OVERLAP_ERRORS:
                return stop
    return read.length


@inlined
def _adapter_start(data: Bytes, read: Read) -> int:
    for start in range(read.length - _SHORTEST_ADAPTER + 1):
        size = min(_ADAPTER_LENGTH, read.length - start)
        bases, matches = first_bases(read_bases(data, read, start, size), size), 0
        for adapter in _ADAPTER_WORDS:
            matches = max(matches, count_ones(bases & adapter))
        if size - matches <= (size >= _SHORTEST_WITH_ERROR):
            return start
    return read.length


@subroutine
def _tail_start(data: Bytes, read: Read, code: int) -> int:
    start, merit, best = read.length, 0, _SHORTEST_TAIL - 1
    for at in range(read.length - 1, -1, -1):
        merit += 1 if read_bases(data, read, at, 1) >> 60 & code else -_TAIL_ERROR
        if merit > best:
            start, best = at, merit
        if merit < best - 5 * _TAIL_ERROR:
            break
    return start


@inlined
def _errors(bases: int, expected: int, size: int) -> int:
    return size - count_ones(first_bases(bases & expected, size))


@inlined
def _part(read: Read, start: int, stop: int) -> Read:
    skipped = read.length - stop if read.flipped else start
    qualities_at = ABSENT if read.qualities_at == ABSENT else read.qualities_at + skipped
    return Read(read.bases_at + skipped, qualities_at, stop - start, read.flipped, False)
