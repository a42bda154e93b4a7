"""Long reads: one for each molecule, whatever its length.

A read's weight is the chance of its two ends. They are what tells an isoform from a longer one that
contains it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, Records
from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.read_ends import End, EndFitter, classes_of, multiply_by_chances
from bitseq_vb.library.training import Training
from bitseq_vb.placement.placements import COST_UNIT
from bitseq_vb.runtime.workers import Workers

_ROUNDS, _EM_STEPS = 3, 8
_MOST_LEAD, _USUAL_LEAD = 6.0, 1.0
"""In nats. Noise gives a read's bases some lead on a wrong isoform, but not every read's."""


@dataclass(frozen=True)
class LongReads(Protocol):
    lengths: Ints
    """Of the transcripts, and then of the novel isoforms."""
    ends: list[End]

    def log_weights(self, placements: Records) -> Floats:
        chances = np.ones(len(placements))
        for end in self.ends:
            multiply_by_chances(end, placements, self.lengths, self._classes, chances)
        return np.log(chances, out=chances)

    def background_log_weights(self, placements: Records) -> Floats:
        """Unspliced molecules are of any length: even in its logarithm, over a hundredfold."""
        return -np.log(np.log(100) * np.maximum(placements["length"], 100), dtype=np.float64)

    def normalisers(self, used: Bools, workers: Workers) -> Floats:
        return np.ones(len(self.lengths))

    @cached_property
    def _classes(self) -> Ints:
        return classes_of(self.lengths)


def learn_long_reads(lengths: Ints, training: Training) -> LongReads:
    """Sites are learned last and once, as a site that drew reads in would draw in more."""
    model = LongReads(lengths, [End.vague(side, len(lengths)) for side in range(2)])
    if not len(training.placements):
        return model
    fitters = [EndFitter(side, training.placements, lengths) for side in range(2)]
    counts = normalisers = np.ones(len(lengths))
    for _ in range(_ROUNDS):
        counts = training.assign(model, normalisers, counts, _EM_STEPS)
        ends = [fitter.without_sites(training.posterior, counts) for fitter in fitters]
        model = replace(model, ends=ends)
    by_bases, leads = _by_bases_alone(training)
    ends = [
        fitter.with_sites(end, training.posterior, by_bases, leads)
        for fitter, end in zip(fitters, model.ends, strict=True)
    ]
    return replace(model, ends=ends)


def _by_bases_alone(training: Training) -> tuple[Floats, Floats]:
    """Each placement's share of its read, and its evidence against the read's present assignment.

    That is a log ratio of likelihoods, for half of such reads being the placement's, or none.
    """
    starts, sizes = training.edges[:-1], np.diff(training.edges)
    costs = training.placements["cost"] / COST_UNIT
    costs -= np.repeat(np.minimum.reduceat(costs, starts), sizes)
    likelihoods = np.exp(-costs)
    shares = likelihoods / np.repeat(np.add.reduceat(likelihoods, starts), sizes)
    leads = np.repeat(np.add.reduceat(training.posterior * costs, starts), sizes) - costs
    return shares, np.log((1 + np.exp(np.minimum(leads, _MOST_LEAD))) / 2) - _USUAL_LEAD
