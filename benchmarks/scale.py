"""Memory at full scale: a 3 Gb genome, the whole human annotation, and any number of pairs."""

import os
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Thread

import numpy as np
from isal import isal_zlib

from benchmarks.annotation import read_gtf
from benchmarks.inputs import Inputs, Sample
from benchmarks.metrics import differing_share
from benchmarks.processes import run
from benchmarks.references import Reference
from benchmarks.simulator.aligned import DeepLibrary
from benchmarks.simulator.library import Library
from benchmarks.speed import COST_COLUMNS, cost_cells, read_into_page_cache
from benchmarks.tables import markdown, read_profile
from benchmarks.tools import QUANT, read_out_folder

# A deep, stranded library of total RNA: its background puts reads all over the genome.
DEEP = Library(1, strand="reverse", read_length=100, unspliced=0.2, dna=0.02)
STREAMED_INPUTS = {
    "bam": "transcriptome.bam -t {fasta}",
    "genome": "genome.bam --annotation {gtf} --genome {genome}",
    "fastq": "-1 reads_1.fq -2 reads_2.fq -t {fasta}",
    "fastq-genome": "-1 reads_1.fq -2 reads_2.fq --annotation {gtf} --genome {genome}",
}
BGZF_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
BGZF_END = BGZF_HEADER + bytes.fromhex("1b0003000000000000000000")
BLOCK_BYTES = 0xFF00

read_annotation = cache(read_gtf)


def scale_table(
    reference: Reference,
    profile: Path,
    doors: Sequence[str],
    depths: Sequence[int],
    options: str,
    piped: bool,
) -> str:
    rows = []
    for door in doors:
        for pairs in depths:
            library = deep_library(reference, profile, door, pairs)
            inputs = Inputs(Sample(reference.name, reference, Path()))
            command = f"{inputs.fill(f'{QUANT} {STREAMED_INPUTS[door]}')} {options}"
            for path in inputs.used:
                read_into_page_cache(path)
            folder = Path(tempfile.mkdtemp(prefix="scale", dir=reference.workspace.root))
            for name, pieces in streams(library, door).items():
                (start_pipe if piped else write_stream)(folder / name, pieces)
            cost = run(command, folder)
            counts = read_out_folder(folder).in_order(library.names).counts
            truth = library.of_isoforms(library.counts).astype(np.float64)
            shares = counts.sum() / truth.sum(), differing_share(counts, truth)
            rows.append([door, f"{pairs:,}", *cost_cells(cost), *(f"{s:.2%}" for s in shares)])
            shutil.rmtree(folder)
    return markdown(["Door", "Pairs", *COST_COLUMNS, "Counted", "Misassigned"], rows)


def deep_library(reference: Reference, profile: Path, door: str, pairs: int) -> DeepLibrary:
    """Only the doors that have a genome get background."""
    annotation = read_annotation(reference.annotation)
    names = [isoform.name for isoforms in annotation.values() for isoform in isoforms]
    molarities = dict(zip(names, read_profile(profile, names), strict=True))
    library = DEEP if "genome" in door else replace(DEEP, unspliced=0.0, dna=0.0)
    mature = round(pairs * (1 - library.unspliced - library.dna))
    return DeepLibrary(reference.genome, annotation, molarities, replace(library, fragments=mature))


def streams(library: DeepLibrary, door: str) -> dict[str, Iterator[bytes]]:
    if door == "bam":
        return {"transcriptome.bam": as_bgzf(library.transcriptome_bam())}
    if door == "genome":
        return {"genome.bam": as_bgzf(library.genome_bam())}
    return {f"reads_{read}.fq": library.fastq(read) for read in (1, 2)}


def as_bgzf(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks are stored, not compressed, as by `samtools view -u`."""
    for piece in pieces:
        for start in range(0, len(piece), BLOCK_BYTES):
            data = piece[start : start + BLOCK_BYTES]
            sizes = struct.pack("<HBHH", len(data) + 30, 1, len(data), len(data) ^ 0xFFFF)
            yield BGZF_HEADER + sizes + data + struct.pack("<II", isal_zlib.crc32(data), len(data))
    yield BGZF_END


def write_stream(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def start_pipe(path: Path, pieces: Iterable[bytes]) -> None:
    os.mkfifo(path)
    # A daemon, since it would wait for ever if its reader failed.
    Thread(target=write_stream, args=(path, pieces), daemon=True).start()
