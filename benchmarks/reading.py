"""What it would cost to take a BAM's records from pysam, in place of our bulk reader."""

import time
from collections import deque
from collections.abc import Callable
from operator import attrgetter, call
from pathlib import Path

import pysam

import bitseq_vb
from benchmarks.tables import markdown
from bitseq_vb.formats.bam.batches import cut_batches
from bitseq_vb.formats.bam.header import split_header
from bitseq_vb.formats.bgzf import inflate

_SCORED_FIELDS = attrgetter(
    *("query_name", "flag", "reference_id", "reference_start"),
    *("cigartuples", "query_sequence", "query_qualities"),
)


def reading_table(bam: Path, fasta: Path) -> str:
    def quant() -> None:
        bitseq_vb.quant(bam, fasta, threads=1)

    def in_bulk() -> None:
        with bam.open("rb") as file:
            _, chunks = split_header(inflate(file.read, str(bam)), str(bam))
            deque(map(call, cut_batches(chunks, str(bam))), maxlen=0)

    def through_pysam(fields: bool) -> None:
        with pysam.AlignmentFile(str(bam)) as file:
            deque(map(_SCORED_FIELDS, file) if fields else file, maxlen=0)

    quant()  # Loads the kernels and the file.
    seconds = {
        "The whole of `quant`": cpu_seconds(quant),
        "Our reader: inflate, and find each record": cpu_seconds(in_bulk),
        "pysam: step through the records": cpu_seconds(lambda: through_pysam(False)),
        "pysam: also get the fields that are scored": cpu_seconds(lambda: through_pysam(True)),
    }
    whole = next(iter(seconds.values()))
    rows = [[name, f"{taken:.2f}", f"{taken / whole:.0%}"] for name, taken in seconds.items()]
    return markdown(["", "CPU seconds", "Of the run"], rows)


def cpu_seconds(work: Callable[[], None]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began
