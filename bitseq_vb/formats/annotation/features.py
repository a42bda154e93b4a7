"""What an annotation says: its features, their genes, and the parts that make transcripts."""

from dataclasses import dataclass
from typing import NamedTuple

from bitseq_vb.arrays import Records


class Labels(NamedTuple):
    """What is known of a transcript's gene. Each may be empty."""

    gene: str = ""
    symbol: str = ""
    biotype: str = ""
    """The gene's, or failing that the transcript's."""

    def filled_from(self, earlier: "Labels") -> "Labels":
        """A gene that stays the same keeps what was known of it."""
        if not self.gene or self.gene != earlier.gene:
            return self
        return Labels(self.gene, self.symbol or earlier.symbol, self.biotype or earlier.biotype)


class Feature(NamedTuple):
    name: str
    labels: Labels


class Spellings:
    """One way of naming features, such as by their ID or by their protein."""

    def __init__(self) -> None:
        self.features: dict[str, Feature] = {}
        self.rivals: dict[str, str] = {}
        """A second gene. Annotations have oddities, so it is a fault only in a transcript used."""

    def add(self, name: str, feature: Feature) -> None:
        gene = feature.labels.gene
        if name and gene and self.features.setdefault(name, feature).labels.gene != gene:
            self.rivals.setdefault(name, gene)


@dataclass(frozen=True)
class Annotation:
    is_gff3: bool
    transcripts: list[Feature]
    contigs: list[str]
    parts: Records
    """The transcripts' lines, in the file's order: a LINE with its `transcript` and `contig`."""
    spellings: list[Spellings]
    """The names that a FASTA might give the features, the likeliest first."""
    loci: Spellings
    """Genes by their ID, locus tag or symbol."""


def versioned(name: str, version: str) -> str:
    """Ensembl's annotations keep apart the version that its FASTA files append."""
    suffix = f".{version}"
    return name + suffix if name and version and not name.endswith(suffix) else name
