"""How a caller names a sample's reads. Light enough for `--help` to import."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from bitseq_vb.settings import PathLike

Paths = PathLike | Iterable[PathLike]


def as_list(paths: Paths) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


@dataclass(init=False)
class ReadFiles:
    """One sample's FASTQ, FASTA or unaligned BAM files. Each is a path, or a list of lanes."""

    first: list[str]
    second: list[str]
    """The files of the mates of `first`, in the same order."""
    single: list[str]
    """Files of single reads, or of mates that follow one another."""

    def __init__(self, first: Paths = (), second: Paths = (), *, single: Paths = ()) -> None:
        self.first, self.second, self.single = as_list(first), as_list(second), as_list(single)
        if len(self.first) != len(self.second):
            raise ValueError(
                f"each file of first mates needs one of second mates, and there are "
                f"{len(self.first)} and {len(self.second)}"
            )
        if not self.first and not self.single:
            raise ValueError("at least one file of reads is needed")
