"""The exons of a FASTA's transcripts, from an annotation that was given only as a gene map."""

import numpy as np

from bitseq_vb.arrays import Ints, edges_of, runs
from bitseq_vb.formats.annotation.features import Annotation
from bitseq_vb.formats.names import UNMATCHED, match_names
from bitseq_vb.targets.exons import Exons
from bitseq_vb.targets.gene_map import GeneMap
from bitseq_vb.targets.genome.chains import exon_lines, find_chains

_LONGEST_TAIL = 250
"""RSEM and RefSeq add poly(A) to a transcript's exons."""


def mapped_exons(gene_map: GeneMap | None, names: list[str], lengths: Ints) -> Exons | None:
    """A transcript has none if the annotation lacks it, or its exons do not make up its length."""
    annotation = gene_map.contents if gene_map else None
    if not isinstance(annotation, Annotation) or not annotation.transcripts:
        return None
    count, parts = len(annotation.transcripts), annotation.parts
    lines = exon_lines(parts, count)
    exons = find_chains(lines, parts, annotation.contigs, count, lambda *_: False).exons
    matches = match_names(names, [transcript.name for transcript in annotation.transcripts])
    tails = lengths - exons.lengths[matches]
    fits = (matches != UNMATCHED) & (tails >= 0) & (tails <= _LONGEST_TAIL)
    sizes = np.diff(exons.edges)[matches] * fits
    return Exons(exons.contigs, edges_of(sizes), exons.table[runs(exons.edges[matches], sizes)])
