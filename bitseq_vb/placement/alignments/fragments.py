"""The kernel that turns a batch of records into placements, whatever format they came in."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.batches import Batch, Groups, too_many_alignments
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.records import (
    FIXED_FIELDS,
    PAIRED,
    QC_FAILED,
    SECONDARY,
    decode,
    ties_with_another_hit,
)
from bitseq_vb.formats.bam.umis import umi_of
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.formats.bgzf import damaged
from bitseq_vb.limits import LONGEST_READ
from bitseq_vb.placement.alignments.hits import (
    FINE,
    OUTSIDE,
    READ_TOO_LONG,
    SHARED_NAME,
    TOO_MANY,
    UNKNOWN_ALTERNATIVE,
    WITHOUT_SEQUENCE,
    Targets,
    find_hits,
)
from bitseq_vb.placement.fragments import NO_ROOM, Output, Scratch, add_fragment
from bitseq_vb.placement.hits import Fragment
from bitseq_vb.placement.long.alignments import LongOutput, LongScratch, Source
from bitseq_vb.placement.long.bam import score_long_reads, split_by_length
from bitseq_vb.placement.mate_search import ON_EVERY_TARGET
from bitseq_vb.placement.pairing import PARTNERS
from bitseq_vb.placement.placements import SINGLE, Placed
from bitseq_vb.placement.sample import TALLY
from bitseq_vb.placement.scored_reads import KeepReads, ScoredReads
from bitseq_vb.runtime.bits import load_i32, prefetch
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.text import SPAN
from bitseq_vb.targets.transcriptome import RIGHT_FASTA

Filled = TypeVar("Filled", Output, LongOutput)

_LOOK_AHEAD, _BURST = 16, 64
"""In records. The processor overlaps the loads of a burst, where it would wait for each."""


class Scored(NamedTuple):
    placed: list[Placed]
    names: Ints
    """The hash of every fragment, placed or not."""
    tally: Ints
    """As plain integers."""


class Scorer:
    """Scores the batches of one file, in any thread."""

    keep_reads: KeepReads | None = None

    def __init__(
        self,
        targets: Targets,
        sequences: Sequences,
        genes: Callable[[], Ints],
        header: Header,
        source: str,
    ) -> None:
        """`genes` numbers each target's gene. It is called only if there are long reads."""
        self._targets, self._sequences, self._genes = targets, sequences, genes
        self._header, self._source = header, source
        self._scratch, self._long_scratch = PerThread(Scratch.empty), PerThread(LongScratch.empty)

    def __call__(self, batch: Batch) -> Scored:
        groups = batch.groups()
        short, long = split_by_length(batch, groups, self._header.has_long_reads)
        outputs: list[Output | LongOutput] = []
        if short:
            outputs.append(self._score_short(*short))
        if long:
            outputs.append(self.score_long(*long))
        tally = np.zeros(1, TALLY).view(np.int64)
        for output in outputs:
            tally += output.tally.view(np.int64)
        return Scored([output.filled() for output in outputs], groups.names, tally)

    def _score_short(self, batch: Batch, groups: Groups) -> Output:
        output = self._until_done(
            batch,
            groups,
            lambda room: Output.empty(len(groups.names), room),
            lambda output: self._fill(batch, groups.edges, groups.names, output),
        )
        if self.keep_reads:
            self.keep_reads(ScoredReads(batch, *groups, self._targets.entries["transcript"]))
        return output

    def score_long(self, batch: Batch, groups: Groups) -> LongOutput:
        fill = partial(self._fill_long, batch, groups)
        output = self._until_done(batch, groups, LongOutput.empty, fill)
        if self.keep_reads:
            references, parts = self._targets.entries["transcript"], output.filled().fragments
            self.keep_reads(ScoredReads(batch, *groups, references, parts["name"]))
        return output

    def _until_done(
        self,
        batch: Batch,
        groups: Groups,
        empty: Callable[[int], Filled],
        fill: Callable[[Filled], tuple[int, int, int]],
    ) -> Filled:
        room = PARTNERS * len(batch.records)  # The pages that stay unused cost nothing.
        while True:
            output = empty(room)
            done, fault, entry = fill(output)
            if fault:
                raise self._explain(fault, entry, batch.data[batch.records[groups.edges[done]] :])
            if done == len(groups.names):
                return output
            room *= 4  # A record can give many hits: by its XA tag, or on the genome.

    def _fill(self, batch: Batch, edges: Ints, names: Ints, output: Output) -> tuple[int, int, int]:
        scratch = self._scratch.own()
        return _score(batch, edges, names, self._targets, self._sequences, scratch, output)

    def _fill_long(self, batch: Batch, groups: Groups, output: LongOutput) -> tuple[int, int, int]:
        source = Source(batch.data, batch.data, self._sequences, self._genes())
        scratch = self._long_scratch.own()
        return score_long_reads(batch, groups, self._targets, source, scratch, output)

    def _explain(self, fault: int, entry: int, record: Bytes) -> InputError:
        name = record[FIXED_FIELDS:][: record[12] - 1].tobytes().decode(errors="replace")
        read, transcript = f"read {name!r}", self._header.names[entry]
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
    sequences: Sequences,
    scratch: Scratch,
    output: Output,
) -> tuple[int, int, int]:
    """Fill `output`, until a fault or until it has no more room.

    Returns the names done, the fault, and the header entry that it concerns.
    """
    tally, fetched = output.tally[0], 0
    for number in range(len(names)):
        if fetched < edges[number + 1] + _LOOK_AHEAD:
            _prefetch_bases(batch.data, batch.records[fetched : fetched + 2 * _BURST], targets)
            fetched += _BURST
        group = batch.records[edges[number] : edges[number + 1]]
        found = find_hits(batch.data, group, targets, scratch.hits, scratch.cigar)
        if found.fault:
            return number, found.fault, found.entry
        tally.shared_names += found.flags & SHARED_NAME != 0
        if found.flags & QC_FAILED:
            tally.qc_failed += 1
            continue
        fragment = Fragment(
            names[number], batch.data, found.first, found.second, found.flags & PAIRED != 0
        )
        placements = add_fragment(fragment, found.hits, ON_EVERY_TARGET, sequences, scratch, output)
        if placements == NO_ROOM:
            return number, FINE, 0
        if placements:
            is_single = output.placements[output.sizes[1] - 1].kind >> 1 == SINGLE
            several = found.hits > (1 if is_single else 2)
            tally.several_hits += several
            tally.hits_omitted += not several and _all_tie(batch.data, group)
            tally.no_primary += _all_secondary(batch.data, group)
            output.fragments[output.sizes[0] - 1].umi = umi_of(batch.data, found.lead)
    return len(names), FINE, 0


@subroutine
def _prefetch_bases(data: Bytes, records: Ints, targets: Targets) -> None:
    """Of a burst of records, and the header entries of those after them.

    The reference is far larger than the cache, and waiting for it would take half our time.
    """
    for at in records[_BURST:]:
        prefetch(targets.entries, load_i32(data, at + 4))
    for at in records[:_BURST]:
        transcript = load_i32(data, at + 4)
        if 0 <= transcript < len(targets.entries):
            byte = (targets.entries[transcript].start + load_i32(data, at + 8)) >> 1
            prefetch(targets.packed, byte)
            prefetch(targets.packed, byte + SPAN)


@inlined
def _all_secondary(data: Bytes, group: Ints) -> bool:
    seen = 0
    while seen < len(group) and decode(data, group[seen]).flag & SECONDARY:
        seen += 1
    return seen == len(group)


@inlined
def _all_tie(data: Bytes, group: Ints) -> bool:
    tied = 0
    while tied < len(group) and ties_with_another_hit(data, group[tied]):
        tied += 1
    return tied == len(group)
