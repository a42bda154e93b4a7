"""The first stage, whole: from alignment files to likelihoods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.library.model import Library, learn_library
from bitseq_vb.library.protocol import log_likelihoods
from bitseq_vb.library.strand.placements import EXCESS_UNIT
from bitseq_vb.likelihood.merging import Fragments, RowMerger
from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable, Transcripts
from bitseq_vb.placement.doors import read_sample
from bitseq_vb.placement.placements import COST_UNIT, Placed, Spool
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import Progress
from bitseq_vb.read_files import ReadFiles
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.genes import labels_in_titles

BIN_WIDTH = 0.5
"""In nats. Bins ten times finer double the rows and change accuracy in the fifth digit."""


def build_likelihoods(
    sources: Sequence[str] | ReadFiles,
    fasta: Path,
    reading: Reading,
    workers: Workers,
    progress: Progress,
) -> Likelihoods:
    progress.begin(f"Reading {fasta}")
    with Spool(reading.temp_dir) as spool:
        sample = read_sample(sources, read_fasta(fasta, workers), spool, reading, workers, progress)
        return likelihoods_of(sample, reading, workers, progress)


def likelihoods_of(
    sample: Sample, reading: Reading, workers: Workers, progress: Progress
) -> Likelihoods:
    progress.begin("Learning the library model")
    library = learn_library(sample, reading, workers)
    progress.begin("Building the likelihood table")
    table, wrong_strand = tabulate(sample, library, workers)

    reference = sample.transcriptome
    transcripts = Transcripts(
        reference.names,
        reference.sequences.lengths,
        library.protocol.effective_lengths(np.exp(table.log_normalisers), workers),
        [""] * len(reference.names),
        reference.fasta.sequence_hash,
        reference.fasta.name_hash,
    ).labelled(labels_in_titles(reference.titles))
    layout = library.strand.layout
    left_out = {
        "unaligned": int(sample.tally["unaligned"]),
        "qc_failed": int(sample.tally["qc_failed"]),
        "discordant": int(sample.tally["discordant"]) + layout.discordant,
        "wrong_strand": layout.pairs + layout.single_reads - int(table.fragments.sum()),
    }
    warnings = library.warnings + library.strand.warnings(reference.names, wrong_strand)
    return Likelihoods(
        table,
        transcripts,
        left_out,
        library.description,
        library.protocol.fragment_lengths(),
        sample.warnings + warnings,
        wrong_strand,
    )


def tabulate(sample: Sample, library: Library, workers: Workers) -> tuple[LikelihoodTable, Floats]:
    """The table, and each transcript's fragments that are left out as antisense RNA."""
    merger, excess = RowMerger(BIN_WIDTH, workers), PerThread(library.strand.new_excess)
    representative = sample.transcriptome.representative
    used = np.zeros(len(representative), np.bool_)

    def add(placed: Placed) -> None:
        placed = library.strand.apply(placed, excess.own())
        transcripts = placed.placements["transcript"].copy()
        used[transcripts] = True
        sizes, noise_costs = placed.fragments["placements"], placed.fragments["noise_cost"]
        log_weights = log_likelihoods(library.protocol, placed.placements)
        merger.add(
            Fragments(sizes.astype(np.int64), transcripts, log_weights, noise_costs / -COST_UNIT)
        )

    for _ in sample.spool.map(add, workers):
        pass
    normalisers = library.protocol.normalisers(used, workers)
    table = _with_duplicates(merger.finish(np.log(normalisers[representative])), representative)
    owners = representative[: len(sample.transcriptome.names)]
    return table, np.sum(excess.all, axis=0)[owners] / (EXCESS_UNIT * np.bincount(owners)[owners])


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
