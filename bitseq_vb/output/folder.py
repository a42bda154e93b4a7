"""A sample's output folder, whole."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bitseq_vb.output.m_alphas import M_ALPHAS, write_m_alphas
from bitseq_vb.output.multiqc import GENERAL_STATISTICS_JSON, MULTIQC_JSON, write_multiqc_row
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.replicates import REPLICATE_FILES, write_replicates
from bitseq_vb.output.salmon import CMD_INFO, META_INFO, write_salmon_files
from bitseq_vb.output.tables import (
    GENES_TSV,
    TRANSCRIPTS_TSV,
    write_gene_table,
    write_transcript_table,
)
from bitseq_vb.runtime.workers import Workers


def sample_name(folder: str | os.PathLike[str]) -> str:
    """A sample is named after its folder. Links are not followed, so that one can rename it."""
    return os.fsencode(Path(os.path.abspath(folder)).name).decode(errors="replace")  # noqa: PTH100


def files_beside_quant_sf(samples: int, m_alphas: bool) -> list[str]:
    """What `write_result` may write. Whether there are genes is not known before the run."""
    names = [TRANSCRIPTS_TSV, GENES_TSV, CMD_INFO, META_INFO, MULTIQC_JSON, GENERAL_STATISTICS_JSON]
    return names + [*REPLICATE_FILES] * bool(samples) + [M_ALPHAS] * m_alphas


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
