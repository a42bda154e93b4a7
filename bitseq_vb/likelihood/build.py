"""The first stage, whole: from alignment files to likelihoods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.library.background.model import Background, learn_background
from bitseq_vb.library.model import Library, learn_library
from bitseq_vb.library.protocol import log_likelihoods
from bitseq_vb.library.strand.placements import EXCESS_UNIT
from bitseq_vb.likelihood.background import (
    log_likelihoods_of_both,
    with_background,
    with_novel_isoforms,
)
from bitseq_vb.likelihood.merging import Fragments, RowMerger
from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable, Transcripts
from bitseq_vb.likelihood.witness import Witness
from bitseq_vb.placement.doors import read_sample
from bitseq_vb.placement.placements import COST_UNIT, Placed, Spool
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.reference_files import GenomeFiles
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.gene_map import GeneMap

BIN_WIDTH = 0.5
"""In nats. Bins ten times finer double the rows and change accuracy in the fifth digit."""


def build_likelihoods(
    sources: Sequence[str] | ReadFiles,
    reference: Path | GenomeFiles,
    reading: Reading,
    workers: Workers,
    progress: Progress,
    witness: Witness | None = None,
    gene_map: GeneMap | None = None,
) -> Likelihoods:
    with Spool(reading.temp_dir, witness.reads_of if witness else None) as spool:
        sample = read_sample(sources, reference, spool, reading, workers, progress, gene_map)
        return likelihoods_of(sample, reading, workers, progress, witness)


def likelihoods_of(
    sample: Sample,
    reading: Reading,
    workers: Workers,
    progress: Progress,
    witness: Witness | None = None,
) -> Likelihoods:
    progress.begin("Learning the library model")
    genome = sample.genome
    background = learn_background(sample, genome, workers) if genome else None
    mature = background.without(sample, workers) if background else sample
    library = learn_library(mature, reading, workers)
    progress.begin("Building the likelihood table")
    table, wrong_strand = tabulate(sample, library, workers, background, witness)

    reference = sample.transcriptome
    normalisers = np.exp(table.log_normalisers[: table.transcript_count])
    transcripts = Transcripts(
        reference.names,
        reference.sequences.lengths,
        library.protocol.effective_lengths(normalisers, workers),
        [""] * len(reference.names),
        reference.fasta.sequence_hash,
        reference.fasta.name_hash,
        exons=genome.exons if genome else None,
    ).labelled(genome.labels if genome else reference.labels)
    by_kinds = sample.tally["by_kinds"]
    laid_out = int(by_kinds[np.arange(len(by_kinds)) & library.strand.layout.kinds != 0].sum())
    left_out = {
        "unaligned": int(sample.tally["unaligned"]),
        "qc_failed": int(sample.tally["qc_failed"]),
        "discordant": int(sample.tally["discordant"] + by_kinds.sum()) - laid_out,
        "wrong_strand": laid_out - table.fragment_count,
    }
    description = library.description | (
        {"background": background.description} if background else {}
    )
    if sample.long_reads:
        description["extra_parts"] = int(sample.tally["extra_parts"])
    warnings = library.warnings + library.strand.warnings(reference.names, wrong_strand)
    return Likelihoods(
        table,
        transcripts,
        left_out,
        description,
        library.protocol.fragment_lengths(),
        sample.warnings + warnings,
        wrong_strand,
    )


def tabulate(
    sample: Sample,
    library: Library,
    workers: Workers,
    background: Background | None = None,
    witness: Witness | None = None,
) -> tuple[LikelihoodTable, Floats]:
    """The table, and each transcript's fragments that are left out as antisense RNA."""
    merger, excess = RowMerger(BIN_WIDTH, workers), PerThread(library.strand.new_excess)
    representative = sample.transcriptome.representative
    count = len(representative) + (library.novel.count if library.novel else 0)
    others = background.normalisers if background else np.zeros(0)
    used = np.zeros(count + len(others), np.bool_)

    renumber = background.renumbering(library.strand, library.protocol) if background else None
    is_contested = background is not None and background.prior_fragments.any()
    sequence_bias = library.protocol.sequence_bias(workers) if is_contested else None

    def add(placed: Placed) -> None:
        keep = witness.placements_of(placed, sample, library) if witness else None
        placed = renumber(placed) if renumber else placed
        placed = library.prepare(library.strand.apply(placed, excess.own()))
        transcripts = placed.placements["transcript"].copy()
        used[transcripts] = True
        sizes, noise_costs = placed.fragments["placements"], placed.fragments["noise_cost"]
        if background:
            log_weights = log_likelihoods_of_both(library.protocol, placed, count, sequence_bias)
        else:
            log_weights = log_likelihoods(library.protocol, placed.placements)
        if keep:
            keep(placed, log_weights)
        merger.add(
            Fragments(sizes.astype(np.int64), transcripts, log_weights, noise_costs / -COST_UNIT)
        )

    for _ in sample.spool.map(add, workers):
        pass
    stands_for = np.append(representative, np.arange(len(representative), len(used)))
    normalisers = library.protocol.normalisers(used[:count], workers)[stands_for[:count]]
    table = merger.finish(np.log(np.append(normalisers, others)))
    table = _with_duplicates(table, stands_for)
    shares = EXCESS_UNIT * np.bincount(representative)[representative]
    wrong_strand = np.sum(excess.all, axis=0)[representative] / shares
    table = with_background(table, background) if background else table
    return with_novel_isoforms(table, library.novel) if library.novel else table, wrong_strand


def _with_duplicates(table: LikelihoodTable, representative: Ints) -> LikelihoodTable:
    """Give every entry to all the transcripts of that sequence, whichever the aligner reported."""
    duplicate_counts = np.bincount(representative, minlength=len(representative))
    if duplicate_counts.max() == 1:
        return table
    duplicates = np.argsort(representative, kind="stable").astype(np.int32)
    copies = duplicate_counts[table.transcripts]
    return replace(
        table,
        row_edges=edges_of(copies)[table.row_edges],
        transcripts=take_rows(
            duplicates, edges_of(duplicate_counts), table.transcripts.astype(np.int64)
        ),
        log_weights=np.repeat(table.log_weights, copies),
    )
