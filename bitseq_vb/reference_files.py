"""How a caller names the reference: a FASTA of transcripts, or an annotation and a genome."""

from pathlib import Path
from typing import NamedTuple

from bitseq_vb.settings import PathLike


class GenomeFiles(NamedTuple):
    annotation: Path
    genome: Path


def reference_from(
    transcripts: PathLike | None, annotation: PathLike | None, genome: PathLike | None
) -> Path | GenomeFiles:
    if transcripts is not None and annotation is None and genome is None:
        return Path(transcripts)
    if transcripts is None and annotation is not None and genome is not None:
        return GenomeFiles(Path(annotation), Path(genome))
    raise ValueError("give either transcripts, or both an annotation and a genome")
