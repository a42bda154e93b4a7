"""Tables of counts and TPM: the truth's, and each tool's."""

import csv
import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.workspace import BenchmarkError

Floats = NDArray[np.float64]


class Abundances(NamedTuple):
    names: list[str]
    counts: Floats
    tpm: Floats

    @classmethod
    def from_counts(cls, names: list[str], counts: Floats, lengths: Floats) -> "Abundances":
        """Derive TPM from counts and effective lengths."""
        molecules = np.divide(counts, lengths, out=np.zeros(len(names)), where=counts > 0)
        return cls(names, counts, 1e6 * molecules / molecules.sum())

    def in_order(self, names: list[str]) -> "Abundances":
        rows = rows_of(names, self.names)
        return Abundances(names, self.counts[rows], self.tpm[rows])

    def completed(self, names: list[str]) -> "Abundances":
        """With zeros for the names that are missing: some tools drop duplicate transcripts."""
        missing = sorted(set(names).difference(self.names))
        counts, tpm = (np.pad(values, (0, len(missing))) for values in (self.counts, self.tpm))
        return Abundances(self.names + missing, counts, tpm)


def rows_of(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Find each wanted transcript. Some tools cut GENCODE's names at the first bar."""
    rows = {name.partition("|")[0]: row for row, name in enumerate(names)}
    return [rows[name.partition("|")[0]] for name in wanted]


def read_columns(path: Path, key: str, *columns: str) -> tuple[list[str], Floats]:
    """Return a tab-separated table's key column, and one row of numbers per other column."""
    with path.open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    values = np.array([[row[column] for row in rows] for column in columns], dtype=np.float64)
    return [row[key] for row in rows], values


def read_abundances(
    path: Path, name: str = "name", count: str = "count", tpm: str = "tpm"
) -> Abundances:
    names, values = read_columns(path, name, count, tpm)
    return Abundances(names, *values)


def read_quant_sf(path: Path) -> Abundances:
    return read_abundances(path, "Name", "NumReads", "TPM")


def write_abundances(path: Path, abundances: Abundances) -> None:
    with path.open("w") as table:
        table.write("name\tcount\ttpm\n")
        table.writelines(f"{n}\t{c:.10g}\t{t:.10g}\n" for n, c, t in zip(*abundances, strict=True))


def read_profile(path: Path, names: list[str]) -> Floats:
    """Read gzipped lines of name and TPM. A transcript that is not listed is not expressed."""
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as lines:
            tpm = {name: float(value) for name, value in filter(None, map(str.split, lines))}
    except (gzip.BadGzipFile, ValueError) as error:
        raise BenchmarkError(
            f"{path}: {error}; give gzipped lines of name, tab and TPM, without a header"
        ) from error
    profile = np.array([tpm.get(name, 0.0) for name in names])
    if not profile.any():
        raise BenchmarkError(f"{path} expresses none of the transcripts; check that names match")
    return profile


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
