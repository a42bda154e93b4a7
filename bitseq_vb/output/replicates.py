"""Inferential replicates, where tximport, fishpond and edgeR look for them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from isal import igzip

from bitseq_vb.arrays import Floats
from bitseq_vb.models.abundance.samples import Samples
from bitseq_vb.output.quantification import Quantification

REPLICATES_FOLDER = "aux_info/bootstrap"
REPLICATE_FILES = f"{REPLICATES_FOLDER}/names.tsv.gz", f"{REPLICATES_FOLDER}/bootstraps.gz"


def write_replicates(result: Quantification, folder: Path) -> None:
    if not result.samples:
        return
    (folder / REPLICATES_FOLDER).mkdir(parents=True, exist_ok=True)
    names, draws = (folder / name for name in REPLICATE_FILES)
    _write_gzip(names, ["\t".join(result.names).encode(), b"\n"])
    replicates = _with_counting_noise(result.samples, result.inference.seed)
    _write_gzip(draws, (counts.tobytes() for counts in replicates))


def _with_counting_noise(samples: Samples, seed: int) -> Iterator[Floats]:
    """Readers expect what sequencing the library again would give, so Poisson noise is added."""
    random = np.random.default_rng(seed)
    for draw in samples.draws:
        counts = np.zeros(samples.transcript_count, "<f8")
        counts[samples.listed] = random.poisson(draw)
        yield counts


def _write_gzip(path: Path, blocks: Iterable[bytes]) -> None:
    """One member, as tximport needs, with no name or time to make equal results differ."""
    with path.open("wb") as file, igzip.IGzipFile("", "wb", 1, file, mtime=0) as compressed:
        for block in blocks:
            compressed.write(block)
