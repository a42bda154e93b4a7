"""A sample's output folder, whole."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bitseq_vb.output.m_alphas import write_m_alphas
from bitseq_vb.output.multiqc import write_multiqc_row
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.replicates import write_replicates
from bitseq_vb.output.salmon import write_salmon_files
from bitseq_vb.output.tables import write_gene_table, write_transcript_table
from bitseq_vb.runtime.workers import Workers


def sample_name(folder: str | os.PathLike[str]) -> str:
    """A sample is named after its folder. Links are not followed, so that one can rename it."""
    return os.fsencode(Path(os.path.abspath(folder)).name).decode(errors="replace")  # noqa: PTH100


def write_result(
    result: Quantification,
    folder: Path,
    sample: str,
    command: dict[str, Any],
    m_alphas: bool,
    workers: Workers,
) -> None:
    """Write into an empty folder. `command` is recorded in cmd_info.json."""
    writers: list[Callable[[Quantification, Path], None]] = [
        write_replicates,
        write_transcript_table,
        write_gene_table,
        partial(write_salmon_files, command=command),
        partial(write_multiqc_row, sample=sample),
    ]
    if m_alphas:
        writers.append(write_m_alphas)
    workers.run(lambda write: write(result, folder), writers)
