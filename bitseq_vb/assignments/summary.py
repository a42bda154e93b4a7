"""What `view` needs beside the BAM file, which is kept in the output folder."""

import os
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.targets.exons import Exons

SUMMARY = "aux_info/assignments.npz"
_SEPARATOR = "\0"


@dataclass(frozen=True)
class Summary:
    paths: list[str]
    """The BAM file's: from the output folder, and then from the root."""
    stamp: str
    in_genome_coordinates: bool
    names: list[str]
    genes: list[str]
    symbols: list[str]
    lengths: Ints
    counts: Floats
    intervals: Floats
    """A row each for the low and the high ends: of the transcripts, and then of their genes."""
    expressed: Ints
    coverage: Floats
    """For each expressed transcript, as `expected_coverage` gives it."""
    contigs: list[str]
    exon_edges: Ints
    exon_table: Records

    @property
    def exons(self) -> Exons:
        """A transcript whose exons are not known has none."""
        return Exons(self.contigs, self.exon_edges, self.exon_table)

    def write(self, path: Path) -> None:
        """Unlike NumPy's own writer, this puts no time in the file."""
        with zipfile.ZipFile(path, "w") as archive:
            for field in fields(self):
                value = getattr(self, field.name)
                if isinstance(value, list):
                    text = "".join(item + _SEPARATOR for item in value)
                    value = np.frombuffer(os.fsencode(text), np.uint8)
                entry = zipfile.ZipInfo(f"{field.name}.npy")
                entry.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(entry, "w") as file:
                    np.lib.format.write_array(file, np.asarray(value))

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file) as arrays:
            values = {field.name: arrays[field.name] for field in fields(cls)}
        for name, value in values.items():
            if value.dtype == np.uint8:
                values[name] = os.fsdecode(value.tobytes()).split(_SEPARATOR)[:-1]
            elif not value.ndim:
                values[name] = value.item()
        return cls(**values)
