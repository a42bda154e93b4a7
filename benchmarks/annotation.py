"""Read the exons of isoforms from BED12 and from GTF."""

import gzip
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

GTF_EXON = re.compile(
    r"(\S+)\t[^\t]*\texon\t(\d+)\t(\d+)\t\S+\t(\S)\t"
    r'(?=.*gene_id "([^"]+)")(?=.*transcript_id "([^"]+)")'
)


class Isoform(NamedTuple):
    name: str
    gene: str
    strand: str
    exons: NDArray[np.int64]  # one row of (start, end) per exon, zero-based and half-open


Annotation = dict[str, list[Isoform]]  # by chromosome


def read_bed(path: Path) -> Annotation:
    """The file is gzipped, and has the gene in a thirteenth column."""
    isoforms = defaultdict(list)
    with gzip.open(path, "rt") as lines:
        for line in lines:
            chromosome, start, _, name, _, strand, *_, sizes, offsets, gene = line.split()
            starts = int(start) + np.fromstring(offsets, dtype=np.int64, sep=",")
            ends = starts + np.fromstring(sizes, dtype=np.int64, sep=",")
            isoforms[chromosome].append(Isoform(name, gene, strand, np.c_[starts, ends]))
    return isoforms


def read_gtf(path: Path) -> Annotation:
    exons = defaultdict(list)
    with path.open() as lines:
        for found in filter(None, map(GTF_EXON.match, lines)):
            chromosome, start, end, strand, gene, name = found.groups()
            exons[chromosome, name, gene, strand].append((int(start) - 1, int(end)))
    isoforms = defaultdict(list)
    for (chromosome, name, gene, strand), spans in exons.items():
        isoforms[chromosome].append(Isoform(name, gene, strand, np.array(sorted(spans))))
    return isoforms
