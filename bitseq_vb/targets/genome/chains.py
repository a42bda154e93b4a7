"""From an annotation's lines to chains of exons: one for each place where a transcript lies.

Nearly every transcript is one chain on one strand. The rest are sorted out one by one: an id may be
used for copies at several loci, or for a trans-spliced RNA whose parts lie apart.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Records, edges_of
from bitseq_vb.formats.annotation import lines
from bitseq_vb.targets.exons import EXON, Exons
from bitseq_vb.targets.genome.intervals import APART

LONGEST_INTRON = 2_500_000
"""Twice the longest human one. Exons that lie further apart are of two copies."""

AreAlike = Callable[[Records, Records], bool]
"""Whether two sets of exons of the same sizes hold nearly the same bases."""


class Chains(NamedTuple):
    exons: Exons
    """A chain for each transcript, and then any further copies."""
    owners: Ints
    """The transcript of each chain."""
    overlapping: Ints
    """Transcripts whose exons overlapped, and were merged."""


def exon_lines(parts: Records, transcript_count: int) -> Records:
    """Each transcript's exons; or else its coding and untranslated parts; or else its own line."""
    rank = np.array([0, 1, 1, 2, 2], np.uint8)[parts["kind"]]
    best = np.full(transcript_count, 2, np.uint8)
    for value in (1, 0):
        best[parts["transcript"][rank == value]] = value
    exons = np.compress(rank == best[parts["transcript"]], parts)
    exons["number"][exons["kind"] != lines.EXON] = 0
    return exons


def find_chains(
    exons: Records, parts: Records, contigs: list[str], count: int, are_alike: AreAlike
) -> Chains:
    """`exons` are the chosen lines of `parts`, for `count` transcripts."""
    spans = parts[parts["kind"] == lines.TRANSCRIPT]
    spans = spans[np.argsort(spans["transcript"], kind="stable")]
    span_edges = edges_of(np.bincount(spans["transcript"], minlength=count))
    exons["row"] = np.arange(len(exons))  # The file's order, which a trans-spliced RNA may need.
    places = exons["transcript"] * np.int64(APART) + exons["start"]
    exons = np.take(exons, np.argsort(places, kind="stable"))
    edges = edges_of(np.bincount(exons["transcript"], minlength=count))
    _inherit_strands(exons, spans, count)

    chain_of, owners = exons["transcript"].astype(np.int64), list(range(count))
    rank = np.zeros(len(exons), np.int64)
    for transcript in np.flatnonzero(_is_irregular(exons, edges, np.diff(span_edges))).tolist():
        first, stop = edges[transcript : transcript + 2]
        own_spans = spans[span_edges[transcript] : span_edges[transcript + 1]]
        for number, pieces in enumerate(_sort_out(exons[first:stop], own_spans, are_alike)):
            if number:
                owners.append(transcript)
            for place, piece in enumerate(pieces):
                chain_of[first + piece] = len(owners) - 1 if number else transcript
                rank[first + piece] = place
    order = np.lexsort((rank, chain_of))  # Stable, so each piece stays in order of position.
    table, sizes, overlapping = _joined(
        np.take(exons, order), chain_of[order], rank[order], len(owners)
    )
    return Chains(Exons(contigs, edges_of(sizes), table), np.array(owners), overlapping)


def _inherit_strands(exons: Records, spans: Records, count: int) -> None:
    """An exon of unknown strand takes that of its transcript, or of its other exons."""
    known = np.zeros(count, np.int8)
    for source in (exons, spans):
        stranded = source["strand"] != 0
        known[source["transcript"][stranded]] = source["strand"][stranded]
    unknown = exons["strand"] == 0
    exons["strand"][unknown] = known[exons["transcript"][unknown]]


def _is_irregular(exons: Records, edges: Ints, span_counts: Ints) -> Bools:
    """The transcripts that may be more than one plain chain."""
    transcript, count = exons["transcript"], len(span_counts)
    first, sizes = edges[transcript], exons["stop"] - exons["start"]
    is_later = np.arange(len(exons)) > first
    odd = exons["contig"] != exons["contig"][first]
    odd |= exons["strand"] != exons["strand"][first]
    odd |= is_later & (exons["start"] - np.roll(exons["stop"], 1) > LONGEST_INTRON)
    # A copy repeats its first exon's number, or if there are none, its size.
    numbers = exons["number"]
    may_repeat = np.where(numbers > 0, numbers == numbers[first], sizes == sizes[first])
    odd |= is_later & may_repeat & (span_counts[transcript] == 0)
    return (np.bincount(transcript[odd], minlength=count) > 0) | (span_counts > 1)


def _sort_out(exons: Records, spans: Records, are_alike: AreAlike) -> list[list[Ints]]:
    """One transcript's copies: each a list of pieces from 5' to 3', which index `exons`."""
    keys = exons["contig"].astype(np.int64) * 3 + exons["strand"]
    groups = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    pieces = [
        piece for own in groups for piece in np.split(own, _cuts(exons[own], spans, are_alike))
    ]
    numbers = exons["number"]
    is_numbered_once = numbers.all() and len(set(numbers.tolist())) == len(numbers)
    pieces.sort(key=lambda own: (numbers if is_numbered_once else exons["row"])[own].min())
    if len(spans):
        is_one_rna = len(spans) == 1 or (is_numbered_once and numbers.max() > 1)
    elif numbers.all():
        is_one_rna = is_numbered_once
    else:
        lengths = [(exons["stop"] - exons["start"])[own].sum() for own in pieces]
        is_one_rna = len(set(exons["contig"].tolist())) == 1 and min(lengths) < 0.9 * max(lengths)
    if not is_one_rna:
        return [[piece] for piece in pieces]
    if is_numbered_once:  # The strands may alternate.
        return [list(np.argsort(numbers)[:, None])]
    return [pieces]


def _cuts(exons: Records, spans: Records, are_alike: AreAlike) -> list[int]:
    """Where one copy ends and the next begins, among the sorted exons of one strand of a contig."""
    starts, stops = exons["start"], np.maximum.accumulate(exons["stop"])
    gaps = starts[1:] - stops[:-1]
    if len(spans):
        own = spans[spans["contig"] == exons["contig"][0], None]
        bridged = ((own["start"] < stops[:-1]) & (own["stop"] > starts[1:])).any(axis=0)
        return (np.flatnonzero(~bridged & (gaps >= 0) & (len(spans) > 1)) + 1).tolist()
    is_cut = gaps > LONGEST_INTRON
    sizes, numbers = exons["stop"] - starts, exons["number"]
    if numbers.all():
        if numbers.max() > 1 or len(set(sizes.tolist())) == 1:
            is_cut |= (numbers[1:] == numbers[0]) & (gaps > 0)
        return (np.flatnonzero(is_cut) + 1).tolist()
    for period in range(1, len(exons) // 2 + 1):
        if len(exons) % period or (sizes[period:] != sizes[:-period]).any() or gaps.min() <= 0:
            continue
        # Exons of one transcript can be the same size by chance, but hardly in the same pattern.
        is_pattern = len(set(sizes.tolist())) > 1 and (
            gaps[period - 1 :: period].min() > stops[period - 1] - starts[0]
        )
        copies = np.split(exons, len(exons) // period)
        if is_pattern or all(are_alike(one, other) for one, other in pairwise(copies)):
            return list(range(period, len(exons), period))
    return (np.flatnonzero(is_cut) + 1).tolist()


def _joined(exons: Records, chain_of: Ints, rank: Ints, count: int) -> tuple[Records, Ints, Ints]:
    """Merge the exons that touch, and put each chain's in order from its 5' end.

    Also returns each chain's number of exons, and the transcripts whose exons overlapped.
    """
    piece = np.cumsum(np.append(0, (np.diff(chain_of) != 0) | (np.diff(rank) != 0)))
    reach = np.maximum.accumulate(piece * APART + exons["stop"])
    gaps = np.append(1, (piece * APART + exons["start"])[1:] - reach[:-1])
    firsts = np.flatnonzero(gaps > 0)
    table = np.empty(len(firsts), EXON)
    for field in ("start", "contig", "strand"):
        table[field] = exons[field][firsts]
    table["stop"] = np.maximum.reduceat(exons["stop"], firsts)

    sizes = np.bincount(piece[firsts])
    places = np.arange(len(table))
    mirrored = np.repeat(2 * edges_of(sizes)[:-1] + sizes - 1, sizes) - places
    table = np.take(table, np.where(table["strand"] < 0, mirrored, places))
    overlapping = np.unique(exons["transcript"][(gaps < 0) & (exons["kind"] == lines.EXON)])
    return table, np.bincount(chain_of[firsts], minlength=count), overlapping
