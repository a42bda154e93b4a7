"""The tables for people: transcripts.tsv and genes.tsv."""

from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.formats.tsv import Column, as_text, write_tsv
from bitseq_vb.likelihood.table import BACKGROUND_KINDS, INTERGENIC, NOVEL, LikelihoodTable
from bitseq_vb.models.abundance.samples import Allowance
from bitseq_vb.output.quantification import COUNT_DECIMALS, Quantification
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.targets.gene_groups import gene_labels, group_by_gene

TRANSCRIPTS_TSV, GENES_TSV = "transcripts.tsv", "genes.tsv"


def write_transcript_table(result: Quantification, folder: Path) -> None:
    texts = {"name": as_text(result.names), "gene": as_text(result.genes)}
    numbers = columns_of_groups(result, np.arange(len(result.names)))
    known = result.likelihoods.transcripts
    labels = {"symbol": as_text(known.symbols), "biotype": as_text(known.biotypes)}
    write_tsv(folder / TRANSCRIPTS_TSV, texts, numbers, labels)


def write_gene_table(result: Quantification, folder: Path) -> None:
    if not any(result.genes):
        return
    names, gene_of = group_by_gene(result.names, result.genes)
    numbers = {"transcripts": Column(np.bincount(gene_of)), **columns_of_groups(result, gene_of)}
    numbers["length"] = numbers["length"]._replace(decimals=3)
    for kind in result.background:
        if kind != BACKGROUND_KINDS[INTERGENIC]:
            totals = np.bincount(gene_of, result.background_of_transcripts(kind))
            numbers[kind] = Column(totals, COUNT_DECIMALS)
    known = result.likelihoods.transcripts
    labels = gene_labels(gene_of, as_text(known.symbols), as_text(known.biotypes))
    write_tsv(folder / GENES_TSV, {"name": as_text(names)}, numbers, labels)


def columns_of_groups(result: Quantification, group_of: Ints) -> dict[str, Column]:
    """The numbers of each group of transcripts."""

    def total(values: Floats) -> Floats:
        return np.bincount(group_of, values)

    # As in tximport, a gene's length is the mean of its transcripts', weighted by their abundance.
    weights = np.where(total(result.tpm)[group_of] > 0, result.tpm, 1.0)
    weights /= total(weights)[group_of]
    unique, ambiguous = _unique_and_ambiguous(result.likelihoods.table, group_of)
    columns = {
        "length": Column(total(weights * result.likelihoods.transcripts.lengths)),
        "effective_length": Column(total(weights * result.effective_lengths), 3),
        "count": Column(total(result.counts), COUNT_DECIMALS),
        "tpm": Column(total(result.tpm), 6),
        "unique": Column(unique),
        "ambiguous": Column(ambiguous),
        "posterior_mean": Column(total(result.posterior_mean), 12),
    }
    if result.samples:
        spread = result.samples.spread(group_of)
        spread = spread.for_users(columns["count"].values, unique, ambiguous, _allowance(result))
        for name, values in spread._asdict().items():
            columns[f"count_{name}"] = Column(values, COUNT_DECIMALS)
    if len(result.likelihoods.wrong_strand):
        columns["wrong_strand"] = Column(total(result.likelihoods.wrong_strand), COUNT_DECIMALS)
    return columns


def _allowance(result: Quantification) -> Allowance:
    if not result.likelihoods.library.get("long_reads"):
        return Allowance()
    novel = result.background_of_transcripts(BACKGROUND_KINDS[NOVEL])
    return Allowance.for_long_reads(novel.sum(), result.counts.sum())


def _unique_and_ambiguous(table: LikelihoodTable, group_of: Ints) -> tuple[Ints, Ints]:
    tallies = np.zeros((3, group_of.max() + 1), np.int64)
    _count_listings(table.row_edges, table.transcripts, table.fragments, group_of, tallies)
    return tallies[0], tallies[1]


@kernel
def _count_listings(
    edges: Ints,
    transcripts: Ints,
    fragments: Ints,
    group_of: Ints,
    tallies: Ints,
) -> None:
    """Add each row's fragments, once, to every group that it lists. Background is no group."""
    unique, ambiguous, last_row = tallies[0], tallies[1], tallies[2]
    for row, count in enumerate(fragments):
        stop = edges[row + 1]
        while stop > edges[row] and transcripts[stop - 1] >= len(group_of):
            stop -= 1
        listed = transcripts[edges[row] : stop]
        shared = False
        for transcript in listed:
            shared |= group_of[transcript] != group_of[listed[0]]
        for transcript in listed:
            group = group_of[transcript]
            if last_row[group] != row + 1:
                last_row[group] = row + 1
                (ambiguous if shared else unique)[group] += count
