"""Where each target lies on the BAM's references, which are laid end to end."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records, edges_of
from bitseq_vb.formats.bam.records import (
    DELETION,
    DIFFERENT,
    EQUAL,
    HARD_CLIP,
    MATCH,
    SKIP,
    SOFT_CLIP,
    Cigar,
)
from bitseq_vb.placement.sample import Sample
from bitseq_vb.placement.scoring import operation_of
from bitseq_vb.runtime.jit import inlined, subroutine
from bitseq_vb.targets.exons import EXON


class Coordinates(NamedTuple):
    origins: Ints
    lengths: Ints
    """Both of each reference: a contig, or without a genome a transcript."""
    edges: Ints
    exons: Records
    """Target t has those from edges[t] up to edges[t + 1], 5' first. Background has just one."""


def coordinates_of(sample: Sample) -> Coordinates:
    if not (genome := sample.genome):
        lengths = sample.transcriptome.sequences.lengths.astype(np.int64)
        origins = edges_of(lengths + 1)[:-1]
        return Coordinates(origins, lengths, np.arange(len(lengths) + 1), _whole(origins, lengths))
    contigs, chains = genome.contigs, genome.chains
    exons = chains.table.copy()
    for end in ("start", "stop"):
        exons[end] += contigs.origins[contigs.find(chains.contigs)][exons["contig"]]
    others = _whole(genome.origins, genome.sequences.lengths[genome.first_stretch :])
    edges = np.append(chains.edges, chains.edges[-1] + 1 + np.arange(len(others)))
    return Coordinates(contigs.origins[:-1], contigs.lengths, edges, np.append(exons, others))


def _whole(starts: Ints, lengths: Ints) -> Records:
    exons = np.zeros(len(starts), EXON)
    exons["start"], exons["stop"], exons["strand"] = starts, starts + lengths, 1
    return exons


@subroutine
def reference_at(coordinates: Coordinates, position: int) -> int:
    """Or −1, for a read on a contig that the FASTA lacks."""
    low, high = 0, len(coordinates.origins)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if coordinates.origins[middle] <= position else (low, middle)
    return low if position - coordinates.origins[low] < coordinates.lengths[low] else -1


@subroutine
def locate(exons: Records, base: int) -> tuple[int, int]:
    """The exon that has a target's base, and the base's number in it. The ends stand for beyond."""
    number, base = 0, max(base, 0)
    while number + 1 < len(exons) and base >= exons[number].stop - exons[number].start:
        number, base = number + 1, base - (exons[number].stop - exons[number].start)
    return number, min(base, exons[number].stop - exons[number].start - 1)


@subroutine
def position_of(exons: Records, base: int) -> int:
    number, offset = locate(exons, base)
    exon = exons[number]
    return exon.stop - 1 - offset if exon.strand < 0 else exon.start + offset


@subroutine
def append_operation(words: Ints, count: int, operation: int, size: int) -> int:
    """Add to a CIGAR that has `count` operations, and count them again."""
    if size > 0 and count and words[count - 1] & 15 == operation:
        words[count - 1] += size << 4
    elif size > 0 and count < len(words):
        words[count], count = size << 4 | operation, count + 1
    return count


@subroutine
def project(exons: Records, start: int, words: Ints, into: Ints) -> tuple[int, int, bool]:
    """Fill `into` with a CIGAR that starts at a target's base, as it lies on the reference.

    Returns its operations, its position, and whether it was turned round. A read is clipped where
    its transcript ends, or is trans-spliced.
    """
    number, offset = locate(exons, start)
    first, count, span, has_ended = exons[number], 0, 0, False
    room, reverse = first.stop - first.start - offset, first.strand < 0
    for word in words:
        operation, size = word & 15, word >> 4
        while covers_reference(operation) and size and not has_ended:
            if room == 0:
                intron = _intron_after(exons, number)
                has_ended, number = intron < 0, min(number + 1, len(exons) - 1)
                count, span = append_operation(into, count, SKIP, intron), span + max(intron, 0)
                room = 0 if has_ended else exons[number].stop - exons[number].start
            step = min(size, room)
            count = append_operation(into, count, operation, step)
            size, room, span = size - step, room - step, span + step
        if operation not in (DELETION, SKIP):
            is_clipped = has_ended and operation != HARD_CLIP
            count = append_operation(into, count, SOFT_CLIP if is_clipped else operation, size)
    for index in range(count // 2 * reverse):
        into[index], into[count - 1 - index] = into[count - 1 - index], into[index]
    return count, first.stop - offset - span if reverse else first.start + offset, reverse


@inlined
def _intron_after(exons: Records, number: int) -> int:
    """Its length, which is negative if no exon follows along the same strand."""
    exon, following = exons[number], exons[min(number + 1, len(exons) - 1)]
    if exon.contig != following.contig or exon.strand != following.strand:
        return -1
    return exon.start - following.stop if exon.strand < 0 else following.start - exon.stop


@subroutine
def follows_exons(cigar: Cigar, position: int, exons: Records) -> bool:
    """Whether an alignment to the genome is spliced as a transcript is. It may overrun its ends."""
    step = -1 if exons[0].strand < 0 else 1
    number, last = (0, len(exons) - 1) if step > 0 else (len(exons) - 1, 0)
    while number != last and exons[number].stop <= position:
        number += step
    if position < exons[number].start and number != len(exons) - 1 - last:
        return False
    for index in range(cigar.operations):
        operation, size = operation_of(cigar, index)
        if operation == SKIP:
            if number == last or position != exons[number].stop:
                return False
            number += step
            if position + size != exons[number].start:
                return False
        position += size * covers_reference(operation)
    return bool(number == last or position <= exons[number].stop)


@inlined
def covers_reference(operation: int) -> bool:
    return operation in (MATCH, DELETION, SKIP, EQUAL, DIFFERENT)
