"""The first stage, whole: from alignment files to likelihoods."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Ints, edges_of
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.library.description import describe_library
from bitseq_vb.library.learning import learn_library
from bitseq_vb.library.model import LENGTH_QUANTILES, Library
from bitseq_vb.library.strand import choose_library_type
from bitseq_vb.likelihood.merging import Fragments, RowMerger
from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable, Transcripts
from bitseq_vb.placement.alignments.reader import Sample, SampleReader
from bitseq_vb.placement.placements import COST_UNIT, Placed, Spool
from bitseq_vb.progress import Progress
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.genes import labels_in_titles

BIN_WIDTH = 0.5
"""In nats. Bins ten times finer double the rows and change accuracy in the fifth digit."""


def build_likelihoods(
    sources: Sequence[str], fasta: Path, reading: Reading, workers: Workers, progress: Progress
) -> Likelihoods:
    progress.begin(f"Reading {fasta}")
    with Spool(reading.temp_dir) as spool:
        reader = SampleReader(
            read_fasta(fasta, workers), spool, workers, reading.temp_dir, progress
        )
        sample = reader.read(sources)
        kind = choose_library_type(reading.library, sample.tally["by_kinds"], sample.name)
        progress.begin("Learning the library model")
        library = learn_library(sample, kind, reading, workers)
        progress.begin("Building the likelihood table")
        table = tabulate(sample, library, workers)

    reference = sample.transcriptome
    transcripts = Transcripts(
        reference.names,
        reference.sequences.lengths,
        library.effective_lengths(np.exp(table.log_normalisers), workers),
        [""] * len(reference.names),
        reference.fasta.sequence_hash,
        reference.fasta.name_hash,
    ).labelled(labels_in_titles(reference.titles))
    left_out = {
        "unaligned": int(sample.tally["unaligned"]),
        "qc_failed": int(sample.tally["qc_failed"]),
        "discordant": int(sample.tally["discordant"]) + kind.discordant,
        "wrong_strand": kind.wrong_strand,
    }
    lengths = library.lengths.probabilities if library.length_correction else np.zeros(0)
    description = describe_library(sample, library, reading)
    return Likelihoods(
        table, transcripts, left_out, description, lengths, sample.warnings + kind.warnings
    )


def tabulate(sample: Sample, library: Library, workers: Workers) -> LikelihoodTable:
    merger = RowMerger(BIN_WIDTH)
    representative = sample.transcriptome.representative
    used = np.zeros(len(representative), np.bool_)

    def add(placed: Placed) -> None:
        transcripts = placed.placements["transcript"].copy()
        used[transcripts] = True
        sizes, noise_costs = placed.fragments["placements"], placed.fragments["noise_cost"]
        log_weights = library.log_weights(placed.placements)
        merger.add(
            Fragments(sizes.astype(np.int64), transcripts, log_weights, noise_costs / -COST_UNIT)
        )

    for _ in sample.spool.map(add, workers):
        pass
    has_bases = (library.sequences.starts != NO_SEQUENCE) & (library.sequences.lengths > 0)
    # The lengths of transcripts that no fragment lists cannot move any count.
    normalisers = library.normalisers(np.where(used, LENGTH_QUANTILES, 2 * has_bases), workers)
    return _with_duplicates(merger.finish(np.log(normalisers[representative])), representative)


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
