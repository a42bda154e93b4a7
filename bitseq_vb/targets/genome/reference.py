"""All the targets that an annotation and a genome give.

They are numbered in this order:

1. the transcripts;
2. further copies of transcripts, whose placements are later counted to the transcript itself;
3. stretches: the exons as the genome has them, unspliced and with their flanks;
4. windows, which cover the whole genome and have no bases.

The last two are the background. A placement on either stands only for a position on the genome.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Bools, Ints, Records, edges_of, runs
from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Annotation, Labels
from bitseq_vb.formats.annotation.reader import read_annotation
from bitseq_vb.formats.bases import NO_SEQUENCE, Sequences
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.formats.names import UNMATCHED
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.runtime.garbage import without_collection
from bitseq_vb.runtime.ragged import join_arrays
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.exons import Exons
from bitseq_vb.targets.genome import checks
from bitseq_vb.targets.genome.chains import Chains, exon_lines, find_chains
from bitseq_vb.targets.genome.contigs import Contigs
from bitseq_vb.targets.genome.exon_index import PLACED_EXON, ExonIndex, index_exons
from bitseq_vb.targets.genome.genes import GeneSpans, gene_spans
from bitseq_vb.targets.genome.splicing import Spliced, splice
from bitseq_vb.targets.genome.stretches import Stretches, read_stretches
from bitseq_vb.targets.transcriptome import Transcriptome

WINDOW_BITS = 19
"""A window's placements may run on for as far again, and still start within limits.START_BITS."""
_ALIKE = 0.9


@dataclass(frozen=True)
class Genome:
    annotation: Path
    contigs: Contigs
    transcriptome: Transcriptome
    labels: list[Labels]
    chains: Exons
    """The transcripts' exons, and then their copies'."""
    sequences: Sequences
    """Of all four kinds of target."""
    counted_to: Ints
    """The transcript that each chain's placements are counted to."""
    mirrored: Bools
    """The chains that are a transcript of unknown strand, read the other way."""
    origins: Ints
    """Where each stretch and window begins on the genome."""
    first_window: int
    index: ExonIndex
    genes: GeneSpans
    warnings: list[str]

    @property
    def first_stretch(self) -> int:
        return len(self.chains)

    @property
    def exons(self) -> Exons:
        return self.chains.first(len(self.labels))

    @cached_property
    def gene_numbers(self) -> Ints:
        """Of every target. Each place on the genome is a gene of its own."""
        _, numbers = np.unique([label.gene for label in self.labels], return_inverse=True)
        places = np.arange(self.first_stretch, len(self.sequences.lengths))
        return np.append(numbers[self.counted_to], places)


@without_collection()
def read_genome(
    annotation_path: Path, fasta: Path, workers: Workers, progress: Progress = SILENT
) -> Genome:
    progress.begin(f"Reading {annotation_path}")
    annotation = read_annotation(annotation_path, workers)
    if not annotation.transcripts:
        cause = "it has no transcripts: no exon, CDS or RNA line names one"
        raise InputError(annotation_path, cause, "Give a GTF or a GFF3 of genes")
    names = [transcript.name for transcript in annotation.transcripts]
    labels = [own if own.gene else own._replace(gene=name) for name, own in annotation.transcripts]
    lines = exon_lines(annotation.parts, len(names))

    progress.begin(f"Reading {fasta}")
    stretches = read_stretches(fasta, annotation.contigs, lines)
    contigs = stretches.contigs
    contig_of = contigs.find(annotation.contigs)
    lines, warnings = checks.within_contigs(lines, annotation, annotation_path, contigs, contig_of)
    origins = np.where(contig_of == UNMATCHED, UNMATCHED, contigs.origins[contig_of])
    found = _chains(annotation, lines, stretches, origins)
    del annotation, lines
    chains, owners, mirrored = _with_mirrors(found)
    checks.check_sizes(chains, owners, names, annotation_path)

    is_placed = origins[chains.table["contig"]] != UNMATCHED
    placed = _place(chains, is_placed, origins, stretches)
    sources = np.full(len(is_placed), NO_SEQUENCE)
    sources[is_placed] = _sources(placed["start"], placed["stretch"], stretches)
    spliced = splice(chains, sources, stretches.sequences.packed, workers)
    _, first, group = np.unique(spliced.digests, return_index=True, return_inverse=True)
    representative = first[group]
    # A copy with the very bases of its transcript needs no target of its own.
    is_same = (spliced.digests == spliced.digests[owners]) & ~mirrored
    targets = np.where(is_same, representative[owners], np.arange(len(chains)))
    placed["target"] = targets[placed["chain"]]
    placed["stretch"] += len(chains)
    placed = np.compress(spliced.sequences.starts[placed["chain"]] != NO_SEQUENCE, placed)
    spliced.sequences.starts[len(names) :][is_same[len(names) :]] = NO_SEQUENCE
    genes = gene_spans(placed, owners, [label.gene for label in labels])

    windows = np.arange(0, contigs.size, 1 << WINDOW_BITS)
    warnings += checks.warnings_of(found, labels, names, spliced, annotation_path, contigs)
    return Genome(
        annotation_path,
        contigs,
        _transcriptome(fasta, names, spliced, representative),
        labels,
        chains,
        _all_targets(spliced.sequences, stretches.sequences, len(windows)),
        representative[owners],
        mirrored,
        np.append(stretches.origins, windows),
        len(chains) + len(stretches.origins),
        index_exons(placed, contigs.size),
        genes,
        warnings,
    )


def _chains(annotation: Annotation, lines: Records, stretches: Stretches, origins: Ints) -> Chains:
    are_alike = partial(_are_alike, stretches, origins)
    count = len(annotation.transcripts)
    return find_chains(lines, annotation.parts, annotation.contigs, count, are_alike)


def _are_alike(stretches: Stretches, origins: Ints, one: Records, other: Records) -> bool:
    def bases(exons: Records) -> Ints:
        starts, sizes = origins[exons["contig"]] + exons["start"], exons["stop"] - exons["start"]
        at = runs(_sources(starts, stretches.holding(starts, starts + sizes), stretches), sizes)
        return stretches.sequences.packed[at >> 1] >> 4 * (1 - at % 2) & 15

    if origins[one["contig"][0]] == UNMATCHED or (one["stop"] - one["start"]).sum() < 50:
        return False
    first = bases(one)
    return bool(np.mean((first == bases(other)) & (first != 15)) > _ALIKE)


def _with_mirrors(found: Chains) -> tuple[Exons, Ints, Bools]:
    """Add the other reading of each chain of unknown strand, so that both strands' reads count."""
    chains = found.exons
    unknown = np.unique(chains.owners[chains.table["strand"] == 0])
    sizes = np.diff(chains.edges)
    mirrors = chains.table[runs(chains.edges[unknown[::-1]], sizes[unknown[::-1]])[::-1]]
    mirrors["strand"] = -1
    edges, table = edges_of(np.append(sizes, sizes[unknown])), join_arrays([chains.table, mirrors])
    owners = np.append(found.owners, found.owners[unknown])
    return Exons(chains.contigs, edges, table), owners, np.arange(len(owners)) >= len(chains)


def _place(chains: Exons, is_placed: Bools, origins: Ints, stretches: Stretches) -> Records:
    """The exons that lie on the FASTA's contigs."""
    table = np.compress(is_placed, chains.table)
    placed = np.zeros(len(table), PLACED_EXON)
    placed["start"] = starts = origins[table["contig"]] + table["start"]
    placed["size"], placed["reverse"] = table["stop"] - table["start"], table["strand"] < 0
    placed["offset"], placed["chain"] = chains.offsets[is_placed], chains.owners[is_placed]
    placed["stretch"] = stretches.holding(starts, starts + placed["size"])
    return placed


def _sources(starts: Ints, stretch_of: Ints, stretches: Stretches) -> Ints:
    """Where the bases at these positions of the genome are kept."""
    return stretches.sequences.starts[stretch_of] + starts - stretches.origins[stretch_of]


def _transcriptome(
    path: Path, names: list[str], spliced: Spliced, representative: Ints
) -> Transcriptome:
    count, (packed, starts, lengths) = len(names), spliced.sequences
    sequences, digests = Sequences(packed, starts[:count], lengths[:count]), spliced.digests[:count]
    hashes = (hashlib.sha256(data).hexdigest() for data in (digests.data, "".join(names).encode()))
    fasta = Fasta(path, names, names, sequences, digests, *hashes)
    return Transcriptome(fasta, names, names, sequences, representative[:count])


def _all_targets(chains: Sequences, stretches: Sequences, windows: int) -> Sequences:
    return Sequences(
        chains.packed,
        np.concatenate([chains.starts, stretches.starts, np.full(windows, NO_SEQUENCE)]),
        np.concatenate([chains.lengths, stretches.lengths, np.full(windows, 2 << WINDOW_BITS)]),
    )
