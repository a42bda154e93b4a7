"""A study's genes: one map that serves all its samples, and the counts that only genes have."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.formats.annotation.features import Labels
from bitseq_vb.formats.tsv import as_text
from bitseq_vb.output.tables import GENES_TSV, TRANSCRIPTS_TSV
from bitseq_vb.settings import PathLike
from bitseq_vb.study.estimates import read_estimates
from bitseq_vb.study.folders import ResultFolder, intact
from bitseq_vb.targets.gene_map import read_gene_map

GENE_ONLY_COUNTS = ("unspliced", "novel")
"""Entries of the ledger that genes.tsv shares out among the genes."""


class StudyGenes(NamedTuple):
    """The lists have an item for each transcript, which is empty if it is not known."""

    genes: list[str]
    symbols: list[str]
    biotypes: list[str]
    warnings: list[str]


def genes_of_study(
    transcripts: list[str], samples: Sequence[ResultFolder], gene_map: PathLike | None
) -> StudyGenes:
    """The map that is given, or else the fullest that any sample had."""
    labels = _labels_in_samples(transcripts, samples)
    doubts: list[str] = []
    if gene_map:
        given, doubts = read_gene_map(Path(gene_map)).labels_of(
            transcripts, [g for g, *_ in labels]
        )
        labels = [new.filled_from(old) for new, old in zip(given, labels, strict=True)]
    genes, symbols, biotypes = map(list, zip(*labels, strict=True))
    return StudyGenes(genes, symbols, biotypes, doubts or _missing_genes(genes))


def read_gene_counts(sample: ResultFolder, genes: list[str], measure: str) -> Floats | None:
    """A column of genes.tsv, in the order of `genes`. None if it lacks that, or has other genes."""
    path = sample.path / GENES_TSV
    if measure not in sample.meta["ledger"] or not path.exists():
        return None
    with intact(path):
        titles, *rows = (line.split("\t") for line in path.read_text("utf-8").split("\n")[:-1])
        place, names = titles.index(measure), as_text(genes)
        cells = {row[0]: row[place] for row in rows}
        if cells.keys() != set(names):
            return None
        return np.array([cells[name] for name in names], float)


def _labels_in_samples(transcripts: list[str], samples: Sequence[ResultFolder]) -> list[Labels]:
    fullest = max(samples, key=lambda sample: sample.named_transcripts)
    names = read_estimates(fullest).names
    rows = fullest.transcript_rows(names, range(len(names)))
    with intact(fullest.path / TRANSCRIPTS_TSV):
        known = {
            name: Labels(row["gene"], row.get("symbol", ""), row.get("biotype", ""))
            for name, row in zip(names, rows, strict=True)
        }
    return [known.get(name, Labels()) for name in transcripts]


def _missing_genes(genes: list[str]) -> list[str]:
    if not any(genes):
        return ["No genes are known, so there are no matrices of genes. Give -g / --gene-map."]
    if missing := genes.count(""):
        return [f"{missing:,} transcripts have no gene, so each has a row of its own among them."]
    return []
