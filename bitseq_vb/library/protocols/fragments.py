"""Sheared RNA or cDNA: a transcript yields fragments in proportion to its places for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Records
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.description import describe_bias
from bitseq_vb.library.bias.learning import flat_bias, learn_bias
from bitseq_vb.library.bias.model import Bias
from bitseq_vb.library.layout import Layout
from bitseq_vb.library.lengths import SHORTEST_EFFECTIVE_LENGTH, FragmentLengths
from bitseq_vb.library.open_ends import OpenEnds, learn_open_ends
from bitseq_vb.library.protocol import UNCORRECTED_LENGTH, Protocol, log_likelihoods
from bitseq_vb.library.training import Training
from bitseq_vb.placement.placements import SINGLE
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import USUAL_FRAGMENT_MEAN, USUAL_FRAGMENT_SD, Reading

EM_STEPS = 15
_ASSUMED_PAIRS = 10
"""Lengths that nobody stated count for this many pairs."""


class _Logs(NamedTuple):
    of_length: Floats
    """log f(l), for a pair."""
    of_room: Floats
    """log F(l), for a single read with l bases between its start and a closed end."""
    openness: Floats


@dataclass(frozen=True)
class Fragments(Protocol):
    sequences: Sequences
    lengths: FragmentLengths
    open_ends: OpenEnds
    length_correction: bool = True
    bias: Bias | None = None
    origin: dict[str, Any] | None = None
    """The mean and SD of the lengths as they are reported, and where they came from."""

    def log_weights(self, placements: Records) -> Floats:
        result = self.bias.log_weights(placements) if self.bias else np.zeros(len(placements))
        _add_lengths(placements, self._logs, self.sequences, result)
        return result

    def sequence_bias(self, workers: Workers) -> Callable[[Records], Floats] | None:
        if not self.bias:
            return None
        bias = self.bias.of_sequence()
        centres = np.log(bias.mean_weights(workers))
        return lambda placements: bias.log_weights(placements) - centres[placements["transcript"]]

    def openness(self, transcripts: int) -> Floats:
        """No more than the transcript has places for, which matters if it is very short."""
        when_open = self.lengths.positions(self.sequences.lengths + 2 * self.open_ends.reach)
        return np.minimum(self.open_ends.openness, self.positions / when_open)

    def normalisers(self, used: Bools, workers: Workers) -> Floats:
        """Σ f(length) · bias over all the places in each transcript."""
        return self.positions * (self.bias.mean_weights(workers, exact=used) if self.bias else 1.0)

    def effective_lengths(self, normalisers: Floats, workers: Workers) -> Floats:
        """As reported: with the bias weights scaled so that the median transcript's is 1."""
        if not self.length_correction:
            return np.full(len(normalisers), UNCORRECTED_LENGTH)
        yields = self.bias.yields(workers) if self.bias else 1.0
        floor = np.clip(self.sequences.lengths, 1, SHORTEST_EFFECTIVE_LENGTH)
        return np.maximum(self.positions * yields, floor)

    def fragment_lengths(self) -> Floats:
        return self.lengths.probabilities if self.length_correction else np.zeros(0)

    def describe(self) -> dict[str, Any]:
        if not self.length_correction:
            return {}
        return {
            "length_correction": True,
            "fragment_length": self.origin,
            "open_ends": round(float(self.open_ends.openness.mean()), 4),
            "bias": describe_bias(self.bias) if self.bias else None,
        }

    @cached_property
    def positions(self) -> Floats:
        """The normalisers without bias."""
        if not self.length_correction:
            return np.ones(len(self.sequences.lengths))
        return self.lengths.positions(self.sequences.lengths) + self.open_ends.extra_places

    @cached_property
    def _logs(self) -> _Logs:
        room = self.lengths.cumulative if self.length_correction else np.ones(1)
        with np.errstate(divide="ignore"):
            return _Logs(np.log(self.lengths.probabilities), np.log(room), self.open_ends.openness)


@kernel
def _add_lengths(placements: Records, logs: _Logs, sequences: Sequences, result: Floats) -> None:
    for index, placement in enumerate(placements):
        if placement.kind >> 1 == SINGLE:
            room = sequences.lengths[placement.transcript] - placement.start
            if placement.reverse:
                room = placement.start + placement.length
            log_weight = logs.of_room[min(room, len(logs.of_room) - 1)]
            openness = logs.openness[1 - placement.reverse, placement.transcript]
            if openness and log_weight < -1e-3:
                log_weight = np.log(openness + (1 - openness) * np.exp(log_weight))
        else:
            log_weight = logs.of_length[placement.length]
        result[index] += log_weight


def learn_fragments(
    sample: Sample, layout: Layout, training: Training, reading: Reading, workers: Workers
) -> Fragments:
    sequences = sample.transcriptome.sequences
    model, counts = _learn_lengths(sample, layout, training, reading)
    if not reading.length_correction or not len(training.placements):
        return model
    if training.fragments["overhang"].any():
        counts = training.assign(model, model.positions, counts, steps=4)
        ends = learn_open_ends(training, counts, sequences.lengths, model.lengths, layout.paired)
        model = replace(model, open_ends=ends)
    return _learn_bias(model, layout, training, counts, workers) if reading.bias else model


def _learn_lengths(
    sample: Sample, layout: Layout, training: Training, reading: Reading
) -> tuple[Fragments, Floats]:
    """Pairs show their own lengths. Single reads have those stated, or else lean on the pairs'."""
    sequences, tally = sample.transcriptome.sequences, sample.tally
    # A fragment is no shorter than its read, which matters for merged mates.
    read_length = round(tally["single_bases"] / max(layout.single_reads, 1), 2)
    mean = reading.fragment_mean or max(USUAL_FRAGMENT_MEAN, float(read_length))
    sd = USUAL_FRAGMENT_SD if reading.fragment_sd is None else reading.fragment_sd
    given = FragmentLengths.normal(mean, sd)
    origin = {"mean": mean, "sd": sd, "learned": False, "stated": reading.states_lengths}
    closed, counts = OpenEnds.closed(len(sequences.lengths)), np.ones(len(sequences.lengths))
    model = Fragments(sequences, given, closed, reading.length_correction, origin=origin)

    # Start from each fragment's shortest placement, as introns only ever lengthen one.
    observed = training.pair_lengths(shortest=True) if layout.pairs else np.zeros(0)
    if not observed.any():
        return model, counts
    given_share = (layout.single_reads - tally["orphans"]) / (layout.single_reads + layout.pairs)
    if not reading.states_lengths:
        given_share *= _ASSUMED_PAIRS / (_ASSUMED_PAIRS + layout.pairs)

    def with_lengths(of_pairs: FragmentLengths) -> Fragments:
        mixed = given_share * given.probabilities + (1 - given_share) * of_pairs.probabilities
        return replace(model, lengths=FragmentLengths(mixed))

    model = with_lengths(FragmentLengths.smoothed(observed))
    for _ in range(2):
        counts = training.assign(model, model.positions, counts, steps=4)
        exposure = model.lengths.exposure(counts, sequences.lengths)
        model = with_lengths(FragmentLengths.smoothed(training.pair_lengths(), exposure))
    shown = {"mean": round(model.lengths.mean, 2), "sd": round(model.lengths.sd, 2)}
    return replace(model, origin=origin | shown | {"learned": bool(given_share < 0.5)}), counts


def _learn_bias(
    unbiased: Fragments, layout: Layout, training: Training, counts: Floats, workers: Workers
) -> Fragments:
    sizes = unbiased.sequences.lengths
    closed_shares = unbiased.open_ends.closed_shares(training.placements, sizes, unbiased.lengths)

    def assign(counts: Floats, mean_weights: Floats | float) -> Floats:
        counts = training.iterate(unbiased.positions * mean_weights, counts, EM_STEPS)
        training.posterior *= closed_shares
        return counts

    logs = log_likelihoods(unbiased, training.placements)
    flat = flat_bias(layout.paired, unbiased.lengths, unbiased.sequences)
    return replace(unbiased, bias=learn_bias(flat, training, logs, assign, counts, workers))
