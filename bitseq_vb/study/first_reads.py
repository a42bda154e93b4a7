"""What the workflow learns from the first reads of a file, before it hands the file to a tool."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pysam

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

_READS = 1000
_UMI_IN_NAME = re.compile(r"([_:])[ACGTN]{3,}([+-][ACGTN]+)?$")


def has_long_reads(fastq: str) -> bool:
    """False for a file that another rule has yet to write."""
    lengths = np.array([len(line) for line in _opening(fastq)[1::4]], np.int64)
    return bool(lengths[lengths > 700].sum() > 0.1 * lengths.sum())


def has_mate_suffixes(fastq: str) -> bool:
    """Whether names end in /1. STAR would cut them there, and lose a UMI that followed."""
    return any(line.split()[0].endswith(b"/1") for line in _opening(fastq)[:1] if line)


def dedup_options(bam: str, finds_umis: bool) -> list[str]:
    """The options that tell `umi_tools dedup` whether reads are paired, and where UMIs are."""
    # Python opens it, as htslib would print an error for a file that is yet to be written.
    with Path(bam).open("rb") as raw, pysam.AlignmentFile(raw, check_sq=False) as file:
        if file.is_cram:
            raise InputError(
                bam, "umi_tools cannot read CRAM", "Convert it with `samtools view -b`"
            )
        records = list(islice(file, _READS))
    options = ["--paired", "--unmapped-reads=use"] if any(r.is_paired for r in records) else []
    if not finds_umis or not records:
        return options
    if all(record.has_tag("RX") for record in records):
        return [*options, "--extract-umi-method=tag", "--umi-tag=RX"]
    matches = [_UMI_IN_NAME.search(record.query_name or "") for record in records]
    if matches[0] and all(matches):
        return [*options, f"--umi-separator={matches[0][1]}"]
    cause = f"its reads, such as {records[0].query_name}, have no UMI in their names or in RX tags"
    raise InputError(bam, cause, "If the UMIs are among the reads' bases, set umi_pattern")


def _opening(fastq: str) -> list[bytes]:
    if not Path(fastq).is_file():
        return []
    with open_bytes(Path(fastq)) as file:
        return [line.strip() for line in islice(file, 4 * _READS)]
