"""A gene's horizontal axis, on which introns are shrunk so that the exons can be seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.assignments.summary import Summary
from bitseq_vb.targets.exons import EXON
from bitseq_vb.targets.genome.intervals import APART, merged

_POINTS = 900
_INTRONS_PER_EXON = 0.5
"""Introns together take no more room than this, beside that of the exons."""
_FLANK = 0.02


@dataclass(frozen=True)
class Axis:
    """Positions are on the contigs, laid APART. Without exons they are along each transcript."""

    contigs: list[str]
    """Empty if the exons are not known."""
    exons: list[Records]
    """Each isoform's, 5' first."""
    knots: Ints
    places: Floats
    """Where each knot is drawn, from 0 to 1."""
    points: Ints
    """The positions at which coverage is drawn."""
    is_shrunk: bool

    @classmethod
    def of(cls, summary: Summary, transcripts: list[int]) -> Self:
        known = summary.exons
        contigs = known.contigs
        exons = [known.table[known.edges[row] : known.edges[row + 1]].copy() for row in transcripts]
        if not all(map(len, exons)):
            lengths = summary.lengths[transcripts]
            contigs, exons = [], [np.array([(0, length, 0, 1)], EXON) for length in lengths]
        for own in exons:
            for end in ("start", "stop"):
                own[end] += own["contig"].astype(np.int64) * APART
        table = np.concatenate(exons)
        starts, stops = merged(table["start"], table["stop"])

        exonic, introns = max(int((stops - starts).sum()), 1), starts[1:] - stops[:-1]
        roots = np.sqrt(np.minimum(introns, 100_000))
        drawn = np.minimum(introns, _INTRONS_PER_EXON * exonic * roots / max(roots.sum(), 1))
        flank = max(round(_FLANK * exonic), 1)
        knots = np.r_[
            starts[0] - flank, np.column_stack([starts, stops]).ravel(), stops[-1] + flank
        ]
        widths = np.diff(knots).astype(np.float64)
        widths[2:-1:2] = drawn
        places = np.append(0, np.cumsum(widths)) / widths.sum()
        even = np.interp(np.linspace(0, 1, _POINTS), places, knots).astype(np.int64)
        edges = np.append(table["start"], table["stop"])
        points = np.unique(np.concatenate([even, edges, edges - 1]))
        return cls(contigs, exons, knots, places, points, bool((drawn < introns).any()))

    def place(self, positions: Ints | Floats) -> Floats:
        return np.interp(positions, self.knots, self.places)

    def bases_of(self, isoform: int) -> Ints:
        """The number of the isoform's base at each point, or −1."""
        bases, offset = np.full(len(self.points), -1), 0
        for start, stop, _, strand in self.exons[isoform].tolist():
            own = slice(*np.searchsorted(self.points, [start, stop]))
            points = self.points[own]
            bases[own] = offset + (stop - 1 - points if strand < 0 else points - start)
            offset += stop - start
        return bases

    @property
    def regions(self) -> list[tuple[int, int, int]]:
        """The contig, start and stop of each stretch that the gene covers."""
        exons = np.concatenate(self.exons)
        return [
            (contig, int(own["start"].min() % APART), int(own["stop"].max() % APART))
            for contig in np.unique(exons["contig"]).tolist()
            for own in [exons[exons["contig"] == contig]]
        ]

    @property
    def strand(self) -> int:
        """0 if it is not known, or the isoforms differ."""
        strands = np.unique(np.concatenate(self.exons)["strand"])
        return int(strands[0]) if len(strands) == 1 else 0
