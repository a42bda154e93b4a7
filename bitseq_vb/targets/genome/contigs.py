"""A genome's contigs, laid end to end so that one number gives a position."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Ints, edges_of
from bitseq_vb.formats.names import UNMATCHED

SPACING = 4096
"""Between contigs, so that nothing near the end of one is near the start of the next."""

# As UCSC, Ensembl and the Genome Reference Consortium name haplotypes and patches.
_ALTERNATIVE = re.compile(r"_(alt|fix|hap\d*)$|^CHR_|^HSCHR|_PATCH$|^HLA-", re.IGNORECASE)


@dataclass(frozen=True)
class Contigs:
    path: Path
    names: list[str]
    lengths: Ints

    @cached_property
    def origins(self) -> Ints:
        """Where each begins. The last item is a place for reads on contigs that the FASTA lacks."""
        return edges_of(self.lengths + SPACING)

    @property
    def size(self) -> int:
        return int(self.origins[-1]) + SPACING

    def find(self, names: list[str]) -> Ints:
        """The contig that each name stands for, or UNMATCHED."""
        exact = {name: index for index, name in enumerate(self.names)}
        plain = {plain_name(name): index for index, name in enumerate(self.names)}
        taken = {exact[name] for name in names if name in exact}
        plain = {name: index for name, index in plain.items() if index not in taken}
        found = [exact.get(name, plain.get(plain_name(name), UNMATCHED)) for name in names]
        return np.array(found, np.int64)


def plain_name(name: str) -> str:
    """The same for UCSC's chr1, chrM and chrUn_KI270302v1 as for 1, MT and KI270302.1."""
    name = name.partition(" ")[0].casefold().removeprefix("chr")
    if accession := re.fullmatch(r"\w+?_([a-z]{2}\d{6})v(\d)(?:_[a-z]+)?", name):
        return f"{accession[1]}.{accession[2]}"
    return "mt" if name in ("m", "mito") else name


def is_alternative(name: str) -> bool:
    return bool(_ALTERNATIVE.search(name))
