"""The kernel that turns a batch of genome alignments into placements."""

from functools import partial

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.batches import Batch, Groups
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.records import ABSENT, PAIRED, QC_FAILED, decode
from bitseq_vb.placement.alignments.fragments import Scorer
from bitseq_vb.placement.alignments.hits import (
    FINE,
    MALFORMED,
    SHARED_NAME,
    TOO_MANY,
    Targets,
    survey,
)
from bitseq_vb.placement.alignments.stored_reads import has_equals_signs, read_of
from bitseq_vb.placement.fragments import NO_ROOM, Output, Scratch, add_fragment
from bitseq_vb.placement.genome.anchors import find_anchors
from bitseq_vb.placement.genome.bases import Reference, copy_matches
from bitseq_vb.placement.genome.projection import DISCORDANT, TOO_MANY_HITS, Room, project
from bitseq_vb.placement.hits import Fragment
from bitseq_vb.placement.long.alignments import LongOutput, Source
from bitseq_vb.placement.long.genome import LongRoom, Places, project_long_reads
from bitseq_vb.placement.mate_search import IF_UNPAIRED
from bitseq_vb.placement.scoring import NO_READ, Read
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.targets.genome.reference import Genome


class GenomeScorer(Scorer):
    """`contigs` has, for each header entry, its origin on the genome and its number there."""

    def __init__(self, contigs: Targets, genome: Genome, header: Header, source: str) -> None:
        super().__init__(contigs, genome.sequences, lambda: genome.gene_numbers, header, source)
        self._genome, self._room = genome, PerThread(partial(Room.empty, genome.first_stretch))
        self._long_room = PerThread(LongRoom.empty)
        self._reference = Reference(
            genome.index,
            genome.sequences,
            genome.origins,
            genome.first_stretch,
            genome.first_window,
        )

    def _fill(self, batch: Batch, edges: Ints, names: Ints, output: Output) -> tuple[int, int, int]:
        scratch, room = self._scratch.own(), self._room.own()
        return _score(batch, edges, names, self._targets, self._reference, room, scratch, output)

    def _fill_long(self, batch: Batch, groups: Groups, output: LongOutput) -> tuple[int, int, int]:
        genome, room, scratch = self._genome, self._long_room.own(), self._long_scratch.own()
        places = Places(self._targets.entries, genome.index, genome.first_window)
        source = Source(batch.data, room.words.view(np.uint8), genome.sequences, self._genes())
        return project_long_reads(batch, groups, places, source, room, scratch, output)


@kernel
def _score(
    batch: Batch,
    edges: Ints,
    names: Ints,
    contigs: Targets,
    reference: Reference,
    room: Room,
    scratch: Scratch,
    output: Output,
) -> tuple[int, int, int]:
    """Fill `output`, until a fault or until it has no more room.

    Returns the names done, the fault, and the header entry that it concerns.
    """
    data, tally = batch.data, output.tally[0]
    for number in range(len(names)):
        group = batch.records[edges[number] : edges[number + 1]]
        is_whole, flags, first, second = survey(data, group, len(contigs.entries))
        if not is_whole:
            return number, MALFORMED, 0
        tally.shared_names += flags & SHARED_NAME != 0
        if flags & QC_FAILED:
            tally.qc_failed += 1
            continue
        count, fault, entry = find_anchors(data, group, contigs, room.anchors, scratch.cigar)
        if fault:
            return number, fault, entry
        for anchor in room.anchors[:count]:
            if anchor.record in (first, second) and anchor.edits == ABSENT:
                record = decode(data, anchor.record)
                if has_equals_signs(data, record):
                    copy_matches(data, anchor, reference, data, record.bases_at, room.one)

        reads = _read_at(data, first), _read_at(data, second)
        fragment = Fragment(names[number], data, reads[0], reads[1], flags & PAIRED != 0)
        hits = project(fragment, count, reference, room, scratch)
        if hits == TOO_MANY_HITS:
            return number, TOO_MANY, 0
        _tally_anchors(room.anchors[:count], room.candidates, reference.exon_index.exons, tally)
        tally.on_transcripts += hits > count
        if hits == DISCORDANT:
            tally.discordant += 1
        elif (
            add_fragment(fragment, hits, IF_UNPAIRED, reference.sequences, scratch, output)
            == NO_ROOM
        ):
            return number, FINE, 0
    return len(names), FINE, 0


@inlined
def _read_at(data: Bytes, at: int) -> Read:
    return NO_READ if at == ABSENT else read_of(data, decode(data, at))


@inlined
def _tally_anchors(anchors: Records, candidates: Ints, exons: Records, tally: Item) -> None:
    """Count what shows whether the aligner kept every locus, and whether the annotation fits."""
    first = mates = 0
    several = spliced = on_exon = at_junction = False
    for anchor in anchors:
        several |= mates >> anchor.mate & 1 != 0
        mates |= 1 << anchor.mate
        spliced |= anchor.spliced
        for index in candidates[first : anchor.candidates if anchor.spliced else first]:
            exon = exons[index]
            on_exon |= not (exon.starts_gene and exon.stops_gene)
            at_junction |= exon.start == anchor.block_start > anchor.start
            at_junction |= exon.start + exon.size == anchor.block_stop < anchor.stop
        first = anchor.candidates
    tally.several_hits += several
    tally.spliced += spliced
    tally.spliced_on_exons += on_exon
    tally.at_known_junctions += at_junction
