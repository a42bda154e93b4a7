"""Simulated samples: reads made from an expression profile, and kept with their truth."""

import logging
from collections.abc import Callable
from dataclasses import fields
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pysam

from benchmarks.annotation import read_gtf
from benchmarks.inputs import Sample
from benchmarks.processes import quoted, run
from benchmarks.references import ALIGNMENTS, Reference, rsem_index
from benchmarks.sequences import gaps_in, read_transcripts
from benchmarks.simulator.background import Genome
from benchmarks.simulator.library import ORIGINS, Library, simulate
from benchmarks.tables import Abundances, Floats, read_abundances, read_profile, write_abundances
from benchmarks.tools import RSEM, quantify, read_rsem
from benchmarks.workspace import cached

log = logging.getLogger(__name__)

TRUTH = "truth.tsv"


def simulated_sample(reference: Reference, profile: Path, library: Library) -> Sample:
    def write_reads(folder: Path) -> Abundances:
        transcripts = read_transcripts(reference.fasta)
        genome = read_genome(reference) if library.has_background else None
        molarities = read_profile(profile, transcripts.names)
        return simulate(transcripts, molarities, library, folder, genome)

    profile_name = profile.name.partition(".")[0]
    reference.workspace.pin(profile_name, profile)
    name = f"{reference.name}-{profile_name}-{describe(library)}"
    return cached_sample(name, reference, library, write_reads)


def read_genome(reference: Reference) -> Genome:
    contigs, gaps = read_transcripts(reference.genome), gaps_in(reference.genome)
    return Genome(contigs, gaps, read_gtf(reference.annotation))


def rsem_sample(reference: Reference, profile: Path, library: Library) -> Sample:
    """Reads from rsem-simulate-reads, with the model that RSEM learns from our own such library."""
    teacher = simulated_sample(reference, profile, library)

    def write_reads(folder: Path) -> Abundances:
        learned = quantify(RSEM, teacher).folder
        names = read_rsem(learned).names
        # The simulator skips the header and reads only the sixth column.
        rows = zip(names, read_profile(profile, names), strict=True)
        lines = (f"{name}\t{name}\t0\t0\t0\t{tpm}\t0\t0\n" for name, tpm in rows)
        (folder / "profile.tsv").write_text("header\n" + "".join(lines))
        run(
            f"rsem-simulate-reads {quoted(rsem_index(reference))} "
            f"{quoted(learned / 'rsem.stat' / 'rsem.model')} profile.tsv 0 {library.fragments} "
            f"reads --seed {library.seed} -q",
            folder,
        )
        if library.layout == "single":
            (folder / "reads.fq").rename(library.fastq_files(folder)[0])
        with library.fastq_files(folder)[0].open() as fastq:
            # A name holds the read's number, its strand and its transcript, counted from 1.
            origins = [int(name.split("_")[2]) - 1 for name in islice(fastq, 0, None, 4)]
        np.save(folder / ORIGINS, np.array(origins, np.int32))
        return read_abundances(folder / "reads.sim.isoforms.results", "transcript_id", tpm="TPM")

    return cached_sample(f"{teacher.name}-rsem", reference, library, write_reads)


def cached_sample(
    name: str,
    reference: Reference,
    library: Library,
    write_reads: Callable[[Path], Abundances],
) -> Sample:
    def build(draft: Path) -> None:
        log.info("simulating %s", name)
        write_abundances(draft / TRUTH, write_reads(draft))

    folder = cached(reference.workspace.root / "samples" / name, build)
    lengths = library.fragment_mean, library.fragment_sd
    reads = tuple(library.fastq_files(folder))
    return Sample(
        name, reference, folder / ALIGNMENTS, library.layout, library.strand, lengths, reads
    )


def describe(library: Library) -> str:
    """Name a library by bias, layout and depth, and by any other setting off its default."""
    always = ["bias", "layout", "fragments"]
    changed = [
        f"{field.name}_{value}"
        for field in fields(library)
        if field.name not in always and (value := getattr(library, field.name)) != field.default
    ]
    return "-".join([str(getattr(library, name)) for name in always] + changed)


def truth_of(sample: Sample) -> Abundances:
    return read_abundances(sample.alignments.with_name(TRUTH))


def aligned_truth_of(sample: Sample) -> Floats:
    """The true counts among the fragments that aligned, in the order of `truth_of`."""

    def build(draft: Path) -> None:
        origins = np.load(sample.alignments.with_name(ORIGINS))
        aligned = np.zeros(len(origins), bool)
        with pysam.AlignmentFile(str(sample.aligned()), threads=2) as records:
            names = (str(record.query_name) for record in records if not record.is_unmapped)
            for name, _ in groupby(names):
                aligned[int(name.removeprefix("r").partition("_")[0])] = True
        counts = np.bincount(
            origins[aligned & (origins >= 0)], minlength=len(truth_of(sample).names)
        )
        np.save(draft / "counts.npy", counts)

    return np.load(cached(sample.alignments.with_name("aligned"), build) / "counts.npy")
