"""The kernel that turns a batch of records into placements, whatever format they came in."""

import threading
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.batches import Batch, too_many_alignments
from bitseq_vb.formats.bam.records import FIXED_FIELDS, PAIRED, QC_FAILED, ties_with_another_hit
from bitseq_vb.formats.bgzf import damaged
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.hits import (
    FINE,
    HIT,
    OUTSIDE,
    READ_TOO_LONG,
    SHARED_NAME,
    TOO_MANY,
    UNKNOWN_ALTERNATIVE,
    WITHOUT_SEQUENCE,
    Targets,
    find_hits,
)
from bitseq_vb.placement.pairing import PARTNERS, order_hits, place
from bitseq_vb.placement.placements import FRAGMENT, KINDS, PLACEMENT, SINGLE, Placed
from bitseq_vb.placement.scoring import RANDOM_BASE
from bitseq_vb.runtime.bits import load_i32, prefetch
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.targets.transcriptome import RIGHT_FASTA

TALLY = np.dtype(
    [
        # Placed fragments, by the set of kinds among their placements.
        ("by_kinds", np.int64, 1 << KINDS),
        *(
            (name, np.int64)
            for name in (
                *("unaligned", "qc_failed", "discordant", "shared_names"),
                # These describe the placed fragments.
                *(
                    "orphans",
                    "several_hits",
                    "hits_omitted",
                    "spliced",
                    "like_noise",
                    "single_bases",
                ),
            )
        ),
    ]
)
_LOOK_AHEAD = 8


class Scored(NamedTuple):
    placed: Placed
    names: Ints
    """The hash of every fragment, placed or not."""
    tally: Item


class _Scratch(NamedTuple):
    hits: Records
    order: Ints
    cigar: Bytes


class Scorer:
    """Scores the batches of one file, in any thread."""

    def __init__(self, targets: Targets, names: list[str], source: str) -> None:
        self._targets, self._names, self._source = targets, names, source
        self._local = threading.local()

    def __call__(self, batch: Batch) -> Scored:
        hashes = batch.name_hashes()
        starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]])[: len(hashes)])
        names, edges = hashes[starts], np.append(starts, len(hashes))
        room = PARTNERS * len(hashes)  # The pages that stay unused cost nothing.
        while True:
            placed = Placed(np.empty(len(names), FRAGMENT), np.empty(room, PLACEMENT))
            tally = np.zeros(1, TALLY)
            done, fragments, placements, fault, entry = _score(
                batch, edges, names, self._targets, self._scratch(), placed, tally
            )
            if fault:
                raise self._explain(fault, entry, batch.data[batch.records[edges[done]] :])
            if done == len(names):
                kept = Placed(placed.fragments[:fragments], placed.placements[:placements])
                return Scored(kept, names, tally)
            room *= 4  # XA tags can give many more hits than there are records.

    def _scratch(self) -> _Scratch:
        if not hasattr(self._local, "scratch"):
            most = MOST_ALIGNMENTS_PER_FRAGMENT
            self._local.scratch = _Scratch(
                np.empty(most, HIT), np.empty(most, np.int64), np.empty(4 << 16, np.uint8)
            )
        return self._local.scratch

    def _explain(self, fault: int, entry: int, record: Bytes) -> InputError:
        name = record[FIXED_FIELDS:][: record[12] - 1].tobytes().decode(errors="replace")
        read, transcript = f"read {name!r}", self._names[entry]
        if fault == WITHOUT_SEQUENCE:
            cause = f"{read} aligns to {transcript}, a name that matches nothing in the FASTA"
            return InputError(self._source, cause, RIGHT_FASTA)
        if fault == READ_TOO_LONG:
            cause = f"{read} is longer than the limit of {LONGEST_READ:,} bases"
            return InputError(self._source, cause, "Remove such reads")
        if fault == TOO_MANY:
            return too_many_alignments(self._source)
        if fault == UNKNOWN_ALTERNATIVE:
            cause = f"the XA tag of {read} names no transcript of the header, or is not bwa's"
            remedy = "Keep the aligner's own header, or have it write every hit as a record"
            return InputError(self._source, cause, remedy)
        if fault == OUTSIDE:
            return damaged(self._source, f"the file is corrupt: {read} is outside {transcript}")
        return damaged(self._source, f"the file is corrupt: a record of {read} is malformed")


@kernel
def _score(
    batch: Batch,
    edges: Ints,
    names: Ints,
    targets: Targets,
    scratch: _Scratch,
    placed: Placed,
    tallies: Records,
) -> tuple[int, int, int, int, int]:
    """Fill `placed` and the one tally, until a fault or until the placements have no more room.

    Returns the names done, the fragments and placements written, and the fault and its entry.
    """
    tally = tallies[0]
    fragments = placements = fetched = 0
    for number in range(len(names)):
        while fetched < min(edges[number + 1] + _LOOK_AHEAD, len(batch.records)):
            _prefetch_bases(batch, fetched, targets)
            fetched += 1
        group = batch.records[edges[number] : edges[number + 1]]
        found = find_hits(batch.data, group, targets, scratch.hits, scratch.cigar)
        if found.fault or placements + PARTNERS * found.hits > len(placed.placements):
            return number, fragments, placements, found.fault, found.entry
        tally.shared_names += found.flags & SHARED_NAME != 0
        if found.hits == 0:
            tally.qc_failed += found.flags & QC_FAILED != 0
            tally.unaligned += found.flags & QC_FAILED == 0
            continue
        hits, own = scratch.hits[: found.hits], placed.placements[placements:]
        count = place(hits, scratch.order[: order_hits(hits, scratch.order)], own)
        if count == 0:
            tally.discordant += 1
            continue
        if found.hits > (1 if own[0].kind >> 1 == SINGLE else 2):
            tally.several_hits += 1
        else:
            tally.hits_omitted += _all_tie(batch.data, group)
        fragment = placed.fragments[fragments]
        fragment.name, fragment.placements = names[number], count
        fragment.noise_cost = _tally_fragment(hits, own[:count], found.flags, tally)
        fragments, placements = fragments + 1, placements + count
    return len(names), fragments, placements, FINE, 0


@inlined
def _prefetch_bases(batch: Batch, index: int, targets: Targets) -> None:
    """The reference is far larger than the cache, and waiting for it would take half our time."""
    if index + _LOOK_AHEAD < len(batch.records):
        prefetch(targets.entries, load_i32(batch.data, batch.records[index + _LOOK_AHEAD] + 4))
    at = batch.records[index]
    transcript = load_i32(batch.data, at + 4)
    if 0 <= transcript < len(targets.entries):
        byte = (targets.entries[transcript].start + load_i32(batch.data, at + 8)) >> 1
        prefetch(targets.packed, byte)
        prefetch(targets.packed, byte + 48)


@inlined
def _all_tie(data: Bytes, group: Ints) -> bool:
    tied = 0
    while tied < len(group) and ties_with_another_hit(data, group[tied]):
        tied += 1
    return tied == len(group)


@inlined
def _tally_fragment(hits: Records, placements: Records, flags: int, tally: Item) -> int:
    """Add a placed fragment to the tally, and return its cost as noise: all its bases random."""
    first_length = second_length = 0
    mates = unspliced_mates = 0  # A bit for each.
    for hit in hits:
        first_length = max(first_length, 0 if hit.mate else hit.read_length)
        second_length = max(second_length, hit.read_length if hit.mate else 0)
        mates |= 1 << hit.mate
        unspliced_mates |= (not hit.spliced) << hit.mate
    noise_cost = (first_length + second_length) * RANDOM_BASE

    kinds, lowest = 0, placements[0].cost
    for placement in placements:
        kinds, lowest = kinds | 1 << placement.kind, min(lowest, placement.cost)
    single = placements[0].kind >> 1 == SINGLE
    tally.by_kinds[kinds] += 1
    tally.orphans += single and flags & PAIRED != 0
    tally.single_bases += (first_length + second_length) * single
    tally.spliced += unspliced_mates != mates
    tally.like_noise += lowest > noise_cost
    return noise_cost
