"""A worst case: transcripts made of shared repeats, so that reads have a hundred placements and
the table is one giant component."""

import gzip
from pathlib import Path

import numpy as np

from benchmarks.sequences import spell, write_fasta

TRANSCRIPTS, REPEATS, REPEATS_PER_TRANSCRIPT, REPEAT_LENGTH = 6_000, 100, 2, 1_000
DIVERGENCE = 0.005


def write_tangle(folder: Path) -> None:
    random = np.random.default_rng(1)
    repeats = random.integers(0, 4, (REPEATS, REPEAT_LENGTH), np.uint8)
    chosen = random.integers(0, REPEATS, (TRANSCRIPTS, REPEATS_PER_TRANSCRIPT))
    bases = repeats[chosen].reshape(TRANSCRIPTS, -1)
    changed = random.random(bases.shape) < DIVERGENCE
    bases[changed] = random.integers(0, 4, changed.sum())
    names = [f"t{number}" for number in range(TRANSCRIPTS)]
    tpm = random.lognormal(0, 2, TRANSCRIPTS) * (random.random(TRANSCRIPTS) < 0.5)

    folder.mkdir(parents=True, exist_ok=True)
    write_fasta(folder / "transcripts.fa", zip(names, map(spell, bases), strict=True))
    lines = "".join(f"{name}\t{value}\n" for name, value in zip(names, tpm, strict=True))
    (folder / "profile.tsv.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
