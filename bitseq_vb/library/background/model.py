"""A sample's background, as extra columns of its likelihood table.

A tile's level comes from the fragments outside its exons, and enters the table as a prior: a row of
fragments that only the tile's column explains, spread over as many positions as give that level.
The column then competes with the transcripts for the fragments in the tile's exons. The outside
fragments themselves go to one column for each gene, where peaks can move nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.library.background.levels import (
    add_counts,
    beside_silent_exons,
    estimate_levels,
    new_counts,
)
from bitseq_vb.library.background.placements import (
    NO_COLUMN,
    Columns,
    Costs,
    Found,
    Targets,
    give_columns,
    keep_mature,
    survey,
)
from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.strand.model import Strand
from bitseq_vb.placement.placements import COST_UNIT, KINDS, SINGLE, Placed
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.genome.reference import Genome
from bitseq_vb.targets.genome.tiles import NO_GENE, TILE_BASES, cut_tiles

_LEAST_IN_TILE = 0.02
"""At a level that gives a whole tile fewer fragments than this, it gets no column."""
_FAINT_CLAIM, _STRAY_FRAGMENTS = 0.25, 3
"""A tile that expects fewer in its exons than the first explains no more than the second."""
_JUNCTION_PLACES = 10
"""An exon too short for a whole fragment still has a few places that its tile contests."""
_OVERHANG_SHARE = 0.3
"""How much of a contested fragment may lie past the end of a gene."""
_LEAST_OPENNESS = 1e-4
_MOST_THINNED = 0.98
"""So that a sample of nothing but background still shows its layout and lengths."""
_SPARSE_DISCOUNT = 0.4
"""Under the default prior, a column of n fragments competes as if it had this many fewer."""


@dataclass(frozen=True)
class Background:
    targets: Targets
    columns: Columns
    shares: Floats
    """The background's expected share of the contested fragments, by tile and side."""
    genes: Ints
    """For each column: the transcript that stands for its gene, or NO_GENE."""
    prior_fragments: Ints
    normalisers: Floats
    description: dict[str, Any]

    def without(self, sample: Sample, workers: Workers) -> Sample:
        """The sample as if it had no background, to learn from."""

        def thin(placed: Placed) -> tuple[Placed, Ints]:
            tally = np.zeros(1, TALLY)
            sizes = keep_mature(placed, self.targets, self.shares, tally)
            return placed.front(*sizes), tally.view(np.int64)

        totals, count = np.zeros(1, TALLY).view(np.int64), 0
        for placed, tally in sample.spool.map(thin, workers):
            totals, count = totals + tally, count + len(placed.placements)
        spool = sample.spool.thinned(lambda placed: thin(placed)[0], count)
        kept, is_single = totals.view(TALLY)[0], np.arange(1 << KINDS) >> 2 * SINGLE > 0
        after, before = (each["by_kinds"][is_single].sum() for each in (kept, sample.tally))
        kept["orphans"] = sample.tally["orphans"] * after // max(before, 1)
        return replace(sample, spool=spool, tally=kept, genome=None)

    def renumbering(self, strand: Strand, protocol: Protocol) -> Callable[[Placed], Placed]:
        """A function that overwrites placements, to have the table's columns as their targets."""
        openness = np.maximum(protocol.openness(self.targets.transcripts), _LEAST_OPENNESS)
        of_overhangs = np.rint(-COST_UNIT * np.log(openness)).astype(np.int32)
        costs = Costs(strand.layout.kinds, strand.costs_by_lane, of_overhangs)
        return lambda placed: placed.front(*give_columns(placed, self.targets, self.columns, costs))


def learn_background(sample: Sample, genome: Genome, workers: Workers) -> Background:
    tiles, transcripts = cut_tiles(genome, sample.reach), len(genome.labels)
    targets = Targets(
        transcripts,
        genome.counted_to,
        genome.mirrored,
        genome.sequences.lengths,
        genome.origins,
        tiles.map,
    )

    def look(placed: Placed) -> Found:
        bins, tiles = (np.empty(len(each), np.int64) for each in placed)
        found = Found(bins, tiles, np.zeros(5, np.int64))
        survey(placed, targets, found)
        return found

    counts, contested = new_counts(tiles), np.zeros((len(tiles), 2), np.int64)
    totals = np.zeros(5, np.int64)
    for found in sample.spool.map(look, workers):
        add_counts(found.bins[: found.totals[0]], counts)
        np.add.at(contested.ravel(), found.contested[: found.totals[1]], 1)
        totals += found.totals
    by_strand, fragment_length = totals[2:4] + 1, totals[4] / max(totals[1], 1)
    # A door that sees only the exons' flanks has no bins far from genes.
    is_quiet = beside_silent_exons(contested.sum(axis=1)) if sample.reach else None
    levels = estimate_levels(counts, tiles, by_strand, is_quiet)
    del counts

    sizes = tiles.exon_sizes + tiles.gene_ends * _OVERHANG_SHARE * fragment_length
    places = np.maximum(sizes - fragment_length, 0) + _JUNCTION_PLACES
    in_exons = np.bincount(tiles.exon_tiles, places, len(tiles))[:, None]
    expected = levels.tiles * np.where(in_exons, in_exons, fragment_length)
    tile, side = np.nonzero((contested > 0) & (levels.tiles * TILE_BASES >= _LEAST_IN_TILE))
    level, in_exons = levels.tiles[tile, side], in_exons[tile, 0]
    prior = np.maximum(np.rint(level * np.maximum(in_exons, TILE_BASES)), 1)

    # Intergenic fragments come first, then each spliced gene's, and then the contested tiles.
    genes = np.append(NO_GENE, np.unique(genome.genes.owners))
    columns = Columns(
        np.full(contested.shape, NO_COLUMN, np.int32),
        (expected < _FAINT_CLAIM) & (contested > _STRAY_FRAGMENTS),
        (transcripts + np.searchsorted(genes, tiles.genes)).astype(np.int32),
        transcripts,
        int(by_strand.argmax()),
        float(by_strand.min() / by_strand.max()),
    )
    columns.contested[tile, side] = transcripts + len(genes) + np.arange(len(tile))
    likelier, other = (tiles.genes[tile, side ^ columns.sense ^ flip] for flip in range(2))
    owners = np.where((likelier == NO_GENE) & (columns.other_strand > 0.5), other, likelier)
    shares = (expected + np.sqrt(expected)) / np.maximum(contested, 1)
    return Background(
        targets,
        columns,
        np.minimum(shares, _MOST_THINNED).astype(np.float32),
        np.append(genes, owners),
        np.append(np.zeros(len(genes)), prior).astype(np.int64),
        np.append(np.full(len(genes), TILE_BASES), in_exons + (prior - _SPARSE_DISCOUNT) / level),
        {"dna_per_megabase": round(2e6 * levels.dna, 3), "contested_tiles": len(tile)},
    )
