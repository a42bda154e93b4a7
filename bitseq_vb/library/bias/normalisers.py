"""The mean bias weight of a transcript, over every start.

Sampling the starts will not do: a small error in the ratio of two isoforms' lengths, multiplied by
thousands of reads, outweighs the evidence that tells them apart.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.cells import (
    DISTANCE_BINS,
    DISTANCE_EDGES,
    FROM_3,
    FROM_5,
    GC,
    HEXAMER_OFFSETS,
    HEXAMERS,
    LEFT,
    OFF_THE_END,
    OUTER,
    RELATIVE,
    RIGHT,
    TABLE_EDGES,
    TABLES_PER_END,
    TWO_BITS,
    Bias,
    distance_bin,
    gc_bin,
    gc_scale,
    is_gc,
    log_slope,
    relative_bin,
)
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, summing_kernel
from bitseq_vb.runtime.workers import Workers

_BASES_PER_JOB = 1 << 20
_MARGIN = 12
"""Hexamers begin up to this far outside the transcript."""


class _Model(NamedTuple):
    bias: Bias
    weights: Floats
    """The exponentials of its log weights."""
    cumulative: Floats
    """Of the fragment lengths."""


class _Profile(NamedTuple):
    """Scratch space for one transcript."""

    hexamers: Ints
    gc_before: Ints
    ends: Floats
    """The weight of a left and of a right fragment end at each edge between bases."""


def mean_weights(
    bias: Bias,
    lengths: FragmentLengths,
    sequences: Sequences,
    transcripts: Ints,
    quantiles: Ints,
    workers: Workers,
) -> Floats:
    """One for each of `transcripts`, which must have sequences."""
    model = _Model(bias, np.exp(bias.log_weights), lengths.cumulative)
    means = np.empty(len(transcripts))

    def work(job: slice) -> None:
        size = sequences.lengths[transcripts[job]].max(initial=0) + 1
        profile = _Profile(
            np.empty(size + 2 * _MARGIN, np.uint16),
            np.empty(size, np.int32),
            np.empty((2, size), np.float32),
        )
        _average(model, quantiles, sequences, transcripts[job], profile, means[job])

    job_of = np.cumsum(sequences.lengths[transcripts]) // _BASES_PER_JOB
    cuts = [0, *(np.flatnonzero(np.diff(job_of)) + 1).tolist(), len(transcripts)]
    workers.run(work, map(slice, cuts[:-1], cuts[1:]))
    return means


@summing_kernel
def _average(
    model: _Model,
    quantiles: Ints,
    sequences: Sequences,
    transcripts: Ints,
    profile: _Profile,
    means: Floats,
) -> None:
    bias, weights, cumulative = model
    gc_weights = weights[TABLE_EDGES[GC] :]
    for index, transcript in enumerate(transcripts):
        length = sequences.lengths[transcript]
        _read_bases(sequences, transcript, profile)
        for end in (LEFT, RIGHT):
            slope = bias.slopes[transcript] * (end == LEFT or not bias.paired)
            _weigh_end(weights, slope, end, length, profile)
        if bias.paired:
            means[index] = _over_pairs(
                gc_weights, cumulative, quantiles[transcript], length, profile
            )
        else:
            means[index] = _over_single_reads(gc_weights, cumulative, bias, length, profile)


@inlined
def _read_bases(sequences: Sequences, transcript: int, profile: _Profile) -> None:
    packed, length = (
        sequences.packed[sequences.starts[transcript] >> 1 :],
        sequences.lengths[transcript],
    )
    ending_at, gc_up_to = profile.hexamers[_MARGIN - 5 :], profile.gc_before[1:]
    profile.gc_before[0] = code = strong = 0
    for at in range(length):
        base = widen(packed[at >> 1]) >> 4 - 4 * (at & 1) & 15
        code = (code << 2 | TWO_BITS[base]) & (HEXAMERS - 1)
        strong += is_gc(base)
        ending_at[at], gc_up_to[at] = code, strong
    for at in range(_MARGIN):
        profile.hexamers[at] = OFF_THE_END
    for at in range(_MARGIN + max(length - 5, 0), length + 2 * _MARGIN):
        profile.hexamers[at] = OFF_THE_END


@inlined
def _weigh_end(weights: Floats, slope: float, end: int, length: int, profile: _Profile) -> None:
    edges, row = TABLE_EDGES[end * TABLES_PER_END :], profile.ends[end]
    outer, core, inner = (
        weights[edges[OUTER] :],
        weights[edges[OUTER + 1] :],
        weights[edges[OUTER + 2] :],
    )
    start = 0
    while start <= length:  # Over stretches in which the position tables stay the same.
        from_5, from_3 = distance_bin(start), distance_bin(length - start)
        relative = relative_bin(start, length)
        stop = length - DISTANCE_EDGES[from_3] + 1
        if from_5 < DISTANCE_BINS - 1:
            stop = min(stop, DISTANCE_EDGES[from_5 + 1])
        while relative_bin(stop - 1, length) != relative:
            stop -= 1
        position = weights[edges[FROM_5] + from_5] * weights[edges[FROM_3] + from_3]
        position *= weights[edges[RELATIVE] + relative]
        if slope:
            position *= np.float32(np.exp(log_slope(slope, relative)))
        outers = profile.hexamers[_MARGIN + start + HEXAMER_OFFSETS[end, 0] :]
        cores = profile.hexamers[_MARGIN + start + HEXAMER_OFFSETS[end, 1] :]
        inners = profile.hexamers[_MARGIN + start + HEXAMER_OFFSETS[end, 2] :]
        stretch = row[start:stop]
        for at in range(len(stretch)):
            stretch[at] = position * outer[outers[at]] * core[cores[at]] * inner[inners[at]]
        start = stop


@inlined
def _over_pairs(
    gc_weights: Floats, cumulative: Floats, quantiles: int, length: int, profile: _Profile
) -> float:
    """The mean over all starts, at evenly spaced quantiles of the lengths that fit."""
    longest = min(length, len(cumulative) - 1)
    total, starts = 0.0, 0
    for quantile in range(quantiles):
        size = length_at(cumulative, longest, (quantile + 0.5) / quantiles)
        left, right = profile.ends[LEFT], profile.ends[RIGHT][size:]
        gc_before, gc_through, scale = profile.gc_before, profile.gc_before[size:], gc_scale(size)
        subtotal = np.float32(0)
        for at in range(length - size + 1):
            gc = gc_bin(np.int32(gc_through[at] - gc_before[at]), scale)
            subtotal += left[at] * right[at] * gc_weights[gc]
        total, starts = total + float(subtotal), starts + length - size + 1
    return total / starts


@inlined
def _over_single_reads(
    gc_weights: Floats, cumulative: Floats, bias: Bias, length: int, profile: _Profile
) -> float:
    """The mean over all read starts, each as likely as a fragment is to fit beyond it."""
    total = starts = 0.0
    gc_before = profile.gc_before
    for room in range(1, length + 1):
        size, fits = min(room, bias.usual_length), cumulative[min(room, len(cumulative) - 1)]
        start, scale = length - room, gc_scale(size)
        forward = gc_weights[gc_bin(gc_before[start + size] - gc_before[start], scale)]
        reverse = gc_weights[gc_bin(gc_before[room] - gc_before[room - size], scale)]
        total += fits * bias.forward_share * forward * profile.ends[LEFT, start]
        total += fits * (1 - bias.forward_share) * reverse * profile.ends[RIGHT, room]
        starts += fits
    return total / starts


@inlined
def length_at(cumulative: Floats, longest: int, quantile: float) -> int:
    """A quantile of the fragment lengths up to `longest`."""
    wanted, low, high = quantile * cumulative[longest], 1, longest
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] < wanted else (low, middle)
    return low
