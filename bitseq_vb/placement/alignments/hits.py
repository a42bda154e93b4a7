"""From the records of one fragment to its hits: where each mate aligns, and at what cost."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.formats.bam.alternatives import NameIndex, parse_alternative
from bitseq_vb.formats.bam.records import (
    ABSENT,
    QC_FAILED,
    REVERSE,
    SECONDARY,
    SUPPLEMENTARY,
    UNMAPPED,
    Cigar,
    Record,
    cigar_of,
    decode,
    find_tag,
    has_qualities,
    integer_tag,
    mate_of,
    tag_key,
)
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.limits import LONGEST_READ, MOST_ALIGNMENTS_PER_FRAGMENT
from bitseq_vb.placement.alignments.shared_names import are_different_reads
from bitseq_vb.placement.alignments.stored_reads import has_equals_signs, read_of, spell_out
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.hits import HIGHEST_COST, fill_hit
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.placement.scoring import (
    ASSUMED_QUALITY,
    MISMATCH_COSTS,
    NO_READ,
    Extent,
    Read,
    measure,
    score,
)
from bitseq_vb.runtime.bits import load_u8, widen
from bitseq_vb.runtime.jit import inlined, pasted, subroutine

FINE, MALFORMED, OUTSIDE, WITHOUT_SEQUENCE, READ_TOO_LONG, TOO_MANY, UNKNOWN_ALTERNATIVE = range(7)

TARGET = np.dtype([("start", np.int64), ("length", np.int32), ("transcript", np.int32)])
"""A header entry: where its bases are, and the transcript that its hits are counted to."""

_XA, _NM, _AS = tag_key("XA"), tag_key("NM"), tag_key("AS")
_TEXT, _SEMICOLON = b"Z;"

SHARED_NAME = 1 << 16
"""A flag of our own, past SAM's: the records are of different reads."""


class Targets(NamedTuple):
    packed: Bytes
    entries: Records
    names: NameIndex


class Found(NamedTuple):
    hits: int
    flags: int
    """Those of all the records together."""
    fault: int
    entry: int
    """The header entry that the fault concerns."""
    first: Read
    second: Read
    lead: int
    """The record that speaks for the fragment: its first mate's fullest, if it has one."""


class Reported(NamedTuple):
    """An alignment as the aligner gave it."""

    transcript: int
    position: int
    reverse: bool
    cigar: Cigar
    edits: int
    """Its NM, or ABSENT to use the record's tags."""


@pasted
def find_hits(data: Bytes, group: Ints, targets: Targets, hits: Records, cigar: Bytes) -> Found:
    """Fill `hits` from the records at `group`. `cigar` is scratch space.

    Records that lack bases or qualities take them from the fullest record of the same mate.
    """
    is_whole, flags, first_fullest, second_fullest = survey(data, group, len(targets.entries))
    if not is_whole:
        return _failed(MALFORMED, 0)
    if flags & QC_FAILED:
        return Found(0, flags, FINE, 0, NO_READ, NO_READ, ABSENT)

    first = as_sequenced(data, first_fullest, targets)
    second = as_sequenced(data, second_fullest, targets)
    count, any_relative = 0, False
    for at in group:
        record = decode(data, at)
        # A supplementary record is another part of the read, not another place for it.
        if record.flag & (UNMAPPED | SUPPLEMENTARY) or min(record.transcript, record.position) < 0:
            continue
        if record.operations == 0:
            continue
        fullest = decode(data, second_fullest if mate_of(record) else first_fullest)
        own = cigar_of(data, record)
        reverse = record.flag & REVERSE != 0
        alignment = Reported(record.transcript, record.position, reverse, own, ABSENT)
        listed, stop = listed_alternatives(data, record)
        while True:
            if count == MOST_ALIGNMENTS_PER_FRAGMENT:
                return _failed(TOO_MANY, 0)
            fault = _score_hit(hits[count], data, record, fullest, alignment, targets)
            if fault:
                return _failed(fault, alignment.transcript)
            count, any_relative = count + 1, any_relative | hits[count].cost_is_relative
            if listed >= stop:
                break
            other = parse_alternative(data, listed, stop, targets.names, cigar)
            if other.transcript == ABSENT:
                return _failed(UNKNOWN_ALTERNATIVE, 0)
            parsed = Cigar(cigar, 0, other.operations)
            alignment = Reported(
                other.transcript, other.position, other.reverse, parsed, other.edits
            )
            listed = other.stop
    if any_relative:
        _rebase_relative_costs(hits[:count])
    lead = second_fullest if first_fullest == ABSENT else first_fullest
    return Found(count, flags, FINE, 0, first, second, lead)


@inlined
def survey(data: Bytes, group: Ints, entries: int) -> tuple[bool, int, int, int]:
    """Whether the records are whole, all their flags together, and each mate's fullest record."""
    flags, first_fullness, second_fullness = 0, -1, -1
    first_fullest = second_fullest = first_primary = second_primary = ABSENT
    for at in group:
        record = decode(data, at)
        if record.tags_at > record.stop or record.transcript >= entries:
            return False, flags, first_fullest, second_fullest
        flags |= record.flag
        # Only primary records are compared, as a tool may have trimmed the others differently.
        if not record.flag & (SECONDARY | SUPPLEMENTARY) and record.read_length:
            earlier = second_primary if mate_of(record) else first_primary
            if earlier != ABSENT:
                flags |= SHARED_NAME * are_different_reads(data, at, earlier)
            elif mate_of(record):
                second_primary = at
            else:
                first_primary = at
        fullness = _fullness(data, record)
        if mate_of(record) and fullness > second_fullness:
            second_fullest, second_fullness = at, fullness
        if not mate_of(record) and fullness > first_fullness:
            first_fullest, first_fullness = at, fullness
    return True, flags, first_fullest, second_fullest


@inlined
def _failed(fault: int, entry: int) -> Found:
    return Found(0, 0, fault, entry, NO_READ, NO_READ, ABSENT)


@inlined
def as_sequenced(data: Bytes, at: int, targets: Targets) -> Read:
    """The read in a mate's fullest record, with any '=' spelled out so that it can be lent."""
    if at == ABSENT:
        return NO_READ
    record = decode(data, at)
    if record.transcript >= 0 and has_equals_signs(data, record):
        target = targets.entries[record.transcript]
        if target.start != NO_SEQUENCE:
            spell_out(data, record, Span(targets.packed, target.start, widen(target.length)))
    return read_of(data, record)


@inlined
def _fullness(data: Bytes, record: Record) -> int:
    """How much a record has to lend to those of the same read that lack bases."""
    is_primary = not record.flag & (SECONDARY | SUPPLEMENTARY)  # So that order cannot break a tie.
    return 4 * record.read_length + 2 * has_qualities(data, record) + is_primary


@inlined
def listed_alternatives(data: Bytes, record: Record) -> tuple[int, int]:
    """Where the text of bwa's XA tag starts and stops."""
    if not record.flag & SECONDARY:
        at, stop = find_tag(data, record, _XA)
        # Other programs have other uses for this tag. bowtie's is a number.
        if at != ABSENT and load_u8(data, at) == _TEXT and load_u8(data, stop - 2) == _SEMICOLON:
            return at + 1, stop - 1
    return 0, 0


@inlined
def _score_hit(
    hit: Item, data: Bytes, record: Record, fullest: Record, alignment: Reported, targets: Targets
) -> int:
    target = targets.entries[alignment.transcript]
    extent = measure(alignment.cigar)
    is_own = alignment.edits == ABSENT
    if not extent.valid or (is_own and record.read_length not in (0, extent.stored)):
        return MALFORMED
    if extent.whole > LONGEST_READ:
        return READ_TOO_LONG
    if target.start == NO_SEQUENCE:
        return WITHOUT_SEQUENCE
    if not 0 <= alignment.position < target.length:
        return OUTSIDE

    read = _bases_for(data, record, fullest, alignment, extent)
    scored = score(
        data, read, alignment.cigar, targets.packed, target.start, alignment.position, target.length
    )
    fill_hit(hit, target.transcript, scored, extent.whole, mate_of(record), alignment.reverse)
    hit.spliced = extent.spliced
    if read.bases_at == ABSENT:
        cost, hit.cost_is_relative = _cost_from_tags(
            data, record, alignment.edits, extent.gaps, scored.cost
        )
        hit.cost = max(-HIGHEST_COST, min(cost, HIGHEST_COST))
    return FINE


@inlined
def _bases_for(
    data: Bytes, record: Record, fullest: Record, alignment: Reported, extent: Extent
) -> Read:
    """A record's own bases if it has qualities too, or else the fullest's if they fit the CIGAR."""
    source = record if alignment.edits == ABSENT and has_qualities(data, record) else fullest
    if source.read_length not in (extent.whole, extent.stored):
        source = record
    if source.read_length == 0 or source.read_length not in (extent.whole, extent.stored):
        return Read(ABSENT, ABSENT, extent.whole, False, False)
    return Read(
        2 * source.bases_at,
        source.qualities_at if has_qualities(data, source) else ABSENT,
        source.read_length,
        alignment.reverse != (source.flag & REVERSE != 0),
        source.read_length != extent.whole,
    )


@subroutine
def _cost_from_tags(
    data: Bytes, record: Record, edits: int, gaps: int, cigar_cost: int
) -> tuple[int, bool]:
    """The cost of an alignment without bases, and whether it only ranks the read's hits."""
    has_edits = edits != ABSENT
    if not has_edits:
        has_edits, edits = integer_tag(data, record, _NM)
    if has_edits:
        return cigar_cost + max(edits - gaps, 0) * MISMATCH_COSTS[ASSUMED_QUALITY], False
    has_score, alignment_score = integer_tag(data, record, _AS)
    # Aligners charge about five points for a mismatch, so a point is about a nat.
    return (-alignment_score * COST_UNIT, True) if has_score else (cigar_cost, False)


@subroutine
def _rebase_relative_costs(hits: Records) -> None:
    """Alignment scores have no common zero, so take each mate's best as a perfect match."""
    for mate in range(2):
        lowest = HIGHEST_COST + 1
        for hit in hits:
            if hit.cost_is_relative and hit.mate == mate:
                lowest = min(lowest, hit.cost)
        if lowest > HIGHEST_COST:
            continue
        for hit in hits:
            if hit.cost_is_relative and hit.mate == mate:
                hit.cost = min(hit.cost - lowest, HIGHEST_COST)
