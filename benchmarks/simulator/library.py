"""Simulate a whole library: its reads, and the truth behind them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.sequences import Transcripts
from benchmarks.simulator.bias import BIASES
from benchmarks.simulator.fragments import draw_fragments, length_frequencies
from benchmarks.simulator.long_reads import draw_molecules, write_long_reads
from benchmarks.simulator.short_reads import write_short_reads
from benchmarks.tables import Abundances, Floats

FORWARD_SHARES = {"unstranded": 0.5, "forward": 1.0, "reverse": 0.0}
ORIGINS = "origins.npy"  # the transcript of each fragment, by the number in its name


@dataclass(frozen=True)
class Library:
    fragments: int
    layout: str = "paired"  # or single, or long
    bias: str = "none"
    strand: str = "unstranded"
    read_length: int = 76
    fragment_mean: int = 250
    fragment_sd: int = 50
    seed: int = 1

    def fastq_files(self, folder: Path) -> list[Path]:
        mates = (1, 2) if self.layout == "paired" else (1,)
        return [folder / f"reads_{mate}.fq" for mate in mates]


def simulate(
    transcripts: Transcripts, profile: Floats, library: Library, folder: Path
) -> Abundances:
    """Write the library's FASTQ files, given molar abundances, and return what they hold."""
    random = np.random.default_rng(library.seed)
    paths = library.fastq_files(folder)
    forward_share = FORWARD_SHARES[library.strand]
    if library.layout == "long":
        fragments = draw_molecules(transcripts, profile, library.fragments, random)
        effective_lengths = np.ones(len(profile))
        write_long_reads(paths[0], transcripts, fragments, forward_share, random)
    else:
        frequencies = length_frequencies(
            library.fragment_mean, library.fragment_sd, shortest=library.read_length
        )
        bias = BIASES[library.bias](len(profile), random)
        fragments, effective_lengths = draw_fragments(
            transcripts, profile, library.fragments, frequencies, bias, random
        )
        write_short_reads(paths, transcripts, fragments, library.read_length, forward_share, random)
    np.save(folder / ORIGINS, fragments.transcript.astype(np.int32))
    counts = np.bincount(fragments.transcript, minlength=len(profile)).astype(np.float64)
    return Abundances.from_counts(transcripts.names, counts, effective_lengths)
