"""Deciding whether a sample's alignments lack hits, and rewriting its spool if they do."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Ints, Item, Records, edges_of
from bitseq_vb.placement.completion.copies import Copies, marks_of
from bitseq_vb.placement.completion.places import with_other_places
from bitseq_vb.placement.placements import FRAGMENT, PLACEMENT, SINGLE, Batches, Placed, Spool
from bitseq_vb.placement.reads.mapper import mapper_for
from bitseq_vb.placement.sample import TALLY, Sample
from bitseq_vb.placement.scoring import RANDOM_BASE
from bitseq_vb.progress import Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import Reading
from bitseq_vb.targets.transcriptome import Transcriptome

_FEWEST_FRAGMENTS = 50


def completed(sample: Sample, reading: Reading, workers: Workers, progress: Progress) -> Sample:
    """The sample with the hits that it lacks, and a warning. Long reads are left alone."""
    if sample.long_reads:
        return sample
    sign = _sign_of_missing_hits(sample.tally, sample.transcriptome)
    if reading.complete == "yes" or (sign and reading.complete == "auto"):
        progress.begin("Completing the alignments")
        outcome = _complete(
            sample.spool, sample.tally, sample.transcriptome, workers, reading.temp_dir
        )
    else:
        outcome = (
            "Transcripts that share sequence cannot then be told apart. Leave out `--complete no`, "
            "or align with multi-mapping on, as with `bowtie2 -k 100`"
        )
    return replace(sample, warnings=[*sample.warnings, f"{sign}. {outcome}."]) if sign else sample


def _sign_of_missing_hits(tally: Item, transcriptome: Transcriptome) -> str | None:
    """What shows that hits were left out, if anything does. It is judged on the whole sample."""
    placed = int(tally["by_kinds"].sum())
    if placed < _FEWEST_FRAGMENTS:
        return None
    if tally["no_primary"] > 0.01 * placed:
        return (
            f"{tally['no_primary'] / placed:.0%} of aligned fragments have lost their primary "
            "record, as when alignments to transcripts are deduplicated by UMI"
        )
    if tally["several_hits"] <= 0.001 * placed and transcriptome.shared_fraction() > 0.02:
        return "The aligner seems to have reported only one hit per read"
    if tally["hits_omitted"] > 0.002 * placed:
        return (
            f"For {tally['hits_omitted'] / placed:.1%} of aligned fragments the aligner found "
            "several equal hits but reported one"
        )
    return None


def _complete(
    spool: Spool, tally: Item, transcriptome: Transcriptome, workers: Workers, folder: Path | None
) -> str:
    """Overwrite `spool` and `tally`, and say what changed."""
    sequences, before = transcriptome.sequences, spool.fragments.size
    mapper = mapper_for(sequences, transcriptome.representative, workers)

    def add_places(placed: Placed) -> tuple[Placed, Ints, int, tuple[Records, Ints]]:
        sizes, counts = placed.fragments["placements"].copy(), _count(placed)
        placed, is_new = with_other_places(placed, sequences, mapper)
        gains = int(np.count_nonzero(placed.fragments["placements"] > sizes))
        return placed, counts, gains, marks_of(placed, is_new)

    with Batches(FRAGMENT, PLACEMENT, folder) as completed, Copies(folder) as copies:
        gained, change = 0, np.zeros(1, TALLY).view(np.int64)
        for placed, counts, gains, marks in spool.map(add_places, workers):
            completed.extend(placed)
            copies.add(*marks)
            gained, change = gained + gains, change - counts
        surplus = copies.surplus(workers)
        spool.rewind((0, 0))
        for placed in completed.map(lambda placed: _without(placed, surplus), workers):
            spool.extend(placed)
            change += _count(placed)
    for name in ("by_kinds", "single_bases"):
        tally[name] += change.view(TALLY)[0][name]

    merged = f", and {len(surplus):,} that are copies of another by their UMI were left out"
    return (
        f"{gained / max(before, 1):.0%} of aligned fragments were given the other transcripts that "
        f"have their bases{merged * bool(len(surplus))}"
    )


def _without(placed: Placed, names: Ints) -> Placed:
    if not len(names):
        return placed
    own = placed.fragments["name"]
    kept = names[np.searchsorted(names, own) % len(names)] != own
    sizes = placed.fragments["placements"]
    return Placed(
        placed.fragments.compress(kept), placed.placements.compress(np.repeat(kept, sizes))
    )


def _count(placed: Placed) -> Ints:
    """As plain integers, the part of a tally that completion changes."""
    tallies = np.zeros(1, TALLY)
    tally = tallies[0]
    firsts, kinds = edges_of(placed.fragments["placements"])[:-1], placed.placements["kind"]
    sets = np.bitwise_or.reduceat(1 << kinds, firsts)
    tally["by_kinds"] += np.bincount(sets, minlength=len(tally["by_kinds"]))
    is_single = kinds[firsts] >> 1 == SINGLE
    tally["single_bases"] += placed.fragments["noise_cost"][is_single].sum() // RANDOM_BASE
    return tallies.view(np.int64)
