"""Whether the reads lie where an annotation has its genes, judged without any junction.

Breadth of coverage is compared, and not depth, so that rRNA or a few piles cannot decide.
"""

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Records
from bitseq_vb.targets.genome.intervals import merged, within
from bitseq_vb.targets.genome.reference import Genome

_CELL = 100
_LEAST_ISLANDS = 8
_ISLAND_GAP, _BROAD = 2, 3.5
"""In cells."""
_LEAST_ODDS_RATIO = 2
_LEAST_FRAGMENTS, _ONE_SIDED = 10, 0.9
_LEAST_TRANSCRIPTS, _MOST_BACKWARDS = 8, 0.3


def disagreement(placements: Records, genome: Genome) -> str | None:
    """What shows that the annotation is of another assembly, if anything does."""
    return _of_places(placements, genome) or _of_strands(placements, genome)


def _of_places(placements: Records, genome: Genome) -> str | None:
    """RNA forms islands of coverage, as DNA does not. Exons should hold more than their share."""
    own = placements[placements["transcript"] >= genome.first_stretch]
    middles = genome.origins[own["transcript"] - genome.first_stretch] + own["start"]
    middles += np.minimum(own["length"], 2 * _CELL) // 2
    cells, counts = np.unique(middles // _CELL, return_counts=True)
    exons, size = genome.index.exons, genome.contigs.lengths.sum()
    starts, stops = merged(exons["start"], exons["start"] + exons["size"])
    by_chance = (stops - starts).sum() / size
    is_exonic = within(cells * _CELL + _CELL // 2, starts, stops)

    def favours_exons(chosen: Bools) -> bool:
        share = is_exonic[chosen].mean()
        return bool(
            share >= 0.5 or share * (1 - by_chance) > _LEAST_ODDS_RATIO * by_chance * (1 - share)
        )

    empty = max(size // _CELL - len(cells), 0)
    usual = np.median(np.append(counts, np.zeros(min(empty, len(cells) + 1))))
    is_deep = counts > 3 * (usual + np.sqrt(usual) + 1)
    if not _are_sheared_rnas(cells[is_deep], counts[is_deep]):
        return None
    if favours_exons(is_deep) or favours_exons(counts > usual):
        return None
    return (
        f"its exons are {by_chance:.1%} of the genome, and only {is_exonic[is_deep].mean():.1%} "
        "of what the reads cover well"
    )


def _are_sheared_rnas(cells: Ints, counts: Ints) -> bool:
    """Whether many islands are broad. Tags form peaks, which may well lie past annotated ends."""
    if not len(cells):
        return False
    firsts = np.flatnonzero(np.append(True, np.diff(cells) > _ISLAND_GAP))
    widths = np.add.reduceat(counts, firsts) / np.maximum.reduceat(counts, firsts)
    return bool((widths >= _BROAD).sum() >= max(_LEAST_ISLANDS, len(firsts) / 4))


def _of_strands(placements: Records, genome: Genome) -> str | None:
    """In a dense genome any annotation covers the reads, but a wrong one has half backwards."""
    own = placements[placements["transcript"] < len(genome.labels)]
    codes = 2 * own["transcript"] + (own["kind"] & 1)
    counts = np.bincount(codes, minlength=2 * len(genome.labels)).reshape(-1, 2)
    strands = genome.exons.table["strand"][genome.exons.edges[:-1]]
    is_judged = (counts.sum(axis=1) >= _LEAST_FRAGMENTS) & (strands != 0)
    if len(np.unique(strands[is_judged])) < 2:  # Some annotations write + for every strand.
        return None
    counts = counts[is_judged]
    fewer, more = np.sort((counts >= _ONE_SIDED * counts.sum(axis=1, keepdims=True)).sum(axis=0))
    is_stranded = 3 * (fewer + more) > len(counts)
    if not is_stranded or fewer < max(_LEAST_TRANSCRIPTS, _MOST_BACKWARDS * (fewer + more)):
        return None
    return f"the reads are stranded, but run along {more:,} transcripts and against {fewer:,}"
