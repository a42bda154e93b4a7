"""The mean bias weight of a transcript, over every start and every fragment length.

Sampling the starts will not do: a small error in the ratio of two isoforms' lengths, multiplied by
thousands of reads, outweighs the evidence that tells them apart. A fragment's weight is a product
of its two ends, so the sum is a convolution with the fragment lengths. Those are smooth, which
lets the ends' weights be added up in short blocks first.
"""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.formats.bases import Sequences
from bitseq_vb.library.bias.features import (
    FOUR_BITS,
    HEXAMER_OFFSETS,
    HEXAMERS,
    LEFT,
    NEAR_END,
    OFF_THE_END,
    RIGHT,
    Weights,
    along,
    gc_bin,
    is_gc,
    position_cells,
    product,
    sequence_cells,
)
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.runtime.bits import widen
from bitseq_vb.runtime.jit import inlined, summing_kernel
from bitseq_vb.runtime.workers import Workers

POWERS = 5

_BASES_PER_JOB = 1 << 19
_FLAT = 2
_MARGIN = 12
"""Hexamers begin up to this far outside the transcript."""
WIDEST_BLOCK = 16
_FEWEST_BLOCKS = 32
"""Short transcripts get narrower blocks, as they hold only the steep tail of the lengths."""


class _Profile(NamedTuple):
    """Scratch space for one transcript."""

    hexamers: Ints
    gc_before: Ints
    gc_bins: Ints
    """Of the window that ends at each edge between bases, and on past the transcript's end."""
    by_edge: Floats
    by_block: Floats
    """The summed weights of left ends, of right ends, and of ends without bias."""
    partners: Floats
    """The summed weight of the other ends that an end in each block can have."""


def weighted_moments(
    weights: Weights,
    lengths: FragmentLengths,
    sequences: Sequences,
    transcripts: Ints,
    workers: Workers,
) -> Floats:
    """The mean of a fragment's weight times each power of its `along`. Power 0 is the mean weight.

    There is a row for each of `transcripts`, which must have sequences.
    """
    spans, means = block_spans(lengths), np.zeros((len(transcripts), POWERS))

    def work(job: slice) -> None:
        size = sequences.lengths[transcripts[job]].max(initial=0) + 2 * _MARGIN + 2
        profile = _Profile(
            np.empty(size, np.uint16),
            np.empty(size, np.int32),
            np.empty(2 * size, np.uint8),
            np.empty(size, np.float32),
            np.empty((3, size), np.float32),
            np.empty(size, np.float32),
        )
        _average(weights, spans, sequences, transcripts[job], profile, means[job])

    job_of = np.cumsum(sequences.lengths[transcripts]) // _BASES_PER_JOB
    cuts = [0, *(np.flatnonzero(np.diff(job_of)) + 1).tolist(), len(transcripts)]
    workers.run(work, map(slice, cuts[:-1], cuts[1:]))
    return means


def block_spans(lengths: FragmentLengths) -> Floats:
    """By the width of a block: the probability that a fragment's ends are so many blocks apart."""
    reach = np.searchsorted(lengths.cumulative, 0.998) + 2
    spans = np.zeros((WIDEST_BLOCK + 1, reach + 1), np.float32)
    for width in range(1, WIDEST_BLOCK + 1):
        triangle = np.convolve(np.ones(width), np.ones(width))
        span = np.convolve(lengths.probabilities[:reach], triangle)[width - 1 :: width]
        spans[width, : len(span)] = span
    return spans


@summing_kernel
def _average(
    weights: Weights,
    spans: Floats,
    sequences: Sequences,
    transcripts: Ints,
    profile: _Profile,
    means: Floats,
) -> None:
    for index, transcript in enumerate(transcripts):
        length = sequences.lengths[transcript]
        width = min(length // _FEWEST_BLOCKS + 1, WIDEST_BLOCK)
        _read_bases(sequences, transcript, min(weights.window, length), profile)
        for end in range(2):
            slope = weights.slopes[transcript] * (end == RIGHT or not weights.paired)
            _weigh_edges(weights, end, length, profile)
            _sum_blocks(weights, slope, end, length, width, profile)
        span = spans[width, : spans.shape[1] // width + 2]
        blocks = length // width + 1
        for end in range(LEFT + weights.paired, RIGHT + 1):
            # The end that a single read does not show has no bias.
            _find_partners(_FLAT, end, span, blocks, profile)
            places = 0.0
            for block in range(blocks):
                places += profile.by_block[_FLAT, block] * profile.partners[block]
            share = weights.forward_share if end == LEFT else 1 - weights.forward_share
            if weights.paired:
                share = 1.0
                _find_partners(LEFT, end, span, blocks, profile)
            for block in range(blocks):
                weight = share * profile.by_block[end, block] * profile.partners[block] / places
                add_powers(means[index], weight, along(_middle(block, width, length), length))


@inlined
def _read_bases(sequences: Sequences, transcript: int, window: int, profile: _Profile) -> None:
    length = sequences.lengths[transcript]
    packed = sequences.packed[sequences.starts[transcript] >> 1 :]
    ending_at, gc_up_to = profile.hexamers[_MARGIN - 5 :], profile.gc_before[1:]
    profile.gc_before[0] = code = strong = 0
    for byte in range((length + 1) // 2):
        two, at = widen(packed[byte]), 2 * byte
        code = code << 4 | FOUR_BITS[two]
        ending_at[at], ending_at[at + 1] = code >> 2 & HEXAMERS - 1, code & HEXAMERS - 1
        gc_up_to[at] = strong = strong + is_gc(two >> 4)
        gc_up_to[at + 1] = strong = strong + is_gc(two & 15)
    for at in range(_MARGIN):
        profile.hexamers[at] = OFF_THE_END
    for at in range(_MARGIN + max(length - 5, 0), length + 2 * _MARGIN):
        profile.hexamers[at] = OFF_THE_END

    before, through, bins = profile.gc_before, profile.gc_before[window:], profile.gc_bins[window:]
    for at in range(length - window + 1):
        bins[at] = gc_bin(np.int32(through[at] - before[at]), window)
    leading, trailing = profile.gc_bins, profile.gc_bins[length + 1 :]
    first, last = bins[0], bins[length - window]
    for at in range(window):
        leading[at], trailing[at] = first, last


@inlined
def _weigh_edges(weights: Weights, end: int, length: int, profile: _Profile) -> None:
    outer = profile.hexamers[_MARGIN + HEXAMER_OFFSETS[end, 0] :]
    core = profile.hexamers[_MARGIN + HEXAMER_OFFSETS[end, 1] :]
    inner = profile.hexamers[_MARGIN + HEXAMER_OFFSETS[end, 2] :]
    gc = profile.gc_bins[min(weights.window, length) * (end == LEFT) :]
    for edge in range(length + 1):
        cells = sequence_cells(end, outer[edge], core[edge], inner[edge], gc[edge])
        profile.by_edge[edge] = product(weights.of_cells, cells)


@inlined
def _sum_blocks(
    weights: Weights, slope: float, end: int, length: int, width: int, profile: _Profile
) -> None:
    for block in range(length // width + 1):
        start, stop = block * width, min((block + 1) * width, length + 1)
        total = np.float32(0)
        if start < NEAR_END or stop + NEAR_END > length:
            for edge in range(start, stop):
                position = product(weights.of_cells, position_cells(end, edge, length))
                total += profile.by_edge[edge] * position
        else:
            own = profile.by_edge[start:]
            for edge in range(WIDEST_BLOCK if width == WIDEST_BLOCK else width):
                total += own[edge]
            total *= product(weights.of_cells, position_cells(end, start + width // 2, length))
        if slope:
            total *= np.exp(np.float32(slope * along(_middle(block, width, length), length)))
        profile.by_block[end, block], profile.by_block[_FLAT, block] = total, stop - start


@inlined
def _middle(block: int, width: int, length: int) -> float:
    return (block * width + min((block + 1) * width - 1, length)) / 2


@inlined
def _find_partners(row: int, end: int, span: Floats, blocks: int, profile: _Profile) -> None:
    """For each block of this `end`, from the other ends' weights in that `row`."""
    for block in range(blocks):
        profile.partners[block] = 0
    for apart in range(min(len(span), blocks)):
        others = profile.by_block[row][apart * (end == LEFT) :]
        partners, probability = profile.partners[apart * (end == RIGHT) :], span[apart]
        for block in range(blocks - apart):
            partners[block] += probability * others[block]


@inlined
def add_powers(moments: Floats, amount: float, along: float) -> None:
    for power in range(POWERS):
        moments[power] += amount
        amount *= along
