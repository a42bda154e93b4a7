"""Cutting the genome into tiles, each of which has its own level of background.

A tile holds about TILE_BASES outside exons, and ends wherever a gene does. Those bases are cut
into bins, whose reads show the level.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records, distinct, edges_of, runs
from bitseq_vb.runtime.jit import inlined
from bitseq_vb.targets.genome.intervals import holding, is_among, merged, within
from bitseq_vb.targets.genome.reference import Genome

TILE_BASES = 3000
BIN_BITS = 7
BIN_BASES = 1 << BIN_BITS
NOT_BINNED = NO_GENE = -1

_PIECE = np.dtype([("start", np.int64), ("binned_at", np.int64), ("tile", np.int64)])
_DIRECTORY_BITS = 12


class TileMap(NamedTuple):
    pieces: Records
    """The genome, cut at the ends of tiles and of exons. A last one closes it."""
    directory: Ints
    """The piece at each multiple of a few kilobases."""


@dataclass(frozen=True)
class Tiles:
    map: TileMap
    bases: Ints
    """How many of each tile's bases are in bins."""
    bin_edges: Ints
    genes: Ints
    """For each tile and strand, the first transcript of the spliced gene there, or NO_GENE."""
    exon_sizes: Ints
    exon_tiles: Ints
    gene_ends: Ints
    """With the two before, describes the union of all exons: how many of its ends end a gene."""
    ends: Ints
    """A row for each transcript end that has bins beyond it: the nearest, and the first past the
    last of them, on the way to the next exon."""

    def __len__(self) -> int:
        return len(self.bases)


def cut_tiles(genome: Genome, reach: int | None) -> Tiles:
    """Only bases within `reach` of an exon are binned, if a door sees no reads further out."""
    exons, genes, contigs = genome.index.exons, genome.genes, genome.contigs
    starts, stops = merged(exons["start"], exons["start"] + exons["size"])
    contig_starts = contigs.origins[:-1]
    contig_stops = contig_starts + contigs.lengths
    cuts = [contigs.origins, contig_stops, np.array([contigs.size]), genes.starts, genes.stops]
    tile_starts = _tile_starts(distinct(np.concatenate(cuts)), starts, stops)

    seen = (starts - reach, stops + reach) if reach else (contig_starts, contig_stops)
    seen = merged(np.maximum(seen[0], 0), seen[1])
    edges = distinct(np.concatenate([tile_starts, starts, stops, *seen, [contigs.size]]))
    is_binned = ~within(edges, starts, stops) & within(edges, *seen)
    is_binned &= within(edges, contig_starts, contig_stops)
    sizes = np.append(np.diff(edges), 0) * is_binned
    pieces = np.empty(len(edges), _PIECE)
    pieces["start"], pieces["tile"] = edges, (tile_of := holding(tile_starts, edges))
    before = edges_of(sizes)
    tile_edges = before[np.searchsorted(edges, np.append(tile_starts, contigs.size))]
    bases = np.diff(tile_edges)
    bin_edges = edges_of(-(-bases // BIN_BASES))
    binned_at = bin_edges[tile_of] * BIN_BASES + before[:-1] - tile_edges[tile_of]
    pieces["binned_at"] = np.where(is_binned, binned_at, NOT_BINNED)

    directory = holding(edges, np.arange(0, contigs.size, 1 << _DIRECTORY_BITS))
    return Tiles(
        TileMap(pieces, directory.astype(np.int32)),
        bases,
        bin_edges,
        _genes_of(tile_starts, genome),
        stops - starts,
        holding(tile_starts, (starts + stops) // 2),
        is_among(starts, genes.starts).astype(np.int64) + is_among(stops, genes.stops),
        _ends(genome, starts, stops, edges, binned_at),
    )


@inlined
def locate(tiles: TileMap, position: int) -> tuple[int, int]:
    """The tile at a position, and the bin or NOT_BINNED."""
    position = max(0, min(position, tiles.pieces[len(tiles.pieces) - 1].start - 1))
    index = tiles.directory[position >> _DIRECTORY_BITS]
    while tiles.pieces[index + 1].start <= position:
        index += 1
    piece = tiles.pieces[index]
    if piece.binned_at == NOT_BINNED:
        return piece.tile, NOT_BINNED
    return piece.tile, piece.binned_at + position - piece.start >> BIN_BITS


def _tile_starts(cuts: Ints, starts: Ints, stops: Ints) -> Ints:
    """Divide what lies between the cuts into equal numbers of bases outside the exons."""
    exonic = edges_of(stops - starts)
    last = holding(starts, cuts)
    outside = cuts - exonic[last + 1] + np.maximum(np.append(stops, 0)[last] - cuts, 0)
    counts = np.maximum(np.rint(np.diff(outside) / TILE_BASES).astype(np.int64), 1)
    steps = runs(np.ones_like(counts), counts - 1)
    region = np.repeat(np.arange(len(counts)), counts - 1)
    inner = outside[region] + np.diff(outside)[region] * steps // counts[region]
    inner += exonic[np.searchsorted(starts - exonic[:-1], inner, "right")]
    return distinct(np.append(cuts[:-1], inner))


def _genes_of(tile_starts: Ints, genome: Genome) -> Ints:
    """Where genes are nested, the shorter one has the tile."""
    genes, owners = genome.genes, np.full((len(tile_starts), 2), NO_GENE, np.int32)
    spliced = np.flatnonzero(genes.has_introns)
    spliced = spliced[np.argsort((genes.starts - genes.stops)[spliced], kind="stable")]
    spans = (np.searchsorted(tile_starts, ends[spliced]) for ends in (genes.starts, genes.stops))
    for first, stop, reverse, owner in zip(
        *spans, genes.reverse[spliced].astype(int), genes.owners[spliced], strict=True
    ):
        owners[first:stop, reverse] = owner
    return owners


def _ends(genome: Genome, starts: Ints, stops: Ints, edges: Ints, binned_at: Ints) -> Ints:
    def bin_at(positions: Ints) -> Ints:
        return binned_at[np.searchsorted(edges, positions)]

    right = np.flatnonzero(is_among(stops, genome.genes.right_ends))
    left = np.flatnonzero(is_among(starts, genome.genes.left_ends))
    next_starts, earlier_stops = np.append(starts[1:], edges[-1]), np.append(0, stops[:-1])
    rightwards = bin_at(stops[right]) >> BIN_BITS, (bin_at(next_starts[right]) - 1 >> BIN_BITS) + 1
    leftwards = bin_at(starts[left]) - 1 >> BIN_BITS, (bin_at(earlier_stops[left]) >> BIN_BITS) - 1
    return np.concatenate(
        [
            np.stack(rightwards, axis=1)[rightwards[0] < rightwards[1]],
            np.stack(leftwards, axis=1)[leftwards[0] > leftwards[1]],
        ]
    )
