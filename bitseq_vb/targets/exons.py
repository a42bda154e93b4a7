"""Where transcripts lie on the genome."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints, Records, edges_of

EXON = np.dtype(
    [("start", np.int64), ("stop", np.int64), ("contig", np.int32), ("strand", np.int8)]
)
"""Counted from 0. The strand is 1, −1, or 0 if unknown; then the bases are those of strand 1."""


class Block(NamedTuple):
    contig: str
    start: int
    stop: int
    reverse: bool


@dataclass(frozen=True)
class Exons:
    """Each transcript's exons, from its 5' end to its 3' end."""

    contigs: list[str]
    edges: Ints
    """Transcript t owns the exons from edges[t] up to edges[t + 1]."""
    table: Records

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def owners(self) -> Ints:
        """The transcript of each exon."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.edges))

    @cached_property
    def lengths(self) -> Ints:
        """Of each transcript."""
        return np.diff(self._bases_before[self.edges])

    @property
    def offsets(self) -> Ints:
        """Where each exon begins in its transcript."""
        return self._bases_before[:-1] - self._bases_before[self.edges[self.owners]]

    @cached_property
    def _bases_before(self) -> Ints:
        return edges_of(self.table["stop"] - self.table["start"])

    def first(self, count: int) -> "Exons":
        return Exons(self.contigs, self.edges[: count + 1], self.table[: self.edges[count]])

    def to_genome(self, transcript: int, start: int, stop: int) -> list[Block]:
        """The blocks that hold a transcript's bases from `start` up to `stop`, 5' first."""
        blocks = []
        for low, high, contig, strand in self.table[slice(*self.edges[transcript:][:2])].tolist():
            first, last = max(start, 0), min(stop, high - low)
            if first < last:
                ends = (high - last, high - first) if strand < 0 else (low + first, low + last)
                blocks.append(Block(self.contigs[contig], *ends, strand < 0))
            start, stop = start - (high - low), stop - (high - low)
        return blocks
