"""What the workflow learns from the first reads of a file, before it hands the file to a tool."""

import re
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import pysam

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

_READS = 1000
_UMI_IN_NAME = re.compile(r"([_:])[ACGTN]{3,}([+-][ACGTN]+)?$")


def has_long_reads(fastq: str) -> bool:
    """As `quant` judges it. False for a file that another rule has yet to write."""
    return Path(fastq).is_file() and _opens_with_long_reads(fastq)


@cache
def _opens_with_long_reads(fastq: str) -> bool:
    # Every job parses the Snakefile, and most have no need to load the kernels.
    from bitseq_vb.placement.long.mapper import are_long
    from bitseq_vb.placement.reads.sources import open_lane
    from bitseq_vb.runtime.workers import SERIAL

    # A damaged file fails in its own job, and need not stop the other samples.
    with suppress(InputError), open_lane((fastq,), False, SERIAL, lambda _: None) as lane:
        return lane.opening is not None and are_long(lane.opening)
    return False


def has_mate_suffixes(fastq: str) -> bool:
    """Whether names end in /1. STAR would cut them there, and lose a UMI that followed."""
    with open_bytes(Path(fastq)) as file:
        return bool(re.match(rb"\S+/1\s", file.readline()))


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
