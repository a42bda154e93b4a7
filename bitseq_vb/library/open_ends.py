"""Transcripts that were cut from longer RNAs, as the genes of an operon are.

Fragments run past such an end, so the transcript has more places for them than its length shows.
An end's openness is the share of those fragments that are seen, of what a wholly open end yields.

A single read that begins beyond an end shows only that the RNA has that many more bases, as a short
UTR would. One that runs out through an end shows that the rest of a fragment fits there too. So
each end has an openness for reads of either direction.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.training import Training
from bitseq_vb.placement.overhangs import END_SLACK, SHORTEST_OVERHANG
from bitseq_vb.placement.placements import LONGEST_FRAGMENT, SINGLE
from bitseq_vb.placement.scoring import RANDOM_BASE

_ADAPTERS = ("AGATCGGAAGAG", "CTGTCTCTTATA", "TGGAATTCTCGG")
"""How TruSeq's, Nextera's and the small RNA adapter begin."""
_SHARED_BY_ENDS, _SHARED_BY_SHARE = 4, 0.05
"""Bases that follow this many ends, and this share of them, are an adapter of another kit."""
_LEVELS = np.array([0, 0.1, 0.25, 0.5, 0.75, 1])
"""The values of openness over which the sample's prior is learned."""
_STRAY_SHARE = 0.005
"""Of an open end's overhangs, those that a closed end shows through errors."""
_MOST_PER_END, _LEAST_EXPECTED, _MOST_ENDS_FOR_PRIOR = 30, 0.05, 2_000
_ROUNDS, _PRIOR_STEPS = 3, 20
_UNNOTICED = SHORTEST_OVERHANG - 1


class OpenEnds(NamedTuple):
    openness: Floats
    """From 0 to 1, of each transcript's 5' end and of its 3' end."""
    extra_places: Floats
    reach: int = 0
    """The longest overhang."""

    @classmethod
    def closed(cls, transcripts: int) -> "OpenEnds":
        return cls(np.zeros((2, transcripts), np.float32), np.zeros(transcripts))

    def closed_shares(self, placements: Records, sizes: Ints, lengths: FragmentLengths) -> Floats:
        """The share of the fragments like each that its transcript would yield with closed ends.

        The rest would pass for a bias towards the ends.
        """
        shares = np.ones(len(placements), np.float32)
        if not self.reach:
            return shares
        is_pair, transcripts = placements["kind"] >> 1 != SINGLE, placements["transcript"]
        before = placements["start"]
        after = sizes[transcripts] - before - placements["length"]
        for end, gaps in enumerate((before, after)):
            begins_here = is_pair | (placements["reverse"] == end)
            # Every fragment that begins beyond an end is clipped to begin at its last base.
            clipped = np.flatnonzero(begins_here & (gaps == 0))
            # Squared, as a faint openness is mostly the prior's, and real bias peaks there too.
            shares[clipped] /= 1 + self.reach * self.openness[end, transcripts[clipped]] ** 2
            facing = np.flatnonzero(~begins_here)
            room = np.minimum(gaps[facing] + placements["length"][facing], LONGEST_FRAGMENT)
            fits, openness = lengths.cumulative[room], self.openness[end, transcripts[facing]]
            shares[facing] *= fits / (openness + (1 - openness) * fits)
        return shares


def learn_open_ends(
    training: Training, counts: Floats, sizes: Ints, lengths: FragmentLengths, paired: bool
) -> OpenEnds:
    """From the training fragments' posterior and `counts`. `sizes` are the transcripts' lengths."""
    overhangs = np.repeat(training.fragments["overhang"], np.diff(training.edges))
    chosen = np.flatnonzero(overhangs)
    placements, at_3 = training.placements[chosen], overhangs[chosen] > 0
    stops = placements["start"] + placements["length"]
    gaps = np.where(at_3, sizes[placements["transcript"]] - stops, placements["start"])
    ends = placements["transcript"] + len(sizes) * at_3
    fragments = np.searchsorted(training.edges, chosen, "right") - 1
    bases = training.fragments["overhang_bases"][fragments].astype(np.int64)
    weights = training.posterior[chosen] * (gaps <= END_SLACK)
    is_first = chosen == training.edges[fragments]
    weights = weights * _is_transcribed(bases, ends, is_first)
    is_orphan = paired & (placements["kind"] >> 1 == SINGLE)
    if not (total := weights[~is_orphan].sum()):
        return OpenEnds.closed(len(sizes))

    # Overhangs are spread evenly up to the longest that the aligner accepts.
    reach = round(2 * np.average(np.abs(overhangs[chosen]), weights=weights)) - SHORTEST_OVERHANG
    firsts = training.placements[training.edges[:-1]]
    reads = np.where(firsts["kind"] >> 1 == SINGLE, 1, 2)
    read_length = np.mean(training.fragments["noise_cost"] / reads) / RANDOM_BASE
    places = _Places(sizes, lengths, reach, read_length)
    if paired:
        observed = np.bincount(ends, weights, 2 * len(sizes)).reshape(2, -1)
        orphans_kept = min(1, weights[is_orphan].sum() / total)
        openness, positions = _learn_from_pairs(places, counts, observed, orphans_kept)
    else:
        rows = ends + 2 * len(sizes) * (placements["reverse"] != at_3)
        begun, run_out = np.bincount(rows, weights, 4 * len(sizes)).reshape(2, 2, -1)
        reverse = np.average(training.placements["reverse"], weights=training.posterior)
        openness, positions = _learn_from_reads(places, counts, begun, run_out, reverse)
    extra_places = np.maximum(positions - lengths.positions(sizes), 0)
    return OpenEnds(openness.astype(np.float32), extra_places, reach)


@dataclass(frozen=True)
class _Places:
    """How many places each transcript has, with `beyond` more bases in which a read may lie.

    Arrays of two rows are for the 5' end and the 3' end, or for the reads that begin towards it.
    """

    sizes: Ints
    lengths: FragmentLengths
    reach: int
    """The longest overhang."""
    read_length: float

    def for_fragments(self, beyond: Floats) -> Floats:
        return self.lengths.positions(self.sizes + np.rint(beyond).astype(np.int64))

    def for_reads(self, behind: Floats | int, ahead: Floats, runs_out: Floats) -> Floats:
        """Where a read can run out through the end ahead, no fragment length is subtracted."""
        starts = np.maximum(self.sizes + behind + self.reach - self.read_length + 1, 1)
        return runs_out * starts + (1 - runs_out) * self.for_fragments(behind + ahead)


def _learn_from_pairs(
    places: _Places, counts: Floats, observed: Floats, orphans_kept: float
) -> tuple[Floats, Floats]:
    """Each end's openness, and each transcript's places."""

    def positions(openness: Floats) -> Floats:
        beyond = places.reach * openness
        pairs = places.for_fragments(beyond.sum(axis=0))
        mates = places.for_reads(beyond, beyond[::-1], openness[::-1])
        return pairs + orphans_kept * np.maximum(mates - pairs, 0).sum(axis=0)

    openness = np.ones_like(observed)
    for _ in range(_ROUNDS):
        # A pair that hangs over both ends is noted at only one, so neither can expect it.
        other = _UNNOTICED * openness[::-1]
        longest, shortest = (places.for_fragments(other + n) for n in (places.reach, _UNNOTICED))
        of_pairs, of_mates = longest - shortest, 2 * (places.reach - _UNNOTICED)
        overhanging = of_pairs + orphans_kept * (of_mates - of_pairs)
        openness = _shrunk(observed, overhanging * counts / np.maximum(positions(openness), 1))
    return openness, positions(openness)


def _learn_from_reads(
    places: _Places, counts: Floats, begun: Floats, run_out: Floats, reverse_share: float
) -> tuple[Floats, Floats]:
    """The same, from the single reads that begin beyond each end, and those that run out of it."""
    shares = np.array([[1 - reverse_share], [reverse_share]])
    begins = runs_out = np.ones_like(begun)

    def of_each_strand(behind: Floats | int) -> Floats:
        return shares * places.for_reads(behind, places.reach * begins[::-1], runs_out[::-1])

    for _ in range(_ROUNDS):
        rates = counts / np.maximum(of_each_strand(places.reach * begins).sum(axis=0), 1)
        begins = _shrunk(begun, rates * (of_each_strand(places.reach) - of_each_strand(_UNNOTICED)))
        runs_out = _shrunk(run_out, rates * shares[::-1] * (places.reach - _UNNOTICED))
    openness = shares * begins + shares[::-1] * runs_out
    return openness, of_each_strand(places.reach * begins).sum(axis=0)


def _shrunk(observed: Floats, expected: Floats) -> Floats:
    """The posterior mean of each end's openness, given the overhangs `expected` if it were 1.

    The prior is learned by EM. Most ends are quite open or quite closed, and shrinking them towards
    their mean would give a short closed gene several times its true places.
    """
    openness = np.zeros_like(observed)
    for own, seen, most in zip(openness, observed, expected, strict=True):
        known = np.flatnonzero(most > _LEAST_EXPECTED)
        scale = np.minimum(1, _MOST_PER_END / most[known])
        rates = _LEVELS[:, None] + _STRAY_SHARE
        logs = scale * (seen[known] * np.log(rates) - most[known] * rates)
        likelihoods = np.exp(np.maximum(logs - logs.max(axis=0), -100))
        some = likelihoods[:, :: len(known) // _MOST_ENDS_FOR_PRIOR + 1]
        prior = np.ones(len(_LEVELS))
        for _ in range(_PRIOR_STEPS):
            # One end is taken to be closed, which settles a sample that shows nothing.
            prior = prior * (some / (prior @ some)).sum(axis=1) + np.where(_LEVELS, 0.01, 1)
        own[:] = prior @ _LEVELS / prior.sum()
        own[known] = (prior * _LEVELS) @ likelihoods / (prior @ likelihoods)
    return openness


def _is_transcribed(bases: Ints, ends: Ints, is_first: Bools) -> Floats:
    """How far each overhang is more of the RNA, and not a tail, an adapter or a UMI."""
    letters = bases[:, None] >> 2 * np.arange(SHORTEST_OVERHANG) & 3
    is_tail = (letters[:, :, None] == np.arange(4)).sum(axis=1).max(axis=1, initial=0) >= 6
    # Each fragment once, as isoforms that share an end also share what follows it.
    found, reads = np.unique((ends << 16 | bases)[is_first & ~is_tail], return_counts=True)
    words, ends_with_word = np.unique(found & 0xFFFF, return_counts=True)
    _, end_of = np.unique(found >> 16, return_inverse=True)
    at_end = np.bincount(end_of, reads)
    shared = words[ends_with_word >= max(_SHARED_BY_ENDS, _SHARED_BY_SHARE * len(at_end))]
    # Reads past one end agree on what follows it, but for errors. UMIs do not.
    agreement = (reads @ (reads - 1) + 1) / (at_end @ (at_end - 1) + 1)
    is_foreign = is_tail | np.isin(bases, [*shared, *_adapter_words()])
    return ~is_foreign * min(1.0, 2 * agreement)


def _adapter_words() -> list[int]:
    starts = range(END_SLACK + 1)
    words = [adapter[at : at + SHORTEST_OVERHANG] for adapter in _ADAPTERS for at in starts]
    forward = (word.translate(str.maketrans("ACGT", "0123")) for word in words)
    reverse = (word[::-1].translate(str.maketrans("ACGT", "3210")) for word in words)
    return [int(digits, 4) for digits in (*forward, *reverse)]
