"""Where genes begin and end on the genome."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Records, distinct
from bitseq_vb.targets.genome.chains import LONGEST_INTRON
from bitseq_vb.targets.genome.intervals import APART, holding, merged


class GeneSpans(NamedTuple):
    """A gene has a span for each locus and strand where its transcripts lie."""

    starts: Ints
    stops: Ints
    reverse: Bools
    owners: Ints
    """The gene's first transcript, which stands for it."""
    has_introns: Bools
    left_ends: Ints
    right_ends: Ints
    """Where transcripts stop, on their left and on their right."""


def gene_spans(exons: Records, owners: Ints, genes: list[str]) -> GeneSpans:
    """`exons` are placed exons in order of chain. Marks those at their genes' ends."""
    first: dict[str, int] = {}
    gene_of = np.array([first.setdefault(gene, index) for index, gene in enumerate(genes)])
    keys = (2 * gene_of[owners[exons["chain"]]] + exons["reverse"]) * APART
    starts, stops = exons["start"], exons["start"] + exons["size"]
    # The parts of a trans-spliced RNA do not span what lies between them.
    is_new = np.append(True, (np.diff(exons["chain"]) != 0) | (np.diff(keys) != 0))
    is_new[1:] |= np.abs(np.diff(starts)) > LONGEST_INTRON
    firsts = np.flatnonzero(is_new)
    lefts, rights = np.minimum.reduceat(starts, firsts), np.maximum.reduceat(stops, firsts)
    span_starts, span_stops = merged(keys[firsts] + lefts, keys[firsts] + rights)

    span_of = holding(span_starts, keys + starts)
    exons["starts_gene"] = keys + starts == span_starts[span_of]
    exons["stops_gene"] = keys + stops == span_stops[span_of]
    has_introns = np.bincount(span_of, ~is_new, len(span_starts)) > 0
    key, starts = np.divmod(span_starts, APART)
    return GeneSpans(
        starts,
        span_stops % APART,
        key % 2 == 1,
        key // 2,
        has_introns,
        distinct(lefts),
        distinct(rights),
    )
