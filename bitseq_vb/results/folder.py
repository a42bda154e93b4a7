"""A sample's output folder, whole."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bitseq_vb.results.quantification import Quantification
from bitseq_vb.results.salmon import write_salmon_files
from bitseq_vb.results.tables import write_gene_table, write_transcript_table
from bitseq_vb.runtime.workers import Workers


def write_result(
    result: Quantification, folder: Path, command: dict[str, Any], m_alphas: bool, workers: Workers
) -> None:
    """Write into an empty folder. `command` is recorded in cmd_info.json."""
    writers: list[Callable[[Quantification, Path], None]] = [
        write_transcript_table,
        write_gene_table,
        partial(write_salmon_files, command=command),
    ]
    workers.run(lambda write: write(result, folder), writers)
