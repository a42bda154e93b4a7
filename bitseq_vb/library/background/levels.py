"""Each tile's level of background, from the fragments outside its exons.

Unspliced RNA and DNA cover a tile fairly evenly. A peak does not, nor does coverage that continues
a transcript's end, so their bins are masked. What is left is shrunk towards the level of the tiles
beside it, that towards the whole gene's, and that towards the sample's DNA.
"""

import math
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Ints, runs
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.targets.genome.intervals import holding
from bitseq_vb.targets.genome.tiles import BIN_BASES, NO_GENE, Tiles

_MASKED = 1 << 15
"""The top bit of a bin's count."""
_NEAR_END, _LONGEST_CONTINUATION = 10, 40
"""In bins."""
_CONTINUATION_FOLD, _CONTINUATION_NATS, _LEAST_PER_BIN = 2, 3, 0.01
_ROUNDS = 3
_FRAGMENTS_OF_SILENCE = 3
_TILES_PER_BLOCK, _EXPECTED_IN_A_GAP = 16, 7
# Each level is weighed against the next wider one, as if that were seen over some bases:
_BASES_OF_NO_DNA = 2_000
_FRAGMENTS_OF_PRIOR, _MOST_BASES_OF_PRIOR = 2, 1_000
_FEW_BASES = 400


class Levels(NamedTuple):
    """In fragments per base, for each side."""

    tiles: Floats
    dna: float


class _Sums(NamedTuple):
    """Over the bins that are not masked, by tile and side."""

    fragments: Floats
    bases: Floats


def new_counts(tiles: Tiles) -> Ints:
    """For each bin and side."""
    return np.zeros((tiles.bin_edges[-1], 2), np.uint16)


@kernel
def add_counts(doubled_bins: Ints, counts: Ints) -> None:
    for code in doubled_bins:
        counts[code >> 1, code & 1] = min(counts[code >> 1, code & 1] + 1, _MASKED - 1)


def beside_silent_exons(in_exons: Ints) -> Bools:
    """The tiles that no transcript runs on into, given the fragments in each tile's exons."""
    return np.convolve(in_exons, np.ones(3, np.int64))[1:-1] <= _FRAGMENTS_OF_SILENCE


def estimate_levels(
    counts: Ints, tiles: Tiles, by_strand: Ints, is_quiet: Bools | None = None
) -> Levels:
    """Masks `counts`. `by_strand` counts the fragments on transcripts, by the strand of read 1.

    In the tiles that are quiet, even the bins next to a gene's end show the level of DNA.
    """
    _mask_peaks(counts, tiles.bin_edges, np.empty(np.diff(tiles.bin_edges).max(), np.int64))
    pooling = (2 * by_strand.min() / by_strand.sum()) ** 2  # 1 if unstranded: the sides are alike.
    # In a reverse-stranded library, each side holds the RNA of the other strand's gene.
    genes = tiles.genes[:, np.arange(2) ^ by_strand.argmax()]
    genes = np.where(genes == NO_GENE, genes[:, ::-1], genes)
    is_near = np.zeros(len(counts), np.bool_)
    firsts, lasts = tiles.ends.T
    sizes = np.minimum(np.abs(lasts - firsts), _NEAR_END)
    is_near[runs(np.where(firsts < lasts, firsts, firsts - sizes + 1), sizes)] = True
    if is_quiet is not None:
        is_near &= ~np.repeat(is_quiet, np.diff(tiles.bin_edges))

    far = _summed(counts, is_near, tiles, pooling)
    is_intergenic = (genes[:, 0] == NO_GENE) & (far.bases.sum(axis=1) > 0)
    dna = _dna_level(*(sums[is_intergenic].sum(axis=1) for sums in far))
    expected = BIN_BASES * _gene_levels(far, genes, dna)[holding(tiles.bin_edges, firsts)]
    _mask_continuations(counts, tiles.ends, expected)

    is_near[:] = False
    own = _summed(counts, is_near, tiles, pooling)
    nearby = _shrunk(_neighbours(own, genes), _gene_levels(own, genes, dna))
    return Levels(_shrunk(own, nearby), dna)


def _shrunk(sums: _Sums, prior: Floats) -> Floats:
    weight = np.minimum(_FRAGMENTS_OF_PRIOR / np.maximum(prior, 1e-12), _MOST_BASES_OF_PRIOR)
    weight = np.maximum(weight, _least_prior_weight(sums.bases))
    return (sums.fragments + weight * prior) / (sums.bases + weight)


def _least_prior_weight(bases: Floats) -> Floats:
    """In a bin or two, no count can tell a peak from a level."""
    return _FEW_BASES * np.exp(-bases / _FEW_BASES)


def _neighbours(sums: _Sums, genes: Ints) -> _Sums:
    """The sums of the two tiles beside each, if they are in its gene."""
    is_joined = (genes[1:] == genes[:-1]) & (genes[1:] != NO_GENE)
    beside = np.zeros((2, *genes.shape))
    for total, own in zip(beside, sums, strict=True):
        total[1:] += own[:-1] * is_joined
        total[:-1] += own[1:] * is_joined
    return _Sums(*beside)


def _summed(counts: Ints, left_out: Bools, tiles: Tiles, pooling: float) -> _Sums:
    sums = np.zeros((2, len(tiles), 2))
    _sum_bins(counts, left_out, tiles.bin_edges, tiles.bases, sums)
    mixing = np.array([[2 - pooling, pooling], [pooling, 2 - pooling]]) / (2 - pooling)
    return _Sums(*(sums @ mixing))


def _dna_level(fragments: Floats, bases: Floats) -> float:
    """The mean of the intergenic tiles, without unannotated genes or the assembly's gaps."""
    block = np.arange(len(bases)) // _TILES_PER_BLOCK
    is_empty, block_bases = (
        np.bincount(block, fragments)[block] == 0,
        np.bincount(block, bases)[block],
    )
    level = float(np.quantile(fragments / bases, 1 / 3)) if len(bases) else 0.0
    for _ in range(2 * _ROUNDS):
        kept = fragments <= _most.py_func(level * bases)  # type: ignore[attr-defined]
        kept &= ~is_empty | (level * block_bases < _EXPECTED_IN_A_GAP)
        level = float(fragments[kept].sum() / (bases[kept].sum() + _BASES_OF_NO_DNA))
    return level


def _gene_levels(sums: _Sums, genes: Ints, dna: float) -> Floats:
    """For each tile and side. Between genes it is the DNA's."""
    groups = 2 * (genes - NO_GENE) + np.arange(2)
    fragments, bases = (np.bincount(groups.ravel(), each.ravel()) for each in sums)
    levels = (fragments + _least_prior_weight(bases) * dna) / (bases + _least_prior_weight(bases))
    levels[:2] = dna
    return levels[groups]


@inlined
def _most(expected: float) -> float:
    """The highest count that uneven coverage and chance explain."""
    return 3 * (expected + np.sqrt(expected) + 1)


@kernel
def _mask_peaks(counts: Ints, bin_edges: Ints, ordered: Ints) -> None:
    """Work up from a tile's lower bins, so that a wide peak cannot pass for its level."""
    for tile in range(len(bin_edges) - 1):
        for side in range(2):
            own = counts[bin_edges[tile] : bin_edges[tile + 1], side]
            highest = 0
            for count in own:
                highest = max(highest, count)
            if highest <= _most(0.0):
                continue
            for index, count in enumerate(own):
                hole = index
                while hole and ordered[hole - 1] > count:
                    ordered[hole], hole = ordered[hole - 1], hole - 1
                ordered[hole] = count
            limit, total, size = _most(float(ordered[(len(own) - 1) // 3])), 0, 0
            for _ in range(_ROUNDS):
                while size < len(own) and ordered[size] <= limit:
                    total, size = total + ordered[size], size + 1
                limit = max(limit, _most(total / size))
            for index in range(len(own)):
                own[index] |= _MASKED * (own[index] > limit)


@kernel
def _mask_continuations(counts: Ints, ends: Ints, expected: Floats) -> None:
    """Beyond each end, mask the run of bins that stands furthest above what is `expected`."""
    for end in range(len(ends)):
        first, step = ends[end, 0], 1 if ends[end, 0] < ends[end, 1] else -1
        room = min(abs(ends[end, 1] - first), _LONGEST_CONTINUATION)
        for side in range(2):
            rate = _CONTINUATION_FOLD * expected[end, side] + _LEAST_PER_BIN
            total, best, length = 0, float(_CONTINUATION_NATS), 0
            for size in range(1, room + 1):
                total += counts[first + step * (size - 1), side] & _MASKED - 1
                if total > size * rate:
                    evidence = total * math.log(total / (size * rate)) - total + size * rate
                    if evidence > best:
                        best, length = evidence, min(size + 1, room)
            for size in range(length):
                counts[first + step * size, side] |= _MASKED


@kernel
def _sum_bins(counts: Ints, left_out: Bools, bin_edges: Ints, bases: Ints, sums: Floats) -> None:
    for tile, room in enumerate(bases):
        for index in range(bin_edges[tile], bin_edges[tile + 1]):
            size = min(BIN_BASES, room - BIN_BASES * (index - bin_edges[tile]))
            for side in range(2):
                if counts[index, side] < _MASKED and not left_out[index]:
                    sums[0, tile, side] += counts[index, side]
                    sums[1, tile, side] += size
