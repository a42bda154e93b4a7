"""Transcripts that were cut from longer RNAs, as the genes of an operon are.

Fragments run past such an end, so the transcript has more places for them than its length shows.
An end's openness is the share of those fragments that are seen, of what a wholly open end yields.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.training import Training
from bitseq_vb.placement.overhangs import END_SLACK, SHORTEST_OVERHANG
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.placement.scoring import RANDOM_BASE

_ADAPTERS = ("AGATCGGAAGAG", "CTGTCTCTTATA", "TGGAATTCTCGG")
"""How TruSeq's, Nextera's and the small RNA adapter begin."""
_SHARED_BY_ENDS, _SHARED_BY_SHARE = 4, 0.05
"""Bases that follow this many ends, and this share of them, are an adapter of another kit."""
_PRIOR_READS = 5
_MOST_PER_END = 50


class OpenEnds(NamedTuple):
    openness: Floats
    """From 0 to 1, of each transcript's 5' end and of its 3' end."""
    extra_places: Floats

    @classmethod
    def closed(cls, transcripts: int) -> "OpenEnds":
        return cls(np.zeros((2, transcripts), np.float32), np.zeros(transcripts))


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
    bases_read = training.fragments["noise_cost"].mean() / RANDOM_BASE / (1 + paired)
    when_open = np.maximum(sizes + 2 * reach - bases_read + 1, 1)
    if paired:
        both_mates = lengths.positions(sizes + 2 * reach)
        orphans_kept = min(1, weights[is_orphan].sum() / total)
        when_open = both_mates + 2 * orphans_kept * np.maximum(when_open - both_mates, 0)

    observed = np.bincount(ends, weights * ~is_orphan, 2 * len(sizes)).reshape(2, -1)
    expected = counts * np.minimum(1, (reach - SHORTEST_OVERHANG + 1) / when_open)
    capped = _MOST_PER_END / np.maximum(expected, _MOST_PER_END)
    usual = np.minimum(observed, 2 * expected) @ capped / (expected @ capped)
    openness = np.minimum((observed + _PRIOR_READS * usual[:, None]) / (expected + _PRIOR_READS), 1)
    extra = openness.mean(axis=0) * np.maximum(when_open - lengths.positions(sizes), 0)
    return OpenEnds(openness.astype(np.float32), extra)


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
