"""Read and write FASTA files, holding bases as the codes 0 to 3 (A, C, G, T)."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

LETTERS = np.frombuffer(b"ACGT", dtype=np.uint8)
# Anything but A, C, G and T counts as A: a simulated read needs some base there.
CODES = np.zeros(256, dtype=np.uint8)
CODES[np.frombuffer(b"ACGTacgt", dtype=np.uint8)] = [0, 1, 2, 3] * 2


class Transcripts(NamedTuple):
    """All the transcripts' bases, end to end."""

    names: list[str]
    bases: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def sequence(self, t: int) -> NDArray[np.uint8]:
        return self.bases[self.offsets[t] : self.offsets[t + 1]]

    def followed_by(self, others: "Transcripts") -> "Transcripts":
        offsets = np.r_[self.offsets, self.offsets[-1] + others.offsets[1:]]
        return Transcripts(self.names + others.names, np.r_[self.bases, others.bases], offsets)


def read_fasta(path: Path) -> dict[str, str]:
    with pysam.FastxFile(str(path)) as records:
        return {str(record.name): str(record.sequence) for record in records}


def read_transcripts(path: Path) -> Transcripts:
    sequences = read_fasta(path)
    offsets = np.cumsum([0, *map(len, sequences.values())], dtype=np.int64)
    return Transcripts(list(sequences), encode("".join(sequences.values())), offsets)


def gaps_in(path: Path) -> NDArray[np.int64]:
    """Where the file's sequences, end to end, have an N."""
    letters = "".join(read_fasta(path).values()).upper().encode()
    return np.flatnonzero(np.frombuffer(letters, dtype=np.uint8) == ord("N"))


def encode(sequence: str) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray(sequence, "ascii").translate(CODES.tobytes()), dtype=np.uint8)


def write_fasta(path: Path, sequences: Iterable[tuple[str, str]]) -> None:
    with path.open("w") as fasta:
        fasta.writelines(f">{name}\n{sequence}\n" for name, sequence in sequences)


def spell(bases: NDArray[np.uint8]) -> str:
    return LETTERS[bases].tobytes().decode()
