"""The part of a genome whose bases we keep: the exons, and a fragment's length on either side."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Records, edges_of
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bases import Sequences, pack_letters
from bitseq_vb.formats.genome_fasta import RIGHT_GENOME, Fetch, visit_contigs
from bitseq_vb.formats.names import repeated
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.targets.genome.contigs import Contigs, plain_name
from bitseq_vb.targets.genome.intervals import APART, holding, merged

FLANK = 400
_LONGEST_RUN = 1 << 18
"""In a dense genome the flanks never end, so a new stretch begins after about this many bases."""


@dataclass(frozen=True)
class Stretches:
    contigs: Contigs
    origins: Ints
    """Where each begins on the genome, in order."""
    sequences: Sequences

    def holding(self, starts: Ints, stops: Ints) -> Ints:
        """The stretch of each exon. Where two overlap, it is the one that holds its flanks too."""
        last = holding(self.origins, starts)
        before = np.maximum(last - 1, 0)
        ends = self.origins + self.sequences.lengths
        return np.where(ends[before] - stops > starts - self.origins[last], before, last)


def read_stretches(path: Path, contig_names: list[str], exons: Records) -> Stretches:
    """`exons` have a start, a stop, and a contig that indexes `contig_names`."""
    starts, stops = _around(exons)
    edges = np.searchsorted(starts, APART * np.arange(len(contig_names) + 1))
    exact = {name: number for number, name in enumerate(contig_names)}
    plain = {plain_name(name): number for number, name in enumerate(contig_names)}
    names: list[str] = []
    lengths, kept = [], {}
    for name, length, fetch in visit_contigs(path):
        number = exact.get(name, plain.get(plain_name(name)))
        if number is not None:
            own = slice(edges[number], edges[number + 1])
            spans = starts[own] % APART, stops[own] % APART
            kept[len(names), number] = _cut_out(fetch, length, *spans)
        names.append(name)
        lengths.append(length)
        del fetch  # Or two chromosomes would be held while the next is read.
    if twice := repeated(names):
        raise InputError(path, f"the contig {twice[0]!r} is there twice", RIGHT_GENOME)

    contigs = Contigs(path, names, np.array(lengths, np.int64))
    found = contigs.find(contig_names)
    none = np.zeros(0, np.int64)
    pieces = [(none, none, np.zeros(PADDING, np.uint8))] + [
        (firsts + contigs.origins[contig], sizes, packed)
        for (contig, number), (firsts, sizes, packed) in kept.items()
        if found[number] == contig
    ]
    origins, sizes, packed = map(np.concatenate, zip(*pieces[1:], pieces[0], strict=True))
    return Stretches(contigs, origins, Sequences(packed, edges_of(sizes + sizes % 2)[:-1], sizes))


def _around(exons: Records) -> tuple[Ints, Ints]:
    """The stretches, with each contig's moved APART from the last."""
    origins = exons["contig"].astype(np.int64) * APART
    starts, stops = merged(origins + exons["start"], origins + exons["stop"])
    is_far = starts[1:] - stops[:-1] > 2 * FLANK
    firsts = np.flatnonzero(np.append(True, is_far | (np.diff(starts // _LONGEST_RUN) > 0)))
    starts, stops = starts[firsts], np.maximum.reduceat(stops, firsts)
    return starts - np.minimum(starts % APART, FLANK), stops + FLANK


def _cut_out(fetch: Fetch, length: int, starts: Ints, stops: Ints) -> tuple[Ints, Ints, Bytes]:
    """The starts, sizes and packed bases of those stretches that the contig holds."""
    inside = starts < length
    starts, stops = starts[inside], np.minimum(stops[inside], length)
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    text = "".join(fetch(start, stop) + "N" * ((stop - start) % 2) for start, stop in spans)
    packed = np.empty(len(text) // 2, np.uint8)
    _pack(np.frombuffer(text.encode("ascii", "replace"), np.uint8), packed)
    return starts, stops - starts, packed


@kernel
def _pack(letters: Bytes, packed: Bytes) -> None:
    pack_letters(letters, packed)
