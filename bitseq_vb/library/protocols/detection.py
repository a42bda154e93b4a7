"""Telling the protocol from where reads lie on their transcripts.

Each sign is measured against what sheared fragments would show, and has to be shown by many
transcripts. Without one, the reads are fragments.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, edges_of, runs
from bitseq_vb.library.training import Training
from bitseq_vb.placement.placements import COST_UNIT, SINGLE

_MOST_FRAGMENTS = 50_000
_AS_GOOD = 10 * COST_UNIT
_MOST_PER_TRANSCRIPT = 10
_PRIOR_READS = 15
"""They count against every sign, so that a handful of transcripts cannot show one."""
_AT_AN_END = 30

_LONGEST_FRAGMENTS = 1_000
"""No kit shears to this mean length and then reads each fragment whole."""
_LEAST_WHOLE, _LEAST_ANCHORED, _LEAST_LENGTH_SPREAD = 0.1, 0.25, 0.3
_MOST_STACKED = 0.2
_TAG_ZONE, _TAG_LENGTH, _LEAST_IN_TAG_ZONE = 500, 100, 0.25
_STEEPEST_DECAY = 230
"""Degraded RNA's coverage falls by e over 300 bases or more, and tags' over less than 200."""
_CLOSE, _LEAST_CLOSE = 150, 0.6
"""Two reads of a transcript are this close four times in five for tags, and two for that RNA."""


def detect_protocol(training: Training, transcript_lengths: Ints) -> tuple[str, str]:
    """The protocol, and the reason for it."""
    if not len(training.placements):
        return "fragments", "no read shows otherwise"
    reads = _Reads.sampled(training, transcript_lengths)
    single = np.mean(reads.placements["kind"][reads.first] >> 1 == SINGLE) > 0.8
    if single and (whole := reads.whole_share()) >= _LEAST_WHOLE:
        return "long", f"{whole:.0%} of reads span their transcripts"
    if single and (mean := reads.sizes.mean()) >= _LONGEST_FRAGMENTS:
        return "long", f"reads cover {mean:,.0f} bases of their transcripts"
    if reads.stacked_share() > _MOST_STACKED:
        return "fragments", "reads stack on a few positions, as amplicons do"
    if (near := reads.tag_share()) >= _LEAST_IN_TAG_ZONE:
        return "tags", f"{near:.0%} of reads lie within {_TAG_ZONE} bases of a 3' end"
    lower, median, upper = np.quantile(reads.sizes, [0.25, 0.5, 0.75])
    varied = single and upper - lower >= _LEAST_LENGTH_SPREAD * median
    if varied and (anchored := reads.anchored_share()) >= _LEAST_ANCHORED:
        return "long", f"{anchored:.0%} of reads, of all lengths, stop at a transcript's end"
    return "fragments", "reads lie all along their transcripts"


@dataclass(frozen=True)
class _Reads:
    placements: Records
    """Each fragment's best, and those about as good."""
    first: Ints
    """Where each fragment's placements begin."""
    lengths: Ints
    """Of each placement's transcript."""

    @classmethod
    def sampled(cls, training: Training, transcript_lengths: Ints) -> "_Reads":
        step = len(training.edges) // _MOST_FRAGMENTS + 1
        sizes = np.diff(training.edges)[::step]
        placements = training.placements[runs(training.edges[:-1:step], sizes)]
        first = edges_of(sizes)[:-1]
        best = np.repeat(np.minimum.reduceat(placements["cost"], first), sizes)
        is_good = placements["cost"] <= best + _AS_GOOD
        placements = placements[is_good]
        first = edges_of(is_good)[first]
        return cls(placements, first, transcript_lengths[placements["transcript"]])

    @cached_property
    def sizes(self) -> Ints:
        return self.placements["length"][self.first].astype(np.int64)

    @cached_property
    def gaps(self) -> Ints:
        """From each placement to its transcript's 5' end, and to its 3' end."""
        start = self.placements["start"]
        return np.array([start, self.lengths - start - self.placements["length"]])

    @cached_property
    def weights(self) -> Floats:
        transcripts = self.placements["transcript"][self.first]
        return np.minimum(1, _MOST_PER_TRANSCRIPT / np.bincount(transcripts)[transcripts])

    def least(self, values: Ints) -> Ints:
        """Of each fragment's placements."""
        return np.minimum.reduceat(values, self.first)

    def whole_share(self) -> float:
        """Reads that reach both ends of a transcript."""
        shortest = self.least(self.lengths)
        is_whole = self.least(self.gaps.max(axis=0) - _margin(self.lengths)) <= 0
        # By chance, a fragment is whole in the share of its places that leave little to spare.
        sizes = np.sort(self.sizes)
        totals = edges_of(sizes)

        def places(longest: Ints) -> Ints:
            count = np.searchsorted(sizes, longest, "right")
            return count * (shortest + 1) - totals[count]

        chance = 1 - places(shortest - 2 * _margin(shortest)) / np.maximum(places(shortest), 1)
        return self._beyond_chance(is_whole, chance)

    def anchored_share(self) -> float:
        """Reads that reach the same end of a transcript, as molecules cut short do."""
        chance = np.minimum(1, _AT_AN_END / (self.least(self.gaps.sum(axis=0)) + 1))
        return max(self._beyond_chance(self.least(gap) <= _AT_AN_END, chance) for gap in self.gaps)

    def stacked_share(self) -> float:
        """The chance that two reads of a transcript begin at one base."""
        chosen, gaps = self.placements[self.first], self.gaps[:, self.first]
        outer = np.where(chosen["reverse"], gaps[1], gaps[0])
        places = (chosen["transcript"].astype(np.int64) * 2 + chosen["reverse"] << 32) + outer
        # Tags that are read from the poly(A) site stack too, at annotated sites and at others.
        from_3_end = chosen["reverse"] & (gaps[1] <= _AT_AN_END)
        are_tags = chosen["reverse"] & (from_3_end.mean() >= _LEAST_ANCHORED)
        places, stacks = np.unique(places[~are_tags], return_counts=True)
        others = np.maximum(np.bincount(chosen["transcript"]) - 1, 1)[places >> 33]
        return float((stacks * (stacks - 1) / others).sum() / len(chosen))

    def tag_share(self) -> float:
        """Reads in the last stretch of long transcripts, or 0 if coverage falls off gently."""
        is_single = self.placements["kind"] >> 1 == SINGLE
        beyond_tag = np.maximum(self.placements["length"].astype(np.int64) - _TAG_LENGTH, 0)
        is_long = self.lengths > 2.4 * _TAG_ZONE
        # Each fragment's nearest end, with that transcript's length in the low bits.
        keys = (self.gaps[1] + beyond_tag * is_single << 32) + self.lengths
        nearest = self.least(np.where(is_long, keys, np.iinfo(np.int64).max))
        weights = self.weights * (nearest != np.iinfo(np.int64).max)
        if not weights.any():
            return 0.0
        last, before, far = np.bincount(np.minimum((nearest >> 32) // _TAG_ZONE, 2), weights, 3)
        # Intact RNA and unannotated sites give an even level, which shows beyond the two zones.
        zone = np.average(_TAG_ZONE / (nearest & 0xFFFFFFFF), weights=weights)
        level = far * zone / (1 - 2 * zone)
        is_steep = before - level + _PRIOR_READS < np.exp(-_TAG_ZONE / _STEEPEST_DECAY) * (
            last - level
        )
        # Unannotated sites just beyond the zone blunt the fall, but each transcript keeps a peak.
        is_peaked = self._close_share(nearest >> 32, weights) >= _LEAST_CLOSE
        return float((is_steep or is_peaked) * (last - level) / weights.sum())

    def _close_share(self, distances: Ints, weights: Floats) -> float:
        """The chance that two reads of a transcript lie close together."""
        transcripts = self.placements["transcript"][self.first][weights > 0].astype(np.int64)
        places = (transcripts << 32) + distances[weights > 0]
        lower, upper = np.searchsorted(np.sort(places), [places - _CLOSE, places + _CLOSE + 1])
        others = np.bincount(transcripts)[transcripts] - 1
        weights = weights[weights > 0] * (others > 0)
        close = weights @ ((upper - lower - 1) / np.maximum(others, 1))
        return float(close / (weights.sum() + 3 * _PRIOR_READS))

    def _beyond_chance(self, shown: Ints, chance: Floats) -> float:
        return float(self.weights @ (shown - chance) / (self.weights @ (1 - chance) + _PRIOR_READS))


def _margin(lengths: Ints) -> Ints:
    return np.maximum(lengths // 20, _AT_AN_END)
