"""The rate at which a library's fragments lie the wrong way, and antisense RNA beyond that rate."""

import math
from dataclasses import dataclass

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.placement.placements import ANTISENSE, SENSE

UNSTRANDED = 0.5
STRAND_CODES = {"SF": SENSE, "SR": ANTISENSE}

_PRIOR_LEAK, _PRIOR_FRAGMENTS = 0.02, 5
_MOST_PER_TRANSCRIPT = 100
"""In the first estimate, so that one transcript that lies backwards cannot set the rate."""
_NEARLY_UNSTRANDED = (0.3, 0.4)
"""Unstranded kits are never exactly even, so over this range the leak is drawn up to a half."""
_ANTISENSE_LOG_ODDS = -5.0
"""The prior, that a transcript has antisense RNA."""
_REFITS = 5
_CLEAR_DIFFERENCE = 0.1
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class StrandRate:
    usual: int
    """The strand that read 1 usually lies on."""
    leak: float
    """The share of fragments that lie the other way, up to UNSTRANDED."""
    counted: Floats
    """The share of each transcript's wrong-way fragments that the leak explains."""

    @property
    def code(self) -> str:
        return "U" if self.leak == UNSTRANDED else list(STRAND_CODES)[self.usual]


def estimate_rate(by_transcript: Ints, totals: Ints, declared: str) -> StrandRate:
    """From the fragments that lie one way only, by strand. `declared` is U, SF, SR or A."""
    seen = np.flatnonzero(by_transcript.any(axis=0))
    counts, counted = by_transcript[:, seen], np.ones(by_transcript.shape[1], np.float32)
    capped = counts @ np.minimum(1, _MOST_PER_TRANSCRIPT / counts.sum(axis=0))
    usual = STRAND_CODES.get(declared, int(capped.argmax()))
    could_be_chance = np.ptp(totals) <= _STANDARD_ERRORS * math.sqrt(totals.sum())
    leak = _leak(capped[usual], capped[1 - usual])
    if declared == "U" or (declared == "A" and could_be_chance) or leak == UNSTRANDED:
        return StrandRate(SENSE, UNSTRANDED, counted)

    right, wrong = counts[usual], counts[1 - usual]
    for _ in range(_REFITS):
        leak = _leak(right.sum(), _leaked(right, wrong, leak).sum())
    counted[seen] = np.where(wrong, _leaked(right, wrong, leak) / np.maximum(wrong, 1), 1)
    return StrandRate(usual, leak, counted)


def _leak(right: float, wrong: float) -> float:
    share = (wrong + _PRIOR_LEAK * _PRIOR_FRAGMENTS) / (right + wrong + _PRIOR_FRAGMENTS)
    low, high = _NEARLY_UNSTRANDED
    return float(np.interp(share, [0, low, high], [0, low, UNSTRANDED]))


def _leaked(right: Ints, wrong: Ints, leak: float) -> Floats:
    """The expected number of each transcript's wrong-way fragments that are its own."""
    total = right + wrong
    evidence = sum(
        count * np.log(np.maximum(count, 1) / (total * rate))
        for count, rate in ((wrong, leak), (right, 1 - leak))
    )
    has_antisense = 1 / (1 + np.exp(-_ANTISENSE_LOG_ODDS - evidence))
    # A library that is hardly stranded cannot show which way a transcript lies.
    has_antisense *= np.interp(leak, [_NEARLY_UNSTRANDED[0], UNSTRANDED], [1, 0])
    return wrong - has_antisense * np.maximum(wrong - right * leak / (1 - leak), 0)


def group_lanes(totals: Ints) -> Ints:
    """A number for each lane, shared unless their strands clearly differ, as two kits' do."""
    sizes = np.maximum(totals.sum(axis=1), 1)
    shares, group_of = totals[:, SENSE] / sizes, np.zeros(len(totals), np.int64)
    largest: list[int] = []
    for lane in np.lexsort((shares, -sizes)).tolist():
        allowed = _CLEAR_DIFFERENCE + _STANDARD_ERRORS * math.sqrt(0.5 / sizes[lane])
        differences = np.append(np.abs(shares[largest] - shares[lane]), allowed)
        group_of[lane] = differences.argmin()
        if group_of[lane] == len(largest):
            largest.append(lane)
    return group_of
