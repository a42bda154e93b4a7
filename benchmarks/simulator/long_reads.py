"""Long reads: one per molecule, anchored at its 3' end, with substitutions and indels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import Transcripts, spell
from benchmarks.simulator.fragments import Fragments
from benchmarks.simulator.short_reads import substitute
from benchmarks.tables import Floats

TRUNCATED_SHARE = 0.3
MEAN_QUALITY = 14  # with the spread below, about 5% of bases are wrong
QUALITY_SD = 3
SUBSTITUTION, DELETION, INSERTION = 0.4, 0.35, 0.25  # shares of the errors


def draw_molecules(
    transcripts: Transcripts, abundances: Floats, total: int, random: np.random.Generator
) -> Fragments:
    """Each end loses a few bases; a truncated read also loses up to 70% from its 5' end."""
    sources = random.choice(len(abundances), total, p=abundances / abundances.sum())
    lengths = transcripts.lengths[sources]
    lost_5, lost_3 = np.minimum(random.geometric(0.1, (2, total)) - 1, lengths // 10)
    truncation = (random.random(total) < TRUNCATED_SHARE) * random.uniform(0, 0.7, total)
    return Fragments(sources, lost_5 + (truncation * lengths).astype(np.int64), lengths - lost_3)


def write_long_reads(
    path: Path,
    transcripts: Transcripts,
    molecules: Fragments,
    forward_share: float,
    random: np.random.Generator,
) -> None:
    with path.open("w") as fastq:
        for serial, (t, start, end) in enumerate(zip(*molecules, strict=True)):
            bases = transcripts.sequence(t)[start:end]
            if random.random() >= forward_share:
                bases = 3 - bases[::-1]
            bases, qualities = misread(bases, random)
            scores = (qualities + 33).tobytes().decode()
            fastq.write(f"@r{serial}\n{spell(bases)}\n+\n{scores}\n")


def misread(
    bases: NDArray[np.uint8],
    random: np.random.Generator,
    mean_quality: float = MEAN_QUALITY,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the bases as they are called, and their qualities."""
    qualities = random.normal(mean_quality, QUALITY_SD, len(bases)).clip(2).round().astype(np.uint8)
    # A draw below 1 is an error, and where it falls in [0, 1) tells which kind.
    draws = random.random(len(bases)) / 10 ** (qualities / -10)
    kinds = np.searchsorted(np.cumsum([SUBSTITUTION, DELETION, INSERTION]), draws)
    copies = np.array([1, 0, 2, 1])[kinds]
    called = np.repeat(bases, copies)
    substitute(called, np.repeat(kinds == 0, copies), random)
    inserted = np.cumsum(copies)[kinds == 2] - 1
    called[inserted] = random.integers(4, size=len(inserted))
    return called, np.repeat(qualities, copies)
