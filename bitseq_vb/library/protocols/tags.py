"""3' tags, as QuantSeq makes: one read for each molecule, some way before its poly(A) site.

That distance tells an isoform from a longer one that contains it. Its distribution has a heavy
tail, for sites that the annotation lacks.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.library.lengths import LENGTHS
from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.protocols.distances import heavy_tail, smoothed_distances
from bitseq_vb.library.training import Training
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.runtime.workers import Workers

_ROUNDS = 4
_START, _TAIL = heavy_tail(150), heavy_tail(1_000)
_LEAST_TAIL, _TAIL_READS = 0.05, 20
_MOST_PER_TRANSCRIPT = 200
"""So that one abundant transcript's unannotated site is not learned as the library's habit."""


@dataclass(frozen=True)
class Tags(Protocol):
    lengths: Ints
    """Of the transcripts."""
    distances: Floats
    """The probability of each distance from the 3' end."""

    def log_weights(self, placements: Records) -> Floats:
        return np.log(self.distances[self.distances_of(placements)])

    def normalisers(self, used: Bools, workers: Workers) -> Floats:
        return self.room

    def describe(self) -> dict[str, Any]:
        quartiles = np.searchsorted(np.cumsum(self.distances), [0.25, 0.5, 0.75])
        return {"tag_distances": quartiles.tolist()}

    @property
    def room(self) -> Floats:
        """The probability that a tag falls within each transcript."""
        return np.cumsum(self.distances)[np.minimum(self.lengths, LENGTHS[-1])]

    def distances_of(self, placements: Records) -> Ints:
        """From the edge at which sequencing began, which trimming does not move."""
        shows_right_edge = placements["reverse"] | (placements["kind"] >> 1 != SINGLE)
        edges = placements["start"] + placements["length"] * shows_right_edge
        return np.clip(self.lengths[placements["transcript"]] - edges, 0, LENGTHS[-1])


def learn_tags(lengths: Ints, training: Training) -> Tags:
    tags, counts = Tags(lengths, _START), np.ones(len(lengths))
    distances, reach = tags.distances_of(training.placements), np.minimum(lengths, LENGTHS[-1])
    for _ in range(_ROUNDS if len(distances) else 0):
        counts = training.assign(tags, tags.room, counts, steps=8)
        weights = _MOST_PER_TRANSCRIPT / np.maximum(counts, _MOST_PER_TRANSCRIPT)
        shares = training.posterior * weights[training.transcripts]
        rates = np.bincount(reach, weights * counts / tags.room, len(LENGTHS))
        learned = smoothed_distances(
            np.bincount(distances, shares, len(LENGTHS)),
            np.cumsum(rates[::-1])[::-1],
            _TAIL,
            max(_LEAST_TAIL, _TAIL_READS / (_TAIL_READS + shares.sum())),
        )
        tags = replace(tags, distances=learned)
    return tags
