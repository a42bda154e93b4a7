"""Learning the library model from the sample itself."""

from dataclasses import replace

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.library.bias.cells import NO_BIAS
from bitseq_vb.library.bias.dispersion import Assigned
from bitseq_vb.library.bias.fitting import BiasFitter
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.long_reads import EndGaps
from bitseq_vb.library.model import Library
from bitseq_vb.library.strand import LibraryType
from bitseq_vb.library.training import Training
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading

LONG_READ = 400
"""Single reads that average this many bases are taken to be whole molecules, not fragments."""
PLACEMENTS_FOR_LENGTHS = 600_000
PLACEMENTS_FOR_BIAS = 3_000_000
MOST_BIAS_ROUNDS = 8
MOMENTUM = 0.8
SETTLED = 0.01
"""Rounds stop when less than this share of the fragments moves between transcripts."""
EM_STEPS = 15
END_GAP_ROUNDS = 3
TRAINING_QUANTILES = 4
_FEWEST_PAIRS = 20
"""Fewer pairs than this, among single reads, do not set the fragment lengths."""


def has_long_reads(sample: Sample, kind: LibraryType) -> bool:
    single_reads = kind.single_reads + kind.wrong_strand
    return not kind.paired and bool(sample.tally["single_bases"] >= LONG_READ * single_reads)


def shows_lengths(kind: LibraryType) -> bool:
    return kind.paired or kind.pairs >= _FEWEST_PAIRS


def learn_library(sample: Sample, kind: LibraryType, reading: Reading, workers: Workers) -> Library:
    library = Library(
        sample.transcriptome.sequences,
        kind,
        FragmentLengths.normal(reading.fragment_mean, reading.fragment_sd),
        reading.length_correction,
    )
    if has_long_reads(sample, kind):
        training = Training(sample.spool, kind.kinds, PLACEMENTS_FOR_LENGTHS, workers)
        return _learn_end_gaps(replace(library, length_correction=False), training)
    with_bias = reading.bias and library.length_correction
    if not with_bias and not shows_lengths(kind):
        return library

    most = PLACEMENTS_FOR_BIAS if with_bias else PLACEMENTS_FOR_LENGTHS
    training = Training(sample.spool, kind.kinds, most, workers)
    counts: Floats = np.ones(len(library.sequences.lengths))
    if shows_lengths(kind):
        library, counts = _learn_lengths(library, training, counts)
    return _learn_bias(library, training, counts, workers) if with_bias else library


def _learn_lengths(library: Library, training: Training, counts: Floats) -> tuple[Library, Floats]:
    # Start from each fragment's shortest placement, as introns only ever lengthen one.
    observed = training.pair_lengths(shortest=True)
    if not observed.any():
        return library, counts
    library = replace(library, lengths=FragmentLengths.smoothed(observed))
    for _ in range(2):
        counts = training.assign(library, library.positions, counts, steps=4)
        observed = training.pair_lengths()
        exposure = library.lengths.exposure(counts, library.sequences.lengths)
        library = replace(library, lengths=FragmentLengths.smoothed(observed, exposure))
    return library, counts


def _learn_end_gaps(library: Library, training: Training) -> Library:
    gaps, lengths = EndGaps.vague(), library.sequences.lengths
    counts: Floats = np.ones(len(lengths))
    for _ in range(END_GAP_ROUNDS if len(training.placements) else 0):
        library = replace(library, end_gaps=gaps)
        counts = training.assign(library, library.positions, counts, steps=4)
        gaps = gaps.refitted(training.placements, training.posterior, counts, lengths)
    return replace(library, end_gaps=gaps)


def _learn_bias(unbiased: Library, training: Training, counts: Floats, workers: Workers) -> Library:
    """Alternate between assigning the fragments and refitting the tables."""
    if not len(training.placements):
        return unbiased
    flat = NO_BIAS._replace(
        paired=unbiased.kind.paired,
        usual_length=max(1, round(unbiased.lengths.mean)),
        forward_share=1 - float(training.placements["reverse"].mean()),
    )
    fitter = BiasFitter(flat, unbiased.lengths, unbiased.sequences, workers)
    library = unbiased
    for number in range(MOST_BIAS_ROUNDS):
        # The lengths of transcripts with only a fragment or two can hardly move any.
        normalisers = library.normalisers(TRAINING_QUANTILES * (counts >= 2), workers)
        earlier_counts, counts = counts, training.assign(library, normalisers, counts, EM_STEPS)
        earlier = fitter.bias.log_weights
        assigned = Assigned(training.edges, training.placements, training.posterior)
        if not fitter.refit(assigned, counts):
            return unbiased
        moved = np.abs(counts - earlier_counts).sum() / (2 * counts.sum())
        if number and moved < SETTLED:
            break
        # Short isoforms soak up a 3' bias and give it back slowly, so look ahead.
        latest = fitter.bias.log_weights
        ahead = latest + MOMENTUM * (latest - earlier) if number else latest
        library = replace(library, bias=fitter.bias._replace(log_weights=ahead))
    return replace(library, bias=fitter.bias)
